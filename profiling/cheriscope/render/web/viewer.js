// The script of an SVG file: replaces the finished picture with one that zooms, searches and switches.

/** @import { GraphData, View } from "./types.js" */
import { Address } from "./address.js";
import { Controls } from "./controls.js";
import { html, part, shape } from "./dom.js";
import { Graph, Scene } from "./graph.js";
import { Pointing } from "./pointing.js";
import { keepSized } from "./sizing.js";
import { chosenColumns, readStacks } from "./stacks.js";

/** @param {SVGSVGElement} svg */
function bringToLife(svg) {
  /** @type {GraphData & { view: View, frames: string }} */
  const data = JSON.parse(part(svg, "metadata").textContent ?? "");
  const stacks = chosenColumns(readStacks(data.frames), data.difference ? [0, 1] : [0]);
  /** @type {Scene} */
  let scene;
  const go = (/** @type {Partial<View>} */ { function: _, ...change }) => address.go(change);

  const controls = new Controls(() => scene, go, part(svg, "style").textContent ?? "");
  const panel = html("div", { class: "panel" }, html("div", { class: "title" }, data.title));
  panel.append(...data.captions.map((caption) => html("div", { class: "caption" }, caption)));
  panel.append(controls.switches, controls.actions, controls.matched, controls.legend);
  const header = shape("foreignObject", { width: "100%" }, panel);
  const overlay = shape("foreignObject", { class: "overlay", width: "100%", height: "100%" });
  part(svg, ".heading").replaceWith(header);
  svg.append(overlay);
  svg.setAttribute("width", "100%");

  const graph = new Graph(/** @type {SVGElement} */ (part(svg, ".frames")));
  const pointing = new Pointing(graph, overlay, () => scene, go);
  const redraw = keepSized(svg, panel, (width, printing) => {
    svg.setAttribute("class", `flame-graph live ${printing ? "light printing" : scene.view.theme}`);
    const top = Math.ceil(panel.getBoundingClientRect().height);
    header.setAttribute("height", String(top));
    const height = graph.draw(scene, width, top);
    pointing.redrawn();
    return height;
  });

  const others = () => document.querySelectorAll("svg.flame-graph.live").length;
  const prefix = others() ? `graph${others() + 1}.` : "";
  svg.classList.add("live");
  controls.addShortcuts(() => others() === 1 || svg.matches(":hover, :focus-within"));
  /** @type {View} */
  const opening = { ...data.view, outer: false, zoom: "", search: "", function: "" };
  const address = new Address(opening, (view) => {
    const [earlier, last] = [svg.getBoundingClientRect().height, scene];
    scene = new Scene(data, stacks, view, last);
    controls.update();
    redraw();
    // The root stays where it was when a zoom adds rows above it.
    const zoomed = last?.root === scene.root && last.focus !== scene.focus;
    if (zoomed && !view.leaves) scrollBy(0, svg.getBoundingClientRect().height - earlier);
  }, prefix);
}

const enclosing = document.currentScript?.parentNode;
if (enclosing instanceof SVGSVGElement) bringToLife(enclosing);
