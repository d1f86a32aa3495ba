//! Dropping what replay never uses.

use std::io::{self, Write};

use halscope_analysis::is_inert;
use halscope_capture::payload::BufferRange;
use halscope_capture::{
    FileReference, ObjectType, Operation, Payload, RecordHeader, RecordType, Status,
};

use super::Options;
use crate::emit::{Emitter, hal};

/// Whether a record is neither a step nor of any use to the runner.
pub(super) fn is_unused(header: &RecordHeader, payload: &Payload<'_>, has_steps: bool) -> bool {
    match header.kind {
        // IREE's dumper tells by the files' records whether a capture is self-contained.
        RecordType::OBJECT => !matches!(
            header.object_type,
            ObjectType::DEVICE | ObjectType::ALLOCATOR | ObjectType::FILE
        ),
        RecordType::OPERATION | RecordType::UNSUPPORTED if header.status != Status::OK => true,
        RecordType::OPERATION => match header.operation {
            Operation::BUFFER_UNMAP_RANGE | Operation::BUFFER_FLUSH_RANGE => {
                !matches!(payload, Payload::BufferRangeData(_))
            }
            operation => is_inert(operation) && !has_steps,
        },
        _ => false,
    }
}

/// The runner takes a file's contents from the operation that imports it, not from its record.
pub(super) fn drop_second_copy(header: &RecordHeader, payload: &mut Payload<'_>) {
    if let (RecordType::OBJECT, Payload::FileObject(file)) = (header.kind, payload)
        && file.reference_type == FileReference::INLINE_BYTES
    {
        file.reference = &[];
    }
}

/// Keeps the number of steps the same where a flush is followed by an unmapping.
///
/// If the two carry the same bytes they are one step, and compacting drops the second. If they are
/// two steps they must stay two, even once their bytes are zeros or the records between are gone.
pub(super) struct Mappings {
    compact: bool,
    /// Whether any option could change that number.
    active: bool,
    /// The buffer, offset and length of the last flush, until a mapping or unmapping is written.
    flushed: Option<[u64; 3]>,
    /// Whether no step has run since, so that the buffer still holds those bytes.
    undisturbed: bool,
}

impl Mappings {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            compact: options.compact,
            active: options.compact || options.strip_data,
            flushed: None,
            undisturbed: false,
        }
    }

    /// Whether a record stays. It may first write a record of its own.
    pub(super) fn admit(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'_>,
        has_steps: bool,
        emitter: &mut Emitter<impl Write>,
    ) -> io::Result<bool> {
        if !self.active || (header.kind, header.status) != (RecordType::OPERATION, Status::OK) {
            return Ok(true);
        }
        match (header.operation, payload) {
            (Operation::BUFFER_MAP_RANGE, Payload::BufferRange(_)) => self.flushed = None,
            (Operation::BUFFER_FLUSH_RANGE, Payload::BufferRangeData(write)) => {
                self.flushed = Some([header.object, write.offset, write.data.len() as u64]);
                self.undisturbed = true;
                return Ok(true);
            }
            (Operation::BUFFER_UNMAP_RANGE, Payload::BufferRangeData(write)) => {
                if self.compact && !has_steps && self.undisturbed {
                    return Ok(false);
                }
                let written = [header.object, write.offset, write.data.len() as u64];
                if self.flushed.take() == Some(written) && has_steps {
                    // A mapping in between stops the two from being taken for one write.
                    let map = RecordHeader {
                        operation: Operation::BUFFER_MAP_RANGE,
                        ..*header
                    };
                    let range = BufferRange {
                        offset: write.offset,
                        length: write.length,
                        access: hal::ACCESS_WRITE,
                        ..Default::default()
                    };
                    emitter.write(&map, &Payload::BufferRange(range))?;
                }
            }
            _ => {}
        }
        self.undisturbed &= !has_steps;
        Ok(true)
    }
}
