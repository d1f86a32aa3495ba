// The verdicts of `--verify`: in the summary, the panel and a lane.

import { hasDispatch, info } from "./data.js";
import { stepsDispatch } from "./describe.js";
import { dim, h, joined, notice, part, stepLink } from "./dom.js";
import { count, plural } from "./format.js";
import { heatMap } from "./heat-map.js";
import { GUTTER } from "./plot.js";

/** From the worst to the best. @type {{ name: Verdict, tone: string, meaning: string }[]} */
const VERDICTS = [
  { name: "wrong", tone: "error", meaning: "It does not compute what its IR says." },
  {
    name: "suspect",
    tone: "warning",
    meaning: "It is far beyond the typical error, but some order of evaluation allows that.",
  },
  { name: "unchecked", tone: "dim", meaning: "It could not be judged, in whole or in part." },
  { name: "rounding", tone: "good", meaning: "It is within the typical error of its IR." },
  { name: "exact", tone: "good", meaning: "It equals what its IR gives, rounded." },
];

const VERDICT_ROW = 13;

/** @param {Cell["verdicts"]} counts */
const verdictsIn = (counts) => VERDICTS.filter(({ name }) => counts?.[name]);

/** `2 wrong, 45 exact`. @param {Cell["verdicts"]} counts @param {Verdicts["first"]} [first] */
const countsText = (counts, first) =>
  joined(
    verdictsIn(counts).map(({ name }) => {
      const [text, step] = [`${count(counts?.[name] ?? 0)} ${name}`, first?.[name]];
      return step === undefined ? text : stepLink(step, text);
    }),
  );

/** A mark for a cell that has not passed. @param {Cell} cell */
export function verdictMark({ verdicts }) {
  const [worst] = verdictsIn(verdicts);
  return worst && worst.tone !== "good" && h("span", { class: `mark ${worst.tone}` }, worst.name);
}

/** @param {Verdicts} verdicts */
export function verdictNotices({ counts, first, complete, failure, ...found }) {
  const judged = Object.values(counts).reduce((a, b) => a + b);
  const [worst] = verdictsIn(counts);
  const isClean =
    complete &&
    judged === info.dispatches &&
    worst?.tone === "good" &&
    found.first_overflow === null;
  const loose = found.unbounded_elements;
  const totals = [
    countsText(counts, first) || "none",
    judged < info.dispatches && `; ${count(info.dispatches - judged)} not verified`,
    !complete && "; the run is incomplete",
    loose > 0 && `; the error bound of ${plural(loose, "element")} is too wide to check anything`,
    ".",
  ];
  /** @param {string} tone @param {string} title @param {number | null} [step] */
  const lead = (tone, title, step) =>
    typeof step === "number" && notice(tone, title, "is ", stepsDispatch(step));
  return [
    lead("error", "First wrong", first.wrong),
    lead("error", "First index out of range", found.first_wild_index),
    lead("error", "First overflow", found.first_overflow),
    first.wrong === undefined && lead("warning", "First suspect", first.suspect),
    isClean
      ? notice("good", "Every dispatch computes what its IR says:", totals)
      : notice(counts.unchecked > 0 ? "warning" : "dim", "Verdicts:", totals),
    failure && notice("warning", "Verdicts:", `${failure}, so later dispatches are unchecked.`),
  ];
}

/** @param {Cell} cell */
export function verdictPart(cell) {
  const { step, verdicts, grounds = [] } = cell;
  const [worst] = verdictsIn(verdicts);
  if (!worst) return hasDispatch(cell) && part("Verdict", dim("Not verified."));
  if (!step) return part("Verdicts", h("p", {}, countsText(verdicts)));
  const isCut = grounds.length === 0 && worst.tone !== "good";
  return part(
    ["Verdict ", h("span", { class: `mark ${worst.tone}` }, worst.name)],
    dim(worst.meaning),
    grounds.map(({ lines, heat }) => [
      lines.map((line) => h("p", {}, line)),
      heat && heatMap(heat, { label: "Heat map of where it is wrong", marks: "wrong or suspect" }),
    ]),
    isCut && dim(`For the grounds, make the report with --step ${step.step}.`),
  );
}

/** A row for each verdict that there is. @param {Verdicts} verdicts @returns {Lane} */
export function verdictLane({ counts, first }) {
  const rows = verdictsIn(counts);
  const top = first.wrong === undefined ? 0 : 18;
  return {
    title: "Verdicts",
    note: "whether each dispatch computes what its IR says",
    height: top + Math.max(rows.length, 1) * VERDICT_ROW,
    draw(plot) {
      rows.forEach(({ name, tone }, row) => {
        const [y, height] = [top + row * VERDICT_ROW, VERDICT_ROW - 2];
        plot.margin(name, y + height / 2);
        plot.box("well", GUTTER, y, plot.width, height, 0.6);
        for (const { x, width, cells } of plot.columns) {
          if (!cells.some(({ verdicts }) => verdicts?.[name])) continue;
          const passes = tone === "good";
          const shown = width > 4 ? width - 1 : Math.max(width, passes ? 1 : 3);
          plot.box(tone, x, y, shown, height, passes ? 0.45 : 1);
        }
      });
    },
    drawFlag(plot) {
      if (first.wrong !== undefined) plot.flag(first.wrong, "first wrong", "error", top);
    },
    tip: ({ verdicts, step }) => (step ? verdictsIn(verdicts)[0]?.name : countsText(verdicts)),
  };
}
