// A tensor as a picture: orange below zero, blue above, and colours of their own for the rest.

import { fill, h, keyed } from "./dom.js";
import { plural, real } from "./format.js";
import { colour } from "./palette.js";
import { magnitudesOf, reachOf } from "./scale.js";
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
 * The colour of each value. It goes by the square root of the distance from zero, or from the
 * nearer end if all have one sign, so that one large value does not wash out the rest.
 * @param {number} low @param {number} high
 * @returns {(value: number) => number[]}
 */
function shading(low, high) {
  const [zero, below, above, nan, inf] = ["zero", "low", "high", "nan", "inf"].map((name) =>
    (colour(`heat-${name}`).match(/\d+/g) ?? []).map(Number),
  );
  const [nearest, furthest] = [low === high ? 0 : Math.max(low, -high, 0), Math.max(-low, high)];
  return (value) => {
    if (!Number.isFinite(value)) return Number.isNaN(value) ? nan : inf;
    const share = Math.sqrt(clamp((Math.abs(value) - nearest) / (furthest - nearest || 1), 0, 1));
    const far = value < 0 ? below : above;
    return zero.map((near, at) => Math.round(near + share * (far[at] - near)));
  };
}

/** `3`, or `8..12` for a block. @param {number} at @param {number} block @param {number} all */
const extent = (at, block, all) =>
  block === 1 ? `${at}` : `${at * block}..${Math.min((at + 1) * block, all)}`;

/** @param {Write} write @param {Heat} heat */
export function heatMap({ min, max, nan, inf, count: elements }, heat) {
  const { rows, columns, block } = heat;
  const [height, width] = [Math.ceil(rows / block[0]), Math.ceil(columns / block[1])];
  const values = decode(heat);
  const magnitudes = magnitudesOf(values);
  const reach = reachOf(magnitudes, 0);
  const limit = reach < (magnitudes.at(-1) ?? 0) ? reach : Infinity;
  const [low, high] = [min, max].map((end) => clamp(end ?? 0, -limit, limit));
  const shade = shading(low, high);
  /** @param {number} x @param {number} y The last row may be short. */
  const exists = (x, y) => y * block[0] * columns + x * block[1] < elements;

  const image = new ImageData(width, height);
  values.forEach((value, at) => {
    if (exists(at % width, Math.floor(at / width))) {
      image.data.set([...shade(value), 255], 4 * at);
    }
  });
  const canvas = h("canvas", { role: "img", "aria-label": "Heat map of the tensor" });
  Object.assign(canvas, { width, height });
  canvas.style.aspectRatio = String(clamp(width / height, 1, 12));
  canvas.getContext("2d")?.putImageData(image, 0, 0);

  const blocks = ` A cell is the largest in magnitude of ${block[0]} × ${block[1]} elements.`;
  const about = `${plural(rows, "row")} of ${columns}.${block[0] * block[1] > 1 ? blocks : ""}`;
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
  ramp.style.background = `linear-gradient(to right, ${stops.map((v) => `rgb(${shade(v)})`)})`;
  const scale = h(
    "div",
    { class: "scale" },
    min !== null && [
      h("span", {}, [low > min && "≤ ", real(low, 3)]),
      ramp,
      h("span", {}, [high < (max ?? 0) && "≥ ", real(high, 3)]),
    ],
    nan > 0 && keyed("heat-nan", "NaN"),
    inf > 0 && keyed("heat-inf", "inf"),
  );
  return h("figure", { class: "heat" }, canvas, scale, caption);
}
