//! Changing the records that import, read and write external files, as was planned.

use std::path::Path;

use halscope_capture::payload::{FileObject, QueueFill};
use halscope_capture::{
    FileReference, FileValidation, Operation, Payload, RecordHeader, RecordType, Status,
};

use super::{Edit, Files, Import};
use crate::excerpt::Excerpt;

/// Data that a record lacks, and that is streamed into it as it is written.
pub(in crate::reshape) enum Streamed<'s> {
    /// What a file read takes from its file.
    Read { path: &'s Path, length: u64 },
    /// The contents of an inline file.
    Contents(&'s Excerpt),
}

impl Files {
    /// Changes a record as planned. Returns the data that is still to go into it, if any.
    pub(in crate::reshape) fn apply<'s: 'p, 'p>(
        &'s self,
        index: u64,
        header: &mut RecordHeader,
        payload: &mut Payload<'p>,
    ) -> Option<Streamed<'s>> {
        match payload {
            Payload::FileObject(file) => return self.import(header, file),
            Payload::QueueRead(read) => match *self.edits.get(&index)? {
                Edit::Embed { ref path, length } => return Some(Streamed::Read { path, length }),
                Edit::Redirect { file, offset } => (read.file, read.file_offset) = (file, offset),
                Edit::Zero => {
                    header.operation = Operation::QUEUE_FILL;
                    *payload = Payload::QueueFill(QueueFill {
                        target: read.target,
                        queue_affinity: read.queue_affinity,
                        flags: 0,
                        waits: read.waits,
                        signals: read.signals,
                        pattern: &[0],
                    });
                }
            },
            Payload::QueueWrite(write) => {
                if let Edit::Redirect { file, offset } = *self.edits.get(&index)? {
                    (write.file, write.file_offset) = (file, offset);
                }
            }
            _ => {}
        }
        None
    }

    fn import<'s: 'p, 'p>(
        &'s self,
        header: &RecordHeader,
        file: &mut FileObject<'p>,
    ) -> Option<Streamed<'s>> {
        let is_operation = header.kind == RecordType::OPERATION;
        let id = if is_operation {
            header.related
        } else {
            header.object
        };
        if file.reference_type != FileReference::EXTERNAL_PATH || header.status != Status::OK {
            return None;
        }
        match *self.imports.get(&id)? {
            Import::Moved(ref found) => *file = found.renew(file),
            Import::Ranges => {
                *file = unvalidated(file);
                file.reference_type = FileReference::CAPTURED_RANGES;
            }
            Import::Packed {
                access,
                ref contents,
            } => {
                *file = FileObject {
                    reference_type: FileReference::INLINE_BYTES,
                    reference: &[],
                    length: contents.length(),
                    access,
                    ..unvalidated(file)
                };
                return is_operation.then_some(Streamed::Contents(contents));
            }
        }
        None
    }
}

/// `file` without the identity and the digest, which tell of a file on the recording machine.
pub(in crate::reshape) fn unvalidated<'a>(file: &FileObject<'a>) -> FileObject<'a> {
    FileObject {
        validation: FileValidation::NONE,
        device: 0,
        inode: 0,
        mtime_ns: 0,
        digest_type: 0,
        digest: [0; 32],
        ..*file
    }
}
