// The data flow: what a step's operands come from, where its results go, and all that it reaches.
//
// Which step wrote what is decided in Rust. Groups of steps have no such edges, so a path ends there.

import { cellAt, cells, info } from "./data.js";
import { kindText } from "./describe.js";
import { code, dim, h, joined, MAX_LINES, part, stepLink } from "./dom.js";
import { count, plural, shortName, spanText } from "./format.js";
import { bufferLink } from "./search.js";
import { state } from "./state.js";

/** The most operands and results that are listed. */
const MAX_TENSORS = 256;

/** For each step, the steps that read it and which of its results. @type {Map<number, Writer[]>} */
const readers = new Map();
for (const { step } of cells) {
  for (const [writer, write] of step?.writers?.flat() ?? []) {
    if (!readers.has(writer)) readers.set(writer, []);
    readers.get(writer)?.push([step?.step ?? 0, write]);
  }
}

/** @param {Writer[]} [edges] */
const stepsOf = (edges = []) => [...new Set(edges.map(([step]) => step))];

/** @param {number} step */
export const writersOf = (step) => stepsOf(cellAt(step)?.step?.writers?.flat());

/** @param {number} step */
export const readersOf = (step) => stepsOf(readers.get(step));

/** @param {number} start @param {(step: number) => number[]} neighbours */
function reachedFrom(start, neighbours) {
  const reached = new Set(neighbours(start));
  // Iterating over a set includes what is added on the way.
  for (const step of reached) for (const next of neighbours(step)) reached.add(next);
  return new Set([...reached].map(cellAt));
}

/** @type {{ step: number, upstream: Set<Cell | undefined>, downstream: Set<Cell | undefined> }} */
let lastReach = { step: -1, upstream: new Set(), downstream: new Set() };

/** The cells whose data reaches the selected step, and those that its data reaches. */
export function selectedReach() {
  const { step } = state;
  if (lastReach.step !== step) {
    const [upstream, downstream] = [writersOf, readersOf].map((next) => reachedFrom(step, next));
    lastReach = { step, upstream, downstream };
  }
  return lastReach;
}

/** How a cell stands to the selected step, for a list. @param {Cell} cell */
export function flowMark(cell) {
  const { upstream, downstream } = selectedReach();
  const text = upstream.has(cell) ? "↑ upstream" : downstream.has(cell) && "↓ downstream";
  return text && h("span", { class: "flow-mark" }, text);
}

/** `dispatch 16 matmul_128x384`, `step 12 host write`. @param {number} at */
function neighbour(at) {
  const cell = /** @type {Cell} */ (cellAt(at));
  const { kernel, writes } = cell.step ?? {};
  if (kernel === undefined) return [stepLink(at), " ", dim(kindText(cell))];
  const name = h("span", { class: "dim", title: kernel }, shortName(kernel));
  return [stepLink(at, kindText(cell)), !writes && " (perhaps)", " ", name];
}

/** @param {string} word @param {number[]} steps @param {string} none */
function neighbours(word, steps, none) {
  const rest = steps.length - MAX_LINES;
  const lines = [
    ...steps.slice(0, MAX_LINES).map((at) => [dim(word), " ", neighbour(at)]),
    steps.length === 0 && dim(none),
    rest > 0 && dim(`and ${count(rest)} more`),
  ];
  return lines.map((line) => line && h("p", { class: "neighbour" }, line));
}

/** @param {string} title @param {StepTensor[]} tensors @param {(index: number) => Child} links */
function tensorPart(title, tensors, links) {
  const items = tensors.slice(0, MAX_TENSORS).map((tensor, index) => {
    const { shape, dtype, tiling, parameter, buffer } = tensor;
    const type = h("b", {}, code([...shape, dtype].join("x")), tiling && dim(" tiled"));
    const heading = h("p", { class: "tensor" }, type, bufferLink(buffer, spanText(tensor)));
    return h("li", {}, heading, parameter && h("p", {}, code(parameter)), links(index));
  });
  const rest = tensors.length - items.length;
  const list = h("ol", { class: "tensors", start: "0" }, items);
  return tensors.length > 0 && part(title, list, rest > 0 && dim(`and ${count(rest)} more`));
}

/** @param {Step} step */
export function flowParts({ step, kernel, reads, writes, writers = [], source, target }) {
  const isAggregated = cells.length < info.steps;
  const unread = isAggregated ? "read by no step that is here in full" : "read by no later step";
  const unwritten = "written by no earlier step";
  const readBy = (/** @type {Writer[]} */ edges) => neighbours("to", stepsOf(edges), unread);
  const edges = readers.get(step) ?? [];
  const { upstream, downstream } = selectedReach();
  const reach = joined([
    `${isAggregated ? "At least " : ""}${plural(upstream.size, "step")} upstream`,
    `${count(downstream.size)} downstream`,
    isAggregated && "since paths end at aggregated steps",
  ]);
  if (reads && writes) {
    return [
      tensorPart("Operands", reads, (at) => neighbours("from", stepsOf(writers[at]), unwritten)),
      tensorPart("Results", writes, (at) => readBy(edges.filter(([, write]) => write === at))),
      part(null, dim(reach, ".")),
    ];
  }
  const isGuessed = kernel !== undefined;
  return (
    (isGuessed || source || target) &&
    part(
      "Data flow",
      isGuessed && dim("The IR does not give its tensors, so it may use all of its bindings."),
      (isGuessed || source) && h("div", {}, neighbours("from", writersOf(step), unwritten)),
      (isGuessed || target) && h("div", {}, readBy(edges)),
      dim(reach, "."),
    )
  );
}
