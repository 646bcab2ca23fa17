// The carried stacks, merged into frames on demand and laid out by the rules of layout.py.
// Costs are BigInts in units of 1 / data.divisor, so sums stay exact.

const svg = document.currentScript.parentNode;
const data = JSON.parse(svg.querySelector("metadata").textContent);
const [MARGIN, ROW, CHARACTER, PADDING, GUTTER, NARROWEST_PIXELS] = data.geometry;
const [BEFORE, AFTER, MOVED] = [0, 1, 2];
const ZERO = data.difference ? [0n, 0n, 0n] : [0n];
const LONGEST_CYCLE = 32;

const magnitude = (units) => (units < 0n ? -units : units);
const compare = (one, other) => (one < other ? -1 : Number(one > other));
const byName = (one, other) => one.isPool - other.isPool || compare(one.name, other.name);

function sumOf(items, costsOf) {
  const sum = [...ZERO];
  for (const item of items) {
    costsOf(item).forEach((units, column) => (sum[column] += units));
  }
  return sum;
}

function readStacks() {
  const stacks = [];
  const path = [];
  for (const row of data.frames ? data.frames.split(",") : []) {
    const [depth, name, ...own] = row.split(" ");
    path.length = Number(depth);
    path.push(Number(name));
    const costs = own.map(BigInt);
    if (costs.length === 2) costs.push(magnitude(costs[AFTER] - costs[BEFORE]));
    if (costs.length) stacks.push({ path: [...path], costs });
  }
  return stacks;
}

function withoutRepeats(path) {
  const kept = [];
  for (const name of path) {
    const end = kept.push(name) - 1;
    for (let length = 1; length <= LONGEST_CYCLE && 2 * length <= kept.length; length++) {
      let same = 0;
      while (same < length && kept[end - same] === kept[end - same - length]) same++;
      if (same === length) {
        kept.length -= length;
        break;
      }
    }
  }
  return kept;
}

// Stacks that fold into one are added up before their difference is taken.
function folded(stacks) {
  const merged = new Map();
  for (const stack of stacks) {
    const path = withoutRepeats(stack.path);
    const key = path.join();
    const costs = merged.has(key) ? sumOf([merged.get(key), stack], (s) => s.costs) : stack.costs;
    if (data.difference) costs[MOVED] = magnitude(costs[AFTER] - costs[BEFORE]);
    merged.set(key, { path, costs });
  }
  return [...merged.values()];
}

class Frame {
  constructor(number, caller, stacks) {
    this.number = Math.abs(number);
    this.name = data.names[this.number];
    this.isPool = number < 0;
    this.caller = caller;
    this.depth = caller ? caller.depth + 1 : 0;
    this.stacks = stacks;
    this.total = sumOf(stacks, (stack) => stack.costs);
    this.own = stacks.find((stack) => stack.path.length === this.depth)?.costs ?? ZERO;
  }

  get children() {
    if (this.merged) return this.merged;
    const groups = new Map();
    for (const stack of this.stacks) {
      const number = stack.path[this.depth];
      if (groups.has(number)) groups.get(number).push(stack);
      else if (number) groups.set(number, [stack]);
    }
    this.merged = [...groups].map(([number, stacks]) => new Frame(number, this, stacks));
    return this.merged.sort(byName);
  }
}

function mergeStacks(view) {
  let stacks = readStacks();
  if (data.everyStack && view.fold) stacks = folded(stacks);
  if (data.everyStack && view.leaves) stacks.forEach((stack) => stack.path.reverse());
  return new Frame(0, null, stacks);
}

function poolOf(name, members, children) {
  const stacks = members.flatMap((member) => member.stacks);
  const total = sumOf(members, (member) => member.total);
  return { name, members, children, stacks, total, own: ZERO, isPool: true };
}

function absentFrames(root, column) {
  const found = [];
  for (const pending = [root]; pending.length; ) {
    const frame = pending.pop();
    if (!frame.total[column]) found.push(frame);
    else if (frame.stacks.some((stack) => !stack.costs[column])) {
      for (const child of [...frame.children].reverse()) pending.push(child);
    }
  }
  if (!found.length) return null;
  return poolOf(column === AFTER ? "[vanished]" : "[new]", found, found.sort(byName));
}

function drawnChildren(parent, column, floor, tooDeep, heaviestFirst) {
  const wide = [];
  const rest = [];
  for (const child of parent.children) {
    if (child.total[column] >= floor && !tooDeep && !child.isPool) wide.push(child);
    else if (child.total[column]) rest.push(child);
  }
  if (heaviestFirst) wide.sort((one, other) => compare(other.total[column], one.total[column]));
  if (rest.reduce((sum, child) => sum + child.total[column], 0n) >= floor) {
    const [first] = rest;
    const name = rest.length === 1 && first.isPool ? first.name : "[narrow frames]";
    wide.push(poolOf(tooDeep ? "[deeper frames]" : name, rest, []));
  }
  return wide;
}

// `trail` runs from a root to the frame that fills the width. Boxes are in shares of that width.
function layOut(trail, view, minShare) {
  const focus = trail.at(-1);
  let column = data.difference ? { before: BEFORE, after: AFTER, difference: MOVED }[view.widths] : 0;
  const sided = data.difference && column !== MOVED;
  const towers = [];
  if (sided && !focus.total[column]) column = 1 - column;
  else if (sided) towers.push([absentFrames(focus, column), 1 - column]);
  towers.unshift([focus, column]);
  if (!towers.at(-1)[0]) towers.pop();

  const boxes = [];
  let under = null;
  trail.slice(0, -1).forEach((frame, depth) => {
    boxes.push((under = { frame, depth, left: 0, width: 1, under, isCaller: true }));
  });
  const depth = boxes.length;
  const extent = Number(towers.reduce((sum, [root, side]) => sum + root.total[side], 0n));
  if (!extent) return [...boxes, { frame: focus, depth, left: 0, width: 1, under }];
  const scale = (1 - GUTTER * (towers.length - 1)) / extent;
  const floor = Math.max(minShare * extent, 1);
  let edge = 0;
  for (const [root, side] of towers) {
    const widthOf = (frame) => Number(frame.total[side]) * scale;
    const pending = [{ frame: root, depth, left: edge, width: widthOf(root), under }];
    edge += widthOf(root) + GUTTER;
    while (pending.length) {
      const box = pending.pop();
      boxes.push(box);
      let left = box.left;
      const tooDeep = box.depth >= depth + data.maxDepth;
      for (const frame of drawnChildren(box.frame, side, floor, tooDeep, view.heaviest)) {
        pending.push({ frame, depth: box.depth + 1, left, width: widthOf(frame), under: box });
        left += widthOf(frame);
      }
    }
  }
  return boxes;
}
