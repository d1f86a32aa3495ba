//! Internal: runs a capture with IREE's `iree-run-replay` and reads the values.
//!
//! IREE executes, and we rewrite: to see a value, a [`Replay`] writes a capture that saves it to
//! a scratch file, starts the runner on that, and reads the file while the runner goes on. What
//! does not fit in the scratch budget is saved by further replays, a window at a time.
//!
//! `plan` says what one replay saves, and an `Executor` carries that out: `runner`, or a script in
//! the unit tests. `blame` finds out why a runner stopped. The IR says which tensors the saved bytes
//! are; without it, `tensors` guesses.

mod blame;
pub mod cause;
mod compare;
mod devices;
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
mod values;
mod verify;
mod write;

pub use compare::{
    Comparison, Coverage, OutputPair, Pair, TensorDifference, compare, converted_inputs,
    narrower_type,
};
pub use error::{Ending, Error, Failure, MachineFault, Result, Whereabouts};
pub use halscope_analysis::{Dispatch, Program, Readback};
pub use halscope_tensor::{Difference, Tolerance, Worst};
pub use isolate::Isolated;
pub use region::{Read, Region, Rows};
pub use replay::{Caveat, Options, Progress, Replay};
pub use results::Output;
pub use runner::{Cleanup, OnSignal, set_own_folders};
pub use search::{Held, Hit, Special};
pub use shake::{Bug, BugKind, Effect, Shaken};
pub use trace::{Side, Stray, Traced, Tracer};
pub use values::Values;
pub use verify::{Case, HeatMap, Judged, Mismatch, Pattern, WorstElement};
pub use write::{Basis, Write};
