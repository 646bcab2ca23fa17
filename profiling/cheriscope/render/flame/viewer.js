// Replaces the finished picture with one that zooms, searches and switches.
// The user's text only ever enters the page as text nodes and attribute values.

const SHORTEST_LABEL = 3;
const WIDE_CHARACTER = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{1f300}-\u{3ffff}]/u;
const NEEDS_EVERY_STACK =
  "This profile was too large to carry whole. Draw it again with --leaves or --fold-recursion.";

const makerOf = (namespace) => (tag, attributes = {}, ...children) => {
  const element = document.createElementNS(namespace, tag);
  for (const key in attributes) element.setAttribute(key, attributes[key]);
  element.append(...children);
  return element;
};
const shape = makerOf(svg.namespaceURI);
const html = makerOf("http://www.w3.org/1999/xhtml");

const view = { ...data.view };
const state = { trail: [], painter: null, matches: new Set(), width: 0, height: 0, rows: 0 };
const boxOf = new WeakMap();

// Each switch: its key in `view`, its caption, its choices, and when it is out of use.
const SWITCHES = [
  ["leaves", "From", { roots: false, leaves: true }, () => !data.everyStack && NEEDS_EVERY_STACK],
  ["fold", "Recursion", { shown: false, folded: true }, () => !data.everyStack && NEEDS_EVERY_STACK],
  ["heaviest", "Order", { name: false, cost: true }],
  data.difference && [
    "by",
    "Colour",
    { self: "self", total: "total" },
    () => view.leaves && "Seen from the leaves, the first row is already self cost.",
  ],
  data.difference && ["widths", "Width", { before: "before", after: "after", difference: "difference" }],
  ["theme", "Theme", { auto: "auto", light: "light", dark: "dark" }],
].filter(Boolean);

const search = html("input", { type: "search", placeholder: "Search: text or regex", "aria-label": "Search" });
const matched = html("output");
const reset = html("button", { type: "button" }, "Reset zoom");
const switches = html("div", { class: "row" });
const legend = html("div", { class: "row legend" });
const panel = html(
  "div",
  { class: "panel" },
  html("div", { class: "title" }, data.title),
  ...data.captions.map((caption) => html("div", { class: "caption" }, caption)),
  switches,
  html("div", { class: "row" }, html("span", { class: "group" }, reset), search, matched),
  legend,
);
const heading = shape("foreignObject", { width: "100%" }, panel);
const tooltip = html("div", { class: "tooltip", role: "tooltip" });
const overlay = shape("foreignObject", { class: "overlay", width: "100%", height: "100%" }, tooltip);
const frames = svg.querySelector(".frames");

function makeSwitch([key, caption, choices, whyNot]) {
  const buttons = Object.entries(choices).map(([text, value]) => {
    const button = html("button", { type: "button" }, text);
    button.addEventListener("click", () => change(key, value));
    return [button, value];
  });
  const group = html("span", { class: "group", role: "group", "aria-label": caption });
  group.append(html("span", {}, caption), ...buttons.map(([button]) => button));
  switches.append(group);
  return () => {
    const chosen = key === "by" ? state.painter.by : view[key];
    group.title = whyNot?.() || "";
    for (const [button, value] of buttons) {
      button.setAttribute("aria-pressed", value === chosen);
      button.disabled = Boolean(group.title);
    }
  };
}
const switchUpdates = SWITCHES.map(makeSwitch);

function change(key, value) {
  view[key] = value;
  if (key === "leaves" || key === "fold") state.root = mergeStacks(view);
  if (["leaves", "fold", "widths"].includes(key)) state.trail = [state.root];
  state.painter = new (data.difference ? DifferencePainter : ProfilePainter)(state.root, view);
  svg.setAttribute("class", `flame-graph live ${view.theme}`);
  switchUpdates.forEach((update) => update());
  legend.replaceChildren(...state.painter.legend.map(legendEntry));
  draw();
}

function legendEntry([paints, meaning]) {
  const size = 13;
  const swatch = (paint, place) =>
    shape("g", { class: paint }, shape("rect", { x: place * size, width: size, height: size }));
  const strip = shape("svg", { width: paints.length * size, height: size }, ...paints.map(swatch));
  return html("span", { class: "group" }, strip, meaning);
}

function fitted(name, columns) {
  let [kept, used] = ["", 0];
  for (const character of name) {
    used += WIDE_CHARACTER.test(character) ? 2 : 1;
    if (used > columns) return `${kept}…`;
    if (used < columns) kept += character;
  }
  return name;
}

function holdsMatch(frame) {
  if (!frame.isPool) return state.matches.has(frame.number);
  const isMatch = (number) => state.matches.has(number);
  const within = (member) => member.stacks.some(({ path }) => path.slice(member.depth - 1).some(isMatch));
  return state.matches.size > 0 && !frame.children.length && frame.members.some(within);
}

function drawBox(box, y, room) {
  const [fill, underline] = state.painter.paint(box.frame);
  const [x, width] = [MARGIN + box.left * room, box.width * room];
  const classes = [fill, box.isCaller && "caller", holdsMatch(box.frame) && "match"];
  const group = shape(
    "g",
    { class: classes.filter(Boolean).join(" "), "aria-label": state.painter.describe(box.frame) },
    shape("rect", { x, y, width, height: ROW - 1 }),
  );
  const columns = Math.floor((width - 1.5 * PADDING) / CHARACTER);
  if (columns >= SHORTEST_LABEL) {
    group.append(shape("text", { x: x + PADDING, y: y + 12 }, fitted(box.frame.name, columns)));
  }
  if (width >= PADDING) {
    group.append(shape("path", { class: "edge", d: `M${x + width} ${y}v${ROW - 1}` }));
    const line = `M${x} ${y + ROW - 2}h${width - 0.5}`;
    if (underline) group.append(shape("path", { class: underline, d: line }));
  }
  boxOf.set(group, box);
  return group;
}

function draw() {
  state.width = svg.getBoundingClientRect().width;
  const room = state.width - 2 * MARGIN;
  if (room <= 0) return;
  const top = Math.ceil(panel.getBoundingClientRect().height);
  const boxes = layOut(state.trail, view, Math.max(data.minShare, NARROWEST_PIXELS / room));
  const zoomed = state.trail.length > 1 || state.trail[0] !== state.root;
  // Zooming never takes rows away, so the frame that was clicked stays under the pointer.
  state.rows = boxes.reduce((most, box) => Math.max(most, box.depth + 1), zoomed ? state.rows : 0);
  const drawn = document.createDocumentFragment();
  for (const box of boxes) {
    drawn.append(drawBox(box, top + ROW * (view.leaves ? box.depth : state.rows - 1 - box.depth), room));
  }
  frames.replaceChildren(drawn);
  state.height = top + state.rows * ROW + MARGIN;
  heading.setAttribute("height", top);
  svg.setAttribute("height", state.height);
  svg.style.height = `${state.height}px`;
  reset.disabled = !zoomed;
  overlay.style.display = "none";
}

function zoomTo(box) {
  const trail = [];
  // A pool has nothing of its own to show, but its members widen when its caller does.
  const opens = !box.frame.isPool || box.frame.children.length;
  for (let step = opens ? box : box.under; step; step = step.under) trail.unshift(step.frame);
  state.trail = trail.length === 1 && trail[0] === state.trail[0] ? [state.root] : trail;
  const earlier = state.height;
  draw();
  if (!view.leaves) window.scrollBy(0, state.height - earlier);
}

function resetZoom() {
  state.trail = [state.root];
  draw();
}

function remarkOn(frame) {
  if (frame.isPool && frame.children.length) {
    const least = data.everyStack ? "" : " Those too narrow to keep in this file are not counted.";
    return `Frames on one side only, at the width that they have there.${least}`;
  }
  if (frame.isPool) {
    const named = frame.members.filter((member) => !member.isPool);
    const lost = named.length < frame.members.length;
    const weight = (member) => member.total.reduce((sum, units) => sum + units);
    named.sort((one, other) => compare(weight(other), weight(one)));
    const names = named.slice(0, 4).map((member) => member.name);
    return [
      named.length && `Not drawn at this zoom: ${names.join(", ")}`,
      named.length > names.length && ` and ${named.length - names.length} more`,
      named.length && ". ",
      lost && "Holds frames that this file does not keep; see --min-width and --max-depth.",
    ].filter(Boolean).join("");
  }
  const callers = [];
  if (data.difference && !(frame.total[BEFORE] && frame.total[AFTER])) {
    for (let step = frame.caller; step?.caller; step = step.caller) callers.unshift(step.name);
  }
  return callers.length ? `Path: ${callers.length > 5 ? "… " : ""}${callers.slice(-5).join(" ; ")}` : "";
}

function showTooltip(event) {
  const frame = boxOf.get(event.target.parentNode)?.frame;
  overlay.style.display = frame ? "" : "none";
  if (!frame) return;
  const rows = state.painter.figures(frame);
  const cell = (text, isKey) => html("span", { class: isKey ? "key" : "" }, text);
  const cells = rows.flatMap((row, line) => row.map((text, place) => cell(text, !line || !place)));
  const figures = html("div", { class: "figures" }, ...cells);
  figures.style.gridTemplateColumns = `repeat(${rows[0].length}, auto)`;
  tooltip.replaceChildren(html("div", { class: "name" }, fitted(frame.name, 600)), figures);
  const remark = remarkOn(frame);
  if (remark) tooltip.append(html("div", { class: "remark" }, remark));

  const [area, size] = [svg.getBoundingClientRect(), tooltip.getBoundingClientRect()];
  const fitsBelow = event.clientY + 18 + size.height < Math.min(area.bottom, window.innerHeight);
  const left = Math.min(event.clientX - area.left + 12, area.width - size.width - MARGIN);
  const top = event.clientY - area.top + (fitsBelow ? 18 : -size.height - 12);
  tooltip.style.margin = `${Math.max(top, 0)}px 0 0 ${Math.max(left, 0)}px`;
}

// Text such as `operator[]` is found as typed, whatever it would mean as a regular expression.
function matcherOf(query) {
  const literal = (name) => name.toLowerCase().includes(query.toLowerCase());
  try {
    const pattern = new RegExp(query, "i");
    return (name) => literal(name) || pattern.test(name);
  } catch {
    return literal;
  }
}

function runSearch() {
  const isMatch = matcherOf(search.value);
  const numbers = search.value ? [...data.names.keys()].slice(1) : [];
  state.matches = new Set(numbers.filter((number) => isMatch(data.names[number])));
  const stacks = state.root.stacks.filter(({ path }) => path.some((number) => state.matches.has(number)));
  const summary = state.painter.summary(sumOf(stacks, (stack) => stack.costs));
  const found = stacks.length ? `Matched: ${summary}` : "No match";
  frames.classList.toggle("searched", stacks.length > 0);
  const partial = state.root.stacks.some(({ path }) => path.at(-1) < 0);
  matched.textContent = search.value && found + (partial ? ", among the frames that this file keeps" : "");
  draw();
}

svg.querySelector(".heading").replaceWith(heading);
svg.append(overlay);
svg.removeAttribute("viewBox");
svg.setAttribute("width", "100%");
frames.replaceChildren();
frames.addEventListener("click", (event) => zoomTo(boxOf.get(event.target.parentNode)));
svg.addEventListener("mousemove", showTooltip);
svg.addEventListener("mouseleave", showTooltip);
reset.addEventListener("click", resetZoom);
search.addEventListener("input", runSearch);
document.addEventListener("keydown", (event) => {
  const alone = document.querySelectorAll(".flame-graph").length === 1;
  if (event.target === search || !(alone || svg.matches(":hover"))) return;
  if (event.key === "Escape") resetZoom();
  if (event.key === "/" && !event.target.matches?.("input, textarea")) {
    event.preventDefault();
    search.focus();
  }
});
change("leaves", view.leaves);
// The panel is as wide as the graph; observing the outermost <svg> would report nothing.
new ResizeObserver(() => {
  if (svg.getBoundingClientRect().width !== state.width) requestAnimationFrame(draw);
}).observe(panel);
