//! Where a capture's time goes, and why another takes longer.
//!
//! `samples` holds what was measured, and `sums` makes a [`Profile`] of it. For two captures,
//! `pairing` finds the same work in both, `statistics` says what is more than noise, and `against`
//! makes the [`ProfileComparison`]. In every `[T; 2]` the reference, A, comes first.

mod against;
mod answer;
mod changes;
mod pairing;
mod samples;
mod statistics;
mod sums;

use std::time::Instant;

use halscope_analysis::Selector;
pub use halscope_replay::timing::TimeSource;
use halscope_replay::timing::{Timing, TimingOptions};

use self::against::Timed;
pub use self::answer::{Bound, KernelTime, LineTime, Peaks, Profile, TimedDispatch, TimedTransfer};
pub use self::changes::{Alteration, Change, Group, ProfileComparison, ProfiledSide};
use self::samples::Samples;
use crate::{Replayer, Result};

/// Each turn runs the program twice, so this many cost less than fifteen plain replays.
pub const DEFAULT_TURNS: usize = 7;
/// With fewer, the noise is unknown.
const MIN_TURNS_TO_COMPARE: usize = 2;
/// A turn makes further passes while they add no more than this share to its time.
const MAX_SHARE_OF_FURTHER_PASSES: f64 = 0.125;
const MAX_PASSES: usize = 9;

/// How to profile one capture.
#[derive(Clone, Debug)]
pub struct ProfileOptions {
    /// The dispatches to list. All of them run.
    pub selector: Selector,
    /// How many runner processes are measured.
    pub repeat: usize,
    /// The device's peak, in billions of operations a second.
    pub peak_gflops: Option<f64>,
    /// The device's peak, in billions of bytes a second.
    pub peak_gbps: Option<f64>,
    /// Whether peaks that are not given are measured, if there is IR.
    pub measure_peaks: bool,
}

impl Default for ProfileOptions {
    fn default() -> Self {
        Self {
            selector: Selector::default(),
            repeat: DEFAULT_TURNS,
            peak_gflops: None,
            peak_gbps: None,
            measure_peaks: false,
        }
    }
}

impl Replayer {
    /// Times each dispatch as it runs among the others.
    pub fn profile(&self, options: &ProfileOptions) -> Result<Profile> {
        let selector = &options.selector;
        let chosen = self.with(|replay| replay.program.select(replay.capture(), selector));
        self.ensure_chosen(chosen.iter().filter(|&&is| is).count(), selector)?;
        let (mut samples, passes) = self.first_turn()?;
        for _ in 1..options.repeat {
            samples.add(self.turn(passes)?);
        }
        Ok(sums::profile(self, &samples, &chosen, options))
    }

    /// Times this capture and `other` in `repeat` turns each, and explains how `other` differs.
    pub fn profile_against(&self, other: &Self, repeat: usize) -> Result<ProfileComparison> {
        let sides = [self, other];
        let (members, pieces) = pairing::pair(sides)?;
        let [(a, passes_a), (b, passes_b)] = [self.first_turn()?, other.first_turn()?];
        let mut samples = [a, b];
        for turn in 1..repeat.max(MIN_TURNS_TO_COMPARE) {
            // The Thue-Morse sequence favours neither under steady drift, and has no period for
            // another process's load to fall in step with.
            let first = turn.count_ones() as usize % 2;
            for side in [first, 1 - first] {
                samples[side].add(sides[side].turn(passes_a.min(passes_b))?);
            }
        }
        let timed = Timed {
            sides,
            members,
            samples,
        };
        Ok(timed.explain(pieces))
    }

    /// Also gives how many passes the other turns can afford: starting a GPU can take as long as
    /// a thousand. The number is odd, so that a median is one of them.
    fn first_turn(&self) -> Result<(Samples, usize)> {
        let started = Instant::now();
        let timing = self.turn(1)?;
        let allowance = started.elapsed().as_nanos() as f64 * MAX_SHARE_OF_FURTHER_PASSES;
        let samples = Samples::new(timing);
        let further = match samples.source {
            TimeSource::Repeated => 0,
            _ => (allowance / samples.total() as f64) as usize,
        };
        Ok((samples, (further | 1).min(MAX_PASSES)))
    }

    fn turn(&self, passes: usize) -> Result<Timing> {
        let timing = self.with(|replay| replay.time(&TimingOptions { passes }));
        timing.map_err(|error| self.error(error))
    }
}
