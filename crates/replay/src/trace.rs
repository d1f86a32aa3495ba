//! Replaying one dispatch at a time, to see what each writes.

use std::collections::{HashMap, VecDeque};

use halscope_analysis::{Selector, Span};
use halscope_rewrite::Moment;
use halscope_tensor::ShapedType;

use crate::process::{Plan, Running, Saved};
use crate::replay::Variant;
use crate::tensors::{Hint, Snapshot};
use crate::{Dispatch, Replay, Result, Write};

/// One dispatch, and what it did to memory.
#[derive(Debug)]
pub struct Traced {
    /// The dispatch.
    pub dispatch: Dispatch,
    /// The tensors that it changed, by buffer and offset.
    pub writes: Vec<Write>,
    /// All that it could have changed.
    pub(crate) snapshots: Vec<Snapshot>,
}

/// Yields the chosen dispatches in execution order, while the runner works ahead. An error is the
/// last item. Dropping it stops the runner.
pub struct Tracer<'r, 'a> {
    replay: &'r Replay<'a>,
    variant: Variant,
    chosen: Vec<bool>,
    /// How many chosen dispatches have not been yielded.
    left: usize,
    given: Option<ShapedType>,
    /// The first place in execution order that no window has covered.
    place: u64,
    running: Option<Running<'r, 'a>>,
    pending: VecDeque<Pending>,
}

struct Pending {
    dispatch: Dispatch,
    mark: usize,
    /// Each range that it may write, before and after.
    ranges: Vec<(Saved, Saved)>,
}

impl<'a> Replay<'a> {
    /// Traces the dispatches that `selector` chooses. Nothing runs until the first is asked for.
    pub fn trace(&self, selector: &Selector) -> Tracer<'_, 'a> {
        self.trace_variant(
            self.program.select(&self.capture, selector),
            Variant::MARKED,
        )
    }

    pub(crate) fn trace_variant(&self, chosen: Vec<bool>, variant: Variant) -> Tracer<'_, 'a> {
        Tracer {
            replay: self,
            variant,
            left: chosen.iter().filter(|&&chosen| chosen).count(),
            chosen,
            given: None,
            place: 0,
            running: None,
            pending: VecDeque::new(),
        }
    }

    /// The ranges of the tensors that one dispatch changes.
    pub(crate) fn written_by(&self, dispatch: &Dispatch) -> Result<Vec<Span>> {
        let all = 0..self.program.dispatch_count();
        let chosen = all.map(|other| other == dispatch.index).collect();
        let traced = self.trace_variant(chosen, Variant::MARKED).next();
        let writes = traced.transpose()?.into_iter().flat_map(|t| t.writes);
        Ok(writes.map(|write| write.span).collect())
    }
}

impl<'r> Tracer<'r, '_> {
    /// Reads all writes as this element type, and in this shape unless it is a scalar's.
    #[must_use]
    pub fn typed(self, given: Option<ShapedType>) -> Self {
        Self { given, ..self }
    }

    /// How many dispatches are still to come.
    pub fn remaining(&self) -> usize {
        self.left
    }

    /// Stops the runner, and yields no more.
    pub fn stop(&mut self) {
        (self.left, self.running) = (0, None);
    }

    fn advance(&mut self) -> Result<Option<Traced>> {
        if self.pending.is_empty() {
            self.running = None;
            self.start_window()?;
        }
        let (Some(running), Some(next)) = (&mut self.running, self.pending.pop_front()) else {
            return Ok(None);
        };
        running.wait(next.mark)?;
        let named = self.replay.hint(next.dispatch.kernel);
        let given = self.given.as_ref().map(|ty| Hint::given(ty, named));
        let hint = given.as_ref().unwrap_or(named);
        let mut traced = Traced {
            dispatch: next.dispatch,
            writes: Vec::new(),
            snapshots: Vec::new(),
        };
        for (before, after) in next.ranges {
            let snapshot = Snapshot {
                span: after.span,
                before: running.values(before),
                after: running.values(after),
            };
            traced
                .writes
                .extend(snapshot.writes(&traced.dispatch, hint));
            traced.snapshots.push(snapshot);
        }
        Ok(Some(traced))
    }

    /// Plans as many dispatches as the budget allows. A range is saved after each dispatch that
    /// may write it, and before one only if no earlier copy still holds.
    fn start_window(&mut self) -> Result<()> {
        let program = &self.replay.program;
        let order = self.replay.order(self.variant);
        let mut plan = Plan::new(self.replay);
        let mut current = Copies::default();
        let mut follows_mark = false;
        while self.pending.len() < self.left {
            let step = order.step_in_place_of(self.place);
            let writes = program.writes(step);
            let chosen = (program.dispatch_at(step)).filter(|d| self.chosen[d.index as usize]);
            let is_chosen = chosen.is_some();
            if let Some(dispatch) = chosen {
                let known: Vec<_> = writes.iter().map(|&span| current.find(span)).collect();
                let cost = |(span, known): (&Span, &Option<_>)| {
                    (span.length).saturating_mul(if known.is_some() { 1 } else { 2 })
                };
                let bytes = writes.iter().zip(&known).map(cost);
                match plan.has_room(step, bytes.fold(0, u64::saturating_add)) {
                    Ok(true) => {}
                    Err(error) if self.pending.is_empty() => return Err(error),
                    _ => break,
                }
                if !follows_mark || known.iter().any(Option::is_none) {
                    plan.mark(Moment::Before(step));
                }
                let before: Vec<Saved> = (writes.iter().zip(known))
                    .map(|(&span, known)| known.unwrap_or_else(|| plan.save(span)))
                    .collect();
                let mark = plan.mark(Moment::After(step));
                let after = writes.iter().map(|&span| plan.save(span));
                let ranges: Vec<_> = before.into_iter().zip(after).collect();
                ranges.iter().for_each(|&(_, after)| current.replace(after));
                self.pending.push_back(Pending {
                    dispatch,
                    mark,
                    ranges,
                });
            } else {
                writes.iter().for_each(|&span| current.forget(span));
            }
            follows_mark = is_chosen;
            self.place += 1;
        }
        self.running = Some(plan.start(self.variant, true)?);
        Ok(())
    }
}

impl<'r> Iterator for Tracer<'r, '_> {
    type Item = Result<Traced>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.left == 0 {
            return None;
        }
        let item = self.advance().transpose();
        self.left -= 1;
        if self.left == 0 || !matches!(item, Some(Ok(_))) {
            self.stop();
        }
        item
    }
}

/// The saved ranges that nothing has overwritten since, by buffer, the latest last.
#[derive(Default)]
struct Copies(HashMap<u64, Vec<Saved>>);

impl Copies {
    /// How many are remembered of one buffer.
    const MOST: usize = 64;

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
        if copies.len() == Self::MOST {
            copies.remove(0);
        }
        copies.push(copy);
    }
}
