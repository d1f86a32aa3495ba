//! Waits that the runner hangs on, and signals that go backwards.
//!
//! The runner finishes each queue operation before it reads the next record, so a wait is met by
//! an earlier record or not at all.

use std::collections::BTreeMap;

use halscope_capture::payload::Timepoint;

use super::Findings;
use crate::{Code, Finding, Objects, Place, Submission};

#[derive(Debug, Default)]
pub(super) struct Semaphores {
    /// Waits that were not met in time, by semaphore, value and record, with the value reached.
    unmet: BTreeMap<(u64, u64, u64), (Place, u64)>,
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
                self.unmet
                    .insert((id, value, place.record), (place, reached));
            }
        }
    }

    fn meet_late(&mut self, signal: &Timepoint, signalled: Place, findings: &mut Findings) {
        let id = signal.semaphore();
        let met = (id, 0, 0)..=(id, signal.value(), u64::MAX);
        for ((_, value, _), (place, _)) in self.unmet.extract_if(met, |_, _| true) {
            let message = format!(
                "this waits for semaphore {id} to reach {value}, which only a later record \
                 signals; the runner goes in file order, and hangs here"
            );
            let finding = Finding::new(Code::SignalledLater, place, message);
            findings.add(finding.and(signalled, "it is signalled"));
        }
    }

    pub(super) fn finish(self, findings: &mut Findings) {
        for ((id, value, _), (place, reached)) in self.unmet {
            let message = format!(
                "this waits for semaphore {id} to reach {value}, but it is at {reached} and no \
                 other record raises it that far; the runner hangs here"
            );
            findings.add(Finding::new(Code::NeverSignalled, place, message));
        }
    }
}
