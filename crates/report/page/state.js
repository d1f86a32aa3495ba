// What the reader has chosen: a step, a stretch of the timeline and a search.

import { cells, indexAt, info } from "./data.js";

/** @typedef {"select" | "view" | "search" | "theme"} Change */

/** The fewest steps that the timeline can be zoomed to. */
const CLOSEST = 4;

export const state = {
  step: 0,
  view: { start: 0, end: Math.max(info.steps, 1) },
  /** What the search asks for. @type {Term[]} */
  terms: [],
  /** The cells that match it or may do, in order. @type {Map<Cell, Match> | null} */
  matches: null,
};

const changes = new EventTarget();

/** @param {Change[]} kinds @param {() => void} listener */
export function on(kinds, listener) {
  for (const kind of kinds) changes.addEventListener(kind, listener);
}

/** @param {Change} kind */
export const announce = (kind) => changes.dispatchEvent(new Event(kind));

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** Selects a step and brings it into view. @param {number} step */
export function select(step) {
  if (info.steps === 0) return;
  state.step = clamp(Math.floor(step), 0, info.steps - 1);
  const { start, end } = state.view;
  if (state.step < start || state.step + 1 > end) centre(end - start);
  announce("select");
}

/**
 * Selects the nearest cell in a direction that passes a test, if there is one.
 * @param {1 | -1} direction
 * @param {(cell: Cell) => boolean} wanted
 */
export function selectNext(direction, wanted = () => true) {
  let index = indexAt(cells, state.step) + direction;
  while (cells[index] && !wanted(cells[index])) index += direction;
  if (cells[index]) select(cells[index].start);
  return index in cells;
}

/** @param {number} start @param {number} end */
export function setView(start, end) {
  const all = Math.max(info.steps, 1);
  const length = Math.min(Math.max(end - start, CLOSEST), all);
  const first = clamp(start, 0, all - length);
  state.view = { start: first, end: first + length };
  announce("view");
}

/** Shows this many steps around the selected one. @param {number} length */
export const centre = (length) =>
  setView(state.step + 0.5 - length / 2, state.step + 0.5 + length / 2);

/**
 * @param {number} factor Below 1 to zoom in.
 * @param {number} [anchor] What stays in place: by default the selected step, if it is in view.
 */
export function zoom(factor, anchor) {
  const { start, end } = state.view;
  const inView = start <= state.step && state.step < end;
  const at = anchor ?? (inView ? state.step + 0.5 : (start + end) / 2);
  const scale = Math.max(factor, CLOSEST / (end - start));
  setView(at - (at - start) * scale, at + (end - at) * scale);
}

/** @param {number} share How far to move, as a share of the view. */
export function pan(share) {
  const { start, end } = state.view;
  setView(start + share * (end - start), end + share * (end - start));
}

export const fit = () => setView(0, info.steps);
