//! From a model to a capture.

use std::ffi::OsString;
use std::path::PathBuf;

use halscope_session::record::{self as session, Progress, RecordOptions};
use pyo3::prelude::*;

use crate::job;
use crate::tools::tools;

/// The flags of `record`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct RecordArguments {
    input: Vec<OsString>,
    function: Option<String>,
    parameters: Vec<OsString>,
    device: Vec<String>,
    compiler_flags: Vec<OsString>,
    ir: Option<PathBuf>,
    force: bool,
}

/// Compiles a model, runs it once, and writes the capture to `out`.
#[pyfunction]
pub(crate) fn record(
    py: Python<'_>,
    model: PathBuf,
    out: PathBuf,
    arguments: RecordArguments,
) -> PyResult<()> {
    let mut options = RecordOptions {
        function: arguments.function,
        devices: arguments.device,
        compiler_flags: arguments.compiler_flags,
        ir: arguments.ir,
        tools: tools(),
        replace: arguments.force,
        ..RecordOptions::default()
    };
    options.invocation.inputs = arguments.input;
    options.invocation.parameters = arguments.parameters;
    job::run(py, move |caller| {
        let recorded = session::record(&model, &out, &options, &|event| {
            if let Progress::Printed(text) | Progress::Warned(text) = event {
                caller.warn(text);
            }
        })?;
        if let Some(failure) = recorded.failure {
            caller.warn(format_args!("{failure}\n{}", failure.log));
        }
        Ok(())
    })
}
