//! What a buffer was allocated for, in the terms that the HAL validates commands against.

use bitflags::bitflags;
use halscope_capture::payload::Allocation;

use crate::hal::{BufferUsage, MemoryAccess, MemoryType};

bitflags! {
    /// The usages, accesses and memory types that commands need of a buffer.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Rights: u8 {
        const TRANSFER_SOURCE = 1 << 0;
        const TRANSFER_TARGET = 1 << 1;
        const DISPATCH_STORAGE = 1 << 2;
        const DISPATCH_INDIRECT_PARAMETERS = 1 << 3;
        const READ = 1 << 4;
        const WRITE = 1 << 5;
        const DEVICE_VISIBLE = 1 << 6;
    }
}

impl Rights {
    pub(super) const TO_COPY_FROM: Self = Self::TRANSFER_SOURCE.union(Self::READ);
    pub(super) const TO_TRANSFER_TO: Self = Self::TRANSFER_TARGET.union(Self::WRITE);
    pub(super) const TO_READ_PARAMETERS: Self =
        Self::DISPATCH_INDIRECT_PARAMETERS.union(Self::READ);

    /// The rights that an allocation asks for. A usage or an access of zero stands for the default.
    #[inline]
    pub(super) fn of(request: &Allocation) -> Self {
        use {BufferUsage as U, MemoryAccess as A};
        let usage = match request.usage {
            0 => U::TRANSFER | U::DISPATCH_STORAGE,
            bits => U::from_bits_retain(bits),
        };
        let access = match request.access {
            0 => A::ALL,
            bits => A::from_bits_retain(bits),
        };
        let memory = MemoryType::from_bits_retain(request.memory_type);
        let mut rights = Self::empty();
        rights.set(Self::TRANSFER_SOURCE, usage.contains(U::TRANSFER_SOURCE));
        rights.set(Self::TRANSFER_TARGET, usage.contains(U::TRANSFER_TARGET));
        rights.set(Self::DISPATCH_STORAGE, usage.contains(U::DISPATCH_STORAGE));
        rights.set(
            Self::DISPATCH_INDIRECT_PARAMETERS,
            usage.contains(U::DISPATCH_INDIRECT_PARAMETERS),
        );
        rights.set(Self::READ, access.contains(A::READ));
        rights.set(Self::WRITE, access.contains(A::WRITE));
        rights.set(
            Self::DEVICE_VISIBLE,
            memory.contains(MemoryType::DEVICE_VISIBLE),
        );
        rights
    }
}
