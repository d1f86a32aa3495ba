//! Replaying for a program's results.

use std::collections::VecDeque;
use std::iter;

use halscope_rewrite::Moment;
use halscope_tensor::ShapedType;

use crate::process::{Plan, Running, Saved};
use crate::replay::Variant;
use crate::tensors::type_of_result;
use crate::{Basis, Readback, Replay, Result, Values};

/// One result and its bytes.
#[derive(Debug)]
pub struct Output<'r> {
    /// Its place among the results.
    pub index: usize,
    /// Where the host reads it.
    pub read: &'r Readback,
    /// Its bytes.
    pub values: Values,
}

impl<'a> Replay<'a> {
    /// Replays the whole capture as it is, and yields its results. An error is the last item.
    pub fn results(&self) -> impl Iterator<Item = Result<Output<'_>>> {
        self.read_all(&self.program.results, Variant::RECORDED)
    }

    /// A result's likely type: that of a kernel which may have written it, if one is of its size.
    pub fn type_of(&self, output: &Output<'_>) -> (ShapedType, Basis) {
        let authors = output.read.writers.iter().rev();
        type_of_result(authors.map(|&k| self.hint(k)), &output.values)
    }

    pub(crate) fn read_all<'r>(
        &'r self,
        reads: &'r [Readback],
        variant: Variant,
    ) -> impl Iterator<Item = Result<Output<'r>>> {
        let mut reader = Reader {
            replay: self,
            reads,
            variant,
            next: 0,
            window: None,
        };
        // The runner refuses a capture without devices, which has nothing to run.
        let mut done = self.devices.is_empty();
        iter::from_fn(move || {
            let item = (!done).then(|| reader.next().transpose()).flatten();
            done = !matches!(item, Some(Ok(_)));
            item
        })
    }
}

struct Reader<'r, 'a> {
    replay: &'r Replay<'a>,
    reads: &'r [Readback],
    variant: Variant,
    next: usize,
    /// The runner, and the mark and place of each result that is still to come from it.
    window: Option<(Running<'r, 'a>, VecDeque<(usize, Saved)>)>,
}

impl<'r> Reader<'r, '_> {
    fn next(&mut self) -> Result<Option<Output<'r>>> {
        loop {
            if let Some((running, pending)) = &mut self.window
                && let Some((mark, saved)) = pending.pop_front()
            {
                running.wait(mark)?;
                self.next += 1;
                return Ok(Some(Output {
                    index: self.next - 1,
                    read: &self.reads[self.next - 1],
                    values: running.values(saved),
                }));
            }
            if let Some((running, _)) = self.window.take()
                && self.next == self.reads.len()
            {
                return running.finish().map(|()| None);
            }
            self.start_window()?;
        }
    }

    fn start_window(&mut self) -> Result<()> {
        let (mut plan, mut pending) = (Plan::new(self.replay), VecDeque::new());
        let left = &self.reads[self.next..];
        for read in left {
            if !plan.has_room(read.step, read.span.length)? {
                break;
            }
            pending.push_back((plan.mark(Moment::After(read.step)), plan.save(read.span)));
        }
        let is_last = pending.len() == left.len();
        if is_last && let Some(step) = self.replay.program.steps.checked_sub(1) {
            let step = self.replay.order(self.variant).step_in_place_of(step);
            plan.mark(Moment::After(step));
        }
        self.window = Some((plan.start(self.variant, !is_last)?, pending));
        Ok(())
    }
}
