//! Internal: the library behind every front end.
//!
//! A [`Session`] opens a capture and owns its bytes. Each question is one method, and its answer
//! is one plain value that borrows nothing. The value's derived `Serialize` is the command's JSON.
//!
//! Nothing here prints or names a flag. A warning is a field of an answer, and an [`Error`] is
//! typed, so that a front end can add the way out in its own terms.

pub mod cleanup;
mod damage;
mod error;
mod files;
mod finding;
pub mod info;
mod replaying;
mod session;
mod step;
mod text;

pub use damage::Damage;
pub use error::{Error, Result};
pub use files::{
    Input, OtherFile, OutputFile, OutputFolder, Scratch, Streaming, decompress_capture, file_name,
};
pub use finding::{Finding, OtherSide};
pub use halscope_analysis::Span;
pub use halscope_replay::Error as ReplayError;
pub use info::Info;
pub use replaying::{
    DispatchChoice, HeldValues, Place, ReplayOptions, Replayer, Reproducer, RunFailure, SearchHit,
    Shake, ShakeFinding, TensorSummary, Trace, TraceOptions, TracedDispatch, WrittenTensor,
    write_note,
};
pub use session::{OpenOptions, Session};
pub use step::{
    Action, Dispatch, FilePosition, SourceLine, Step, Transfer, hex, memory_type_names,
};
pub use text::{Size, as_text};
