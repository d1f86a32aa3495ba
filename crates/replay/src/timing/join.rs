//! Deciding which step each of a profiler's activities is.
//!
//! This is hard because no profiler knows steps, and a kernel's name does not identify one. IREE
//! numbers its queue operations and often the commands in them, but drops events when they come
//! too fast, and a driver may make two operations of one. CUPTI has only the order of launches.
//!
//! So the numbers are tried first, since they survive dropped events, and then the order, which
//! must account for every launch. Either way each kernel's name must be the expected one, and one
//! wrong name discredits the whole join.

use std::ops::Range;

use super::profiler::{Activity, Work};
use super::schedule::{Job, Kind, Schedule};

/// What was seen of one queue operation in one pass.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    /// When it ran as a whole, if the profiler says.
    pub(super) overall: Option<Range<u64>>,
    /// When each of its jobs ran.
    pub(super) jobs: Vec<Option<Range<u64>>>,
}

/// By pass and then by submission, what was seen. An error says what does not fit.
pub(super) fn join(
    schedule: &Schedule<'_>,
    passes: usize,
    activities: &[Activity],
) -> Result<Vec<Vec<Seen>>, String> {
    by_number(schedule, passes, activities)
        .map_or_else(|| by_order(schedule, passes, activities), Ok)
}

fn unseen(schedule: &Schedule<'_>, passes: usize) -> Vec<Vec<Seen>> {
    let pass = schedule.submissions.iter().map(|submission| Seen {
        overall: None,
        jobs: vec![None; submission.jobs.len()],
    });
    vec![pass.collect(); passes]
}

/// Joins by IREE's numbers of submissions and commands. None if they are missing or do not fit.
fn by_number(
    schedule: &Schedule<'_>,
    passes: usize,
    activities: &[Activity],
) -> Option<Vec<Vec<Seen>>> {
    let devices = schedule.submissions.iter().map(|s| s.device + 1).max()?;
    let mut numbered = vec![Vec::new(); devices];
    for (pass, index) in schedule.submissions_of(passes) {
        numbered[schedule.submissions[index].device].push((pass, index));
    }
    let mut all = unseen(schedule, passes);
    let number = |activity: &Activity| activity.place.map(|at| (at.device, at.submission));
    for group in activities.chunk_by(|a, b| number(a) == number(b)) {
        let (device, submission) = number(&group[0])?;
        let &(pass, index) = numbered.get(device)?.get(submission)?;
        let (jobs, seen) = (schedule.jobs_of(index), &mut all[pass][index]);
        let (kernels, others): (Vec<_>, Vec<_>) = group.iter().partition(|a| is_kernel(a));
        seen.overall = hull(others.into_iter().map(times));
        for (at, kernel) in positions(jobs, &kernels)?.into_iter().zip(kernels) {
            if !is_kernel_of(&jobs[at], kernel) || seen.jobs[at].replace(times(kernel)).is_some() {
                return None;
            }
        }
    }
    Some(all)
}

/// Where among `jobs` each kernel is. The list is empty if events were dropped and nothing tells
/// which. None if the kernels cannot be these jobs.
fn positions(jobs: &[Job<'_>], kernels: &[&Activity]) -> Option<Vec<usize>> {
    let dispatches = || (0..jobs.len()).filter(|&at| jobs[at].dispatch().is_some());
    let launched = || dispatches().filter(|&at| !jobs[at].is_empty_dispatch());
    let commands: Option<Vec<u32>> = kernels.iter().map(|kernel| kernel.place?.command).collect();
    if kernels.len() > dispatches().count() {
        None
    } else if kernels.len() == dispatches().count() {
        Some(dispatches().collect())
    } else if let Some(commands) = commands {
        let position = |command| jobs.binary_search_by_key(command, |job| job.command).ok();
        commands.iter().map(position).collect()
    } else if kernels.len() == launched().count() {
        Some(launched().collect())
    } else {
        Some(Vec::new())
    }
}

/// A transfer that is expected before the next kernel.
struct ExpectedTransfer {
    pass: usize,
    submission: usize,
    /// Its position among the jobs of that submission.
    at: usize,
    bytes: u64,
}

/// Joins by the order of the launches alone.
fn by_order(
    schedule: &Schedule<'_>,
    passes: usize,
    activities: &[Activity],
) -> Result<Vec<Vec<Seen>>, String> {
    let dispatches = || schedule.jobs.iter().filter(|job| job.dispatch().is_some());
    let launched = schedule.launches() * passes;
    let found = activities.iter().filter(|a| is_kernel(a)).count();
    // Some drivers skip a dispatch that has no workgroups, and others report it.
    let reports_empty = found != launched;
    if reports_empty && found != dispatches().count() * passes {
        return Err(format!("the profiler saw {found} dispatches of {launched}"));
    }

    let mut all = unseen(schedule, passes);
    let mut rest = activities;
    let mut transfers = Vec::new();
    // Joins the transfers before the next kernel, and returns that kernel.
    let mut join_up_to_kernel = |transfers: &mut Vec<ExpectedTransfer>,
                                 all: &mut Vec<Vec<Seen>>| {
        let (before, after) = rest.split_at(rest.iter().take_while(|a| !is_kernel(a)).count());
        rest = after.get(1..).unwrap_or_default();
        // A driver also copies for its own ends, so an activity may be no step.
        let mut before = before.iter();
        for expected in transfers.drain(..) {
            let fitting = before.find(|activity| activity.work == Work::Transfer(expected.bytes));
            all[expected.pass][expected.submission].jobs[expected.at] = fitting.map(times);
        }
        after.first()
    };
    for (pass, index) in schedule.submissions_of(passes) {
        for (at, job) in schedule.jobs_of(index).iter().enumerate() {
            match job.kind {
                Kind::Transfer(0) => {}
                Kind::Transfer(bytes) => transfers.push(ExpectedTransfer {
                    pass,
                    submission: index,
                    at,
                    bytes,
                }),
                Kind::Dispatch { is_empty: true, .. } if !reports_empty => {}
                Kind::Dispatch {
                    index: dispatch, ..
                } => {
                    let kernel = join_up_to_kernel(&mut transfers, &mut all)
                        .filter(|kernel| is_kernel_of(job, kernel));
                    let other =
                        || format!("the profiler saw another kernel as dispatch {dispatch}");
                    all[pass][index].jobs[at] = Some(times(kernel.ok_or_else(other)?));
                }
            }
        }
    }
    join_up_to_kernel(&mut transfers, &mut all);
    Ok(all)
}

fn is_kernel(activity: &Activity) -> bool {
    matches!(activity.work, Work::Kernel(_))
}

fn times(activity: &Activity) -> Range<u64> {
    activity.start..activity.end.max(activity.start)
}

/// The shortest stretch of time that has all of these in it.
pub(super) fn hull(times: impl Iterator<Item = Range<u64>>) -> Option<Range<u64>> {
    times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

/// Whether the activity may be this job's kernel. A GPU's symbols have `_` for a name's punctuation.
fn is_kernel_of(job: &Job<'_>, activity: &Activity) -> bool {
    let (Kind::Dispatch { name, .. }, Work::Kernel(seen)) = (job.kind, &activity.work) else {
        return false;
    };
    let symbol = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            byte
        } else {
            b'_'
        }
    };
    name.is_none_or(|name| name == &**seen || name.bytes().map(symbol).eq(seen.bytes().map(symbol)))
}
