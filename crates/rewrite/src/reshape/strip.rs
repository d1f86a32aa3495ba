//! Taking the data and the paths out of a record.
//!
//! This goes by the payload alone, so failed calls and second copies are stripped like the rest.
//! Padding needs no care: the writer makes all of it zeros.

use std::io;

use halscope_capture::payload::{FileObject, PrepareExecutable, Reserved};
use halscope_capture::{FileReference, Payload, RecordHeader, Status};

use super::files::unvalidated;

/// Strips a payload, and returns how many bytes of data that zeroed.
///
/// `zeros` is at least as long as the payload, and `storage` holds any other bytes that are new.
pub(super) fn strip<'a>(
    header: &RecordHeader,
    payload: &mut Payload<'a>,
    zeros: &'a [u8],
    storage: &'a mut Vec<u8>,
) -> io::Result<u64> {
    clear_reserved(payload);
    let data = match payload {
        Payload::BufferRangeData(write) => {
            write.trailing = &[];
            &mut write.data
        }
        Payload::ImportBuffer(import) => {
            import.trailing = &[];
            &mut import.data
        }
        Payload::CommandUpdate(update) => {
            update.source_offset = 0;
            &mut update.data
        }
        Payload::QueueUpdate(update) => {
            update.source_offset = 0;
            &mut update.data
        }
        Payload::QueueRead(read) => &mut read.data,
        Payload::Other(_, bytes) => bytes,
        Payload::FileObject(file) => {
            *file = without_path(file);
            &mut file.reference
        }
        Payload::ExecutableCacheObject(cache) => {
            *cache = Default::default();
            return Ok(0);
        }
        Payload::PrepareExecutable(prepare) => {
            if header.status != Status::OK {
                prepare.data = &[];
            }
            // The table of kernels has padding of its own.
            if let Some(functions) = prepare.functions() {
                *storage = PrepareExecutable::encode_metadata(&functions)?;
            }
            prepare.metadata = storage;
            return Ok(0);
        }
        _ => return Ok(0),
    };
    *data = &zeros[..data.len()];
    Ok(data.len() as u64)
}

fn without_path<'a>(file: &FileObject<'a>) -> FileObject<'a> {
    let (reference_type, reference) = match file.reference_type {
        FileReference::INLINE_BYTES => (FileReference::INLINE_BYTES, file.reference),
        FileReference::EXTERNAL_PATH => (FileReference::CAPTURED_RANGES, &[][..]),
        other => (other, &[][..]),
    };
    FileObject {
        reference_type,
        reference,
        ..unvalidated(file)
    }
}

fn clear_reserved(payload: &mut Payload<'_>) {
    macro_rules! clear {
        ($($variant:ident $(.$part:ident)?),*) => {
            match payload {
                $(Payload::$variant(fields) => fields$(.$part)?.reserved = Reserved::default(),)*
                _ => {}
            }
        };
    }
    clear! {
        Allocation, BufferObject, BufferRange, BufferRangeData, CommandCopy, CommandFill,
        CommandUpdate, Dispatch, EventObject, FileObject, ImportBuffer.allocation,
        PrepareExecutable, QueueAlloca.allocation, SemaphoreObject, WaitEvents
    }
}
