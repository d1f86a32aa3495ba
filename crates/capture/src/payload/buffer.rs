//! Allocating, importing and mapping buffers.

use super::Reserved;
use crate::wire::layout;

/// A request for a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The size in bytes.
    pub size: u64,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The least alignment in bytes, or 0.
    pub min_alignment: u64,
    /// What the buffer may be used for.
    pub usage: u32,
    /// Where the memory lives, and who can see it.
    pub memory_type: u32,
    /// The kinds of access that are allowed.
    pub access: u16,
    /// Reserved by the format.
    pub reserved: Reserved<6>,
}

layout!(Allocation: size, queue_affinity, min_alignment, usage, memory_type, access, reserved);

/// A buffer as the driver made it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferObject {
    /// The size of the allocation that it lies in.
    pub allocation_size: u64,
    /// Where it starts in that allocation.
    pub offset: u64,
    /// Its length in bytes.
    pub length: u64,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// How it was placed.
    pub placement_flags: u32,
    /// Where the memory lives, and who can see it.
    pub memory_type: u32,
    /// What the buffer may be used for.
    pub usage: u32,
    /// The kinds of access that are allowed.
    pub access: u16,
    /// Reserved by the format.
    pub reserved: Reserved<6>,
}

layout! {
    BufferObject: allocation_size, offset, length, queue_affinity, placement_flags, memory_type,
    usage, access, reserved, padding(4),
}

/// Host memory that became a buffer, with its contents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ImportBuffer<'a> {
    /// The buffer that was asked for.
    pub allocation: Allocation,
    /// The kind of memory; 1 is a host allocation.
    pub external_type: u32,
    /// The flags of the import.
    pub external_flags: u32,
    /// What the memory held.
    pub data: &'a [u8],
    /// Bytes after the end, which IREE ignores. Normally empty.
    pub trailing: &'a [u8],
}

layout! {
    ImportBuffer<'a>: allocation, external_type, external_flags, len(data), list(data),
    rest(trailing),
}

/// A range that the host maps, unmaps, flushes or invalidates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferRange {
    /// Where the range starts in the buffer.
    pub offset: u64,
    /// Its length in bytes.
    pub length: u64,
    /// Whether the mapping is scoped or persistent.
    pub mapping_mode: u32,
    /// The kinds of access that the mapping is for.
    pub access: u16,
    /// Reserved by the format.
    pub reserved: Reserved<6>,
}

layout!(BufferRange: offset, length, mapping_mode, access, reserved, padding(4));

/// A mapped range, with what the host wrote to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BufferRangeData<'a> {
    /// Where the range starts in the buffer.
    pub offset: u64,
    /// Its length in bytes.
    pub length: u64,
    /// Whether the mapping is scoped or persistent.
    pub mapping_mode: u32,
    /// The kinds of access that the mapping is for.
    pub access: u16,
    /// Reserved by the format.
    pub reserved: Reserved<6>,
    /// The bytes that are written.
    pub data: &'a [u8],
    /// Bytes after the end, which IREE ignores. Normally empty.
    pub trailing: &'a [u8],
}

layout! {
    BufferRangeData<'a>: offset, length, len(data), mapping_mode, access, reserved, padding(4),
    list(data), rest(trailing),
}
