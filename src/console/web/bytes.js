// Rows, values and names, which may hold anything. Each comes as a string, an array of bytes, or {base64}.
import { element } from "./dom.js";
import { count } from "./units.js";

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
// Controls, marks of direction, and whatever else has no glyph or passes for a space.
const UNSEEN = /(?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/u;

export function bytesOf(value) {
  if (typeof value === "string") return encoder.encode(value);
  if (Array.isArray(value)) return Uint8Array.from(value);
  return Uint8Array.from(atob(value.base64), (c) => c.charCodeAt(0));
}

export function asParameter(value) {
  return { base64: btoa(Array.from(bytesOf(value), (byte) => String.fromCharCode(byte)).join("")) };
}

function characterAt(bytes, at) {
  const lead = bytes[at];
  const length = lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  try {
    return { text: decoder.decode(bytes.subarray(at, at + length)), length };
  } catch {
    return { text: null, length: 1 };
  }
}

// Runs of plain text and of escapes, for about the first `most` bytes, and how many bytes they leave.
function runsOf(bytes, most, kept = "") {
  const runs = [];
  let at = 0;
  while (at < Math.min(bytes.length, most)) {
    const { text, length } = characterAt(bytes, at);
    const escaped = text === null || (UNSEEN.test(text) && !kept.includes(text));
    if (runs.at(-1)?.escaped !== escaped) runs.push({ escaped, text: "" });
    const escape = (byte) => `\\x${byte.toString(16).padStart(2, "0")}`;
    runs.at(-1).text += escaped ? Array.from(bytes.subarray(at, at + length), escape).join("") : text;
    at += length;
  }
  return { runs, left: bytes.length - at };
}

// An element, isolated so that its direction of writing affects nothing beside it. `kept` are not escaped.
export function shown(value, most = 300, kept = "") {
  const { runs, left } = runsOf(bytesOf(value), most, kept);
  const parts = runs.map((run) => (run.escaped ? element("span.escape", run.text) : run.text));
  const made = element("bdi.bytes", parts, left > 0 && element("span.faint", `… ${count(left)} more bytes`));
  made.dir = "ltr";
  return made;
}

// For where only a string will do. `typed` undoes it.
export function plain(value) {
  const { runs } = runsOf(bytesOf(value), Infinity);
  return runs.map((run) => (run.escaped ? run.text : run.text.replaceAll("\\x", "\\x5cx"))).join("");
}

export function typed(text) {
  const parts = text.split(/\\x([0-9a-fA-F]{2})/);
  return parts.flatMap((part, i) => (i % 2 ? parseInt(part, 16) : [...encoder.encode(part)]));
}

// A bound of a range of rows, where empty means that there is none.
export const bound = (row, none, most) => (row.length ? shown(row, most) : element("span.faint", none));
