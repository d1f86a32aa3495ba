// The tables of findings, kernels and buffers.

import { cells, data, info, isLive } from "./data.js";
import { findingText, placeLink } from "./describe.js";
import { code, dim, h, keyed, stepLink } from "./dom.js";
import { count, real, size, sourceText } from "./format.js";
import { kernelFill } from "./palette.js";
import { bufferLink, isSought } from "./search.js";
import { state } from "./state.js";
import { sortableTable } from "./table.js";

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number | null} key
 * @param {(value: number) => Child} format
 * @returns {TableColumn<Row>}
 */
function numberColumn(title, key, format = count) {
  const show = (/** @type {Row} */ row) => {
    const value = key(row);
    return value === null ? dim("–") : format(value);
  };
  return { title, key, show, style: "number" };
}

/** @param {number} step */
const stepNumber = (step) => stepLink(step, String(step));

export const findingTable = () =>
  sortableTable({
    title: "Findings",
    rows: data.findings,
    total: data.errors + data.warnings,
    empty: data.totals.files > 0 ? "none; the contents of files are not checked" : "none",
    sort: ["Where", 1],
    matches: ({ code, severity, message }) => isSought(`${severity} ${code} ${message}`),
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

export function kernelTable() {
  const rows = data.kernels.map((kernel, index) => ({
    ...kernel,
    fill: kernelFill(index),
    source: kernel.source_line && sourceText(kernel.source_line),
    magnitude: /** @type {number | null} */ (null),
    error: /** @type {number | null} */ (null),
  }));
  for (const { step, parts, range, error } of cells) {
    const row = step && rows[parts[0][2] ?? -1];
    if (!row) continue;
    if (range && range.min !== null && range.max !== null) {
      row.magnitude = Math.max(row.magnitude ?? 0, -range.min, range.max);
    }
    if (error) row.error = Math.max(row.error ?? 0, error.largest ?? Infinity);
  }
  // Of aggregated steps it is not known which kernel wrote what.
  const complete = cells.every(({ step }) => step);
  const manyFormats = new Set(rows.map(({ format }) => format)).size > 1;
  return sortableTable({
    title: "Kernels",
    rows,
    total: data.totals.kernels,
    empty: "nothing is dispatched",
    sort: ["Dispatches", -1],
    matches: ({ name, source }) => isSought(`${name} ${source ?? ""}`),
    columns: [
      {
        title: "Name",
        key: ({ name }) => name,
        show: ({ name, fill, first_step }) => keyed(fill, stepLink(first_step, code(name))),
        style: "wide",
      },
      numberColumn("Dispatches", (row) => row.dispatches),
      numberColumn("Workgroups", (row) => row.workgroups),
      numberColumn("Registers", (row) => row.registers),
      numberColumn("Shared", (row) => row.shared_memory || null, size),
      numberColumn("Largest value", (row) => (complete ? row.magnitude : null), real),
      numberColumn("Largest error", (row) => (complete ? row.error : null), real),
      numberColumn("First step", (row) => row.first_step, stepNumber),
      {
        title: "Format",
        key: (row) => (manyFormats ? row.format : null),
        show: (row) => row.format,
      },
      { title: "Source", key: (row) => row.source, show: (row) => code(dim(row.source)) },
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

export const bufferTable = () =>
  sortableTable({
    title: "Buffers",
    rows: data.buffers,
    total: data.totals.buffers,
    empty: "nothing is allocated",
    sort: ["Size", -1],
    matches: ({ id }) => state.terms.every((term) => term === `b${id}`),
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
