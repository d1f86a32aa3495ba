//! What a source of times must give.

use std::io;
use std::path::Path;
use std::process::Command;

use super::TimeSource;
use crate::Result;
use crate::runner::Supervisor;

/// Watches a runner, and tells afterwards what ran when.
pub(crate) trait Profiler {
    fn source(&self) -> TimeSource;

    /// Sets up the runner's command. `folder` is its private scratch folder.
    fn attach(&self, runner: &mut Command, folder: &Path) -> io::Result<()>;

    /// What happened in a runner that has ended well, in the order in which it was issued. The
    /// inner error says why this profiler is of no use here, and another source is then tried.
    fn activities(&self, supervisor: &Supervisor) -> Result<Result<Vec<Activity>, String>>;
}

/// Something that kept a device busy, between two nanoseconds of any one clock.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Activity {
    pub(crate) work: Work,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    /// A dispatch of the kernel with this name.
    Kernel(std::sync::Arc<str>),
    /// A copy or a fill of this many bytes.
    Transfer(u64),
}
