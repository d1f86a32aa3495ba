//! The times of one capture, turn by turn.
//!
//! A turn is one runner process. Processes differ more than the passes within one do, since each
//! has its memory and threads in other places, so a turn counts as one sample however many passes
//! it makes.

use std::collections::BTreeMap;

use halscope_replay::timing::{Pass, TimeSource, Timing};
use indexmap::IndexSet;

use super::statistics::{median, quantile};

/// Nanoseconds, with one value for each turn.
pub(super) type Series = Vec<f64>;

/// What has been measured of one capture.
pub(super) struct Samples {
    pub(super) source: TimeSource,
    pub(super) notes: IndexSet<String>,
    /// By step, those that every turn has timed.
    pub(super) steps: BTreeMap<u64, StepSamples>,
    /// The time in which no step ran.
    pub(super) gaps: Series,
    /// The shortest pass, which shows the order of the steps and which of them overlap.
    shortest: Pass,
}

/// What has been measured of one step.
#[derive(Default)]
pub(super) struct StepSamples {
    pub(super) is_dispatch: bool,
    /// From its start to its end.
    pub(super) durations: Series,
    /// Its part of the whole: steps that overlap divide that time equally.
    pub(super) parts: Series,
}

impl StepSamples {
    /// The interquartile range of the durations, over their median.
    pub(super) fn spread(&self) -> f64 {
        let at = |share| quantile(self.durations.iter().copied(), share);
        (at(0.75) - at(0.25)) / at(0.5).max(1.0)
    }
}

/// The median, in whole nanoseconds.
pub(super) fn median_time(series: &[f64]) -> u64 {
    median(series.iter().copied()).round() as u64
}

impl Samples {
    /// Starts with the first turn.
    pub(super) fn new(first: Timing) -> Self {
        let mut samples = Self {
            source: first.source,
            notes: IndexSet::new(),
            steps: BTreeMap::new(),
            gaps: Vec::new(),
            shortest: first.passes.first().cloned().unwrap_or_default(),
        };
        samples.add(first);
        samples
    }

    pub(super) fn turns(&self) -> usize {
        self.gaps.len()
    }

    /// Adds a turn, as the medians of its passes.
    pub(super) fn add(&mut self, turn: Timing) {
        self.source = turn.source;
        self.notes.extend(turn.notes);
        let (mut steps, mut gaps) = (BTreeMap::<u64, StepSamples>::new(), Vec::new());
        for pass in turn.passes {
            let parts = divide(&pass);
            gaps.push((pass.nanoseconds as f64 - parts.iter().sum::<f64>()).max(0.0));
            for (timed, part) in pass.steps.iter().zip(parts) {
                let step = steps.entry(timed.step).or_default();
                step.is_dispatch = timed.dispatch.is_some();
                step.durations.push(timed.nanoseconds as f64);
                step.parts.push(part);
            }
            if pass.nanoseconds < self.shortest.nanoseconds {
                self.shortest = pass;
            }
        }
        self.gaps.push(median(gaps));
        for (index, passes) in steps {
            let step = self.steps.entry(index).or_default();
            step.is_dispatch = passes.is_dispatch;
            step.durations.push(median(passes.durations));
            step.parts.push(median(passes.parts));
        }
        let turns = self.turns();
        self.steps.retain(|_, step| step.parts.len() == turns);
    }

    pub(super) fn dispatches(&self) -> impl Iterator<Item = &StepSamples> {
        self.steps.values().filter(|step| step.is_dispatch)
    }

    /// The steps that are not dispatches.
    pub(super) fn transfers(&self) -> impl Iterator<Item = &StepSamples> {
        self.steps.values().filter(|step| !step.is_dispatch)
    }

    pub(super) fn dispatch_time(&self) -> u64 {
        self.dispatches().map(|step| median_time(&step.parts)).sum()
    }

    pub(super) fn transfer_time(&self) -> u64 {
        self.transfers().map(|step| median_time(&step.parts)).sum()
    }

    /// The whole run, as a sum of medians. The median of the passes would be too long: nearly every
    /// pass is disturbed in some step, whereas one step is seldom disturbed in most passes.
    pub(super) fn total(&self) -> u64 {
        self.dispatch_time() + self.transfer_time() + median_time(&self.gaps)
    }

    /// The parts of some steps, summed turn by turn.
    pub(super) fn sum<'s>(&self, steps: impl Iterator<Item = &'s StepSamples>) -> Series {
        let mut sum = vec![0.0; self.turns()];
        for step in steps {
            (sum.iter_mut().zip(&step.parts)).for_each(|(sum, part)| *sum += part);
        }
        sum
    }

    /// When each step would start if all took their median times. The order and the overlaps are
    /// those of the shortest pass.
    pub(super) fn starts(&self) -> BTreeMap<u64, u64> {
        /// One moment, on the shortest pass's clock and on the timeline of medians.
        #[derive(Clone, Copy, Default)]
        struct Moment {
            measured: u64,
            of_medians: u64,
        }
        let mut timed = self.shortest.steps.clone();
        timed.sort_by_key(|step| step.start);
        // The end of all steps so far, and what that was when the device was last idle.
        let (mut end, mut last_idle) = (Moment::default(), Moment::default());
        let mut starts = BTreeMap::new();
        for step in timed {
            let Some(samples) = self.steps.get(&step.step) else {
                continue;
            };
            if step.start >= end.measured {
                last_idle = end;
            }
            let start = last_idle.of_medians + (step.start - last_idle.measured);
            end.measured = end.measured.max(step.start + step.nanoseconds);
            end.of_medians = end.of_medians.max(start + median_time(&samples.durations));
            starts.insert(step.step, start);
        }
        starts
    }
}

/// Each step's part of a pass, where the steps that run at any moment divide it equally.
fn divide(pass: &Pass) -> Vec<f64> {
    let mut edges = Vec::with_capacity(2 * pass.steps.len());
    for (index, step) in pass.steps.iter().enumerate() {
        edges.push((step.start, false, index));
        edges.push((step.start + step.nanoseconds, true, index));
    }
    edges.sort_unstable();
    let mut parts = vec![0.0; pass.steps.len()];
    // `earned` is the part that a step would have if it had run since the start of the pass. A real
    // step's part is the difference between its values at that step's end and start.
    let (mut running, mut earned, mut before) = (0_u32, 0.0, 0);
    for (time, is_end, index) in edges {
        earned += (time - before) as f64 / f64::from(running.max(1));
        before = time;
        parts[index] = earned - parts[index];
        running = if is_end { running - 1 } else { running + 1 };
    }
    parts
}

#[cfg(test)]
mod tests {
    use halscope_replay::timing::TimedStep;

    use super::*;

    /// A turn of one pass. Step 0 is a transfer.
    fn turn(nanoseconds: u64, spans: &[(u64, u64)]) -> Timing {
        let steps = (0..).zip(spans).map(|(step, &(start, end))| TimedStep {
            step,
            dispatch: step.checked_sub(1),
            start,
            nanoseconds: end - start,
        });
        let steps = steps.collect();
        Timing {
            source: TimeSource::IreeProfile,
            passes: vec![Pass { steps, nanoseconds }],
            notes: Vec::new(),
        }
    }

    #[test]
    fn steps_that_overlap_divide_the_time() {
        let samples = Samples::new(turn(100, &[(0, 10), (20, 60), (40, 90), (95, 95)]));
        let parts = Vec::from_iter(samples.steps.values().map(|step| step.parts[0]));
        assert_eq!(parts, [10.0, 30.0, 40.0, 0.0]);
        assert_eq!(samples.steps[&2].durations, [50.0]);
        assert_eq!((samples.dispatch_time(), samples.total()), (70, 100));
    }

    #[test]
    fn a_disturbed_step_moves_neither_the_total_nor_the_starts() {
        let mut samples = Samples::new(turn(900, &[(0, 870), (875, 895), (895, 900)]));
        samples.add(turn(530, &[(0, 10), (15, 525), (525, 530)]));
        samples.add(turn(700, &[(0, 10), (15, 35), (35, 700)]));
        assert_eq!(samples.total(), 40);
        assert_eq!(Vec::from_iter(samples.starts().into_values()), [0, 15, 35]);
    }

    #[test]
    fn a_step_that_a_turn_misses_is_untimed() {
        let mut samples = Samples::new(turn(20, &[(0, 10), (10, 20)]));
        samples.add(turn(10, &[(0, 10)]));
        samples.add(turn(20, &[(0, 10), (10, 20)]));
        assert_eq!(Vec::from_iter(samples.steps.keys()), [&0]);
    }
}
