//! The values of IREE's flags that inserted operations use.

pub(crate) use halscope_analysis::hal::ANY_QUEUE;
use halscope_analysis::hal::{
    AccessScope, BufferUsage, CommandBufferMode, CommandCategory, ExecutionStage, MappingMode,
    MemoryAccess, MemoryType, SemaphoreFlags,
};

pub(crate) const ACCESS_READ: u16 = MemoryAccess::READ.bits();
pub(crate) const ACCESS_WRITE: u16 = MemoryAccess::WRITE.bits();
pub(crate) const ACCESS_ALL: u16 = MemoryAccess::ALL.bits();

pub(crate) const USAGE_TRANSFER: u32 = BufferUsage::TRANSFER.bits();
pub(crate) const USAGE_INDIRECT_PARAMETERS: u32 = BufferUsage::DISPATCH_INDIRECT_PARAMETERS.bits();
pub(crate) const USAGE_STORAGE: u32 = BufferUsage::DISPATCH_STORAGE.bits();
pub(crate) const USAGE_MAPPING: u32 = BufferUsage::MAPPING.bits();

pub(crate) const DEVICE_LOCAL: u32 = MemoryType::DEVICE_LOCAL.bits();
pub(crate) const STAGING: u32 = MemoryType::HOST_LOCAL.bits()
    | MemoryType::HOST_COHERENT.bits()
    | MemoryType::DEVICE_VISIBLE.bits();

pub(crate) const MAPPING_SCOPED: u32 = MappingMode::SCOPED.bits();
pub(crate) const ONE_SHOT: u32 = CommandBufferMode::ONE_SHOT.bits();
pub(crate) const REUSABLE: u32 = CommandBufferMode::empty().bits();
pub(crate) const TRANSFER_AND_DISPATCH: u32 = CommandCategory::ANY.bits();
pub(crate) const SEMAPHORE_DEFAULT: u64 = SemaphoreFlags::DEFAULT.bits();

const WORK_STAGES: u64 = ExecutionStage::DISPATCH.bits() | ExecutionStage::TRANSFER.bits();
pub(crate) const STAGES_BEFORE_BARRIER: u64 = WORK_STAGES | ExecutionStage::COMMAND_RETIRE.bits();
pub(crate) const STAGES_AFTER_BARRIER: u64 = WORK_STAGES | ExecutionStage::COMMAND_ISSUE.bits();
pub(crate) const SCOPE_WRITES: u32 =
    AccessScope::DISPATCH_WRITE.bits() | AccessScope::TRANSFER_WRITE.bits();
pub(crate) const SCOPE_ACCESSES: u32 = SCOPE_WRITES
    | AccessScope::DISPATCH_READ.bits()
    | AccessScope::TRANSFER_READ.bits()
    | AccessScope::INDIRECT_COMMAND_READ.bits();
