//! Running a module once under IREE's recorder.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::invocation::split_scope;
use super::{Invocation, Result, Tool, Toolchain, flag};
use crate::Ending;

/// How the line starts with which the runtime begins to print results.
const FIRST_RESULT: &str = "result[0]: ";

/// What came of a run.
#[derive(Debug)]
pub struct Ran {
    /// The capture, which may be missing or torn after a failure. It lasts as long as the
    /// [`Toolchain`].
    pub capture: PathBuf,
    /// How the run failed, if it did.
    pub failure: Option<Ending>,
    /// All that the runtime printed.
    pub log: String,
}

impl Ran {
    /// Whether the function returned, and its results were printed.
    pub fn has_results(&self) -> bool {
        self.log.lines().any(|line| line.starts_with(FIRST_RESULT))
    }

    /// The shape of each tensor that was printed, by its place among the results.
    pub fn result_shapes(&self) -> BTreeMap<usize, Vec<u64>> {
        // `result[1]: hal.buffer_view` is followed by `2x3xf32=[1 2 3][4 5 6]`.
        let shape = |(title, tensor): (&str, &str)| {
            let position = (title.strip_prefix("result[")?).strip_suffix("]: hal.buffer_view")?;
            let (ty, _elements) = tensor.split_once('=')?;
            let extents = ty.split('x').map_while(|extent| extent.parse().ok());
            Some((position.parse().ok()?, extents.collect()))
        };
        let lines = self.log.lines();
        lines.clone().zip(lines.skip(1)).filter_map(shape).collect()
    }

    /// What the runtime printed before the results, without the line that announces the call.
    pub fn remarks(&self) -> String {
        (self.log.split_inclusive('\n'))
            .take_while(|line| !line.starts_with(FIRST_RESULT))
            .filter(|line| !line.starts_with("EXEC @"))
            .collect()
    }
}

impl Toolchain {
    /// Turns a file of the VM's assembly language into a module, which lasts as long as this.
    pub fn assemble(&self, source: &Path) -> Result<PathBuf> {
        let module = self.scratch("assembled.vmfb");
        let mut command = self.command(Tool::AsModule)?;
        command.arg(flag("--output=", &module)).arg(source);
        self.make(Tool::AsModule, command, &module)?;
        Ok(module)
    }

    /// Calls `function` of the last of `modules` on `devices`, and records that. With
    /// `embeds_archives` the capture holds the parameter archives, and not their paths.
    pub fn record(
        &self,
        modules: &[&Path],
        function: Option<&str>,
        devices: &[String],
        invocation: &Invocation,
        embeds_archives: bool,
    ) -> Result<Ran> {
        let capture = self.scratch("recorded.ireereplay");
        let mut command = self.command(Tool::RunModule)?;
        command.args(modules.iter().map(|path| flag("--module=", path)));
        command.args(embeds_archives.then_some("--device_replay_file_policy=capture-all"));
        command.args(function.map(|name| flag("--function=", name)));
        command.args(devices.iter().map(|uri| flag("--device=", uri)));
        command.arg(flag("--device_replay_output=", &capture));
        for input in &invocation.inputs {
            command.arg(flag("--input=", input));
        }
        for parameters in &invocation.parameters {
            // The capture keeps this path, and must find the file from any folder.
            let (scope, path) = split_scope(parameters);
            let path = std::path::absolute(path)?;
            let value = OsString::from_iter([scope, "=".as_ref(), path.as_ref()]);
            command.arg(flag("--parameters=", &value));
        }
        let exit = self.execute(command)?;
        Ok(Ran {
            capture,
            failure: exit.failure,
            log: exit.log,
        })
    }
}
