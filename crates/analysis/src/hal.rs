//! The flags of IREE's HAL, under the names of its headers.
//!
//! Payloads hold plain integers. Read one with `from_bits_retain`, since a capture may set bits
//! that are not named here.

use bitflags::bitflags;

/// The queue affinity that allows every queue.
pub const ANY_QUEUE: u64 = u64::MAX;

bitflags! {
    /// Where memory lives, and who can reach it.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MemoryType: u32 {
        /// The allocator may choose.
        const OPTIMAL = 1 << 0;
        /// The host can map it.
        const HOST_VISIBLE = 1 << 1;
        /// Mappings need no flushing or invalidating.
        const HOST_COHERENT = 1 << 2;
        /// The host caches it.
        const HOST_CACHED = 1 << 3;
        /// The device can use it.
        const DEVICE_VISIBLE = 1 << 4;
        /// It lives on the device.
        const DEVICE_LOCAL = 1 << 5 | Self::DEVICE_VISIBLE.bits();
        /// It lives on the host.
        const HOST_LOCAL = 1 << 6 | Self::HOST_VISIBLE.bits();
    }

    /// What a buffer, a mapping or a file may be used for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MemoryAccess: u16 {
        /// Reading.
        const READ = 1 << 0;
        /// Writing.
        const WRITE = 1 << 1;
        /// The old contents may be thrown away.
        const DISCARD = 1 << 2;
        /// Anything, without validation.
        const ANY = 1 << 5;
        /// Reading, writing and discarding.
        const ALL = Self::READ.bits() | Self::WRITE.bits() | Self::DISCARD.bits();
    }

    /// The operations that a buffer is allocated for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct BufferUsage: u32 {
        /// The source of a copy.
        const TRANSFER_SOURCE = 1 << 0;
        /// The target of a copy, a fill or an update.
        const TRANSFER_TARGET = 1 << 1;
        /// Either end of a transfer.
        const TRANSFER = Self::TRANSFER_SOURCE.bits() | Self::TRANSFER_TARGET.bits();
        /// The workgroup count of an indirect dispatch.
        const DISPATCH_INDIRECT_PARAMETERS = 1 << 8;
        /// A binding that a kernel reads.
        const DISPATCH_STORAGE_READ = 1 << 10;
        /// A binding that a kernel writes.
        const DISPATCH_STORAGE_WRITE = 1 << 11;
        /// Any binding.
        const DISPATCH_STORAGE =
            Self::DISPATCH_STORAGE_READ.bits() | Self::DISPATCH_STORAGE_WRITE.bits();
        /// It does not change once it is filled. The compiler gives this to a program's constants.
        const SHARING_IMMUTABLE = 1 << 19;
        /// Short mappings.
        const MAPPING_SCOPED = 1 << 24;
        /// Mappings that stay open while the device works.
        const MAPPING_PERSISTENT = 1 << 25;
        /// The host goes through a mapping in any order.
        const MAPPING_ACCESS_RANDOM = 1 << 27;
        /// Mapping, as IREE asks for it by default.
        const MAPPING = Self::MAPPING_SCOPED.bits() | Self::MAPPING_ACCESS_RANDOM.bits();
    }

    /// How long a mapping lasts.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct MappingMode: u32 {
        /// It ends before the device uses the buffer.
        const SCOPED = 1 << 0;
        /// It stays open while the device works.
        const PERSISTENT = 1 << 1;
    }

    /// How a command buffer may be used.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CommandBufferMode: u32 {
        /// It is submitted only once.
        const ONE_SHOT = 1 << 0;
        /// Its commands may run as they are recorded.
        const ALLOW_INLINE_EXECUTION = 1 << 4;
        /// The runtime does not validate its commands.
        const UNVALIDATED = 1 << 5;
    }

    /// The kinds of command that a command buffer takes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct CommandCategory: u32 {
        /// Fills, updates and copies.
        const TRANSFER = 1 << 0;
        /// Dispatches.
        const DISPATCH = 1 << 1;
        /// Both.
        const ANY = Self::TRANSFER.bits() | Self::DISPATCH.bits();
    }

    /// Where a dispatch gets its workgroup count and its arguments.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct DispatchFlags: u32 {
        /// The count is read from a buffer just before the dispatch runs.
        const DYNAMIC_INDIRECT_PARAMETERS = 1 << 0;
        /// The count is in a buffer from the time of submission.
        const STATIC_INDIRECT_PARAMETERS = 1 << 1;
        /// The constants are the kernel's arguments, as they are.
        const CUSTOM_DIRECT_ARGUMENTS = 1 << 2;
        /// The arguments are read from a buffer just before the dispatch runs.
        const DYNAMIC_INDIRECT_ARGUMENTS = 1 << 3;
        /// The arguments are in a buffer from the time of submission.
        const STATIC_INDIRECT_ARGUMENTS = 1 << 4;
    }

    /// The stages of execution that a barrier orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct ExecutionStage: u64 {
        /// A command starts.
        const COMMAND_ISSUE = 1 << 0;
        /// A kernel runs.
        const DISPATCH = 1 << 2;
        /// A transfer runs.
        const TRANSFER = 1 << 3;
        /// A command ends.
        const COMMAND_RETIRE = 1 << 4;
    }

    /// The memory accesses that a barrier orders.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct AccessScope: u32 {
        /// A workgroup count is read.
        const INDIRECT_COMMAND_READ = 1 << 0;
        /// A kernel reads.
        const DISPATCH_READ = 1 << 2;
        /// A kernel writes.
        const DISPATCH_WRITE = 1 << 3;
        /// A transfer reads.
        const TRANSFER_READ = 1 << 4;
        /// A transfer writes.
        const TRANSFER_WRITE = 1 << 5;
    }

    /// What a semaphore is created for.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct SemaphoreFlags: u64 {
        /// The host can wait for it without spinning.
        const HOST_INTERRUPT = 1 << 1;
        /// Its timepoints can be handed to other APIs.
        const EXPORTABLE_TIMEPOINTS = 1 << 3;
        /// What IREE asks for by default.
        const DEFAULT = Self::HOST_INTERRUPT.bits() | Self::EXPORTABLE_TIMEPOINTS.bits();
    }
}

impl MemoryType {
    /// Whether it lives on the host. Unlike `contains`, this does not need the implied bit.
    pub fn is_host_local(self) -> bool {
        self.intersects(Self::HOST_LOCAL.difference(Self::HOST_VISIBLE))
    }

    /// The names of its flags in text and JSON, less those that another implies.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let device_local = self.intersects(Self::DEVICE_LOCAL.difference(Self::DEVICE_VISIBLE));
        let host_local = self.is_host_local();
        let device_visible = self.contains(Self::DEVICE_VISIBLE) && !device_local;
        let host_visible = self.contains(Self::HOST_VISIBLE) && !host_local;
        [
            (device_local, "device-local"),
            (device_visible, "device-visible"),
            (host_local, "host-local"),
            (host_visible, "host-visible"),
            (self.contains(Self::HOST_COHERENT), "host-coherent"),
            (self.contains(Self::HOST_CACHED), "host-cached"),
        ]
        .into_iter()
        .filter_map(|(is_set, name)| is_set.then_some(name))
    }
}

impl MemoryAccess {
    /// Whether a mapping with this access can be read.
    pub fn is_readable(self) -> bool {
        self.intersects(Self::READ | Self::ANY)
    }
}

impl DispatchFlags {
    /// Whether the workgroup count comes from a buffer.
    pub fn has_indirect_count(self) -> bool {
        self.intersects(Self::DYNAMIC_INDIRECT_PARAMETERS | Self::STATIC_INDIRECT_PARAMETERS)
    }

    /// Whether the arguments come from a buffer.
    pub fn has_indirect_arguments(self) -> bool {
        self.intersects(Self::DYNAMIC_INDIRECT_ARGUMENTS | Self::STATIC_INDIRECT_ARGUMENTS)
    }

    /// Whether the arguments need not follow the kernel's layout.
    pub fn has_custom_arguments(self) -> bool {
        self.intersects(
            Self::CUSTOM_DIRECT_ARGUMENTS
                | Self::DYNAMIC_INDIRECT_ARGUMENTS
                | Self::STATIC_INDIRECT_ARGUMENTS,
        )
    }
}
