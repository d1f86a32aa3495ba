//! Which queue operation waits for which.

use std::collections::HashMap;
use std::ops::Range;

use halscope_analysis::{Event, walk};
use halscope_capture::Capture;

/// Arrows from each signal to the waits that it meets. An arrow's id is its place in `waiters`.
///
/// Perfetto links all slices with one id into a chain, so a signal with two waiters needs two ids,
/// and those must be known when its slice is written. Hence this pass of its own.
#[derive(Default)]
pub(super) struct Flows {
    /// The record that each arrow ends at, in order.
    waiters: Vec<u64>,
    /// The record that each arrow starts at, and its id, in order.
    signallers: Vec<(u64, u64)>,
}

impl Flows {
    pub(super) fn of(capture: &Capture<'_>) -> Self {
        let mut flows = Self::default();
        // For each semaphore, the rising values that it reached and the records that raised it.
        let mut raised = HashMap::<u64, Vec<(u64, u64)>>::new();
        let mut initial = HashMap::new();
        walk(capture, |event, objects| {
            let Event::Submit(submission) = event else {
                return;
            };
            let mut causes: Vec<u64> = (submission.waits.iter())
                .filter(|wait| initial.get(&wait.semaphore()) < Some(&wait.value()))
                .filter_map(|wait| {
                    let history = raised.get(&wait.semaphore())?;
                    let met = history.partition_point(|&(value, _)| value < wait.value());
                    Some(history.get(met)?.1)
                })
                .collect();
            causes.sort_unstable();
            causes.dedup();
            for cause in causes {
                flows.signallers.push((cause, flows.waiters.len() as u64));
                flows.waiters.push(submission.record);
            }
            for signal in submission.signals {
                let (id, value) = (signal.semaphore(), signal.value());
                if let Some(before) = objects.semaphore(id).filter(|&before| before < value) {
                    initial.entry(id).or_insert(before);
                    (raised.entry(id).or_default()).push((value, submission.record));
                }
            }
        });
        flows.signallers.sort_unstable();
        flows
    }

    /// The arrows that start at this record.
    pub(super) fn leaving(&self, record: u64) -> impl Iterator<Item = u64> {
        let first = self.signallers.partition_point(|&(from, _)| from < record);
        (self.signallers[first..].iter())
            .map_while(move |&(from, id)| (from == record).then_some(id))
    }

    /// The arrows that end at this record.
    pub(super) fn arriving(&self, record: u64) -> Range<u64> {
        let start = self.waiters.partition_point(|&to| to < record);
        let end = self.waiters.partition_point(|&to| to <= record);
        start as u64..end as u64
    }
}
