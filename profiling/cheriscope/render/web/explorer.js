// The page's explorer: a graph of any two sides, a table of functions, and the chosen one's details.

/** @import { ExplorerData, ExplorerView } from "./types.js" */
import { Address } from "./address.js";
import { ALONE, choiceOf, Comparison } from "./comparison.js";
import { Controls } from "./controls.js";
import { html, part, shape } from "./dom.js";
import { functionPane } from "./function_pane.js";
import { functionTable } from "./function_table.js";
import { Graph, Scene } from "./graph.js";
import { Pointing } from "./pointing.js";
import { keepSized } from "./sizing.js";

const SHORTEST_WINDOW = 220;
const BELOW_WINDOW = 30;

/** @type {ExplorerView} */
const OPENING_VIEW = {
  ...{ of: "", before: "", after: "", sort: "", function: "", zoom: "", search: "" },
  ...{
    leaves: false,
    fold: true,
    outer: false,
    heaviest: true,
    by: "self",
    widths: "after",
    theme: "auto",
  },
};

/** A labelled list, and what fills it. @param {string} caption @param {(value: string) => void} choose */
function chooser(caption, choose) {
  const select = html("select", { "aria-label": caption });
  select.addEventListener("change", () => choose(select.value));
  const label = html("label", { class: "group" }, html("span", {}, caption), select);
  /** @param {string[]} names @param {string} chosen */
  const fill = (names, chosen) => {
    select.replaceChildren(...names.map((name) => html("option", { value: name }, name)));
    select.value = chosen;
  };
  return { label, fill };
}

/** @param {HTMLElement} explorer */
export function explore(explorer) {
  /** @type {ExplorerData} */
  const data = JSON.parse(part(explorer, "script").textContent ?? "");
  /** @type {Scene} */
  let scene;
  /** @type {Comparison} */
  let comparison;
  const go = (/** @type {Partial<ExplorerView>} */ change) => address.go(change);
  const after = chooser("Show", (value) => go({ after: value }));
  const before = chooser("against", (value) => go({ before: value }));
  const of = chooser(data.chooser, (value) => go({ of: value }));
  of.label.hidden = data.subjects.length < 2;

  const controls = new Controls(() => scene, go, part(explorer, "style").textContent ?? "");
  controls.actions.prepend(after.label, before.label, of.label);
  const options = html(
    "details",
    { class: "options" },
    html("summary", {}, "Switches"),
    controls.switches,
  );
  options.open = matchMedia("(min-width: 700px)").matches;
  const captions = html("div", { class: "caption" });
  const graph = new Graph(shape("g", { class: "frames" }));
  const svg = shape("svg", {}, graph.frames);
  const [viewport, overlay] = [
    html("div", { class: "window" }, svg),
    html("div", { class: "overlay" }),
  ];
  const picture = html(
    "div",
    { class: "flame-graph live" },
    html("div", { class: "panel" }, controls.actions, options, controls.matched),
    viewport,
    html("div", { class: "panel below" }, controls.legend, captions),
    overlay,
  );
  const [table, pane] = [html("div", { class: "functions" }), html("div", { class: "function" })];
  explorer.append(picture, html("div", { class: "columns" }, table, pane));

  const pointing = new Pointing(graph, overlay, () => scene, go);
  controls.addShortcuts(() => explorer.offsetWidth > 0);
  const redraw = keepSized(svg, viewport, (width, printing) => {
    picture.className = `flame-graph live ${printing ? "light printing" : scene.view.theme}`;
    const height = graph.draw(scene, width, 2);
    pointing.redrawn();
    return height;
  });
  /** The graph ends above the bottom of the first screen, and scrolls if it is taller. */
  const fitWindow = () => {
    const room = innerHeight - (viewport.getBoundingClientRect().top + scrollY) - BELOW_WINDOW;
    viewport.style.maxHeight = room < SHORTEST_WINDOW ? "70vh" : `${room}px`;
  };
  addEventListener("resize", fitWindow);

  const opened = new Set(["Callers", "Callees", "Source lines"]);
  /** @param {ExplorerView} view @param {Scene | undefined} last */
  const showDetails = (view, last) => {
    const earlier =
      /** @type {ExplorerView | undefined} */ (last?.stacks === scene.stacks
        ? last.view
        : undefined);
    /** @param {(keyof ExplorerView)[]} keys */
    const changed = (...keys) => keys.some((key) => earlier?.[key] !== view[key]);
    if (changed("search", "sort", "function")) {
      const hadFocus = [...table.querySelectorAll("button")].findIndex((each) =>
        each === document.activeElement
      );
      table.replaceChildren(...functionTable(comparison, view, go));
      table.querySelectorAll("button")[hadFocus]?.focus({ preventScroll: true });
      const row = table.querySelector("tr.chosen");
      if (row instanceof HTMLElement && hadFocus < 0 && changed("function")) {
        table.scrollTop = row.offsetTop - table.clientHeight / 3;
      }
    }
    const name = view.function || table.querySelector("td.name")?.textContent;
    if (changed("function")) {
      pane.replaceChildren(...(name ? functionPane(comparison, name, go, opened) : []));
    }
  };

  const address = new Address(OPENING_VIEW, (view) => {
    const { subject, sides } = choiceOf(data, view);
    if (comparison?.subject !== subject || String(comparison.sides) !== String(sides)) {
      comparison = new Comparison(data, subject, sides);
      of.fill(data.subjects.map(({ name }) => name), subject.name);
      after.fill(subject.sides, sides[sides.length - 1]);
      before.fill([ALONE, ...subject.sides], sides.length > 1 ? sides[0] : ALONE);
      captions.textContent = comparison.data.captions.join(" · ");
    }
    const last = /** @type {Scene | undefined} */ (scene);
    scene = new Scene(comparison.data, comparison.stacks, view, last);
    document.documentElement.style.colorScheme = view.theme === "auto" ? "" : view.theme;
    controls.update();
    if (!last) fitWindow();
    redraw();
    if (last?.root !== scene.root || last.focus !== scene.focus) {
      // Bring the frame that fills the width to the edge that the graph grows from.
      const { row, margin } = scene.data.geometry;
      const covered = Math.max(scene.focus.depth - 2, 0) * row;
      viewport.scrollTop = view.leaves
        ? covered
        : viewport.scrollHeight - viewport.clientHeight - covered - (covered && margin);
      if (last && last.view.zoom !== view.zoom) viewport.scrollIntoView({ block: "nearest" });
    }
    showDetails(view, last);
  });
}
