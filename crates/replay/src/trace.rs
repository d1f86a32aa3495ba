//! Replaying one dispatch at a time, to see what each writes.

use std::collections::{HashMap, VecDeque};
use std::iter;

use halscope_analysis::{Dispatch, Selector, Span};
use halscope_rewrite::Moment;
use halscope_tensor::ShapedType;

use crate::execute::Window;
use crate::plan::{Plan, Planner, Saved, Until, Variant};
use crate::tensors::Snapshot;
use crate::{Replay, Result, Write};

/// One dispatch, and what it did to memory. It stays readable after its replay has ended.
#[derive(Debug)]
pub struct Traced {
    /// The dispatch.
    pub dispatch: Dispatch,
    /// The tensors that it changed, by buffer and offset.
    pub writes: Vec<Write>,
    /// All that it could have changed.
    pub(crate) snapshots: Vec<Snapshot>,
}

/// A trace under way: it gives the chosen dispatches in execution order, while the runner works
/// ahead. It borrows nothing, so that it can be kept beside its [`Replay`]. Dropping it stops the
/// runner.
pub struct Tracer {
    variant: Variant,
    /// By dispatch index.
    chosen: Vec<bool>,
    remaining: usize,
    given: Option<ShapedType>,
    /// The first position in execution order that no window has covered.
    position: u64,
    window: Option<Window>,
    pending: VecDeque<Pending>,
}

/// A dispatch that the present window saves.
struct Pending {
    step: u64,
    probe: usize,
    /// Each range that it may write, before and after.
    ranges: Box<[(Saved, Saved)]>,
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

    /// The ranges of the tensors that one dispatch changes.
    pub(crate) fn written_by(&self, dispatch: &Dispatch) -> Result<Vec<Span>> {
        let mut chosen = vec![false; dispatch.index as usize];
        chosen.push(true);
        let mut tracer = Tracer::of(chosen, Variant::POISONED);
        tracer.position = dispatch.step;
        let traced = tracer.next(self).transpose()?;
        let writes = traced.into_iter().flat_map(|traced| traced.writes);
        Ok(writes.map(|write| write.span).collect())
    }
}

impl Tracer {
    /// Traces the dispatches that `selector` chooses. Nothing runs until the first is asked for.
    /// With `given`, all writes are read as that element type, and in that shape unless it is a
    /// scalar's.
    pub fn new(replay: &Replay<'_>, selector: &Selector, given: Option<ShapedType>) -> Self {
        let chosen = replay.program.select(&replay.capture, selector);
        Self {
            given,
            ..Self::of(chosen, Variant::POISONED)
        }
    }

    pub(crate) fn of(chosen: Vec<bool>, variant: Variant) -> Self {
        Self {
            variant,
            remaining: chosen.iter().filter(|&&chosen| chosen).count(),
            chosen,
            given: None,
            position: 0,
            window: None,
            pending: VecDeque::new(),
        }
    }

    /// How many dispatches are still to come.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Stops the runner, and gives no more dispatches.
    pub fn stop(&mut self) {
        (self.remaining, self.window) = (0, None);
    }

    /// The next dispatch of the replay that this was made for. An error is the last item.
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
            None => Window::start(replay, self.plan_window(replay)?)?,
        };
        let next = self.pending.pop_front().expect("a window has a dispatch");
        let window = self.window.insert(window.wait_for(replay, next.probe)?);
        let snapshots: Vec<Snapshot> = (next.ranges.iter())
            .map(|&(before, after)| Snapshot {
                span: after.span,
                before: window.values(before),
                after: window.values(after),
            })
            .collect();
        let dispatch = (replay.program.dispatch_at(next.step)).expect("it was planned as one");
        Ok(Traced {
            writes: (replay.typing).writes(&dispatch, &snapshots, self.given.as_ref()),
            dispatch,
            snapshots,
        })
    }

    /// Plans as many dispatches as the budget allows. A range is saved after each dispatch that
    /// may write it, and before one only if no earlier copy still holds.
    fn plan_window(&mut self, replay: &Replay<'_>) -> Result<Plan> {
        let (program, order) = (&replay.program, replay.order(self.variant));
        let mut planner = Planner::new(replay);
        let mut copies = Copies::default();
        let mut follows_probe = false;
        while self.pending.len() < self.remaining {
            let step = order.step_in_place_of(self.position);
            let dispatch = program.dispatch_at(step);
            let writes = match &dispatch {
                Some(dispatch) => replay.typing.written_ranges(program, dispatch),
                None => program.writes(step),
            };
            let is_chosen = dispatch.is_some_and(|dispatch| self.chosen[dispatch.index as usize]);
            if is_chosen {
                let known: Vec<_> = writes.iter().map(|&span| copies.find(span)).collect();
                let cost = |(span, known): (&Span, &Option<_>)| {
                    (span.length).saturating_mul(if known.is_some() { 1 } else { 2 })
                };
                let bytes = writes.iter().zip(&known).map(cost);
                match planner.has_room(step, bytes.fold(0, u64::saturating_add)) {
                    Ok(true) => {}
                    Err(error) if self.pending.is_empty() => return Err(error),
                    _ => break,
                }
                if !follows_probe || known.iter().any(Option::is_none) {
                    planner.probe(Moment::Before(step));
                }
                let before: Vec<Saved> = (writes.iter().zip(known))
                    .map(|(&span, known)| known.unwrap_or_else(|| planner.save(span)))
                    .collect();
                let probe = planner.probe(Moment::After(step));
                let after = writes.iter().map(|&span| planner.save(span));
                let ranges: Box<[_]> = before.into_iter().zip(after).collect();
                ranges.iter().for_each(|&(_, after)| copies.replace(after));
                self.pending.push_back(Pending {
                    step,
                    probe,
                    ranges,
                });
            } else {
                writes.iter().for_each(|&span| copies.forget(span));
            }
            follows_probe = is_chosen;
            self.position += 1;
        }
        Ok(planner.finish(self.variant, Until::LastProbe))
    }
}

/// The saved ranges that nothing has overwritten since, by buffer, the latest last.
#[derive(Default)]
struct Copies(HashMap<u64, Vec<Saved>>);

impl Copies {
    const MAX_PER_BUFFER: usize = 64;

    fn find(&self, span: Span) -> Option<Saved> {
        let mut copies = self.0.get(&span.buffer)?.iter();
        copies.find_map(|copy| copy.part(span))
    }

    fn forget(&mut self, span: Span) {
        if let Some(copies) = self.0.get_mut(&span.buffer) {
            copies.retain(|copy| !copy.span.overlaps(&span));
        }
    }

    fn replace(&mut self, copy: Saved) {
        self.forget(copy.span);
        let copies = self.0.entry(copy.span.buffer).or_default();
        if copies.len() == Self::MAX_PER_BUFFER {
            copies.remove(0);
        }
        copies.push(copy);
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
