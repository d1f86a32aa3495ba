//! The way out of each of the library's errors, in terms of commands and flags.

use std::borrow::Cow;

use halscope_rewrite::reshape;
use halscope_session::info::{Info, ObstacleKind};
use halscope_session::{Error, IrError, OtherFile, Tool, ToolError};

const HOW_TO_RECORD: &str =
    "`halscope record` or `iree-run-module --device_replay_output=FILE` records a capture";

/// Follows what is wrong with an external file.
pub(crate) const FOR_MOVED_FILE: &str =
    "; `halscope rewrite --remap OLD=NEW` points the capture at the right file";

/// The error and its causes, then the way out if there is one.
pub(crate) fn explain(error: &anyhow::Error) -> String {
    let way_out = (error.chain()).find_map(|cause| way_out(cause.downcast_ref()?));
    match way_out {
        Some(way_out) => format!("{error:#}; {way_out}"),
        None => format!("{error:#}"),
    }
}

/// All that one of IREE's tools printed, if its failure is the error.
pub(crate) fn log_of(error: &anyhow::Error) -> &str {
    match error.downcast_ref() {
        Some(Error::Tool { error, .. }) => error.log(),
        _ => "",
    }
}

fn way_out(error: &Error) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match error {
        Error::NotACapture { found, .. } => return for_other_file(found),
        Error::InputIsDirectory(_) => "`halscope inspect` reads directories",
        Error::DecompressedTooLarge { .. } => "--max-decompressed raises that limit",
        Error::UnknownVersion { .. } => "`halscope dump` lists its records",
        Error::Replay { error, .. } => crate::replaying::way_out(error)?,
        Error::Rewrite { error, .. } => match **error {
            reshape::Error::Lost(_) => "--remap OLD=NEW points at the right file",
            reshape::Error::UnusedRemap { .. } => {
                "the OLD of --remap must start one of those paths"
            }
            _ => return None,
        },
        Error::Tool { error, .. } => for_tool(error)?,
        Error::Ir { error, .. } => match error {
            IrError::Misfit(_) => {
                "dump the IR with the flags that made the module, or use `halscope record`"
            }
            IrError::SeveralModels(_) => "name the file of the right one",
            _ => {
                "`iree-compile --dump-compilation-phases-to=DIR --mlir-print-debuginfo` writes \
                 the IR, and `halscope record` stores it"
            }
        },
        Error::NotAFunction { .. } => "without --mlir it is isolated as a capture",
        Error::NotAModel { .. } => "`halscope rewrite --attach-ir` adds IR to a capture",
        Error::NoSuchFunction { found, .. } if !found.is_empty() => "--function chooses one",
        Error::NothingToExtract { .. } => {
            "`halscope steps` lists the steps, of which host_write, update and file_read bring \
             data in"
        }
        Error::LayoutMismatch { .. } => "--step N selects one, and `halscope steps` lists them",
        Error::NoDataFlow { .. } => "--ir gives it, and `halscope record` stores it",
        Error::NothingToVerifyAgainst { .. } => {
            "`halscope record MODEL` makes a capture that holds it; or compile with \
             --dump-compilation-phases-to=DIR --mlir-print-debuginfo, and give --ir DIR"
        }
        Error::NoSuchStep { .. } => "`halscope steps` lists them",
        Error::FileAgainstFolder => "give --diff two of a kind",
        Error::OutputExists(_) => "--force replaces it",
        _ => return None,
    }))
}

fn for_tool(error: &ToolError) -> Option<&'static str> {
    Some(match error {
        ToolError::Missing(Tool::RunModule) => {
            "`pip install iree-base-runtime` installs it, and --runner or HALSCOPE_RUNNER names one \
             elsewhere"
        }
        ToolError::Missing(_) => {
            "`pip install 'iree-base-compiler[onnx]'` installs it, and --compiler or \
             HALSCOPE_COMPILER names one elsewhere"
        }
        ToolError::UnknownDevice(_) => "give --iree-hal-target-device=TARGET after --",
        ToolError::NoAmdGpu => "give --iree-rocm-target=ARCHITECTURE after --",
        _ => return None,
    })
}

fn for_other_file(found: &OtherFile) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match found {
        OtherFile::Module => {
            return Some(format!("`halscope inspect` reads it, and {HOW_TO_RECORD} of it").into());
        }
        OtherFile::Artifact(_) => "`halscope inspect` reads it",
        OtherFile::Empty | OtherFile::CutInMagic => HOW_TO_RECORD,
        OtherFile::Parameters => "iree-dump-parameters reads it",
        OtherFile::Array => "numpy.load reads it",
        OtherFile::Dump => "give the .ireereplay file itself",
        OtherFile::LfsPointer => "`git lfs pull` fetches the file",
        OtherFile::Archive => "unpack it first (gzip and zstd alone are read as they are)",
        OtherFile::Unknown => "`halscope inspect` shows any file",
        OtherFile::BadCompression(_) => return None,
    }))
}

/// Adds the way out to each obstacle to replay.
pub(crate) fn with_ways_out(mut info: Info) -> Info {
    for obstacle in &mut info.obstacles {
        obstacle.message += match obstacle.kind {
            ObstacleKind::Damaged => "; `halscope repair` salvages what is intact",
            ObstacleKind::OldFormat => "; `halscope rewrite --upgrade` converts it",
            ObstacleKind::Error => "; `halscope check` lists all that is wrong",
            ObstacleKind::FileOnVulkan => "; `halscope rewrite --embed-files` takes the weights in",
            ObstacleKind::File => FOR_MOVED_FILE,
            ObstacleKind::NoDevice => "",
        };
    }
    info
}
