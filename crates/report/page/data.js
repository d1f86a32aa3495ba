// The capture's data, and looking things up in it.

import { byId } from "./dom.js";

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent).data;
export const { info, cells } = data;

/**
 * The place of the first item that ends after `step`, in a list of ranges of steps in order.
 * @param {{ end: number }[]} ranges
 * @param {number} step
 */
export function indexAt(ranges, step) {
  let [low, high] = [0, ranges.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (ranges[middle].end <= step) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {number} step @returns {Cell | undefined} */
export const cellAt = (step) => cells[indexAt(cells, step)];

/** @param {ScopeBar} bar */
export const scopeName = ({ name }) => (name !== null && info.scopes[name]?.name) || "scopes";

/** The names of the scopes around a step, outermost first. @param {number} step */
export const scopesAt = (step) =>
  data.scopes
    .map((level) => level[indexAt(level, step)])
    .filter((bar) => bar?.start <= step)
    .map(scopeName);

/** The ids of the buffers that a step involves. @param {Step} step */
export const buffersOf = (step) =>
  [step.source, step.target, step.workgroups_from, step, ...(step.bindings ?? [])].flatMap(
    (span) => span?.buffer ?? [],
  );

/** @param {Lifetime} buffer @param {number} step */
export const isLive = ({ allocated, released }, step) =>
  allocated <= step && (released === null || released > step);

/** @param {Cell} cell */
export const findingsIn = ({ start, end }) =>
  data.findings.filter(({ step, other }) =>
    [step, other?.step].some((at) => typeof at === "number" && start <= at && at < end),
  );

/** @param {Cell} cell */
export const hasDispatch = (cell) => cell.parts.some(([, kind]) => kind === "dispatch");
