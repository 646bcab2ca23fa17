// Reads the embedded stacks, and rewrites them by the rules of stack_rewrites.py.

/** @import { Costs, GraphData, Stack, View } from "./types.js" */
import { AFTER, BEFORE, magnitude, MOVED } from "./figures.js";

const LONGEST_CYCLE = 32;

/** Each row is a frame's depth, its name, and any costs of its own. @param {string} rows */
export function readStacks(rows) {
  /** @type {Stack[]} */
  const stacks = [];
  /** @type {number[]} */
  const path = [];
  for (const row of rows ? rows.split(",") : []) {
    const first = row.indexOf(" ");
    const second = row.indexOf(" ", first + 1);
    const depth = Number(row.slice(0, first));
    path[depth] = Number(second < 0 ? row.slice(first) : row.slice(first, second));
    if (second >= 0) {
      stacks.push({
        path: path.slice(0, depth + 1),
        costs: row.slice(second + 1).split(" ").map(BigInt),
      });
    }
  }
  return stacks;
}

/** One column of the stacks, or two as a difference. @param {Stack[]} stacks @param {number[]} columns */
export function chosenColumns(stacks, columns) {
  /** @type {Stack[]} */
  const kept = [];
  for (const { path, costs: all } of stacks) {
    const costs = columns.map((column) => all[column]);
    if (costs.length > 1) costs[MOVED] = magnitude(costs[AFTER] - costs[BEFORE]);
    if (costs.some(Boolean)) kept.push({ path, costs });
  }
  return kept;
}

/** @param {Costs[]} rows @param {number} columns */
export function sumOf(rows, columns) {
  const sum = Array(columns).fill(0n);
  for (let column = 0; column < columns; column++) {
    let total = 0n;
    for (const costs of rows) total += costs[column];
    sum[column] = total;
  }
  return /** @type {Costs} */ (sum);
}

/** The path itself, if nothing in it repeats. @param {number[]} path */
function withoutRepeats(path) {
  let [kept, end] = [path, -1];
  for (const name of path) {
    if (kept === path) end++;
    else kept[++end] = name;
    for (let length = 1; length <= LONGEST_CYCLE && 2 * length <= end + 1; length++) {
      let same = 0;
      while (same < length && kept[end - same] === kept[end - same - length]) same++;
      if (same === length) {
        if (kept === path) kept = path.slice(0, end);
        end -= length;
        break;
      }
    }
  }
  return kept === path ? path : kept.slice(0, end + 1);
}

/** Stacks that fold into one are added up before their difference is taken. @param {Stack[]} stacks */
function folded(stacks) {
  const paths = stacks.map(({ path }) => withoutRepeats(path));
  if (paths.every((path, index) => path.length === stacks[index].path.length)) return stacks;
  /** @type {Map<string, Stack>} */
  const merged = new Map();
  paths.forEach((path, index) => {
    const key = path.join();
    const [own, earlier] = [stacks[index].costs, merged.get(key)?.costs];
    const costs = earlier ? sumOf([earlier, own], own.length) : own;
    if (earlier && costs.length > 1) costs[MOVED] = magnitude(costs[AFTER] - costs[BEFORE]);
    merged.set(key, { path, costs });
  });
  return [...merged.values()];
}

/** @param {Stack[]} stacks @param {number[]} trunk */
function withoutTrunk(stacks, [standIn, ...outer]) {
  return stacks.map((stack) =>
    stack.path.length > outer.length && outer.every((name, depth) => stack.path[depth] === name)
      ? { path: [standIn].concat(stack.path.slice(outer.length)), costs: stack.costs }
      : stack
  );
}

/** The stacks as the view's switches ask for them. @param {Stack[]} stacks @param {GraphData} data @param {View} view */
export function arranged(stacks, data, view) {
  if (!data.everyStack) return stacks;
  if (data.trunk.length && !view.outer) stacks = withoutTrunk(stacks, data.trunk);
  if (view.fold) stacks = folded(stacks);
  return view.leaves
    ? stacks.map(({ path, costs }) => ({ path: path.toReversed(), costs }))
    : stacks;
}
