// Choosing scales for values that may span many powers of ten.

/** A jump by this factor among the larger magnitudes sets those above it apart. */
const OUTLYING = 1e8;

/** The finite magnitudes that are not zero, in rising order. @param {Iterable<number>} values */
export const magnitudesOf = (values) =>
  Float64Array.from(values, Math.abs)
    .filter((value) => value > 0 && value < Infinity)
    .sort();

/**
 * The largest magnitude that a scale should reach. An attention mask of -3.4e38 would otherwise
 * flatten all else.
 * @param {Float64Array} magnitudes
 * @param {number} from The share of them, from the least, that are within the scale in any case.
 */
export function reachOf(magnitudes, from) {
  const isBeforeJump = (/** @type {number} */ value, /** @type {number} */ at) =>
    at + 1 >= from * magnitudes.length && magnitudes[at + 1] > OUTLYING * Math.max(value, 1);
  return magnitudes.find(isBeforeJump) ?? magnitudes.at(-1) ?? 1;
}
