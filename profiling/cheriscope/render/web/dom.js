// Makes elements. A user's text only ever enters the page as text nodes and attribute values.

/** @typedef {Record<string, string | number>} Attributes */

/** @param {string} namespace @param {string} tag @param {Attributes} attributes @param {(Node | string)[]} children */
function element(namespace, tag, attributes, children) {
  const made = document.createElementNS(namespace, tag);
  for (const key in attributes) made.setAttribute(key, String(attributes[key]));
  made.append(...children);
  return made;
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function shape(tag, attributes = {}, ...children) {
  const made = element("http://www.w3.org/2000/svg", tag, attributes, children);
  return /** @type {SVGElementTagNameMap[Tag]} */ (made);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {(Node | string)[]} children
 */
export function html(tag, attributes = {}, ...children) {
  const made = element("http://www.w3.org/1999/xhtml", tag, attributes, children);
  return /** @type {HTMLElementTagNameMap[Tag]} */ (made);
}

/** @param {string} text @param {() => void} action @param {Attributes} attributes */
export function button(text, action, attributes = {}) {
  const made = html("button", { type: "button", ...attributes }, text);
  made.addEventListener("click", action);
  return made;
}

/** An element that Python always writes. @param {ParentNode} parent @param {string} selector */
export function part(parent, selector) {
  const found = parent.querySelector(selector);
  if (!found) throw new Error(`no ${selector} here`);
  return found;
}

const WIDE_CHARACTER =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{1f300}-\u{3ffff}]/u;

/** Text cut to fit, where a wide character takes two columns. @param {string} text @param {number} columns */
export function fitted(text, columns) {
  let [kept, used] = ["", 0];
  for (const character of text) {
    used += WIDE_CHARACTER.test(character) ? 2 : 1;
    if (used > columns) return `${kept}…`;
    if (used < columns) kept += character;
  }
  return text;
}
