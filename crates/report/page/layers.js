// The framework's layers, of `--reference`: in the summary, the panel, a lane and a table.

import { cellAt, hasDispatch } from "./data.js";
import { stepsDispatch } from "./describe.js";
import {
  code,
  dim,
  facts,
  h,
  joined,
  listing,
  MAX_LINES,
  notice,
  part,
  stepLink,
  visible,
} from "./dom.js";
import { count, real, toNumber } from "./format.js";
import { markIn } from "./lane-values.js";
import { comparedLayers, isCompared, layersIn } from "./layer-names.js";
import { GUTTER } from "./plot.js";
import { magnitudesOf } from "./scale.js";
import { state } from "./state.js";
import { numberColumn, sortableTable } from "./table.js";

const STATUS_WORDS = {
  agrees: "agrees",
  departs: "departs",
  hidden: "hidden: stored by no dispatch",
  unmatched: "unmatched: not compared",
  input: "equal to an input",
};

/** @param {Layer} layer */
function statusText(layer) {
  const tone = { agrees: "good", departs: "error" }[String(layer.status)] ?? "dim";
  const notes = isCompared(layer)
    ? [layer.transposed && "transposed", layer.ambiguous && "ambiguous"]
    : [];
  return joined([h("span", { class: tone }, STATUS_WORDS[layer.status]), ...notes]);
}

/** @param {ComparedLayer} layer */
const relativeError = ({ difference }) => toNumber(difference.relative_error);

/** @param {Layers} reference */
export function layerNotices({ name, verdict, summary, first, first_layer, suspects, ...found }) {
  const last = comparedLayers.find((layer) => layer.name === found.last_agreeing);
  const allowed = found.judged_as && ` The rounding of ${found.judged_as} is allowed for.`;
  const departure = first !== null && [
    `from ${name} is `,
    first_layer ? code(first_layer) : "a value that it lacks",
    ", in ",
    stepsDispatch(first),
    last && [". The last to agree is ", stepLink(last.step, code(last.name))],
    ".",
  ];
  const listed = suspects.slice(0, MAX_LINES).map((step) => stepLink(step));
  const more = suspects.length > MAX_LINES && `${count(suspects.length - MAX_LINES)} more`;
  return [
    departure
      ? notice("error", "First layer to depart", departure, allowed)
      : notice(
          verdict === "agrees" ? "good" : "warning",
          `Against ${name}:`,
          summary,
          ".",
          allowed,
        ),
    suspects.length > 0 &&
      notice(
        "warning",
        "Suspects:",
        "no layer clears these, so the fault may be in one of them instead: ",
        joined([...listed, more]),
      ),
    [found.failure, ...found.doubts].map((doubt) => doubt && notice("warning", "Layers:", doubt)),
  ];
}

/** @param {ComparedLayer} layer */
function layerFacts(layer) {
  const { max_error, cosine, snr, worst } = layer.difference;
  const shown = (/** @type {Real} */ value, digits = 3) => real(toNumber(value), digits);
  return [
    h("p", {}, code(layer.name), " ", statusText(layer)),
    facts([
      [
        "Error",
        [shown(max_error), dim(" at most, "), real(relativeError(layer), 3), dim(" relative")],
      ],
      ["Cosine, SNR", `${shown(cosine, 7)}, ${shown(snr)} dB`],
      [
        "Worst",
        worst && [
          `${shown(worst.value, 7)} for ${shown(worst.reference, 7)}`,
          dim(` at [${worst.index.join(", ")}]`),
        ],
      ],
    ]),
  ];
}

/** @param {Layers} reference @param {Cell} cell */
export function layerPart({ name, first, suspects }, cell) {
  const layers = layersIn(cell);
  const brief = (/** @type {Layer} */ layer) => [code(layer.name), " ", statusText(layer)];
  const inFull = cell.step ? layers.slice(0, 2) : [];
  return (
    hasDispatch(cell) &&
    part(
      [layers.length > 1 ? "Layers" : "Layer", dim(`of ${name}`)],
      first === cell.step?.step && h("p", { class: "error" }, "This is the first to depart."),
      suspects.includes(cell.step?.step ?? -1) &&
        h("p", { class: "warning" }, "No layer clears it, so the fault may be here."),
      inFull.map(layerFacts),
      layers.length > inFull.length && listing(layers.slice(inFull.length), brief),
      layers.length === 0 && dim("No layer was compared with what it writes."),
    )
  );
}

/** The end of each layer's name, after its mark. @param {import("./plot.js").Plot} plot @param {number} y */
function drawLayerNames(plot, y) {
  const named = plot.columns.filter(({ cells }) => cells.some((cell) => layersIn(cell).length));
  let free = GUTTER;
  for (const { x, cells } of named) {
    const { name } = cells.flatMap(layersIn)[0];
    const text = visible(name.length > 28 ? `…${name.slice(-27)}` : name);
    const width = plot.pen.measureText(text).width + 12;
    if (x < free || x + width > plot.width) continue;
    plot.box("dim", x, y - 8, 1, 14);
    plot.text(text, x + 5, y);
    free = x + width + 4;
  }
}

/** Each layer's relative error, on a logarithmic axis. @param {Layers} reference @returns {Lane} */
export function layerLane({ name, first }) {
  const errors = magnitudesOf(comparedLayers.map(relativeError));
  const high = Math.min(Math.floor(Math.log10(errors.at(-1) ?? 1e-7)) + 1, 308);
  const low = Math.min(Math.floor(Math.log10(errors[0] ?? 1)), high - 1);
  const top = first === null ? 8 : 22;
  const [lowest, zero] = [top + 48, top + 62];
  /** @param {number} error */
  function yOf(error) {
    if (!Number.isFinite(error)) return top;
    return error === 0 ? zero : top + ((high - Math.log10(error)) / (high - low)) * (lowest - top);
  }
  return {
    title: "Layers",
    note: `the relative error against ${name}; those that depart are red and solid`,
    height: zero + 20,
    draw(plot) {
      plot.rule("equal", zero);
      for (let power = high; power >= low; power -= Math.ceil((high - low) / 3)) {
        plot.rule(real(10 ** power), yOf(10 ** power));
      }
      for (const column of plot.columns) {
        const { x, width } = markIn(column, 14);
        for (const layer of column.cells.flatMap(layersIn)) {
          const [departs, y] = [layer.status === "departs", yOf(relativeError(layer))];
          plot.box(departs ? "error" : "accent", x, y, width, zero - y, departs ? 0.8 : 0.2);
          plot.box(departs ? "error" : "accent", x, y - 1, width, 3);
        }
      }
      drawLayerNames(plot, zero + 12);
    },
    drawFlag(plot) {
      if (first !== null) plot.flag(first, "first to depart", "error", zero);
    },
    tip: (cell) =>
      joined(
        layersIn(cell)
          .slice(0, 3)
          .map((layer) => [code(layer.name), " ", statusText(layer)]),
        "; ",
      ),
  };
}

/** @param {Layers} reference */
export function layerTable({ layers, total }) {
  /** @param {(layer: ComparedLayer) => Real} key @returns {(layer: Layer) => number | null} */
  const measure = (key) => (layer) => (isCompared(layer) ? toNumber(key(layer)) : null);
  const order = new Map(layers.map((layer, at) => [/** @type {Layer} */ (layer), at]));
  const brief = (/** @type {number} */ value) => real(value, 3);
  return sortableTable({
    title: "Layers",
    rows: /** @type {Layer[]} */ (layers),
    total,
    empty: "none",
    sort: ["Layer", 1],
    filter: () => (layer) =>
      state.terms.every(({ text }) => layer.name.toLowerCase().includes(text)) ||
      (isCompared(layer) && !!state.matches?.has(/** @type {Cell} */ (cellAt(layer.step)))),
    columns: [
      {
        title: "Layer",
        key: (layer) => order.get(layer) ?? 0,
        show: ({ name }) => code(name),
        style: "wide",
      },
      { title: "Status", key: ({ status }) => status, show: statusText },
      numberColumn(
        "Dispatch",
        measure(({ dispatch }) => dispatch),
        (dispatch, layer) => isCompared(layer) && stepLink(layer.step, String(dispatch)),
      ),
      numberColumn(
        "Largest error",
        measure(({ difference }) => difference.max_error),
        brief,
      ),
      numberColumn("Relative", measure(relativeError), brief),
      numberColumn(
        "SNR, dB",
        measure(({ difference }) => difference.snr),
        brief,
      ),
    ],
  });
}
