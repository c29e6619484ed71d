import { shown } from "./bytes.js";
import { drawChart } from "./chart.js";
import { offerTables } from "./choice.js";
import { byId, cssValue, element, fill, grid } from "./dom.js";
import { drawHeat } from "./heat.js";
import { view } from "./server.js";
import { count, counted, duration, rate, size, sum } from "./units.js";

const STATE_STYLES = { serving: "good", draining: "warn", silent: "bad" };

const tile = (scope, title, figure, note) => element("div.tile", element(`span.scope.${scope}`), title, element("b", figure), note);
const total = (state, field) => sum(state.tables.map((table) => table[field]));

function drawTiles(state) {
  const { vitals } = state;
  fill(
    "tiles",
    tile("all", "Load", rate(total(state, "rate")), "rows and scans a second"),
    tile("all", "Data", size(total(state, "bytes")), `${counted(state.tables.length, "table")}, ${counted(total(state, "tablets"), "tablet")}`),
    tile("own", "Memtables", size(vitals.memtables), `of ${size(vitals.memtable_limit)}`),
    tile("own", "Cache", size(vitals.cache), `of ${size(vitals.cache_capacity)}`),
    tile("own", "To compact", size(vitals.debt), `and ${size(vitals.log)} of log`),
  );
}

function drawTraffic({ times, operations }) {
  const used = operations
    .map((operation, i) => ({ ...operation, colour: cssValue(`--series-${i}`) }))
    .filter((operation) => operation.requests.some(Boolean));
  const series = (field) => used.map((operation) => ({ colour: operation.colour, values: operation[field] }));
  drawChart("rate-chart", times, series("requests"), { label: rate });
  drawChart("latency-chart", times, series("p99"), { label: duration, logarithmic: true });

  const name = (operation) => {
    const dot = element("span.dot");
    dot.style.background = operation.colour;
    return [dot, operation.name.replaceAll("_", " ")];
  };
  const latest = (field, unit) => (operation) => unit(operation[field].at(-1));
  const columns = {
    Operation: name,
    "#Requests/s": latest("requests", rate),
    "#Errors/s": latest("errors", (value) => element(value ? "span.bad" : "span", rate(value))),
    "#Rows/s": latest("rows", rate),
    "#Bytes/s": latest("bytes", size),
    "#Median": latest("p50", duration),
    "#95%": latest("p95", duration),
    "#99%": latest("p99", duration),
  };
  fill("operations", grid(used, columns, "No requests in the last few minutes."));
}

function drawNodes(state) {
  const tag = (holds, text) => state.is_cluster && holds && element("span.tag", text);
  const columns = {
    Node: (node) => [shown(node.address), tag(node.master, "master"), tag(node.id === state.self, "this node")],
    State: (node) => element(`span.${STATE_STYLES[node.state]}`, node.state),
    Version: (node) => shown(node.version),
    "#Tablets": (node) => count(node.tablets),
    "#In files": (node) => size(node.bytes),
    "#Unflushed": (node) => size(node.unflushed),
    "#Load/s": (node) => rate(state.is_cluster ? node.rate : total(state, "rate")),
  };
  fill("nodes", grid(state.nodes, columns, "This node knows of none."));
}

export async function draw(state) {
  offerTables("heat-table", state.tables, 1);
  const table = byId("heat-table").value;
  const [traffic, heat] = await Promise.all([view("traffic"), view("heat", table ? { table } : {})]);
  drawTiles(state);
  drawTraffic(traffic);
  drawNodes(state);
  if (table === byId("heat-table").value) drawHeat(heat);
}

export function start(refresh) {
  byId("heat-table").addEventListener("change", refresh);
}
