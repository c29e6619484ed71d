// The lines of a statement's reply, as elements.
import { shown } from "./bytes.js";
import { element, grid } from "./dom.js";
import { count } from "./units.js";

const MAX_VALUE_BYTES = 1000;
const MAX_TEXT_BYTES = 200_000;

const lines = (text) => element("pre", shown(text, MAX_TEXT_BYTES, "\n\t"));
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// A raw table's timestamps are not times, and are seldom this big.
function when(nanos) {
  const millis = Number(BigInt(nanos) / 1_000_000n);
  const text = millis > 1e11 ? new Date(millis).toISOString().replace("T", " ").replace("Z", " UTC") : nanos;
  return Object.assign(element("span.faint", text), { title: nanos });
}

function cellGrid(cells) {
  const has = (field) => field in cells[0];
  const key = (field) => (cell, i) => !same(cell[field], cells[i - 1]?.[field]) && shown(cell[field]);
  return grid(cells, {
    ...(has("left_row") && { "Left row": (cell) => shown(cell.left_row) }),
    Row: has("left_row") ? (cell) => shown(cell.row) : key("row"),
    ...(has("family") && { Column: (cell) => [shown(cell.family), cell.qualifier !== "" && [element("span.faint", ":"), shown(cell.qualifier)]] }),
    ...(has("value") && { Value: (cell) => shown(cell.value, MAX_VALUE_BYTES) }),
    ...(has("distance") && { "#Distance": (cell) => String(cell.distance) }),
    ...(has("timestamp") && { "#Timestamp": (cell) => when(cell.timestamp) }),
  });
}

export function results(reply) {
  const of = (type) => reply.filter((line) => line.type === type);
  const notice = (kind) => (line) => element(kind, shown(line.message, MAX_TEXT_BYTES, "\n"), line.excerpt && lines(line.excerpt));
  const [cells, entries] = [of("cell"), of("entry")];
  return [
    of("error").map(notice("div.notice.bad")),
    of("warning").map(notice("div.notice")),
    cells.length > 0 && cellGrid(cells),
    entries.length > 0 && grid(entries, { Name: (entry) => shown(entry.name), Kind: (entry) => (entry.is_namespace ? "namespace" : "table") }),
    of("count").map((line) => lines(count(line.count))),
    of("exists").map((line) => lines(String(line.exists))),
    of("text").map((line) => lines(line.text)),
  ];
}
