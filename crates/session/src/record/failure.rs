//! How a recorded run went wrong, and what that means for its capture.

use std::fmt;

use halscope_replay::Ending;
use halscope_replay::toolchain::Ran;

/// A run that failed or crashed, and left a capture.
#[derive(Clone, Debug)]
pub struct RecordFailure {
    /// How the runtime ended.
    pub ending: Ending,
    /// What that means for the capture.
    pub kind: FailureKind,
    /// All that the runtime printed, but for the results of a run that got that far.
    pub log: String,
}

/// When a run went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The runtime gave up. The capture has every call up to there.
    DuringWork,
    /// It died with the capture open, so the records in the recorder's buffer are lost.
    RecordsLost,
    /// It crashed after it had printed the results and closed the capture, which is whole.
    AtExit,
}

impl RecordFailure {
    pub(super) fn of(ran: &Ran, is_closed: bool) -> Option<Self> {
        let ending = ran.failure?;
        let (kind, log) = match ending {
            _ if !is_closed => (FailureKind::RecordsLost, ran.log.clone()),
            Ending::Signal(_) if ran.has_results() => (FailureKind::AtExit, ran.remarks()),
            _ => (FailureKind::DuringWork, ran.log.clone()),
        };
        Some(Self { ending, kind, log })
    }
}

impl fmt::Display for RecordFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const KEPT: &str = "the capture keeps what was recorded until then";
        let ending = self.ending;
        match self.kind {
            FailureKind::DuringWork => write!(f, "the run {ending}; {KEPT}"),
            FailureKind::RecordsLost => write!(
                f,
                "the run {ending}; {KEPT}, but for the last few kilobytes, which IREE's recorder \
                 had not yet written, so the dispatch at fault may be missing; `halscope repair` \
                 closes it"
            ),
            FailureKind::AtExit => write!(
                f,
                "the runtime {ending} as it shut down, after the run; the capture is whole"
            ),
        }
    }
}
