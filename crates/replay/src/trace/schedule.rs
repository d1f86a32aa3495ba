//! Walking the steps to decide what each window saves.

use std::collections::VecDeque;

use halscope_analysis::{Dispatch, Span, Tensors};
use halscope_rewrite::Moment;

use super::Tracer;
use super::copies::{Copies, IntactWeights};
use super::wanted::Wanted;
use super::watch::Watch;
use crate::plan::{Plan, Planner, Saved, Until, Variant};
use crate::{Read, Replay, Result, Values};

/// A dispatch that a window saves.
pub(super) struct Pending {
    pub(super) dispatch: Dispatch,
    /// The probe after which all of its ranges are saved.
    pub(super) probe: usize,
    pub(super) watch: Watch,
    /// Where each range of [`Watch::before`] will be.
    pub(super) before: Vec<Storage>,
    /// Where each range of [`Watch::after`] will be.
    pub(super) after: Vec<Saved>,
}

/// Where the bytes of a range are to be read from.
pub(super) enum Storage {
    Saved(Saved),
    /// The file that the range was loaded from.
    File(Values),
}

/// A window while it is being planned.
struct Draft<'r> {
    planner: Planner<'r>,
    copies: Copies,
    /// Whether the previous step was chosen, and so has a probe after it.
    follows_probe: bool,
}

/// What a trace saves, and how far its planning has come.
pub(super) struct Schedule {
    pub(super) variant: Variant,
    /// By dispatch index.
    chosen: Vec<bool>,
    pub(super) wanted: Wanted,
    /// Whether this trace fetches only the indices of the wanted tensors, for another trace.
    pub(super) is_scout: bool,
    /// The first position in execution order that no window has covered.
    pub(super) position: u64,
    /// Only if operands are wanted.
    pub(super) weights: Option<IntactWeights>,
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
            wanted: Wanted::Writes,
            is_scout: false,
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

    /// Plans the next chosen dispatches: as many as the budget allows, and at most `remaining`.
    pub(super) fn next_window(
        &mut self,
        replay: &Replay<'_>,
        remaining: usize,
    ) -> Result<(Plan, VecDeque<Pending>)> {
        let (program, order) = (&replay.program, replay.order(self.variant));
        let mut draft = Draft {
            planner: Planner::new(replay),
            copies: Copies::default(),
            follows_probe: false,
        };
        let mut pending = VecDeque::new();
        while pending.len() < remaining {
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
                match self.add_probes(&mut draft, dispatch, watch) {
                    Ok(Some(added)) => {
                        after.clone_from(&added.after);
                        pending.push_back(added);
                    }
                    Err(error) if pending.is_empty() => return Err(error),
                    _ => {
                        self.scouted = Some(Ok(indices));
                        break;
                    }
                }
            }
            if is_untrusted {
                // The kernel may have written anywhere, and the next one must be judged on the
                // operands that it really got.
                draft.copies = Copies::default();
                changed.extend(after.iter().map(|saved| saved.span));
            }
            changed.iter().for_each(|&span| draft.copies.forget(span));
            for saved in after {
                draft.copies.insert(saved);
            }
            if let Some(weights) = &mut self.weights {
                weights.step(step, &changed);
            }
            draft.follows_probe = is_chosen;
            self.position += 1;
        }
        let plan = draft.planner.finish(self.variant, Until::LastProbe);
        Ok((plan, pending))
    }

    /// Adds the probes around one dispatch, unless the window has no room for them. A range is saved
    /// before the dispatch only if no earlier copy of it still holds.
    fn add_probes(
        &self,
        draft: &mut Draft<'_>,
        dispatch: Dispatch,
        watch: Watch,
    ) -> Result<Option<Pending>> {
        let (planner, copies) = (&mut draft.planner, &mut draft.copies);
        let (before, after) = (watch.before(), watch.after());
        let known = Vec::from_iter(before.iter().map(|&span| self.find(copies, span)));
        let unknown = (before.iter().zip(&known)).filter(|(_, known)| known.is_none());
        let to_save = unknown.map(|(span, _)| span).chain(&after);
        let bytes = to_save.map(|span| span.length).fold(0, u64::saturating_add);
        if !planner.has_room(dispatch.step, bytes)? {
            return Ok(None);
        }

        // Without a probe after it, the operands are delivered even if the dispatch crashes.
        let probes_after = !self.is_scout && self.wanted != Wanted::Reads;
        // Even a probe that saves nothing tells a crash in this dispatch from one just before it.
        let probes_before =
            !probes_after || !draft.follows_probe || known.iter().any(Option::is_none);
        let mut probe = 0;
        if probes_before {
            probe = planner.probe(Moment::Before(dispatch.step));
        }
        let mut save = |span| {
            let saved = planner.save(span);
            copies.insert(saved);
            Storage::Saved(saved)
        };
        let before = (before.into_iter().zip(known))
            .map(|(span, known)| known.unwrap_or_else(|| save(span)))
            .collect();
        if probes_after {
            probe = planner.probe(Moment::After(dispatch.step));
        }
        Ok(Some(Pending {
            dispatch,
            probe,
            watch,
            before,
            after: after.into_iter().map(|span| planner.save(span)).collect(),
        }))
    }

    fn watch(
        &self,
        replay: &Replay<'_>,
        dispatch: &Dispatch,
        tensors: Option<&Tensors>,
        indices: &[Read],
    ) -> Watch {
        let watch = match tensors {
            None => Watch::Guessed(replay.program.writes(dispatch.step)),
            Some(tensors) if self.is_scout => Watch::of_indices(tensors, self.wanted),
            Some(tensors) => Watch::of_tensors(tensors, self.wanted, indices),
        };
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

    fn find(&self, copies: &Copies, span: Span) -> Option<Storage> {
        let loaded = self.weights.as_ref().and_then(|weights| weights.find(span));
        (loaded.map(Storage::File)).or_else(|| copies.find(span).map(Storage::Saved))
    }

    /// The ranges whose copies are stale after a dispatch. These are whole bindings, and so more
    /// than the IR says that it writes: a faulty kernel may overrun its result into an operand of
    /// the next.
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
            None => replay.program.writes(dispatch.step),
        }
    }

    /// The index tensors that name the rows to save of a dispatch. A replay cannot be told to
    /// save rows that it has yet to compute, so a scout replays the capture for them first.
    fn indices(&mut self, replay: &Replay<'_>, tensors: Option<&Tensors>) -> Result<Vec<Read>> {
        if let Some(scouted) = self.scouted.take() {
            return scouted;
        }
        let wanted = self.wanted;
        if self.is_scout || !tensors.is_some_and(|tensors| wanted.needs_indices(tensors)) {
            return Ok(Vec::new());
        }
        let scout = self.scout.get_or_insert_with(|| {
            let program = &replay.program;
            let chosen = (program.dispatches().zip(&self.chosen)).map(|(dispatch, &is_chosen)| {
                is_chosen
                    && (program.tensors(&dispatch)).is_some_and(|it| wanted.needs_indices(&it))
            });
            let mut scout = Tracer::of(chosen.collect(), self.variant);
            scout.schedule.position = self.position;
            (scout.schedule.wanted, scout.schedule.is_scout) = (wanted, true);
            Box::new(scout)
        });
        let traced = scout
            .next(replay)
            .expect("the scout chooses every dispatch that needs indices")?;
        Ok(traced.reads.unwrap_or_default())
    }
}
