// Colours, figures and legends, by the rules of painters.py, costs.py and sampling_noise.py.

const DIVISOR = BigInt(data.divisor);
// Rounds as Python does: the exact binary value, with ties to even.
function formatter(options) {
  const { format } = new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options });
  const known = new Map(); // Formatting is slow, and the narrow frames' figures recur.
  return (value) => {
    if (!known.has(value)) {
      known.set(value, format(typeof value === "bigint" ? value : value.toPrecision(40)));
    }
    return known.get(value);
  };
}
const decimals = (count) => formatter({ minimumFractionDigits: count, maximumFractionDigits: count });
const [twoDecimals, threeDecimals] = [decimals(2), decimals(3)];
const largeNumber = formatter({ maximumFractionDigits: 4 });
const twoDigits = formatter({ maximumSignificantDigits: 2 });
const smallNumber = formatter({ maximumSignificantDigits: 6 });

const costOf = (units) => Number(units) / Number(DIVISOR);
const shareText = (part, whole) => `${twoDecimals(100 * (Number(part) / Number(whole || 1n)))}%`;

function costText(units) {
  if (units % DIVISOR === 0n) return largeNumber(units / DIVISOR);
  return (magnitude(units) < DIVISOR ? smallNumber : largeNumber)(costOf(units));
}

const signedText = ([before, after]) => (after > before ? "+" : "") + costText(after - before);

function ratioText([before, after]) {
  if (!before) return after ? "new" : "-";
  if (!after) return "gone";
  const ratio = Number(after) / Number(before);
  if (ratio < 0.1) return `${twoDigits(ratio)}x`;
  return `${(ratio !== 1 && Math.abs(ratio - 1) < 0.01 ? threeDecimals : twoDecimals)(ratio)}x`;
}

function isSignificant([before, after], noise) {
  if (before === after || !noise) return before !== after;
  const [earlier, later] = [costOf(before) / noise.grains[0], costOf(after) / noise.grains[1]];
  const expected = ((earlier + later) * noise.grains[0]) / (noise.grains[0] + noise.grains[1]);
  const shift = Math.sign(later - expected) * Math.max(Math.abs(later - expected) - 1, 0);
  const surprise = (mean, change) => (mean + change) * Math.log1p(change / mean) || 0;
  return surprise(expected, shift) + surprise(earlier + later - expected, -shift) > noise.limit;
}

function changeText(costs, noise) {
  const sides = `${costText(costs[BEFORE])} → ${costText(costs[AFTER])}`;
  if (costs[BEFORE] === costs[AFTER]) return `${sides} (no change)`;
  const verdict = isSignificant(costs, noise) ? "" : ", within noise";
  return `${sides} (${signedText(costs)}, ${ratioText(costs)}${verdict})`;
}

class ProfilePainter {
  constructor(root, view) {
    this.whole = root.total[0];
    this.hasSelf = (frame) => !view.leaves && !frame.isPool;
    this.legend = data.legend;
  }

  paint(frame) {
    return [frame.isPool ? "pool" : data.paints[frame.number], null];
  }

  summary(costs, own = "") {
    return `${costText(costs[0])} ${data.unit}, ${shareText(costs[0], this.whole)}${own}`;
  }

  describe(frame) {
    const own = this.hasSelf(frame) ? `; self ${costText(frame.own[0])}` : "";
    return `${frame.name} (${this.summary(frame.total, own)})`;
  }

  figures(frame) {
    const row = (key, [units]) => [key, costText(units), shareText(units, this.whole)];
    const rows = [["", data.unit, "share"], row("total", frame.total)];
    return this.hasSelf(frame) ? [...rows, row("self", frame.own)] : rows;
  }
}

class DifferencePainter {
  constructor(root, view) {
    const { noise, steps, fullColourFloor } = data.difference;
    this.noiseOf = (frame) => (frame.isPool ? null : noise);
    this.costsOf = (frame) =>
      view.leaves || frame.isPool ? { total: frame.total } : { total: frame.total, self: frame.own };
    this.by = view.leaves ? "total" : view.by;

    const larger = (one, other) => (one > other ? one : other);
    const floor = larger(larger(...root.total) / BigInt(fullColourFloor), 1n);
    this.peaks = { self: floor, total: floor };
    for (const pending = [root]; pending.length; ) {
      const frame = pending.pop();
      if (frame.total[MOVED] <= floor || frame.isPool) continue;
      for (const [basis, [before, after]] of Object.entries(this.costsOf(frame))) {
        this.peaks[basis] = larger(this.peaks[basis], magnitude(after - before));
      }
      for (const child of frame.children) pending.push(child);
    }

    const peak = costText(this.peaks[this.by]);
    const shades = (key) => Array.from({ length: steps }, (_, step) => `${key}${step + 1}`);
    const colours = this.by === "self" ? "Fill: self cost. Underline: total." : "Fill: total cost.";
    this.legend = [
      [shades("fall").reverse(), `saving, to -${peak}`],
      [["same"], noise ? "within noise" : "no change"],
      [shades("rise"), `overhead, to +${peak}`],
      [[], `${colours} Width: ${view.widths}.`],
    ];
  }

  shade(costs, basis) {
    if (!isSignificant(costs, data.difference.noise)) return null;
    const difference = costs[AFTER] - costs[BEFORE];
    const strength = Math.min(Number(magnitude(difference)) / Number(this.peaks[basis]), 1);
    const step = Math.ceil(data.difference.steps * Math.sqrt(strength));
    return `${difference > 0n ? "rise" : "fall"}${step}`;
  }

  paint(frame) {
    if (frame.isPool) return ["pool", null];
    const total = this.shade(frame.total, "total");
    if (this.by === "total") return [total ?? "same", null];
    return [this.shade(frame.own, "self") ?? "same", total];
  }

  summary(costs) {
    return changeText(costs, data.difference.noise);
  }

  describe(frame) {
    const line = ([basis, costs]) => `\n${basis}: ${changeText(costs, this.noiseOf(frame))}`;
    return frame.name + Object.entries(this.costsOf(frame)).map(line).join("");
  }

  figures(frame) {
    const row = ([basis, costs]) => {
      const isNoise = costs[BEFORE] !== costs[AFTER] && !isSignificant(costs, this.noiseOf(frame));
      const sides = [costText(costs[BEFORE]), costText(costs[AFTER])];
      return [basis, ...sides, signedText(costs), ratioText(costs), isNoise ? "within noise" : ""];
    };
    const headings = [data.unit, "before", "after", "difference", "ratio", ""];
    return [headings, ...Object.entries(this.costsOf(frame)).map(row)];
  }
}
