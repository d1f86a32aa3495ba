//! Calls that failed. They had no effect, but they often say why a program stopped.

use std::fmt::{self, Display};

use halscope_capture::{Operation, Payload, RecordHeader, RecordType, Status};
use serde::{Serialize, Serializer};

use super::{Interpreter, Run, is_inert};

/// The calls that failed, apart from queries and imports, which IREE tries and does without.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct FailedCalls {
    /// How many there are.
    pub count: u64,
    /// The record of the last.
    pub record: u64,
    /// What that call was.
    #[serde(serialize_with = "as_text")]
    pub operation: Operation,
    /// What it returned.
    #[serde(serialize_with = "as_text")]
    pub status: Status,
    /// How many dispatches came before it.
    #[serde(skip)]
    dispatches_before: u64,
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

impl Display for FailedCalls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the recorded run failed with {} in {} (record {})",
            self.status, self.operation, self.record
        )
    }
}

impl Run<'_> {
    /// The failed call that ended the recording, if one did: no dispatch follows it.
    ///
    /// The runner passes over failed calls, so such a capture replays without complaint, although
    /// the program never finished.
    pub fn failure(&self) -> Option<FailedCalls> {
        (self.failed).filter(|failed| failed.dispatches_before == self.dispatches)
    }
}

impl Interpreter<'_> {
    #[cold]
    pub(super) fn failed_call(&mut self, header: &RecordHeader, payload: &Payload<'_>) {
        let operation = header.operation;
        if header.kind != RecordType::OPERATION
            || operation == Operation::ALLOCATOR_IMPORT_BUFFER
            || is_inert(operation)
        {
            return;
        }
        self.failed = Some(FailedCalls {
            count: self.failed.map_or(1, |failed| failed.count + 1),
            record: self.place.record,
            operation,
            status: header.status,
            dispatches_before: self.dispatches,
        });

        // No device grants 2^64 - 64 bytes, so a real size that wrapped is in a call that failed.
        let size = match payload {
            Payload::Allocation(request) => request.size,
            Payload::QueueAlloca(alloca) => alloca.allocation.size,
            _ => return,
        };
        let what = format!("the call failed with {}: an allocation size", header.status);
        self.check_wrapped(&what, size);
    }
}
