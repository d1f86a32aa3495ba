// The capture's data, and looking things up in it.

import { byId } from "./dom.js";

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent).data;
export const { info, cells } = data;
for (const cell of cells) cell.live_step ??= cell.start;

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

/** @type {Map<Cell, Stretch>} */
const dispatchStretches = new Map();

/** The numbers of the dispatches in a cell. @param {Cell} cell */
export function dispatchesOf(cell) {
  if (dispatchStretches.size === 0) {
    let end = 0;
    for (const each of cells) {
      const start = end;
      for (const [, kind, , times] of each.parts) if (kind === "dispatch") end += times;
      dispatchStretches.set(each, { start, end });
    }
  }
  return /** @type {Stretch} */ (dispatchStretches.get(cell));
}

/** The dispatch's step, or the first of its group. @param {number} dispatch */
export const stepOfDispatch = (dispatch) =>
  cells.find((cell) => dispatchesOf(cell).end > dispatch)?.start ?? Infinity;

/** The devices that a cell's steps run on. @param {Cell} cell */
export const devicesOf = ({ parts }) =>
  [...new Set(parts.map(([device]) => device))].sort((a, b) => a - b);

/** The formats of a device's executables. @param {number} id */
export const formatsOf = (id) => [
  ...new Set(info.executables.filter(({ device }) => device === id).map(({ format }) => format)),
];
