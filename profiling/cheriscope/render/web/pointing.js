// Lets a mouse, a finger and the keyboard each read a frame and zoom to it.

/** @import { Box, Frame } from "./frames.js" */
/** @import { Graph, Scene } from "./graph.js" */
import { Tooltip } from "./tooltip.js";

const INSTRUCTIONS =
  "Flame graph. Arrow keys move between frames, Enter zooms, and Escape resets the zoom.";

export class Pointing {
  /**
   * @param {Graph} graph
   * @param {Element} tooltipHost
   * @param {() => Scene} scene
   * @param {(change: { zoom: string, function?: string }) => void} go
   */
  constructor(graph, tooltipHost, scene, go) {
    this.graph = graph;
    this.tooltip = new Tooltip(tooltipHost);
    this.scene = scene;
    this.go = go;
    /** The frame that the keyboard is at. @type {Element | undefined} */
    this.cursor = undefined;
    let byTouch = false;

    const { frames } = graph;
    frames.setAttribute("tabindex", "0");
    frames.setAttribute("role", "application");
    frames.setAttribute("aria-label", INSTRUCTIONS);
    frames.addEventListener(
      "pointermove",
      (event) => event.pointerType === "touch" || this.explain(event),
    );
    frames.addEventListener(
      "pointerleave",
      (event) => event.pointerType === "touch" || this.tooltip.hide(),
    );
    frames.addEventListener("click", (event) => {
      const box = this.boxAt(event);
      // A finger cannot hover, so its first tap explains and its second zooms.
      if (byTouch && box?.frame !== this.tooltip.frame) this.explain(event);
      else if (box) this.zoomTo(box.frame);
    });
    frames.addEventListener("keydown", (event) => this.press(event));
    frames.addEventListener(
      "focus",
      () => frames.matches(":focus-visible") && this.moveTo(this.start()),
    );
    frames.addEventListener("blur", () => this.moveTo(undefined));
    addEventListener("pointerdown", (event) => {
      byTouch = event.pointerType === "touch";
      if (!this.boxAt(event)) this.tooltip.hide();
    });
    addEventListener(
      "scroll",
      () => this.cursor ? this.explainCursor() : this.tooltip.hide(),
      true,
    );
  }

  /** To be called after each drawing, since the frames that it knew are gone. */
  redrawn() {
    this.moveTo(this.cursor && this.start());
  }

  /** @param {Event} event */
  boxAt({ target }) {
    const group = target instanceof Element && target.parentElement;
    return group ? this.graph.boxes.get(group) : undefined;
  }

  /** @param {MouseEvent} event */
  explain(event) {
    const box = this.boxAt(event);
    if (box) {
      this.tooltip.show(box.frame, this.scene().painter, { x: event.clientX, y: event.clientY });
    } else this.tooltip.hide();
  }

  explainCursor() {
    const box = this.cursor && this.graph.boxes.get(this.cursor);
    if (!this.cursor || !box) return this.tooltip.hide();
    const { left, top, height } = this.cursor.getBoundingClientRect();
    this.tooltip.show(box.frame, this.scene().painter, { x: left, y: top + height / 2 });
  }

  /** A pool has nothing of its own to show, but its members widen when its caller does. @param {Frame} frame */
  zoomTo(frame) {
    const names = (frame.isPool && frame.caller ? frame.caller : frame).trail.slice(1).map((
      { name },
    ) => name);
    const isFunction = !frame.isPool && frame.caller && frame.number !== frame.data.trunk[0];
    this.go({ zoom: names.join(";"), ...(isFunction && { function: frame.name }) });
  }

  /** @param {(box: Box) => boolean} isWanted */
  groups(isWanted) {
    return [...this.graph.boxes].filter(([, box]) => isWanted(box));
  }

  start() {
    return this.groups((box) => box.frame === this.scene().focus)[0]?.[0];
  }

  /** @param {Element | undefined} group */
  moveTo(group) {
    this.cursor?.classList.remove("cursor");
    this.cursor?.removeAttribute("id");
    this.cursor = group;
    if (group) {
      group.classList.add("cursor");
      group.setAttribute("role", "img");
      this.graph.frames.setAttribute("aria-activedescendant", group.id = "flame-cursor");
      group.scrollIntoView({ block: "nearest" });
    }
    this.explainCursor();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const from = this.cursor ?? this.start();
    const at = from && this.graph.boxes.get(from);
    if (!at || event.altKey || event.ctrlKey || event.metaKey) return;
    const [away, back] = this.scene().view.leaves
      ? ["ArrowDown", "ArrowUp"]
      : ["ArrowUp", "ArrowDown"];
    /** The frames that each key may lead to, and the measure of which is best. */
    /** @type {Record<string, [(box: Box) => boolean, (box: Box) => number]>} */
    const moves = {
      [away]: [(box) => box.under === at, (box) => box.width],
      [back]: [(box) => box === at.under, () => 0],
      ArrowLeft: [(box) => box.depth === at.depth && box.left < at.left, (box) => box.left],
      ArrowRight: [(box) => box.depth === at.depth && box.left > at.left, (box) => -box.left],
    };
    if (event.key in moves) {
      const [isReachable, merit] = moves[event.key];
      const [best] = this.groups(isReachable).sort(([, one], [, other]) =>
        merit(other) - merit(one)
      );
      this.moveTo(best?.[0] ?? from);
    } else if (event.key === "Enter" || event.key === " ") {
      this.zoomTo(at.frame);
    } else {
      return;
    }
    event.preventDefault();
  }
}
