//! Compiling and running a dispatch's function, and judging its results.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use halscope_ir::Port;
use halscope_reference::{Array, Dispatch, Options, Verdict};
use halscope_replay::Ending;
use halscope_replay::toolchain::{Target, Toolchain};
use halscope_tensor::npy;

use super::{BugReport, write_array};
use crate::{Tool, ToolError};

/// The IR does not record the level, so this one is tried if the default does not show the fault.
const OTHER_LEVEL: &str = "--iree-opt-level=O3";

/// What came of compiling and running the function.
#[derive(Clone, Debug)]
pub enum Trial {
    /// For this reason.
    NotTried(String),
    /// The compiler refused it.
    CompileFailed {
        /// All that it printed.
        log: String,
    },
    /// The runtime gave no results.
    RunFailed {
        /// How it ended.
        ending: Ending,
        /// All that it printed.
        log: String,
    },
    /// Its results have this verdict.
    Ran(Verdict),
}

pub(super) struct Rig<'a> {
    pub(super) toolchain: &'a Toolchain,
    pub(super) source: &'a Path,
    pub(super) reference: Dispatch<'a>,
    pub(super) options: Options,
}

impl Rig<'_> {
    /// Sets the report's trial, and adds a flag if only that shows the fault.
    pub(super) fn try_out(&self, report: &mut BugReport) -> io::Result<()> {
        report.trial = self.trial(report)?;
        if report.has_fault() && !report.shows_fault() && matches!(report.trial, Trial::Ran(_)) {
            let at_default = report.trial.clone();
            report.flags.push(OTHER_LEVEL.into());
            report.trial = self.trial(report)?;
            if !report.shows_fault() {
                report.flags.pop();
                report.trial = at_default;
            }
        }
        Ok(())
    }

    fn trial(&self, report: &BugReport) -> io::Result<Trial> {
        if report.flags.is_empty() {
            let reason = "halscope knows no flags for the kernel's target";
            return Ok(Trial::NotTried(reason.into()));
        }
        Ok(match self.verdict(report) {
            Ok(verdict) => Trial::Ran(verdict),
            Err(ToolError::Failed {
                tool: Tool::Compile,
                log,
                ..
            }) => Trial::CompileFailed { log },
            Err(ToolError::Failed { ending, log, .. }) => Trial::RunFailed { ending, log },
            Err(ToolError::Io(error)) => return Err(error),
            Err(error) => Trial::NotTried(error.to_string()),
        })
    }

    fn verdict(&self, report: &BugReport) -> Result<Verdict, ToolError> {
        let (toolchain, device) = (self.toolchain, &report.device);
        let flags = Vec::from_iter(report.flags.iter().map(OsString::from));
        let target = Target::of_module(Some(device));
        let module = toolchain
            .compile(self.source, &target, &flags, false)?
            .finish()?
            .module;
        let files = |stem: &str, ports: &[Port]| -> Vec<PathBuf> {
            let file = |number| toolchain.scratch(format!("{stem}{number}.npy"));
            (0..ports.len()).map(file).collect()
        };
        let (inputs, outputs) = (
            files("in", &report.arguments),
            files("out", &report.results),
        );
        for ((path, port), array) in inputs
            .iter()
            .zip(&report.arguments)
            .zip(self.reference.reads)
        {
            let mut file = BufWriter::new(File::create(path)?);
            write_array(&mut file, port, array.bytes)?;
            file.flush()?;
        }
        toolchain.call(&module, device, &inputs, &outputs)?;

        let results =
            (outputs.iter().zip(&report.results)).map(|(path, port)| read_array(path, port));
        let Some(results) = results.collect::<io::Result<Option<Vec<_>>>>()? else {
            return Ok(Verdict::Unchecked);
        };
        let writes = Vec::from_iter(results.iter().map(|bytes| Array::whole(bytes)));
        Ok(match self.reference.judge(&writes, &self.options) {
            Ok(judged) => (judged.iter().map(|it| it.verdict).max()).unwrap_or(Verdict::Exact),
            Err(_) => Verdict::Unchecked,
        })
    }
}

/// A result in the kernel's own type. None if it holds a value that the type lacks, since the
/// conversion to `f32` can be miscompiled too.
fn read_array(path: &Path, port: &Port) -> io::Result<Option<Vec<u8>>> {
    let (file, dtype) = (fs::read(path)?, port.inner.dtype());
    let array = npy::read(&file).map_err(io::Error::other)?;
    if dtype.is_packed() || port.inner == port.outer {
        return Ok(Some(array.data.into_owned()));
    }
    let mut values = port.outer.dtype().values(&array.data);
    Ok(values.try_fold(Vec::new(), |mut bytes, value| {
        bytes.extend(dtype.encode(&value.to_string())?);
        Some(bytes)
    }))
}
