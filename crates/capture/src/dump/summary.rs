//! The counts that precede the records.

use std::num::Wrapping;

use crate::{FileReference, FileValidation, Operation, Payload, PayloadType, Record, RecordType};

macro_rules! summary {
    (counts: $($count:ident),*; bytes: $($bytes:ident),*;) => {
        /// Byte totals wrap, as they do in IREE.
        #[derive(Debug, Default, PartialEq)]
        pub(super) struct Summary {
            $(pub(super) $count: u64,)*
            $(pub(super) $bytes: Wrapping<u64>,)*
        }

        impl Summary {
            pub(super) fn merge(&mut self, other: &Self) {
                $(self.$count += other.$count;)*
                $(self.$bytes += other.$bytes;)*
            }
        }
    };
}

summary! {
    counts: records, objects, operations, unsupported, scope_begins, scope_ends,
        files, external_files, inline_files, range_files, unknown_files,
        by_identity, by_digest, not_validated, unknown_validation;
    bytes: external_bytes, inline_bytes, range_bytes, captured_read_bytes;
}

impl Summary {
    #[inline(always)]
    pub(super) fn add(&mut self, record: &Record<'_>) {
        let header = record.header();
        self.records += 1;
        self.objects += u64::from(header.kind == RecordType::OBJECT);
        self.unsupported += u64::from(header.kind == RecordType::UNSUPPORTED);
        if header.kind == RecordType::OPERATION {
            self.operations += 1;
            self.scope_begins += u64::from(header.operation == Operation::SCOPE_BEGIN);
            self.scope_ends += u64::from(header.operation == Operation::SCOPE_END);
        }
        if matches!(
            record.payload_type(),
            PayloadType::QUEUE_READ | PayloadType::FILE_OBJECT
        ) {
            self.add_file(header.kind, record);
        }
    }

    fn add_file(&mut self, kind: RecordType, record: &Record<'_>) {
        match (kind, record.payload()) {
            (RecordType::OPERATION, Payload::QueueRead(read)) => {
                self.captured_read_bytes += read.data.len() as u64;
            }
            (RecordType::OBJECT, Payload::FileObject(file)) => {
                self.files += 1;
                match file.reference_type {
                    FileReference::EXTERNAL_PATH => {
                        self.external_files += 1;
                        self.external_bytes += file.length;
                    }
                    FileReference::INLINE_BYTES => {
                        self.inline_files += 1;
                        self.inline_bytes += file.reference.len() as u64;
                    }
                    FileReference::CAPTURED_RANGES => {
                        self.range_files += 1;
                        self.range_bytes += file.length;
                    }
                    _ => self.unknown_files += 1,
                }
                match file.validation {
                    FileValidation::NONE => self.not_validated += 1,
                    FileValidation::IDENTITY => self.by_identity += 1,
                    FileValidation::DIGEST => self.by_digest += 1,
                    _ => self.unknown_validation += 1,
                }
            }
            _ => {}
        }
    }

    pub(super) fn environment_referenced(&self) -> bool {
        self.external_files != 0
    }

    pub(super) fn hermetic(&self) -> bool {
        self.external_files == 0 && self.unknown_files == 0
    }

    pub(super) fn strict_replay_supported(&self) -> bool {
        self.unsupported == 0 && self.unknown_files == 0 && self.unknown_validation == 0
    }
}
