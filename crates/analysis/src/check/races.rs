//! Steps of one command buffer that touch the same bytes with no barrier between them.
//!
//! A dispatch takes part only with the IR's tensors. Its bindings say too little: correct programs
//! overlap them all the time.

use super::Findings;
use crate::{Action, Code, Finding, Place, Span, Step, StepKind, Tensors};

#[derive(Debug, Default)]
pub(super) struct Races {
    /// What has been accessed since the last barrier.
    unordered: Vec<Access>,
    /// The dispatches since then. Most are alone, and then their ranges need not be listed.
    dispatches: Vec<(Place, Tensors)>,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    span: Span,
    /// The whole tensor or transfer, of which `span` is a part.
    hull: Span,
    /// Whether every byte of `span` is touched. Of a gather's source, only some are.
    is_all_touched: bool,
    writes: bool,
    kind: StepKind,
    place: Place,
}

impl Access {
    /// Whether the two surely touch a byte in common.
    fn meets(&self, other: &Self) -> bool {
        self.span.overlaps(&other.span)
            && match (self.is_all_touched, other.is_all_touched) {
                (true, true) => true,
                (true, false) => self.span.contains(&other.hull),
                (false, true) => other.span.contains(&self.hull),
                (false, false) => false,
            }
    }
}

impl Races {
    pub(super) fn dispatch(&mut self, place: Place, tensors: Tensors) {
        self.dispatches.push((place, tensors));
    }

    fn list_tensors(&mut self) {
        if self.dispatches.len() == 1 && self.unordered.is_empty() {
            self.dispatches.clear();
        }
        for (place, Tensors { reads, writes }) in self.dispatches.drain(..) {
            let reads = reads.iter().map(|tensor| (tensor, false));
            for (tensor, writes) in reads.chain(writes.iter().map(|tensor| (tensor, true))) {
                let hull = tensor.hull();
                let is_all_touched = tensor.is_all_touched() && tensor.has_exact_spans();
                self.unordered.extend(tensor.spans().map(|span| Access {
                    span,
                    hull,
                    is_all_touched,
                    writes,
                    kind: StepKind::Dispatch,
                    place,
                }));
            }
        }
    }

    #[inline]
    pub(super) fn step(&mut self, step: &Step<'_, '_>) {
        let action = &step.action;
        if !matches!(
            action,
            Action::Fill { .. } | Action::Update { .. } | Action::Copy { .. }
        ) {
            return;
        }
        for (span, writes) in [(action.source(), false), (action.target(), true)] {
            self.unordered.extend(span.map(|span| Access {
                span,
                hull: span,
                is_all_touched: true,
                writes,
                kind: action.kind(),
                place: step.place(),
            }));
        }
    }

    /// Sweeps the accesses in address order, keeping the read and the write that reach furthest.
    #[inline]
    pub(super) fn barrier(&mut self, findings: &mut Findings) {
        if !self.dispatches.is_empty() {
            self.list_tensors();
        }
        self.unordered.sort_unstable_by_key(|access| access.span);
        let (mut read, mut write) = (None::<Access>, None::<Access>);
        for access in self.unordered.drain(..) {
            let mut rivals = write.into_iter().chain(read.filter(|_| access.writes));
            if let Some(rival) = rivals.find(|r| r.place != access.place && r.meets(&access)) {
                findings.add(race(rival, access));
            }
            let reach = |access: Access| (access.span.buffer, access.span.end());
            let furthest = if access.writes { &mut write } else { &mut read };
            if furthest.is_none_or(|furthest| reach(furthest) < reach(access)) {
                *furthest = Some(access);
            }
        }
    }
}

#[cold]
fn race(a: Access, b: Access) -> Finding {
    let (first, second) = if a.place < b.place { (a, b) } else { (b, a) };
    let describe = |access: Access| {
        let verb = if access.writes { "writes" } else { "reads" };
        format!("{} {verb} {}", access.kind.name(), access.hull)
    };
    let message = format!(
        "this {} and an earlier {}, with no barrier between them",
        describe(second),
        describe(first)
    );
    let role = match first.kind {
        StepKind::Dispatch => "the earlier dispatch is",
        _ => "the earlier transfer is",
    };
    Finding::new(Code::Race, second.place, message).and(first.place, role)
}
