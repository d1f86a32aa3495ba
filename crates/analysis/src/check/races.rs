//! Transfers of one command buffer that overlap with no barrier between them.
//!
//! A dispatch's bindings say too little to take part: correct programs overlap them all the time.

use super::Findings;
use crate::{Action, Code, Finding, Place, Span, Step, StepKind};

#[derive(Debug, Default)]
pub(super) struct Races {
    /// What has been accessed since the last barrier.
    unordered: Vec<Access>,
}

#[derive(Clone, Copy, Debug)]
struct Access {
    span: Span,
    writes: bool,
    kind: StepKind,
    place: Place,
}

impl Races {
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
                writes,
                kind: action.kind(),
                place: step.place(),
            }));
        }
    }

    /// Sweeps the accesses in address order, keeping the read and the write that reach furthest.
    #[inline]
    pub(super) fn barrier(&mut self, findings: &mut Findings) {
        self.unordered.sort_unstable_by_key(|access| access.span);
        let (mut read, mut write) = (None::<Access>, None::<Access>);
        for access in self.unordered.drain(..) {
            let mut rivals = write.into_iter().chain(read.filter(|_| access.writes));
            if let Some(rival) =
                rivals.find(|r| r.place != access.place && r.span.overlaps(&access.span))
            {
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
        format!("{} {verb} {}", access.kind.name(), access.span)
    };
    let message = format!(
        "this {} and an earlier {}, with no barrier between them",
        describe(second),
        describe(first)
    );
    Finding::new(Code::Race, second.place, message).and(first.place, "the earlier transfer is")
}
