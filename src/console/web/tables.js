import { bound, plain, shown } from "./bytes.js";
import { byId, element, fill, grid, link } from "./dom.js";
import { view } from "./server.js";
import { count, counted, rate, size } from "./units.js";

const MAX_LISTED = 50;

let opened = { table: null, page: 0 };

function drawList(tables) {
  const wanted = byId("table-filter").value.toLowerCase();
  const matching = tables.filter((table) => !wanted || plain(table.path).toLowerCase().includes(wanted));
  const columns = {
    Table: (table) => link(`#tables/${table.id}`, shown(table.path)),
    "#Tablets": (table) => [table.unserved > 0 && element("span.bad", `${count(table.unserved)} unserved of `), count(table.tablets)],
    "#Size": (table) => size(table.bytes),
    "#Load/s": (table) => rate(table.rate),
    "#": (table) => link(`#rows/${table.id}`, "Browse"),
  };
  const left = matching.length - MAX_LISTED;
  fill(
    "table-list",
    grid(matching.slice(0, MAX_LISTED), columns, wanted ? "No table's name has that in it." : "There are no tables yet."),
    left > 0 && element("p.note", `And ${counted(left, "other")}, which the filter can find.`),
  );
}

async function drawTablets(state, table) {
  const isNew = opened.table !== table.id;
  const asked = (opened = isNew ? { table: table.id, page: 0 } : { ...opened });
  const { page, pages, tablets } = await view("tablets", { ...asked, order: byId("tablet-order").value });
  if (asked !== opened) return;
  opened.page = page;
  const addresses = new Map(state.nodes.map((node) => [node.id, node.address]));
  const columns = {
    Tablet: (tablet) => String(tablet.id),
    From: (tablet) => bound(tablet.start, "first row"),
    "Up to": (tablet) => bound(tablet.end, "last row"),
    Node: (tablet) => (tablet.served ? shown(addresses.get(tablet.node) ?? "") : element("span.bad", "not served")),
    "#Files": (tablet) => count(tablet.files),
    "#Size": (tablet) => size(tablet.bytes),
    "#Load/s": (tablet) => rate(tablet.rate),
  };
  fill("tablets-title", "Tablets of ", shown(table.path));
  fill("tablets-place", `${count(page + 1)} of ${count(pages)}`);
  fill("tablet-list", grid(tablets, columns, "There are none."));
  byId("tablets-back").disabled = page === 0;
  byId("tablets-next").disabled = page + 1 === pages;
  byId("tablets-section").hidden = false;
  if (isNew) byId("tablets-title").scrollIntoView({ block: "nearest" });
}

export async function draw(state, table) {
  drawList(state.tables);
  if (table) return drawTablets(state, table);
  byId("tablets-section").hidden = true;
}

export function start(refresh) {
  const turn = (to) => () => {
    opened = { ...opened, page: Math.max(to(opened.page), 0) };
    refresh();
  };
  byId("table-filter").addEventListener("input", refresh);
  byId("tablet-order").addEventListener("change", turn(() => 0));
  byId("tablets-back").addEventListener("click", turn((page) => page - 1));
  byId("tablets-next").addEventListener("click", turn((page) => page + 1));
}
