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

use std::num::NonZeroUsize;
use std::time::Instant;

use halscope_analysis::Selector;
pub use halscope_replay::timing::TimeSource;
use halscope_replay::timing::{Timing, TimingOptions};

use self::against::Timed;
pub use self::answer::{Bound, KernelTime, LineTime, Peaks, Profile, TimedDispatch, TimedTransfer};
pub use self::changes::{Alteration, Change, Group, ProfileComparison, ProfiledSide};
use self::samples::Samples;
use crate::{Replayer, Result};

/// With the warm-up and the measurement of peaks, this many cost less than fifteen plain replays.
const DEFAULT_TURNS: usize = 11;
/// Likewise where each turn has its own warm-up, and so runs the program twice.
const DEFAULT_WARM_TURNS: usize = 7;
/// With fewer, the noise is unknown.
const MIN_TURNS_TO_COMPARE: usize = 2;
/// A turn makes further passes while they add no more than this share to its time.
const MAX_SHARE_OF_FURTHER_PASSES: f64 = 0.125;
const MAX_PASSES: usize = 9;

/// How times are taken. A turn is one runner process.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turns {
    /// How many are measured, in place of the default.
    pub repeat: Option<NonZeroUsize>,
    /// Whether each warms itself up even on the CPU, as it always does on a GPU. Otherwise the
    /// CPU's times are those of a plain replay, with the page faults of memory's first use.
    pub warm: bool,
}

/// How to profile one capture.
#[derive(Clone, Debug, Default)]
pub struct ProfileOptions {
    /// The dispatches to list. All of them run.
    pub selector: Selector,
    /// How times are taken.
    pub turns: Turns,
    /// The device's peak, in billions of operations a second.
    pub peak_gflops: Option<f64>,
    /// The device's peak, in billions of bytes a second.
    pub peak_gbps: Option<f64>,
    /// Whether peaks that are not given are measured, if there is IR.
    pub measure_peaks: bool,
}

impl Turns {
    /// How many turns each of these captures gets, and whether they are warm.
    fn resolve(self, captures: &[&Replayer]) -> (usize, bool) {
        let is_on_cpu = |capture: &&Replayer| capture.with(|replay| replay.runs_on_cpu());
        let (default, is_warm) = match self.warm || !captures.iter().all(is_on_cpu) {
            true => (DEFAULT_WARM_TURNS, true),
            false => (DEFAULT_TURNS, false),
        };
        (self.repeat.map_or(default, NonZeroUsize::get), is_warm)
    }
}

impl Replayer {
    /// Times each dispatch as it runs among the others.
    pub fn profile(&self, options: &ProfileOptions) -> Result<Profile> {
        let chosen = self.choose(&options.selector)?;
        let (repeat, is_warm) = options.turns.resolve(&[self]);
        let (mut samples, passes) = self.first_turn(is_warm)?;
        for _ in 1..repeat {
            samples.add(self.turn(passes)?);
        }
        Ok(sums::profile(self, &samples, &chosen, options))
    }

    /// Times this capture and `other` in turns, and explains how `other` differs.
    pub fn profile_against(&self, other: &Self, turns: Turns) -> Result<ProfileComparison> {
        let sides = [self, other];
        let (members, pieces) = pairing::pair(sides)?;
        let (repeat, is_warm) = turns.resolve(&sides);
        let (a, passes_a) = self.first_turn(is_warm)?;
        let (b, passes_b) = other.first_turn(is_warm)?;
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

    /// Takes the first turn, and chooses how many warm passes each later turn makes. Starting a GPU
    /// can take as long as a thousand passes, so a few more cost little. Their number is odd, so that
    /// the median is one of them.
    fn first_turn(&self, is_warm: bool) -> Result<(Samples, usize)> {
        if !is_warm {
            // This one only brings the files into memory and the processor up to speed.
            self.turn(0)?;
            return Ok((Samples::new(self.turn(0)?), 0));
        }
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
