// Costs and their changes as text, by the rules of costs.py and sampling_noise.py.

/** @import { Costs, GraphData, Noise } from "./types.js" */

export const [BEFORE, AFTER, MOVED] = [0, 1, 2];

/** @param {bigint} units */
export const magnitude = (units) => (units < 0n ? -units : units);

/** Rounds as Python does: the exact binary value, with ties to even. @param {Intl.NumberFormatOptions} options */
function formatter(options) {
  const { format } = new Intl.NumberFormat("en-US", { roundingMode: "halfEven", ...options });
  /** Formatting is slow, and the narrow frames' figures recur. @type {Map<number | bigint, string>} */
  const known = new Map();
  return (/** @type {number | bigint} */ value) => {
    let text = known.get(value);
    if (text === undefined) {
      const digits = typeof value === "bigint" ? value : value.toPrecision(40);
      known.set(value, text = format(/** @type {bigint} */ (digits)));
    }
    return text;
  };
}

/** @param {number} count */
const decimals = (count) =>
  formatter({ minimumFractionDigits: count, maximumFractionDigits: count });
const [twoDecimals, threeDecimals] = [decimals(2), decimals(3)];
const twoDigits = formatter({ maximumSignificantDigits: 2 });
const smallNumber = formatter({ maximumSignificantDigits: 6 });
export const largeNumber = formatter({ maximumFractionDigits: 4 });

/** @param {bigint} share @param {bigint} whole */
export const shareText = (share, whole) =>
  `${twoDecimals(100 * (Number(share) / Number(whole || 1n)))}%`;

export class Figures {
  /** @param {Pick<GraphData, "divisor" | "difference">} data */
  constructor(data) {
    this.divisor = BigInt(data.divisor);
    this.noise = data.difference?.noise ?? null;
    this.withoutRatios = data.difference?.withoutRatios ?? false;
  }

  /** @param {bigint} units */
  value(units) {
    return Number(units) / Number(this.divisor);
  }

  /** @param {bigint} units */
  cost(units) {
    if (units % this.divisor === 0n) return largeNumber(units / this.divisor);
    return (magnitude(units) < this.divisor ? smallNumber : largeNumber)(this.value(units));
  }

  /** @param {Costs} costs */
  signed([before, after]) {
    return (after > before ? "+" : "") + this.cost(after - before);
  }

  /** @param {Costs} costs */
  ratio([before, after]) {
    if (this.withoutRatios) return "";
    if (!before) return after ? "new" : "-";
    if (!after) return "gone";
    const ratio = Number(after) / Number(before);
    if (ratio < 0.1) return `${twoDigits(ratio)}x`;
    return `${(ratio !== 1 && Math.abs(ratio - 1) < 0.01 ? threeDecimals : twoDecimals)(ratio)}x`;
  }

  /** @param {Costs} costs @param {Noise | null} noise */
  isSignificant([before, after], noise = this.noise) {
    if (before === after || !noise) return before !== after;
    const earlier = this.value(before) / noise.grains[0];
    const later = this.value(after) / noise.grains[1];
    const expected = ((earlier + later) * noise.grains[0]) / (noise.grains[0] + noise.grains[1]);
    const shift = Math.sign(later - expected) * Math.max(Math.abs(later - expected) - 1, 0);
    /** @param {number} mean @param {number} change */
    const surprise = (mean, change) => (mean + change) * Math.log1p(change / mean) || 0;
    return surprise(expected, shift) + surprise(earlier + later - expected, -shift) > noise.limit;
  }

  /** @param {Costs} costs @param {Noise | null} noise */
  isNoise(costs, noise = this.noise) {
    return costs[BEFORE] !== costs[AFTER] && !this.isSignificant(costs, noise);
  }

  /** @param {Costs} costs @param {Noise | null} noise */
  change(costs, noise = this.noise) {
    const sides = `${this.cost(costs[BEFORE])} → ${this.cost(costs[AFTER])}`;
    if (costs[BEFORE] === costs[AFTER]) return `${sides} (no change)`;
    const parts = [
      this.signed(costs),
      this.ratio(costs),
      this.isNoise(costs, noise) && "within noise",
    ];
    return `${sides} (${parts.filter(Boolean).join(", ")})`;
  }
}
