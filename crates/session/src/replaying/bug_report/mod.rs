//! One dispatch as a folder that IREE's own tools take: a function, its arrays and a report.
//!
//! `trial` compiles and runs the function, to see whether the fault shows there too, and `markdown`
//! writes the report.

mod markdown;
mod trial;

use std::fs;
use std::io::{self, Write};

use halscope_analysis::{Dispatch, Indices, Selector};
use halscope_ir::{Port, Standalone};
use halscope_reference::{self as reference, Array, Options, Verdict};
use halscope_replay::toolchain::{Toolchain, target_flags};
use halscope_replay::{Ending, Replay};
use halscope_tensor::npy;

use self::trial::Rig;
pub use self::trial::Trial;
use super::{Replayer, RunFailure, Verification, VerifiedDispatch, VerifyOptions, on_signal};
use crate::{Error, Hazard, OutputFolder, ReplayError, Result, ToolPaths};

const FUNCTION_FILE: &str = "dispatch.mlir";

/// What [`Replayer::bug_report`] found, and wrote into the report.
#[derive(Debug)]
pub struct BugReport {
    /// The dispatch, and its verdict in the capture.
    pub original: VerifiedDispatch,
    /// The first of its operations that overflows. An overflow does not change the verdict.
    pub overflow: Option<Hazard>,
    /// How the runner died in it, if it did.
    pub failure: Option<RunFailure>,
    /// The function's arguments.
    pub arguments: Vec<Port>,
    /// Its results.
    pub results: Vec<Port>,
    /// Why the reference gives no expected results, if it does not.
    pub why_no_expected: Option<String>,
    /// The compiler's flags. There are none if the target is not known.
    pub flags: Vec<String>,
    /// The device that the capture ran on.
    pub device: String,
    /// What came of compiling and running the function.
    pub trial: Trial,
}

impl BugReport {
    /// Whether the dispatch went wrong in the capture.
    pub fn has_fault(&self) -> bool {
        self.failure.is_some() || self.original.judged.verdict >= Verdict::Suspect
    }

    /// Whether the function goes wrong as the dispatch did.
    pub fn shows_fault(&self) -> bool {
        match self.trial {
            Trial::Ran(verdict) => self.has_fault() && verdict >= Verdict::Suspect,
            Trial::RunFailed { ending, .. } => {
                self.failure.is_some() && matches!(ending, Ending::Signal(_))
            }
            Trial::NotTried(_) | Trial::CompileFailed { .. } => false,
        }
    }
}

impl Replayer {
    /// Adds to `folder` the dispatch as a function in MLIR, its real operands, the results that the
    /// reference expects, and a report. The function is tried if IREE's tools are at hand.
    pub fn bug_report(
        &self,
        dispatch: &Dispatch,
        tools: &ToolPaths,
        folder: &mut OutputFolder,
    ) -> Result<BugReport> {
        self.with(|replay| self.write_bug_report(replay, dispatch, tools, folder))
    }

    fn write_bug_report(
        &self,
        replay: &Replay<'_>,
        dispatch: &Dispatch,
        tools: &ToolPaths,
        folder: &mut OutputFolder,
    ) -> Result<BugReport> {
        let name = || self.session().name();
        let refused = |reason: String| Error::NotAFunction {
            name: name(),
            dispatch: dispatch.index,
            reason,
        };
        (replay.program.ir()).ok_or(Error::NothingToVerifyAgainst { name: name() })?;
        let kernel = (replay.program.kernel_ir(dispatch))
            .ok_or_else(|| refused("the IR lacks its kernel".into()))?;
        let function = kernel.standalone(&dispatch.constants);
        let function = function.map_err(|why| refused(why.to_string()))?;
        let tensors = (replay.program.tensors(dispatch))
            .ok_or_else(|| refused("one of its tensors does not fit its binding".into()))?;

        let (mut answer, hangs) = self.verify_one(dispatch)?;
        let operands = replay.whole_operands(dispatch, &tensors);
        let operands = operands.map_err(|error| self.error(error))?;
        let reads = Vec::from_iter(operands.iter().map(|bytes| Array::whole(bytes)));
        let reference = reference::Dispatch {
            kernel,
            constants: &dispatch.constants,
            reads: &reads,
        };
        let options = Options {
            allowances: VerifyOptions::default().allowances,
            ..Options::default()
        };
        let options = replay.options_for(dispatch, &options);
        let expected = reference.expected(&options);
        let arrays = [
            ("in", &function.arguments, &operands[..]),
            (
                "expected",
                &function.results,
                expected.as_deref().unwrap_or_default(),
            ),
        ];
        for (stem, ports, arrays) in arrays {
            for (number, (port, bytes)) in ports.iter().zip(arrays).enumerate() {
                folder.add(format!("{stem}{number}.npy"), |out| {
                    write_array(out, port, bytes)
                })?;
            }
        }

        let toolchain = Toolchain::new(tools, on_signal).map_err(|error| Error::Tool {
            name: name(),
            error: Box::new(error),
        })?;
        let source = toolchain.scratch(FUNCTION_FILE);
        fs::write(&source, &function.text)?;
        // The generic form is harder to read, but the compiler takes it just as well.
        let text = fs::read(toolchain.usual_form(&source).as_ref().unwrap_or(&source))?;
        fs::write(&source, &text)?;
        folder.add(FUNCTION_FILE, |out| out.write_all(&text))?;

        let target = kernel.target().and_then(target_flags);
        let mut report = BugReport {
            original: answer.dispatches.pop().expect("one was chosen"),
            overflow: answer.hazards.hazards.into_iter().next(),
            failure: answer.failure,
            arguments: function.arguments.clone(),
            results: function.results.clone(),
            why_no_expected: expected.err().map(|why| why.to_string()),
            flags: target.map_or_else(Vec::new, |target| with_required_flags(&function, target)),
            device: self.devices().first().cloned().unwrap_or_default(),
            trial: Trial::NotTried("it might never end".into()),
        };
        if !hangs {
            let rig = Rig {
                toolchain: &toolchain,
                source: &source,
                reference,
                options,
            };
            rig.try_out(&mut report)?;
        }
        folder.add("README.md", |out| {
            write!(out, "{}", markdown::Markdown(&report))
        })?;
        Ok(report)
    }

    /// Verifies one dispatch, and says whether it hangs. The runner's death is an error, unless it
    /// comes in this dispatch.
    fn verify_one(&self, dispatch: &Dispatch) -> Result<(Verification, bool)> {
        let selector = Selector {
            dispatches: vec![Indices(dispatch.index..dispatch.index + 1)],
            ..Selector::default()
        };
        let mut answer = self.verify(&VerifyOptions {
            selector,
            ..VerifyOptions::default()
        })?;
        let hangs = match answer.error.take() {
            Some(ReplayError::Failed(failure)) if failure.step() == Some(dispatch.step) => {
                matches!(failure.ending, Ending::Timeout(_))
            }
            Some(error) => return Err(self.error(error)),
            None => false,
        };
        Ok((answer, hangs))
    }
}

/// Adds to the target's flags those that the compiler needs to make the same kernel again.
fn with_required_flags(function: &Standalone, mut flags: Vec<String>) -> Vec<String> {
    if function.was_tiled {
        flags.push("--iree-opt-data-tiling".into());
    }
    if function.text.contains("f64") {
        flags.push("--iree-input-demote-f64-to-f32=false".into());
    }
    flags
}

/// Writes a tensor of the kernel's in the type in which it is passed.
fn write_array(out: &mut dyn Write, port: &Port, bytes: &[u8]) -> io::Result<()> {
    match port.inner.dtype().is_packed() {
        true => npy::write(out, &port.outer, bytes),
        false => npy::write(out, &port.inner, bytes),
    }
}
