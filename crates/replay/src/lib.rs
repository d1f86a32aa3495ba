//! Internal: runs a capture with IREE's `iree-run-replay` and reads the values.
//!
//! IREE executes, and we rewrite: to see a value, a [`Replay`] writes a capture that saves it to
//! a scratch file, starts the runner on that, and reads the file while the runner goes on. What
//! does not fit in the scratch budget is saved by further replays, a window at a time.

mod compare;
mod error;
mod isolate;
mod process;
mod replay;
mod results;
mod search;
mod shake;
mod tensors;
mod trace;
mod values;

pub use compare::{Comparison, InputDifference, Mismatch, OutputPair, Pair, compare};
pub use error::{Ending, Error, Failure, Result, Whereabouts};
pub use halscope_analysis::{Dispatch, Program, Readback};
pub use process::{Guard, Kill, Runner};
pub use replay::{Caveat, Options, Replay};
pub use results::Output;
pub use search::{Held, Hit, Special};
pub use shake::{Bug, BugKind, Shaken};
pub use tensors::{Basis, Difference, Tolerance, Worst, Write};
pub use trace::{Traced, Tracer};
pub use values::Values;
