// Draws the frames of one view into an SVG group.

/** @import { GraphData, Stack, View } from "./types.js" */
/** @import { Box } from "./frames.js" */
import { fitted, shape } from "./dom.js";
import { Frame, frameAt, layOut } from "./frames.js";
import { painterFor } from "./painters.js";
import { searched, showsMark } from "./search.js";
import { arranged } from "./stacks.js";

const SHORTEST_LABEL = 3;
const COARSEST_PIXELS = 16;
const ENOUGH_BOXES = 500;

/** Each box takes the browser time, so a crowded graph pools more of its narrow frames. @param {Scene} scene @param {number} room */
function boxesOf({ data: { geometry, minShare }, focus, view }, room) {
  const finest = Math.max(minShare, geometry.narrowest / room);
  for (let share = COARSEST_PIXELS / room;; share /= 2) {
    const boxes = layOut(focus, view, Math.max(share, finest));
    if (share <= finest || boxes.length > ENOUGH_BOXES) return boxes;
  }
}

/** What one view of some stacks shows, whatever size it is drawn at. */
export class Scene {
  /** @param {GraphData} data @param {Stack[]} stacks @param {View} view @param {Scene} [last] Spares work that still holds. */
  constructor(data, stacks, view, last) {
    /** @param {(keyof View)[]} keys */
    const holds = (...keys) =>
      last?.stacks === stacks && keys.every((key) => last.view[key] === view[key]);
    this.data = data;
    this.stacks = stacks;
    this.view = view;
    /** @type {Frame} */
    this.root = last && holds("leaves", "fold", "outer")
      ? last.root
      : new Frame(data, 0, null, arranged(stacks, data, view));
    this.painter = painterFor(this.root, view);
    /** @type {ReturnType<typeof searched>} */
    this.search = last?.root === this.root && holds("search")
      ? last.search
      : searched(this.root, this.painter, view.search);
    this.focus = frameAt(this.root, view.zoom ? view.zoom.split(";") : []);
    this.chosen = Uint8Array.from(
      data.names,
      (name, number) => Number(number > 0 && name === view.function),
    );
  }
}

export class Graph {
  /** @param {SVGElement} frames */
  constructor(frames) {
    this.frames = frames;
    /** @type {Map<Element, Box>} */
    this.boxes = new Map();
    this.rows = 0;
    frames.replaceChildren();
  }

  /** Returns the y at which the graph ends. @param {Scene} scene @param {number} width @param {number} top */
  draw(scene, width, top) {
    const { data: { geometry }, focus, view } = scene;
    const room = width - 2 * geometry.margin;
    const boxes = boxesOf(scene, room);
    // Zooming never takes rows away, so the frame that was clicked stays under the pointer.
    this.rows = boxes.reduce(
      (most, box) => Math.max(most, box.depth + 1),
      focus.caller ? this.rows : 0,
    );
    const drawn = document.createDocumentFragment();
    this.boxes.clear();
    for (const box of boxes) {
      const y = top + geometry.row * (view.leaves ? box.depth : this.rows - 1 - box.depth);
      this.boxes.set(drawn.appendChild(drawBox(scene, box, y, room)), box);
    }
    this.frames.replaceChildren(drawn);
    this.frames.classList.toggle("searched", scene.search.found);
    return top + this.rows * geometry.row + geometry.margin;
  }
}

/** @param {Scene} scene @param {Box} box @param {number} y @param {number} room */
function drawBox({ data, view, painter, search, chosen }, { frame, ...box }, y, room) {
  const { margin, row, padding, character } = data.geometry;
  const [fill, underline] = painter.paint(frame);
  const [x, width] = [margin + box.left * room, box.width * room];
  const classes = [
    fill,
    box.isCaller && "caller",
    search.found && showsMark(frame, search.marks) && "match",
    view.function && showsMark(frame, chosen) && "chosen",
  ];
  const group = shape(
    "g",
    { class: classes.filter(Boolean).join(" "), "aria-label": painter.describe(frame) },
    shape("rect", { x, y, width, height: row - 1 }),
  );
  const columns = Math.floor((width - 1.5 * padding) / character);
  if (columns >= SHORTEST_LABEL) {
    group.append(shape("text", { x: x + padding, y: y + 12 }, fitted(frame.name, columns)));
  }
  if (width >= padding) {
    group.append(shape("path", { class: "edge", d: `M${x + width} ${y}v${row - 1}` }));
    if (underline) {
      group.append(shape("path", { class: underline, d: `M${x} ${y + row - 2}h${width - 0.5}` }));
    }
  }
  return group;
}
