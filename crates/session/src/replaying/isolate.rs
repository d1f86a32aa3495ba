//! A capture of one dispatch, with its real input data.

use std::io::{Seek, Write};

use halscope_analysis::{Dispatch, FailedCalls};
use serde::Serialize;

use super::{Place, Replayer, RunFailure};
use crate::{Error, ReplayError, Result, Span};

/// The two ways to name a dispatch.
#[derive(Clone, Copy, Debug)]
pub enum DispatchChoice {
    /// By its index among the dispatches.
    Index(u64),
    /// By its index among the steps.
    Step(u64),
}

/// What a capture of one dispatch holds.
#[derive(Clone, Debug, Serialize)]
pub struct Reproducer {
    /// The dispatch, in the original capture.
    #[serde(flatten)]
    pub place: Place,
    /// The ranges that it reads back, as in the original capture.
    pub results: Vec<Span>,
    /// How the runner died in that dispatch, if it did. The reproducer should do the same.
    pub failure: Option<RunFailure>,
    /// The failed call that ended the original recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
}

impl Reproducer {
    /// That it is likely to crash, if it is.
    pub fn warning(&self) -> Option<String> {
        let message = &self.failure.as_ref()?.message;
        Some(format!("{message}, so expect the same of the new capture"))
    }
}

impl Replayer {
    /// The chosen dispatch.
    pub fn dispatch(&self, choice: DispatchChoice) -> Result<Dispatch> {
        let found = self.with(|replay| match choice {
            DispatchChoice::Index(index) => replay.program.dispatch(index),
            DispatchChoice::Step(step) => replay.program.dispatch_at(step),
        });
        let (name, steps) = (self.session().name(), self.step_count());
        found.ok_or_else(|| match choice {
            DispatchChoice::Index(_) => Error::NoSuchDispatch {
                name,
                count: self.dispatch_count(),
            },
            DispatchChoice::Step(step) if step >= steps => Error::NoSuchStep { name, step, steps },
            DispatchChoice::Step(step) => Error::NotADispatch {
                name,
                step: self.step_text(step),
            },
        })
    }

    /// Writes a capture of one dispatch, with the data that it had in the full run.
    pub fn isolate(
        &self,
        dispatch: &Dispatch,
        out: impl Write + Seek,
    ) -> Result<Reproducer, ReplayError> {
        let isolated = self.with(|replay| replay.isolate(dispatch, out))?;
        Ok(Reproducer {
            place: self.place(dispatch.step),
            results: isolated.results,
            failure: (isolated.failure).map(|failure| self.program_failure(&failure)),
            recorded_failure: self.recorded_failure(),
        })
    }
}
