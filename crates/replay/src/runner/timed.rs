//! Running a capture in order to time it.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use halscope_rewrite::Repeat;

use super::execution::RunnerExecution;
use super::{CAPTURE_NAME, Runner, Supervisor, find};
use crate::execute::Stopped;
use crate::plan::Plan;
use crate::timing::Profiler;
use crate::{Replay, Result};

/// One timed execution.
pub(crate) struct TimedRun<'w> {
    pub(crate) plan: Plan,
    pub(crate) repeat: Repeat<'w>,
    pub(crate) profiler: Option<&'w dyn Profiler>,
    /// How many plain replays it amounts to, each of which may take the user's timeout.
    pub(crate) replays: usize,
    /// A limit on the whole execution, besides the user's.
    pub(crate) timeout: Option<Duration>,
}

/// The interval, counted from the runner's start, within which a mark was set.
pub(crate) type Sighting = Range<Duration>;

/// What a timed execution leaves when it has run to its end.
pub(crate) struct TimedOutcome {
    /// Keeps the files that a profiler wrote.
    pub(crate) supervisor: Supervisor,
    /// One for each probe.
    pub(crate) sightings: Vec<Sighting>,
}

impl Runner {
    /// Runs to the end, or returns how the runner stopped instead.
    pub(crate) fn run_timed(
        &self,
        replay: &Replay<'_>,
        run: &TimedRun<'_>,
    ) -> Result<Result<TimedOutcome, Stopped>> {
        let (plan, options) = (&run.plan, &self.options);
        let supervisor = Supervisor::new(&options.scratch, options.on_signal)?;
        let folder = supervisor.folder();
        let (marks, values) = self.prepare(replay, plan, run.repeat, folder)?;
        let mut command = self.command(plan);
        if let Some(profiler) = run.profiler {
            (profiler.attach(&mut command, folder)).map_err(|error| self.scratch_error(error))?;
        }
        command.arg(folder.join(CAPTURE_NAME));
        let given = (options.timeout).map(|each| each.saturating_mul(run.replays as u32));
        let limit = given.into_iter().chain(run.timeout).min();
        RunnerExecution::start(supervisor, command, marks, values, plan, options)?.time_marks(limit)
    }

    pub(crate) fn program(&self) -> &Path {
        &self.program
    }

    /// Another of IREE's programs: the one beside the runner, or else in the usual places.
    pub(crate) fn sibling(&self, name: &str) -> Option<PathBuf> {
        let beside = self.program.with_file_name(name);
        let path = Some(beside).filter(|path| find::is_executable(path));
        let path = path.or_else(|| find::program(name, None))?;
        Some(find::behind_launcher(name, &path).unwrap_or(path))
    }
}
