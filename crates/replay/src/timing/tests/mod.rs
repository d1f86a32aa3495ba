//! Joining activities that are made up, whose right steps are known.

mod with_iree;

use halscope_testkit::capture::{Builder, UNORDERED, range};

use super::join::join;
use super::profiler::{Activity, QueuePosition, Work};
use super::schedule::Schedule;
use super::*;
use crate::scripted::Script;

/// The steps of the two submissions of [`capture`]. Each runs `a` beside `b$1`, a copy, and `a`.
const STEPS: [u64; 8] = [1, 2, 3, 4, 5, 6, 7, 8];

fn capture() -> Vec<u8> {
    let mut builder = Builder::default();
    let executable = builder.executable(&[("a", 0, 0), ("b$1", 0, 0)]);
    let buffer = builder.allocate(64);
    let commands = builder.begin(false, 0);
    builder.dispatch(commands, (executable, 0), &[], &[]);
    builder.dispatch(commands, (executable, 1), &[], &[]);
    builder.barrier(commands);
    builder.copy(commands, range(buffer, 0, 16), range(buffer, 16, 16));
    builder.barrier(commands);
    builder.dispatch(commands, (executable, 0), &[], &[]);
    builder.end(commands);
    (0..2).for_each(|_| builder.execute(commands, &[], UNORDERED));
    builder.finish()
}

/// What IREE sees of two passes. In submission `n` the last dispatch takes `10 + n` nanoseconds.
fn activities() -> Vec<Activity> {
    let of_submission = |submission: usize| {
        let at = 1000 * submission as u64;
        let activity = |work, command, start, end| Activity {
            work,
            start: at + start,
            end: at + end,
            place: Some(QueuePosition {
                device: 0,
                submission,
                command,
            }),
        };
        let kernel = |name: &str| Work::Kernel(name.into());
        [
            activity(Work::Submission, None, 0, 100),
            activity(kernel("a"), Some(0), 7, 40),
            activity(kernel("b$1"), Some(1), 5, 20),
            activity(kernel("a"), Some(5), 70, 80 + submission as u64),
        ]
    };
    (0..4).flat_map(of_submission).collect()
}

/// What CUPTI sees of the same, with a copy of the driver's own before each of the program's.
fn launches() -> Vec<Activity> {
    let mut launches = Vec::new();
    for mut activity in activities()
        .into_iter()
        .filter(|a| a.work != Work::Submission)
    {
        activity.place = None;
        let is_second = activity.work == Work::Kernel("b$1".into());
        let copy = |bytes| Activity {
            work: Work::Transfer(bytes),
            start: activity.start + 45,
            end: activity.start + 45 + bytes,
            place: None,
        };
        match is_second {
            true => launches.extend([
                Activity {
                    work: Work::Kernel("b_1".into()),
                    ..activity
                },
                copy(4),
                copy(16),
            ]),
            false => launches.push(activity),
        }
    }
    launches
}

fn measured(activities: &[Activity]) -> Result<Pass, String> {
    let bytes = capture();
    let replay = Script::deaths(|_| None).replay(&bytes, u64::MAX);
    let schedule = Schedule::of(&replay);
    let [pass] = passes::lay_out(&schedule, &join(&schedule, 2, activities)?)
        .try_into()
        .unwrap();
    Ok(pass)
}

fn column(pass: &Pass, field: fn(&TimedStep) -> u64) -> Vec<u64> {
    pass.steps.iter().map(field).collect()
}

#[test]
fn each_submission_of_a_command_buffer_has_its_own_times() {
    let pass = measured(&activities()).unwrap();
    assert_eq!(column(&pass, |s| s.step), STEPS);
    assert_eq!(
        column(&pass, |s| s.nanoseconds),
        [33, 15, 30, 12, 33, 15, 30, 13]
    );
    assert_eq!(
        column(&pass, |s| s.start),
        [7, 5, 40, 70, 107, 105, 140, 170]
    );
    assert_eq!(pass.nanoseconds, 200);
}

#[test]
fn dropped_events_shift_no_other_and_another_pass_stands_in() {
    let mut activities = activities();
    activities.drain(6..12);
    let pass = measured(&activities).unwrap();
    assert_eq!(
        column(&pass, |s| s.nanoseconds),
        [33, 15, 30, 10, 33, 15, 30, 13]
    );
}

#[test]
fn a_dispatch_that_no_pass_saw_is_untimed_and_its_time_is_no_transfers() {
    let mut activities = activities();
    activities
        .retain(|a| a.place.unwrap().submission % 2 == 0 || a.place.unwrap().command != Some(0));
    assert_eq!(
        column(&measured(&activities).unwrap(), |s| s.step),
        [1, 2, 3, 4, 6, 8]
    );

    // Without the numbers of the commands, nothing tells which `a` is left.
    activities
        .iter_mut()
        .for_each(|a| a.place.as_mut().unwrap().command = None);
    assert_eq!(
        column(&measured(&activities).unwrap(), |s| s.step),
        [1, 2, 3, 4]
    );
}

#[test]
fn numbers_that_do_not_fit_give_way_to_the_order() {
    let mut activities = activities();
    activities
        .iter_mut()
        .for_each(|a| a.place.as_mut().unwrap().submission += 1);
    assert_eq!(
        column(&measured(&activities).unwrap(), |s| s.nanoseconds),
        [33, 15, 12, 33, 15, 13]
    );
}

#[test]
fn launches_are_joined_by_their_order() {
    let pass = measured(&launches()).unwrap();
    assert_eq!(column(&pass, |s| s.step), STEPS);
    assert_eq!(
        column(&pass, |s| s.nanoseconds),
        [33, 15, 16, 12, 33, 15, 16, 13]
    );
    assert_eq!(pass.nanoseconds, 77 + 78);
}

#[test]
fn a_wrong_name_or_a_missing_launch_is_refused() {
    let mut activities = activities();
    activities[13].work = Work::Kernel("b$1".into());
    assert_eq!(
        measured(&activities).unwrap_err(),
        "the profiler saw another kernel as dispatch 3"
    );
    assert_eq!(
        measured(&launches()[1..]).unwrap_err(),
        "the profiler saw 11 dispatches of 12"
    );
}
