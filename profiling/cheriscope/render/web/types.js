// The shapes of the data that Python embeds, and of the state that the modules share.

/**
 * Costs are in units of 1 / divisor, so that sums stay exact. A difference has three: before,
 * after, and the size of the change.
 * @typedef {bigint[]} Costs
 * @typedef {{ path: number[], costs: Costs }} Stack A path has indexes of names, negated for a pool.
 * @typedef {[paints: string[], meaning: string]} LegendEntry
 * @typedef {{ grains: [number, number], limit: number }} Noise
 *
 * @typedef {object} GraphData
 * @property {string} title
 * @property {string[]} captions
 * @property {string} unit
 * @property {string} divisor
 * @property {string[]} names
 * @property {number[]} trunk The name that stands for the outer frames, then those frames.
 * @property {boolean} everyStack Whether the stacks are the whole profile.
 * @property {number} minShare
 * @property {number} maxDepth
 * @property {Geometry} geometry
 * @property {string[]} [paints] Each name's colour, in the graph of one profile.
 * @property {LegendEntry[]} [legend]
 * @property {Difference} [difference]
 *
 * @typedef {{ margin: number, row: number, character: number, padding: number, gutter: number,
 *   narrowest: number }} Geometry
 * @typedef {{ noise: Noise | null, steps: number, fullColourFloor: number, sides?: string[],
 *   withoutRatios?: boolean }} Difference
 *
 * @typedef {object} View Everything that a link must hold to reopen a graph.
 * @property {boolean} leaves
 * @property {boolean} fold
 * @property {boolean} outer
 * @property {boolean} heaviest
 * @property {string} by
 * @property {string} widths
 * @property {string} theme
 * @property {string} zoom The names from the root to the frame that fills the width.
 * @property {string} search
 * @property {string} function The one that is chosen.
 *
 * @typedef {View & { of: string, before: string, after: string, sort: string }} ExplorerView
 *
 * @typedef {object} Subject One event or workload, with a column of costs for each side.
 * @property {string} name
 * @property {string[]} sides
 * @property {[string, string]} pair The sides that it opens with.
 * @property {string[]} captions
 * @property {Omit<GraphData, "title" | "captions">} graph
 * @property {string} frames
 * @property {Record<string, Code>} code By side.
 *
 * @typedef {{ unit: string, functions: Record<string, FunctionCode> }} Code
 * @typedef {object} FunctionCode
 * @property {[place: string, cost: number, added: number, text: string][]} lines
 * @property {[address: string, cost: number, text: string, place: string][]} instructions
 *
 * @typedef {{ title: string, label: string, chooser: string, subjects: Subject[] }} ExplorerData
 */

export {};
