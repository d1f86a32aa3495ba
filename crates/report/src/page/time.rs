//! How long the steps took.

use std::ops::Range;

use halscope_session::profile::{KernelTime, Profile};
use serde::Serialize;

use super::{MAX_ROWS, Measures};
use crate::timed::{self, Interval, Intervals};

#[derive(Serialize)]
pub(super) struct Time {
    /// Where the times come from, in words.
    source: String,
    notes: Vec<String>,
    /// The whole run, of which the next three are the parts.
    total: u64,
    dispatches: u64,
    transfers: u64,
    gaps: u64,
    /// The step of the longest dispatch.
    pub longest: Option<u64>,
    /// How many dispatches have no time.
    untimed: usize,
    kernels: Vec<KernelTime>,
    #[serde(skip)]
    steps: Intervals,
}

/// When some steps start and end, the sum of their times, and the spread if they are one dispatch.
#[derive(Serialize)]
pub(super) struct Stretch(u64, u64, u64, Option<f32>);

impl Measures {
    /// Adds what timing the capture found.
    pub(super) fn add_time(&mut self, profile: &Profile) {
        let longest = profile.longest_first().into_iter().next();
        self.time = Some(Time {
            source: timed::source_text(profile),
            notes: profile.notes.clone(),
            total: profile.total_nanoseconds,
            dispatches: profile.dispatch_nanoseconds,
            transfers: profile.transfer_nanoseconds,
            gaps: profile.gap_nanoseconds,
            longest: longest.map(|it| it.at.place.step),
            untimed: profile.untimed.len(),
            kernels: profile.kernels.iter().take(MAX_ROWS).cloned().collect(),
            steps: timed::intervals(profile),
        });
    }
}

impl Time {
    pub(super) fn within(&self, steps: Range<u64>) -> Option<Stretch> {
        let stretch = |it: &Interval| {
            let spread = it.spread.map(|spread| (spread * 1e3).round() as f32 / 1e3);
            Stretch(it.start, it.end, it.end - it.start, spread)
        };
        (self.steps.range(steps).map(|(_, it)| stretch(it)))
            .reduce(|a, b| Stretch(a.0.min(b.0), a.1.max(b.1), a.2 + b.2, None))
    }
}
