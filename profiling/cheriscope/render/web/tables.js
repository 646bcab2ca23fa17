// Makes tables, sorts them, and saves them as CSV.

import { button, html } from "./dom.js";
import { download } from "./saving.js";

/**
 * `value` is what is sorted by and saved, where that is not the text.
 * @typedef {{ text: string, value?: number, action?: () => void, class?: string }} Cell
 * @typedef {{ heading: string, isNumber?: boolean }} Column
 */

/** Text that a spreadsheet would run as a formula gains a quote. @param {Cell} cell */
function csvField({ text, value }) {
  if (value !== undefined) return Number.isFinite(value) ? String(value) : "";
  const safe = /^\s*[-=+@]/.test(text) ? `'${text}` : text;
  return /[",\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** Every row carries the label, which says where its figures come from. @param {string} title @param {() => Cell[][]} rows The headings first. */
export function csvButton(title, rows) {
  const save = () => {
    const label = document.body.dataset.label ?? "";
    const lines = rows().map((row, index) =>
      [...row, { text: index ? label : "label" }].map(csvField).join()
    );
    download(new Blob([`${lines.join("\n")}\n`], { type: "text/csv" }), title, "csv");
  };
  return button("CSV", save, { class: "csv", "aria-label": `Save as CSV: ${title}` });
}

/** Numbers come before text, whichever way they run. @param {Cell} one @param {Cell} other @param {boolean} rising */
export function cellOrder(one, other, rising) {
  const direction = rising ? 1 : -1;
  if (one.value === undefined && other.value === undefined) {
    return direction * one.text.localeCompare(other.text);
  }
  if (one.value === undefined || other.value === undefined) return one.value === undefined ? 1 : -1;
  return one.value === other.value ? 0 : direction * Math.sign(one.value - other.value);
}

/** @param {HTMLTableElement} table @param {number} column @param {boolean} rising */
export function markSorted(table, column, rising) {
  [...table.rows[0].cells].forEach((heading, index) => {
    heading.ariaSort = index === column ? (rising ? "ascending" : "descending") : null;
  });
}

/** @param {HTMLTableElement} table @param {(column: number, rising: boolean) => void} sort */
export function makeSortable(table, sort) {
  [...table.rows[0].cells].forEach((heading, column) => {
    const isRising = () =>
      heading.ariaSort ? heading.ariaSort === "descending" : !heading.classList.contains("number");
    if (heading.textContent) {
      heading.replaceChildren(button(heading.textContent, () => sort(column, isRising())));
    }
  });
}

/** @param {HTMLTableRowElement} row @returns {Cell[]} */
const cellsOf = (row) =>
  [...row.cells].map(({ textContent, dataset }) => ({
    text: textContent ?? "",
    value: dataset.value === undefined ? undefined : Number(dataset.value),
  }));

/** Lets a table be sorted and saved, whoever made it. @param {HTMLTableElement} table @param {string} title */
export function enliven(table, title) {
  makeSortable(table, (column, rising) => {
    const rows = [...table.tBodies[0].rows].map((row) => ({ row, cell: cellsOf(row)[column] }));
    rows.sort((one, other) => cellOrder(one.cell, other.cell, rising));
    table.tBodies[0].append(...rows.map(({ row }) => row));
    markSorted(table, column, rising);
  });
  table.createCaption().append(csvButton(title, () => [...table.rows].map(cellsOf)));
  return table;
}

/** @param {string} title @param {Column[]} columns @param {Cell[][]} rows */
export function tableOf(title, columns, rows) {
  const kind = (/** @type {number} */ index) => (columns[index].isNumber ? "number" : "");
  /** @param {Cell} cell @param {number} index */
  const cellOf = ({ text, value, action, class: own = "" }, index) =>
    html(
      "td",
      { class: `${kind(index)} ${own}`, ...(value !== undefined && { "data-value": value }) },
      action ? button(text, action) : text,
    );
  const headings = columns.map(({ heading }, index) => html("th", { class: kind(index) }, heading));
  const body = html("tbody");
  for (const row of rows) body.append(html("tr", {}, ...row.map(cellOf)));
  return html(
    "table",
    {},
    html("caption", {}, title),
    html("thead", {}, html("tr", {}, ...headings)),
    body,
  );
}
