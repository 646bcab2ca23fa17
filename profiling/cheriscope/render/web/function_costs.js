// Adds stacks up by function, and by one function's callers and callees.

/** @import { Costs, Stack } from "./types.js" */

/** Sums by name that take each stack once, however often a name recurs in it. */
class Sums {
  /** @param {number} names @param {Float64Array[]} costs For each side, by stack. */
  constructor(names, costs) {
    this.costs = costs;
    this.columns = costs.map(() => new Float64Array(names));
    this.lastStack = new Int32Array(names).fill(-1);
  }

  /** @param {number} name @param {number} stack */
  add(name, stack) {
    if (this.lastStack[name] === stack) return;
    this.lastStack[name] = stack;
    for (let side = 0; side < this.costs.length; side++) {
      this.columns[side][name] += this.costs[side][stack];
    }
  }

  /** @param {number} name @returns {Costs} */
  of(name) {
    return this.columns.map((column) => BigInt(column[name]));
  }

  get names() {
    return [...this.lastStack.keys()].filter((name) => this.lastStack[name] >= 0);
  }
}

export class FunctionCosts {
  /** @param {Stack[]} stacks @param {number} names @param {number} sides */
  constructor(stacks, names, sides) {
    const costs = Array.from(
      { length: sides },
      (_, side) => Float64Array.from(stacks.map((stack) => Number(stack.costs[side]))),
    );
    this.stacks = stacks;
    this.newSums = () => new Sums(names, costs);
    this.own = this.newSums();
    this.total = this.newSums();
    stacks.forEach(({ path }, stack) => {
      this.own.add(path[path.length - 1], stack);
      for (let depth = 0; depth < path.length; depth++) this.total.add(path[depth], stack);
    });
  }

  /** The total cost of the calls to and from one function. @param {number} subject */
  neighbours(subject) {
    const [callers, callees] = [this.newSums(), this.newSums()];
    this.stacks.forEach(({ path }, stack) => {
      for (let depth = 0; depth < path.length; depth++) {
        if (path[depth] !== subject) continue;
        if (depth > 0) callers.add(path[depth - 1], stack);
        if (depth + 1 < path.length) callees.add(path[depth + 1], stack);
      }
    });
    return { callers, callees };
  }
}
