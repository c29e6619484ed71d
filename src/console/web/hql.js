// The HQL box. Nothing in the page's address can fill it or run it, since any site can link here.
import { byId, fill } from "./dom.js";
import { results } from "./results.js";
import { statement } from "./server.js";
import { count, counted, duration } from "./units.js";

const MAX_LINES = 1000;

let running = null;
let transaction;

// In doubt it has not, or the statements that follow would run outside it.
function hasEndedTransaction(hql, { code, message }) {
  if (code === "not_found") return message.startsWith("no transaction");
  return code === "expired" || (/^\s*commit\b/i.test(hql) && code !== undefined && code !== "invalid_argument");
}

async function run() {
  const hql = byId("hql-text").value;
  if (running || !hql.trim()) return;
  running = new AbortController();
  byId("hql-stop").disabled = false;
  fill("hql-status", "Running…");
  const started = performance.now();
  const reply = await statement({ hql, transaction }, { maxLines: MAX_LINES, signal: running.signal });
  const took = duration((performance.now() - started) / 1000);
  running = null;
  byId("hql-stop").disabled = true;

  const end = reply.at(-1);
  if (end.type === "done" || hasEndedTransaction(hql, end)) transaction = end.transaction;
  const outcomes = {
    done: `Done in ${took}${end.cells === undefined ? "" : `: ${counted(end.cells, "cell")}`}.`,
    more: `Stopped after ${count(reply.length - 1)} results. Add a WHERE or a LIMIT to choose them.`,
    error: "Failed.",
  };
  fill("hql-status", outcomes[end.type], transaction && " A transaction is open.");
  fill("hql-result", results(reply));
}

export function start() {
  byId("hql-form").addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  byId("hql-text").addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  });
  byId("hql-stop").addEventListener("click", () => running?.abort());
}
