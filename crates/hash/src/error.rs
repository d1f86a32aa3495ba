//! What can go wrong.

use crate::{Backend, Variant};

/// Why a job could not be done. No back end ever falls back to another.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine has no device, or no driver, for a back end.
    #[error("{backend} is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// The back end asked for.
        backend: Backend,
        /// What is missing.
        reason: String,
    },
    /// The device has no such kernel.
    #[error("the {backend} back end has no variant {variant} on this machine")]
    #[non_exhaustive]
    MissingVariant {
        /// The back end in use.
        backend: Backend,
        /// The variant asked for.
        variant: Variant,
    },
    /// The request means nothing on this back end, such as a group width on the CPU.
    #[error("the {backend} back end has no {feature}")]
    #[non_exhaustive]
    Unsupported {
        /// The back end in use.
        backend: Backend,
        /// What it lacks.
        feature: &'static str,
    },
    /// The device cannot run groups of this many threads.
    #[error("width {width} is impossible: this device takes multiples of {step} up to {max}")]
    #[non_exhaustive]
    BadWidth {
        /// The width asked for.
        width: u32,
        /// The device's execution width.
        step: u32,
        /// Its largest group.
        max: u32,
    },
    /// The input is no whole number of records, or the records are empty.
    #[error("{len} bytes are not a whole number of {record_len}-byte records")]
    #[non_exhaustive]
    PartialRecord {
        /// The bytes of input.
        len: usize,
        /// The bytes in a record.
        record_len: usize,
    },
    /// The digests do not fit.
    #[error("the digests take {needed} bytes, but their buffer has {len}")]
    #[non_exhaustive]
    ShortBuffer {
        /// The bytes in the buffer.
        len: usize,
        /// The bytes needed.
        needed: usize,
    },
    /// A GPU was asked to work in place on memory that it cannot see.
    #[error("a GPU hashes in place only within its own shared buffers, at multiples of 32 bytes")]
    #[non_exhaustive]
    NotShared {},
    /// The host or the device has too little memory left.
    #[error("out of memory: cannot allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size of the allocation that failed.
        bytes: usize,
    },
    /// The operating system or the driver refused something.
    #[error("cannot {action}: {reason}")]
    #[non_exhaustive]
    System {
        /// What was tried.
        action: &'static str,
        /// What the system said.
        reason: String,
    },
    /// A [`DeviceSlice`](crate::DeviceSlice) is not memory that the hasher can read.
    #[error("cannot hash device slice {index}: {reason}")]
    #[non_exhaustive]
    BadSlice {
        /// Its place in the list, counting from 0.
        index: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// A record would take one thread longer than the system lets a command run.
    #[error("the {backend} back end takes records of up to {max} bytes; the CPU takes any")]
    #[non_exhaustive]
    LongRecord {
        /// The back end in use.
        backend: Backend,
        /// The bytes in its longest record.
        max: usize,
    },
}

impl Error {
    pub(crate) fn system(action: &'static str, reason: impl ToString) -> Self {
        let reason = reason.to_string();
        Self::System { action, reason }
    }
}

/// How many records of `record_len` bytes are in `len` bytes.
pub(crate) fn whole_records(len: usize, record_len: usize) -> Result<usize, Error> {
    match len.checked_rem(record_len) {
        Some(0) => Ok(len / record_len),
        _ => Err(Error::PartialRecord { len, record_len }),
    }
}

/// The bytes that `count` digests take, if a buffer of `len` has room for them.
pub(crate) fn room_for(count: usize, len: usize) -> Result<usize, Error> {
    let needed = count.saturating_mul(crate::DIGEST_LEN);
    if len < needed {
        return Err(Error::ShortBuffer { len, needed });
    }
    Ok(needed)
}
