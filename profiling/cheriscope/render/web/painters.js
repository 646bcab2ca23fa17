// Each frame's colours and figures, and the legend, by the rules of painters.py.

/** @import { Costs, Difference, LegendEntry, View } from "./types.js" */
/** @import { Frame } from "./frames.js" */
import { AFTER, BEFORE, Figures, magnitude, MOVED, shareText } from "./figures.js";

/**
 * A frame's costs by what they are. From the leaves, a width is the self cost of the top row.
 * @param {Frame} frame @param {View} view
 * @returns {[string, Costs][]}
 */
function costsOf(frame, view) {
  if (view.leaves) return [["self", frame.total]];
  return frame.isPool ? [["total", frame.total]] : [["total", frame.total], ["self", frame.own]];
}

class ProfilePainter {
  /** @param {Frame} root @param {View} view */
  constructor(root, view) {
    this.data = root.data;
    this.view = view;
    this.figures = new Figures(root.data);
    this.whole = root.total[0];
    this.legend = root.data.legend ?? [];
  }

  /** The fill, and any underline. @param {Frame} frame */
  paint(frame) {
    return [frame.isPool ? "pool" : this.data.paints?.[frame.number]];
  }

  /** @param {Costs} costs */
  summary([units]) {
    return `${this.figures.cost(units)} ${this.data.unit}, ${shareText(units, this.whole)}`;
  }

  /** @param {Frame} frame */
  describe(frame) {
    const own = this.view.leaves || frame.isPool ? "" : `; self ${this.figures.cost(frame.own[0])}`;
    return `${frame.name} (${this.summary(frame.total)}${own})`;
  }

  /** @param {Frame} frame */
  table(frame) {
    const rows = costsOf(frame, this.view).map((
      [basis, [units]],
    ) => [basis, this.figures.cost(units), shareText(units, this.whole)]);
    return [["", this.data.unit, "share"], ...rows];
  }
}

class DifferencePainter {
  /** @param {Frame} root @param {View} view @param {Difference} difference */
  constructor(root, view, difference) {
    this.root = root;
    this.view = view;
    this.difference = difference;
    this.figures = new Figures(root.data);
    this.peaks = peaksOf(root, view, difference);

    const by = view.leaves || view.by !== "total" ? "self" : "total";
    const peak = this.figures.cost(this.peaks[by]);
    const shades = (/** @type {string} */ key) =>
      Array.from({ length: difference.steps }, (_, step) => `${key}${step + 1}`);
    const colours = view.leaves
      ? "Fill: the top row's self cost, by caller."
      : { self: "Fill: self cost. Underline: total.", total: "Fill: total cost." }[by];
    /** @type {LegendEntry[]} */
    this.legend = [
      [shades("fall").reverse(), `saving, to -${peak}`],
      [["same"], difference.noise ? "within noise" : "no change"],
      [shades("rise"), `overhead, to +${peak}`],
      [[], `${colours} Width: ${view.widths}.`],
    ];
  }

  /** Pooled frames were picked by cost, which would bias a test for noise. @param {Frame} frame */
  noiseOf(frame) {
    return frame.isPool ? null : this.difference.noise;
  }

  /** @param {[string, Costs]} entry */
  shade([basis, costs]) {
    if (!this.figures.isSignificant(costs)) return undefined;
    const change = costs[AFTER] - costs[BEFORE];
    const strength = Math.min(Number(magnitude(change)) / Number(this.peaks[basis]), 1);
    return `${change > 0n ? "rise" : "fall"}${
      Math.ceil(this.difference.steps * Math.sqrt(strength))
    }`;
  }

  /** The fill, and any underline. @param {Frame} frame */
  paint(frame) {
    if (frame.isPool) return ["pool"];
    const [first, own] = costsOf(frame, this.view);
    if (!own || this.view.by === "total") return [this.shade(first) ?? "same"];
    return [this.shade(own) ?? "same", this.shade(first)];
  }

  /** @param {Costs} costs */
  summary(costs) {
    const whole = this.root.total;
    const shares = [BEFORE, AFTER].map((side) => shareText(costs[side], whole[side])).join(" → ");
    const moved = whole[AFTER] - whole[BEFORE];
    const ofChange = this.figures.isSignificant(costs) && moved
      ? `, and ${shareText(costs[AFTER] - costs[BEFORE], moved)} of the change`
      : "";
    return `${this.figures.change(costs)}; ${shares} of all${ofChange}`;
  }

  /** @param {Frame} frame */
  describe(frame) {
    const lines = costsOf(frame, this.view).map(
      ([basis, costs]) => `\n${basis}: ${this.figures.change(costs, this.noiseOf(frame))}`,
    );
    return frame.name + lines.join("");
  }

  /** @param {Frame} frame */
  table(frame) {
    const { figures, difference } = this;
    const rows = costsOf(frame, this.view).map(([basis, costs]) => [
      basis,
      figures.cost(costs[BEFORE]),
      figures.cost(costs[AFTER]),
      figures.signed(costs),
      figures.ratio(costs),
      figures.isNoise(costs, this.noiseOf(frame)) ? "within noise" : "",
    ]);
    const sides = difference.sides ?? ["before", "after"];
    return [
      [this.root.data.unit, ...sides, "difference", figures.withoutRatios ? "" : "ratio", ""],
      ...rows,
    ];
  }
}

/** The differences that get the deepest shade. @param {Frame} root @param {View} view @param {Difference} difference */
function peaksOf(root, view, { fullColourFloor }) {
  /** @param {bigint} one @param {bigint} other */
  const larger = (one, other) => (one > other ? one : other);
  const floor = larger(larger(root.total[BEFORE], root.total[AFTER]) / BigInt(fullColourFloor), 1n);
  /** @type {Record<string, bigint>} */
  const peaks = { self: floor, total: floor };
  for (
    let frame = /** @type {Frame | undefined} */ (root), pending = [];
    frame;
    frame = pending.pop()
  ) {
    if (frame.total[MOVED] <= floor || frame.isPool) continue;
    for (const [basis, [before, after]] of costsOf(frame, view)) {
      peaks[basis] = larger(peaks[basis], magnitude(after - before));
    }
    for (const child of frame.children) pending.push(child);
  }
  return peaks;
}

/** @param {Frame} root @param {View} view */
export function painterFor(root, view) {
  const { difference } = root.data;
  return difference
    ? new DifferencePainter(root, view, difference)
    : new ProfilePainter(root, view);
}

/** @typedef {ReturnType<typeof painterFor>} Painter */
