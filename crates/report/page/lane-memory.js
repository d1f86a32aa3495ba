// Live memory. Each buffer is a band as long as its life and as high as its size.

import { buffersOf, cellAt, data, info, isLive } from "./data.js";
import { size } from "./format.js";
import { state } from "./state.js";

const MEMORY_HEIGHT = 170;
const MEMORY_BASE = MEMORY_HEIGHT - 1;
const PIXELS_A_BYTE = (MEMORY_BASE - 24) / Math.max(info.peak_bytes, 1);
const BANDS = 4;

/** @param {Lifetime} buffer */
const endOf = ({ released }) => released ?? info.steps;

/** The buffers that are high enough to see, from the bottom up: a release then moves few others. */
const stack = data.buffers
  .filter((buffer) => buffer.size * PIXELS_A_BYTE >= 0.75)
  .sort((a, b) => endOf(b) - endOf(a) || a.allocated - b.allocated);

/** @param {number} bytes */
const yOfBytes = (bytes) => MEMORY_BASE - bytes * PIXELS_A_BYTE;

/** @typedef {{ buffer: Lifetime, fill: string, x: number, width: number, below: number }} Run */

/**
 * The stretches over which a buffer's band stays level.
 * @param {{ x: number, width: number, fullest: Cell }[]} columns
 */
function runsOf(columns) {
  /** @type {Run[]} */
  const runs = [];
  const below = columns.map(() => 0);
  stack.forEach((buffer, order) => {
    columns.forEach(({ x, width, fullest }, at) => {
      if (!isLive(buffer, fullest.live_step)) return;
      const last = runs.at(-1);
      if (last?.buffer === buffer && last.below === below[at]) last.width = x + width - last.x;
      else runs.push({ buffer, fill: `band-${order % BANDS}`, x, width, below: below[at] });
      below[at] += buffer.size;
    });
  });
  return runs;
}

/** @type {Lane} */
export const memoryLane = {
  title: "Live memory",
  note: [
    stack.length > 0 && "a band is one buffer's lifetime",
    stack.length < data.totals.buffers && "small buffers are grey",
    !info.records_releases && "no releases are recorded, so this sums every allocation",
  ]
    .filter(Boolean)
    .join("; "),
  height: MEMORY_HEIGHT,
  draw(plot) {
    const every = 2 ** Math.max(Math.ceil(Math.log2(info.peak_bytes / 4)), 0);
    for (let bytes = 0; bytes <= info.peak_bytes; bytes += every) {
      plot.rule(size(bytes).replace(".0 ", " "), yOfBytes(bytes));
    }
    const columns = plot.columns.map(({ x, width, cells }) => {
      return { x, width, fullest: cells.reduce((a, b) => (b.live > a.live ? b : a)) };
    });
    for (const { x, width, fullest } of columns) {
      plot.box("release", x, yOfBytes(fullest.live), width, fullest.live * PIXELS_A_BYTE);
    }

    const selected = cellAt(state.step)?.step;
    const involved = new Set(selected ? buffersOf(selected) : []);
    for (const { buffer, fill, x, width, below } of runsOf(columns)) {
      const [top, height] = [yOfBytes(below + buffer.size), buffer.size * PIXELS_A_BYTE];
      plot.box(fill, x, top, width, height);
      if (involved.has(buffer.id)) plot.box("accent", x, top, width, height, 0.3);
      if (height >= 6) plot.box("card", x, top, width, 1);
      const label = width > 90 ? `b${buffer.id}  ${size(buffer.size)}` : `b${buffer.id}`;
      if (height >= 13) plot.label(label, x, top + height / 2, width);
    }

    let before = columns[0]?.fullest.live ?? 0;
    for (const { x, width, fullest } of columns) {
      const rise = Math.abs(fullest.live - before) * PIXELS_A_BYTE;
      plot.box("dim", x, yOfBytes(Math.max(fullest.live, before)), 1, rise + 1);
      plot.box("dim", x, yOfBytes(fullest.live), width, 1);
      before = fullest.live;
    }
  },
  drawFlag(plot) {
    const { peak_step, peak_bytes } = info;
    plot.flag(peak_step ?? 0, `peak ${size(peak_bytes)}`, "text", yOfBytes(peak_bytes));
  },
  tip(cell, _, y) {
    let top = 0;
    const pointed = stack.find((buffer) => {
      if (isLive(buffer, cell.live_step)) top += buffer.size;
      return top > 0 && yOfBytes(top) <= y;
    });
    const live = `${size(cell.live)} live`;
    if (!pointed) return live;
    const end = pointed.released === null ? "on" : `to ${pointed.released}`;
    return `${live}; b${pointed.id} holds ${size(pointed.size)} from step ${pointed.allocated} ${end}`;
  },
};
