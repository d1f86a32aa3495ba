//! Waits that the runner hangs on, and signals that go backwards.
//!
//! The runner waits for each queue operation's signals before it reads the next record, so that
//! operation's waits are met by an earlier record or not at all. An operation without signals is
//! left pending instead, except on `local-sync`, which runs it on the spot.

use std::collections::BTreeMap;

use halscope_capture::payload::Timepoint;

use super::Findings;
use crate::{Code, Finding, Objects, Place, Submission};

#[derive(Debug, Default)]
pub(super) struct Semaphores {
    /// Waits that were not met in time, by semaphore, value and record.
    unmet: BTreeMap<(u64, u64, u64), Wait>,
}

#[derive(Clone, Copy, Debug)]
struct Wait {
    place: Place,
    /// The semaphore's value at the time.
    reached: u64,
    has_signals: bool,
}

impl Wait {
    /// The finding that starts with `cause`. It has `code` unless the wait holds nothing up.
    fn finding(self, code: Code, cause: &str) -> Finding {
        let (code, effect) = match (self.has_signals, self.place.step) {
            (true, _) => (code, "the runner hangs here"),
            (false, Some(_)) => (
                code,
                "its steps do not run in their turn, and on local-sync the runner hangs here",
            ),
            (false, None) => (
                Code::UnmetWait,
                "it signals nothing, so the runner hangs here only on local-sync",
            ),
        };
        Finding::new(code, self.place, format!("{cause}; {effect}"))
    }
}

impl Semaphores {
    #[inline]
    pub(super) fn submit(
        &mut self,
        submission: &Submission<'_>,
        objects: &Objects<'_>,
        findings: &mut Findings,
    ) {
        let place = Place {
            record: submission.record,
            step: submission.first_step,
        };
        for signal in submission.signals {
            let (id, value) = (signal.semaphore(), signal.value());
            if let Some(reached) = objects.semaphore(id).filter(|&reached| reached >= value) {
                let message = format!(
                    "semaphore {id} is signalled to {value}, but is at {reached} already; each \
                     signal must raise it"
                );
                findings.add(Finding::new(Code::SemaphoreNotRising, place, message));
            }
            if !self.unmet.is_empty() {
                self.meet_late(signal, place, findings);
            }
        }
        for wait in submission.waits {
            let (id, value) = (wait.semaphore(), wait.value());
            if let Some(reached) = objects.semaphore(id).filter(|&reached| reached < value) {
                let has_signals = !submission.signals.is_empty();
                let wait = Wait {
                    place,
                    reached,
                    has_signals,
                };
                self.unmet.insert((id, value, place.record), wait);
            }
        }
    }

    fn meet_late(&mut self, signal: &Timepoint, signalled: Place, findings: &mut Findings) {
        let id = signal.semaphore();
        let met = (id, 0, 0)..=(id, signal.value(), u64::MAX);
        for ((_, value, _), wait) in self.unmet.extract_if(met, |_, _| true) {
            let cause = format!(
                "this waits for semaphore {id} to reach {value}, which only a later record signals"
            );
            let finding = wait.finding(Code::SignalledLater, &cause);
            findings.add(finding.with_other(signalled, "it is signalled"));
        }
    }

    pub(super) fn finish(self, findings: &mut Findings) {
        for ((id, value, _), wait) in self.unmet {
            let cause = format!(
                "this waits for semaphore {id} to reach {value}, but it is at {} and no other \
                 record raises it that far",
                wait.reached
            );
            findings.add(wait.finding(Code::NeverSignalled, &cause));
        }
    }
}
