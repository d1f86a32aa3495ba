//! Reads, writes and dumps IREE's `.ireereplay` captures, in format 1.0 and 2.0.
//!
//! A capture is a file header and a list of records. [`Capture`] reads them from a slice without
//! copying or allocating, [`Writer`] writes them, and [`dump()`] prints what `iree-dump-replay`
//! prints. This crate knows the wire format and nothing of what the records mean.
//!
//! ```
//! use std::io::Cursor;
//!
//! use halscope_capture::payload::Scope;
//! use halscope_capture::{Capture, Operation, Payload, RecordHeader, RecordType, Version, Writer};
//!
//! let mut writer = Writer::new(Cursor::new(Vec::new()), Version::V2)?;
//! let header = RecordHeader {
//!     kind: RecordType::OPERATION,
//!     operation: Operation::SCOPE_BEGIN,
//!     ..Default::default()
//! };
//! writer.write(&header, &Payload::Scope(Scope { name: b"warm-up" }))?;
//! let bytes = writer.finish()?.into_inner();
//!
//! for record in Capture::parse(&bytes)?.records() {
//!     let record = record?;
//!     assert_eq!(record.header().operation, Operation::SCOPE_BEGIN);
//!     assert!(matches!(record.payload(), Payload::Scope(scope) if scope.name == b"warm-up"));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Damage
//!
//! [`Capture::records`] yields every record up to the first that IREE's dumper would refuse, then
//! one [`Error`] that says where and why. No input makes it panic, and no count in a file is
//! trusted beyond the bytes that follow it.
//!
//! # Other versions
//!
//! Other major versions share the framing but number their codes differently. Their records are
//! yielded with [`Payload::Other`], and the constants of this crate do not apply to their codes.

#![forbid(unsafe_code)]

mod codes;
mod dump;
mod error;
mod header;
pub mod payload;
mod read;
mod wire;
mod write;

pub use codes::{
    FileReference, FileValidation, ObjectType, Operation, PayloadType, RecordType, Status, Version,
};
pub use dump::{DumpFormat, dump};
pub use error::Error;
pub use header::RecordHeader;
pub use payload::Payload;
pub use read::{Capture, Record, Records};
pub use write::Writer;
