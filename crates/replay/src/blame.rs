//! Deciding whether the program made an execution stop, and in which step.
//!
//! This is hard because one death says little. All that is known is the last probe that was passed,
//! and the cause may as well be a signal from outside, a limit of the machine, or our own saving of
//! values. So the program is blamed only if it dies again, in the same way and in the same steps,
//! in a replay that saves nothing.

use std::mem::discriminant;
use std::ops::Range;

use halscope_rewrite::Moment;

use crate::execute::Stopped;
use crate::plan::{Plan, Planner, Until, Variant};
use crate::{Ending, Error, Failure, MachineFault, Replay, Result, Whereabouts};

/// The most parts that one replay divides the suspected steps into.
const MAX_PARTS: u64 = 256;

/// [`Error::Failed`] if the program is to blame, and otherwise what is known of the cause.
pub(crate) fn blame(replay: &Replay<'_>, mut plan: Plan, stopped: Stopped) -> Error {
    let first = Death::new(replay, &plan, stopped);
    // No further replay need go beyond the probe that was missed.
    if first.stopped.probes_passed < plan.probes.len() {
        plan.probes.truncate(first.stopped.probes_passed + 1);
        plan.until = Until::LastProbe;
    }
    let judge = || {
        if let Some(again) = confirm(replay, &plan, &first)? {
            return Ok(Error::Failed(again.failure(replay)));
        }
        let Stopped { ending, log, .. } = first.stopped.clone();
        // A write that fails ends the runner with a status. A crash or a timeout is no sign of one.
        let may_be_a_write = matches!(ending, Ending::Status(_)) && plan.saved_bytes > 0;
        if may_be_a_write && run_again(replay, &plan, &first)?.is_some() {
            let fault = MachineFault::CannotSave;
            return Ok(Error::Machine { fault, log });
        }
        Ok(Error::Unrepeated { ending, log })
    };
    judge().unwrap_or_else(|error| error)
}

/// A stop, and the steps between the last probe that was passed and the next.
struct Death {
    stopped: Stopped,
    suspects: Range<u64>,
}

impl Death {
    fn new(replay: &Replay<'_>, plan: &Plan, stopped: Stopped) -> Self {
        let steps_done = |probe: usize| match plan.probes.get(probe)?.moment {
            Moment::Before(step) => Some(step),
            Moment::After(step) => Some(step + 1),
        };
        let next = stopped.probes_passed;
        let start = next.checked_sub(1).and_then(steps_done).unwrap_or(0);
        let end = steps_done(next).unwrap_or(replay.program.steps);
        Self {
            stopped,
            suspects: start..end.max(start),
        }
    }

    fn repeats(&self, earlier: &Self) -> bool {
        discriminant(&self.stopped.ending) == discriminant(&earlier.stopped.ending)
            && earlier.suspects.start <= self.suspects.start
            && self.suspects.end <= earlier.suspects.end
    }

    fn failure(self, replay: &Replay<'_>) -> Failure {
        let Range { start, end } = self.suspects;
        let whereabouts = match end - start {
            0 if start == replay.program.steps && start > 0 => Whereabouts::End,
            0 => Whereabouts::Before(start),
            1 if self.stopped.probes_passed > 0 => Whereabouts::In(start),
            _ => Whereabouts::Among(self.suspects),
        };
        Failure {
            ending: self.stopped.ending,
            whereabouts,
            log: self.stopped.log,
        }
    }
}

/// The same death again, placed as exactly as it can be.
fn confirm(replay: &Replay<'_>, plan: &Plan, first: &Death) -> Result<Option<Death>> {
    // After swaps, a range of steps is no longer a stretch of the execution.
    let is_in_order = plan.variant.swaps.unwrap_or(0) == 0;
    let mut suspects = first.suspects.clone();
    while is_in_order && !suspects.is_empty() {
        let Some(again) = run_again(replay, &divide(replay, &suspects, plan.variant), first)?
        else {
            break;
        };
        let count = again.suspects.end - again.suspects.start;
        if count <= 1 || count >= suspects.end - suspects.start {
            return Ok(Some(again));
        }
        suspects = again.suspects;
    }

    // Running step by step hides a race, so try the original probes, without their saves.
    let mut plan = plan.clone();
    plan.probes.iter_mut().for_each(|probe| probe.saves.clear());
    plan.saved_bytes = 0;
    run_again(replay, &plan, first)
}

/// A plan with probes around each part of `suspects`. Between two steps the runner loads
/// executables and records commands, which is neither step's doing.
fn divide(replay: &Replay<'_>, suspects: &Range<u64>, variant: Variant) -> Plan {
    let mut planner = Planner::new(replay);
    if let Some(previous) = suspects.start.checked_sub(1) {
        planner.probe(Moment::After(previous));
    }
    let part = (suspects.end - suspects.start).div_ceil(MAX_PARTS);
    for start in suspects.clone().step_by(part as usize) {
        planner.probe(Moment::Before(start));
        planner.probe(Moment::After(suspects.end.min(start + part) - 1));
    }
    if suspects.end < replay.program.steps {
        planner.probe(Moment::Before(suspects.end));
    }
    planner.finish(variant, Until::LastProbe)
}

fn run_again(replay: &Replay<'_>, plan: &Plan, first: &Death) -> Result<Option<Death>> {
    let goal = match plan.until {
        Until::LastProbe => plan.probes.len().checked_sub(1),
        Until::End => None,
    };
    let stopped = replay.executor.start(replay, plan)?.wait(goal)?;
    let death = stopped.map(|stopped| Death::new(replay, plan, stopped));
    Ok(death.filter(|death| death.repeats(first)))
}

#[cfg(test)]
mod tests {
    use halscope_analysis::Selector;

    use super::*;
    use crate::scripted::{CRASH, FIRST_DISPATCH, Script, chain};

    const CULPRIT: u64 = FIRST_DISPATCH + 700;

    /// The errors of a plain replay and of a trace, each with a fresh script.
    fn errors(script: fn() -> Script) -> [Error; 2] {
        let capture = chain(1000, true);
        let [plain, traced] = [(); 2].map(|()| script().replay(&capture, u64::MAX));
        [
            plain.results().find_map(Result::err).unwrap(),
            (traced
                .trace(&Selector::default(), None)
                .find_map(Result::err))
            .unwrap(),
        ]
    }

    #[test]
    fn a_crash_that_repeats_is_narrowed_to_its_step() {
        for error in errors(|| Script::deaths(|_| Some((CULPRIT, CRASH)))) {
            assert!(matches!(error, Error::Failed(f) if f.step() == Some(CULPRIT)));
        }
    }

    #[test]
    fn no_step_is_blamed_for_what_does_not_repeat() {
        let scripts: [fn() -> Script; 3] = [
            || Script::deaths(|run| (run.number == 0).then_some((CULPRIT, CRASH))),
            || Script::deaths(|run| (run.plan.saved_bytes > 0).then_some((CULPRIT, CRASH))),
            || {
                Script::deaths(|run| match run.number {
                    0 => Some((CULPRIT, CRASH)),
                    _ => Some((CULPRIT, Ending::Status(1))),
                })
            },
        ];
        for error in scripts.into_iter().flat_map(errors) {
            assert!(matches!(error, Error::Unrepeated { .. }), "{error}");
        }
    }

    #[test]
    fn a_failure_that_comes_only_with_saving_is_the_machines() {
        let script = || {
            Script::deaths(|run| (run.plan.saved_bytes > 0).then_some((CULPRIT, Ending::Status(1))))
        };
        for error in errors(script) {
            let expected = MachineFault::CannotSave;
            assert!(matches!(error, Error::Machine { fault, .. } if fault == expected));
        }
    }

    #[test]
    fn a_crash_that_stepping_hides_is_placed_among_several_steps() {
        let script = Script::deaths(|run| (run.plan.probes.len() < 5).then_some((CULPRIT, CRASH)));
        let capture = chain(1000, true);
        let error = script
            .replay(&capture, u64::MAX)
            .results()
            .find_map(Result::err);
        let Some(Error::Failed(Failure { whereabouts, .. })) = error else {
            panic!("{error:?}");
        };
        assert!(matches!(whereabouts, Whereabouts::Among(steps) if steps.contains(&CULPRIT)));
    }
}
