// A tensor as a picture: blue below zero, orange above, and colours of their own for the rest.

import { fill, h, keyed } from "./dom.js";
import { real } from "./format.js";
import { colour } from "./palette.js";
import { clamp } from "./state.js";

/** @param {Heat} heat */
function decode({ cells, width }) {
  const bytes = Uint8Array.from(atob(cells), (character) => character.charCodeAt(0));
  const widened = new Uint8Array((4 * bytes.length) / width);
  for (let cell = 0; cell * width < bytes.length; cell++) {
    widened.set(bytes.subarray(cell * width, (cell + 1) * width), 4 * cell + 4 - width);
  }
  return new Float32Array(widened.buffer);
}

/**
 * Colour goes by the square root of the magnitude, or one outlier would wash out the rest.
 * @param {number} value @param {number} largest
 */
function shade(value, largest) {
  const channels = (/** @type {string} */ name) =>
    (colour(`heat-${name}`).match(/\d+/g) ?? []).map(Number);
  if (!Number.isFinite(value)) return channels(Number.isNaN(value) ? "nan" : "inf");
  const share = Math.sqrt(Math.min(Math.abs(value) / (largest || 1), 1));
  const far = channels(value < 0 ? "low" : "high");
  return channels("zero").map((near, at) => Math.round(near + share * (far[at] - near)));
}

/** `3`, or `8..12` for a block. @param {number} at @param {number} block @param {number} all */
const extent = (at, block, all) =>
  block === 1 ? `${at}` : `${at * block}..${Math.min((at + 1) * block, all)}`;

/** @param {Write} write @param {Heat} heat */
export function heatMap({ min, max, nan, inf, count: elements }, heat) {
  const { rows, columns, block } = heat;
  const [height, width] = [Math.ceil(rows / block[0]), Math.ceil(columns / block[1])];
  const values = decode(heat);
  const [low, high] = [min ?? 0, max ?? 0];
  const largest = Math.max(-low, high);
  /** @param {number} x @param {number} y The last row may be short. */
  const exists = (x, y) => y * block[0] * columns + x * block[1] < elements;

  const image = new ImageData(width, height);
  values.forEach((value, at) => {
    if (exists(at % width, Math.floor(at / width))) {
      image.data.set([...shade(value, largest), 255], 4 * at);
    }
  });
  const canvas = h("canvas", { role: "img", "aria-label": "Heat map of the tensor" });
  Object.assign(canvas, { width, height });
  canvas.style.aspectRatio = String(clamp(columns / rows, 1, 12));
  canvas.getContext("2d")?.putImageData(image, 0, 0);

  const blocks = `; a cell is the largest in magnitude of ${block[0]} × ${block[1]}`;
  const about = `Shown as ${rows} × ${columns}${block[0] * block[1] > 1 ? blocks : ""}.`;
  const caption = h("figcaption", { class: "dim" }, about);
  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
    const x = clamp(Math.floor((offsetX / canvas.clientWidth) * width), 0, width - 1);
    const y = clamp(Math.floor((offsetY / canvas.clientHeight) * height), 0, height - 1);
    const value = values[y * width + x];
    const text = heat.width === 4 ? real(value, 7) : `about ${real(value, 2)}`;
    const where = `Row ${extent(y, block[0], rows)}, column ${extent(x, block[1], columns)}`;
    fill(caption, exists(x, y) ? `${where}: ${text}` : about);
  });
  canvas.addEventListener("pointerleave", () => fill(caption, about));

  const ramp = h("span", { class: "ramp" });
  const stops = Array.from({ length: 33 }, (_, at) => low + (high / 32 - low / 32) * at);
  ramp.style.background = `linear-gradient(to right, ${stops.map((v) => `rgb(${shade(v, largest)})`)})`;
  const scale = h(
    "div",
    { class: "scale" },
    min !== null && [h("span", {}, real(low, 3)), ramp, h("span", {}, real(high, 3))],
    nan > 0 && keyed("heat-nan", "NaN"),
    inf > 0 && keyed("heat-inf", "inf"),
  );
  return h("figure", { class: "heat" }, canvas, scale, caption);
}
