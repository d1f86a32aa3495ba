//! The interface to what executes a plan, and a window of values that is read while it does.

use crate::blame::blame;
use crate::plan::{Plan, Saved};
use crate::runner::Runner;
use crate::values::CHUNK;
use crate::{Ending, Replay, Result, Values};

/// Executes plans: IREE's runner, or a script in the unit tests.
pub(crate) trait Executor: Send + Sync {
    fn start(&self, replay: &Replay<'_>, plan: &Plan) -> Result<Box<dyn Execution>>;

    /// IREE's runner, if that is what this is. Nothing else can be timed.
    fn runner(&self) -> Option<&Runner> {
        None
    }
}

/// One plan being executed. Dropping it ends the execution.
pub(crate) trait Execution: Send {
    /// Waits until `probe` is passed, or with `None` until the end. Returns how the execution
    /// stopped instead, if it did. A failure that is known to be the machine's is an error.
    fn wait(&mut self, probe: Option<usize>) -> Result<Option<Stopped>>;

    /// Everything that the plan saves. A range is valid once its probe is passed.
    fn values(&self) -> &Values;
}

/// An execution that ended before it should have, for a reason that is not known yet.
#[derive(Clone, Debug)]
pub(crate) struct Stopped {
    pub(crate) ending: Ending,
    pub(crate) probes_passed: usize,
    pub(crate) log: String,
}

/// A plan whose values are read as they come.
pub(crate) struct Window {
    plan: Plan,
    execution: Box<dyn Execution>,
    /// The bytes that may have become resident since the last release.
    handed_out: usize,
}

impl Window {
    pub(crate) fn start(replay: &Replay<'_>, plan: Plan) -> Result<Self> {
        Ok(Self {
            execution: replay.executor.start(replay, &plan)?,
            plan,
            handed_out: 0,
        })
    }

    /// Waits until `probe` and all before it have saved their ranges.
    pub(crate) fn wait_for(self, replay: &Replay<'_>, probe: usize) -> Result<Self> {
        self.wait(replay, Some(probe))
    }

    /// Waits until the execution has ended well.
    pub(crate) fn finish(self, replay: &Replay<'_>) -> Result<()> {
        self.wait(replay, None).map(drop)
    }

    fn wait(mut self, replay: &Replay<'_>, probe: Option<usize>) -> Result<Self> {
        let Some(stopped) = self.execution.wait(probe)? else {
            return Ok(self);
        };
        // The replays that find the cause need this one's memory and scratch space.
        drop(self.execution);
        Err(blame(replay, self.plan, stopped))
    }

    /// A range whose probe has been waited for.
    pub(crate) fn values(&mut self, saved: Saved) -> Values {
        let (start, length) = (saved.offset as usize, saved.span.length as usize);
        let values = self.execution.values();
        if self.handed_out >= CHUNK {
            self.handed_out = 0;
            values.release();
        }
        self.handed_out += length;
        values.slice(start..start + length)
    }
}
