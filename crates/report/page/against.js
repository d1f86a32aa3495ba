// What comparing the capture (A) with another (B) found, in the terms of `halscope compare`.

import { dispatchLink, dispatchText, stepsDispatch } from "./describe.js";
import { code, dim, facts, h, joined, listing, notice, part } from "./dom.js";
import { count, percent, plural, real, toNumber } from "./format.js";

/** @param {Real} noise */
export const noiseText = (noise) => real(toNumber(noise), 2);

/** @param {number} cosine */
export const cosineText = (cosine) => (Number.isFinite(cosine) ? cosine.toFixed(6) : real(cosine));

/** @param {number} snr */
export const snrText = (snr) => `${Number.isFinite(snr) ? snr.toFixed(1) : real(snr)} dB`;

/** @param {Difference} difference */
export const likeness = ({ cosine, snr }) =>
  `cosine ${cosineText(toNumber(cosine))}, SNR ${snrText(toNumber(snr))}`;

/** @param {Difference} difference */
export const typeText = ({ shape, dtype }) => code([...shape, dtype].join("x"));

/** What a pair is beyond if it differs. @param {Against} against */
export function limitText({ judged_as, tolerances }) {
  if (judged_as) return `the noise of ${judged_as}`;
  const all = Object.entries(tolerances);
  const each = all.map(([dtype, [atol, rtol]]) => {
    return `atol ${real(atol)}, rtol ${real(rtol)}${all.length > 1 ? ` for ${dtype}` : ""}`;
  });
  return all.length > 0 ? `the tolerance (${each.join("; ")})` : "the tolerance";
}

/** Where no tolerance decides, no elements are counted.
 * @param {Against} against @param {Difference} difference @param {boolean} agrees */
export function verdictText({ judged_as }, { worst, differing, count: all }, agrees) {
  if (!worst) return h("span", { class: "good" }, "equal");
  const beyond = `${count(differing)} of ${count(all)} elements (${percent(differing, all)}) beyond the tolerance`;
  const [yes, no] = judged_as
    ? [`within the noise of ${judged_as}`, `beyond the noise of ${judged_as}`]
    : [differing > 0 ? "equal but for rounding" : "within the tolerance", beyond];
  return h("span", { class: agrees ? "good" : "error" }, agrees ? yes : no);
}

/** @param {Jump} jump */
const jumpText = ({ noise_before: before, noise }) =>
  before === 0
    ? `The noise is ${noiseText(noise)}, and no pair that leads here has any.`
    : `The noise rises to ${noiseText(noise)}, from ${noiseText(before)} in the pairs that lead here.`;

/** Only A's steps are on the page. @param {Side} side @param {Located} dispatch */
const sideLink = (side, dispatch) => (side === "a" ? dispatchLink : dispatchText)(dispatch);

/** @param {Jump} jump */
const suspectLines = ({ suspects }) =>
  /** @type {Side[]} */ (["a", "b"]).flatMap((side) =>
    suspects[side]
      .toReversed()
      .map((each) => [
        `It may also arise in ${side.toUpperCase()}'s unpaired `,
        sideLink(side, each),
      ]),
  );

/** @param {Against} against */
function resultsText({ results, result_count: all }) {
  const differing = results.filter(({ agrees }) => !agrees).length;
  if (all === 0) return "No results were compared.";
  if (differing === 0) return all === 1 ? "The result agrees." : `All ${count(all)} results agree.`;
  const some = `${differing === results.length && differing < all ? "At least " : ""}${differing}`;
  const verb = differing === 1 ? "differs" : "differ";
  return all === 1 ? "The result differs." : `${some} of ${count(all)} results ${verb}.`;
}

/** Each side's first that may compute. @param {Against} against */
function unpairedNotice({ unpaired }) {
  const sides = unpaired.map((side, at) => {
    const [first, next] = side.filter(({ computes }) => computes !== false);
    const more = next && ", and others in the table below";
    return first && [`${"AB"[at]}'s `, sideLink(at ? "b" : "a", first), more];
  });
  return sides.some(Boolean) && notice("dim", "Unpaired:", joined(sides, "; "), ".");
}

/** @param {Against} against */
export function againstNotices(against) {
  const { name, agrees, cause, first, paired, differing, notes, first_noisy: noisy } = against;
  const [pairs, limit] = [plural(paired, "pair"), limitText(against)];
  const results = resultsText(against);
  const title = {
    agrees: "No difference",
    differs: "Differs",
    unfinished: "Unfinished.",
    nothing_compared: "Nothing compared.",
  }[against.verdict];
  const counted = `${count(differing)} of ${pairs} ${differing === 1 ? "is" : "are"} beyond ${limit}.`;
  const verdict = agrees
    ? `from ${name} beyond ${limit}, in ${pairs}. ${results}`
    : `${against.verdict === "differs" ? "from" : "Against"} ${name}: ${counted} ${results}`;
  const isUnexplained =
    !cause && !against.inputs_differ && against.results.some((it) => !it.agrees && it.difference);
  const remarks =
    notes.length > 0 && notice(agrees ? "dim" : "warning", "Comparison:", notes.join(" "));
  return [
    // Other inputs are a better answer than any dispatch.
    against.inputs_differ && remarks,
    cause && notice("error", "Cause:", dispatchLink(cause), ". ", jumpText(cause)),
    isUnexplained &&
      notice("warning", "Cause not found.", "No pair of dispatches accounts for the results."),
    first !== null &&
      first !== cause?.step &&
      notice("error", "First difference", "is at ", stepsDispatch(first), "."),
    notice(agrees ? "good" : "error", title, verdict),
    noisy !== null &&
      notice(
        "warning",
        "High noise.",
        `${against.judged_as} costs so much accuracy that a fault could hide in it, from `,
        stepsDispatch(noisy),
        ".",
      ),
    !against.inputs_differ && remarks,
    unpairedNotice(against),
  ];
}

/** @param {Against} against @param {Step} step @param {Pair} pair */
function pairFacts(against, step, { b, kernel, agrees, healed, transposed, noise, difference }) {
  const other = dispatchText({ step: b[0], dispatch: b[1], kernel: kernel ?? step.kernel });
  if (!difference) {
    return facts([
      ["In B", other],
      ["Verdict", h("span", { class: "good" }, "equal")],
    ]);
  }
  const { worst, max_error: error } = difference;
  const healing = "healed: it differs, but what is computed from it does not";
  const [a, inB] = [worst?.reference, worst?.value].map((it) => real(toNumber(it ?? 0), 8));
  return facts([
    ["In B", other],
    ["Tensor", [typeText(difference), transposed && dim(" transposed in B")]],
    [
      "Verdict",
      healed
        ? h("span", { class: "warning" }, healing)
        : verdictText(against, difference, !!agrees),
    ],
    [
      "Error",
      typeof error === "number" ? `off by up to ${real(error, 3)}` : "finite on one side only",
    ],
    ["Likeness", likeness(difference)],
    ["Noise", [noiseText(noise ?? 0), dim(" (0 is equal, 0.6 unrelated)")]],
    ["Worst", worst && `at [${worst.index.join(", ")}], ${a} in A and ${inB} in B`],
  ]);
}

/** A dispatch can be in several pairs. @param {Against} against @param {Step | undefined} step
 * @param {Pair} pair */
export const isCause = ({ cause }, step, { b }) =>
  !!cause && cause.step === step?.step && cause.b.step === b[0];

/** The panel's section on a cell. @param {Against} against @param {Cell} cell */
export function againstPart(against, { step, pairs, error }) {
  const { name, cause, first_unequal: unequal, unpaired } = against;
  const title = `Against ${name} (B)`;
  if (!step) return error && part(title, h("p", {}, errorText(against, error)));
  if (step.dispatch === undefined) return null;
  if (!pairs) {
    const alone = unpaired[0].find((each) => each.step === step.step);
    const why = alone?.computes === false ? "only packs, transposes or copies" : "has no pair in B";
    return part(title, dim(alone ? `Not compared: this dispatch ${why}.` : "Not compared."));
  }
  const suspects = cause ? suspectLines(cause) : [];
  return part(
    title,
    cause?.step === step.step && [
      h("p", {}, h("b", { class: "error" }, "The cause. "), jumpText(cause)),
      suspects.length > 0 && listing(suspects, (line) => line),
    ],
    unequal?.step === step.step && h("p", {}, "Bit-equality ends here."),
    pairs
      .toSorted((a, b) => Number(isCause(against, step, b)) - Number(isCause(against, step, a)))
      .map((pair) => pairFacts(against, step, pair)),
  );
}

/** The worst of a cell's pairs. @param {Against} against @param {WorstError} error */
export const errorText = (against, { largest, differs }) =>
  joined([
    largest === null && "finite on one side only",
    largest !== null && (largest > 0 ? `off by up to ${real(largest, 3)}` : "equal"),
    differs && h("span", { class: "error" }, `beyond ${limitText(against)}`),
  ]);
