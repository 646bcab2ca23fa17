// Everything about the chosen function: its cost, callers, callees, source lines and instructions.

/** @import { ExplorerView, FunctionCode } from "./types.js" */
/** @import { Comparison } from "./comparison.js" */
/** @import { Cell } from "./tables.js" */
import { button, html } from "./dom.js";
import { largeNumber } from "./figures.js";
import { enliven, tableOf } from "./tables.js";

/** @param {number} value @returns {Cell} */
const amount = (value) => ({ text: value ? largeNumber(value) : "", value });

/** @param {Parameters<typeof tableOf>} table */
const liveTable = (...table) =>
  html("div", { class: "table" }, enliven(tableOf(...table), table[0]));

/** A part that is made only when it is opened, since an interpreter's loop is long. @param {string} summary @param {() => Node} make @param {Set<string>} opened */
function fold(summary, make, opened) {
  const details = html("details", {}, html("summary", {}, summary));
  const fill = () => {
    opened[details.open ? "add" : "delete"](summary);
    if (details.open && details.childElementCount === 1) details.append(make());
  };
  details.open = opened.has(summary);
  details.addEventListener("toggle", fill);
  fill();
  return details;
}

/** @param {string} name @param {string[]} sides @param {(FunctionCode | undefined)[]} code @param {string} unit */
function lineTable(name, sides, code, unit) {
  /** A review's sides may have other text at one place, so both make the key. */
  /** @type {Map<string, { place: string, text: string, costs: number[], added: number }>} */
  const lines = new Map();
  code.forEach((own, side) => {
    for (const [place, cost, added, text] of own?.lines ?? []) {
      const line = lines.get(place + text) ?? { place, text, costs: sides.map(() => 0), added: 0 };
      line.costs[side] += cost;
      if (side === sides.length - 1) line.added = added;
      lines.set(place + text, line);
    }
  });
  const hasAdded = [...lines.values()].some(({ added }) => added);
  const change = (
    /** @type {number[]} */ [before, after],
  ) => (after === undefined ? [] : [after - before]);
  const weight = (/** @type {number[]} */ costs) => Math.abs(change(costs)[0] ?? costs[0]);
  const rows = [...lines.values()].sort((one, other) => weight(other.costs) - weight(one.costs))
    .map((line) => [
      { text: line.place },
      ...[...line.costs, ...change(line.costs), ...(hasAdded ? [line.added] : [])].map(amount),
      { text: line.text, class: "source" },
    ]);
  const numbers = [
    ...sides,
    ...(sides.length > 1 ? ["difference"] : []),
    ...(hasAdded ? ["Morello adds"] : []),
  ];
  const columns = [
    { heading: "line" },
    ...numbers.map((heading) => ({ heading, isNumber: true })),
    { heading: "source" },
  ];
  return liveTable(`Lines of ${name}, in ${unit}`, columns, rows);
}

/** @param {string} title @param {FunctionCode} code @param {string} unit */
function instructionTable(title, code, unit) {
  const rows = code.instructions.map(([address, cost, text, place]) => [
    { text: address },
    amount(cost),
    { text, class: "source" },
    { text: place },
  ]);
  const columns = [{ heading: "address" }, { heading: unit, isNumber: true }, {
    heading: "instruction",
  }, { heading: "line" }];
  return liveTable(title, columns, rows);
}

/** @param {Comparison} comparison @param {string} name @param {Set<string>} opened */
function codeParts({ subject, sides }, name, opened) {
  const code = sides.map((side) => subject.code[side]?.functions[name]);
  const unit = sides.map((side) => subject.code[side]?.unit).find(Boolean);
  if (!unit || !code.some(Boolean)) {
    const note =
      "This page has the code of the program's dearest functions, by the first event. `cheriscope annotate` lists others.";
    return [html("p", { class: "note" }, note.replaceAll("`", ""))];
  }
  const listings = code.flatMap((own, side) =>
    own
      ? [
        fold(
          `Instructions in ${sides[side]}`,
          () => instructionTable(`${name} in ${sides[side]}`, own, unit),
          opened,
        ),
      ]
      : []
  );
  return [fold("Source lines", () => lineTable(name, sides, code, unit), opened), ...listings];
}

/**
 * @param {Comparison} comparison
 * @param {string} name
 * @param {(change: Partial<ExplorerView>) => void} go
 * @param {Set<string>} opened The parts that stay open from one function to the next.
 */
export function functionPane(comparison, name, go, opened) {
  const { data: { names }, costs: { own, total } } = comparison;
  const number = names.indexOf(name, 1);
  if (number < 0) return [html("p", { class: "note" }, `${name} has no cost here.`)];
  const { callers, callees } = comparison.costs.neighbours(number);
  const neighbours = Object.entries({ Callers: callers, Callees: callees }).map(([title, sums]) => {
    const rows = () =>
      sums.names.sort((one, other) =>
        comparison.weight(sums.of(other)) - comparison.weight(sums.of(one))
      ).map((each) => [
        { text: names[each], class: "name", action: () => go({ function: names[each] }) },
        ...comparison.cells(sums.of(each)),
      ]);
    const columns = [{ heading: "function" }, ...comparison.columns()];
    return sums.names.length
      ? [
        fold(
          title,
          () => liveTable(`Total cost of the calls, for ${name}`, columns, rows()),
          opened,
        ),
      ]
      : [];
  });
  const costs = Object.entries({ self: own, total }).map((
    [basis, sums],
  ) => [{ text: basis }, ...comparison.cells(sums.of(number))]);
  const find = button("Zoom to it", () => go({ zoom: name }), { class: "plain" });
  return [
    html("h3", {}, html("code", {}, name), find),
    html("div", { class: "table" }, tableOf("", [{ heading: "" }, ...comparison.columns()], costs)),
    ...neighbours.flat(),
    ...codeParts(comparison, name, opened),
  ];
}
