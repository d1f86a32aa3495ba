//! Why a replay could not start, or did not reach its end.

use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

use halscope_analysis::Finding;
use halscope_rewrite::Lost;

/// The result of anything that replays.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why values could not be had. Only [`Failed`](Self::Failed) says anything about the program.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The checks find that the runner would hang, fail or touch memory that is not its own.
    #[error("the capture cannot be run: {0}")]
    Unfit(Box<Finding>),
    /// The capture waits for a later signal, which this device cannot get past.
    #[error("the capture hangs on {device}: {finding}")]
    HangsOn {
        /// The device.
        device: String,
        /// The wait.
        finding: Box<Finding>,
    },
    /// An external file is missing or is another file.
    #[error(transparent)]
    Lost(#[from] Lost),
    /// The devices that were asked for do not match the capture's.
    #[error("{given} devices are given, but the capture has {needed}")]
    Devices {
        /// How many were asked for.
        given: usize,
        /// How many the capture has.
        needed: usize,
    },
    /// What one step saves is over the budget by itself.
    #[error("step {step} alone needs {needed} bytes of scratch space, and has {limit}")]
    ScratchLimit {
        /// The step.
        step: u64,
        /// The bytes that it saves.
        needed: u64,
        /// The budget.
        limit: u64,
    },
    /// Scratch files cannot be written: the disk is full, say, or their size is limited.
    #[error("cannot write scratch files in {}: {error}", folder.display())]
    Scratch {
        /// Where they go.
        folder: PathBuf,
        /// Why not.
        error: io::Error,
    },
    /// No runner was named, and none is in the usual places.
    #[error("IREE's iree-run-replay is neither beside this program nor on PATH")]
    NoRunner,
    /// The runner that was named does not exist.
    #[error("the runner {} is not there", .0.display())]
    NoSuchRunner(PathBuf),
    /// A program cannot be started.
    #[error("cannot start {}: {error}", path.display())]
    Spawn {
        /// The program.
        path: PathBuf,
        /// Why not.
        error: io::Error,
    },
    /// The machine stopped the runner.
    #[error("the runner {fault}; that says nothing about the program")]
    Machine {
        /// How.
        fault: MachineFault,
        /// The end of what the runner printed.
        log: String,
    },
    /// The runner stopped once, and got past that place in the next replay.
    #[error(
        "the runner {ending} once, and this did not repeat; the cause may be the machine, so no \
         step is blamed"
    )]
    Unrepeated {
        /// How it stopped.
        ending: Ending,
        /// The end of what it printed.
        log: String,
    },
    /// One run of many went differently, which is too little for a finding.
    #[error(
        "one of {runs} runs went differently, and this did not repeat; the cause may be the \
         machine, so nothing is concluded"
    )]
    OneOddRun {
        /// How many runs should have been the same.
        runs: usize,
    },
    /// Two replays computed different indices for the dispatch at this step.
    #[error(
        "the indices of step {0} differ from one replay to the next, so its rows cannot be saved"
    )]
    UnsteadyIndices(u64),
    /// A profiler that gave times for one runner gives none for another, for this reason.
    #[error("{0}, though an earlier run was timed; that says nothing about the program")]
    ProfilerStopped(String),
    /// The runner stopped, and did so again in the same place.
    #[error(transparent)]
    Failed(#[from] Failure),
    /// An input cannot be read, or an output cannot be written.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// The end of what the runner printed before it stopped, if that is what happened.
    pub fn log(&self) -> &str {
        match self {
            Self::Machine { log, .. }
            | Self::Unrepeated { log, .. }
            | Self::Failed(Failure { log, .. }) => log,
            _ => "",
        }
    }
}

/// A way in which the machine stops a runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MachineFault {
    /// It got `SIGKILL`.
    #[error("was killed (SIGKILL) from outside, or by the system for lack of memory")]
    Killed,
    /// It got another signal that no kernel raises.
    #[error("was killed from outside ({})", signal_name(*.0))]
    Signalled(i32),
    /// An allocation failed, on the host or on a device.
    #[error("ran out of memory or of another resource")]
    OutOfMemory,
    /// A write found no room.
    #[error("found no space left in the scratch folder")]
    DiskFull,
    /// It fails each time that it saves values, and not otherwise.
    #[error("cannot write values to the scratch folder, as under a file size limit or a quota")]
    CannotSave,
    /// It passed `RLIMIT_FSIZE`.
    #[error("passed the file size limit (ulimit -f)")]
    FileSizeLimit,
    /// It passed `RLIMIT_CPU`.
    #[error("passed the limit on CPU time (ulimit -t)")]
    CpuTimeLimit,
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

fn signal_name(number: i32) -> String {
    signal_hook::low_level::signal_name(number).map_or(format!("signal {number}"), str::to_owned)
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signal(number) => write!(f, "crashed ({})", signal_name(number)),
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
