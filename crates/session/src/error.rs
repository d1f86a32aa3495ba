//! Why a question could not be answered.

use std::io;
use std::path::PathBuf;

use halscope_analysis::Selector;
use halscope_capture::Version;
use halscope_replay::Ending;
use halscope_rewrite::reshape;
use halscope_tensor::ShapedType;

use crate::extract::Missing;
use crate::hashing::OtherHash;
use crate::{Count, IrError, OtherFile, Place, Size, ToolError, plural};

/// The result of a question.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message says what is wrong and where. [`way_out`](crate::advice::way_out) says what to do.
///
/// `name` is the [name](crate::Session::name) of the capture, or of the model or IR at fault.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum Error {
    #[error("cannot open {}", path.display())]
    Open { path: PathBuf, source: io::Error },
    #[error("cannot read {}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("{} is a directory, not a file", .0.display())]
    InputIsDirectory(PathBuf),
    #[error("{name}: {}not an IREE capture: {found}", if *.compressed { "once decompressed, " } else { "" })]
    NotACapture {
        name: String,
        found: OtherFile,
        compressed: bool,
    },
    #[error("{name}: it decompresses to more than {}", Size(*.limit))]
    DecompressedTooLarge { name: String, limit: u64 },
    #[error("{name}: damaged {error}; no record can be read")]
    DamagedHeader {
        name: String,
        error: halscope_capture::Error,
    },
    #[error("{name}: the capture is of format {version}, and halscope decodes 1.0 and 2.0")]
    UnknownVersion { name: String, version: Version },
    #[error("{name}: {error}")]
    Replay {
        name: String,
        error: Box<crate::ReplayError>,
    },
    #[error("{name}: {message}")]
    RunnerDied {
        name: String,
        message: String,
        ending: Ending,
        /// The step that it died in, if one is to blame.
        at: Option<Box<Place>>,
        devices: Box<[String]>,
        log: String,
    },
    #[error("{name}: there is no such dispatch; it has {}, counted from 0", plural(*count, "dispatch"))]
    NoSuchDispatch { name: String, count: u64 },
    #[error("{name}: the selector matches none of its {}", plural(*count, "dispatch"))]
    NothingChosen {
        name: String,
        count: u64,
        selector: Box<Selector>,
    },
    #[error("{name}: {step} is not a dispatch")]
    NotADispatch { name: String, step: String },
    #[error("{name}: only the IR says what a dispatch reads")]
    UnknownOperands { name: String },
    #[error("{name}: {error}")]
    TooLongToCompare {
        name: String,
        error: halscope_analysis::diff::TooLong,
    },

    #[error("{name}: {error}")]
    Ir { name: String, error: IrError },
    #[error("{name}: following data takes the compiler's IR, and the capture has none")]
    NoDataFlow { name: String },
    #[error("{name}: dispatch {dispatch} cannot be explained: {reason}")]
    CannotExplain {
        name: String,
        dispatch: u64,
        reason: String,
    },
    #[error("{name}: there is no step {step}; its {steps} steps are counted from 0")]
    NoSuchStep { name: String, step: u64, steps: u64 },
    #[error("{name}: {error}")]
    Tool { name: String, error: Box<ToolError> },
    #[error("{name}: dispatch {dispatch} cannot be written as a function: {reason}")]
    NotAFunction {
        name: String,
        dispatch: u64,
        reason: String,
    },
    #[error("{name}: {}", match why {
        Some(why) => format!("there is nothing to record; {why}"),
        None => "there is nothing to record, since it made no call through iree.runtime".to_owned(),
    })]
    NoCalls { name: String, why: Option<String> },
    #[error("Python is neither beside this program nor on PATH")]
    NoPython,
    #[error("{name} is a capture already, not a model")]
    NotAModel { name: String },
    #[error("the input {} is a file's name, not a value", .0.display())]
    UnmarkedInputFile(PathBuf),
    #[error("the input {} is not a .npy file", .0.display())]
    InputNotNpy(PathBuf),
    #[error("{name}: {fault}; once compiled, its function is {signature}")]
    WrongInputs {
        name: String,
        fault: String,
        signature: String,
        /// For each argument, an input that the function takes.
        examples: Box<[String]>,
    },
    #[error("{name}: {}; its functions are: {}", match asked {
        Some(asked) => format!("it has no function `{asked}`"),
        None => "it is not clear which function to call".to_owned(),
    }, if found.is_empty() { "none".to_owned() } else { found.join(", ") })]
    NoSuchFunction {
        name: String,
        asked: Option<String>,
        found: Vec<String>,
    },

    #[error("{name}: {error}")]
    Rewrite {
        name: String,
        error: Box<reshape::Error>,
    },
    #[error("{name} has no IR, and only the IR says what a kernel must compute")]
    NothingToVerifyAgainst { name: String },
    #[error("{name}: the selection holds nothing to extract")]
    NothingToExtract { name: String, missing: Missing },
    #[error("{item} has {size} bytes, but a {ty} takes {}", ty.byte_len())]
    LayoutMismatch {
        item: String,
        size: u64,
        ty: ShapedType,
    },
    #[error("{name}")]
    Reference {
        name: String,
        source: halscope_tensor::arrays::Error,
    },
    #[error("{name} holds no arrays of numbers")]
    EmptyReference { name: String },
    #[error("{0}")]
    NoLayerCompared(String),
    #[error(
        "{} ends in a partial record: {} of {} at offset {}",
        path.display(), Count(*rest), plural(*record_len, "byte"), Count(*offset)
    )]
    PartialRecord {
        path: PathBuf,
        rest: u64,
        record_len: usize,
        offset: u64,
    },
    #[error("{} has no line of the form `DIGEST  FILE` with a digest of 256 to 512 bits", .0.display())]
    NoDigests(PathBuf),
    #[error("{} has {hash}", path.display())]
    OtherDigests { path: PathBuf, hash: OtherHash },
    #[error("a list on standard input cannot name standard input")]
    ListNamesItself,
    #[error(transparent)]
    Hash(#[from] halscope_hash::Error),
    #[error("two files or two folders can be compared, not one of each")]
    FileAgainstFolder,

    #[error("{} exists", .0.display())]
    OutputExists(PathBuf),
    #[error("{} is an input, and inputs are never changed; choose another output", .0.display())]
    OutputIsInput(PathBuf),
    #[error("{} is a directory", .0.display())]
    OutputIsDirectory(PathBuf),
    #[error("{} is not a directory", .0.display())]
    NotADirectory(PathBuf),
    #[error("a folder of files cannot go to standard output")]
    FolderToStdout,
    #[error("{} would leave {}", name.display(), folder.display())]
    OutsideFolder { name: PathBuf, folder: PathBuf },
    #[error("cannot create {}", path.display())]
    Create { path: PathBuf, source: io::Error },
    #[error("cannot create a folder in {}", parent.display())]
    CreateFolder { parent: PathBuf, source: io::Error },
    #[error("TMPDIR is unusable")]
    TemporaryFile(#[source] io::Error),
    /// A failed read or write whose message already names the file.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// What one of IREE's programs printed, if its failure is the error.
    pub fn log(&self) -> &str {
        match self {
            Self::Tool { error, .. } => error.log(),
            Self::Replay { error, .. } => error.log(),
            Self::RunnerDied { log, .. } => log,
            _ => "",
        }
    }
}
