//! Commands in a command buffer.

use super::{BufferBarrier, BufferRef, MemoryBarrier, Reserved, Timepoint};
use crate::wire::layout;

/// The launch of a kernel, in a command buffer or directly on a queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dispatch<'a> {
    /// The executable's id.
    pub executable: u64,
    /// The queues that may be used; 0 in a command buffer.
    pub queue_affinity: u64,
    /// The kernel's ordinal in the executable.
    pub function: u32,
    /// The call's flags.
    pub flags: u32,
    /// The size of a workgroup, or zeros for the kernel's own.
    pub workgroup_size: [u32; 3],
    /// How many workgroups run.
    pub workgroup_count: [u32; 3],
    /// Where the device reads that count instead, if `flags` says so.
    pub workgroup_count_ref: BufferRef,
    /// Bytes of dynamic workgroup-local memory.
    pub local_memory: u32,
    /// Reserved by the format.
    pub reserved: Reserved<4>,
    /// What must be reached before it starts; empty in a command buffer.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends; empty in a command buffer.
    pub signals: &'a [Timepoint],
    /// The push constants.
    pub constants: &'a [u8],
    /// The ranges that the kernel is given.
    pub bindings: &'a [BufferRef],
}

layout! {
    Dispatch<'a>: executable, queue_affinity, function, flags, workgroup_size, workgroup_count,
    workgroup_count_ref, local_memory, reserved, len(waits), len(signals), len(constants),
    len(bindings), list(waits), list(signals), list(constants), list(bindings),
}

/// A fill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandFill<'a> {
    /// The range that is written.
    pub target: BufferRef,
    /// The call's flags.
    pub flags: u32,
    /// Reserved by the format.
    pub reserved: Reserved<4>,
    /// The bytes that are repeated.
    pub pattern: &'a [u8],
}

layout!(CommandFill<'a>: target, flags, reserved, len(pattern), list(pattern));

/// A write of the host's bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandUpdate<'a> {
    /// The range that is written.
    pub target: BufferRef,
    /// The call's flags.
    pub flags: u32,
    /// Reserved by the format.
    pub reserved: Reserved<4>,
    /// Where `data` started in the caller's memory. Replay ignores it.
    pub source_offset: u64,
    /// The bytes that are written.
    pub data: &'a [u8],
}

layout!(CommandUpdate<'a>: target, flags, reserved, source_offset, len(data), list(data));

/// A copy between buffers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandCopy {
    /// The range that is read.
    pub source: BufferRef,
    /// The range that is written.
    pub target: BufferRef,
    /// The call's flags.
    pub flags: u32,
    /// Reserved by the format.
    pub reserved: Reserved<12>,
}

layout!(CommandCopy: source, target, flags, reserved);

/// Orders the commands before it and those after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExecutionBarrier<'a> {
    /// The stages that come before it.
    pub source_stages: u64,
    /// The stages that come after it.
    pub target_stages: u64,
    /// The call's flags.
    pub flags: u64,
    /// The accesses that are ordered in all memory.
    pub memory_barriers: &'a [MemoryBarrier],
    /// The accesses that are ordered in single buffers.
    pub buffer_barriers: &'a [BufferBarrier],
}

layout! {
    ExecutionBarrier<'a>: source_stages, target_stages, flags, len(memory_barriers),
    len(buffer_barriers), list(memory_barriers), list(buffer_barriers),
}

/// The signal or reset of an event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandEvent {
    /// The event's id.
    pub event: u64,
    /// The stages that come before it.
    pub source_stages: u64,
}

layout!(CommandEvent: event, source_stages);

/// A barrier that waits for events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WaitEvents<'a> {
    /// The stages that come before it.
    pub source_stages: u64,
    /// The stages that come after it.
    pub target_stages: u64,
    /// Reserved by the format.
    pub reserved: Reserved<8>,
    /// The events' ids, little-endian.
    pub events: &'a [[u8; 8]],
    /// The accesses that are ordered in all memory.
    pub memory_barriers: &'a [MemoryBarrier],
    /// The accesses that are ordered in single buffers.
    pub buffer_barriers: &'a [BufferBarrier],
}

layout! {
    WaitEvents<'a>: source_stages, target_stages, len(events), len(memory_barriers),
    len(buffer_barriers), reserved, list(events), list(memory_barriers), list(buffer_barriers),
}
