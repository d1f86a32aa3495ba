//! Internal: the library behind every front end.
//!
//! A [`Session`] opens a capture and owns its bytes. Each question is one method, and its answer
//! is one plain value that borrows nothing. The value's derived `Serialize` is the command's JSON.
//!
//! Nothing here prints. A warning is a field of an answer, and an [`Error`] is typed.
//! [`advice`] gives each error's way out.

pub mod advice;
mod check;

pub mod cleanup;
pub mod compare;
mod damage;
pub mod diff;
mod error;
pub mod extract;
mod files;
mod finding;
pub mod hashing;
pub mod info;
pub mod inspect;
mod ir;
pub mod layers;
mod parameters;
pub mod profile;
mod progress;
pub mod record;
mod repair;
mod replaying;
mod rewrite;
mod session;
mod step;
mod step_reader;
mod steps;
mod text;

pub use check::{Check, CheckOptions};
pub use damage::Damage;
pub use error::{Error, Result};
pub use files::{Input, OtherFile, OutputFile, OutputFolder, Scratch, Streaming, file_name};
pub use finding::{Finding, OtherSide};
pub use halscope_analysis::{Span, hex};
pub use halscope_reference::{Allowances, Fit, Number, Sample, Verdict};
pub use halscope_replay::Error as ReplayError;
pub use halscope_replay::set_own_folders;
pub use halscope_replay::toolchain::{Tool, ToolError, ToolPaths};
pub use halscope_rewrite::Remap;
pub use info::Info;
pub use ir::IrError;
pub use progress::OnProgress;
pub use repair::{Repaired, Salvage};
pub use replaying::{
    BugReport, Cause, DispatchChoice, ExplainOptions, ExplainedElement, Explanation, Guesses,
    Hazard, Hazards, HeldValues, Located, OperandElement, Operation, OutOfRange, Place, ReadTensor,
    ReplayOptions, Replayer, Reproducer, Run, RunError, RunFailure, RunOptions, RunResult,
    SearchHit, SearchVerdict, Shake, ShakeFinding, Supplier, TensorLayout, TensorSummary, Term,
    Trace, TraceOptions, TracedDispatch, Trial, VerdictCounts, Verification, VerifiedDispatch,
    VerifyOptions, WrittenTensor, mismatch_lines,
};
pub use rewrite::{RewriteOptions, Rewritten, Stripped};
pub use session::{OpenOptions, Session};
pub use step::{Action, Dispatch, FilePosition, SourceLine, Step, Transfer};
pub use step_reader::{StepRead, StepReader, StepTensor};
pub use steps::{Steps, StepsOptions, StepsSummary};
pub(crate) use text::as_text;
pub use text::{Count, Float, Size, complex_text, element_text, percent, plural};
