//! Laying what was seen of each submission end to end, as the passes of a [`Timing`](super::Timing).

use std::ops::Range;

use super::join::{Seen, hull};
use super::schedule::{Job, Kind, Schedule};
use super::{Pass, TimedStep};

/// The passes after the first, which warms up, or else the only one.
pub(super) fn lay_out(schedule: &Schedule<'_>, seen: &[Vec<Seen>]) -> Vec<Pass> {
    let measured = usize::from(seen.len() > 1)..seen.len();
    let one_pass = |number: usize| {
        let mut pass = Pass::default();
        for (index, submission) in schedule.submissions.iter().enumerate() {
            if submission.is_setup || submission.is_loading {
                continue;
            }
            // A submission whose events were dropped takes its times from a pass that has more, or
            // this pass would seem shorter. `max_by_key` gives ties to the last candidate, so this
            // pass's own times are preferred, and the warm-up's come last.
            let candidates = (0..seen.len()).chain([number]).map(|at| &seen[at][index]);
            let events = |seen: &&Seen| seen.jobs.iter().chain([&seen.overall]).flatten().count();
            if let Some(fullest) = candidates.max_by_key(events) {
                append(&mut pass, schedule.jobs_of(index), fullest);
            }
        }
        pass
    };
    measured.map(one_pass).collect()
}

fn append(pass: &mut Pass, jobs: &[Job<'_>], seen: &Seen) {
    let Some(overall) = hull(seen.jobs.iter().chain([&seen.overall]).flatten().cloned()) else {
        return;
    };
    let mut times = seen.jobs.clone();
    if seen.overall.is_some() {
        place_transfers(jobs, &mut times, &overall);
    }
    for (job, time) in jobs.iter().zip(times) {
        pass.steps.extend(time.map(|time| TimedStep {
            step: job.step,
            dispatch: job.dispatch(),
            start: pass.nanoseconds + (time.start - overall.start),
            nanoseconds: time.end - time.start,
        }));
    }
    pass.nanoseconds += overall.end - overall.start;
}

/// IREE has no events for the transfers in a command buffer. Those between two dispatches share the
/// time in which no kernel ran, by their lengths.
fn place_transfers(jobs: &[Job<'_>], times: &mut [Option<Range<u64>>], overall: &Range<u64>) {
    let bytes = |job: &Job<'_>| match job.kind {
        Kind::Transfer(bytes) => u128::from(bytes),
        Kind::Dispatch { .. } => 0,
    };
    // If a dispatch's event was dropped, the idle time may be that dispatch's.
    let is_known = |job: &Job<'_>| job.dispatch().is_none() || job.is_empty_dispatch();
    if !(jobs.iter().zip(&*times)).all(|(job, time)| time.is_some() || is_known(job)) {
        return;
    }
    // For each job, the earliest start from there on.
    let mut next_start = vec![overall.end; jobs.len() + 1];
    for (at, time) in times.iter().enumerate().rev() {
        next_start[at] = next_start[at + 1].min(time.as_ref().map_or(u64::MAX, |time| time.start));
    }
    let (mut at, mut idle_from) = (0, overall.start);
    while at < jobs.len() {
        if let Some(time) = &times[at] {
            idle_from = idle_from.max(time.end);
            at += 1;
            continue;
        }
        let run = at..at + times[at..].iter().take_while(|time| time.is_none()).count();
        let idle = u128::from(next_start[at].saturating_sub(idle_from));
        let total: u128 = jobs[run.clone()].iter().map(bytes).sum();
        at = run.end;
        for (job, time) in jobs[run.clone()].iter().zip(&mut times[run]) {
            let share = (idle * bytes(job) / total.max(1)) as u64;
            *time = (share > 0).then_some(idle_from..idle_from + share);
            idle_from += share;
        }
    }
}
