// Cells, values and findings in a line of text each.

import { data } from "./data.js";
import { h, joined, stepLink } from "./dom.js";
import { count, percent, plural, real, size, spanText, words } from "./format.js";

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
  if (step.kernel !== undefined) return `#${step.dispatch} ${step.kernel}`;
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

/** @param {Difference} error */
export const differenceText = ({ largest, differing, count: all }) =>
  joined([
    largest === 0 && differing === 0 && "equal",
    largest === null
      ? "finite on one side only"
      : largest > 0 && `off by up to ${real(largest, 3)}`,
    differing > 0 &&
      h("span", { class: "error" }, `${percent(differing, all)} of elements beyond the tolerance`),
  ]);

/** @param {Place} place */
export const placeLink = ({ record, step }) =>
  step === null ? `record ${record}` : stepLink(step);

/** The message, and the other side if there is one. @param {Finding} finding */
export const findingText = ({ message, other }) => [
  message,
  other && ["; ", other.message, " at ", placeLink(other)],
];
