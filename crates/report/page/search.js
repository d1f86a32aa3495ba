// The search box, what it says of the matches, and moving between them.

import { cells, data, info, stepOfDispatch } from "./data.js";
import { byId, code, h } from "./dom.js";
import { count, plural } from "./format.js";
import { matchesOf, termsOf } from "./query.js";
import { announce, select, selectNext, state } from "./state.js";

export const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** Whether the reader has yet to go to a match of this search. */
let isNewSearch = false;

/** `10,002 steps, 9,412 of them in 3,800 groups; 2 groups not searched`, or `""` with no search. */
export function matchText() {
  if (!state.matches) return "";
  let [steps, inGroups, groups, unsearched] = [0, 0, 0, 0];
  for (const [cell, match] of state.matches) {
    steps += match.steps ?? 0;
    if (match.steps === null) unsearched++;
    else if (!cell.step) [inGroups, groups] = [inGroups + match.steps, groups + 1];
  }
  const share = inGroups < steps ? `, ${count(inGroups)} of them` : "";
  const asksForValues = !data.values && state.terms.some(({ text }) => /^(nan|inf)$/.test(text));
  return [
    plural(steps, "step"),
    groups > 0 && `${share} in ${plural(groups, "group")}`,
    unsearched > 0 && `; ${plural(unsearched, "group")} not searched`,
    asksForValues && " by name; values not searched",
  ]
    .filter(Boolean)
    .join("");
}

/** @param {string} query */
export function search(query) {
  searchBox.value = query;
  isNewSearch = true;
  state.terms = termsOf(query);
  state.matches = state.terms.length > 0 ? matchesOf(state.terms) : null;
  byId("matches").textContent = matchText();
  announce("search");
}

/** The cells that match, or all if there is no search. */
export const listedCells = () => (state.matches ? [...state.matches.keys()] : cells);

/** Selects the first or the last of them. @param {0 | -1} at */
export function selectListed(at) {
  const cell = listedCells().at(at);
  if (cell) select(cell.start);
}

/** The step that the search names by its number, if it does. */
function namedStep() {
  const [{ kind, start }, other] = state.terms;
  const step = kind === "dispatch" ? stepOfDispatch(start) : start;
  return !other && /step|dispatch|number/.test(kind) && step < info.steps ? step : null;
}

/** Selects the next match, going round at the end. @param {1 | -1} direction */
export function selectMatch(direction) {
  const { matches } = state;
  if (!matches?.size) return;
  const named = isNewSearch ? namedStep() : null;
  isNewSearch = false;
  if (named !== null) select(named);
  else if (!selectNext(direction, (cell) => matches.has(cell))) {
    selectListed(direction > 0 ? 0 : -1);
  }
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
  searchBox.addEventListener("keydown", ({ key, shiftKey, isComposing }) => {
    if (isComposing) return;
    if (key === "Escape") search("");
    else if (key === "Enter" && state.matches?.size) selectMatch(shiftKey ? -1 : 1);
    else return;
    // From here on keys are commands, and Enter and `n` go on through the matches.
    byId("lanes").focus({ preventScroll: true });
  });
}
