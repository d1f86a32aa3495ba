// Cells, values and findings in a line of text each.

import { cellAt, data, devicesOf } from "./data.js";
import { breakable, h, joined, stepLink } from "./dom.js";
import { count, plural, real, size, sourceText, spanText, words } from "./format.js";

/** @param {Cell} cell */
export const cellTitle = ({ start, end }) =>
  end - start === 1 ? `Step ${start}` : `Steps ${start}..${end}`;

/** @param {Part} part */
export function partText([, kind, kernel, times]) {
  const what = plural(times, kind === "allocate" ? "allocation" : words(kind));
  return kernel === null ? what : `${what} of ${data.kernels[kernel].name}`;
}

/** @param {NonNullable<Step["file"]>} file */
export const fileText = ({ id, path, offset }) => `${path ?? `file ${id}`} at ${offset}`;

/** A step's arguments, or what a group counts. @param {Cell} cell */
export function cellText({ step, parts }) {
  if (!step) return parts.map(partText).join(", ");
  if (step.kernel !== undefined) return `kernel ${step.kernel}`;
  if (step.size !== undefined) return `b${step.buffer}, ${size(step.size)}`;
  const file = step.file && fileText(step.file);
  const ends = [step.source, step.target].map((span) => (span ? spanText(span) : file));
  return ends.filter(Boolean).join(" → ") + (step.pattern ? ` with ${step.pattern}` : "");
}

/** @param {ValueRange} range */
export const rangeText = ({ min, max, nan, inf }) =>
  joined([
    min !== null && `${real(min)} to ${real(max)}`,
    nan > 0 && h("span", { class: "error" }, `${count(nan)} NaN`),
    inf > 0 && h("span", { class: "warning" }, `${count(inf)} infinite`),
  ]);

/** The colour for values with a NaN or an infinity. @param {ValueRange[]} ranges */
export const faultOf = (ranges) =>
  ranges.some(({ nan }) => nan > 0) ? "error" : ranges.some(({ inf }) => inf > 0) && "warning";

/** A mark for what wrote a NaN or an infinity. @param {Cell} cell */
export function faultMark({ range }) {
  const fault = range && faultOf([range]);
  return fault && h("span", { class: `mark ${fault}` }, range.nan > 0 ? "NaN" : "inf");
}

/** `device 3`, `devices 1, 3`. @param {Cell} cell */
export function deviceText(cell) {
  const ids = devicesOf(cell);
  return `${ids.length > 1 ? "devices" : "device"} ${ids.join(", ")}`;
}

/** `dispatch 17`, `host read`. @param {Cell} cell */
export const kindText = ({ step }) =>
  step?.dispatch === undefined ? words(step?.kind ?? "aggregated") : `dispatch ${step.dispatch}`;

/**
 * `dispatch 17 (step 42), kernel main_dispatch_9, model.mlir:31`. Kernels have numbers of their own
 * in their names, so both are labelled.
 * @param {Located} located @param {(place: string) => Child} wrap
 */
export const dispatchText = ({ dispatch, step, kernel, source_line }, wrap = (place) => place) =>
  joined([
    wrap(`dispatch ${dispatch} (step ${step})`),
    ["kernel ", breakable(kernel)],
    source_line && breakable(sourceText(source_line)),
  ]);

/** The same with a link. @param {Located} located */
export const dispatchLink = (located) =>
  dispatchText(located, (place) => stepLink(located.step, place));

/** The same by its step, which may be in a group. @param {number} at */
export function stepsDispatch(at) {
  const step = cellAt(at)?.step;
  return step ? dispatchLink(step) : stepLink(at);
}

/** @param {Place} place */
export const placeLink = ({ record, step }) =>
  step === null ? `record ${record}` : stepLink(step);

/** The message, and the other side if there is one. @param {Finding} finding */
export const findingText = ({ message, other }) => [
  message,
  other && ["; ", other.message, " at ", placeLink(other)],
];
