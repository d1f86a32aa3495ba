//! What a source of times must give.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use super::TimeSource;
use crate::Result;
use crate::runner::Supervisor;

/// A value, or the reason why a profiler is of no use here. That is no failure: the reason becomes a
/// note, and the dispatches are timed another way.
pub(crate) type Usable<T> = Result<T, String>;

/// Watches a runner, and tells afterwards what ran when.
pub(crate) trait Profiler {
    fn source(&self) -> TimeSource;

    /// Sets up the runner's command. `folder` is its private scratch folder.
    fn attach(&self, runner: &mut Command, folder: &Path) -> io::Result<()>;

    /// What happened in a runner that has ended well, in the order in which it was issued.
    fn activities(&self, supervisor: &Supervisor) -> Result<Usable<Vec<Activity>>>;
}

/// Something that kept a device busy, from `start` to `end` in nanoseconds of the profiler's clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Activity {
    pub(crate) work: Work,
    pub(crate) start: u64,
    pub(crate) end: u64,
    /// Without this, only its order tells which step it is.
    pub(crate) place: Option<QueuePosition>,
}

/// Which of the runner's operations an activity belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct QueuePosition {
    /// The device's position among the capture's.
    pub(crate) device: usize,
    /// How many queue operations that device had before.
    pub(crate) submission: usize,
    /// Its position in the command buffer, with barriers counted.
    pub(crate) command: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// A dispatch of the kernel with this name.
    Kernel(Arc<str>),
    /// A copy or a fill of this many bytes.
    Transfer(u64),
    /// A whole queue operation of any other kind, such as the execution of a command buffer.
    Submission,
}
