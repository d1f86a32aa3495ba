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
use crate::runner::{Runner, Sighting, Watch};
use crate::{Replay, Result};

/// How long a burst should last.
const BURST: Duration = Duration::from_millis(3);
/// The bursts that show how long one takes. The first run of a kernel may have to compile it.
const TRIALS: usize = 2;
/// The most dispatches that are timed. Equal ones count once.
const MAX_TIMED: usize = 8192;
/// The most commands in all bursts together, for each of which the runner keeps memory.
const MAX_COMMANDS: usize = 256 << 10;
/// A dispatch that reads its own results may never end when it is repeated. It is given up after
/// this many times what was expected, and [`PATIENCE`] more.
const MAX_SLOWDOWN: u32 = 10;
const PATIENCE: Duration = Duration::from_secs(10);

/// How a program's dispatches are repeated.
pub(crate) struct Repeating {
    /// Why no profiler is used.
    reason: String,
    bursts: Vec<Bursts>,
    /// For each dispatch that is timed: its step, its index, and the bursts that stand for it.
    dispatches: Vec<(u64, u64, usize)>,
    /// How long a replay took in which each burst was one run.
    expected: Duration,
}

impl Repeating {
    /// Chooses the dispatches, and finds how many runs their bursts need.
    pub(super) fn prepare(replay: &Replay<'_>, runner: &Runner, reason: String) -> Result<Self> {
        let (mut bursts, dispatches) = distinct_dispatches(replay);
        let started = Instant::now();
        let sightings = run(replay, runner, &bursts, TRIALS, None)?;
        let sightings = sightings.map_err(|stopped| replay.explain(stopped))?;
        let expected = started.elapsed();
        lengthen(&mut bursts, &sightings);
        // Most of a short time was the submission's own, so those bursts are still too short.
        let limit = Some(limit(expected, &bursts, TRIALS));
        let mut short: Vec<_> = bursts.iter().filter(|b| b.count > 1).cloned().collect();
        if let Ok(sightings) = run(replay, runner, &short, TRIALS, limit)? {
            lengthen(&mut short, &sightings);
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
        let limit = limit(self.expected, &self.bursts, passes);
        let mut bursts = self.bursts.clone();
        let sightings = match run(replay, runner, &bursts, passes, Some(limit))? {
            Ok(sightings) => sightings,
            Err(Stopped { ending, .. }) => {
                notes.push(format!(
                    "the runner {ending} when dispatches ran many times in a row, so each ran \
                     once, and times under a millisecond are too long"
                ));
                bursts.iter_mut().for_each(|bursts| bursts.count = 1);
                run(replay, runner, &bursts, passes, None)?.map_err(|s| replay.explain(s))?
            }
        };

        let middle = |sighting: &Sighting| (sighting.start + sighting.end) / 2;
        let lay_out = |number: usize| {
            let mut pass = Pass::default();
            for &(step, index, timed) in &self.dispatches {
                let marks = &sightings[2 * (timed * passes + number)..];
                // Marks that were seen together were at most that far apart.
                let burst = match marks[0] == marks[1] {
                    true => (marks[0].end - marks[0].start) / 2,
                    false => middle(&marks[1]) - middle(&marks[0]),
                };
                let nanoseconds = (burst.as_nanos() as u64).div_ceil(bursts[timed].count as u64);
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

/// Makes each dispatch's bursts last about [`BURST`], given when the marks of its trials were set.
fn lengthen(all: &mut [Bursts], sightings: &[Sighting]) {
    let most = MAX_COMMANDS / all.len().max(1);
    for (bursts, marks) in all.iter_mut().zip(sightings.chunks(2 * TRIALS)) {
        let at_most = |pair: &[Sighting]| pair[1].end - pair[0].start;
        let burst = marks.chunks(2).map(at_most).min().unwrap_or(BURST);
        let count = BURST.div_duration_f64(burst) * bursts.count as f64;
        bursts.count = (count as usize).clamp(1, most);
    }
}

/// How long a replay with `each` bursts of these dispatches may take.
fn limit(expected: Duration, bursts: &[Bursts], each: usize) -> Duration {
    (expected + BURST * bursts.len() as u32) * each as u32 * MAX_SLOWDOWN + PATIENCE
}

/// Bursts of one run for the first of each set of dispatches that differ only in their buffers, and
/// [`Repeating::dispatches`].
fn distinct_dispatches(replay: &Replay<'_>) -> (Vec<Bursts>, Vec<(u64, u64, usize)>) {
    let (mut bursts, mut dispatches, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    walk(&replay.capture, |event, _| {
        if let Event::Step(step) = event
            && let Action::Dispatch(launch) = step.action
            && step.index < replay.program.steps
            && (launch.workgroups_from.is_some() || !launch.command.workgroup_count.contains(&0))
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
            dispatches.extend(
                known
                    .get(&key)
                    .map(|&timed| (step.index, launch.index, timed)),
            );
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
) -> Result<Result<Vec<Sighting>, Stopped>> {
    if bursts.is_empty() {
        return Ok(Ok(Vec::new()));
    }
    let marks = |bursts: &Bursts| {
        let (moment, saves) = (Moment::Before(bursts.step), Vec::new());
        vec![Probe { moment, saves }; 2 * each]
    };
    let watch = Watch {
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
    Ok(runner
        .watch(replay, &watch)?
        .map(|watched| watched.sightings))
}
