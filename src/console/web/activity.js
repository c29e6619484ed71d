import { shown } from "./bytes.js";
import { element, fill, grid } from "./dom.js";
import { clock, count, counted, duration, size } from "./units.js";

export function draw(state) {
  const paths = new Map(state.tables.map((table) => [table.id, table.path]));
  const table = (item) => (paths.has(item.table) ? shown(paths.get(item.table)) : element("span.faint", "gone"));

  const { debt, clogged } = state.vitals;
  fill("debt", `${size(debt)} is due for compaction.`, clogged > 0 && ` Writes to ${counted(clogged, "tablet")} are waiting for it.`);
  const jobs = {
    Job: (job) => (job.is_flush ? "flush" : "compaction"),
    Table: table,
    "#Tablet": (job) => String(job.tablet),
    "#Input": (job) => size(job.input),
    "#Written": (job) => (job.is_flush ? "–" : size(job.written)),
    "#Running for": (job) => duration(job.seconds),
  };
  fill("jobs", grid(state.jobs, jobs, "None is running."));

  const imports = {
    Import: (item) => String(item.id),
    Of: (item) => shown(item.description),
    State: (item) => (item.committed ? "attaching" : "uploading"),
  };
  fill("imports", grid(state.imports, imports, "None is running."));

  const slow = {
    Ended: (request) => clock(request.time),
    Operation: (request) => request.operation.replaceAll("_", " "),
    Table: table,
    "First row": (request) => shown(request.row),
    Outcome: (request) => element(request.outcome === "ok" ? "span" : "span.bad", request.outcome),
    "#Rows": (request) => count(request.rows),
    "#Took": (request) => duration(request.seconds),
  };
  fill("slow-after", `The latest that took ${duration(state.slow_after)} or more.`);
  fill("slow", grid(state.slow, slow, "There have been none."));
}
