//! The two ends of `halscope.recording`. What lies between them is the watcher's.

use std::path::{PathBuf, absolute};
use std::sync::{Mutex, PoisonError};
use std::{mem, process};

use halscope_session::record::{self, Progress, ScriptOptions};
use pyo3::prelude::*;

use crate::error::{Failure, Result};
use crate::{job, tools};

/// A recording that is under way.
#[pyclass(frozen, module = "halscope._native")]
pub(crate) struct Recording {
    /// The folder for the watcher to write to.
    #[pyo3(get)]
    journal: PathBuf,
    unfinished: Mutex<Option<record::Recording>>,
    /// A forked child has a copy of this, and must leave the files to its parent.
    process: u32,
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(mem::take(&mut self.unfinished));
        }
    }
}

#[pymethods]
impl Recording {
    #[new]
    fn new(py: Python<'_>, out: PathBuf, ir: Option<PathBuf>, force: bool) -> Result<Self> {
        let options = ScriptOptions {
            ir,
            tools: tools::tools(),
            replace: force,
        };
        // The block may change the working folder.
        let (name, out) = (out.display().to_string(), absolute(out)?);
        // This is no job, since a job's files end with it.
        let recording = py.detach(|| record::Recording::start(name, &out, &[], &options))?;
        Ok(Self {
            journal: recording.journal().to_owned(),
            unfinished: Mutex::new(Some(recording)),
            process: process::id(),
        })
    }

    /// Writes the capture. Returns the ways in which it falls short of what the block did.
    fn finish(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        if self.process != process::id() {
            return Ok(Vec::new());
        }
        let recording = (self
            .unfinished
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .take();
        let recording = recording.ok_or_else(|| Failure::new("the recording has ended"))?;
        job::run(py, move |_| {
            let recorded = recording.finish(None, &|_: Progress<'_>| job::checkpoint())?;
            let failure = recorded.failure.map(|it| format!("{it}\n{}", it.log));
            let warnings = recorded.warnings.iter().map(ToString::to_string);
            Ok(warnings.chain(failure).collect())
        })
    }
}
