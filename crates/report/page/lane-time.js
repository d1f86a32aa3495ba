// The steps in view once more, on an axis of time. A band leads from each step's place in the
// lanes above to its place in time, so that a long dispatch looks long and can still be found.

import { cellAt } from "./data.js";
import { shortName } from "./format.js";
import { colour, partFill } from "./palette.js";
import { GUTTER } from "./plot.js";
import { clamp, state } from "./state.js";
import { duration, timeText } from "./time.js";

const [BANDS_HEIGHT, RIBBON_HEIGHT] = [30, 28];

/** More steps than this that run at once share the last row. */
const MAX_CONCURRENT = 4;

/** A cell's place in time. It has one of the `rows` that the cells that overlap it need.
 * @typedef {{ cell: Cell, start: number, end: number, row: number, rows: number[] }} TimeBox */

/** @param {Cell[]} inView @returns {TimeBox[]} */
function timeBoxes(inView) {
  const timed = inView.flatMap((cell) =>
    cell.time ? { cell, start: cell.time[0], end: cell.time[1] } : [],
  );
  /** When each row is free again. @type {number[]} */
  let rows = [];
  return timed
    .sort((a, b) => a.start - b.start)
    .map((box) => {
      if (rows.every((end) => end <= box.start)) rows = [];
      const free = rows.findIndex((end) => end <= box.start);
      const row = free >= 0 ? free : Math.min(rows.length, MAX_CONCURRENT - 1);
      rows[row] = Math.max(rows[row] ?? 0, box.end);
      return { ...box, row, rows };
    });
}

/** @param {TimeBox} box */
function rowExtent({ row, rows }) {
  const height = RIBBON_HEIGHT / rows.length;
  return [BANDS_HEIGHT + row * height, height];
}

/** @param {import("./plot.js").Plot} plot @param {number[]} above @param {number[]} below
 * @param {string} fill @param {number} opacity */
function drawBand(plot, above, [from, to], fill, opacity) {
  const [left, right] = above.map((x) => clamp(x, GUTTER, plot.width));
  const [{ pen }, middle] = [plot, BANDS_HEIGHT / 2];
  pen.beginPath();
  pen.moveTo(left, 0);
  pen.bezierCurveTo(left, middle, from, middle, from, BANDS_HEIGHT);
  pen.lineTo(to, BANDS_HEIGHT);
  pen.bezierCurveTo(to, middle, right, middle, right, 0);
  Object.assign(pen, { fillStyle: colour(fill), globalAlpha: opacity });
  pen.fill();
  pen.globalAlpha = 1;
}

/** @param {import("./plot.js").Plot} plot @param {number} start @param {number} end
 * @param {(time: number) => number} xAt */
function drawTimeAxis(plot, start, end, xAt) {
  const least = Math.max(((end - start) * 80) / (plot.width - GUTTER), 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const every = decade * ([1, 2, 5].find((times) => times * decade >= least) ?? 10);
  const y = BANDS_HEIGHT + RIBBON_HEIGHT;
  for (let time = Math.ceil(start / every) * every; time < end; time += every) {
    const [x, text] = [Math.round(xAt(time)), time === 0 ? "0" : duration(time, 9)];
    plot.box("line", x, y, 1, 16);
    if (x + 6 + plot.pen.measureText(text).width < plot.width) plot.text(text, x + 4, y + 10);
  }
}

/** @param {Time} run @returns {Lane} */
export function timeLane(run) {
  /** @type {TimeBox[]} */
  let boxes = [];
  let xAt = (/** @type {number} */ time) => time;
  const isLit = (/** @type {Cell} */ cell) => !state.matches || state.matches.has(cell);

  /** @param {import("./plot.js").Plot} plot */
  function drawBands(plot) {
    for (const { x, width, cells } of plot.columns) {
      const timed = cells.filter(({ time }) => time);
      if (timed.length === 0) continue;
      const [from, to] = [Math.min, Math.max].map((pick, side) =>
        xAt(pick(...timed.map(({ time }) => time?.[side] ?? 0))),
      );
      const opacity = timed.some(isLit) ? 0.3 : 0.06;
      drawBand(plot, [x, x + width], [from, to], partFill(timed[0].parts[0]), opacity);
    }
  }

  /** @param {import("./plot.js").Plot} plot */
  function drawRibbon(plot) {
    /** The first pixel of each row that has not been drawn. @type {number[]} */
    const drawn = [];
    for (const box of boxes) {
      const [x, right] = [Math.round(xAt(box.start)), Math.round(xAt(box.end))];
      if (right === x && x < drawn[box.row]) continue;
      const [{ cell }, width, [y, height]] = [box, right - x, rowExtent(box)];
      const opacity = isLit(cell) ? 1 : 0.15;
      const shown = width > 4 ? width - 1 : Math.max(width, 1);
      plot.box(
        partFill(cell.parts[0]),
        x,
        y,
        shown,
        height - (box.rows.length > 1 ? 1 : 0),
        opacity,
      );
      drawn[box.row] = x + Math.max(width, 1);
      if (height < 12 || width < 56 || !cell.step) continue;
      const name = width > 90 ? shortName(cell.step.kernel ?? cell.step.kind) : "";
      const label = `${duration(box.end - box.start)}  ${name}`.trim();
      plot.label(label, x, y + height / 2, width, isLit(cell) ? "text" : "dim");
    }
  }

  /** @param {import("./plot.js").Plot} plot */
  function drawSelected(plot) {
    const box = boxes.find(({ cell }) => cell === cellAt(state.step));
    if (!box) return;
    const [from, [y, height]] = [Math.round(xAt(box.start)), rowExtent(box)];
    const to = Math.max(Math.round(xAt(box.end)), from + 2);
    drawBand(plot, [plot.x(state.step), plot.x(state.step + 1)], [from, to], "accent", 0.55);
    Object.assign(plot.pen, { strokeStyle: colour("accent"), lineWidth: 2 });
    plot.pen.strokeRect(from, y + 1, to - from - 1, height - 2);
  }

  return {
    title: "Time",
    note: `the steps in view at their real lengths: ${run.source}`,
    height: BANDS_HEIGHT + RIBBON_HEIGHT + 18,
    draw(plot) {
      boxes = timeBoxes(plot.columns.flatMap(({ cells }) => cells));
      const middle = BANDS_HEIGHT + RIBBON_HEIGHT / 2;
      plot.margin("time", middle);
      plot.box("well", GUTTER, BANDS_HEIGHT, plot.width, RIBBON_HEIGHT, 0.6);
      if (boxes.length === 0) return plot.text("No step in view was timed.", GUTTER + 8, middle);
      const { start } = boxes[0];
      const end = boxes.reduce((last, box) => Math.max(last, box.end), start + 1);
      xAt = (time) => GUTTER + ((time - start) / (end - start)) * (plot.width - GUTTER);
      drawTimeAxis(plot, start, end, xAt);
      drawBands(plot);
      drawRibbon(plot);
      drawSelected(plot);
    },
    stepAt(x, y) {
      // The upper halves of the bands are still nearer to the steps' own places.
      if (y < BANDS_HEIGHT / 2 || boxes.length === 0) return undefined;
      /** @param {TimeBox} box */
      function distance(box) {
        const [top, height] = rowExtent(box);
        const across = Math.max(xAt(box.start) - x, x - xAt(box.end), 0);
        return across + Math.max(top - y, y - top - height, 0) / 100;
      }
      return boxes.reduce((a, b) => (distance(b) < distance(a) ? b : a)).cell.start;
    },
    tip: (cell) => timeText(run, cell),
  };
}
