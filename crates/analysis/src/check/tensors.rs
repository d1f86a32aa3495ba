//! Tensors that leave their binding, or that are read before anything has written them.

use super::Findings;
use crate::{Action, Code, Finding, Ir, Launch, Objects, Span, SpanSet, Step, Tensor, Tensors};

#[derive(Debug)]
pub(super) struct TensorChecks<'i> {
    ir: &'i Ir,
    /// Every byte that a step may have written.
    written: SpanSet,
}

impl<'i> TensorChecks<'i> {
    pub(super) fn new(ir: &'i Ir) -> Self {
        Self {
            ir,
            written: SpanSet::default(),
        }
    }

    /// Returns the step's tensors, if they are known.
    pub(super) fn step(
        &mut self,
        step: &Step<'_, '_>,
        objects: &Objects<'_>,
        findings: &mut Findings,
    ) -> Option<Tensors> {
        let tensors = self.ir.tensors_of(step);
        match (step.action, &tensors) {
            (Action::Dispatch(launch), Some(tensors)) => {
                for read in &tensors.reads {
                    if let Some(gap) = self.unwritten(read, tensors, objects) {
                        findings.add(uninitialised(step, &launch, read, gap));
                    }
                }
                let spans = tensors.writes.iter().flat_map(Tensor::spans);
                spans.for_each(|span| self.written.insert(span));
            }
            (Action::Dispatch(launch), None) => {
                self.check_overrun(step, &launch, findings);
                (launch.bindings.iter()).for_each(|&span| self.written.insert(span));
            }
            (Action::Release { buffer }, _) => self.written.remove(buffer),
            // The compiler copies tensors that are only partly filled, so a copy proves nothing.
            (action, _) => (action.target().into_iter()).for_each(|span| self.written.insert(span)),
        }
        tensors
    }

    /// The first bytes that the kernel surely reads of `read`, and that nothing has written.
    fn unwritten(&self, read: &Tensor, tensors: &Tensors, objects: &Objects<'_>) -> Option<Span> {
        let hull = read.hull();
        // A use of a buffer that is not there has a finding of its own.
        let buffer = objects.buffer(hull.buffer)?;
        if buffer.released.is_some() || hull.end() > buffer.size || self.written.contains(hull) {
            return None;
        }
        if read.is_all_touched() && read.has_exact_spans() {
            return read.spans().find_map(|span| self.written.gaps(span).next());
        }
        // A scatter loads its whole target, but only to keep it.
        let is_target = (tensors.writes.iter()).any(|write| write.hull().overlaps(&hull));
        (!is_target && !self.written.overlaps(hull)).then_some(hull)
    }

    fn check_overrun(&self, step: &Step<'_, '_>, launch: &Launch<'_, '_>, findings: &mut Findings) {
        if let Some(overrun) = self.ir.overrun(launch) {
            let message = format!("`{}` {overrun}", launch.kernel.name);
            findings.add(Finding::new(Code::OutOfBounds, step.place(), message));
        }
    }
}

fn uninitialised(
    step: &Step<'_, '_>,
    launch: &Launch<'_, '_>,
    read: &Tensor,
    gap: Span,
) -> Finding {
    let message = format!(
        "`{}` reads {} at {}, but no earlier step writes {gap}",
        launch.kernel.name,
        read.view.ty(),
        read.hull(),
    );
    Finding::new(Code::UninitialisedRead, step.place(), message)
}
