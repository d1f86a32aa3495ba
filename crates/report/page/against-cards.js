// A comparison's summary, and its tables of paired and unpaired dispatches.

import {
  cosineText,
  isCause,
  likeness,
  limitText,
  noiseText,
  snrText,
  typeText,
  verdictText,
} from "./against.js";
import { cellAt, cells, data } from "./data.js";
import { dispatchLink, dispatchText } from "./describe.js";
import { breakable, card, code, dim, facts, h, joined, listing, stepLink } from "./dom.js";
import { count, plural, real, toNumber } from "./format.js";
import { state } from "./state.js";
import { numberColumn, sortableTable } from "./table.js";

/** @param {Against} against */
function ruleText(against) {
  if (against.judged_as) {
    return `The sides differ in their use of ${against.judged_as}, so each error is held against its operands' and not against a tolerance.`;
  }
  const rounding = against.given.every((each) => each === null);
  return [
    `A pair differs if an element is beyond ${limitText(against)}: `,
    code("|B − A| > atol + rtol × |A|"),
    rounding && ", unless the tensor's noise is only a few roundings",
    ".",
  ];
}

/** @param {Against} against */
function comparisonCard(against) {
  const { name, cause, first_unequal: unequal, paired, differing, healed, results } = against;
  const side = (/** @type {0 | 1} */ at) =>
    dim(
      ` ${plural(against.dispatch_counts[at], "dispatch")} on ${against.devices[at].join(" and ")}`,
    );
  /** @param {ResultPair} result */
  const resultLine = ({ a, agrees, difference }) => [
    `result ${a}: `,
    difference
      ? joined([
          typeText(difference),
          verdictText(against, difference, agrees),
          difference.worst && likeness(difference),
        ])
      : h("span", { class: "error" }, "has another size in B"),
  ];
  const kept = unequal?.pair ? `after ${plural(unequal.pair, "pair")}` : "at once";
  const rows = facts([
    ["A", [data.name, side(0)]],
    ["B", [name, side(1)]],
    ["Rule", ruleText(against)],
    ["Pairs", `${count(paired)} compared, ${count(differing)} differing, ${count(healed)} healed`],
    [
      "Bit-equality",
      unequal
        ? [`ends ${kept}, at `, dispatchLink(unequal)]
        : paired > 0 && `holds in every pair${healed > 0 ? " but those that heal" : ""}`,
    ],
    [
      "Cause",
      cause && [h("p", {}, dispatchLink(cause)), h("p", {}, "in B, ", dispatchText(cause.b))],
    ],
    ["Results", listing(results, resultLine, against.result_count)],
  ]);
  return card("comparison", "Comparison", null, rows);
}

/** @param {Against} against */
function pairTable(against) {
  const rows = cells.flatMap((cell) => (cell.pairs ?? []).map((pair) => ({ cell, ...pair })));
  /** @typedef {typeof rows[0]} Row */
  /** @param {"cosine" | "snr" | "max_error"} key @returns {(row: Row) => number | null} */
  const measure = (key) => (row) => (row.difference ? toNumber(row.difference[key]) : null);
  /** @param {Row} row @returns {[text: string, tone: string]} */
  function standing(row) {
    const { cell, difference, agrees, healed } = row;
    if (isCause(against, cell.step, row)) return ["cause", "error"];
    if (!difference) return ["equal", "dim"];
    return healed ? ["healed", "warning"] : agrees ? ["agrees", "good"] : ["differs", "error"];
  }
  return sortableTable({
    title: "Pairs",
    rows,
    total: against.paired,
    empty: "none",
    sort: ["Dispatch", 1],
    filter:
      () =>
      ({ cell }) =>
        !!state.matches?.has(cell),
    columns: [
      numberColumn(
        "Dispatch",
        ({ cell }) => cell.step?.dispatch ?? null,
        (dispatch, { cell }) => stepLink(cell.start, String(dispatch)),
      ),
      numberColumn("In B", ({ b }) => b[1], String),
      {
        title: "Verdict",
        key: (row) => standing(row)[0],
        show: (row) => h("span", { class: standing(row)[1] }, standing(row)[0]),
      },
      numberColumn(
        "Noise",
        ({ noise }) => (noise === undefined ? null : toNumber(noise)),
        noiseText,
      ),
      numberColumn("SNR", measure("snr"), snrText),
      numberColumn("Cosine", measure("cosine"), cosineText),
      numberColumn("Largest error", measure("max_error"), (error) => real(error, 3)),
      {
        title: "Kernel",
        key: ({ cell }) => cell.step?.kernel ?? null,
        show: ({ cell }) => breakable(cell.step?.kernel),
        style: "wide",
      },
    ],
  });
}

/** @param {Against} against */
function unpairedTable({ unpaired, unpaired_count: total }) {
  const rows = unpaired.flatMap((side, at) => side.map((each) => ({ ...each, side: "AB"[at] })));
  /** @param {typeof rows[0]} row */
  const does = ({ computes }) => (computes === null ? null : computes ? "computes" : "moves data");
  return sortableTable({
    title: "Unpaired",
    rows,
    total,
    empty: "none",
    sort: ["In", 1],
    filter:
      () =>
      ({ side, step, kernel }) =>
        side === "A"
          ? !!state.matches?.has(/** @type {Cell} */ (cellAt(step)))
          : state.terms.every(
              ({ kind, text }) => kind === "text" && kernel?.toLowerCase().includes(text),
            ),
    columns: [
      { title: "In", key: ({ side }) => side, show: ({ side }) => side },
      numberColumn("Dispatch", ({ dispatch }) => dispatch ?? null, String),
      numberColumn(
        "Step",
        ({ step }) => step,
        (step, { side }) => (side === "A" ? stepLink(step, String(step)) : String(step)),
      ),
      { title: "Does", key: does, show: does },
      {
        title: "Kernel",
        key: ({ kernel }) => kernel ?? null,
        show: ({ kernel }) => breakable(kernel),
        style: "wide",
      },
    ],
  });
}

/** @param {Against} against */
export const againstCards = (against) => [
  comparisonCard(against),
  pairTable(against),
  against.unpaired_count > 0 && unpairedTable(against),
];
