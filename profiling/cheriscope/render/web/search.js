// Finds the names that a query matches, and what they cost.

/** @import { Frame } from "./frames.js" */
/** @import { Painter } from "./painters.js" */
import { sumOf } from "./stacks.js";

/** Text such as `operator[]` is found as typed, whatever it means as a regular expression. @param {string} query */
export function matcherOf(query) {
  const holdsText = (/** @type {string} */ name) =>
    name.toLowerCase().includes(query.toLowerCase());
  try {
    const pattern = new RegExp(query, "i");
    return {
      test: (/** @type {string} */ name) => holdsText(name) || pattern.test(name),
      fault: "",
    };
  } catch (error) {
    const cause = /** @type {Error} */ (error).message.split(": ").at(-1)?.toLowerCase();
    return {
      test: holdsText,
      fault: `Taken as plain text: it is not a regular expression (${cause}).`,
    };
  }
}

/** A 1 for each name that matches, and a line on their cost. @param {Frame} root @param {Painter} painter @param {string} query */
export function searched(root, painter, query) {
  const { names } = root.data;
  if (!query) return { marks: new Uint8Array(names.length), found: false, message: "" };
  const { test, fault } = matcherOf(query);
  const marks = Uint8Array.from(names, (name, number) => Number(number > 0 && test(name)));
  const costs = root.stacks.filter(({ path }) => holdsMark(path, 0, marks)).map((stack) =>
    stack.costs
  );
  const result = costs.length
    ? `Matched: ${painter.summary(sumOf(costs, root.total.length))}`
    : "No match";
  const isPartial = root.stacks.some(({ path }) => path[path.length - 1] < 0);
  const message = result + (isPartial ? ", among the frames that this file keeps" : "");
  return { marks, found: costs.length > 0, message: fault ? `${message}. ${fault}` : message };
}

/** @param {number[]} path @param {number} start @param {Uint8Array} marks */
function holdsMark(path, start, marks) {
  for (let depth = start; depth < path.length; depth++) {
    if (path[depth] > 0 && marks[path[depth]]) return true;
  }
  return false;
}

/** Whether the frame is marked, or is a pool that hides one that is. @param {Frame} frame @param {Uint8Array} marks */
export function showsMark(frame, marks) {
  if (!frame.isPool) return marks[frame.number] === 1;
  return !frame.children.length &&
    frame.members.some(({ stacks, depth }) =>
      stacks.some(({ path }) => holdsMark(path, depth - 1, marks))
    );
}
