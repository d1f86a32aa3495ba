//! Internal: runs a capture with IREE's `iree-run-replay` and reads the values.
//!
//! IREE executes, and we rewrite: to see a value, a [`Replay`] writes a capture that saves it to
//! a scratch file, starts the runner on that, and reads the file while the runner goes on. What
//! does not fit in the scratch budget is saved by further replays, a window at a time.
//!
//! The logic here knows two interfaces: an `Executor` carries out a plan, and a `Typing` guesses
//! the tensors of a dispatch that the IR does not cover.

mod blame;
pub mod cause;
mod compare;
mod error;
mod execute;
mod isolate;
pub mod layers;
mod layout;
mod plan;
mod region;
mod replay;
mod results;
mod returned;
mod runner;
#[cfg(test)]
mod scripted;
mod search;
mod shake;
#[cfg(test)]
mod suite;
mod tensors;
pub mod timing;
pub mod toolchain;
mod trace;
mod typing;
mod values;
mod verify;

pub use compare::{
    Comparison, Coverage, OutputPair, Pair, TensorDifference, compare, conversions, narrower_type,
};
pub use error::{Ending, Error, Failure, MachineFault, Result, Whereabouts};
pub use halscope_analysis::{Dispatch, Program, Readback};
pub use isolate::Isolated;
pub use region::{Region, Rows};
pub use replay::{Caveat, Options, Progress, Replay};
pub use results::Output;
pub use runner::{Cleanup, OnSignal, set_own_folders};
pub use search::{Held, Hit, Special};
pub use shake::{Bug, BugKind, Effect, Shaken};
pub use tensors::{Basis, Difference, Tolerance, Worst, Write};
pub use trace::{Read, Side, Stray, Traced, Tracer};
pub use values::Values;
pub use verify::{Case, HeatMap, Judged, Mismatch, Pattern, WorstElement};
