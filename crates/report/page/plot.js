// Drawing on one lane of the timeline, in CSS pixels and the theme's colours.

import { cells, indexAt } from "./data.js";
import { visible } from "./dom.js";
import { colour } from "./palette.js";
import { clamp, state } from "./state.js";

/** The room on the left for the labels of rows and values. */
export const GUTTER = 68;

/** Cells that are narrower than this are drawn together with their neighbours. */
const NARROWEST = 2;

const FONT = `11px ${getComputedStyle(document.body).fontFamily}`;

/** Where a step starts in a lane of this width. @param {number} step @param {number} width */
function xOf(step, width) {
  const { start, end } = state.view;
  return GUTTER + ((step - start) / (end - start)) * (width - GUTTER);
}

/** The cells in view, gathered into columns that are wide enough to see. @param {number} width */
export function columnsIn(width) {
  /** @type {Column[]} */
  const columns = [];
  const snap = (/** @type {number} */ step) => Math.round(clamp(xOf(step, width), 0, width + 2));
  for (let at = indexAt(cells, state.view.start); cells[at]?.start < state.view.end; at++) {
    const [cell, last] = [cells[at], columns.at(-1)];
    const narrow = xOf(cell.end, width) - xOf(cell.start, width) < NARROWEST;
    if (last && narrow && last.width < NARROWEST) {
      last.cells.push(cell);
      last.width = snap(cell.end) - last.x;
    } else {
      columns.push({
        x: snap(cell.start),
        width: snap(cell.end) - snap(cell.start),
        cells: [cell],
      });
    }
  }
  return columns;
}

export class Plot {
  /**
   * Clears a canvas, and fits it to the screen's pixels.
   * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
   * @param {Column[]} columns
   */
  constructor(canvas, width, height, columns) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    this.width = width;
    this.height = height;
    this.columns = columns;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = FONT;
    this.pen.textBaseline = "middle";
  }

  /** @param {number} step */
  x(step) {
    return xOf(step, this.width);
  }

  /**
   * A rectangle, of which only the part to the right of the gutter shows.
   * @param {string} fill @param {number} x @param {number} y
   * @param {number} width @param {number} height
   */
  box(fill, x, y, width, height, opacity = 1) {
    const [left, right] = [Math.max(x, GUTTER), Math.min(x + width, this.width)];
    if (right <= left) return;
    this.pen.globalAlpha = opacity;
    this.pen.fillStyle = colour(fill);
    this.pen.fillRect(left, y, right - left, height);
    this.pen.globalAlpha = 1;
  }

  /** @param {string} text @param {number} x @param {number} y @param {CanvasTextAlign} align */
  text(text, x, y, fill = "dim", align = "left") {
    this.pen.fillStyle = colour(fill);
    this.pen.textAlign = align;
    // What ends at `x` is narrowed if it would start outside the canvas.
    this.pen.fillText(text, x, y + 0.5, align === "right" ? x : undefined);
  }

  /**
   * As much of a text as fits in the visible part of a box.
   * @param {string} text @param {number} x @param {number} y @param {number} width
   */
  label(text, x, y, width, fill = "text") {
    const left = Math.max(x, GUTTER) + 5;
    const room = Math.min(x + width, this.width) - left - 4;
    if (room < 22) return;
    let shown = visible(text.slice(0, room / 3));
    for (let keep = shown.length - 1; this.pen.measureText(shown).width > room; keep--) {
      shown = `${shown.slice(0, keep)}…`;
    }
    this.text(shown, left, y, fill);
  }

  /** A label in the gutter. @param {string} text @param {number} y */
  margin(text, y) {
    this.text(text, GUTTER - 8, y, "dim", "right");
  }

  /** A grid line and its label. @param {string} text @param {number} y */
  rule(text, y) {
    this.box("line", GUTTER, Math.round(y), this.width, 1);
    this.margin(text, clamp(y, 6, this.height - 6));
  }

  /** Marks a step with a flag on a pole. @param {number} step @param {string} text */
  flag(step, text, fill = "error", pole = this.height) {
    const x = Math.round(Math.min(this.x(step + 0.5), this.width - 1));
    if (x < GUTTER || step >= state.view.end) return;
    const width = this.pen.measureText(text).width + 12;
    const left = x + width > this.width ? x + 1 - width : x;
    this.box(fill, x, 0, 1, pole);
    this.box(fill, left, 0, width, 16);
    this.text(text, left + 6, 8, "card");
  }
}
