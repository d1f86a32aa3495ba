//! The pieces that payloads share. They have no alignment, so lists of them can be borrowed.

use std::fmt;
use std::io::{self, Write};

use zerocopy::little_endian::{U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::wire::{Decoded, Wire, fixed};

/// Bytes that the format reserves. They default to zero, and are written back as they were read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reserved<const N: usize>([u8; N]);

impl<const N: usize> Default for Reserved<N> {
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> fmt::Debug for Reserved<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Reserved")
    }
}

impl<const N: usize> Wire<'_> for Reserved<N> {
    #[inline]
    fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
        fixed(bytes).map(Self)
    }

    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(&self.0)
    }
}

/// A semaphore and one of its values.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned,
)]
#[repr(C)]
pub struct Timepoint {
    semaphore: U64,
    value: U64,
}

impl Timepoint {
    /// The moment at which `semaphore` reaches `value`.
    pub fn new(semaphore: u64, value: u64) -> Self {
        Self {
            semaphore: semaphore.into(),
            value: value.into(),
        }
    }

    /// The semaphore's id.
    pub fn semaphore(&self) -> u64 {
        self.semaphore.get()
    }

    /// The value that is waited for or signalled.
    pub fn value(&self) -> u64 {
        self.value.get()
    }
}

/// A range of a buffer, or of a slot in the binding table that a submission supplies.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    FromBytes,
    IntoBytes,
    Immutable,
    KnownLayout,
    Unaligned,
)]
#[repr(C)]
pub struct BufferRef {
    buffer: U64,
    offset: U64,
    length: U64,
    slot: U32,
    reserved: U32,
}

impl BufferRef {
    /// The length that stands for "up to the end".
    pub const WHOLE: u64 = u64::MAX;

    /// A range of the buffer with this id.
    pub fn direct(buffer: u64, offset: u64, length: u64) -> Self {
        Self {
            buffer: buffer.into(),
            ..Self::indirect(0, offset, length)
        }
    }

    /// A range of whatever a submission binds to `slot`.
    pub fn indirect(slot: u32, offset: u64, length: u64) -> Self {
        Self {
            slot: slot.into(),
            offset: offset.into(),
            length: length.into(),
            ..Self::default()
        }
    }

    /// The buffer's id, or 0 if the range is of a [`slot`](Self::slot).
    pub fn buffer(&self) -> u64 {
        self.buffer.get()
    }

    /// The slot of the binding table.
    pub fn slot(&self) -> u32 {
        self.slot.get()
    }

    /// Where the range starts. In a slot, this adds to the offset that is bound.
    pub fn offset(&self) -> u64 {
        self.offset.get()
    }

    /// The length in bytes, or [`WHOLE`](Self::WHOLE).
    pub fn length(&self) -> u64 {
        self.length.get()
    }
}

impl Wire<'_> for BufferRef {
    #[inline]
    fn decode(bytes: &mut &[u8]) -> Decoded<Self> {
        fixed(bytes)
    }

    fn encode(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(self.as_bytes())
    }
}

/// The kinds of access that a barrier orders.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned,
)]
#[repr(C)]
pub struct MemoryBarrier {
    source_scope: U32,
    target_scope: U32,
}

impl MemoryBarrier {
    /// Orders accesses in `source_scope` before those in `target_scope`.
    pub fn new(source_scope: u32, target_scope: u32) -> Self {
        Self {
            source_scope: source_scope.into(),
            target_scope: target_scope.into(),
        }
    }

    /// The accesses before the barrier.
    pub fn source_scope(&self) -> u32 {
        self.source_scope.get()
    }

    /// The accesses after it.
    pub fn target_scope(&self) -> u32 {
        self.target_scope.get()
    }
}

/// A barrier on one range of a buffer.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned,
)]
#[repr(C)]
pub struct BufferBarrier {
    /// The accesses that it orders.
    pub scopes: MemoryBarrier,
    /// The range that it applies to.
    pub buffer: BufferRef,
}
