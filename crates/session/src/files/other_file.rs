//! Telling what a file is, when it is no capture.

use std::ffi::OsStr;
use std::path::Path;

use halscope_artifact::Format;
use halscope_tensor::irpa;

use super::CAPTURE_MAGIC;

/// Where a tar file has its magic.
const TAR_MAGIC_AT: std::ops::Range<usize> = 257..262;

/// What was given in place of a capture.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum OtherFile {
    #[error("it is a compiled IREE module (.vmfb)")]
    Module,
    #[error("its format is {0}")]
    Artifact(&'static str),
    #[error("it is empty")]
    Empty,
    #[error("it ends within its first 4 bytes")]
    CutInMagic,
    #[error("it is an IREE parameter archive")]
    Parameters,
    #[error("it is a NumPy array")]
    Array,
    #[error("its name is that of an ONNX model")]
    Onnx,
    #[error("its name is that of a model in MLIR")]
    Mlir,
    #[error("its name is that of a file of arrays")]
    Arrays,
    #[error("it is the text of a dump")]
    Dump,
    #[error("it is a Git LFS pointer")]
    LfsPointer,
    #[error("it is an archive")]
    Archive,
    #[error("it cannot be decompressed: {0}")]
    BadCompression(String),
    #[error("it does not start with `IRRP`")]
    Unknown,
}

impl OtherFile {
    /// Models and files of arrays have no magic of their own, so their names tell.
    pub(super) fn of(path: &Path, bytes: &[u8]) -> Self {
        let extension = path.extension().and_then(OsStr::to_str);
        match (Self::by_content(bytes), extension) {
            (Self::Unknown | Self::Artifact(_), Some("onnx")) => Self::Onnx,
            (Self::Unknown | Self::Artifact(_), Some("mlir" | "mlirbc")) => Self::Mlir,
            (Self::Unknown | Self::Archive, Some("npz" | "safetensors")) => Self::Arrays,
            (found, _) => found,
        }
    }

    fn by_content(bytes: &[u8]) -> Self {
        let starts = |magic: &[u8]| bytes.starts_with(magic);
        match Format::of(bytes) {
            Some(format) if format.id == "vmfb" => Self::Module,
            Some(format) => Self::Artifact(format.title),
            None if bytes.is_empty() => Self::Empty,
            None if CAPTURE_MAGIC.starts_with(bytes) => Self::CutInMagic,
            None if starts(irpa::MAGIC) => Self::Parameters,
            None if starts(b"\x93NUMPY") => Self::Array,
            None if starts(b"IREE HAL replay") || starts(b"{\"kind\":\"file\"") => Self::Dump,
            None if starts(b"version https://git-lfs") => Self::LfsPointer,
            None if starts(b"\xfd7zXZ") || starts(b"BZh") || starts(b"PK") => Self::Archive,
            None if bytes.get(TAR_MAGIC_AT) == Some(b"ustar") => Self::Archive,
            None => Self::Unknown,
        }
    }
}
