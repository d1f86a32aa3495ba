//! From a model or a Python program to a capture that holds the compiler's IR.

mod script;

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::{fs, io};

use halscope_analysis::{Call, walk};
use halscope_artifact::iree::exported_functions;
use halscope_ir::Module;
use halscope_replay::Ending;
pub use halscope_replay::toolchain::Invocation;
use halscope_replay::toolchain::{Imported, Ran, Target, Toolchain};
use halscope_rewrite::{StoredIr, copy_with_ir};
use serde::Serialize;

pub use self::script::{
    CallName, RecordedScript, Recording, ScriptOptions, Warning, record_script,
};
use crate::files::{PlainFile, WRITE_BUFFER, is_plain_capture};
use crate::ir::GivenIr;
use crate::replaying::on_signal;
use crate::{
    Error, Input, OpenOptions, OutputFile, Result, Session, Tool, ToolError, ToolPaths, as_text,
};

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
    /// The capture is being written.
    Saving,
}

/// The capture that [`record`] wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Recorded {
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// How many steps it has.
    pub steps: u64,
    /// How many of them are dispatches.
    pub dispatches: u64,
    /// Whether it holds IR.
    pub has_ir: bool,
    /// The function that was called, unless the runtime was left to choose.
    pub function: Option<String>,
    /// The devices that it ran on.
    pub devices: Vec<String>,
    /// The flags that were added to the compiler's, to name a target.
    pub target_flags: Vec<String>,
    /// How the run went wrong, if it did.
    pub failure: Option<RecordFailure>,
}

/// A run that failed or crashed, and left a capture.
#[derive(Clone, Debug, Serialize)]
pub struct RecordFailure {
    /// How the runtime ended.
    #[serde(serialize_with = "as_text")]
    pub ending: Ending,
    /// What that means for the capture.
    pub kind: FailureKind,
    /// All that the runtime printed, but for the results of a run that got that far.
    pub log: String,
}

impl RecordFailure {
    fn of(ran: Ran, is_closed: bool, dispatches: u64) -> Option<Self> {
        let ending = ran.failure?;
        let (kind, log) = match ending {
            _ if !is_closed => (FailureKind::RecordsLost, ran.log),
            Ending::Signal(_) if ran.has_results() => (FailureKind::AtExit, ran.remarks()),
            _ if dispatches == 0 => (FailureKind::BeforeWork, ran.log),
            _ => (FailureKind::DuringWork, ran.log),
        };
        Some(Self { ending, kind, log })
    }
}

impl std::fmt::Display for RecordFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const KEPT: &str = "the capture keeps what was recorded until then";
        let ending = self.ending;
        f.write_str(&match self.kind {
            FailureKind::BeforeWork => {
                format!("the run {ending} before its first dispatch; {KEPT}")
            }
            FailureKind::DuringWork => format!("the run {ending}; {KEPT}"),
            FailureKind::RecordsLost => format!(
                "the run {ending}; {KEPT}, but for the last few kilobytes, which IREE's recorder \
                 had not yet written, so the dispatch at fault may be missing; `halscope repair` \
                 closes it"
            ),
            FailureKind::AtExit => {
                format!("the runtime {ending} as it shut down, after the run; the capture is whole")
            }
        })
    }
}

/// When a run went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// The runtime gave up before any dispatch, as it does over wrong inputs.
    BeforeWork,
    /// It gave up later. The capture has every call up to there.
    DuringWork,
    /// It died with the capture open, so the records in the recorder's buffer are lost.
    RecordsLost,
    /// It crashed after it had printed the results and closed the capture, which is whole.
    AtExit,
}

/// Compiles `model` unless it is a `.vmfb`, calls one function, and writes the capture to `path`.
///
/// A run that fails is no error if it left a capture: that is written, and the answer says so.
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
    let given = options.ir.as_deref().map(read).transpose()?;
    if let Some(path) = options.invocation.unmarked_file() {
        return Err(Error::UnmarkedInputFile(path.into()));
    }
    let mut inputs = Vec::from_iter(options.invocation.files());
    for input in &inputs {
        fs::metadata(input).map_err(|source| Error::Open {
            path: input.into(),
            source,
        })?;
    }
    inputs.push(model);
    inputs.extend(given.iter().flat_map(|ir| &ir.files).map(PathBuf::as_path));
    let mut output =
        OutputFile::create(path, options.replace, &inputs)?.compressed_if_named_so()?;

    let failed = |error| Error::Tool {
        name: name.clone(),
        error: Box::new(error),
    };
    options.tools.find(Tool::RunModule).map_err(failed)?;
    let recorder = Recorder {
        toolchain: Toolchain::new(&options.tools, on_signal).map_err(failed)?,
        options,
        on_progress,
    };
    let built = recorder.build(&file).map_err(failed)?;
    let function = choose_function(&name, &built.module, options.function.as_deref())?;
    let devices = match &options.devices[..] {
        [] => vec![built.target.device],
        given => given.to_vec(),
    };
    let ran = (recorder.run(&built.module, function.as_deref(), &devices)).map_err(failed)?;

    on_progress(Progress::Saving);
    let session = open_recorded(&name, &ran, given)?;
    let call = function.clone().map(|function| Call {
        function,
        result_shapes: ran.result_shapes(),
    });
    let ir = session.given_ir()?.cloned().or(built.ir);
    let ir = (ir.map(|ir| StoredIr { call, ..ir }.encode())).transpose()?;
    let capture = session.capture()?;
    write_capture(&session, ir.as_deref(), &mut output)?;

    let run = walk(&capture, |_, _| {});
    let is_closed = capture.declared_length().is_some();
    let failure = RecordFailure::of(ran, is_closed, run.dispatches);
    Ok(Recorded {
        size: output.commit()?,
        steps: run.steps,
        dispatches: run.dispatches,
        has_ir: ir.is_some(),
        function,
        devices,
        target_flags: built.target.added_flags,
        failure,
    })
}

/// Opens what the recorder left. A run that left no capture is an error.
fn open_recorded(name: &str, ran: &Ran, ir: Option<GivenIr>) -> Result<Session> {
    let session = Session::open_with(&ran.capture, &OpenOptions::default(), ir).ok();
    (session.filter(|session| session.capture().is_ok())).ok_or_else(|| Error::Tool {
        name: name.to_owned(),
        error: Box::new(ToolError::Failed {
            tool: Tool::RunModule,
            ending: ran.failure.unwrap_or(Ending::Status(0)),
            log: ran.log.clone(),
        }),
    })
}

fn write_capture(session: &Session, ir: Option<&[u8]>, out: &mut impl Write) -> Result<()> {
    let mut stream = BufWriter::with_capacity(WRITE_BUFFER, session.input().streaming(out));
    copy_with_ir(&session.capture()?, ir, &mut stream)?;
    Ok(stream.flush()?)
}

struct Recorder<'a> {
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
    fn build(&self, model: &PlainFile) -> Result<Built, ToolError> {
        let (options, flags) = (self.options, &self.options.compiler_flags);
        let device = options.devices.first().map(String::as_str);
        let has_extension =
            |it| (model.path.extension()).is_some_and(|e| e.eq_ignore_ascii_case(it));
        if has_extension("vmfb") || exported_functions(&model.bytes).is_some() {
            if !flags.is_empty() {
                return Err(ToolError::CompiledAlready);
            }
            return Ok(Built {
                module: model.path.clone(),
                target: Target::of_module(device),
                ir: None,
            });
        }
        let target = Target::choose(device, flags)?;
        options.tools.find(Tool::Compile)?;
        let imported = (has_extension("onnx").then(|| self.import(&model.path))).transpose()?;
        let source = imported.as_ref().map_or(&model.path, |it| &it.bytecode);

        (self.on_progress)(Progress::Started(Tool::Compile));
        let compiled = (self.toolchain).compile(source, &target, flags, options.ir.is_none())?;
        self.pass_on(&compiled.log);
        let ir = compiled
            .ir
            .map(|path| stored_form(&path, compiled.unmerged_ir.as_deref(), imported));
        Ok(Built {
            module: compiled.module,
            target,
            ir: ir.transpose()?,
        })
    }

    fn import(&self, model: &Path) -> Result<Imported, ToolError> {
        (self.on_progress)(Progress::Started(Tool::ImportOnnx));
        let imported = self.toolchain.import_onnx(model)?;
        self.pass_on(&imported.log);
        Ok(imported)
    }

    fn run(
        &self,
        module: &Path,
        function: Option<&str>,
        devices: &[String],
    ) -> Result<Ran, ToolError> {
        (self.on_progress)(Progress::Started(Tool::RunModule));
        let ran = (self.toolchain).record(
            &[module],
            function,
            devices,
            &self.options.invocation,
            false,
        )?;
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

fn stored_form(
    phase: &Path,
    unmerged: Option<&Path>,
    imported: Option<Imported>,
) -> io::Result<StoredIr> {
    let mut text = fs::read_to_string(phase)?;
    // Without the table, an operation's line is only less certain.
    if let Some(Ok(module)) =
        (unmerged.map(fs::read_to_string).transpose()?).map(|it| Module::parse(&it))
    {
        text += &module.table_of_uses();
    }
    Ok(match imported {
        Some(imported) => StoredIr {
            text,
            source_name: imported.source_name,
            source: imported.source,
            node_names: imported.node_names,
            ..Default::default()
        },
        None => StoredIr {
            text,
            ..Default::default()
        },
    })
}

/// The function that was asked for, or the only one, or `main`. The runtime's own choice would not
/// do, since an imported model has a second, asynchronous form of each function.
fn choose_function(name: &str, module: &Path, asked: Option<&str>) -> Result<Option<String>> {
    let Some(mut found) = exported_functions(&Input::open(module)?) else {
        // The runtime says best what is wrong with such a module.
        return Ok(asked.map(str::to_owned));
    };
    let wanted = asked.unwrap_or("main");
    if found.iter().any(|function| function == wanted) {
        return Ok(Some(wanted.to_owned()));
    }
    found.retain(|function| !function.starts_with("__") && !function.ends_with("$async"));
    match (asked, found.len()) {
        (None, 1) => Ok(found.pop()),
        _ => Err(Error::NoSuchFunction {
            name: name.to_owned(),
            asked: asked.map(str::to_owned),
            found,
        }),
    }
}
