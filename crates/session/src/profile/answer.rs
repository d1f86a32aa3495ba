//! Where the time of one capture goes.

use std::cmp::Reverse;

use halscope_analysis::FailedCalls;
use serde::Serialize;

use super::TimeSource;
use crate::{Located, Place, SourceLine};

/// The times of one capture. Each is a median over the turns.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// Where the times come from.
    pub source: TimeSource,
    /// The whole run, whatever the selector. The next three sum to it.
    pub total_nanoseconds: u64,
    /// The part of it in which a dispatch ran. Dispatches that overlap count once.
    pub dispatch_nanoseconds: u64,
    /// The part in which only transfers ran.
    pub transfer_nanoseconds: u64,
    /// The part in which nothing that is timed ran.
    pub gap_nanoseconds: u64,
    /// The chosen dispatches that were timed, in order.
    pub dispatches: Vec<TimedDispatch>,
    /// Those dispatches summed by kernel, the longest first.
    pub kernels: Vec<KernelTime>,
    /// Those that have a source line, summed by it, the longest first.
    pub lines: Vec<LineTime>,
    /// The chosen dispatches for which the source gave no time.
    pub untimed: Vec<Place>,
    /// What the kernels are held against, if the IR gives their work.
    pub peaks: Option<Peaks>,
    /// Sentences on how far the times can be trusted.
    pub notes: Vec<String>,
    /// The failed call that ended the recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
    /// The steps other than dispatches that were timed, in order.
    #[serde(skip)]
    pub transfers: Vec<TimedTransfer>,
    /// How many runner processes were measured.
    #[serde(skip)]
    pub turns: usize,
}

impl Profile {
    /// What part of the whole run this much time is.
    pub fn share(&self, nanoseconds: u64) -> f64 {
        nanoseconds as f64 / self.total_nanoseconds.max(1) as f64
    }

    /// What part of the whole run the chosen dispatches take.
    pub fn share_of_chosen(&self) -> f64 {
        self.kernels.iter().map(|kernel| kernel.share).sum()
    }

    /// The chosen dispatches, the longest first.
    pub fn longest_first(&self) -> Vec<&TimedDispatch> {
        let mut dispatches = Vec::from_iter(&self.dispatches);
        dispatches.sort_by_key(|dispatch| Reverse(dispatch.nanoseconds));
        dispatches
    }
}

/// The time of one dispatch, as it ran among the others.
#[derive(Clone, Debug, Serialize)]
pub struct TimedDispatch {
    /// Which it is.
    #[serde(flatten)]
    pub at: Located,
    /// Its median.
    pub nanoseconds: u64,
    /// The interquartile range of its times, over their median.
    pub spread: f64,
    /// Its arithmetic operations, if the IR gives them.
    pub operations: Option<u64>,
    /// The bytes that it touches, likewise.
    pub bytes: Option<u64>,
    /// When it starts, on a timeline that is made of the medians and keeps order and overlaps.
    #[serde(skip)]
    pub start: u64,
}

/// The time of a copy, a fill or the like.
#[derive(Clone, Copy, Debug)]
pub struct TimedTransfer {
    /// Its index among the steps.
    pub step: u64,
    /// When it starts, on the timeline of [`TimedDispatch::start`].
    pub start: u64,
    /// Its median.
    pub nanoseconds: u64,
}

/// The chosen dispatches of one kernel.
#[derive(Clone, Debug, Serialize)]
pub struct KernelTime {
    /// Its name.
    pub name: String,
    /// How many they are.
    pub dispatches: u64,
    /// The sum of their times.
    pub nanoseconds: u64,
    /// Their part of the whole. Dispatches that overlap divide the time between them.
    pub share: f64,
    /// The mean of their spreads, weighted by their times.
    pub spread: f64,
    /// The line of the first.
    pub source_line: Option<SourceLine>,
    /// Billions of operations a second, if the IR gives the work of each.
    pub gflops: Option<f64>,
    /// Billions of bytes a second, likewise.
    pub gbps: Option<f64>,
    /// Which of the two is nearer to its peak, and so would limit a perfect kernel.
    pub bound_by: Option<Bound>,
    /// That rate over its peak.
    #[serde(skip)]
    pub share_of_peak: Option<f64>,
}

impl KernelTime {
    /// Whether it is faster than the peak that is said to bound it.
    pub fn exceeds_peak(&self) -> bool {
        self.share_of_peak.is_some_and(|share| share > 1.0)
    }
}

/// The most that the device can do.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Peaks {
    /// Billions of operations a second.
    pub gflops: f64,
    /// Billions of bytes a second.
    pub gbps: f64,
}

/// What limits a kernel's speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// The device's arithmetic.
    Compute,
    /// The bandwidth of its memory.
    Memory,
}

/// The chosen dispatches that come from one line of the model.
#[derive(Clone, Debug, Serialize)]
pub struct LineTime {
    /// The line.
    pub source_line: SourceLine,
    /// How many they are.
    pub dispatches: u64,
    /// The sum of their times.
    pub nanoseconds: u64,
    /// Their part of the whole, as for a kernel.
    pub share: f64,
}
