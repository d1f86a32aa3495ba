// What running the capture showed: the range of each dispatch's values, and its error.

import { cells } from "./data.js";
import { differenceText, rangeText } from "./describe.js";
import { real } from "./format.js";
import { clamp } from "./state.js";

/** The powers of ten that lie around the magnitudes that are not zero. @param {number[]} values */
function decadesOf(values) {
  const logs = values.filter(Boolean).map((value) => Math.log10(Math.abs(value)));
  logs.sort((a, b) => a - b);
  const high = Math.min(Math.floor(logs.at(-1) ?? 0) + 1, 308);
  return { low: Math.min(Math.floor(logs[0] ?? 0), high - 1), high };
}

/** A mark in the middle of a column. @param {Column} column @param {number} widest */
function markIn({ x, width }, widest) {
  const own = clamp(width > 3 ? width - 1 : width, 1, widest);
  return { x: x + Math.floor((width - own) / 2), width: own };
}

/** Ranges on an axis that is logarithmic on either side of zero. @param {Values} values @returns {Lane} */
export function valueLane({ first_nan, first_inf }) {
  const ends = cells.flatMap(({ range }) => [range?.min ?? 0, range?.max ?? 0]);
  const { low, high } = decadesOf(ends);
  const unit = Math.max(low, Math.min(high - 4, 0));
  const stretch = (/** @type {number} */ value) =>
    Math.sign(value) * (Math.log10(Math.abs(value) + 10 ** unit) - unit);
  const most = stretch(10 ** high);
  const least = stretch(ends.reduce((a, b) => Math.min(a, b), 0));
  const [top, bottom] = [30, 134];
  const yOf = (/** @type {number} */ value) =>
    top + ((most - stretch(value)) / (most - least)) * (bottom - top);
  return {
    title: "Values",
    note: "what each dispatch wrote, from least to greatest, with a tick at the mean",
    height: bottom + 4,
    draw(plot) {
      plot.rule("0", yOf(0));
      let last = -Infinity;
      for (let power = high; power >= unit && yOf(0) - yOf(10 ** power) >= 13; power--) {
        if (yOf(10 ** power) - last < 15) continue;
        last = yOf(10 ** power);
        plot.rule(real(10 ** power), last);
        if (yOf(-(10 ** power)) <= bottom) plot.rule(real(-(10 ** power)), yOf(-(10 ** power)));
      }
      if ((first_nan ?? first_inf) !== null) plot.margin("NaN, inf", 20);
      for (const column of plot.columns) {
        const { x, width } = markIn(column, 14);
        for (const { range } of column.cells) {
          if (!range) continue;
          const fault = range.nan > 0 ? "error" : range.inf > 0 ? "warning" : null;
          if (fault) plot.box(fault, x, 18, width, 6);
          if (range.min === null || range.max === null) continue;
          const height = Math.max(yOf(range.min) - yOf(range.max), 1);
          plot.box(fault ?? "fill-0", x, yOf(range.max), width, height, fault ? 0.45 : 1);
          if (range.mean !== null) plot.box("text", x, yOf(range.mean) - 0.75, width, 1.5);
        }
      }
      if (first_nan !== null) plot.flag(first_nan, "first NaN");
      else if (first_inf !== null) plot.flag(first_inf, "first infinity", "warning");
    },
    tip: ({ range }) => range && rangeText(range),
  };
}

/** The largest difference of each dispatch, on a logarithmic axis. @param {Against} against @returns {Lane} */
export function errorLane({ name, first }) {
  const { low, high } = decadesOf(cells.map(({ error }) => error?.largest ?? 0));
  const [top, lowest, zero] = [22, 96, 112];
  const yOf = (/** @type {number} */ error) =>
    error === 0 ? zero : top + ((high - Math.log10(error)) / (high - low)) * (lowest - top);
  return {
    title: "Error",
    note: `the largest absolute difference between this capture (A) and ${name} (B); red is beyond the tolerance`,
    height: zero + 6,
    draw(plot) {
      plot.rule("equal", zero);
      for (let power = high; power >= low; power -= Math.ceil((high - low) / 4)) {
        plot.rule(real(10 ** power), yOf(10 ** power));
      }
      for (const column of plot.columns) {
        const { x, width } = markIn(column, 14);
        for (const { error } of column.cells) {
          if (!error) continue;
          const fill = error.differing > 0 ? "error" : "accent";
          const y = error.largest === null ? top : yOf(error.largest);
          plot.box(fill, x, y, width, zero - y, 0.25);
          plot.box(fill, x, y - 1, width, 3);
        }
      }
      if (first !== null) plot.flag(first, "first difference");
    },
    tip: ({ error }) => error && differenceText(error),
  };
}
