//! The bytes that a dispatch changed.

use std::ops::Range;

use halscope_analysis::Span;
use rayon::prelude::*;

use crate::Values;
use crate::values::CHUNK;

/// Bytes are compared this many at a time. A run of changes ends only at a line without any.
const LINE: usize = 16;
/// Most of a binding stays the same, and is passed over by the page.
const PAGE: usize = 4096;
/// The bytes that one thread compares at a time.
const TASK: usize = 512 << 10;
/// Beyond this many runs, neighbours are joined.
pub(super) const MAX_RUNS: usize = 1 << 16;

/// A range that a dispatch may write, before and after it.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) span: Span,
    pub(crate) before: Values,
    pub(crate) after: Values,
}

impl Snapshot {
    /// The runs of changed bytes, in order. Each starts and ends with a byte that changed.
    pub(super) fn changes(&self) -> Vec<Range<usize>> {
        let (mut runs, mut gap) = (Vec::new(), LINE);
        let pieces = self.before.pieces().zip(self.after.pieces());
        for (start, (before, after)) in (0..).step_by(CHUNK).zip(pieces) {
            let tasks = before.par_chunks(TASK).zip(after.par_chunks(TASK));
            let found: Vec<_> = (tasks.enumerate())
                .map(|(task, (before, after))| changed_lines(start + task * TASK, before, after))
                .collect();
            for run in found.into_iter().flatten() {
                join(&mut runs, run, |between| between.len() < gap);
            }
            while runs.len() > MAX_RUNS {
                gap *= 2;
                for run in std::mem::take(&mut runs) {
                    join(&mut runs, run, |between| between.len() < gap);
                }
            }
        }
        runs
    }
}

/// Appends a run. If `bridges` accepts the gap before it, the last run is extended instead.
pub(super) fn join(
    runs: &mut Vec<Range<usize>>,
    run: Range<usize>,
    bridges: impl FnOnce(Range<usize>) -> bool,
) {
    match runs.last_mut() {
        Some(last) if bridges(last.end..run.start) => last.end = run.end,
        _ => runs.push(run),
    }
}

fn changed_lines(start: usize, before: &[u8], after: &[u8]) -> Vec<Range<usize>> {
    let mut runs = Vec::new();
    let pages = before.chunks(PAGE).zip(after.chunks(PAGE));
    for (page, (old, new)) in pages.enumerate().filter(|(_, (old, new))| old != new) {
        let (old_lines, old_rest) = old.as_chunks::<LINE>();
        let (new_lines, new_rest) = new.as_chunks::<LINE>();
        let differs = (old_lines.iter().zip(new_lines)).map(|(old, new)| old != new);
        let lines = differs.chain([old_rest != new_rest]).enumerate();
        for (line, _) in lines.filter(|&(_, differs)| differs) {
            let at = page * PAGE + line * LINE;
            join(&mut runs, at..after.len().min(at + LINE), |gap| {
                gap.is_empty()
            });
        }
    }
    let differs = |&at: &usize| before[at] != after[at];
    let trimmed = runs.into_iter().filter_map(|run| {
        Some(start + run.clone().find(differs)?..start + run.rev().find(differs)? + 1)
    });
    trimmed.collect()
}
