// A graph's switches, search, buttons and legend.

/** @import { View } from "./types.js" */
/** @import { Scene } from "./graph.js" */
import { button, html, shape } from "./dom.js";
import { savePng, saveSvg, swatches } from "./saving.js";

const NEEDS_EVERY_STACK =
  "This profile was too large to carry whole, so its stacks cannot be rearranged here.";
const rearranges = (/** @type {Scene} */ { data }) => (data.everyStack ? "" : NEEDS_EVERY_STACK);
const isDifference = (/** @type {Scene} */ { data }) => Boolean(data.difference);

/**
 * @typedef {object} Switch
 * @property {keyof View} key
 * @property {string} caption
 * @property {Record<string, string | boolean>} choices
 * @property {(scene: Scene) => boolean} [applies]
 * @property {(scene: Scene) => string} [whyNot] Why it cannot be used now, if so.
 */

/** @type {Switch[]} */
const SWITCHES = [
  { key: "leaves", caption: "From", choices: { roots: false, leaves: true }, whyNot: rearranges },
  {
    key: "fold",
    caption: "Recursion",
    choices: { shown: false, folded: true },
    whyNot: rearranges,
  },
  {
    key: "outer",
    caption: "Outer frames",
    choices: { hidden: false, shown: true },
    applies: ({ data }) => data.trunk.length > 0,
  },
  { key: "heaviest", caption: "Order", choices: { name: false, cost: true } },
  {
    key: "by",
    caption: "Colour",
    choices: { self: "self", total: "total" },
    applies: isDifference,
    whyNot: (
      { view },
    ) => (view.leaves ? "From the leaves, every row is a part of the top row's self cost." : ""),
  },
  {
    key: "widths",
    caption: "Width",
    choices: { before: "before", after: "after", difference: "difference" },
    applies: isDifference,
  },
  { key: "theme", caption: "Theme", choices: { auto: "auto", light: "light", dark: "dark" } },
];

export class Controls {
  /** @param {() => Scene} scene @param {(change: Partial<View>) => void} go @param {string} styleSheet For saved pictures. */
  constructor(scene, go, styleSheet) {
    this.scene = scene;
    this.go = go;
    this.switches = html("div", { class: "row switches" });
    this.updates = SWITCHES.map((each) => this.addSwitch(each));
    this.search = html("input", {
      type: "search",
      placeholder: "Search: text or regex",
      "aria-label": "Search",
    });
    this.search.addEventListener("input", () => go({ search: this.search.value }));
    this.reset = button("Reset zoom", () => go({ zoom: "" }));
    const save = html(
      "span",
      { class: "group", role: "group", "aria-label": "Save" },
      html("span", {}, "Save"),
    );
    save.append(
      button("SVG", () => saveSvg(scene(), styleSheet)),
      button("PNG", () => savePng(scene(), styleSheet)),
    );
    this.actions = html(
      "div",
      { class: "row actions" },
      this.search,
      html("span", { class: "group" }, this.reset),
      save,
    );
    this.matched = html("output");
    this.legend = html("div", { class: "row legend" });
  }

  /** Adds the switch, and returns what brings it up to date. @param {Switch} description */
  addSwitch({ key, caption, choices, applies, whyNot }) {
    const group = html(
      "span",
      { class: "group", role: "group", "aria-label": caption },
      html("span", {}, caption),
    );
    const buttons = Object.keys(choices).map((text) =>
      button(text, () => this.change(key, choices[text]))
    );
    this.switches.appendChild(group).append(...buttons);
    return (/** @type {Scene} */ scene) => {
      const chosen = key === "by" && scene.view.leaves ? "self" : scene.view[key];
      group.hidden = applies?.(scene) === false;
      group.title = whyNot?.(scene) ?? "";
      Object.values(choices).forEach((value, index) => {
        buttons[index].setAttribute("aria-pressed", String(value === chosen));
        buttons[index].disabled = Boolean(group.title);
      });
    };
  }

  /** Turning the graph over keeps the zoom on the same function. @param {keyof View} key @param {string | boolean} value */
  change(key, value) {
    const { view, focus } = this.scene();
    const subject = (view.leaves ? focus.trail[1] : focus.caller && focus)?.name ?? "";
    this.go({ [key]: value, ...(key === "leaves" && value !== view.leaves && { zoom: subject }) });
  }

  update() {
    const scene = this.scene();
    this.updates.forEach((update) => update(scene));
    if (this.search.value !== scene.view.search) this.search.value = scene.view.search;
    this.matched.textContent = scene.search.message;
    this.reset.disabled = !scene.focus.caller;
    this.legend.replaceChildren(...scene.painter.legend.map(([paints, meaning]) => {
      const strip = shape("svg", { width: paints.length * 13, height: 13 }, ...swatches(paints));
      return html("span", { class: "group" }, strip, meaning);
    }));
  }

  /** Escape resets the zoom and / starts a search, while `isMeant` holds. @param {() => boolean} isMeant */
  addShortcuts(isMeant) {
    addEventListener("keydown", (event) => {
      const isTyping = event.target instanceof Element &&
        event.target.matches("input, textarea, select");
      if (isTyping || !isMeant()) return;
      if (event.key === "Escape") this.go({ zoom: "" });
      if (event.key === "/") {
        event.preventDefault();
        this.search.focus();
      }
    });
  }
}
