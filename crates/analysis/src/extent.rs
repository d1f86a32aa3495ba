//! How far a capture runs.

use halscope_capture::Capture;

use crate::check::Findings;
use crate::{Code, Finding, Run};

/// The records of a capture that can be run, or salvaged.
///
/// Threads record side by side, so a torn capture can hold a wait whose signal was lost with the
/// tail. The runner would hang there, so the capture ends before that wait.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// How many records, from the first.
    pub records: u64,
    /// Whether the file ends before the recording did: it is damaged, or was never closed.
    pub is_torn: bool,
}

impl Extent {
    /// Decides from what checking a whole capture found.
    pub fn of(capture: &Capture<'_>, run: &Run<'_>, findings: &Findings) -> Self {
        let is_torn = run.damage.is_some() || capture.declared_length().is_none();
        let is_never_met = |wait: &&Finding| {
            matches!(wait.code, Code::NeverSignalled | Code::UnmetWait) && wait.other.is_none()
        };
        let records = (findings.kept.iter().find(is_never_met).filter(|_| is_torn))
            .map_or(run.records, |wait| wait.place.record);
        Self { records, is_torn }
    }
}
