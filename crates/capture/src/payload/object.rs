//! Command buffers, semaphores, events, files and scopes.

use super::Reserved;
use crate::wire::layout;
use crate::{FileReference, FileValidation};

/// A new command buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CommandBufferObject {
    /// Its mode bits; bit 0 makes it one-shot.
    pub mode: u32,
    /// The kinds of command that it may hold.
    pub categories: u32,
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// How many slots its binding tables have.
    pub binding_capacity: u64,
}

layout!(CommandBufferObject: mode, categories, queue_affinity, binding_capacity);

/// A new timeline semaphore.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SemaphoreObject {
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The value that it starts at.
    pub initial_value: u64,
    /// The call's flags.
    pub flags: u64,
    /// Reserved by the format.
    pub reserved: Reserved<8>,
}

layout!(SemaphoreObject: queue_affinity, initial_value, flags, reserved);

/// A new event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventObject {
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// The call's flags.
    pub flags: u32,
    /// Reserved by the format.
    pub reserved: Reserved<12>,
}

layout!(EventObject: queue_affinity, flags, reserved);

/// An imported file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileObject<'a> {
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// Its length in bytes.
    pub length: u64,
    /// The device of the file's identity, or 0.
    pub device: u64,
    /// The inode of the file's identity, or 0.
    pub inode: u64,
    /// The modification time of the file's identity, or 0.
    pub mtime_ns: u64,
    /// The kinds of access that are allowed.
    pub access: u32,
    /// The call's flags.
    pub flags: u32,
    /// What the program imported: 0 for host memory, 1 for a descriptor.
    pub handle_type: u32,
    /// Where the contents are.
    pub reference_type: FileReference,
    /// How replay recognises an external file.
    pub validation: FileValidation,
    /// The algorithm of `digest`: 0 for none, 1 for 64-bit FNV-1a.
    pub digest_type: u16,
    /// Reserved by the format.
    pub reserved: Reserved<6>,
    /// The digest of the contents, little-endian, filled out with zeros.
    pub digest: [u8; 32],
    /// The contents if they are inline, and otherwise the path.
    pub reference: &'a [u8],
}

layout! {
    FileObject<'a>: queue_affinity, length, device, inode, mtime_ns, len(reference), access, flags,
    handle_type, reference_type, validation, digest_type, reserved, digest, padding(4),
    list(reference),
}

/// The start or end of a named part of the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scope<'a> {
    /// Its name, which is never empty and should be UTF-8.
    pub name: &'a [u8],
}

layout!(Scope<'a>: len(name), zeros(16), list(name));
