//! Replaying for a program's results.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::iter;

use halscope_analysis::Readback;
use halscope_rewrite::Moment;
use halscope_tensor::{DType, ShapedType, View};

use crate::execute::Window;
use crate::plan::{Plan, Planner, Saved, Until, Variant};
use crate::returned::Returned;
use crate::{Basis, Replay, Result, Values};

/// One result and its bytes, which stay readable after the replay has ended.
#[derive(Debug)]
pub struct Output {
    /// Its place among the results.
    pub index: usize,
    /// Where the host reads it.
    pub read: Readback,
    /// Its type, if the IR gives it.
    pub ty: Option<ShapedType>,
    /// Its bytes.
    pub values: Values,
}

impl Replay<'_> {
    /// Replays the whole capture as it is, and yields its results. An error is the last item.
    pub fn results(&self) -> impl Iterator<Item = Result<Output>> {
        let Returned { reads, views } = self.returned();
        self.read_all(reads, Variant::RECORDED).map(|output| {
            let mut output = output?;
            if let Some(view) = &views[output.index] {
                output.ty = Some(view.ty().clone());
                if let Cow::Owned(gathered) = view.gather(&output.values) {
                    output.values = gathered.into();
                }
            }
            Ok(output)
        })
    }

    /// Where the host reads each result. With IR, that includes those without elements, and no
    /// condition of a loop or a branch.
    pub fn readbacks(&self) -> &[Readback] {
        &self.returned().reads
    }

    fn returned(&self) -> &Returned {
        self.returned.get_or_init(|| Returned::of(self))
    }

    /// The element type of the result at `index`, as the IR gives it, or else the name of the last
    /// kernel that may have written a result of its size.
    pub fn named_dtype(&self, index: usize) -> Option<DType> {
        let Returned { reads, views } = self.returned();
        match &views[index] {
            Some(view) => Some(view.ty().dtype()),
            None => self.guesser.named_dtype(&reads[index]),
        }
    }

    /// The type that the IR gives the result at `index`.
    pub fn exact_type(&self, index: usize) -> Option<&ShapedType> {
        self.returned().views[index].as_ref().map(View::ty)
    }

    /// A result's type: the IR's, or else a guess.
    pub fn type_of(&self, output: &Output) -> (ShapedType, Basis) {
        match &output.ty {
            Some(ty) => (ty.clone(), Basis::Ir),
            None => self.guesser.result_type(&output.read, &output.values),
        }
    }

    pub(crate) fn read_all(
        &self,
        reads: &[Readback],
        variant: Variant,
    ) -> impl Iterator<Item = Result<Output>> {
        let mut reader = Reader {
            reads,
            variant,
            next: 0,
            window: None,
            pending: VecDeque::new(),
        };
        // The runner refuses a capture without devices, which has nothing to run.
        let mut done = self.devices.is_empty();
        iter::from_fn(move || {
            let item = (!done).then(|| reader.next(self).transpose()).flatten();
            done = !matches!(item, Some(Ok(_)));
            item
        })
    }
}

struct Reader<'r> {
    reads: &'r [Readback],
    variant: Variant,
    next: usize,
    window: Option<Window>,
    /// The probe and the range of each result that is still to come from the window.
    pending: VecDeque<(usize, Saved)>,
}

impl Reader<'_> {
    fn next(&mut self, replay: &Replay<'_>) -> Result<Option<Output>> {
        loop {
            let window = match self.window.take() {
                Some(window) => window,
                None => Window::start(replay, self.plan_window(replay)?)?,
            };
            if let Some((probe, saved)) = self.pending.pop_front() {
                let window = self.window.insert(window.wait_for(replay, probe)?);
                let index = self.next;
                self.next += 1;
                return Ok(Some(Output {
                    index,
                    read: self.reads[index].clone(),
                    ty: None,
                    values: window.values(saved),
                }));
            }
            if self.next == self.reads.len() {
                return window.finish(replay).map(|()| None);
            }
        }
    }

    fn plan_window(&mut self, replay: &Replay<'_>) -> Result<Plan> {
        let mut planner = Planner::new(replay);
        for read in &self.reads[self.next..] {
            if !planner.has_room(read.step, read.span.length)? {
                return Ok(planner.finish(self.variant, Until::LastProbe));
            }
            let probe = planner.probe(Moment::After(read.step));
            self.pending.push_back((probe, planner.save(read.span)));
        }
        // A last probe tells a runner that did all its work from one that only exited with 0.
        if let Some(last) = replay.program.steps.checked_sub(1) {
            let step = replay.order(self.variant).step_in_place_of(last);
            planner.probe(Moment::After(step));
        }
        Ok(planner.finish(self.variant, Until::End))
    }
}
