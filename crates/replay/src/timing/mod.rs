//! Timing each dispatch as it runs among the others.
//!
//! This is hard because a profiler knows nothing of steps. It reports kernels and transfers, among
//! them the runner's own, and each back end has another profiler or none. A dispatch that is timed
//! alone needs no profiler, but finds its operands in the cache and so seems faster than it is.
//!
//! A profiler watches a runner that makes several passes over the program: `schedule` says what it
//! should see, `join` finds each step among what it saw, and `layout` makes passes of that. Where
//! no profiler serves, `repeating` times each dispatch by itself.

mod cupti;
mod iree;
mod join;
mod layout;
mod peaks;
mod profiler;
mod repeating;
mod schedule;
#[cfg(test)]
mod tests;

use std::fmt;

use halscope_rewrite::Repeat;

use self::cupti::Cupti;
use self::iree::IreeProfiler;
use self::join::join;
pub use self::peaks::Peaks;
use self::profiler::Activity;
pub(crate) use self::profiler::Profiler;
pub(crate) use self::repeating::Repeating;
use self::schedule::Schedule;
use crate::execute::Stopped;
use crate::plan::{Planner, Until, Variant};
use crate::runner::{Runner, Watch};
use crate::{Ending, Error, Replay, Result};

/// The most passes of one runner.
const MAX_PASSES: usize = 1000;
/// The most events that the passes after the first may make. A program that is too long for even
/// one more pass warms itself up.
const MAX_REPEATED_EVENTS: usize = 128 << 10;
const MISSED: &str = "dispatches came faster than the profiler saved them, so some are untimed, and \
                      the whole may lack their time";

/// How much one runner process measures.
#[derive(Clone, Copy, Debug)]
pub struct TimingOptions {
    /// How often the program runs after it has run once to warm up. A very long one runs less often.
    /// With 0, a profiler times that first run.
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
    /// The whole, within which every step lies.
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
        let reason = match self.repeating.get() {
            Some(Some(repeating)) => return repeating.time(self, runner, passes.max(1)),
            _ => match self.time_with_profiler(runner, passes)? {
                Ok(timing) => {
                    self.repeating.get_or_init(|| None);
                    return Ok(timing);
                }
                Err(reason) => reason,
            },
        };
        if self.repeating.get().is_some() {
            return Err(Error::ProfilerStopped(reason));
        }
        let repeating = Repeating::prepare(self, runner, reason)?;
        let timing = repeating.time(self, runner, passes.max(1));
        self.repeating.get_or_init(|| Some(repeating));
        timing
    }

    /// Whether every device is the host's processor.
    pub fn runs_on_cpu(&self) -> bool {
        self.runs_on("local-")
    }

    fn runs_on(&self, driver: &str) -> bool {
        self.devices.iter().all(|device| device.starts_with(driver))
    }

    /// The times from a profiler, or why there are none.
    fn time_with_profiler(&self, runner: &Runner, passes: usize) -> Result<Result<Timing, String>> {
        let schedule = Schedule::of(self);
        let events = schedule.jobs.len() + schedule.submissions.len();
        let wanted = passes.min(MAX_REPEATED_EVENTS / events.max(1));
        let room = (self.scratch_limit / schedule.bytes.max(1)).saturating_sub(1) as usize;
        let mut repeats = wanted.min(room);
        let profiler = match self.profiler(runner, events * (repeats + 1)) {
            Ok(profiler) => profiler,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut notes = Vec::new();
        let cold = |why: &str| format!("{why}, so these times are without a warm-up");
        notes.extend((wanted > 0 && room == 0).then(|| cold("the scratch limit allows one pass")));

        let activities = loop {
            match self.activities(runner, &*profiler, &schedule, repeats) {
                // A program that reads what it never wrote may find other bytes there next time.
                Err(Error::Unrepeated {
                    ending: ending @ (Ending::Signal(_) | Ending::Timeout(_)),
                    ..
                }) if repeats > 0 => {
                    notes.push(cold(&format!(
                        "the runner {ending} when it made several passes"
                    )));
                    repeats = 0;
                }
                // A runner that cannot profile says so and exits.
                Err(Error::Unrepeated {
                    ending: ending @ Ending::Status(_),
                    log,
                }) => {
                    let first = log.lines().next().unwrap_or_default();
                    break Err(format!("the runner {ending} under the profiler ({first})"));
                }
                other => break other?,
            }
        };
        Ok(activities.and_then(|activities| {
            let passes = layout::passes(&schedule, &join(&schedule, repeats + 1, &activities)?);
            let expected = schedule.launches();
            let timed = passes[0].steps.iter().filter(|s| s.dispatch.is_some());
            let missed = expected.saturating_sub(timed.count());
            if missed > expected / 2 && self.repeating.get().is_none() {
                return Err(format!(
                    "the profiler missed {missed} of {expected} dispatches"
                ));
            }
            notes.extend((missed > 0).then(|| MISSED.to_owned()));
            Ok(Timing {
                source: profiler.source(),
                passes,
                notes,
            })
        }))
    }

    /// What a profiler sees of a runner that makes `repeats` passes after the first.
    fn activities(
        &self,
        runner: &Runner,
        profiler: &dyn Profiler,
        schedule: &Schedule<'_>,
        repeats: usize,
    ) -> Result<Result<Vec<Activity>, String>> {
        // The runner refuses a capture without devices, which has nothing to run.
        if self.devices.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let watch = Watch {
            plan: Planner::new(self).finish(Variant::RECORDED, Until::End),
            repeat: Repeat::Program {
                passes: repeats,
                setup: &schedule.setup,
            },
            profiler: Some(profiler),
            replays: repeats + 1,
            timeout: None,
        };
        let watched = runner
            .watch(self, &watch)?
            .map_err(|stopped| self.explain(stopped))?;
        profiler.activities(&watched.supervisor)
    }

    /// The profiler for these devices, which are to make about `events` events.
    fn profiler(&self, runner: &Runner, events: usize) -> Result<Box<dyn Profiler>, String> {
        Ok(if self.runs_on_cpu() {
            Box::new(IreeProfiler::find(runner, IreeProfiler::ON_HOST, events)?)
        } else if self.runs_on("vulkan") {
            Box::new(IreeProfiler::find(runner, IreeProfiler::ON_DEVICE, events)?)
        } else if self.runs_on("cuda") {
            Box::new(Cupti::find(runner)?)
        } else {
            return Err(format!(
                "no profiler covers {}",
                self.devices.join(" with ")
            ));
        })
    }

    /// Why a timed runner stopped. The program is blamed only if a plain replay stops too.
    fn explain(&self, Stopped { ending, log, .. }: Stopped) -> Error {
        let plain = self.read_all(&[], Variant::RECORDED).find_map(Result::err);
        plain.unwrap_or(Error::Unrepeated { ending, log })
    }
}
