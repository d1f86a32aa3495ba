// The steps, or those that match the search, a line each. Only the lines in sight exist.

import { cells, indexAt, info } from "./data.js";
import { cellText } from "./describe.js";
import { card, code, fill, h, keyed } from "./dom.js";
import { count, words } from "./format.js";
import { partFill } from "./palette.js";
import { clamp, on, select, state } from "./state.js";

/** As in parts.css. */
const LINE_HEIGHT = 26;
const LINES_IN_SIGHT = 12;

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
    keyed(partFill(cell.parts[0]), words(cell.step?.kind ?? "group")),
    code(cellText(cell).slice(0, 400)),
  );
  line.addEventListener("click", () => select(cell.start));
  return line;
}

export function stepList() {
  const [note, lines] = [h("span", {}), h("div", {})];
  const box = h(
    "div",
    { class: "scroll", role: "listbox", tabindex: "0", "aria-label": "Steps" },
    lines,
  );
  box.style.setProperty("--digits", `${String(info.steps).length + 1.5}ch`);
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
    fill(note, state.matches && `${count(listed.length)} matching, of `, count(info.steps));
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
    listed = state.matches ? [...state.matches] : cells;
    reveal();
  });
  return card("steps", "Steps", note, box);
}
