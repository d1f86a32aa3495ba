//! Timing each dispatch as it runs among the others.
//!
//! This is hard because a profiler knows nothing of steps. It reports kernels and transfers, among
//! them the runner's own, and each back end has another profiler or none. A dispatch that is timed
//! alone needs no profiler, but finds its operands in the cache and so seems faster than it is.
//!
//! In `profiled`, a profiler (`iree` or `cupti`) watches a runner that makes several passes over the
//! program. `schedule` says what the profiler should see, `join` finds each step among what it saw,
//! and `passes` lays those times out. Where no profiler works, `repeating` times each dispatch alone.

mod cupti;
mod iree;
mod join;
mod passes;
mod peaks;
mod profiled;
mod profiler;
mod repeating;
mod schedule;
#[cfg(test)]
mod tests;

use std::fmt;

pub use self::peaks::Peaks;
pub(crate) use self::profiler::Profiler;
use self::repeating::Repeating;
use crate::execute::Stopped;
use crate::plan::Variant;
use crate::{Error, Replay, Result, devices};

/// The most passes of one runner.
const MAX_PASSES: usize = 1000;

/// How a replay is timed.
pub(crate) enum Method {
    Profiler,
    Repeating(Repeating),
}

/// How much one runner process measures.
#[derive(Clone, Copy, Debug)]
pub struct TimingOptions {
    /// How many passes are timed after the one that warms up. A very long program gets fewer.
    /// With 0, a profiler times the first pass.
    pub passes: usize,
}

/// Where times come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeSource {
    /// IREE's profiler, on the CPU and Vulkan.
    IreeProfile,
    /// CUPTI's activity records, on CUDA.
    Cupti,
    /// Each dispatch ran many times in a row, so with warm caches. Transfers and gaps are unknown.
    Repeated,
}

impl fmt::Display for TimeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IreeProfile => "IREE's profiler",
            Self::Cupti => "CUPTI",
            Self::Repeated => "each dispatch repeated",
        })
    }
}

/// What one runner process measured.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Where the times come from.
    pub source: TimeSource,
    /// The measured passes. There is at least one.
    pub passes: Vec<Pass>,
    /// What the user should be told, such as why a better source was not used.
    pub notes: Vec<String>,
}

/// One run of the whole program. Its submissions are laid end to end, since the time between them
/// is the runner's own. Loading executables and weights is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pass {
    /// The dispatches and transfers that were timed, by step. Concurrent ones overlap.
    pub steps: Vec<TimedStep>,
    /// The duration of the whole pass.
    pub nanoseconds: u64,
}

/// When one step ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedStep {
    /// The step.
    pub step: u64,
    /// Its place among the dispatches. A transfer has none.
    pub dispatch: Option<u64>,
    /// Nanoseconds from the start of the pass.
    pub start: u64,
    /// How long it took.
    pub nanoseconds: u64,
}

impl Replay<'_> {
    /// Runs the program several times in one runner process, and times its steps. Every
    /// call takes its times from the same source as the first.
    pub fn time(&self, options: &TimingOptions) -> Result<Timing> {
        let runner = self.executor.runner().ok_or(Error::NoRunner)?;
        let passes = options.passes.min(MAX_PASSES);
        let method = self.timing_method.get();
        if let Some(Method::Repeating(repeating)) = method {
            return repeating.time(self, runner, passes.max(1));
        }
        match self.time_with_profiler(runner, passes)? {
            Ok(timing) => {
                self.timing_method.get_or_init(|| Method::Profiler);
                Ok(timing)
            }
            Err(reason) if method.is_some() => Err(Error::ProfilerStopped(reason)),
            Err(reason) => {
                let repeating = Repeating::prepare(self, runner, reason)?;
                let timing = repeating.time(self, runner, passes.max(1));
                (self.timing_method).get_or_init(|| Method::Repeating(repeating));
                timing
            }
        }
    }

    /// Whether every device is the host's processor.
    pub fn runs_on_cpu(&self) -> bool {
        self.runs_on(devices::LOCAL)
    }

    fn runs_on(&self, driver: &str) -> bool {
        self.devices.iter().all(|device| device.starts_with(driver))
    }

    /// Why a timed runner stopped. The program is blamed only if a plain replay stops too.
    fn blame_timed_run(&self, Stopped { ending, log, .. }: Stopped) -> Error {
        let plain = self.read_all(&[], Variant::RECORDED).find_map(Result::err);
        plain.unwrap_or(Error::Unrepeated { ending, log })
    }
}
