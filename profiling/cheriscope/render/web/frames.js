// Merges stacks into frames on demand, and lays them out by the rules of layout.py.

/** @import { Costs, GraphData, Stack, View } from "./types.js" */
import { AFTER, BEFORE, MOVED } from "./figures.js";
import { sumOf } from "./stacks.js";

/** @template T @param {T} one @param {T} other */
export const compare = (one, other) => (one < other ? -1 : Number(one > other));
/** @param {Frame} one @param {Frame} other */
const byName = (one, other) =>
  Number(one.isPool) - Number(other.isPool) || compare(one.name, other.name);

export class Frame {
  /** @param {GraphData} data @param {number} number @param {Frame | null} caller @param {Stack[]} stacks */
  constructor(data, number, caller, stacks) {
    const columns = data.difference ? 3 : 1;
    this.data = data;
    this.number = Math.abs(number);
    this.name = data.names[this.number];
    this.isPool = number < 0;
    this.caller = caller;
    /** @type {number} */
    this.depth = caller ? caller.depth + 1 : 0;
    /** @type {Stack[]} */
    this.stacks = stacks;
    /** @type {Costs} */
    this.total = caller && caller.stacks.length === stacks.length
      ? caller.total
      : sumOf(stacks.map((stack) => stack.costs), columns);
    /** The frames that a pool stands for. @type {Frame[]} */
    this.members = [];
    /** @type {Frame[] | undefined} */
    this.merged = undefined;
    /** @type {Costs | undefined} */
    this.ownCosts = undefined;
    /** By column, the pool of the frames under this one that have no cost there. @type {(Frame | null)[]} */
    this.absent = [];
  }

  get own() {
    const ending = () => this.stacks.filter(({ path }) => path.length === this.depth);
    return this.ownCosts ??= sumOf(ending().map((stack) => stack.costs), this.total.length);
  }

  /** @returns {Frame[]} */
  get children() {
    if (this.merged) return this.merged;
    /** @type {Map<number, Stack[]>} */
    const groups = new Map();
    // Neighbouring stacks mostly share their next frame, which spares looking its group up.
    let [number, group] = [0, /** @type {Stack[]} */ ([])];
    for (const stack of this.stacks) {
      if (stack.path.length <= this.depth) continue;
      if (stack.path[this.depth] !== number) {
        number = stack.path[this.depth];
        groups.set(number, group = groups.get(number) ?? []);
      }
      group.push(stack);
    }
    this.merged = [...groups].map(([number, stacks]) => new Frame(this.data, number, this, stacks));
    return this.merged.sort(byName);
  }

  /** The frames from the root to this one. @returns {Frame[]} */
  get trail() {
    const frames = [];
    for (let frame = /** @type {Frame | null} */ (this); frame; frame = frame.caller) {
      frames.push(frame);
    }
    return frames.reverse();
  }
}

/** @param {string} name @param {Frame} caller @param {Frame[]} members @param {Frame[]} children */
function poolOf(name, caller, members, children) {
  const pool = new Frame(caller.data, 0, null, []);
  const total = sumOf(members.map((member) => member.total), caller.total.length);
  return Object.assign(pool, { name, caller, members, total, merged: children, isPool: true });
}

/** @param {Frame} root @param {number} column */
function absentFrames(root, column) {
  /** @type {Frame[]} */
  const found = [];
  for (
    let frame = /** @type {Frame | undefined} */ (root), pending = [];
    frame;
    frame = pending.pop()
  ) {
    if (!frame.total[column]) found.push(frame);
    else if (frame.stacks.some((stack) => !stack.costs[column])) {
      for (const child of frame.children.toReversed()) pending.push(child);
    }
  }
  const name = column === AFTER ? "[vanished]" : "[new]";
  return found.length ? poolOf(name, root, found, found.sort(byName)) : null;
}

/** @param {Frame} parent @param {number} column @param {number} floor @param {boolean} tooDeep @param {View} view */
function drawnChildren(parent, column, floor, tooDeep, view) {
  /** @type {Frame[][]} */
  const [wide, rest] = [[], []];
  for (const child of parent.children) {
    if (child.total[column] >= floor && !tooDeep && !child.isPool) wide.push(child);
    else if (child.total[column]) rest.push(child);
  }
  if (view.heaviest) wide.sort((one, other) => compare(other.total[column], one.total[column]));
  if (rest.reduce((sum, child) => sum + child.total[column], 0n) >= floor) {
    const name = rest.length === 1 && rest[0].isPool ? rest[0].name : "[narrow frames]";
    wide.push(poolOf(tooDeep ? "[deeper frames]" : name, parent, rest, []));
  }
  return wide;
}

/**
 * `left` and `width` are shares of the graph's width.
 * @typedef {{ frame: Frame, depth: number, left: number, width: number, under?: Box, isCaller?: boolean }} Box
 */

/** The focus's tower, and one of the frames that have no width in it. @param {Frame} focus @param {View} view */
function towersOf(focus, view) {
  /** @type {Record<string, number>} */
  const columns = { before: BEFORE, difference: MOVED };
  const column = focus.data.difference ? columns[view.widths] ?? AFTER : 0;
  const sided = focus.data.difference && column !== MOVED;
  if (sided && !focus.total[column]) return [{ root: focus, column: 1 - column }];
  if (sided && !(column in focus.absent)) focus.absent[column] = absentFrames(focus, column);
  const absent = focus.absent[column];
  return [{ root: focus, column }, ...(absent ? [{ root: absent, column: 1 - column }] : [])];
}

/** Places the frame that fills the width, its callers and its callees. @param {Frame} focus @param {View} view @param {number} minShare */
export function layOut(focus, view, minShare) {
  const { geometry: { gutter }, maxDepth } = focus.data;
  /** @type {Box[]} */
  const boxes = [];
  for (const frame of focus.trail.slice(0, -1)) {
    boxes.push({
      frame,
      depth: frame.depth,
      left: 0,
      width: 1,
      under: boxes.at(-1),
      isCaller: true,
    });
  }
  const [under, depth, towers] = [boxes.at(-1), focus.depth, towersOf(focus, view)];
  const extent = Number(towers.reduce((sum, { root, column }) => sum + root.total[column], 0n));
  if (!extent) return [...boxes, { frame: focus, depth, left: 0, width: 1, under }];
  const scale = (1 - gutter * (towers.length - 1)) / extent;
  const floor = Math.max(minShare * extent, 1);
  let edge = 0;
  for (const { root, column } of towers) {
    const widthOf = (/** @type {Frame} */ frame) => Number(frame.total[column]) * scale;
    /** @type {Box[]} */
    const pending = [{ frame: root, depth, left: edge, width: widthOf(root), under }];
    edge += widthOf(root) + gutter;
    for (let box; (box = pending.pop());) {
      boxes.push(box);
      let left = box.left;
      for (
        const frame of drawnChildren(box.frame, column, floor, box.depth >= depth + maxDepth, view)
      ) {
        pending.push({ frame, depth: box.depth + 1, left, width: widthOf(frame), under: box });
        left += widthOf(frame);
      }
    }
  }
  return boxes;
}

/**
 * The frame at the end of a path of names. If a switch has rearranged the stacks, it is the frame
 * of the same function in its costliest stack.
 * @param {Frame} root @param {string[]} names
 * @returns {Frame}
 */
export function frameAt(root, names) {
  /** @param {string[]} path */
  const follow = (path) =>
    path.reduce(
      (/** @type {Frame | undefined} */ frame, name) =>
        frame?.children.find((child) => child.name === name),
      root,
    );
  const exact = follow(names);
  if (exact) return exact;
  const wanted = root.data.names.indexOf(names[names.length - 1], 1);
  const weight = (/** @type {Stack} */ stack) => stack.costs[0] + (stack.costs[1] ?? 0n);
  const holding = root.stacks.filter(({ path }) => path.includes(wanted));
  if (!holding.length) return root;
  const { path } = holding.reduce((best, stack) => (weight(stack) > weight(best) ? stack : best));
  return follow(path.slice(0, path.indexOf(wanted) + 1).map((number) => root.data.names[number])) ??
    root;
}
