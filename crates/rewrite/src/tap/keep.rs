//! The changes that tapping makes to the capture's own records.

use std::io::{self, Write};
use std::mem;
use std::os::unix::ffi::OsStrExt;

use halscope_capture::payload::{Allocation, FileObject, Timepoint};
use halscope_capture::{
    FileReference, FileValidation, ObjectType, Operation, Payload, Record, RecordHeader,
    RecordType, Status,
};

use super::Redirect;
use super::rewriter::{Rewriter, StepSummary};
use crate::emit::hal;
use crate::{Order, upgrade};

/// An embedded file of this size or more is read from the original capture.
const MIN_LARGE_FILE_BYTES: u64 = 1 << 20;

impl<W: Write> Rewriter<'_, W> {
    /// Writes one of the capture's own records, changed as little as tapping needs. `step` is the
    /// first that the payload executes.
    pub(super) fn keep(
        &mut self,
        record: &Record<'_>,
        header: RecordHeader,
        payload: Payload<'_>,
        step: Option<&StepSummary<'_>>,
    ) -> io::Result<()> {
        // The runner passes over all else, and some of it is a second copy of the weights.
        let needed = match header.kind {
            RecordType::OPERATION => header.status == Status::OK,
            RecordType::OBJECT => header.object_type == ObjectType::ALLOCATOR,
            _ => false,
        };
        if !needed {
            return Ok(());
        }
        let (mut names, signal);
        let mut payload = payload;
        match &mut payload {
            Payload::PrepareExecutable(_) if self.capture.version().major == 1 => {
                names = Vec::new();
                payload = upgrade(record, &mut names).map_err(io::Error::other)?;
            }
            Payload::Allocation(allocation) => self.adapt_allocation(allocation, step),
            Payload::QueueAlloca(alloca) => self.adapt_allocation(&mut alloca.allocation, step),
            Payload::ImportBuffer(import) => self.adapt_allocation(&mut import.allocation, step),
            Payload::FileObject(file) => {
                if let Some(redirect) = self.tap.files.get(&header.related) {
                    *file = redirect.apply(file);
                    if !redirect.writable && self.tap.without_files.contains(&header.object) {
                        file.reference_type = FileReference::CAPTURED_RANGES;
                        self.to_embed.insert(header.related, &redirect.path);
                    }
                } else if let Some(original) = self.tap.original
                    && is_large_and_embedded(file)
                    && !self.tap.without_files.contains(&header.object)
                {
                    let start = self.offset_of(file.reference);
                    self.in_original.insert(header.related, start);
                    *file = FileObject {
                        queue_affinity: file.queue_affinity,
                        length: self.capture.bytes().len() as u64,
                        access: hal::ACCESS_READ.into(),
                        reference_type: FileReference::EXTERNAL_PATH,
                        reference: original.as_os_str().as_bytes(),
                        ..Default::default()
                    };
                }
            }
            Payload::QueueRead(read) => {
                if let Some(start) = self.in_original.get(&read.file) {
                    read.file_offset = match mem::take(&mut read.data) {
                        [] => start + read.file_offset,
                        data => self.offset_of(data),
                    };
                }
            }
            _ => {}
        }
        // The runner does not wait for an operation that signals nothing, so it gets a signal. It
        // also loses its waits, or one on a later record would now hang the runner. The exception is
        // a plain replay, in which work that waits for a later record stays as it was recorded.
        let is_plain_replay = self.is_first_pass
            && self.tap.poison.is_none()
            && matches!(self.tap.order, Order::Recorded);
        if header.operation != Operation::COMMAND_BUFFER_DISPATCH
            && !(is_plain_replay && step.is_some_and(|step| step.waits_for_later))
            && let Some([waits, signals]) = timepoints_of(&mut payload)
            && signals.is_empty()
        {
            signal = self.emitter.signal(header.object)?;
            (*waits, *signals) = (&[], &signal);
        }
        if let Payload::QueueRead(read) = payload
            && let Some(path) = self.to_embed.get(&read.file)
            && let Some(target) = step.and_then(|step| step.target)
        {
            return self.emitter.embed_read(&header, read, path, target.length);
        }
        self.emitter.write(&header, &payload)
    }

    /// Lets a buffer be saved, and gives it its slack.
    fn adapt_allocation(&self, allocation: &mut Allocation, step: Option<&StepSummary<'_>>) {
        allow_transfers(allocation);
        if let (Some((_, buffers)), Some(step)) = (self.tap.poison, step)
            && (step.allocates).is_some_and(|span| buffers.contains(&span.buffer))
        {
            allocation.size = allocation.size.saturating_add(self.tap.slack);
        }
    }

    /// Where a part of a payload is in the capture.
    fn offset_of(&self, part: &[u8]) -> u64 {
        (part.as_ptr().addr() - self.capture.bytes().as_ptr().addr()) as u64
    }
}

impl Redirect {
    fn apply<'a>(&'a self, file: &FileObject<'a>) -> FileObject<'a> {
        FileObject {
            reference: self.path.as_os_str().as_bytes(),
            validation: FileValidation::NONE,
            access: match self.writable {
                true => file.access,
                false => hal::ACCESS_READ.into(),
            },
            ..*file
        }
    }
}

fn is_large_and_embedded(file: &FileObject<'_>) -> bool {
    let is_embedded = match file.reference_type {
        FileReference::INLINE_BYTES => file.access & u32::from(hal::ACCESS_WRITE) == 0,
        other => other == FileReference::CAPTURED_RANGES,
    };
    is_embedded && file.length >= MIN_LARGE_FILE_BYTES
}

fn allow_transfers(allocation: &mut Allocation) {
    // Zero stands for the defaults, which allow them.
    if allocation.usage != 0 {
        allocation.usage |= hal::USAGE_TRANSFER;
    }
    if allocation.access != 0 {
        allocation.access |= hal::ACCESS_READ | hal::ACCESS_WRITE;
    }
}

/// The waits and the signals of a queue operation.
pub(super) fn timepoints_of<'p, 'a>(
    payload: &'p mut Payload<'a>,
) -> Option<[&'p mut &'a [Timepoint]; 2]> {
    Some(match payload {
        Payload::QueueExecute(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueAlloca(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueDealloca(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueFill(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueUpdate(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueCopy(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueRead(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueWrite(op) => [&mut op.waits, &mut op.signals],
        Payload::Dispatch(op) => [&mut op.waits, &mut op.signals],
        _ => return None,
    })
}
