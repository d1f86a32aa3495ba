//! The ways in which a capture falls short of the script that it was recorded from.

use std::fmt;

use halscope_replay::Ending;
use indexmap::IndexMap;

use super::journal::{CallName, LeftOut};

/// One way in which a capture falls short of its script. It prints as a complete message.
#[derive(Clone, Debug)]
pub enum Warning {
    /// Calls of one function are missing for one reason.
    LeftOut {
        /// The first.
        call: CallName,
        /// How many there are.
        count: usize,
        /// Why.
        reason: String,
    },
    /// A replay does not give the bytes that the script got.
    Differs {
        /// The first call for which that is so.
        call: CallName,
        /// The index of its result, among all of the capture's.
        result: usize,
        /// How many results differ.
        count: usize,
        /// Whether its module was loaded before the recording began.
        is_earlier: bool,
    },
    /// The results could not be compared, for this reason.
    Unchecked(String),
    /// IR does not fit the capture, for this reason.
    IrRefused(String),
    /// The script ended in this way.
    ScriptFailed(Ending),
}

impl Warning {
    pub(super) fn of_left_out(calls: &[LeftOut]) -> Vec<Self> {
        let mut groups = IndexMap::new();
        for LeftOut { name, reason } in calls {
            let key = (&name.module, &name.function, reason);
            groups.entry(key).or_insert((name, 0)).1 += 1;
        }
        let warnings = groups
            .into_iter()
            .map(|((.., reason), (call, count))| Self::LeftOut {
                call: call.clone(),
                count,
                reason: reason.clone(),
            });
        warnings.collect()
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeftOut {
                call,
                count: 1,
                reason,
            } => write!(f, "{call} is not recorded: {reason}"),
            Self::LeftOut {
                call,
                count,
                reason,
            } => {
                write!(
                    f,
                    "{call} and {} more of that function are not recorded: {reason}",
                    count - 1
                )
            }
            Self::Differs {
                call,
                result,
                count,
                is_earlier,
            } => write!(
                f,
                "the capture does not give what the script got: results differ from result \
                 {result} on, which is of {call}, {count} in all; {}",
                match is_earlier {
                    true =>
                        "its module was loaded before the recording began, and may have had state by then",
                    false =>
                        "a call that is not recorded, a race or uninitialised memory can cause that",
                }
            ),
            Self::Unchecked(why) => write!(
                f,
                "the capture's results could not be compared with the script's: {why}"
            ),
            Self::IrRefused(why) => write!(f, "IR is left unused: {why}"),
            Self::ScriptFailed(ending) => write!(f, "the script {ending}"),
        }
    }
}
