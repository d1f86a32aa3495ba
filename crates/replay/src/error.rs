//! Why a replay could not start, or did not reach its end.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use halscope_analysis::Finding;
use halscope_rewrite::Lost;

/// The result of anything that replays.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why values could not be had.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `check` finds that the runner would hang, fail or touch memory that is not its own.
    #[error("the capture cannot be run: {0}; `halscope check` lists all that is wrong")]
    Unfit(Box<Finding>),
    /// An external file is missing or is another file.
    #[error("{0}; --replay_file_remap=OLD=NEW says where it is")]
    Lost(#[from] Lost),
    /// The devices that were asked for do not match the capture's.
    #[error("--device is given {given} times, but the capture has {needed}")]
    Devices {
        /// How many were asked for.
        given: usize,
        /// How many the capture has.
        needed: usize,
    },
    /// What one step saves is over the budget by itself.
    #[error(
        "step {step} alone needs {needed} bytes of scratch space, and has {limit}; \
         --scratch-limit gives more"
    )]
    Scratch {
        /// The step.
        step: u64,
        /// The bytes that it saves.
        needed: u64,
        /// The budget.
        limit: u64,
    },
    /// The runner cannot be started.
    #[error("cannot start the runner {}: {error}", path.display())]
    Spawn {
        /// The runner.
        path: PathBuf,
        /// Why not.
        error: io::Error,
    },
    /// The runner stopped.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// A scratch file or an output cannot be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// How and where the runner stopped.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the runner {ending} {whereabouts}")]
pub struct Failure {
    /// How.
    pub ending: Ending,
    /// Where.
    pub whereabouts: Whereabouts,
    /// The end of what it printed.
    pub log: String,
}

impl Failure {
    /// The step that the runner died in, if that is known.
    pub fn step(&self) -> Option<u64> {
        match self.whereabouts {
            Whereabouts::In(step) => Some(step),
            _ => None,
        }
    }
}

/// How the runner stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// This signal ended it.
    Signal(i32),
    /// It exited with this status. Zero means that it did so before its work was done.
    Status(i32),
    /// It was killed after this long.
    Timeout(Duration),
}

/// Where the runner stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    /// While it ran this step.
    In(u64),
    /// While it opened devices or files, loaded executables or recorded commands for this step.
    Before(u64),
    /// Somewhere in these steps, which run well one at a time.
    Among(Range<u64>),
    /// After all steps.
    End,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use rustix::process::Signal;
        const NAMES: [(Signal, &str); 8] = [
            (Signal::SEGV, "SIGSEGV"),
            (Signal::BUS, "SIGBUS"),
            (Signal::ABORT, "SIGABRT"),
            (Signal::FPE, "SIGFPE"),
            (Signal::ILL, "SIGILL"),
            (Signal::TRAP, "SIGTRAP"),
            (Signal::KILL, "SIGKILL"),
            (Signal::TERM, "SIGTERM"),
        ];
        match *self {
            Self::Signal(number) => match NAMES.iter().find(|name| name.0.as_raw() == number) {
                Some((_, name)) => write!(f, "crashed ({name})"),
                None => write!(f, "crashed (signal {number})"),
            },
            Self::Status(0) => f.write_str("ended without doing its work"),
            Self::Status(status) => write!(f, "failed (exit status {status})"),
            Self::Timeout(limit) => write!(f, "passed the timeout of {limit:?}"),
        }
    }
}

impl fmt::Display for Whereabouts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::In(step) => write!(f, "in step {step}"),
            Self::Before(step) => write!(f, "before step {step}"),
            Self::Among(steps) => write!(
                f,
                "somewhere in steps {steps:?}, and not when they run one at a time"
            ),
            Self::End => f.write_str("after the last step"),
        }
    }
}
