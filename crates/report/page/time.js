// Measured time in words: the summary, the panel and the columns of the kernel table.

import { stepsDispatch } from "./describe.js";
import { dim, h, joined, notice } from "./dom.js";
import { percent, plural, real } from "./format.js";
import { numberColumn } from "./table.js";

/** `840 ns`, `12.3 µs`, `1.5 s`. @param {number} nanoseconds */
export function duration(nanoseconds, digits = 3) {
  const rounded = Number(nanoseconds.toPrecision(digits));
  const power = [3, 2, 1].find((each) => rounded >= 1000 ** each) ?? 0;
  return `${real(rounded / 1000 ** power, digits)} ${["ns", "µs", "ms", "s"][power]}`;
}

/** How long a cell's steps take. @param {Time} run @param {Cell} cell */
export function timeText({ total }, { time, parts, step }) {
  if (!time) return parts.some(([, kind]) => kind === "dispatch") && dim("not timed");
  const [, , sum, spread] = time;
  const about = [
    `${percent(sum, total)} of the run`,
    spread !== null && `spread ${real(100 * spread, 2)}%`,
  ];
  return [h("b", {}, duration(sum)), !step && " in all", dim(", ", joined(about))];
}

/** @param {Time} time */
export function timeNotices({ source, notes, total, dispatches, transfers, gaps, ...time }) {
  const shares = Object.entries({ dispatches, transfers, gaps })
    .filter(([, nanoseconds]) => nanoseconds > 0)
    .map(([name, nanoseconds]) => `${percent(nanoseconds, total)} ${name}`);
  return [
    notice(
      "dim",
      `Takes ${duration(total)}`,
      transfers + gaps > 0 ? ["in all: ", joined(shares)] : "in its dispatches",
      dim(` (${source}). `),
      time.longest !== null && ["The longest is ", stepsDispatch(time.longest)],
    ),
    time.untimed > 0 && notice("warning", "Not timed:", `${plural(time.untimed, "dispatch")}.`),
    notes.map((note) => notice("dim", "Time:", note)),
  ];
}

/** @param {Time} time @returns {TableColumn<Kernel>[]} */
export function timeColumns({ kernels, total }) {
  const byName = new Map(kernels.map((timed) => [timed.name, timed]));
  const sum = (/** @type {Kernel} */ { name }) => byName.get(name)?.nanoseconds ?? null;
  const longest = kernels[0]?.nanoseconds || 1;
  /** @param {number} nanoseconds */
  function shareBar(nanoseconds) {
    const bar = h("span", { class: "share" }, percent(nanoseconds, total));
    bar.style.setProperty("--share", `${(100 * nanoseconds) / longest}%`);
    return bar;
  }
  /** @param {Kernel} kernel */
  function mean({ name }) {
    const timed = byName.get(name);
    return timed ? timed.nanoseconds / timed.dispatches : null;
  }
  return [
    numberColumn("Time", sum, (value) => duration(value)),
    numberColumn("Share", sum, shareBar),
    numberColumn("Each", mean, (value) => duration(value)),
  ];
}
