//! Timing without a profiler: each dispatch runs many times in a row between two marks.
//!
//! The only clock is our own, which sees a mark up to a tenth of a millisecond late. So trial
//! replays come first, to learn how many runs make a burst long enough to time.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use halscope_analysis::{Action, Event, walk};
use halscope_rewrite::{Bursts, Moment, Probe, Repeat};

use super::{Pass, TimeSource, TimedStep, Timing};
use crate::execute::Stopped;
use crate::plan::{Plan, Until, Variant};
use crate::runner::{Runner, Sighting, TimedRun};
use crate::{Replay, Result};

/// How long a burst should last.
const BURST: Duration = Duration::from_millis(3);
/// A time shorter than this is lost in the jitter of the marks.
const MIN_MEASURABLE: Duration = Duration::from_micros(50);
/// How many bursts of each dispatch a trial replay makes. The first run of a kernel may have to compile it.
const TRIALS: usize = 2;
/// A burst is blurred if the doubt in its marks is more than this share of its time.
const MAX_DOUBT: f64 = 0.25;
/// The user is told if more than this share of the bursts is blurred.
const MAX_BLURRED: f64 = 0.25;
/// The most dispatches that are timed. Equal ones count once.
const MAX_TIMED: usize = 8192;
/// The most commands in all bursts together, for each of which the runner keeps memory.
const MAX_COMMANDS: usize = 256 << 10;
/// A dispatch that reads its own results may never end when it is repeated. It is given up after
/// this many times what was expected, and [`PATIENCE`] more.
const MAX_SLOWDOWN: u32 = 10;
const PATIENCE: Duration = Duration::from_secs(10);

/// When the marks were set: before an idle submission, between that and a burst, and after the burst.
type Marks = [Sighting; 3];

/// How a program's dispatches are repeated.
pub(crate) struct Repeating {
    /// Why no profiler is used.
    reason: String,
    bursts: Vec<Bursts>,
    dispatches: Vec<TimedDispatch>,
    /// How long a replay took in which each burst was one run.
    expected: Duration,
}

struct TimedDispatch {
    step: u64,
    index: u64,
    /// The position in [`Repeating::bursts`] of this dispatch, or of an equal one that stands for it.
    timed_as: usize,
}

impl Repeating {
    /// Chooses the dispatches, and finds how many runs their bursts need.
    pub(super) fn prepare(replay: &Replay<'_>, runner: &Runner, reason: String) -> Result<Self> {
        let (mut bursts, dispatches) = distinct_dispatches(replay);
        let started = Instant::now();
        let measured = run(replay, runner, &bursts, TRIALS, None)?;
        let measured = measured.map_err(|stopped| replay.blame_timed_run(stopped))?;
        let expected = started.elapsed();
        lengthen(&mut bursts, &measured);
        // A short run can hardly be measured, so those bursts may still be far too short.
        let limit = Some(time_limit(expected, &bursts, TRIALS));
        let mut short: Vec<_> = bursts.iter().filter(|b| b.count > 1).cloned().collect();
        if let Ok(measured) = run(replay, runner, &short, TRIALS, limit)? {
            lengthen(&mut short, &measured);
            let slots = bursts.iter_mut().filter(|bursts| bursts.count > 1);
            slots.zip(short).for_each(|(slot, longer)| *slot = longer);
        }
        Ok(Self {
            reason,
            bursts,
            dispatches,
            expected,
        })
    }

    pub(super) fn time(
        &self,
        replay: &Replay<'_>,
        runner: &Runner,
        passes: usize,
    ) -> Result<Timing> {
        let mut notes = vec![format!(
            "{}, so each dispatch was repeated by itself: these times are with warm caches, and \
             leave out transfers and gaps",
            self.reason
        )];
        let limit = time_limit(self.expected, &self.bursts, passes);
        let mut bursts = self.bursts.clone();
        let measured = match run(replay, runner, &bursts, passes, Some(limit))? {
            Ok(measured) => measured,
            Err(Stopped { ending, .. }) => {
                notes.push(format!(
                    "the runner {ending} when dispatches ran many times in a row, so each ran \
                     once, and times under a millisecond are rough"
                ));
                bursts.iter_mut().for_each(|bursts| bursts.count = 1);
                run(replay, runner, &bursts, passes, None)?
                    .map_err(|s| replay.blame_timed_run(s))?
            }
        };

        let blurred = measured.iter().filter(|marks| is_blurred(marks)).count();
        if blurred as f64 > measured.len() as f64 * MAX_BLURRED {
            notes.push("the machine was too busy to time many of the repeats exactly".into());
        }
        if bursts.len() == MAX_TIMED {
            notes.push(format!(
                "only the first {MAX_TIMED} different dispatches were timed"
            ));
        }

        let overhead = overhead(&measured);
        let lay_out = |number: usize| {
            let mut pass = Pass::default();
            for &TimedDispatch {
                step,
                index,
                timed_as,
            } in &self.dispatches
            {
                let [_, start, end] = &measured[timed_as * passes + number];
                let burst = between(start, end).saturating_sub(overhead);
                let nanoseconds = (burst.as_nanos() as u64 / bursts[timed_as].count as u64).max(1);
                let (start, dispatch) = (pass.nanoseconds, Some(index));
                pass.steps.push(TimedStep {
                    step,
                    dispatch,
                    start,
                    nanoseconds,
                });
                pass.nanoseconds += nanoseconds;
            }
            pass
        };
        Ok(Timing {
            source: TimeSource::Repeated,
            passes: (0..passes).map(lay_out).collect(),
            notes,
        })
    }
}

/// The likeliest time from one mark to the next.
fn between(start: &Sighting, end: &Sighting) -> Duration {
    match start == end {
        true => (end.end - start.start) / 2,
        false => (end.start + end.end - start.start - start.end) / 2,
    }
}

/// What a submission and a mark cost by themselves. On CUDA that is a millisecond.
fn overhead(measured: &[Marks]) -> Duration {
    let mut idle = Vec::from_iter(measured.iter().map(|[start, end, _]| between(start, end)));
    idle.sort_unstable();
    idle.get(idle.len().saturating_sub(1) / 2)
        .copied()
        .unwrap_or_default()
}

/// Whether the marks around a burst were seen too late to tell its time.
fn is_blurred([_, start, end]: &Marks) -> bool {
    let doubt = (start.end - start.start) + (end.end - end.start);
    doubt.div_duration_f64((end.end - start.start).max(BURST)) > MAX_DOUBT
}

/// Makes each dispatch's bursts last about [`BURST`], given the marks of its trials.
fn lengthen(all: &mut [Bursts], measured: &[Marks]) {
    let (most, overhead) = (MAX_COMMANDS / all.len().max(1), overhead(measured));
    for (bursts, trials) in all.iter_mut().zip(measured.chunks(TRIALS)) {
        let at_most = |[_, start, end]: &Marks| (end.end - start.start).saturating_sub(overhead);
        let burst = trials.iter().map(at_most).min().unwrap_or(BURST);
        let count = BURST.div_duration_f64(burst.max(MIN_MEASURABLE)) * bursts.count as f64;
        bursts.count = (count as usize).clamp(1, most);
    }
}

/// How long a replay with `each` bursts of these dispatches may take.
fn time_limit(expected: Duration, bursts: &[Bursts], each: usize) -> Duration {
    (expected + BURST * bursts.len() as u32) * each as u32 * MAX_SLOWDOWN + PATIENCE
}

/// Chooses the dispatches to repeat, with one run in each burst, and says which of them stands for
/// each dispatch of the program. Dispatches that differ only in their buffers count as equal.
fn distinct_dispatches(replay: &Replay<'_>) -> (Vec<Bursts>, Vec<TimedDispatch>) {
    let (mut bursts, mut dispatches, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    walk(&replay.capture, |event, _| {
        if let Event::Step(step) = event
            && let Action::Dispatch(launch) = step.action
            && step.index < replay.program.steps
            && !launch.is_empty()
        {
            let lengths: Vec<_> = launch.bindings.iter().map(|span| span.length).collect();
            // A count that the device reads may be another each time.
            let workgroups = (
                launch.command.workgroup_count,
                launch.workgroups_from.map(|_| step.index),
            );
            let key = (
                launch.kernel.index,
                launch.command.constants,
                workgroups,
                lengths,
            );
            if !known.contains_key(&key) && bursts.len() < MAX_TIMED {
                known.insert(key.clone(), bursts.len());
                let writes = replay.program.writes(step.index);
                bursts.push(Bursts {
                    step: step.index,
                    count: 1,
                    writes,
                });
            }
            dispatches.extend(known.get(&key).map(|&timed_as| TimedDispatch {
                step: step.index,
                index: launch.index,
                timed_as,
            }));
        }
    });
    (bursts, dispatches)
}

/// Runs each dispatch in `each` bursts, and returns when the marks around them were set.
fn run(
    replay: &Replay<'_>,
    runner: &Runner,
    bursts: &[Bursts],
    each: usize,
    timeout: Option<Duration>,
) -> Result<Result<Vec<Marks>, Stopped>> {
    if bursts.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let marks = |bursts: &Bursts| {
        let (moment, saves) = (Moment::Before(bursts.step), Vec::new());
        vec![Probe { moment, saves }; 3 * each]
    };
    let run = TimedRun {
        plan: Plan {
            probes: bursts.iter().flat_map(marks).collect(),
            variant: Variant::RECORDED,
            until: Until::LastProbe,
            saved_bytes: 0,
        },
        repeat: Repeat::Dispatches(bursts),
        profiler: None,
        replays: each + 1,
        timeout,
    };
    let outcome = runner.run_timed(replay, &run)?;
    Ok(outcome.map(|outcome| outcome.sightings.as_chunks().0.to_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cost_of_a_submission_does_not_cut_a_burst_short() {
        let at = |micros| Duration::from_micros(micros)..Duration::from_micros(micros);
        let trials = |work: u64| vec![[at(0), at(1100), at(2200 + work)]; TRIALS];
        let mut all = [Bursts {
            step: 0,
            count: 1,
            writes: Vec::new(),
        }];
        for _round in 0..2 {
            let of_three_microseconds = trials(3 * all[0].count as u64);
            lengthen(&mut all, &of_three_microseconds);
        }
        assert!((990..=1000).contains(&all[0].count), "{}", all[0].count);
    }
}
