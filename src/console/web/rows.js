// The row browser. Names and keys go as parameters, never as part of a statement.
import { asParameter, typed } from "./bytes.js";
import { offerTables } from "./choice.js";
import { byId, element, fill } from "./dom.js";
import { results } from "./results.js";
import { statement } from "./server.js";

const PAGE_ROWS = 50;
const FAMILY_CELLS = 20;
const MAX_CELLS = 2000;

let tables = [];
let linked = null; // The table that the address named last.
let running = new AbortController();
let showNext = () => {};

// `conditions` are pairs of an operator and a row.
async function show(table, conditions, after) {
  running.abort();
  const { signal } = (running = new AbortController());
  byId("rows-next").disabled = true;
  const all = after === undefined ? conditions : [...conditions, [">", after]];
  const where = all.map(([operator], i) => `${i ? "AND" : "WHERE"} ROW ${operator} ? `).join("");
  // One row alone is shown in full.
  const limits = all[0]?.[0] === "=" ? "" : `MAX_VERSIONS 1 CELL_LIMIT_PER_FAMILY ${FAMILY_CELLS} LIMIT ${PAGE_ROWS}`;
  const parameters = [table.path, ...all.map(([, row]) => row)].map(asParameter);
  const reply = await statement({ hql: `SELECT * FROM ? ${where}${limits}`, parameters }, { maxLines: MAX_CELLS, signal });
  if (signal.aborted) return;

  const rows = reply.filter((line) => line.type === "cell").map((cell) => cell.row);
  const end = reply.at(-1).type;
  fill(
    "rows-result",
    results(reply),
    end === "done" && rows.length === 0 && element("p.empty", after === undefined ? "There is no such row." : "There are no more rows."),
    end === "more" && element("p.note.warn", "That is all that fits here, so the last row may have more cells."),
    limits && rows.length > 0 &&
      element("p.note", `The newest version of the first ${FAMILY_CELLS} columns of each family. Choose “exactly” for all of a row.`),
  );
  const isFull = end === "more" || new Set(rows.map((row) => JSON.stringify(row))).size === PAGE_ROWS;
  byId("rows-next").disabled = !(limits && isFull && rows.length > 0);
  showNext = () => show(table, conditions, rows.at(-1));
}

function showFirst() {
  const table = tables.find(({ id }) => String(id) === byId("rows-table").value);
  if (!table) return fill("rows-result", element("p.empty", "There are no tables yet."));
  const key = typed(byId("rows-key").value);
  show(table, key.length ? [[byId("rows-match").value, key]] : []);
}

export function draw(state, table) {
  const isFirst = tables.length === 0;
  tables = state.tables;
  offerTables("rows-table", tables);
  const isLinked = table && table.id !== linked;
  linked = table?.id;
  if (isLinked) {
    byId("rows-table").value = table.id;
    byId("rows-key").value = "";
  }
  if (isLinked || isFirst) showFirst();
}

export function start() {
  byId("rows-form").addEventListener("submit", (event) => {
    event.preventDefault();
    showFirst();
  });
  byId("rows-table").addEventListener("change", () => (location.hash = `#rows/${byId("rows-table").value}`));
  byId("rows-next").addEventListener("click", () => showNext());
}
