//! The way out of each error, in terms of commands and flags.
//!
//! Python's arguments are named as the flags are, so both front ends give this advice. The matches
//! list every variant, so that a new error does not compile until its way out is decided.

use std::borrow::Cow;
use std::iter;

use halscope_analysis::Selector;
use halscope_analysis::overview::ObstacleKind;
use halscope_replay::{Ending, MachineFault};
use halscope_rewrite::{StoredIrError, reshape};

use crate::{Error, IrError, OtherFile, Place, ReplayError, RunError, RunOptions, Tool, ToolError};

const HOW_TO_RECORD: &str =
    "`halscope record` or `iree-run-module --device_replay_output=FILE` records a capture";

const HOW_TO_GIVE_IR: &str = "--ir gives it, and `halscope record` stores it";
const NO_RUNNER: &str = "`pip install iree-base-runtime` installs it, and --runner or \
    HALSCOPE_RUNNER names one elsewhere";

/// Follows what is wrong with an external file.
pub const FOR_MOVED_FILE: &str =
    "; `halscope rewrite --remap OLD=NEW` points the capture at the right file";

/// Why a comparison of two captures has no verdict.
pub const NOTHING_COMPARED: &str = "nothing could be compared: no dispatches pair up, and the host \
    reads no result; `halscope diff` shows how the programs differ";

/// An error and its causes on one line, and then the way out if one of them has one.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = || iter::successors(Some(error), |&error| error.source());
    let message = Vec::from_iter(causes().map(ToString::to_string)).join(": ");
    match causes().find_map(|cause| way_out(cause.downcast_ref()?)) {
        Some(way_out) => format!("{message}; {way_out}"),
        None => message,
    }
}

/// What the user can do about `error`, unless its message says so already.
pub fn way_out(error: &Error) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match error {
        Error::NotACapture { found, .. } => return Some(for_other_file(found)),
        Error::InputIsDirectory(_) => "`halscope inspect` reads directories",
        Error::DecompressedTooLarge { .. } => "--max-decompressed raises that limit",
        Error::DamagedHeader { .. } => "copy or record it again",
        Error::UnknownVersion { .. } => "`halscope dump` lists its records",
        Error::Replay { error, .. } => for_replay(error)?,
        Error::RunnerDied {
            ending,
            at,
            devices,
            ..
        } => return Some(for_death(*ending, at.as_deref(), devices)),
        Error::NoSuchDispatch { .. } | Error::NoSuchStep { .. } => "`halscope steps` lists them",
        Error::NotADispatch { .. } => {
            "--dispatch counts the dispatches alone, and `halscope steps` shows both numbers"
        }
        Error::NothingChosen { selector, .. } => for_selector(selector),
        Error::UnknownOperands { .. } | Error::NoDataFlow { .. } => HOW_TO_GIVE_IR,
        Error::TooLongToCompare { .. } => "`halscope rewrite --until STEP` shortens a capture",
        Error::Rewrite { error, .. } => for_rewrite(error)?,
        Error::Reference { .. } | Error::EmptyReference { .. } => {
            "a reference is a .npz or .safetensors file, a folder of .npy files, or a .onnx model"
        }
        Error::Tool { error, .. } => for_tool(error)?,
        Error::Ir { error, .. } => for_ir(error),
        Error::NotAFunction { .. } => "without --mlir it is isolated as a capture",
        Error::NoCalls { why: None, .. } => "calls in other processes are not seen",
        Error::NoPython => "activate the environment that the script runs in",
        Error::UnmarkedInputFile(_) => "put @ before it, as in --input=@x.npy",
        Error::InputNotNpy(_) => {
            "numpy.save writes one for each input; raw bytes need a type, as in --input=2x3xf32=@x.bin"
        }
        Error::WrongInputs { examples, .. } if examples.is_empty() => "leave --input out",
        Error::WrongInputs { examples, .. } if examples.iter().all(|it| it.starts_with('@')) => {
            "give each as --input=@FILE.npy"
        }
        Error::WrongInputs { examples, .. } => {
            let flags = examples.join(" --input=");
            return Some(format!("give each as --input=@FILE.npy, or try --input={flags}").into());
        }
        Error::NotAModel { .. } => "`halscope rewrite --attach-ir` adds IR to a capture",
        Error::NoSuchFunction { found, .. } if found.is_empty() => {
            "only a public function can be called"
        }
        Error::NoSuchFunction { .. } => "--function chooses one",
        Error::NothingToExtract { .. } => {
            "`halscope steps` lists the steps, of which host_write, update and file_read bring \
             data in"
        }
        Error::LayoutMismatch { .. } => "--step N selects one, and `halscope steps` lists them",
        Error::NothingToVerifyAgainst { .. } => {
            "`halscope record MODEL` makes a capture that holds it; or compile with \
             --dump-compilation-phases-to=DIR --mlir-print-debuginfo, and give --ir DIR"
        }
        Error::PartialRecord { .. } => "the size must be a multiple of --each",
        Error::NoDigests(_) => "`halscope hash FILE...` writes them",
        Error::ListNamesItself => "give the list as a file",
        Error::FileAgainstFolder => "give --diff two of a kind",
        Error::OutputExists(_) => "--force replaces it",
        Error::OutputIsDirectory(_) => "name a file in it",
        Error::NotADirectory(_) | Error::FolderToStdout => "name a folder, which need not exist",
        Error::Create { .. } | Error::CreateFolder { .. } => {
            "choose a folder that exists and can be written"
        }
        Error::TemporaryFile(_) => "set it to a folder that can be written",
        // The system's words or the message's own reason say what to mend.
        Error::Open { .. }
        | Error::Read { .. }
        | Error::Io(_)
        | Error::CannotExplain { .. }
        | Error::NoLayerCompared(_)
        | Error::NoCalls { why: Some(_), .. }
        | Error::OtherDigests { .. }
        | Error::Hash(_)
        | Error::OutputIsInput(_)
        | Error::OutsideFolder { .. } => return None,
    }))
}

/// Why a selector may have chosen nothing, going by the flags that it has.
fn for_selector(selector: &Selector) -> &'static str {
    let flags = [
        (
            !selector.steps.is_empty(),
            "--step counts all steps and --dispatch the dispatches alone; `halscope steps` shows \
             both numbers",
        ),
        (
            !selector.dispatches.is_empty(),
            "--dispatch counts them from 0, and a range leaves out its end",
        ),
        (
            !selector.kernels.is_empty(),
            "--kernel takes whole names, or a pattern such as '*matmul*', and `halscope info` \
             lists them",
        ),
        (
            !selector.scopes.is_empty(),
            "--scope takes a whole name, and `halscope info` lists them",
        ),
        (
            selector.among.is_some(),
            "--upstream-of and --downstream-of take a step, which `halscope steps` shows for each \
             dispatch",
        ),
    ];
    let mut given = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1);
    match (given.next(), given.next()) {
        (Some(only), None) => only,
        _ => "different flags narrow each other, so try each alone with `halscope steps`",
    }
}

/// What the user can do about a run that could not start or be compared.
pub fn for_run(error: &RunError, options: &RunOptions) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match error {
        RunError::Session(error) => return way_out(error),
        RunError::NoResults => "`halscope trace` shows what the dispatches write",
        RunError::NoSuchResult { .. } => "--output counts them from 0",
        RunError::WrongSize {
            of_that_size: Some(other),
            ..
        } => return Some(format!("--output {other} chooses one of that size").into()),
        RunError::WrongSize { .. } if options.given.is_none() => "--as gives the result's own type",
        RunError::WrongSize { .. } => "--as takes an element type alone too, such as f32",
        RunError::WrongShape { .. } => "--as gives it another shape, and --output chooses another",
        RunError::SeveralResultsFit { .. } => "--output chooses one",
        RunError::NoResultFits { .. } | RunError::TooManyArrays { .. } => {
            "--output N compares one result with the array that fits it"
        }
        RunError::NoOneArray { .. } => "give a file with that array alone",
        RunError::NoArrays(_) | RunError::Arrays { .. } => {
            "--expect takes what numpy.save, numpy.savez or safetensors writes"
        }
    }))
}

fn for_death(ending: Ending, at: Option<&Place>, devices: &[String]) -> Cow<'static, str> {
    match (ending, at.map(|place| place.dispatch)) {
        (Ending::Timeout(_), _) => "--timeout allows longer".into(),
        (_, Some(Some(index))) => {
            format!("`halscope isolate FILE --dispatch {index} -o OUT` makes a reproducer").into()
        }
        (_, Some(None)) => "`halscope check` looks for the cause".into(),
        (Ending::Signal(_), None) => {
            "`halscope check` and `halscope shake` look for the cause".into()
        }
        (Ending::Status(_), None) => {
            let devices = devices.join(" and ");
            format!("it ran on {devices}, and --device chooses another device").into()
        }
    }
}

fn for_replay(error: &ReplayError) -> Option<&'static str> {
    Some(match error {
        ReplayError::Unfit(_) => "`halscope check` lists all that is wrong",
        ReplayError::HangsOn { .. } => "--device local-task runs it",
        ReplayError::Lost(_) => "--remap OLD=NEW says where it is",
        ReplayError::Devices { .. } => "give --device once for all, or once for each",
        ReplayError::ScratchLimit { .. } => "--scratch-limit gives more",
        ReplayError::NoRunner => NO_RUNNER,
        ReplayError::NoSuchRunner(_) => "`pip install iree-base-runtime` installs it",
        ReplayError::Spawn { .. } => "--runner and --compiler name other builds of IREE's tools",
        ReplayError::Scratch { .. }
        | ReplayError::Machine {
            fault: MachineFault::DiskFull | MachineFault::CannotSave | MachineFault::FileSizeLimit,
            ..
        } => "TMPDIR chooses another folder, and a lower --scratch-limit makes smaller files",
        ReplayError::Machine {
            fault: MachineFault::Killed | MachineFault::OutOfMemory,
            ..
        } => "try again with more memory free",
        ReplayError::Machine {
            fault: MachineFault::CpuTimeLimit,
            ..
        } => "raise that limit",
        ReplayError::Machine {
            fault: MachineFault::Signalled(_),
            ..
        }
        | ReplayError::ProfilerStopped(_) => "try again",
        ReplayError::Unrepeated { .. } => {
            "try again, and if it recurs, `halscope shake` looks for the cause"
        }
        ReplayError::OneOddRun { .. } => "a higher --repeat looks for longer",
        ReplayError::UnsteadyIndices(_) => "`halscope shake` looks for the cause",
        ReplayError::Failed(_) => "`halscope run` says more of it",
        ReplayError::Io(_) => return None,
    })
}

fn for_tool(error: &ToolError) -> Option<&'static str> {
    Some(match error {
        ToolError::Missing(Tool::RunModule | Tool::AsModule) => NO_RUNNER,
        ToolError::Missing(_) => {
            "`pip install 'iree-base-compiler[onnx]'` installs it, and --compiler or \
             HALSCOPE_COMPILER names one elsewhere"
        }
        ToolError::NotThere(_) => {
            "it was named by --compiler, --runner, HALSCOPE_COMPILER or HALSCOPE_RUNNER"
        }
        ToolError::CompiledAlready => "leave them out, or give the model's source",
        ToolError::UnknownDevice(_) => "give --iree-hal-target-device=TARGET after --",
        ToolError::NoAmdGpu => "give --iree-rocm-target=ARCHITECTURE after --",
        ToolError::OnnxRuntime(_) => "--reference takes the layers as a .npz file too",
        ToolError::NothingRecorded { log, .. } if log.contains("no provider registered") => {
            "--parameters SCOPE=FILE gives the weights of that scope"
        }
        ToolError::NothingRecorded { log, .. }
            if log.contains("importing the async HAL module") =>
        {
            "there is nothing to record, since the program uses no device or has the inline HAL"
        }
        ToolError::Process(error) => for_replay(error)?,
        // The tool's own words are passed on.
        ToolError::Failed { .. } | ToolError::NothingRecorded { .. } | ToolError::Io(_) => {
            return None;
        }
    })
}

fn for_ir(error: &IrError) -> &'static str {
    match error {
        IrError::Misfit(_) => {
            "dump the IR with the flags that made the module, or use `halscope record`"
        }
        IrError::SeveralModels(_) => "name the file of the right one",
        IrError::Stored(StoredIrError::LaterVersion(_)) => "a later halscope reads it",
        IrError::NoKernels | IrError::NothingInFolder | IrError::Stored(_) | IrError::Parse(_) => {
            "`iree-compile --dump-compilation-phases-to=DIR --mlir-print-debuginfo` writes the IR, \
             and `halscope record` stores it"
        }
    }
}

fn for_rewrite(error: &reshape::Error) -> Option<&'static str> {
    Some(match error {
        reshape::Error::NoSuchStep { .. } => "`halscope steps` lists them",
        reshape::Error::Lost(_) | reshape::Error::PastEnd { .. } => {
            "--remap OLD=NEW points at the right file"
        }
        reshape::Error::UnusedRemap { .. } => "the OLD of --remap must start one of those paths",
        reshape::Error::WritesTooMuch => "--until STEP cuts off the writes that follow that step",
        reshape::Error::Unnamed(_) => "record the program again with today's IREE",
        reshape::Error::Io(_) => return None,
    })
}

fn for_other_file(found: &OtherFile) -> Cow<'static, str> {
    Cow::Borrowed(match found {
        OtherFile::Module => {
            return format!("`halscope inspect` reads it, and {HOW_TO_RECORD} of it").into();
        }
        OtherFile::Artifact(_) => "`halscope inspect` reads it",
        OtherFile::Empty | OtherFile::CutInMagic => HOW_TO_RECORD,
        OtherFile::Parameters => "iree-dump-parameters reads it",
        OtherFile::Array => "numpy.load reads it",
        OtherFile::Onnx => {
            "`halscope record` makes a capture of it, and `halscope compare` takes it as --reference"
        }
        OtherFile::Mlir => "`halscope record` makes a capture of it",
        OtherFile::Arrays => {
            "`halscope compare` takes it as --reference, and `halscope run` as --expect"
        }
        OtherFile::Dump => "give the .ireereplay file itself",
        OtherFile::LfsPointer => "`git lfs pull` fetches the file",
        OtherFile::Archive => "unpack it first (gzip and zstd alone are read as they are)",
        OtherFile::Unknown => "`halscope inspect` shows any file",
        OtherFile::BadCompression(_) => "copy or compress it again",
    })
}

/// Follows an obstacle to replay.
pub(crate) fn for_obstacle(kind: ObstacleKind) -> &'static str {
    match kind {
        ObstacleKind::Damaged => "; `halscope repair` salvages what is intact",
        ObstacleKind::OldFormat => "; `halscope rewrite --upgrade` converts it",
        ObstacleKind::Error => "; `halscope check` lists all that is wrong",
        ObstacleKind::FileOnVulkan => "; `halscope rewrite --embed-files` takes the weights in",
        ObstacleKind::File => FOR_MOVED_FILE,
        ObstacleKind::NoDevice => "",
    }
}
