// What running the capture showed: the range of each dispatch's values, and its error.

import { errorText, limitText } from "./against.js";
import { cells } from "./data.js";
import { faultOf, rangeText } from "./describe.js";
import { real } from "./format.js";
import { magnitudesOf, reachOf } from "./scale.js";
import { clamp } from "./state.js";

/** A mark in the middle of a column. @param {Column} column @param {number} widest */
export function markIn({ x, width }, widest) {
  const own = clamp(width > 3 ? width - 1 : width, 1, widest);
  return { x: x + Math.floor((width - own) / 2), width: own };
}

/** Ranges on an axis that is logarithmic on either side of zero. @param {Values} values @returns {Lane} */
export function valueLane({ first_nan, first_inf }) {
  const ends = cells.flatMap(({ range }) => [range?.min ?? 0, range?.max ?? 0]);
  const reach = reachOf(magnitudesOf(ends), 0.5);
  const high = Math.floor(Math.log10(reach));
  const unit = Math.max(Math.min(high - 2, 0), -300);
  const stretch = (/** @type {number} */ value) =>
    Math.sign(value) * (Math.log10(Math.min(Math.abs(value), reach) + 10 ** unit) - unit);
  const most = stretch(reach);
  const least = stretch(ends.reduce((a, b) => Math.min(a, b), 0));
  const [top, bottom] = [(first_nan ?? first_inf) === null ? 10 : 36, 136];
  const yOf = (/** @type {number} */ value) =>
    top + ((most - stretch(value)) / (most - least)) * (bottom - top);
  const overflows = ends.some((end) => Math.abs(end) > reach);
  return {
    title: "Values",
    note: `each dispatch's least, mean and greatest${overflows ? "; capped bars go off the scale" : ""}`,
    height: bottom + 8,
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
          const fault = faultOf([range]);
          if (fault) plot.box(fault, x, 18, width, 6);
          if (range.min === null || range.max === null) continue;
          const height = Math.max(yOf(range.min) - yOf(range.max), 1);
          plot.box(fault || "fill-0", x, yOf(range.max), width, height, fault ? 0.45 : 1);
          if (range.max > reach) plot.box("warning", x, top - 5, width, 5);
          if (range.min < -reach) plot.box("warning", x, bottom, width, 5);
          if (range.mean !== null && Math.abs(range.mean) <= reach) {
            plot.box("text", x, yOf(range.mean) - 0.75, width, 1.5);
          }
        }
      }
    },
    drawFlag(plot) {
      if (first_nan !== null) plot.flag(first_nan, "first NaN", "error", 24);
      else if (first_inf !== null) plot.flag(first_inf, "first infinity", "warning", 24);
    },
    tip: ({ range }) => range && rangeText(range),
  };
}

/** The largest difference of each dispatch, on a logarithmic axis. @param {Against} against @returns {Lane} */
export function errorLane(against) {
  const { cause, first, unpaired } = against;
  const errors = magnitudesOf(cells.map(({ error }) => error?.largest ?? 0));
  const high = Math.min(Math.floor(Math.log10(errors.at(-1) ?? 1e-7)) + 1, 308);
  const low = Math.min(Math.floor(Math.log10(errors[0] ?? 1)), high - 1);
  const hasNonFinite = cells.some(({ error }) => error?.largest === null);
  const [beyond, top] = [22, hasNonFinite ? 40 : 22];
  const [lowest, zero] = [top + 74, top + 90];
  const yOf = (/** @type {number} */ error) =>
    error === 0 ? zero : top + ((high - Math.log10(error)) / (high - low)) * (lowest - top);
  return {
    title: "Error",
    note: `the largest absolute difference from B; red is beyond ${limitText(against)}`,
    height: unpaired[0].length > 0 ? zero + 22 : zero + 6,
    draw(plot) {
      plot.rule("equal", zero);
      if (unpaired[0].length > 0) plot.margin("unpaired", zero + 14);
      for (const { step } of unpaired[0]) {
        const width = clamp(plot.x(step + 1) - plot.x(step) - 1, 1, 14);
        plot.box("allocate", plot.x(step + 0.5) - width / 2, zero + 11, width, 6);
      }
      if (hasNonFinite) plot.rule("NaN, inf", beyond);
      for (let power = high; power >= low; power -= Math.ceil((high - low) / 4)) {
        plot.rule(real(10 ** power), yOf(10 ** power));
      }
      for (const column of plot.columns) {
        const { x, width } = markIn(column, 14);
        for (const { error } of column.cells) {
          if (!error) continue;
          const fill = error.differs ? "error" : "accent";
          const y = error.largest === null ? beyond : yOf(error.largest);
          plot.box(fill, x, y, width, zero - y, 0.25);
          plot.box(fill, x, y - 1, width, 3);
        }
      }
    },
    drawFlag(plot) {
      if (cause) plot.flag(cause.step, "cause");
      else if (first !== null) plot.flag(first, "first difference");
    },
    tip: ({ error }) => error && errorText(against, error),
  };
}
