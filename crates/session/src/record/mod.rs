//! From a model or a Python program to a capture that holds the compiler's IR.

mod failure;
mod inputs;
mod raw;
mod script;
mod signature;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use halscope_analysis::Call;
use halscope_artifact::iree::exported_functions;
use halscope_ir::Module;
pub use halscope_replay::toolchain::Invocation;
use halscope_replay::toolchain::{Compiled, Imported, Ran, Target, Toolchain};
use halscope_rewrite::StoredIr;

pub use self::failure::{FailureKind, RecordFailure};
use self::inputs::{GivenInput, in_runtime_order, unequal_axes};
use self::raw::RawCapture;
pub use self::script::{
    CallName, RecordedScript, Recording, ScriptOptions, Warning, record_script,
};
use self::signature::{check_call, choose_function};
use crate::files::{PlainFile, is_plain_capture};
use crate::ir::GivenIr;
use crate::replaying::on_signal;
use crate::{Error, Input, OutputFile, Result, Tool, ToolError, ToolPaths};

/// How to compile a model and call it.
#[derive(Clone, Debug, Default)]
pub struct RecordOptions {
    /// The function to call. By default it is the only one, or `main`.
    pub function: Option<String>,
    /// Its inputs and parameters.
    pub invocation: Invocation,
    /// The devices to run on, of which the first chooses the target. By default it is the one that
    /// the flags compile for, or else the host's CPU.
    pub devices: Vec<String>,
    /// Flags for the compiler.
    pub compiler_flags: Vec<OsString>,
    /// The IR to store, in place of the compiler's. A `.vmfb` has no other.
    pub ir: Option<PathBuf>,
    /// Where IREE is.
    pub tools: ToolPaths,
    /// Replace the output if it exists.
    pub replace: bool,
}

/// How far [`record`] has come.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// This tool has been started.
    Started(Tool),
    /// A tool that did its work printed this, which is never empty.
    Printed(&'a str),
    /// Something is likely to be a mistake, but does not stop the job.
    Warned(&'a str),
    /// The capture is being written.
    Saving,
}

/// The capture that [`record`] wrote.
#[derive(Clone, Debug)]
pub struct Recorded {
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// How many steps it has.
    pub steps: u64,
    /// How many of them are dispatches.
    pub dispatches: u64,
    /// Whether it holds IR.
    pub has_ir: bool,
    /// The devices that it ran on.
    pub devices: Vec<String>,
    /// The flags that were added to the compiler's, to name a target.
    pub target_flags: Vec<String>,
    /// How the run went wrong, if it did.
    pub failure: Option<RecordFailure>,
}

/// Compiles `model` unless it is a `.vmfb`, calls one function, and writes the capture to `path`.
///
/// A run that fails after a dispatch is no error: its capture is written, and the answer says so.
pub fn record(
    model: &Path,
    path: &Path,
    options: &RecordOptions,
    on_progress: &dyn Fn(Progress<'_>),
) -> Result<Recorded> {
    // Compiling can take an hour, so all that can be refused is refused first.
    let name = Input::name(model);
    let file = PlainFile::open(model)?;
    if is_plain_capture(&file.bytes) {
        return Err(Error::NotAModel { name });
    }
    let read = |ir| GivenIr::read(ir, &options.tools);
    let given_ir = options.ir.as_deref().map(read).transpose()?;
    let mut files = Vec::from_iter(options.invocation.files());
    for file in &files {
        fs::metadata(file).map_err(|source| Error::Open {
            path: file.into(),
            source,
        })?;
    }
    let inputs = (options.invocation.inputs.iter()).map(|input| GivenInput::of(input));
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    files.push(model);
    files.extend(
        given_ir
            .iter()
            .flat_map(|ir| &ir.files)
            .map(PathBuf::as_path),
    );
    let mut output = OutputFile::create(path, options.replace, &files)?.compressed_if_named_so()?;

    let failed = |error| tool_failed(&name, error);
    options.tools.find(Tool::RunModule).map_err(failed)?;
    let recorder = Recorder {
        name: &name,
        toolchain: Toolchain::new(&options.tools, on_signal).map_err(failed)?,
        options,
        on_progress,
    };
    let built = recorder.build(&file, &inputs)?;
    let function = match exported_functions(&Input::open(&built.module)?) {
        Some(found) => Some(choose_function(&name, found, options.function.as_deref())?),
        // The runtime says best what is wrong with such a module.
        None => options.function.clone(),
    };
    let devices = match &options.devices[..] {
        [] => vec![built.target.device],
        given => given.to_vec(),
    };
    let ran = recorder.run(&built.module, function.as_deref(), &devices)?;

    on_progress(Progress::Saving);
    let raw = RawCapture::open(&name, &ran, given_ir)?;
    let call = function.map(|function| Call {
        function,
        result_shapes: ran.result_shapes(),
    });
    let ir = raw.session.given_ir()?.cloned().or(built.ir);
    let ir = (ir.map(|ir| StoredIr { call, ..ir }.encode())).transpose()?;
    let has_ir = ir.is_some();
    raw.write(ir, &mut output)?;
    Ok(Recorded {
        size: output.commit()?,
        steps: raw.steps,
        dispatches: raw.dispatches,
        has_ir,
        devices,
        target_flags: built.target.added_flags,
        failure: raw.failure,
    })
}

/// `name` is that of the model or the script.
fn tool_failed(name: &str, error: ToolError) -> Error {
    Error::Tool {
        name: name.to_owned(),
        error: Box::new(error),
    }
}

struct Recorder<'a> {
    /// The model's name in messages.
    name: &'a str,
    toolchain: Toolchain,
    options: &'a RecordOptions,
    on_progress: &'a dyn Fn(Progress<'_>),
}

/// A module that is ready to run.
struct Built {
    module: PathBuf,
    target: Target,
    /// The compiler's IR, unless other IR was given.
    ir: Option<StoredIr>,
}

impl Recorder<'_> {
    fn build(&self, model: &PlainFile, inputs: &[GivenInput]) -> Result<Built> {
        let failed = |error| tool_failed(self.name, error);
        let (options, flags) = (self.options, &self.options.compiler_flags);
        let device = options.devices.first().map(String::as_str);
        let has_extension =
            |it| (model.path.extension()).is_some_and(|e| e.eq_ignore_ascii_case(it));
        if has_extension("vmfb") || exported_functions(&model.bytes).is_some() {
            if !flags.is_empty() {
                return Err(failed(ToolError::CompiledAlready));
            }
            return Ok(Built {
                module: model.path.clone(),
                target: Target::of_module(device),
                ir: None,
            });
        }
        let target = Target::choose(device, flags).map_err(failed)?;
        options.tools.find(Tool::Compile).map_err(failed)?;
        let imported = has_extension("onnx").then(|| self.import(&model.path));
        let imported = imported.transpose().map_err(failed)?;
        let compiled = self.compile(&model.path, imported.as_ref(), &target, inputs)?;
        let unmerged = compiled.unmerged_ir.as_deref();
        let text = (compiled.ir.map(|phase| ir_text(&phase, unmerged))).transpose()?;
        Ok(Built {
            module: compiled.module,
            target,
            ir: text.map(|text| stored_form(text, imported)),
        })
    }

    /// Gives up as soon as the compiler's first phases show that the call cannot be made.
    fn compile(
        &self,
        model: &Path,
        imported: Option<&Imported>,
        target: &Target,
        inputs: &[GivenInput],
    ) -> Result<Compiled> {
        let (options, failed) = (self.options, |error| tool_failed(self.name, error));
        let source = imported.map_or(model, |it| &it.bytecode);
        let declared = imported.map_or(&[][..], |it| &it.inputs);

        (self.on_progress)(Progress::Started(Tool::Compile));
        let mut compilation = (self.toolchain)
            .compile(
                source,
                target,
                &options.compiler_flags,
                options.ir.is_none(),
            )
            .map_err(failed)?;
        // If that phase cannot be parsed, the runtime still checks the call.
        if let Some(phase) = compilation.abi().map_err(failed)?
            && let Ok(abi) = Module::parse(&fs::read_to_string(phase)?)
        {
            check_call(
                self.name,
                &abi,
                options.function.as_deref(),
                declared,
                inputs,
            )?;
        }
        if let Some(warning) = unequal_axes(declared, inputs) {
            (self.on_progress)(Progress::Warned(&warning));
        }
        let compiled = compilation.finish().map_err(failed)?;
        self.pass_on(&compiled.log);
        Ok(compiled)
    }

    fn import(&self, model: &Path) -> Result<Imported, ToolError> {
        (self.on_progress)(Progress::Started(Tool::ImportOnnx));
        let imported = self.toolchain.import_onnx(model)?;
        self.pass_on(&imported.log);
        Ok(imported)
    }

    fn run(&self, module: &Path, function: Option<&str>, devices: &[String]) -> Result<Ran> {
        (self.on_progress)(Progress::Started(Tool::RunModule));
        let mut invocation = self.options.invocation.clone();
        for (position, input) in invocation.inputs.iter_mut().enumerate() {
            *input = in_runtime_order(input, position, &self.toolchain)?;
        }
        let ran = (self.toolchain)
            .record(&[module], function, devices, &invocation, false)
            .map_err(|error| tool_failed(self.name, error))?;
        if ran.failure.is_none() {
            self.pass_on(&ran.remarks());
        }
        Ok(ran)
    }

    fn pass_on(&self, log: &str) {
        if !log.trim().is_empty() {
            (self.on_progress)(Progress::Printed(log));
        }
    }
}

/// The text of the phase `executable-sources`, with the lines of each use of a merged kernel.
fn ir_text(phase: &Path, unmerged: Option<&Path>) -> io::Result<String> {
    let mut text = fs::read_to_string(phase)?;
    // Without the table, an operation's line is only less certain.
    if let Some(unmerged) = unmerged
        && let Ok(module) = Module::parse(&fs::read_to_string(unmerged)?)
    {
        text += &module.table_of_uses();
    }
    Ok(text)
}

fn stored_form(text: String, imported: Option<Imported>) -> StoredIr {
    let mut ir = StoredIr {
        text,
        ..Default::default()
    };
    if let Some(imported) = imported {
        ir.source_name = imported.source_name;
        ir.source = imported.source;
        ir.node_names = imported.node_names;
    }
    ir
}
