//! Operations on a device's queue.

use super::{Allocation, BufferRef, Timepoint};
use crate::wire::layout;

/// The submission of a command buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueExecute<'a> {
    /// Its id, or 0 to only wait and signal.
    pub command_buffer: u64,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
    /// The binding table, by slot.
    pub bindings: &'a [BufferRef],
}

layout! {
    QueueExecute<'a>: command_buffer, queue_affinity, flags, len(waits), len(signals),
    len(bindings), list(waits), list(signals), list(bindings),
}

/// An allocation in queue order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueAlloca<'a> {
    /// The buffer that was asked for.
    pub allocation: Allocation,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
}

layout! {
    QueueAlloca<'a>: allocation, queue_affinity, flags, len(waits), len(signals), list(waits),
    list(signals),
}

/// A release in queue order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueDealloca<'a> {
    /// The buffer that is released.
    pub buffer: BufferRef,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
}

layout! {
    QueueDealloca<'a>: buffer, queue_affinity, flags, len(waits), len(signals), list(waits),
    list(signals),
}

/// A fill in queue order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueFill<'a> {
    /// The range that is written.
    pub target: BufferRef,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
    /// The bytes that are repeated.
    pub pattern: &'a [u8],
}

layout! {
    QueueFill<'a>: target, queue_affinity, flags, len(waits), len(signals), len(pattern),
    list(waits), list(signals), list(pattern),
}

/// A write of the host's bytes in queue order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueUpdate<'a> {
    /// The range that is written.
    pub target: BufferRef,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// Where `data` started in the caller's memory. Replay ignores it.
    pub source_offset: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
    /// The bytes that are written.
    pub data: &'a [u8],
}

layout! {
    QueueUpdate<'a>: target, queue_affinity, flags, source_offset, len(data), len(waits),
    len(signals), list(waits), list(signals), list(data),
}

/// A copy between buffers in queue order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueCopy<'a> {
    /// The range that is read.
    pub source: BufferRef,
    /// The range that is written.
    pub target: BufferRef,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
}

layout! {
    QueueCopy<'a>: source, target, queue_affinity, flags, len(waits), len(signals), list(waits),
    list(signals),
}

/// A read from a file into a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueRead<'a> {
    /// The file's id.
    pub file: u64,
    /// Where the read starts in the file.
    pub file_offset: u64,
    /// The range that is written.
    pub target: BufferRef,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
    /// The bytes that were read, if the capture holds them here.
    pub data: &'a [u8],
}

layout! {
    QueueRead<'a>: file, file_offset, target, queue_affinity, flags, len(data), len(waits),
    len(signals), list(waits), list(signals), list(data),
}

/// A write from a buffer to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueWrite<'a> {
    /// The range that is read.
    pub source: BufferRef,
    /// The file's id.
    pub file: u64,
    /// Where the write starts in the file.
    pub file_offset: u64,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u64,
    /// What must be reached before it starts.
    pub waits: &'a [Timepoint],
    /// What is reached when it ends.
    pub signals: &'a [Timepoint],
}

layout! {
    QueueWrite<'a>: source, file, file_offset, queue_affinity, flags, len(waits), len(signals),
    list(waits), list(signals),
}
