// The box of figures beside a frame.

/** @import { Frame } from "./frames.js" */
/** @import { Painter } from "./painters.js" */
import { fitted, html } from "./dom.js";
import { AFTER, BEFORE } from "./figures.js";
import { compare } from "./frames.js";

const MOST_NAMES = 4;
const MOST_CALLERS = 5;
const LONGEST_NAME = 600;
const GAP = 14;

/** @param {Frame} pool */
function remarkOnPool(pool) {
  if (pool.children.length) {
    const least = pool.data.everyStack
      ? ""
      : " Those too narrow to keep in this file are not counted.";
    return `Frames on one side only, at the width that they have there.${least}`;
  }
  const weight = (/** @type {Frame} */ member) => member.total.reduce((sum, units) => sum + units);
  const named = pool.members.filter((member) => !member.isPool);
  named.sort((one, other) => compare(weight(other), weight(one)));
  const names = named.slice(0, MOST_NAMES).map((member) => member.name).join(", ");
  const more = named.length > MOST_NAMES ? ` and ${named.length - MOST_NAMES} more` : "";
  const lost = "Holds frames that this file does not keep; see --min-width and --max-depth.";
  return (names && `Not drawn at this zoom: ${names}${more}. `) +
    (named.length < pool.members.length ? lost : "");
}

/** @param {Frame} frame @param {boolean} fromLeaves */
function remarkOn(frame, fromLeaves) {
  const { names, trunk, difference } = frame.data;
  if (frame.isPool) return remarkOnPool(frame);
  if (frame.number === trunk[0]) return trunk.slice(1).map((number) => names[number]).join(" ; ");
  const callers = frame.trail.slice(1, -1).map((each) => each.name);
  if (!callers.length) return "";
  if (fromLeaves) return `The self cost of ${callers[0]}, where it was reached this way.`;
  if (!difference || (frame.total[BEFORE] && frame.total[AFTER])) return "";
  return `Path: ${callers.length > MOST_CALLERS ? "… " : ""}${
    callers.slice(-MOST_CALLERS).join(" ; ")
  }`;
}

export class Tooltip {
  /** @param {Element} host It covers the graph, and the tooltip is placed from its corner. */
  constructor(host) {
    this.host = host;
    this.box = html("div", { class: "tooltip", role: "tooltip", hidden: "" });
    /** @type {Frame | undefined} */
    this.frame = undefined;
    host.append(this.box);
  }

  hide() {
    this.box.hidden = true;
    this.frame = undefined;
  }

  /** @param {Frame} frame @param {Painter} painter @param {{ x: number, y: number }} point In the window. */
  show(frame, painter, { x, y }) {
    if (frame !== this.frame) this.fill(frame, painter);
    const [area, size] = [this.host.getBoundingClientRect(), this.box.getBoundingClientRect()];
    const fitsBelow = y + GAP + size.height < Math.min(area.bottom, innerHeight);
    const left = Math.min(x - area.left + GAP, area.width - size.width - GAP);
    const top = y - area.top + (fitsBelow ? GAP : -size.height - GAP);
    this.box.style.margin = `${Math.max(top, 0)}px 0 0 ${Math.max(left, 0)}px`;
  }

  /** @param {Frame} frame @param {Painter} painter */
  fill(frame, painter) {
    const rows = painter.table(frame);
    const cells = rows.flatMap((row, line) =>
      row.map((text, place) => html("span", { class: line && place ? "" : "key" }, text))
    );
    const figures = html("div", { class: "figures" }, ...cells);
    figures.style.gridTemplateColumns = `repeat(${rows[0].length}, auto)`;
    const remark = remarkOn(frame, painter.view.leaves);
    this.box.replaceChildren(
      html("div", { class: "name" }, fitted(frame.name, LONGEST_NAME)),
      figures,
    );
    if (remark) this.box.append(html("div", { class: "remark" }, remark));
    this.box.hidden = false;
    this.frame = frame;
  }
}
