//! Timing with a profiler, which watches the program run as it was recorded.

use halscope_rewrite::Repeat;

use super::cupti::Cupti;
use super::iree::IreeProfiler;
use super::join::join;
use super::profiler::{Activity, Profiler, Usable};
use super::schedule::Schedule;
use super::{Timing, passes};
use crate::plan::{Planner, Until, Variant};
use crate::runner::{Runner, TimedRun};
use crate::{Ending, Error, Replay, Result, devices};

/// The most events that the passes after the first may make. A program that is too long for even
/// one more pass is timed in its first: most of its kernels are warm by the time that they repeat.
const MAX_REPEATED_EVENTS: usize = 128 << 10;
const MISSED_NOTE: &str = "dispatches came faster than the profiler saved them, so some are untimed, and \
                      the whole may lack their time";

impl Replay<'_> {
    /// The times from a profiler, or why there are none.
    pub(super) fn time_with_profiler(
        &self,
        runner: &Runner,
        passes: usize,
    ) -> Result<Usable<Timing>> {
        let schedule = Schedule::of(self);
        let events = schedule.jobs.len() + schedule.submissions.len();
        let wanted = passes.min(MAX_REPEATED_EVENTS / events.max(1));
        let affordable = (self.scratch_limit / schedule.bytes.max(1)).saturating_sub(1) as usize;
        let mut repeats = wanted.min(affordable);
        let profiler = match self.profiler(runner, events * (repeats + 1)) {
            Ok(profiler) => profiler,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut notes = Vec::new();
        let without_warm_up = |why: &str| format!("{why}, so these times are without a warm-up");
        notes.extend(
            (wanted > 0 && affordable == 0)
                .then(|| without_warm_up("the scratch limit allows one pass")),
        );

        let activities = loop {
            match self.activities(runner, &*profiler, &schedule, repeats) {
                // A program that reads uninitialised memory may find other bytes there in a later
                // pass, and crash on them.
                Err(Error::Unrepeated {
                    ending: ending @ (Ending::Signal(_) | Ending::Timeout(_)),
                    ..
                }) if repeats > 0 => {
                    notes.push(without_warm_up(&format!(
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
            let passes = passes::lay_out(&schedule, &join(&schedule, repeats + 1, &activities)?);
            let expected = schedule.launches();
            let timed = passes[0].steps.iter().filter(|s| s.dispatch.is_some());
            let missed = expected.saturating_sub(timed.count());
            if missed > expected / 2 && self.timing_method.get().is_none() {
                return Err(format!(
                    "the profiler missed {missed} of {expected} dispatches"
                ));
            }
            notes.extend((missed > 0).then(|| MISSED_NOTE.to_owned()));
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
    ) -> Result<Usable<Vec<Activity>>> {
        // The runner refuses a capture without devices, which has nothing to run.
        if self.devices.is_empty() {
            return Ok(Ok(Vec::new()));
        }
        let run = TimedRun {
            plan: Planner::new(self).finish(Variant::RECORDED, Until::End),
            repeat: Repeat::Program {
                passes: repeats,
                setup: &schedule.setup,
            },
            profiler: Some(profiler),
            replays: repeats + 1,
            timeout: None,
        };
        let outcome = runner
            .run_timed(self, &run)?
            .map_err(|stopped| self.blame_timed_run(stopped))?;
        profiler.activities(&outcome.supervisor)
    }

    /// The profiler for these devices, which are to make about `events` events.
    fn profiler(&self, runner: &Runner, events: usize) -> Usable<Box<dyn Profiler>> {
        Ok(if self.runs_on_cpu() {
            Box::new(IreeProfiler::find(runner, IreeProfiler::ON_HOST, events)?)
        } else if self.runs_on(devices::VULKAN) {
            Box::new(IreeProfiler::find(runner, IreeProfiler::ON_DEVICE, events)?)
        } else if self.runs_on(devices::CUDA) {
            Box::new(Cupti::find(runner)?)
        } else {
            return Err(format!(
                "no profiler covers {}",
                self.devices.join(" with ")
            ));
        })
    }
}
