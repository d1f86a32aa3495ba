// What the words of a search ask for, and which cells answer.
//
// This is hard because a group of steps is only counted: by device, kind and kernel, and for a few
// buffers. So a test may not know, and a count must never pass for complete when it is not.

import {
  buffersOf,
  cells,
  data,
  dispatchesOf,
  indexAt,
  info,
  scopeName,
  scopesAt,
} from "./data.js";
import { sourceText, words } from "./format.js";
import { layersIn } from "./layer-names.js";

const NUMBER = String.raw`\d{1,3}(?:,\d{3})+|\d+`;
const NOUN = "(step|dispatch|device|buffer)s?[ =]+[#b]?|([#b])";
const TERM = new RegExp(
  String.raw`\(?(?:${NOUN})?(${NUMBER})(?:\.\.(${NUMBER}))?[),]*(?!\S)|(?:kernel +)?(\S+?),?(?!\S)`,
  "g",
);

/** @param {string} query @returns {Term[]} */
export function termsOf(query) {
  return [...query.toLowerCase().matchAll(TERM)].map(([, noun, sign, from, to, word]) => {
    const text = word ?? from.replaceAll(",", "");
    const start = Number(text);
    const end = to ? Number(to.replaceAll(",", "")) : start + 1;
    const named = noun ?? { "#": "dispatch", b: "buffer" }[sign] ?? (to ? "step" : "number");
    const kind = word ? (data.values && /^(nan|inf)$/.test(word) ? word : "text") : named;
    return { kind: /** @type {Term["kind"]} */ (kind), text, start, end };
  });
}

/** @param {Stretch} a @param {Stretch} b */
const overlap = (a, b) => Math.max(Math.min(a.end, b.end) - Math.max(a.start, b.start), 0);

/** @param {Stretch} stretch @param {number} number */
export const holds = ({ start, end }, number) => start <= number && number < end;

/** Whether `all` steps match, if `some` of them do. @param {number} some @param {number} all */
const allOrNone = (some, all) => (some === 0 ? false : some === all || null);

/** @type {Map<Step, string>} */
const searchable = new Map();

/** @param {Step} step */
function namesOf(step) {
  let text = searchable.get(step);
  if (text === undefined) {
    const { kind, kernel, source_line: source, scope, file } = step;
    const scopes = scope === null ? [] : [scope, ...scopesAt(step.step)];
    const names = [kind, words(kind), kernel, source && sourceText(source), file?.path, ...scopes];
    text = names.join("\n").toLowerCase();
    searchable.set(step, text);
  }
  return text;
}

/** @param {Term} term @returns {Matcher} */
function textMatcher({ text }) {
  const isIn = (/** @type {string | null} */ name) => !!name?.toLowerCase().includes(text);
  const named = data.kernels.map(({ name }) => isIn(name));
  // One kernel can serve several lines, and a group does not say which.
  const onLine = new Set(
    cells
      .filter(({ step }) => step?.source_line && isIn(sourceText(step.source_line)))
      .map(({ parts }) => parts[0][2]),
  );
  const isUnseenLine = onLine.size === 0 && /:\d/.test(text);
  const inFile = info.files.some(({ path }) => isIn(path));
  const inScope = info.scopes.some(({ name }) => isIn(name));

  /** @param {Cell} group */
  function scopeVerdict(group) {
    const bars = data.scopes
      .flatMap((level) => level.slice(indexAt(level, group.start), indexAt(level, group.end) + 1))
      .filter((bar) => overlap(bar, group) > 0 && (bar.name === null || isIn(scopeName(bar))));
    const covers = (/** @type {ScopeBar} */ bar) =>
      bar.count === 1 && bar.name !== null && overlap(bar, group) === group.end - group.start;
    return bars.length > 0 && (bars.some(covers) || null);
  }

  return {
    test(cell, [, kind, row]) {
      const isMeasured =
        layersIn(cell).some(({ name }) => isIn(name)) || Object.hasOwn(cell.verdicts ?? {}, text);
      if (cell.step) return isMeasured || namesOf(cell.step).includes(text);
      if (isIn(kind) || isIn(words(kind)) || named[row ?? -1]) return true;
      const mayMatch =
        kind === "dispatch"
          ? isMeasured || row === null || onLine.has(row) || isUnseenLine
          : inFile && kind.startsWith("file");
      const scoped = inScope && scopeVerdict(cell);
      return scoped || (mayMatch ? null : scoped);
    },
  };
}

/** @param {Term} term @returns {Matcher} */
function stepMatcher(term) {
  const count = (/** @type {Cell} */ cell) => overlap(term, cell);
  return { test: (cell) => allOrNone(count(cell), cell.end - cell.start), count };
}

/** @param {"nan" | "inf"} special @returns {() => Matcher} */
const specialMatcher = (special) => () => ({
  test: ({ range, step }, [, kind]) =>
    kind === "dispatch" && !!range?.[special] && (!!step || null),
});

/** @type {Record<Term["kind"], (term: Term) => Matcher>} */
const MATCHERS = {
  text: textMatcher,
  step: stepMatcher,
  nan: specialMatcher("nan"),
  inf: specialMatcher("inf"),
  device: (term) => ({ test: (_, [device]) => holds(term, device) }),
  number(term) {
    const [name, step] = [textMatcher(term), stepMatcher(term)];
    const isNamed = (/** @type {Cell} */ cell) =>
      cell.parts.some((part) => name.test(cell, part) !== false);
    return {
      test: (cell, part) =>
        name.test(cell, part) || (holds(cell, term.start) ? step : name).test(cell, part),
      count: (cell) => (isNamed(cell) ? null : 1),
    };
  },
  dispatch(term) {
    const count = (/** @type {Cell} */ cell) => overlap(term, dispatchesOf(cell));
    return {
      test(cell, [, kind]) {
        const { start, end } = dispatchesOf(cell);
        return kind === "dispatch" && allOrNone(count(cell), end - start);
      },
      count,
    };
  },
  buffer(term) {
    /** @param {Cell} cell */
    function count({ step, buffers }) {
      if (step) return Number(buffersOf(step).some((id) => holds(term, id)));
      const [low, high] = buffers?.others ?? [0, -1];
      const uses = buffers?.counted.filter(([id]) => holds(term, id)) ?? [];
      const isKnown = uses.length <= 1 && overlap(term, { start: low, end: high + 1 }) === 0;
      return isKnown ? (uses[0]?.[1] ?? 0) : null;
    }
    return {
      test(cell) {
        const steps = count(cell);
        return steps === null ? null : allOrNone(steps, cell.end - cell.start);
      },
      count,
    };
  },
};

/**
 * The cells with steps that match every term, or that may have such.
 * @param {Term[]} terms
 * @returns {Map<Cell, Match>}
 */
export function matchesOf(terms) {
  const matchers = terms.map((term) => MATCHERS[term.kind](term));
  const found = new Map();
  for (const cell of cells) {
    /** @type {Set<Matcher>} */
    const unsure = new Set();
    const parts = cell.parts.filter((part) => {
      const verdicts = matchers.map(({ test }) => test(cell, part));
      if (verdicts.includes(false)) return false;
      for (const [at, verdict] of verdicts.entries()) if (!verdict) unsure.add(matchers[at]);
      return true;
    });
    if (parts.length === 0) continue;
    const counted = parts.reduce((all, part) => all + part[3], 0);
    // A term's own count holds only if no other term takes from it.
    const own = matchers.length === 1 ? matchers[0].count?.(cell) : null;
    found.set(cell, { parts, steps: unsure.size === 0 ? counted : (own ?? null) });
  }
  return found;
}

/**
 * A test for findings: each term must be in the finding's text, or match one of its steps.
 * @param {Term[]} terms
 * @returns {(finding: Finding) => boolean}
 */
export function findingTest(terms) {
  const matchers = terms.map((term) => MATCHERS[term.kind](term));
  return ({ severity, code, message, step, other }) => {
    const text = `${severity} ${code} ${message} ${other?.message ?? ""}`.toLowerCase();
    const buffers = [...text.matchAll(/\b(?:b|buffer )(\d+)\b/g)].map(([, id]) => Number(id));
    const places = [step, other?.step].flatMap((at) => cells[indexAt(cells, at ?? Infinity)] ?? []);
    return terms.every(
      (term, at) =>
        (/text|number/.test(term.kind) && text.includes(term.text)) ||
        (term.kind === "buffer" && buffers.some((id) => holds(term, id))) ||
        places.some((cell) => cell.parts.some((part) => matchers[at].test(cell, part) !== false)),
    );
  };
}
