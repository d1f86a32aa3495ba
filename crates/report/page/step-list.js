// The steps, or those that match the search, a line each. Only the lines in sight exist.

import { cells, data, indexAt, info } from "./data.js";
import { cellText, deviceText, faultMark, kindText } from "./describe.js";
import { card, code, dim, fill, h, keyed } from "./dom.js";
import { flowMark } from "./flow.js";
import { count } from "./format.js";
import { partFill } from "./palette.js";
import { listedCells, matchText } from "./search.js";
import { clamp, on, select, state } from "./state.js";
import { verdictMark } from "./verdicts.js";

/** As in parts.css. */
const LINE_HEIGHT = 26;
const LINES_IN_SIGHT = 12;

/** How much of a group matches the search. @param {Cell} cell */
function groupMatch(cell) {
  const steps = cell.step ? undefined : state.matches?.get(cell)?.steps;
  const text = steps ? `${count(steps)} matching` : "not searched";
  return steps !== undefined && h("span", { class: "mark dim" }, text);
}

/** @param {Cell} cell @param {number} position @param {number} lines */
function stepLine(cell, position, lines) {
  const line = h(
    "div",
    {
      id: `line-${cell.start}`,
      role: "option",
      "aria-selected": String(cell.start <= state.step && state.step < cell.end),
      "aria-posinset": String(position + 1),
      "aria-setsize": String(lines),
    },
    h("span", { class: "number" }, String(cell.start), !cell.step && ".."),
    keyed(partFill(cell.parts[0]), cell.step ? kindText(cell) : "group"),
    dim(deviceText(cell)),
    faultMark(cell),
    data.verify && verdictMark(cell),
    data.ir && flowMark(cell),
    groupMatch(cell),
    code(cellText(cell).slice(0, 400)),
  );
  line.addEventListener("click", () => select(cell.start));
  return line;
}

export function stepList() {
  const [note, lines] = [h("span", {}, count(info.steps)), h("div", {})];
  const box = h(
    "div",
    { class: "scroll", role: "listbox", tabindex: "0", "aria-label": "Steps" },
    lines,
  );
  box.style.setProperty("--digits", `${String(info.steps).length + 1.5}ch`);
  box.style.setProperty("--kind", `${Math.max(String(info.dispatches).length + 11, 13)}ch`);
  let listed = cells;

  function show() {
    const first = clamp(Math.floor(box.scrollTop / LINE_HEIGHT) - LINES_IN_SIGHT, 0, listed.length);
    const near = listed.slice(first, first + 3 * LINES_IN_SIGHT);
    lines.style.paddingTop = `${first * LINE_HEIGHT}px`;
    fill(
      lines,
      near.map((cell, at) => stepLine(cell, first + at, listed.length)),
    );
    box.setAttribute(
      "aria-activedescendant",
      lines.querySelector("[aria-selected=true]")?.id ?? "",
    );
  }

  function reveal() {
    lines.style.paddingTop = "0";
    lines.style.height = `${listed.length * LINE_HEIGHT}px`;
    box.hidden = listed.length === 0;
    const top = indexAt(listed, state.step) * LINE_HEIGHT;
    if (top < box.scrollTop || top + LINE_HEIGHT > box.scrollTop + box.clientHeight) {
      box.scrollTop = top - (LINES_IN_SIGHT / 2) * LINE_HEIGHT;
    }
    show();
  }

  box.addEventListener("scroll", show);
  box.addEventListener("keydown", (event) => {
    const jumps = { ArrowUp: -1, ArrowDown: 1, PageUp: -LINES_IN_SIGHT, PageDown: LINES_IN_SIGHT };
    const jump = new Map(Object.entries(jumps)).get(event.key);
    if (jump === undefined) return;
    event.preventDefault();
    const at = indexAt(listed, state.step);
    // If the selected step is not listed, `at` is the next line already.
    const from = jump > 0 && listed[at]?.start > state.step ? at - 1 : at;
    select(listed[clamp(from + jump, 0, listed.length - 1)].start);
  });
  on(["select"], reveal);
  on(["search"], () => {
    listed = listedCells();
    const isPartial = [...(state.matches?.values() ?? [])].some(({ steps }) => steps === null);
    const why = ". Those are aggregated and may hold more; selecting one says how to see its steps";
    fill(note, state.matches ? matchText() : count(info.steps), isPartial && why);
    reveal();
  });
  return card("steps", "Steps", note, box);
}
