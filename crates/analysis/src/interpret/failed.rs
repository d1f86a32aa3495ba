//! Calls that failed. They had no effect, but they often say why a program stopped.

use halscope_capture::{Operation, Payload, RecordHeader, RecordType, Status};

use super::{Interpreter, is_inert};

/// The calls that failed, apart from queries and imports, which IREE tries and does without.
#[derive(Clone, Copy, Debug)]
pub struct FailedCalls {
    /// How many there are.
    pub count: u64,
    /// The record of the last.
    pub record: u64,
    /// What that call was.
    pub operation: Operation,
    /// What it returned.
    pub status: Status,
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
