// The explorer's table of every function.

/** @import { ExplorerView } from "./types.js" */
/** @import { Comparison } from "./comparison.js" */
/** @import { Cell } from "./tables.js" */
import { html } from "./dom.js";
import { matcherOf } from "./search.js";
import { cellOrder, csvButton, makeSortable, markSorted, tableOf } from "./tables.js";

const MOST_ROWS = 40;

/** @type {WeakMap<Comparison, Cell[][]>} */
const rankedRows = new WeakMap();

/** A row for each function, those that matter most first. @param {Comparison} comparison @param {(change: Partial<ExplorerView>) => void} go */
function rowsOf(comparison, go) {
  const { costs: { own, total }, data: { names }, sides } = comparison;
  const ranked = total.names.map((name) => ({ name, own: own.of(name), total: total.of(name) }));
  ranked.sort((one, other) =>
    comparison.weight(other.own) - comparison.weight(one.own) ||
    comparison.weight(other.total) - comparison.weight(one.total)
  );
  return ranked.map((each) => [
    { text: names[each.name], class: "name", action: () => go({ function: names[each.name] }) },
    ...comparison.cells(each.own),
    comparison.cells(each.total)[sides.length > 1 ? 2 : 0],
  ]);
}

/** The view's `sort` is a column's number, after a minus if it falls. @param {Comparison} comparison @param {ExplorerView} view @param {(change: Partial<ExplorerView>) => void} go */
export function functionTable(comparison, view, go) {
  const all = rankedRows.get(comparison) ?? rowsOf(comparison, go);
  rankedRows.set(comparison, all);
  const last = {
    heading: comparison.sides.length > 1 ? "total difference" : "total",
    isNumber: true,
  };
  const columns = [{ heading: "function" }, ...comparison.columns(), last];
  const { test } = matcherOf(view.search);
  const rows = all.filter(([name]) => test(name.text));
  const [column, rising] = [Math.abs(parseInt(view.sort)), !view.sort.startsWith("-")];
  if (column in columns) rows.sort((one, other) => cellOrder(one[column], other[column], rising));

  const shown = rows.filter(([name], index) => index < MOST_ROWS || name.text === view.function);
  const title = `Self cost of each function, in ${comparison.data.unit}`;
  const table = tableOf(title, columns, shown);
  table.tBodies[0].rows[shown.findIndex(([name]) => name.text === view.function)]?.classList.add(
    "chosen",
  );
  makeSortable(table, (chosen, up) => go({ sort: `${up ? "" : "-"}${chosen}` }));
  markSorted(table, column, rising);
  table.createCaption().append(
    csvButton(title, () => [columns.map(({ heading }) => ({ text: heading })), ...rows]),
  );
  const note = `These are ${shown.length} of ${
    rows.length.toLocaleString("en-US")
  }. Sort or search for others; the CSV has all.`;
  return [table, ...(shown.length < rows.length ? [html("p", { class: "note" }, note)] : [])];
}
