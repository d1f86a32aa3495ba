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

    /// Turns the tensors of `dispatches` into accesses, unless one dispatch is all that there is.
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

    /// Takes in a transfer. Other steps are ignored.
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

    /// Reports the races among the steps since the last barrier, and forgets those steps.
    #[inline]
    pub(super) fn barrier(&mut self, findings: &mut Findings) {
        if !self.dispatches.is_empty() {
            self.list_tensors();
        }
        if self.unordered.len() > 1 {
            sweep(&mut self.unordered, findings);
        }
        self.unordered.clear();
    }
}

/// Goes through the accesses in address order. Comparing each with all earlier ones would take
/// quadratic time, so it is compared only with those of each kind that reach furthest.
fn sweep(accesses: &mut [Access], findings: &mut Findings) {
    accesses.sort_unstable_by_key(|access| access.span);
    // Those that touch every byte are kept apart, since a gather would otherwise hide them.
    let [mut reads, mut writes] = [[Furthest::default(); 2]; 2];
    for access in &*accesses {
        let conflicting = writes.iter().chain(reads.iter().filter(|_| access.writes));
        let mut rivals = conflicting.flat_map(|furthest| furthest.0).flatten();
        if let Some(rival) = rivals.find(|rival| rival.place != access.place && rival.meets(access))
        {
            findings.add(race(*rival, *access));
        }
        let passed = if access.writes {
            &mut writes
        } else {
            &mut reads
        };
        passed[usize::from(!access.is_all_touched)].add(access);
    }
}

/// The access that reaches furthest, and the furthest one of any other step. A step does not race
/// with itself, so with only the first, an update in place would hide the reads that it races with.
#[derive(Clone, Copy, Default)]
struct Furthest<'a>([Option<&'a Access>; 2]);

impl<'a> Furthest<'a> {
    fn add(&mut self, access: &'a Access) {
        let reach = |access: &Access| (access.span.buffer, access.span.end());
        let passes = |kept: Option<&Access>| kept.map(reach) < Some(reach(access));
        let [first, second] = self.0;
        let is_same_step = first.is_some_and(|first| first.place == access.place);
        if passes(first) {
            self.0 = [Some(access), if is_same_step { second } else { first }];
        } else if !is_same_step && passes(second) {
            self.0[1] = Some(access);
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
    Finding::new(Code::Race, second.place, message).with_other(first.place, role)
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;

    fn read(step: u64, bytes: Range<u64>) -> Access {
        let span = Span::between(1, bytes.start, bytes.end);
        Access {
            span,
            hull: span,
            is_all_touched: true,
            writes: false,
            kind: StepKind::Dispatch,
            place: Place::record(step),
        }
    }

    fn write(step: u64, bytes: Range<u64>) -> Access {
        Access {
            writes: true,
            ..read(step, bytes)
        }
    }

    /// The earlier and the later step of each race.
    fn races(mut accesses: Vec<Access>) -> Vec<(u64, u64)> {
        let mut findings = Findings::default();
        sweep(&mut accesses, &mut findings);
        let steps = |race: &Finding| (race.other.unwrap().0.record, race.place.record);
        findings.kept.iter().map(steps).collect()
    }

    #[test]
    fn an_update_in_place_races_with_a_read_of_its_first_part() {
        let in_place = vec![read(1, 0..64), write(1, 0..64)];
        assert_eq!(races(in_place.clone()), []);
        assert_eq!(races([in_place, vec![read(2, 0..16)]].concat()), [(1, 2)]);
    }

    #[test]
    fn a_gather_does_not_hide_a_race_within_its_source() {
        let gather = Access {
            is_all_touched: false,
            ..read(1, 0..1024)
        };
        assert_eq!(races(vec![gather, write(3, 32..64)]), []);
        let hidden = vec![gather, read(2, 16..48), write(3, 32..64)];
        assert_eq!(races(hidden), [(2, 3)]);
    }
}
