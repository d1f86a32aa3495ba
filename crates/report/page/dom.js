// Building elements. Strings only ever become text nodes; nothing on the page parses markup.

import { count } from "./format.js";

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

/** A long name as code, which may wrap between its words. */
export const breakable = (name = "") =>
  code(name.split(/(?<=[_/])/).map((word) => [word, h("wbr", {})]));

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

/** A section of the panel. @param {Child} title @param {Child[]} children */
export const part = (title, ...children) => h("section", {}, title && h("h3", {}, title), children);

/** @param {string} tone @param {string} title @param {Child[]} text */
export const notice = (tone, title, ...text) =>
  h("p", { class: `notice ${tone}` }, h("b", {}, title), " ", h("span", {}, text));

export const MAX_LINES = 12;

/**
 * A line for each of the first few items, and a count of the rest.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => Child} line
 */
export function listing(items, line, total = items.length) {
  const shown = items.slice(0, MAX_LINES).map((item) => h("p", {}, line(item)));
  const rest = total - shown.length;
  return [shown, total === 0 && dim("none"), rest > 0 && dim(`and ${count(rest)} more`)];
}

/**
 * Uses storage or the history, which a sandboxed frame such as a notebook's does not allow.
 * @template Result
 * @param {() => Result} action
 */
export function permitted(action) {
  try {
    return action();
  } catch (error) {
    if (error instanceof DOMException) return undefined;
    throw error;
  }
}
