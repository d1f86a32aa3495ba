//! `halscope record`.

use std::cell::LazyCell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use halscope_session::record::{
    FailureKind, Invocation, Progress, RecordFailure, RecordOptions, ScriptOptions, record,
    record_script,
};
use halscope_session::{Tool, ToolPaths};

use crate::Outcome;
use crate::files::{CompilerFlag, named_program};
use crate::term::{self, Size, plural, progress};

/// Run a model or a Python script, and write a capture that holds the compiler's IR
///
/// With the IR, every tensor's type, shape and place, and every dispatch's line, are known rather
/// than guessed. The executable is the one that iree-compile makes of the same flags. Exits 1 if
/// the run fails after a dispatch or crashes; what was recorded until then is kept.
///
/// A script runs unchanged, and every call that it makes through iree.runtime is recorded. Exits 1
/// if the script fails, a call is left out, or the capture's results are not the script's.
#[derive(clap::Args)]
#[command(after_help = "\
This command runs the model's code with your rights. Record only models that you trust.

Example:
  halscope record testdata/captures/matmul.mlir --input=@testdata/captures/matmul.in0.npy \
--input=@testdata/captures/matmul.in1.npy -o matmul.ireereplay")]
pub(crate) struct Args {
    /// The model: .mlir, .mlirbc or .onnx, a compiled .vmfb, or a .py script
    model: PathBuf,
    /// Where to write the capture; a name that ends in .zst is compressed
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// An argument, as iree-run-module takes it: 2x2xf32=1,2,3,4 or @input.npy; once for each, in
    /// order. Without any, the error shows what the model takes
    #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
    input: Vec<OsString>,
    /// The function to call [default: the only one, or main]
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// A parameter archive; may be repeated
    #[arg(long, value_name = "SCOPE=FILE")]
    parameters: Vec<OsString>,
    /// The device, such as local-sync, cuda, vulkan or hip, which also chooses the target unless
    /// the compiler's flags give one [default: the host's CPU]
    #[arg(long, value_name = "URI")]
    device: Vec<String>,
    /// The IR of a .vmfb: an executable-sources file, or a folder of phases or of dumped sources
    #[arg(long, value_name = "PATH")]
    ir: Option<PathBuf>,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    compiler: CompilerFlag,
    /// IREE's iree-run-replay, beside which is iree-run-module [default: the one beside halscope,
    /// or on PATH]
    #[arg(
        long,
        value_name = "PATH",
        env = "HALSCOPE_RUNNER",
        hide_env_values = true
    )]
    runner: Option<OsString>,
    /// Flags for iree-compile, or a script's arguments
    #[arg(last = true, value_name = "COMPILER FLAGS")]
    compiler_flags: Vec<OsString>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Outcome> {
        let options = RecordOptions {
            function: self.function,
            invocation: Invocation {
                inputs: self.input,
                parameters: self.parameters,
            },
            devices: self.device,
            compiler_flags: self.compiler_flags,
            ir: self.ir,
            tools: ToolPaths {
                runner: named_program(self.runner.as_deref()),
                ..self.compiler.tools()
            },
            replace: self.force,
        };
        if self.model.extension().is_some_and(|it| it == "py") {
            return run_script(&self.model, &self.out, options);
        }
        let spinner = progress::spinner("reading");
        let recorded = record(&self.model, &self.out, &options, &|event| match event {
            Progress::Started(Tool::ImportOnnx) => spinner.set_message("importing"),
            Progress::Started(Tool::Compile | Tool::Opt) => spinner.set_message("compiling"),
            Progress::Started(Tool::RunModule | Tool::AsModule) => spinner.set_message("running"),
            Progress::Saving => spinner.set_message("writing"),
            Progress::Printed(log) => spinner.suspend(|| term::pass_on(log)),
            Progress::Warned(warning) => spinner.suspend(|| term::warn(warning)),
        });
        spinner.finish_and_clear();
        let recorded = recorded?;

        if let Some(failure) = &recorded.failure {
            term::pass_on(&failure.log);
        }
        if !recorded.target_flags.is_empty() {
            term::note(format_args!(
                "compiled with {}",
                recorded.target_flags.join(" ")
            ));
        }
        term::note(format_args!(
            "wrote {} ({}): {} in {} on {}, {}",
            self.out.display(),
            Size(recorded.size),
            plural(recorded.dispatches, "dispatch"),
            plural(recorded.steps, "step"),
            recorded.devices.join(" and "),
            match recorded.has_ir {
                true => "with the compiler's IR",
                false => "without IR, so tensors will be guessed; --ir gives it",
            },
        ));
        Ok((recorded.failure.as_ref()).map_or(Outcome::Clean, report_failure))
    }
}

fn run_script(script: &Path, out: &Path, given: RecordOptions) -> Result<Outcome> {
    let Invocation { inputs, parameters } = &given.invocation;
    let flags = [
        ("--input", !inputs.is_empty()),
        ("--function", given.function.is_some()),
        ("--parameters", !parameters.is_empty()),
        ("--device", !given.devices.is_empty()),
    ];
    if let Some((flag, _)) = flags.iter().find(|(_, is_given)| *is_given) {
        bail!("{flag} is for a model; a script chooses for itself, and its arguments follow --");
    }
    if out == "-" {
        bail!("standard output is the script's; give -o a file");
    }
    let options = ScriptOptions {
        ir: given.ir,
        tools: given.tools,
        replace: given.replace,
    };
    // The terminal is the script's until that has ended.
    let spinner = LazyCell::new(|| progress::spinner("recording"));
    let recorded = record_script(
        script,
        &given.compiler_flags,
        out,
        &options,
        &|event| match event {
            Progress::Started(_) => spinner.set_message("recording"),
            Progress::Saving => spinner.set_message("checking"),
            Progress::Printed(log) => spinner.suspend(|| term::pass_on(log)),
            Progress::Warned(warning) => spinner.suspend(|| term::warn(warning)),
        },
    );
    spinner.finish_and_clear();
    let recorded = recorded?;

    if let Some(failure) = &recorded.failure {
        term::pass_on(&failure.log);
    }
    term::note(format_args!(
        "wrote {} ({}): {} with {} in {} on {}{}",
        out.display(),
        Size(recorded.size),
        plural(recorded.calls, "call"),
        plural(recorded.dispatches, "dispatch"),
        plural(recorded.steps, "step"),
        recorded.devices.join(" and "),
        if recorded.is_faithful {
            "; every result is the one that the script got"
        } else {
            ""
        },
    ));
    if !recorded.without_ir.is_empty() {
        term::note(format_args!(
            "the script did not compile `{}`, so there is no IR and tensors will be guessed; --ir gives it",
            recorded.without_ir.join("`, `")
        ));
    }
    recorded.warnings.iter().for_each(term::warn);
    let outcome = (recorded.failure.as_ref()).map_or(Outcome::Clean, report_failure);
    Ok(match recorded.warnings.is_empty() {
        true => outcome,
        false => Outcome::Found,
    })
}

fn report_failure(failure: &RecordFailure) -> Outcome {
    term::warn(failure);
    Outcome::found_if(failure.kind != FailureKind::AtExit)
}
