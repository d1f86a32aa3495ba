//! Walking the steps to decide what each window saves.

use std::collections::VecDeque;

use halscope_analysis::{Dispatch, Span, Tensors};
use halscope_rewrite::Moment;

use super::copies::{Copies, Weights};
use super::watch::{Scope, Watch};
use super::{Read, Tracer};
use crate::plan::{Plan, Planner, Saved, Until, Variant};
use crate::{Replay, Result, Values};

/// A dispatch that a window saves.
pub(super) struct Pending {
    pub(super) dispatch: Dispatch,
    /// The probe after which all is there.
    pub(super) probe: usize,
    pub(super) watch: Watch,
    /// Where each range of [`Watch::before`] will be.
    pub(super) before: Vec<Source>,
    /// Where each range of [`Watch::after`] will be.
    pub(super) after: Vec<Saved>,
}

pub(super) enum Source {
    Saved(Saved),
    /// The file that the range was loaded from.
    File(Values),
}

pub(super) struct Schedule {
    pub(super) variant: Variant,
    /// By dispatch index.
    chosen: Vec<bool>,
    pub(super) scope: Scope,
    /// The first position in execution order that no window has covered.
    pub(super) position: u64,
    /// Only if operands are wanted.
    pub(super) weights: Option<Weights>,
    /// If kernels are not trusted: how many bytes around their results are watched.
    pub(super) margin: Option<u64>,
    /// The trace that runs ahead for indices. It starts when the first are needed.
    scout: Option<Box<Tracer>>,
    /// What the scout gave for the dispatch that the last window had no room for.
    scouted: Option<Result<Vec<Read>>>,
}

impl Schedule {
    pub(super) fn new(chosen: Vec<bool>, variant: Variant) -> Self {
        Self {
            variant,
            chosen,
            scope: Scope::Writes,
            position: 0,
            weights: None,
            margin: None,
            scout: None,
            scouted: None,
        }
    }

    pub(super) fn stop(&mut self) {
        self.scout = None;
    }

    /// Plans as many as the budget allows of the next `wanted` chosen dispatches. A range is saved
    /// after each dispatch that writes it, and before one only if no earlier copy still holds.
    pub(super) fn next_window(
        &mut self,
        replay: &Replay<'_>,
        wanted: usize,
    ) -> Result<(Plan, VecDeque<Pending>)> {
        let (program, order) = (&replay.program, replay.order(self.variant));
        let mut planner = Planner::new(replay);
        let (mut copies, mut pending) = (Copies::default(), VecDeque::new());
        let mut follows_probe = false;
        while pending.len() < wanted {
            let step = order.step_in_place_of(self.position);
            let dispatch = program.dispatch_at(step);
            let tensors = dispatch.as_ref().and_then(|it| program.tensors(it));
            let is_untrusted = dispatch.is_some() && self.margin.is_some();
            let mut changed = match &dispatch {
                Some(dispatch) => self.may_change(replay, dispatch, tensors.as_ref()),
                None => program.writes(step),
            };
            let chosen = dispatch.filter(|dispatch| self.chosen[dispatch.index as usize]);
            let is_chosen = chosen.is_some();
            let mut after = Vec::new();
            if let Some(dispatch) = chosen {
                // An error waits its turn: the dispatches before it are delivered first.
                let indices = match self.indices(replay, tensors.as_ref()) {
                    Err(error) if !pending.is_empty() => {
                        self.scouted = Some(Err(error));
                        break;
                    }
                    indices => indices?,
                };
                let watch = self.watch(replay, &dispatch, tensors.as_ref(), &indices);
                let known = Vec::from_iter(watch.before().map(|span| self.find(&copies, span)));
                let unknown = (watch.before().zip(&known)).filter(|(_, known)| known.is_none());
                let spans = unknown.map(|(span, _)| span).chain(watch.after());
                let bytes = spans.map(|span| span.length).fold(0, u64::saturating_add);
                match planner.has_room(step, bytes) {
                    Ok(true) => {}
                    Err(error) if pending.is_empty() => return Err(error),
                    _ => {
                        self.scouted = Some(Ok(indices));
                        break;
                    }
                }
                let mut probe = 0;
                if !follows_probe || known.iter().any(Option::is_none) || !self.scope.has_writes() {
                    probe = planner.probe(Moment::Before(step));
                }
                let mut save = |span| {
                    let saved = planner.save(span);
                    copies.insert(saved);
                    Source::Saved(saved)
                };
                let before = (watch.before().zip(known))
                    .map(|(span, known)| known.unwrap_or_else(|| save(span)))
                    .collect();
                // Operands alone are there even if the dispatch crashes.
                if self.scope.has_writes() {
                    probe = planner.probe(Moment::After(step));
                }
                after.extend(watch.after().map(|span| planner.save(span)));
                pending.push_back(Pending {
                    dispatch,
                    probe,
                    watch,
                    before,
                    after: after.clone(),
                });
            }
            if is_untrusted {
                // Wherever it has written, the next dispatch must be judged on what it really got.
                copies = Copies::default();
                changed.extend(after.iter().map(|saved| saved.span));
            }
            changed.iter().for_each(|&span| copies.forget(span));
            after.into_iter().for_each(|saved| copies.insert(saved));
            if let Some(weights) = &mut self.weights {
                weights.step(step, &changed);
            }
            follows_probe = is_chosen;
            self.position += 1;
        }
        Ok((planner.finish(self.variant, Until::LastProbe), pending))
    }

    fn watch(
        &self,
        replay: &Replay<'_>,
        dispatch: &Dispatch,
        tensors: Option<&Tensors>,
        indices: &[Read],
    ) -> Watch {
        let watch = Watch::new(replay, dispatch, tensors, self.scope, indices);
        let Some(margin) = self.margin else {
            return watch;
        };
        let program = &replay.program;
        watch.guarded(margin, |id| {
            let size = program.run.objects.buffer(id).map_or(0, |it| it.size);
            match program.uninitialised.contains(&id) {
                true => size.saturating_add(self.variant.slack),
                false => size,
            }
        })
    }

    fn find(&self, copies: &Copies, span: Span) -> Option<Source> {
        let loaded = self.weights.as_ref().and_then(|weights| weights.find(span));
        (loaded.map(Source::File)).or_else(|| copies.find(span).map(Source::Saved))
    }

    /// The ranges of which no copy is trusted after a dispatch. That is more than the IR says it
    /// writes: if a faulty kernel overruns its result, the next must be shown what it really got.
    fn may_change(
        &self,
        replay: &Replay<'_>,
        dispatch: &Dispatch,
        tensors: Option<&Tensors>,
    ) -> Vec<Span> {
        match tensors {
            Some(tensors) => (tensors.writes.iter())
                .map(|write| dispatch.bindings[write.binding])
                .collect(),
            None if self.weights.is_some() => dispatch.bindings.to_vec(),
            None => replay.typing.written_ranges(&replay.program, dispatch),
        }
    }

    /// The index tensors that name the rows to save of a dispatch. A replay cannot be told to
    /// save rows that it has yet to compute, so a scout replays the capture for them first.
    fn indices(&mut self, replay: &Replay<'_>, tensors: Option<&Tensors>) -> Result<Vec<Read>> {
        if let Some(scouted) = self.scouted.take() {
            return scouted;
        }
        let scope = self.scope;
        if !tensors.is_some_and(|tensors| scope.needs_indices(tensors)) {
            return Ok(Vec::new());
        }
        let scout = self.scout.get_or_insert_with(|| {
            let program = &replay.program;
            let chosen = (program.dispatches().zip(&self.chosen)).map(|(dispatch, &is_chosen)| {
                is_chosen && (program.tensors(&dispatch)).is_some_and(|it| scope.needs_indices(&it))
            });
            let mut scout = Tracer::of(chosen.collect(), self.variant);
            scout.schedule.position = self.position;
            scout.schedule.scope = scope.for_indices();
            Box::new(scout)
        });
        let traced = scout.next(replay).expect("the scout has the same choice")?;
        Ok(traced.reads.unwrap_or_default())
    }
}
