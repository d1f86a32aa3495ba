//! Which parts of a range without a known shape were written, as when one operand of a
//! concatenation is copied into its columns of the result.

use std::ops::Range;

use super::UNWRITTEN;
use super::changes::{MAX_RUNS, join};
use crate::values::CHUNK;

/// The fewest bytes of the allocation's fill that are no coincidence.
pub(super) const MIN_FILL_LENGTH: usize = 4;
/// The fewest runs of one length, evenly spaced, that are taken for a strided write.
const MIN_REGULAR_RUNS: usize = 4;
/// How much [`written_sample`] returns at most.
const MAX_SAMPLE_LENGTH: usize = 8 << 10;

/// A sample from the start of `bytes`, without the words that still hold the allocation's fill.
pub(super) fn written_sample(bytes: &[u8]) -> Vec<u8> {
    let words = bytes
        .chunks(MIN_FILL_LENGTH)
        .filter(|word| word != &[UNWRITTEN; MIN_FILL_LENGTH]);
    words.flatten().copied().take(MAX_SAMPLE_LENGTH).collect()
}

/// The ranges of elements of `size` bytes that were written. An element that stayed the same counts
/// too, unless nothing has ever written it, or such elements recur at a fixed stride.
pub(super) fn written_ranges(before: &[u8], after: &[u8], size: usize) -> Vec<Range<usize>> {
    let everything = || std::iter::once(0..after.len()).collect();
    if after.len() > CHUNK {
        return everything();
    }
    let mut runs = Vec::new();
    let elements = before.chunks(size).zip(after.chunks(size)).enumerate();
    for (index, (_, new)) in elements.filter(|(_, (old, new))| old.iter().ne(new.iter())) {
        let start = index * size;
        join(&mut runs, start..start + new.len(), |hole| hole.is_empty());
        if runs.len() > MAX_RUNS {
            return everything();
        }
    }
    let is_regular = runs.len() >= MIN_REGULAR_RUNS
        && runs.windows(2).all(|pair| {
            (pair[1].len(), pair[1].start - pair[0].start)
                == (runs[0].len(), runs[1].start - runs[0].start)
        });
    let mut parts = Vec::new();
    for run in runs {
        join(&mut parts, run, |hole| {
            let is_unwritten =
                hole.len() >= MIN_FILL_LENGTH && after[hole].iter().all(|&b| b == UNWRITTEN);
            !is_regular && !is_unwritten
        });
    }
    parts
}
