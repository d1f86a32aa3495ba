//! Whether the results are right only by luck.

use halscope_analysis::FailedCalls;
use halscope_replay::{Bug, BugKind, Effect};
use serde::Serialize;

use super::{Place, Replayer, RunFailure};
use crate::ReplayError;

/// What replaying under changes that must not matter has shown.
#[derive(Clone, Debug, Serialize)]
pub struct Shake {
    /// At most one of each kind. Each has repeated.
    pub findings: Vec<ShakeFinding>,
    /// How many results were watched.
    pub result_count: usize,
    /// Whether those were what the last dispatch wrote, because the host reads nothing.
    #[serde(skip)]
    pub watched_last_dispatch: bool,
    /// How many groups of commands have no barrier between them.
    pub unordered_groups: usize,
    /// The failed call that ended the recording, if one did.
    pub recorded_failure: Option<FailedCalls>,
}

/// A change that mattered.
#[derive(Clone, Debug, Serialize)]
pub struct ShakeFinding {
    /// `nondeterminism`, `uninitialised-memory` or `race`.
    pub code: &'static str,
    /// What changed, and when.
    pub message: String,
    /// The first dispatch that wrote something else, if one was seen to.
    pub first: Option<Place>,
    /// The two steps of a race, in their recorded order.
    pub pair: Option<[Place; 2]>,
    /// The first result that changed, unless the runner died.
    pub result: Option<usize>,
    /// How the runner died, if it did.
    pub failure: Option<RunFailure>,
    /// The change.
    #[serde(skip)]
    pub kind: BugKind,
}

impl Replayer {
    /// Shakes the capture. It is run `repeats` times as it is, besides the changed runs.
    pub fn shake(&self, repeats: u32) -> Result<Shake, ReplayError> {
        let shaken = self.with(|replay| replay.shake(repeats))?;
        Ok(Shake {
            findings: shaken.bugs.iter().map(|bug| self.finding(bug)).collect(),
            result_count: shaken.results,
            watched_last_dispatch: shaken.watched_last_dispatch,
            unordered_groups: shaken.unordered_groups,
            recorded_failure: self.recorded_failure(),
        })
    }

    fn finding(&self, bug: &Bug) -> ShakeFinding {
        let (effect, result, failure) = match &bug.effect {
            Effect::Changed(index) => (format!("result {index} changes"), Some(*index), None),
            Effect::Died(failure) => {
                let failure = self.program_failure(failure);
                (failure.message.clone(), None, Some(failure))
            }
        };
        let (code, when, pair) = match bug.kind {
            BugKind::Nondeterminism => ("nondeterminism", "from one run to the next".into(), None),
            BugKind::Uninitialised(byte) => (
                "uninitialised-memory",
                format!("when new allocations are filled with {byte:#04x}"),
                None,
            ),
            BugKind::Race(first, second) => (
                "race",
                "when two commands with no barrier between them swap".into(),
                Some([first, second].map(|step| self.place(step))),
            ),
        };
        ShakeFinding {
            code,
            message: format!("{effect} {when}"),
            first: bug.first_affected.map(|step| self.place(step)),
            pair,
            result,
            failure,
            kind: bug.kind,
        }
    }
}
