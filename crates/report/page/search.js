// The search box. Every word must match: `b12` a buffer, `#3` a dispatch, a number a step, and
// anything else a part of a name.

import { buffersOf, cells, data, scopesAt } from "./data.js";
import { byId, code, h } from "./dom.js";
import { plural, sourceText, words } from "./format.js";
import { announce, select, selectNext, state } from "./state.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {Map<Cell, string>} */
const searchable = new Map();

/** @param {Cell} cell */
function namesIn(cell) {
  let text = searchable.get(cell);
  if (text === undefined) {
    const { step, parts, range } = cell;
    const kernels = parts.flatMap(([, , row]) => (row === null ? [] : data.kernels[row]));
    const names = [
      parts.flatMap(([, kind]) => [kind, words(kind)]),
      step ? step.kernel : kernels.map(({ name }) => name),
      (step ? [step] : kernels).map(({ source_line }) => source_line && sourceText(source_line)),
      scopesAt(cell.start),
      step?.file?.path,
      range?.nan ? "nan" : "",
      range?.inf ? "inf" : "",
    ];
    text = names.flat().join("\n").toLowerCase();
    searchable.set(cell, text);
  }
  return text;
}

/** @param {string} term @returns {(cell: Cell) => boolean} */
function matcher(term) {
  const [, prefix, digits] = term.match(/^([b#]?)(\d+)$/) ?? [];
  const number = Number(digits);
  if (prefix === "b") return ({ step }) => !!step && buffersOf(step).includes(number);
  if (prefix === "#") return ({ step }) => step?.dispatch === number;
  return (cell) => namesIn(cell).includes(term) || (cell.start <= number && number < cell.end);
}

/** Whether a row of a table, which has this text, matches the search. @param {string} text */
export const isSought = (text) => state.terms.every((term) => text.toLowerCase().includes(term));

/** @param {string} query */
export function search(query) {
  searchBox.value = query;
  state.terms = query.toLowerCase().split(/\s+/).filter(Boolean);
  const tests = state.terms.map(matcher);
  const found = cells.filter((cell) => tests.every((test) => test(cell)));
  state.matches = tests.length > 0 ? new Set(found) : null;
  const groups = found.filter((cell) => !cell.step).length;
  const counted = [plural(found.length - groups, "step"), groups && plural(groups, "group")];
  byId("matches").textContent = state.matches ? counted.filter(Boolean).join(" and ") : "";
  announce("search");
}

/** Selects the next match, going round at the end. @param {1 | -1} direction */
export function selectMatch(direction) {
  const { matches } = state;
  if (!matches?.size || selectNext(direction, (cell) => matches.has(cell))) return;
  select([...matches][direction > 0 ? 0 : matches.size - 1].start);
}

/** A link that searches for a buffer, which gives its history. @param {number} id */
export function bufferLink(id, label = `b${id}`) {
  if (id === 0) return code(label);
  const link = h("a", { href: "#", title: `Find the steps that involve b${id}` }, code(label));
  link.addEventListener("click", (event) => {
    event.preventDefault();
    search(`b${id}`);
  });
  return link;
}

export function startSearch() {
  searchBox.addEventListener("input", () => search(searchBox.value));
  searchBox.addEventListener("keydown", ({ key, shiftKey }) => {
    if (key === "Escape") {
      search("");
      byId("lanes").focus({ preventScroll: true });
    } else if (key === "Enter") {
      const step = /^\s*\d+\s*$/.test(searchBox.value) ? Number(searchBox.value) : Infinity;
      if (step < data.info.steps && step !== state.step) select(step);
      else selectMatch(shiftKey ? -1 : 1);
    }
  });
}
