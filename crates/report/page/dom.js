// Building elements. Strings only ever become text nodes; nothing on the page parses markup.

/** Control characters, and those that break a line or reverse its direction. */
const DISRUPTIVE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Spells out such characters, as the terminal does. @param {string} text */
export const visible = (text) =>
  text.replace(DISRUPTIVE, (character) => `\\u{${character.charCodeAt(0).toString(16)}}`);

/** Appends children, passing over absent ones. @param {ParentNode} parent @param {Child} child */
export function append(parent, child) {
  if (Array.isArray(child)) for (const each of child) append(parent, each);
  else if (child) parent.append(typeof child === "string" ? visible(child) : child);
}

/** Replaces an element's children. @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
export function h(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  append(element, children);
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Child[]} children */
export const code = (...children) => h("code", {}, children);

/** @param {Child[]} children */
export const dim = (...children) => h("span", { class: "dim" }, children);

/** @param {Child} label @param {() => void} action @param {Record<string, string>} attributes */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/** @param {number} step @param {Child} label */
export const stepLink = (step, label = `step ${step}`) => h("a", { href: `#step=${step}` }, label);

/** A label after a swatch. @param {string} colour Its name in the theme. @param {Child} label */
export function keyed(colour, label) {
  const element = h("span", { class: "keyed" }, label);
  element.style.setProperty("--swatch", `var(--${colour})`);
  return element;
}

/** @param {Child[]} items @param {string} separator @returns {Child[]} */
export const joined = (items, separator = ", ") =>
  items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);

/** Labelled values. Those without a value are left out. @param {[Child, Child][]} rows */
export const facts = (rows) =>
  h(
    "dl",
    { class: "facts" },
    rows.map(([label, value]) => value && [h("dt", {}, label), h("dd", {}, value)]),
  );

/** @param {string} id @param {string} title @param {Child} note @param {Child[]} children */
export const card = (id, title, note, ...children) =>
  h(
    "section",
    { id, class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), h("p", { class: "dim" }, note)),
    children,
  );
