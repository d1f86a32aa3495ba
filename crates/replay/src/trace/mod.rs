//! Replaying one dispatch at a time, to see what each reads and writes.
//!
//! This is hard because the runner cannot be paused and asked: all that is to be seen must be
//! planned into a capture before it starts. Saving every binding would cost a whole cache for each
//! row that is written into it, yet where that row lies may depend on values that only a replay can
//! give. And the scratch space is limited, so a long capture takes several replays.
//!
//! - `wanted`: which of a dispatch's tensors are asked for.
//! - `cut`: the ranges that hold one tensor.
//! - `guard`: the bytes around the results, which must not change.
//! - `watch`: all the ranges to save around one dispatch, and the tensors that they make.
//! - `copies`: the ranges that need not be saved again.
//! - `schedule`: filling each window with as many dispatches as fit.

mod copies;
mod cut;
mod guard;
mod schedule;
mod wanted;
mod watch;

use std::collections::VecDeque;
use std::iter;

use halscope_analysis::{Dispatch, Selector, Span, SpanSet, TENSOR_ALIGNMENT, Tensors};
use halscope_tensor::ShapedType;

use self::copies::IntactWeights;
pub use self::guard::{Side, Stray};
use self::schedule::{Pending, Schedule, Storage};
use self::wanted::Wanted;
use crate::execute::Window;
use crate::plan::Variant;
use crate::tensors::Snapshot;
use crate::{Read, Region, Replay, Result, Write};

/// The most that an allocation grows so that a write past its end shows.
const MAX_SLACK: u64 = 4096;

/// One dispatch, and what it did to memory. It stays readable after its replay has ended.
#[derive(Debug)]
pub struct Traced {
    /// The dispatch.
    pub dispatch: Dispatch,
    /// With IR, the tensors that it writes, in the order of [`Program::tensors`]. Without, those
    /// that it changed, by buffer and offset.
    ///
    /// [`Program::tensors`]: crate::Program::tensors
    pub writes: Vec<Write>,
    /// Its operands, in that order too, if they were asked for and the IR says what they are.
    pub reads: Option<Vec<Read>>,
    /// What it changed beside its results, if that was [watched](Tracer::guarded).
    pub strays: Vec<Stray>,
    /// Without IR, all that it could have changed.
    pub(crate) snapshots: Vec<Snapshot>,
}

/// A trace under way: it gives the chosen dispatches in execution order, while the runner works
/// ahead. It borrows nothing, so that it can be kept beside its [`Replay`]. Dropping it stops the
/// runner.
pub struct Tracer {
    schedule: Schedule,
    remaining: usize,
    given: Option<ShapedType>,
    window: Option<Window>,
    pending: VecDeque<Pending>,
}

impl<'a> Replay<'a> {
    /// Traces the dispatches that `selector` chooses, as [`Tracer::new`] does.
    pub fn trace(
        &self,
        selector: &Selector,
        given: Option<ShapedType>,
    ) -> impl Iterator<Item = Result<Traced>> + use<'_, 'a> {
        let mut tracer = Tracer::new(self, selector, given);
        iter::from_fn(move || tracer.next(self))
    }

    /// One dispatch, with its operands and its results.
    pub fn traced_with_reads(&self, dispatch: &Dispatch) -> Result<Traced> {
        Tracer::of_one(dispatch).with_reads(self).advance(self)
    }

    /// One dispatch with its operands alone, which are there even if it crashes. Of an indexed
    /// operand, only the rows that are read are given.
    pub fn before_running(&self, dispatch: &Dispatch) -> Result<Traced> {
        let mut tracer = Tracer::of_one(dispatch).with_reads(self);
        tracer.schedule.wanted = Wanted::Reads;
        tracer.advance(self)
    }

    /// The tensors that one dispatch writes.
    pub(crate) fn written_by(&self, dispatch: &Dispatch) -> Result<Vec<Write>> {
        let mut tracer = Tracer::of_one(dispatch);
        tracer.schedule.position = dispatch.step;
        Ok(tracer.advance(self)?.writes)
    }

    /// The regions that a trace shows of a dispatch's reads, and of its writes. The dispatch itself
    /// is not run.
    pub(crate) fn regions_of(
        &self,
        dispatch: &Dispatch,
        tensors: &Tensors,
    ) -> Result<[Vec<Region>; 2]> {
        let (wanted, mut indices) = (Wanted::ReadsAndWrites, Vec::new());
        if wanted.needs_indices(tensors) {
            let mut scout = Tracer::of_one(dispatch).with_reads(self);
            scout.schedule.is_scout = true;
            indices = scout.advance(self)?.reads.unwrap_or_default();
        }
        let region = |tensor| wanted.region(tensor, tensors, &indices);
        Ok([&tensors.reads, &tensors.writes].map(|all| all.iter().map(region).collect()))
    }

    /// Where a dispatch that was seen to write nothing may have written unseen. Memory that is
    /// loaded as constants is not watched, since that would copy the weights at every dispatch.
    pub fn unwatched(&self, traced: &Traced) -> Vec<Span> {
        if !traced.writes.is_empty() || self.program.tensors(&traced.dispatch).is_some() {
            return Vec::new();
        }
        let mut watched = SpanSet::default();
        for span in self.program.writes(traced.dispatch.step) {
            watched.insert(span);
        }
        let objects = &self.program.run.objects;
        let compiled = objects.kernels()[traced.dispatch.kernel].compiled(objects);
        (traced.dispatch.bindings.iter().enumerate())
            .filter(|&(index, _)| compiled.and_then(|kernel| kernel.read_only(index)) != Some(true))
            .flat_map(|(_, &binding)| watched.gaps(binding))
            .collect()
    }
}

impl Tracer {
    /// Traces the dispatches that `selector` chooses. Nothing runs until the first is asked for.
    /// With `given`, all writes are read as that element type, and in that shape if it has one.
    pub fn new(replay: &Replay<'_>, selector: &Selector, given: Option<ShapedType>) -> Self {
        let chosen = replay.program.select(&replay.capture, selector);
        Self::of_chosen(chosen).with_given(given)
    }

    /// Traces the dispatches at whose index `chosen` is true.
    pub fn of_chosen(chosen: Vec<bool>) -> Self {
        Self::of(chosen, Variant::POISONED)
    }

    pub(crate) fn with_given(self, given: Option<ShapedType>) -> Self {
        Self { given, ..self }
    }

    /// `chosen` goes by dispatch index.
    pub(crate) fn of(chosen: Vec<bool>, variant: Variant) -> Self {
        Self {
            remaining: chosen.iter().filter(|&&chosen| chosen).count(),
            schedule: Schedule::new(chosen, variant),
            given: None,
            window: None,
            pending: VecDeque::new(),
        }
    }

    fn of_one(dispatch: &Dispatch) -> Self {
        let mut chosen = vec![false; dispatch.index as usize];
        chosen.push(true);
        Self::of(chosen, Variant::POISONED)
    }

    /// Makes the trace give each dispatch's [operands](Traced::reads) too. Weights that nothing has written
    /// since they were loaded are mapped from their files, and take no scratch space.
    #[must_use]
    pub fn with_reads(mut self, replay: &Replay<'_>) -> Self {
        self.schedule.wanted = Wanted::ReadsAndWrites;
        self.schedule.weights = Some(IntactWeights::of(replay));
        self
    }

    /// Makes the trace check that kernels stay within their results. Up to `margin` bytes on either
    /// side of each result are watched for [strays](Traced::strays), and operands are saved anew for
    /// each dispatch. Nothing is saved of a dispatch that has no IR.
    #[must_use]
    pub fn guarded(mut self, margin: u64) -> Self {
        // A device may copy only whole words.
        let margin = margin.min(u64::MAX / 2).next_multiple_of(TENSOR_ALIGNMENT);
        self.schedule.margin = Some(margin);
        self.schedule.variant.slack = margin.min(MAX_SLACK);
        self
    }

    /// How many dispatches are still to come.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Stops the runner, and gives no more dispatches.
    pub fn stop(&mut self) {
        (self.remaining, self.window) = (0, None);
        self.schedule.stop();
    }

    /// The next dispatch. `replay` must be the one that the trace was made for. An error is the last item.
    pub fn next(&mut self, replay: &Replay<'_>) -> Option<Result<Traced>> {
        if self.remaining == 0 {
            return None;
        }
        let item = self.advance(replay);
        self.remaining -= 1;
        if self.remaining == 0 || item.is_err() {
            self.stop();
        }
        Some(item)
    }

    fn advance(&mut self, replay: &Replay<'_>) -> Result<Traced> {
        let unfinished = self.window.take().filter(|_| !self.pending.is_empty());
        let window = match unfinished {
            Some(window) => window,
            None => {
                let plan;
                (plan, self.pending) = self.schedule.next_window(replay, self.remaining)?;
                Window::start(replay, plan)?
            }
        };
        let next = self.pending.pop_front().expect("a window has a dispatch");
        let window = self.window.insert(window.wait_for(replay, next.probe)?);
        let before = Vec::from_iter(next.before.into_iter().map(|source| match source {
            Storage::Saved(saved) => window.values(saved),
            Storage::File(values) => {
                // The weights of earlier dispatches would otherwise add up in resident memory.
                values.release();
                values
            }
        }));
        let after = Vec::from_iter(next.after.into_iter().map(|saved| window.values(saved)));
        (next.watch).traced(
            replay,
            next.dispatch,
            [&before, &after],
            self.given.as_ref(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;
    use crate::scripted::{Script, TENSOR_LENGTH, chain, counting};

    fn written(script: &Script, scratch_limit: u64) -> Result<Vec<Vec<u8>>> {
        let capture = chain(5, true);
        let replay = script.replay(&capture, scratch_limit);
        let traced: Result<Vec<Traced>> = replay.trace(&Selector::default(), None).collect();
        drop(replay);
        let bytes = |traced: &Traced| traced.writes[0].values.to_vec();
        Ok(traced?.iter().map(bytes).collect())
    }

    #[test]
    fn one_copy_serves_as_a_dispatchs_after_and_the_next_ones_before() {
        let script = Script::default();
        let expected: Vec<_> = (1..=5).map(counting).collect();
        assert_eq!(written(&script, u64::MAX).unwrap(), expected);
        let saved: Vec<_> = script.plans().iter().map(|p| p.saved_bytes).collect();
        assert_eq!(saved, [6 * TENSOR_LENGTH]);
    }

    #[test]
    fn a_small_budget_takes_more_windows_for_the_same_tensors() {
        let script = Script::default();
        let expected: Vec<_> = (1..=5).map(counting).collect();
        assert_eq!(written(&script, 2 * TENSOR_LENGTH).unwrap(), expected);
        let saved: Vec<_> = script.plans().iter().map(|p| p.saved_bytes).collect();
        assert_eq!(saved, [2 * TENSOR_LENGTH; 5]);

        let error = written(&script, 2 * TENSOR_LENGTH - 1).unwrap_err();
        assert!(matches!(error, Error::ScratchLimit { needed: 32, .. }));
    }
}
