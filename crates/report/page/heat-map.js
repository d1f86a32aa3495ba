// A tensor as a picture: orange below zero, blue above, and colours of their own for the rest.
// A cursor follows the pointer and the arrow keys, and the caption says what it is on.

import { fill, h, keyed } from "./dom.js";
import { count, plural, real } from "./format.js";
import { colour } from "./palette.js";
import { magnitudesOf, reachOf } from "./scale.js";
import { clamp } from "./state.js";

/** How far each key moves the cursor across and down. */
const CURSOR_MOVES = new Map(
  Object.entries({
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowUp: [0, -1],
    ArrowDown: [0, 1],
    PageUp: [0, -10],
    PageDown: [0, 10],
    Home: [-Infinity, 0],
    End: [Infinity, 0],
  }),
);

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
 * @param {number} low @param {number} high @param {string} positive The colour of `high`.
 * @returns {(value: number) => number[]}
 */
function shading(low, high, positive) {
  const [zero, below, above, nan, inf] = ["zero", "low", positive, "nan", "inf"].map((name) =>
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

/** `row 3`, `columns 8 to 11`. @param {string} noun @param {number} first @param {number} last */
const linesText = (noun, first, last) =>
  first === last ? `${noun} ${first}` : `${noun}s ${first} to ${last}`;

/** The elements under a rectangle of cells.
 * @param {Heat} heat @param {number[]} first Its column and row. @param {number[]} last */
function areaText({ rows, columns, block }, [left, top], [right, bottom]) {
  const down = linesText("row", top * block[0], Math.min((bottom + 1) * block[0], rows) - 1);
  const last = Math.min((right + 1) * block[1], columns) - 1;
  return `${down}, ${linesText("column", left * block[1], last)}`;
}

/** `[0, 3, 7]`. @param {Heat} heat @param {number} element Its place in row-major order. */
function indexText({ shape }, element) {
  const index = shape.map((extent, axis) => {
    const stride = shape.slice(axis + 1).reduce((a, b) => a * b, 1);
    return Math.floor(element / stride) % extent;
  });
  return `[${index.join(", ")}]`;
}

/** Where the NaNs and the infinities are. @param {Heat} heat @param {Float32Array} values */
function specialLines(heat, values) {
  const width = Math.ceil(heat.columns / heat.block[1]);
  /** @param {string} name @param {number | undefined} first @param {(value: number) => boolean} is */
  function line(name, first, is) {
    if (first === undefined) return null;
    const found = [...values.keys()].filter((at) => is(values[at]));
    const corner = (/** @type {typeof Math.min} */ end) => [
      found.reduce((x, at) => end(x, at % width), found[0] % width),
      Math.floor(end(found[0], found[found.length - 1]) / width),
    ];
    // A block with both shows its NaN, so where the infinities end is then unknown.
    const isKnown = first === heat.first_nan || heat.first_nan === undefined;
    const area = isKnown && `; all lie in ${areaText(heat, corner(Math.min), corner(Math.max))}`;
    return h("p", {}, `The first ${name} is at ${indexText(heat, first)}`, area, ".");
  }
  return [
    line("NaN", heat.first_nan, Number.isNaN),
    line("infinity", heat.first_inf, (value) => Math.abs(value) === Infinity),
  ];
}

/** Numbers along one edge, at round places.
 * @param {"left" | "top"} along @param {number} extent @param {number} most How many there is room for. */
function heatAxis(along, extent, most) {
  const every = 2 ** Math.max(Math.ceil(Math.log2(extent / most)), 0);
  const ticks = Array.from({ length: Math.ceil(extent / every) }, (_, at) => {
    const tick = h("span", {}, String(at * every));
    tick.style[along] = `${(100 * (at * every + 0.5)) / extent}%`;
    return tick;
  });
  const axis = h("div", { class: `axis ${along === "top" ? "rows" : "columns"}` }, ticks);
  axis.style.setProperty("--digits", `${String(extent - 1).length}ch`);
  return axis;
}

/** The colour of each value, and the legend that explains it.
 * @param {Heat} heat @param {Float32Array} values @param {HeatOptions} options */
function heatScale(heat, values, { range, marks }) {
  const finite = values.filter(Number.isFinite).sort();
  const { min, max } = range ?? {
    min: marks ? 0 : (finite[0] ?? null),
    max: finite.at(-1) ?? null,
  };
  const magnitudes = magnitudesOf(values);
  const reach = reachOf(magnitudes, 0);
  const limit = reach < (magnitudes.at(-1) ?? 0) ? reach : Infinity;
  const [low, high] = [min, max].map((end) => clamp(end ?? 0, -limit, limit));
  const shade = shading(low, high, marks ? "nan" : "high");
  const ramp = h("span", { class: "ramp" });
  const stops = Array.from({ length: 33 }, (_, at) => low + (high / 32 - low / 32) * at);
  ramp.style.background = `linear-gradient(to right, ${stops.map((v) => `rgb(${shade(v)})`)})`;
  const legend = h(
    "div",
    { class: "scale" },
    min !== null && [
      h("span", {}, [low > min && "≤ ", real(low, 3)]),
      ramp,
      h("span", {}, [high < (max ?? 0) && "≥ ", real(high, 3)]),
    ],
    heat.first_nan !== undefined && keyed("heat-nan", "NaN"),
    heat.first_inf !== undefined && keyed("heat-inf", "inf"),
  );
  return { shade, legend };
}

/** @param {Heat} heat @param {HeatOptions} options */
export function heatMap(heat, options) {
  const { label, marks } = options;
  const { rows, columns, block } = heat;
  const [height, width] = [Math.ceil(rows / block[0]), Math.ceil(columns / block[1])];
  const values = decode(heat);
  const { shade, legend } = heatScale(heat, values, options);
  /** The first element of a cell. @param {number} x @param {number} y */
  const elementAt = (x, y) => y * block[0] * columns + x * block[1];

  const image = new ImageData(width, height);
  let greatest = 0;
  values.forEach((value, at) => {
    if (elementAt(at % width, Math.floor(at / width)) >= heat.count) return;
    image.data.set([...shade(value), 255], 4 * at);
    if (Math.abs(value) > Math.abs(values[greatest])) greatest = at;
  });
  const name = `${label}. The arrow keys move the cursor.`;
  const canvas = h("canvas", { role: "application", tabindex: "0", "aria-label": name });
  Object.assign(canvas, { width, height });
  const aspect = clamp(width / height, 1, 12);
  canvas.style.aspectRatio = String(aspect);
  canvas.getContext("2d")?.putImageData(image, 0, 0);

  const [cursor, reading] = [h("div", { class: "cursor" }), h("p", { class: "reading" })];
  const isExact = block[0] * block[1] === 1;
  let [x, y] = [0, 0];
  /** @param {number} toX @param {number} toY */
  function point(toX, toY) {
    y = clamp(Math.floor(toY), 0, height - 1);
    // The last row may be short.
    const filled = Math.ceil((heat.count - elementAt(0, y)) / block[1]);
    x = clamp(Math.floor(toX), 0, Math.min(width, filled) - 1);
    const [across, down] = [100 / width, 100 / height];
    cursor.style.inset = `${y * down}% ${100 - (x + 1) * across}% ${100 - (y + 1) * down}% ${x * across}%`;
    const value = values[y * width + x];
    const isPrecise = heat.width === 4 || !Number.isFinite(value);
    const text = marks
      ? `${plural(value, "element")} ${marks}`
      : isPrecise
        ? real(value, 7)
        : `about ${real(value, 2)}`;
    const index = isExact && heat.shape.length !== 2 && ` = ${indexText(heat, elementAt(x, y))}`;
    fill(reading, "At ", areaText(heat, [x, y], [x, y]), index, ": ", text);
  }
  const special = heat.first_nan ?? heat.first_inf;
  if (special === undefined) point(greatest % width, greatest / width);
  else point((special % columns) / block[1], Math.floor(special / columns) / block[0]);

  canvas.addEventListener("pointermove", ({ offsetX, offsetY }) =>
    point((offsetX / canvas.clientWidth) * width, (offsetY / canvas.clientHeight) * height),
  );
  canvas.addEventListener("focus", () => reading.setAttribute("aria-live", "polite"));
  canvas.addEventListener("keydown", (event) => {
    const move = CURSOR_MOVES.get(event.key);
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    point(x + move[0], y + move[1]);
  });

  const meaning = marks ? `counts the ${marks} among` : "is the largest in magnitude of";
  const blocks = ` A cell ${meaning} ${block[0]} × ${block[1]} elements.`;
  const about = `${plural(rows, "row")} of ${count(columns)}.${isExact ? "" : blocks}`;
  return h(
    "figure",
    { class: "heat" },
    heatAxis("left", columns, 8),
    heatAxis("top", rows, clamp(16 / aspect, 1, 8)),
    h("div", { class: "picture" }, canvas, cursor),
    legend,
    h("figcaption", {}, specialLines(heat, values), h("p", { class: "dim" }, about), reading),
  );
}
