// The one or two sides that the explorer is showing, with their stacks and their cells in a table.

/** @import { Costs, ExplorerData, ExplorerView, GraphData, Stack, Subject } from "./types.js" */
/** @import { Cell, Column } from "./tables.js" */
import { AFTER, BEFORE, Figures } from "./figures.js";
import { FunctionCosts } from "./function_costs.js";
import { chosenColumns, readStacks, sumOf } from "./stacks.js";

/** What `before` is when one side is shown alone. */
export const ALONE = "nothing";

/** @type {Map<Subject, Stack[]>} */
const parsed = new Map();

/** The subject and sides that a view names, or else the first that there are. @param {ExplorerData} data @param {ExplorerView} view */
export function choiceOf(data, view) {
  const subject = data.subjects.find(({ name }) => name === view.of) ?? data.subjects[0];
  const after = subject.sides.includes(view.after) ? view.after : subject.pair[AFTER];
  const before = [ALONE, ...subject.sides].includes(view.before)
    ? view.before
    : subject.pair[BEFORE];
  const sides = subject.sides.includes(before) && before !== after ? [before, after] : [after];
  return { subject, sides };
}

export class Comparison {
  /** @param {ExplorerData} explorer @param {Subject} subject @param {string[]} sides */
  constructor(explorer, subject, sides) {
    const all = parsed.get(subject) ?? readStacks(subject.frames);
    parsed.set(subject, all);
    this.subject = subject;
    this.sides = sides;
    this.stacks = chosenColumns(all, sides.map((side) => subject.sides.indexOf(side)));
    const difference = sides.length > 1 && subject.graph.difference
      ? { ...subject.graph.difference, sides }
      : undefined;
    this.figures = new Figures({ ...subject.graph, difference });
    const total = sumOf(this.stacks.map(({ costs }) => costs), sides.length);
    const totalText = difference ? this.figures.change(total, null) : this.figures.cost(total[0]);
    /** @type {GraphData} */
    this.data = {
      ...subject.graph,
      difference,
      title: `${sides.toReversed().join(" against ")}: ${explorer.title}`,
      captions: [
        `Total ${subject.graph.unit}: ${totalText} · ${explorer.label}`,
        ...subject.captions,
      ],
    };
    this.costs = new FunctionCosts(this.stacks, this.data.names.length, sides.length);
  }

  /** @param {string} prefix @returns {Column[]} */
  columns(prefix = "") {
    const ratio = this.figures.withoutRatios ? [] : ["ratio"];
    const headings = this.sides.length > 1 ? [...this.sides, "difference", ...ratio] : this.sides;
    return headings.map((heading) => ({ heading: prefix + heading, isNumber: true }));
  }

  /** The cells under `columns`. @param {Costs} costs @returns {Cell[]} */
  cells(costs) {
    const { figures } = this;
    const amounts = costs.map((units) => ({
      text: figures.cost(units),
      value: figures.value(units),
    }));
    if (costs.length === 1) return amounts;
    const [before, after] = amounts.map(({ value }) => value);
    const isReal = figures.isSignificant(costs);
    const change = {
      text: (figures.isNoise(costs) ? "~" : "") + figures.signed(costs),
      value: after - before,
      class: isReal ? (after > before ? "rise" : "fall") : "",
    };
    const ratio = {
      text: figures.ratio(costs),
      value: before ? after / before : after && Infinity,
    };
    return [...amounts, change, ...(figures.withoutRatios ? [] : [ratio])];
  }

  /** How much a row matters: its change, or its cost if there is one side. @param {Costs} costs */
  weight(costs) {
    return Math.abs(Number(costs.length > 1 ? costs[AFTER] - costs[BEFORE] : costs[0]));
  }
}
