//! The queue operations that a timed runner is going to make.

use std::ops::Range;

use halscope_analysis::{Action, Buffer, Event, Objects, Span, walk};

use crate::Replay;

/// About what a record takes in the rewritten capture, without its data.
const RECORD_BYTES: u64 = 256;

/// One pass over the program.
#[derive(Debug, Default)]
pub(super) struct Schedule<'p> {
    pub(super) submissions: Vec<QueueOperation>,
    pub(super) jobs: Vec<Job<'p>>,
    /// The steps that only the first pass makes.
    pub(super) setup: Vec<u64>,
    /// About what a further pass adds to the rewritten capture.
    pub(super) bytes: u64,
}

/// What the timing needs to know of a submission.
#[derive(Debug)]
pub(super) struct QueueOperation {
    /// The device's position among the capture's.
    pub(super) device: usize,
    pub(super) jobs: Range<usize>,
    /// Whether only the first pass makes it.
    pub(super) is_setup: bool,
    /// Whether it loads weights, which is not the program's time.
    pub(super) is_loading: bool,
}

/// A step that keeps a device busy.
#[derive(Debug)]
pub(super) struct Job<'p> {
    pub(super) step: u64,
    /// Its position in the command buffer, with barriers counted.
    pub(super) command: u32,
    pub(super) kind: Kind<'p>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind<'p> {
    Dispatch {
        index: u64,
        /// Its kernel's name, if the capture has it.
        name: Option<&'p str>,
        /// Whether it has no workgroups, so that a driver may pass over it.
        is_empty: bool,
    },
    /// Of this many bytes.
    Transfer(u64),
}

impl Job<'_> {
    pub(super) fn dispatch(&self) -> Option<u64> {
        match self.kind {
            Kind::Dispatch { index, .. } => Some(index),
            Kind::Transfer(_) => None,
        }
    }

    pub(super) fn is_empty_dispatch(&self) -> bool {
        matches!(self.kind, Kind::Dispatch { is_empty: true, .. })
    }
}

impl<'p> Schedule<'p> {
    pub(super) fn of(replay: &'p Replay<'_>) -> Self {
        let (program, objects) = (&replay.program, &replay.program.run.objects);
        let mut schedule = Self {
            bytes: program.records * RECORD_BYTES,
            ..Self::default()
        };
        let Self {
            submissions,
            jobs,
            setup,
            bytes,
        } = &mut schedule;
        let (mut command, last_transient) = (0, last_transient(objects));
        walk(&replay.capture, |event, _| match event {
            Event::Submit(submission) if submission.record < program.records => {
                let device = (objects.devices().iter()).position(|&id| id == submission.device);
                command = 0;
                submissions.push(QueueOperation {
                    device: device.unwrap_or_default(),
                    jobs: jobs.len()..jobs.len(),
                    is_setup: false,
                    is_loading: false,
                });
            }
            Event::Barrier => command += 1,
            Event::Step(step) if step.index < program.steps => {
                let is_setup = is_setup(&step.action, objects, last_transient);
                setup.extend(is_setup.then_some(step.index));
                if let Action::HostWrite { data, .. }
                | Action::Update { data, .. }
                | Action::FileRead {
                    data: Some(data), ..
                } = step.action
                    && !is_setup
                {
                    *bytes += data.len() as u64;
                }
                let Some(submission) = step.submission.and(submissions.last_mut()) else {
                    return;
                };
                submission.is_setup = is_setup;
                submission.is_loading = matches!(step.action, Action::FileRead { .. });
                let kind = match step.action {
                    Action::Dispatch(launch) => {
                        let kernel = &objects.kernels()[launch.kernel.index];
                        Kind::Dispatch {
                            index: launch.index,
                            name: kernel.is_named.then_some(&*kernel.name),
                            is_empty: launch.is_empty(),
                        }
                    }
                    Action::Fill { target: span, .. }
                    | Action::Update { target: span, .. }
                    | Action::Copy { target: span, .. }
                    | Action::FileWrite { source: span, .. } => Kind::Transfer(span.length),
                    _ => return,
                };
                jobs.push(Job {
                    step: step.index,
                    command,
                    kind,
                });
                submission.jobs.end = jobs.len();
                command += 1;
            }
            _ => {}
        });
        schedule
    }

    /// How many dispatches have workgroups.
    pub(super) fn launches(&self) -> usize {
        let is_launch = |job: &&Job<'_>| job.dispatch().is_some() && !job.is_empty_dispatch();
        self.jobs.iter().filter(is_launch).count()
    }

    pub(super) fn jobs_of(&self, submission: usize) -> &[Job<'p>] {
        &self.jobs[self.submissions[submission].jobs.clone()]
    }

    /// The pass and the index of each queue operation of a runner that makes this many passes.
    pub(super) fn submissions_of(&self, passes: usize) -> impl Iterator<Item = (usize, usize)> {
        (0..passes).flat_map(move |pass| {
            (0..self.submissions.len())
                .filter(move |&index| pass == 0 || !self.submissions[index].is_setup)
                .map(move |index| (pass, index))
        })
    }
}

/// The step that allocates the last of the buffers that are released.
fn last_transient(objects: &Objects<'_>) -> u64 {
    let transient = objects
        .buffers()
        .iter()
        .filter(|buffer| buffer.released.is_some());
    transient.map(|buffer| buffer.allocated).max().unwrap_or(0)
}

/// Whether every pass can share what this action does: it allocates, loads weights into or releases
/// a lasting buffer.
///
/// A buffer lasts unless a later transient buffer may reuse its memory. A new buffer in each pass would
/// have new pages, and the kernels that first touch them would never be warm.
fn is_setup(action: &Action<'_, '_>, objects: &Objects<'_>, last_transient: u64) -> bool {
    let lasts = |buffer: &&Buffer| buffer.released.is_none_or(|step| step > last_transient);
    let lasting = |span: Span| objects.buffer(span.buffer).filter(lasts);
    match *action {
        Action::Allocate { buffer, .. } | Action::Release { buffer } => lasting(buffer).is_some(),
        Action::FileRead { target, .. } | Action::HostWrite { target, .. } => {
            lasting(target).is_some_and(|buffer| buffer.constant)
        }
        _ => false,
    }
}
