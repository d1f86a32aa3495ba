//! Ending a capture at a step.
//!
//! Some drivers execute a one-shot command buffer as it is recorded, so commands after the step
//! must leave the file, not only go unsubmitted. A command buffer that has run in full before
//! stays as it is, and the last submission gets a shortened twin.

use std::collections::HashMap;
use std::mem;

use halscope_analysis::Objects;
use halscope_capture::{Operation, Payload, Record, RecordHeader, RecordType};

/// Where a capture ends.
#[derive(Debug)]
pub(super) struct Cut {
    /// The record that executes the last step.
    record: u64,
    /// If that record goes on to further steps, the record that describes the last one.
    last_command: Option<u64>,
    /// The command buffer that is left partway.
    shortened: Option<u64>,
    /// The record that first submits each command buffer.
    first_submissions: HashMap<u64, u64>,
}

impl Cut {
    pub(super) fn new(
        record: &Record<'_>,
        last_command: Option<u64>,
        first_submissions: HashMap<u64, u64>,
    ) -> Self {
        let shortened = match record.payload() {
            Payload::QueueExecute(execute) => last_command.map(|_| execute.command_buffer),
            _ => None,
        };
        Self {
            record: record.index(),
            last_command,
            shortened,
            first_submissions,
        }
    }

    pub(super) fn cutter<'c, 'a>(&'c self, objects: &'c Objects<'a>) -> Cutter<'c, 'a> {
        Cutter {
            cut: self,
            objects,
            twin: Vec::new(),
        }
    }
}

/// Applies a [`Cut`] to the records up to it.
pub(super) struct Cutter<'c, 'a> {
    cut: &'c Cut,
    objects: &'c Objects<'a>,
    /// The records of the shortened twin, still under the id of the original.
    twin: Vec<(RecordHeader, Payload<'a>)>,
}

impl<'a> Cutter<'_, 'a> {
    /// Whether a record stays.
    pub(super) fn admit(&mut self, record: &Record<'a>) -> bool {
        let mut header = record.header();
        let id = *command_buffer_id(&mut header);
        if self.objects.command_buffer(id).is_none() || record.index() == self.cut.record {
            return true;
        }
        let Some(&first_submission) = self.cut.first_submissions.get(&id) else {
            return false;
        };
        if self.cut.shortened != Some(id) {
            return true;
        }
        let is_needed = Some(record.index()) <= self.cut.last_command
            || header.operation == Operation::COMMAND_BUFFER_END;
        if first_submission == self.cut.record {
            return is_needed;
        }
        if is_needed {
            self.twin.push((header, record.payload()));
        }
        true
    }

    /// Makes the last record stop at the step, and returns any records that must precede it.
    pub(super) fn end_at(
        &mut self,
        index: u64,
        header: &mut RecordHeader,
        payload: &mut Payload<'_>,
    ) -> Vec<(RecordHeader, Payload<'a>)> {
        if index != self.cut.record || self.cut.last_command.is_none() {
            return Vec::new();
        }
        match payload {
            // Its steps are an allocation and then a host write.
            Payload::ImportBuffer(import) => import.data = &[],
            Payload::QueueExecute(execute) if !self.twin.is_empty() => {
                let is_free = |&id: &u64| self.objects.type_of(id).is_none();
                let twin = (1..u64::MAX).find(is_free).unwrap_or_default();
                for (header, _) in &mut self.twin {
                    *command_buffer_id(header) = twin;
                }
                (header.related, execute.command_buffer) = (twin, twin);
            }
            _ => {}
        }
        mem::take(&mut self.twin)
    }
}

/// The field that names the command buffer, in a record that creates or records one.
fn command_buffer_id(header: &mut RecordHeader) -> &mut u64 {
    match (header.kind, header.operation) {
        (RecordType::OPERATION, Operation::DEVICE_CREATE_COMMAND_BUFFER) => &mut header.related,
        _ => &mut header.object,
    }
}
