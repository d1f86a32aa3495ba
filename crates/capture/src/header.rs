//! The file header and the record header.

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::{ObjectType, Operation, PayloadType, RecordType, Status};

pub(crate) const MAGIC: [u8; 4] = *b"IRRP";

/// The only record flag.
pub(crate) const OPTIONAL: u16 = 1;

#[derive(Debug, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct RawFileHeader {
    pub(crate) magic: [u8; 4],
    pub(crate) major: U16,
    pub(crate) minor: U16,
    pub(crate) header_length: U32,
    pub(crate) flags: U32,
    /// Zero until the recorder closes the file.
    pub(crate) file_length: U64,
}

#[derive(Debug, Default, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct RawRecordHeader {
    pub(crate) record_length: U64,
    pub(crate) payload_length: U64,
    pub(crate) index: U64,
    pub(crate) thread: U64,
    pub(crate) device: U64,
    pub(crate) object: U64,
    pub(crate) related: U64,
    pub(crate) header_length: U32,
    pub(crate) kind: U16,
    pub(crate) flags: U16,
    pub(crate) payload_type: U32,
    pub(crate) object_type: U32,
    pub(crate) operation: U32,
    pub(crate) status: U32,
    pub(crate) reserved0: U32,
    /// IREE leaves garbage here.
    pub(crate) padding: [u8; 4],
    pub(crate) reserved1: U64,
}

/// What a record says besides its payload. Object ids count from 1, and 0 stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordHeader {
    /// What the record is.
    pub kind: RecordType,
    /// Whether a reader that does not know `kind` may skip the record.
    pub optional: bool,
    /// The host thread that made the call, or 0.
    pub thread: u64,
    /// The device that the object belongs to.
    pub device: u64,
    /// The object that the record describes, or that the call was made on.
    pub object: u64,
    /// The second object of a call, such as the one that it created.
    pub related: u64,
    /// The kind of `object`.
    pub object_type: ObjectType,
    /// The call.
    pub operation: Operation,
    /// What the call returned.
    pub status: Status,
}

impl RecordHeader {
    #[inline]
    pub(crate) fn decode(raw: &RawRecordHeader) -> Self {
        Self {
            kind: RecordType(raw.kind.get()),
            optional: raw.flags.get() & OPTIONAL != 0,
            thread: raw.thread.get(),
            device: raw.device.get(),
            object: raw.object.get(),
            related: raw.related.get(),
            object_type: ObjectType(raw.object_type.get()),
            operation: Operation(raw.operation.get()),
            status: Status(raw.status.get()),
        }
    }

    /// The raw header, without its index and lengths.
    pub(crate) fn encode(&self, payload_type: PayloadType) -> RawRecordHeader {
        RawRecordHeader {
            kind: self.kind.0.into(),
            flags: if self.optional { OPTIONAL } else { 0 }.into(),
            thread: self.thread.into(),
            device: self.device.into(),
            object: self.object.into(),
            related: self.related.into(),
            object_type: self.object_type.0.into(),
            operation: self.operation.0.into(),
            status: self.status.0.into(),
            payload_type: payload_type.0.into(),
            ..Default::default()
        }
    }

    /// Whether IREE's readers accept a record of this type.
    #[inline]
    pub(crate) fn is_readable(&self) -> bool {
        self.optional || (RecordType::SESSION..=RecordType::UNSUPPORTED).contains(&self.kind)
    }
}
