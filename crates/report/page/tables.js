// The tables of findings, kernels and buffers.

import { buffersOf, cells, data, info, isLive } from "./data.js";
import { faultMark, findingText, placeLink } from "./describe.js";
import { breakable, code, dim, h, keyed, stepLink } from "./dom.js";
import { real, size, sourceText } from "./format.js";
import { kernelFill } from "./palette.js";
import { findingTest, holds } from "./query.js";
import { bufferLink, listedCells } from "./search.js";
import { state } from "./state.js";
import { numberColumn, sortableTable } from "./table.js";
import { timeColumns } from "./time.js";

/** @param {number} step */
const stepNumber = (step) => stepLink(step, String(step));

export const findingTable = () =>
  sortableTable({
    title: "Findings",
    rows: data.findings,
    total: data.errors + data.warnings,
    empty: data.totals.files > 0 ? "none; the contents of files are not checked" : "none",
    sort: ["Where", 1],
    filter: () => findingTest(state.terms),
    columns: [
      {
        title: "Severity",
        key: ({ severity }) => severity,
        show: ({ severity }) => h("span", { class: severity }, severity),
      },
      { title: "Code", key: (finding) => finding.code, show: (finding) => code(finding.code) },
      { title: "Where", key: ({ record }) => record, show: (row) => placeLink(row) },
      { title: "Message", key: ({ message }) => message, show: findingText, style: "wide" },
    ],
  });

/** A kernel's value or error of the largest magnitude, and the step that has it.
 * @typedef {{ value: number, step: number } | null} Extreme */

/** @param {Extreme} extreme @param {number | null | undefined} value @param {number} step */
const moreExtreme = (extreme, value, step) =>
  typeof value === "number" && (!extreme || Math.abs(value) > Math.abs(extreme.value))
    ? { value, step }
    : extreme;

/**
 * @template Row
 * @param {string} title @param {(row: Row) => Extreme} of
 * @returns {TableColumn<Row>}
 */
const extremeColumn = (title, of) => ({
  title,
  key: (row) => (of(row) ? Math.abs(of(row)?.value ?? 0) : null),
  show(row) {
    const extreme = of(row);
    return extreme ? stepLink(extreme.step, real(extreme.value)) : dim("–");
  },
  style: "number",
});

export function kernelTable() {
  const rows = data.kernels.map((kernel, index) => ({
    ...kernel,
    index,
    source: kernel.source_line && sourceText(kernel.source_line),
    value: /** @type {Extreme} */ (null),
    error: /** @type {Extreme} */ (null),
    firstFault: /** @type {Cell | null} */ (null),
  }));
  // Of aggregated steps it is not known which kernel wrote what.
  for (const cell of cells.every(({ step }) => step) ? cells : []) {
    const { start, parts, range, error } = cell;
    const row = rows[parts[0][2] ?? -1];
    if (!row) continue;
    row.value = moreExtreme(moreExtreme(row.value, range?.max, start), range?.min, start);
    row.error = moreExtreme(row.error, error && (error.largest ?? Infinity), start);
    if (range?.nan ? !row.firstFault?.range?.nan : range?.inf && !row.firstFault)
      row.firstFault = cell;
  }
  const manyFormats = new Set(rows.map(({ format }) => format)).size > 1;
  return sortableTable({
    title: "Kernels",
    rows,
    total: data.totals.kernels,
    empty: "nothing is dispatched",
    sort: [data.time ? "Time" : "Dispatches", -1],
    filter() {
      const parts = [...(state.matches?.values() ?? [])].flatMap((match) => match.parts);
      const found = new Set(parts.map(([, , row]) => row));
      return ({ index }) => found.has(index);
    },
    columns: [
      {
        title: "Name",
        key: ({ name }) => name,
        show: ({ name, index, first_step, firstFault }) =>
          keyed(kernelFill(index), [
            stepLink(first_step, breakable(name)),
            firstFault && [" ", stepLink(firstFault.start, faultMark(firstFault))],
          ]),
        style: "wide",
      },
      ...(data.time ? timeColumns(data.time) : []),
      numberColumn("Dispatches", (row) => row.dispatches),
      numberColumn("Workgroups", (row) => row.workgroups),
      numberColumn("Registers", (row) => row.registers),
      numberColumn("Shared", (row) => row.shared_memory || null, size),
      extremeColumn("Largest value", (row) => row.value),
      extremeColumn("Largest error", (row) => row.error),
      numberColumn("First step", (row) => row.first_step, stepNumber),
      {
        title: "Format",
        key: (row) => (manyFormats ? row.format : null),
        show: (row) => row.format,
      },
      {
        title: "Source",
        key: (row) => row.source,
        show: ({ source }) => source && h("code", { class: "clipped dim", title: source }, source),
      },
    ],
  });
}

/** @param {Lifetime} buffer */
const stepsLived = ({ allocated, released }) => (released ?? info.steps) - allocated;

/** @param {Lifetime} buffer */
function lifetimeBar(buffer) {
  const bar = h("div", {});
  bar.style.marginLeft = `${(100 * buffer.allocated) / info.steps}%`;
  bar.style.width = `${(100 * stepsLived(buffer)) / info.steps}%`;
  const label = `${stepsLived(buffer)} steps`;
  return h("div", { class: "lifetime", role: "img", "aria-label": label, title: label }, bar);
}

/** @param {Lifetime} buffer */
const atPeak = (buffer) => isLive(buffer, info.peak_step ?? -1);

/** The buffers that the search names, or else those of the steps that it finds.
 * @returns {(buffer: Lifetime) => boolean} */
function bufferTest() {
  const named = state.terms.filter(({ kind }) => kind === "buffer");
  if (named.length > 0) return ({ id }) => named.some((term) => holds(term, id));
  const involved = new Set(listedCells().flatMap(({ step }) => (step ? buffersOf(step) : [])));
  return ({ id }) => involved.has(id);
}

export const bufferTable = () =>
  sortableTable({
    title: "Buffers",
    rows: data.buffers,
    total: data.totals.buffers,
    empty: "nothing is allocated",
    sort: ["Size", -1],
    filter: bufferTest,
    columns: [
      { title: "Buffer", key: ({ id }) => id, show: ({ id }) => bufferLink(id) },
      numberColumn("Size", (buffer) => buffer.size, size),
      numberColumn("Allocated", (buffer) => buffer.allocated, stepNumber),
      numberColumn("Released", (buffer) => buffer.released, stepNumber),
      {
        title: "At peak",
        key: (row) => Number(!atPeak(row)),
        show: (row) => atPeak(row) && "live",
      },
      { title: "Lifetime", key: stepsLived, show: lifetimeBar, style: "wide" },
    ],
  });
