// The lanes of what happens: the axis with the findings, the scopes, and each device's steps.

import { cells, data, formatsOf, indexAt, info, scopeName, scopesAt } from "./data.js";
import { faultOf } from "./describe.js";
import { count, plural, shortName, words } from "./format.js";
import { partFill } from "./palette.js";
import { GUTTER } from "./plot.js";
import { state } from "./state.js";

/** The devices after these share one lane. */
const MAX_DEVICES = 16;

const ROWS = [
  { name: "kernels", y: 0, height: 24 },
  { name: "transfers", y: 26, height: 16 },
  { name: "buffers", y: 44, height: 16 },
];

/** @param {string} kind */
const rowOf = (kind) => ROWS[kind === "dispatch" ? 0 : /allocate|release/.test(kind) ? 2 : 1];

/** @type {Lane} */
export const axisLane = {
  height: 30,
  draw(plot) {
    const { start, end } = state.view;
    const whole = plot.width - GUTTER;
    const [left, length] = [start / info.steps, (end - start) / info.steps];
    plot.box("line", GUTTER, 0, whole, 3);
    if (length < 1) plot.box("accent", GUTTER + whole * left, 0, Math.max(whole * length, 3), 3);

    const least = Math.max(((end - start) * 70) / whole, 1);
    const decade = 10 ** Math.floor(Math.log10(least));
    const every = decade * ([1, 2, 5].find((times) => times * decade >= least) ?? 10);
    plot.margin("step", 15);
    for (let step = Math.ceil(start / every) * every; step < end; step += every) {
      const x = Math.round(plot.x(step));
      plot.box("line", x, 8, 1, 22);
      if (x + 8 + 7 * String(step).length < plot.width) plot.text(String(step), x + 4, 15);
    }
    for (const { step, severity } of data.findings) {
      if (step === null) continue;
      const width = Math.max(plot.x(step + 1) - plot.x(step), 5);
      plot.box(severity, plot.x(step + 0.5) - width / 2, 24, width, 4);
    }
  },
};

/** Merges runs of scopes that are too narrow to tell apart.
 * @param {ScopeBar[]} level @param {number} pixelsAStep */
function scopesInView(level, pixelsAStep) {
  /** @type {ScopeBar[]} */
  const bars = [];
  let run = null;
  for (let at = indexAt(level, state.view.start); level[at]?.start < state.view.end; at++) {
    const bar = { ...level[at] };
    if (run && (bar.end - run.end) * pixelsAStep < 4) {
      run.name = run.name === bar.name ? bar.name : null;
      run.end = bar.end;
      run.count += bar.count;
    } else {
      bars.push(bar);
      run = (bar.end - bar.start) * pixelsAStep < 4 ? bar : null;
    }
  }
  return bars;
}

/** @type {Lane} */
export const scopeLane = {
  height: 20 * data.scopes.length,
  draw(plot) {
    plot.margin("scopes", 9);
    data.scopes.forEach((level, depth) => {
      for (const bar of scopesInView(level, plot.x(1) - plot.x(0))) {
        const x = Math.round(plot.x(bar.start));
        const width = Math.round(plot.x(bar.end)) - x;
        plot.box("release", x, 20 * depth, width > 4 ? width - 1 : Math.max(width, 1), 18);
        const times = bar.count > 1 ? ` × ${count(bar.count)}` : "";
        plot.label(scopeName(bar) + times, x, 20 * depth + 9, width);
      }
    });
  },
  tip: (_, step) => scopesAt(step).join(" › "),
};

/** A lane for each device that has steps. */
export function deviceLanes() {
  const used = new Set(cells.flatMap(({ parts }) => parts.map(([device]) => device)));
  const ids = [...used].sort((a, b) => a - b);
  const lanes = ids.slice(0, MAX_DEVICES).map((id) => {
    const formats = formatsOf(id).slice(0, 3).join(", ");
    return deviceLane(`Device ${id}`, formats, (device) => device === id);
  });
  if (ids.length > MAX_DEVICES) {
    const title = plural(ids.length - MAX_DEVICES, "more device");
    lanes.push(deviceLane(title, "", (device) => device >= ids[MAX_DEVICES]));
  }
  return lanes;
}

/** @param {string} title @param {string} note @param {(id: number) => boolean} has @returns {Lane} */
function deviceLane(title, note, has) {
  return {
    title,
    note,
    height: 60,
    draw(plot) {
      for (const row of ROWS) {
        plot.margin(row.name, row.y + row.height / 2);
        plot.box("well", GUTTER, row.y, plot.width, row.height, 0.6);
      }
      for (const column of plot.columns) {
        const parts = column.cells.flatMap((cell) => cell.parts).filter(([id]) => has(id));
        const lit = !state.matches || column.cells.some((cell) => state.matches?.has(cell));
        for (const row of ROWS) {
          const own = parts.filter(([, kind]) => rowOf(kind) === row);
          if (own.length > 0) drawParts(plot, column, row, own, lit);
        }
        const ranges = column.cells.flatMap(({ range }) => range ?? []);
        const fault = faultOf(ranges);
        if (fault && parts.length > 0) {
          plot.box(fault, column.x, ROWS[0].height - 4, Math.max(column.width - 1, 2), 4);
        }
      }
    },
  };
}

/**
 * One box, whose height the colours share as their steps do.
 * @param {import("./plot.js").Plot} plot @param {Column} column @param {typeof ROWS[0]} row
 * @param {Part[]} parts @param {boolean} lit
 */
function drawParts(plot, { x, width, cells: [{ step }] }, row, parts, lit) {
  /** @type {Map<string, number>} */
  const shares = new Map();
  let total = 0;
  for (const part of parts) {
    shares.set(partFill(part), (shares.get(partFill(part)) ?? 0) + part[3]);
    total += part[3];
  }
  let y = row.y;
  for (const [fill, share] of [...shares].sort()) {
    const height = (row.height * share) / total;
    plot.box(fill, x, y, width > 4 ? width - 1 : Math.max(width, 1), height, lit ? 1 : 0.15);
    y += height;
  }
  const label = step ? stepLabel(step, width) : `${count(total)} aggregated`;
  plot.label(label, x, row.y + row.height / 2, width, lit ? "text" : "dim");
}

/** @param {Step} step @param {number} width */
function stepLabel({ kind, kernel, buffer }, width) {
  if (kernel !== undefined) return width > 70 ? shortName(kernel) : shortName(kernel).split("_")[0];
  if (buffer === undefined) return width > 70 ? words(kind) : kind.replace(/^.*_/, "");
  return width > 90 ? `${kind} b${buffer}` : `${kind === "allocate" ? "+" : "−"}b${buffer}`;
}
