// The top of the page: the main figures, and what the reader should look at first.

import { againstNotices } from "./against.js";
import { cells, data, info } from "./data.js";
import { findingText, placeLink, stepsDispatch } from "./describe.js";
import { code, h, joined, notice, stepLink } from "./dom.js";
import { count, plural, size } from "./format.js";
import { layerNotices } from "./layers.js";
import { timeNotices } from "./time.js";
import { verdictNotices } from "./verdicts.js";

/** @param {string} label @param {string} value @param {Child} note */
const figure = (label, value, note, tone = "") =>
  h(
    "div",
    {},
    h("dt", {}, label),
    h("dd", {}, h("strong", { class: tone }, value), h("small", {}, note)),
  );

function figures() {
  const { errors, warnings, totals } = data;
  const moved = Object.values(info.transfers);
  const sum = (/** @type {keyof Sum} */ key) => moved.reduce((all, each) => all + each[key], 0);
  const peak = info.peak_step !== null && ["at most, at ", stepLink(info.peak_step)];
  const verdict = `${plural(errors, "error")}, ${plural(warnings, "warning")}`;
  const tone = errors > 0 ? "error" : warnings > 0 ? "warning" : "good";
  return h(
    "dl",
    { class: "card figures" },
    figure("Steps", count(info.steps), `on ${plural(totals.devices, "device")}`),
    figure("Dispatches", count(info.dispatches), `of ${plural(totals.kernels, "kernel")}`),
    figure("Transfers", size(sum("bytes")), `in ${plural(sum("count"), "step")}`),
    figure("Peak memory", size(info.peak_bytes), peak),
    figure("Findings", errors + warnings > 0 ? count(errors + warnings) : "None", verdict, tone),
    figure("Capture", size(info.size), `${plural(info.records, "record")}, format ${info.version}`),
  );
}

/** @param {Values} values */
function valueNotices({ first_nan: nan, first_inf: inf, notes }) {
  const infFirst = inf !== null && inf < (nan ?? Infinity);
  return [
    infFirst && notice("warning", "First infinity", "is written by ", stepsDispatch(inf)),
    nan !== null && notice("error", "First NaN", "is written by ", stepsDispatch(nan)),
    notes.map((note) => notice("warning", "Values:", note)),
    (nan ?? inf) === null &&
      notes.length === 0 &&
      notice("good", "No NaN or infinity", "is written by any dispatch."),
  ];
}

function aggregationNotice() {
  const inFull = cells.filter(({ step }) => step).length;
  return (
    inFull < info.steps &&
    notice(
      "dim",
      "Aggregated.",
      `To stay small, this report has ${count(inFull)} of the ${count(info.steps)} steps in full, `,
      `and counts the others in ${plural(cells.length - inFull, "group")}. `,
      "Totals, the peak and the findings cover every step.",
    )
  );
}

/** @param {NonNullable<Info["failed_calls"]>} failed */
const failedNotice = ({ count: times, record, operation, status }) =>
  notice(
    "warning",
    plural(times, "failed call"),
    times > 1 ? "of which the last, " : "to ",
    code(operation),
    ` at record ${record}, returned ${status}. Replay skips failed calls.`,
  );

/** The first error. @param {Finding} error */
function errorNotice(error) {
  const more = data.errors > 1 && `${plural(data.errors - 1, "more error")} below`;
  // Damage opens its message with its code and its place.
  const text = error.message.startsWith(`${error.code} at `)
    ? error.message.slice(error.code.length + 1)
    : ["at ", placeLink(error), ": ", findingText(error)];
  return notice("error", error.code, joined([text, more], "; "));
}

export function summary() {
  const error = data.findings.find(({ severity }) => severity === "error");
  return [
    figures(),
    error && errorNotice(error),
    info.failed_calls && failedNotice(info.failed_calls),
    data.missing.map(([what, why]) => notice("warning", `No ${what}:`, why)),
    data.verify && verdictNotices(data.verify),
    data.reference && layerNotices(data.reference),
    data.against && againstNotices(data.against),
    data.values && valueNotices(data.values),
    data.time && timeNotices(data.time),
    aggregationNotice(),
    info.steps === 0 && notice("dim", "No steps.", "Nothing in this capture touches memory."),
  ];
}
