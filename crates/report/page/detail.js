// The panel about the selected step.

import { againstPart } from "./against.js";
import { cellAt, data, findingsIn, formatsOf, scopesAt } from "./data.js";
import {
  cellTitle,
  deviceText,
  faultMark,
  fileText,
  findingText,
  kindText,
  partText,
  rangeText,
} from "./describe.js";
import { breakable, button, byId, code, dim, facts, fill, h, joined, keyed, part } from "./dom.js";
import { flowParts } from "./flow.js";
import { count, real, shellWord, size, sourceText, spanText } from "./format.js";
import { heatMap } from "./heat-map.js";
import { irPart } from "./kernel-ir.js";
import { layerPart } from "./layers.js";
import { partFill } from "./palette.js";
import { bufferLink } from "./search.js";
import { on, selectNext, state } from "./state.js";
import { timeText } from "./time.js";
import { verdictPart } from "./verdicts.js";

/** The most bindings and constants that are listed. */
const MAX_ARGUMENTS = 256;

/** @param {string} name */
const fileWord = (name) => (name === "standard input" ? "FILE" : shellWord(name));

/** The flags that make another report measure what this one does. */
function measuringFlags() {
  const { values, against } = data;
  const given = ["atol", "rtol"].flatMap((flag, at) => {
    const value = against?.given[at] ?? null;
    return value === null ? [] : `--${flag} ${value}`;
  });
  return [
    values ? "--values" : [],
    data.time ? "--time" : [],
    data.verify ? "--verify" : [],
    data.reference ? `--reference ${shellWord(data.reference.name)}` : [],
    against ? `--against ${fileWord(against.name)}` : [],
    given,
  ].flat();
}

/** Lines break between flags only. @param {string} command @param {string[]} flags */
function commandLine(command, ...flags) {
  const pieces = [`halscope ${command}`, fileWord(data.name), ...flags];
  return h(
    "code",
    { class: "command" },
    joined(
      pieces.map((piece) => h("span", {}, piece)),
      " ",
    ),
  );
}

/** @param {Span | null | undefined} span */
const spanFact = (span) =>
  span && [bufferLink(span.buffer, spanText(span)), " ", dim(size(span.length))];

/**
 * @template Item
 * @param {string} title @param {Item[] | undefined} items
 * @param {(item: Item, index: number) => Child[]} row
 */
function numbered(title, items, row) {
  if (!items?.length) return null;
  const rows = items.slice(0, MAX_ARGUMENTS).map((item, index) => {
    const shown = [dim(String(index)), ...row(item, index)];
    return h(
      "tr",
      {},
      shown.map((child) => h("td", {}, child)),
    );
  });
  const rest = items.length - rows.length;
  return part(title, h("table", {}, rows), rest > 0 && dim(`and ${count(rest)} more`));
}

/** @param {Cell} cell @param {Step} step */
function stepParts(cell, step) {
  const { source_line: source, workgroup_size: threads } = step;
  const record = step.submission === null || step.submission === step.record;
  const about = facts([
    ["Kernel", step.kernel && keyed(partFill(cell.parts[0]), breakable(step.kernel))],
    ["Source", source && h("span", { title: source.file }, breakable(sourceText(source)))],
    ["Time", data.time && timeText(data.time, cell)],
    ["Workgroups", step.workgroups?.join(" × ")],
    ["Workgroups in", spanFact(step.workgroups_from)],
    ["Threads", threads?.some((each) => each > 1) && threads.join(" × ")],
    ["Buffer", step.buffer !== undefined && [bufferLink(step.buffer), ` ${size(step.size ?? 0)}`]],
    ["Memory", step.memory_type?.join(", ")],
    ["File", step.file && code(fileText(step.file))],
    ["From", spanFact(step.source)],
    ["To", spanFact(step.target)],
    ["Pattern", step.pattern && code(step.pattern)],
    ["Device", [`${step.device} `, dim(formatsOf(step.device).slice(0, 3).join(", "))]],
    ["Scope", scopesAt(step.step).join(" › ")],
    ["Record", [String(step.record), !record && dim(`, submitted by ${step.submission}`)]],
    ["Live memory", size(cell.live)],
  ]);
  return [
    part(null, about),
    measuredParts(cell),
    data.ir && [flowParts(step), irPart(data.ir, step)],
    numbered("Bindings", step.bindings, (span, index) => {
      const readOnly = cell.read_only?.[index] ?? null;
      const access = readOnly !== null && dim(readOnly ? "read-only" : "writable");
      return [bufferLink(span.buffer, spanText(span)), size(span.length), access];
    }),
    numbered("Constants", step.constants, (word) => [
      code(String(word)),
      code(dim(`0x${word.toString(16).padStart(8, "0")}`)),
    ]),
    step.dispatch !== undefined &&
      (data.info.can_replay || data.values !== null) &&
      part(
        "Reproduce it alone",
        commandLine("isolate", `--dispatch ${step.dispatch}`, "-o one.ireereplay"),
      ),
  ];
}

/** @param {Cell} cell */
function groupParts(cell) {
  const steps = `--step ${cell.start}..${cell.end}`;
  const counted = cell.parts.map((each) => keyed(partFill(each), partText(each)));
  return [
    part(
      null,
      counted,
      facts([
        ["Time", data.time && timeText(data.time, cell)],
        ["Live memory", `up to ${size(cell.live)}`],
      ]),
    ),
    measuredParts(cell),
    part(
      "See each step",
      dim("These steps are aggregated to keep the report small."),
      commandLine("steps", steps),
      commandLine("report", steps, ...measuringFlags(), "-o part.html"),
    ),
  ];
}

/** @param {Cell} cell */
function measuredParts(cell) {
  const { step, range, writes } = cell;
  return [
    data.verify && verdictPart(cell),
    data.reference && layerPart(data.reference, cell),
    data.against && againstPart(data.against, cell),
    writes?.length === 0 && part("Values", dim("No write was seen.")),
    writes?.map(writePart) ??
      (range &&
        part(
          "Values",
          h("p", {}, rangeText(range)),
          step && dim(`For a heat map, make the report with --step ${step.step}.`),
        )),
  ];
}

/** @param {Write} write */
const writePart = (write) =>
  part(
    ["Wrote ", code(write.type), dim("to ", code(spanText(write)))],
    h("p", {}, rangeText(write), write.mean !== null && dim(`, mean ${real(write.mean)}`)),
    write.note && dim(write.note),
    write.heat && heatMap(write.heat, { label: `Heat map of ${write.type}`, range: write }),
  );

export function startDetail() {
  const [title, kind, body] = [h("h2", {}), h("p", { class: "dim" }), h("div", { class: "parts" })];
  const copy = button("Copy link", async () => {
    const link = new URL(`#step=${state.step}`, location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      copy.textContent = "Copied";
    } catch {
      prompt("The link to this step", link);
    }
  });
  // A page in a notebook's frame has no address.
  copy.hidden = !/^(file|https?):$/.test(location.protocol);
  const fold = button(
    "Hide",
    () => {
      fold.textContent = byId("detail").classList.toggle("folded") ? "Show" : "Hide";
    },
    { class: "fold" },
  );
  const buttons = h(
    "div",
    { class: "buttons" },
    button("←", () => selectNext(-1), { "aria-label": "Previous step" }),
    button("→", () => selectNext(1), { "aria-label": "Next step" }),
    copy,
    fold,
  );
  fill(
    byId("detail"),
    h("header", {}, h("div", {}, title, kind), buttons),
    h("div", { id: "astray", role: "alert" }),
    body,
  );

  on(["select", "theme"], () => {
    const cell = cellAt(state.step);
    if (!cell) return;
    const { step } = cell;
    copy.textContent = "Copy link";
    fill(title, cellTitle(cell));
    fill(kind, kindText(cell), " on ", deviceText(cell), " ", faultMark(cell));
    const findings = findingsIn(cell).map((finding) =>
      part(h("span", { class: finding.severity }, finding.code), h("p", {}, findingText(finding))),
    );
    fill(body, findings, step ? stepParts(cell, step) : groupParts(cell));
  });
}
