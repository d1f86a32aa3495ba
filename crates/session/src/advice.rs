//! The way out of each error, in terms of commands and flags.
//!
//! Python's arguments are named as the flags are, so both front ends give this advice.

use std::borrow::Cow;

use halscope_replay::MachineFault;
use halscope_rewrite::reshape;

use crate::info::{Info, ObstacleKind};
use crate::{Error, IrError, OtherFile, ReplayError, Tool, ToolError};

const HOW_TO_RECORD: &str =
    "`halscope record` or `iree-run-module --device_replay_output=FILE` records a capture";

/// Follows what is wrong with an external file.
pub const FOR_MOVED_FILE: &str =
    "; `halscope rewrite --remap OLD=NEW` points the capture at the right file";

/// Why a comparison of two captures has no verdict.
pub const NOTHING_COMPARED: &str = "nothing could be compared: no dispatches pair up, and the host \
    reads no result; `halscope diff` shows how the programs differ";

/// What the user can do about `error`.
pub fn way_out(error: &Error) -> Option<Cow<'static, str>> {
    Some(Cow::Borrowed(match error {
        Error::NotACapture { found, .. } => return for_other_file(found),
        Error::InputIsDirectory(_) => "`halscope inspect` reads directories",
        Error::DecompressedTooLarge { .. } => "--max-decompressed raises that limit",
        Error::UnknownVersion { .. } => "`halscope dump` lists its records",
        Error::Replay { error, .. } => for_replay(error)?,
        Error::RunnerDied { devices, .. } => {
            let devices = devices.as_ref()?.join(" and ");
            return Some(
                format!("it ran on {devices}, and --device chooses another device").into(),
            );
        }
        Error::NoSuchDispatch { .. } => "`halscope steps` lists them",
        Error::NothingChosen { .. } => {
            "--kernel takes whole names, or a pattern such as '*matmul*'"
        }
        Error::UnknownOperands { .. } => "`halscope record` stores it, and --ir gives it",
        Error::Rewrite { error, .. } => match **error {
            reshape::Error::Lost(_) => "--remap OLD=NEW points at the right file",
            reshape::Error::UnusedRemap { .. } => {
                "the OLD of --remap must start one of those paths"
            }
            _ => return None,
        },
        Error::Reference { .. } | Error::EmptyReference { .. } => {
            "a reference is a .npz or .safetensors file, a folder of .npy files, or a .onnx model"
        }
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
        Error::NoCalls { why: None, .. } => "calls in other processes are not seen",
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

fn for_replay(error: &ReplayError) -> Option<&'static str> {
    Some(match error {
        ReplayError::Unfit(_) => "`halscope check` lists all that is wrong",
        ReplayError::HangsOn { .. } => "--device local-task runs it",
        ReplayError::Lost(_) => "--replay_file_remap=OLD=NEW says where it is",
        ReplayError::Devices { .. } => "give --device once for all, or once for each",
        ReplayError::ScratchLimit { .. } => "--scratch-limit gives more",
        ReplayError::NoRunner => {
            "`pip install iree-base-runtime` installs it, and --runner or HALSCOPE_RUNNER names one \
             elsewhere"
        }
        ReplayError::NoSuchRunner(_) => "`pip install iree-base-runtime` installs it",
        ReplayError::Scratch { .. }
        | ReplayError::Machine {
            fault: MachineFault::DiskFull | MachineFault::CannotSave | MachineFault::FileSizeLimit,
            ..
        } => "TMPDIR chooses another folder, and a lower --scratch-limit makes smaller files",
        ReplayError::OneOddRun { .. } => "a higher --repeat looks for longer",
        _ => return None,
    })
}

fn for_tool(error: &ToolError) -> Option<&'static str> {
    Some(match error {
        ToolError::Missing(Tool::RunModule | Tool::AsModule) => {
            "`pip install iree-base-runtime` installs it, and --runner or HALSCOPE_RUNNER names one \
             elsewhere"
        }
        ToolError::Missing(_) => {
            "`pip install 'iree-base-compiler[onnx]'` installs it, and --compiler or \
             HALSCOPE_COMPILER names one elsewhere"
        }
        ToolError::UnknownDevice(_) => "give --iree-hal-target-device=TARGET after --",
        ToolError::NoAmdGpu => "give --iree-rocm-target=ARCHITECTURE after --",
        ToolError::Failed { log, .. } if log.contains("importing the async HAL module") => {
            "there is nothing to record, since the program uses no device or has the inline HAL"
        }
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
pub fn with_ways_out(mut info: Info) -> Info {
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
