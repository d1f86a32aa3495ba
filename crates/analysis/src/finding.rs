//! Things that are wrong with a capture.

use std::fmt;

pub use halscope_artifact::Severity;

macro_rules! codes {
    ($(#[doc = $doc:literal] $variant:ident = $name:literal $severity:ident,)*) => {
        /// The kind of a finding. Names are stable.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Code {
            $(#[doc = $doc] $variant,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in text, JSON and flags.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// How much it matters.
            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            /// What it means, in a line.
            pub fn summary(self) -> &'static str {
                match self { $(Self::$variant => $doc.trim(),)* }
            }
        }
    };
}

codes! {
    /// The file is torn, corrupt or was never closed
    Damaged = "damaged" Error,
    /// The recorded run ended in a call that failed
    FailedCall = "failed-call" Error,
    /// An id names no object, or one of the wrong type
    UndefinedObject = "undefined-object" Error,
    /// An object is created with an id that is taken, or with none
    DuplicateObject = "duplicate-object" Error,
    /// A range lies outside its buffer, slot, binding or file
    OutOfBounds = "out-of-bounds" Error,
    /// A buffer is used after its release
    UseAfterFree = "use-after-free" Error,
    /// A buffer is released twice
    DoubleFree = "double-free" Error,
    /// Nothing signals a value that is waited for
    NeverSignalled = "never-signalled" Error,
    /// Only a later record signals a value that is waited for
    SignalledLater = "signalled-later" Error,
    /// A signal does not raise its semaphore
    SemaphoreNotRising = "semaphore-not-rising" Error,
    /// A command buffer is submitted before its recording ends
    UnfinishedCommandBuffer = "unfinished-command-buffer" Error,
    /// A one-shot command buffer is submitted again
    OneShotResubmitted = "one-shot-resubmitted" Error,
    /// A dispatch has more or fewer bindings or constants than its kernel
    KernelMismatch = "kernel-mismatch" Error,
    /// An operation's arguments or its moment break the HAL's rules
    InvalidOperation = "invalid-operation" Error,
    /// IREE's runner cannot replay a record
    Unsupported = "unsupported" Error,
    /// Two steps touch the same bytes, one writes, and no barrier orders them
    Race = "race" Error,
    /// A kernel reads bytes that nothing has written
    UninitialisedRead = "uninitialised-read" Error,
    /// An operation that only waits is not met in time, which hangs `local-sync`
    UnmetWait = "unmet-wait" Warning,
    /// An external file is not there
    MissingFile = "missing-file" Warning,
    /// An external file is not the one that was recorded
    ChangedFile = "changed-file" Warning,
    /// Replay would write to an external file
    WritesFile = "writes-file" Warning,
    /// A scope ends that is not open, or never ends
    UnbalancedScope = "unbalanced-scope" Warning,
    /// A size looks like a negative number that wrapped
    WrappedSize = "wrapped-size" Warning,
    /// Allocations pile up from one iteration to the next
    Leak = "leak" Warning,
}

impl Code {
    /// Whether the runner refuses the record, hangs on it or goes wrong there. Damage and a failed
    /// call are errors too, but what was recorded before them still runs, as does a kernel that
    /// reads what nothing wrote.
    pub fn stops_replay(self) -> bool {
        self.severity() == Severity::Error
            && !matches!(
                self,
                Self::Damaged | Self::FailedCall | Self::UninitialisedRead
            )
    }
}

/// A record, and the step if one execution of the record is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Place {
    /// The record's index.
    pub record: u64,
    /// The step's index.
    pub step: Option<u64>,
}

impl Place {
    /// A record, and no step.
    pub fn record(record: u64) -> Self {
        Self { record, step: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "record {}", self.record)?;
        self.step.map_or(Ok(()), |step| write!(f, ", step {step}"))
    }
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// Where it shows.
    pub place: Place,
    /// A sentence that says what is wrong. It may quote the file, so escape it.
    pub message: String,
    /// The other side, if two are involved, and what happened there.
    pub other: Option<(Place, &'static str)>,
}

impl Finding {
    pub(crate) fn new(code: Code, place: Place, message: String) -> Self {
        Self {
            code,
            place,
            message,
            other: None,
        }
    }

    pub(crate) fn with_other(mut self, other: Place, role: &'static str) -> Self {
        self.other = Some((other, role));
        self
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} at {}: {}",
            self.code.name(),
            self.place,
            self.message
        )
    }
}
