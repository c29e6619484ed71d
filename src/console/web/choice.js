import { plain } from "./bytes.js";
import { byId } from "./dom.js";

// Has a menu offer `tables` by their ids, after its first `kept` options. An open menu is not disturbed for nothing.
export function offerTables(id, tables, kept = 0) {
  const menu = byId(id);
  const offer = JSON.stringify(tables.map((table) => [table.id, table.path]));
  if (menu.offer === offer) return;
  const chosen = menu.value;
  menu.offer = offer;
  menu.length = kept;
  for (const table of tables) menu.add(new Option(plain(table.path), table.id));
  menu.value = chosen;
  if (menu.selectedIndex < 0) menu.selectedIndex = 0;
}
