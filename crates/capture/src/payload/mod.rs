//! The 27 payloads, each beside its layout on the wire.
//!
//! Lists and data are borrowed from the capture. To make a payload, fill in the fields that matter
//! and take the rest from [`Default`]. Flags, masks, usages and memory types are IREE's own bit
//! sets, passed through as integers.

mod buffer;
mod command;
mod executable;
mod object;
mod parts;
mod queue;

use std::io::{self, Write};

pub use buffer::{Allocation, BufferObject, BufferRange, BufferRangeData, ImportBuffer};
pub use command::{
    CommandCopy, CommandEvent, CommandFill, CommandUpdate, Dispatch, ExecutionBarrier, WaitEvents,
};
pub use executable::{ExecutableCacheObject, Function, PrepareExecutable};
pub use object::{CommandBufferObject, EventObject, FileObject, Scope, SemaphoreObject};
pub use parts::{BufferBarrier, BufferRef, MemoryBarrier, Reserved, Timepoint};
pub use queue::{
    QueueAlloca, QueueCopy, QueueDealloca, QueueExecute, QueueFill, QueueRead, QueueUpdate,
    QueueWrite,
};

use crate::error::PayloadFault;
use crate::wire::{Decoded, Wire, exactly};
use crate::{PayloadType, Version};

macro_rules! payloads {
    ($($code:ident => $variant:ident $(<$lifetime:lifetime>)?,)*) => {
        /// The typed contents of a record.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Payload<'a> {
            /// No type and no bytes.
            None,
            $(
                #[doc = concat!("[`PayloadType::", stringify!($code), "`]")]
                $variant($variant $(<$lifetime>)?),
            )*
            /// Bytes of a type, or from a format version, that this crate does not decode.
            Other(PayloadType, &'a [u8]),
        }

        impl<'a> Payload<'a> {
            /// The code that a record's header gives for this payload.
            #[inline]
            pub fn payload_type(&self) -> PayloadType {
                match self {
                    Self::None => PayloadType::NONE,
                    $(Self::$variant(_) => PayloadType::$code,)*
                    Self::Other(payload_type, _) => *payload_type,
                }
            }

            /// Whether `bytes` are a payload of this type. Inlined, it only compares lengths.
            #[inline(always)]
            pub(crate) fn check(code: PayloadType, bytes: &'a [u8], version: Version) -> Decoded<()> {
                match code {
                    $(PayloadType::$code => Self::$variant(exactly(bytes)?).validate(version),)*
                    _ => Ok(()),
                }
            }

            /// Types bytes that have been checked.
            #[inline(always)]
            pub(crate) fn decode(code: PayloadType, bytes: &'a [u8], version: Version) -> Self {
                match code {
                    _ if !version.is_decoded() => {}
                    PayloadType::NONE if bytes.is_empty() => return Self::None,
                    $(PayloadType::$code => if let Ok(payload) = exactly(bytes) {
                        return Self::$variant(payload);
                    })*
                    _ => {}
                }
                Self::Other(code, bytes)
            }

            pub(crate) fn encode(&self, out: &mut impl Write) -> io::Result<()> {
                match self {
                    Self::None => Ok(()),
                    $(Self::$variant(payload) => payload.encode(out),)*
                    Self::Other(_, bytes) => out.write_all(bytes),
                }
            }
        }
    };
}

payloads! {
    BUFFER_OBJECT => BufferObject,
    ALLOCATOR_ALLOCATE_BUFFER => Allocation,
    BUFFER_RANGE => BufferRange,
    BUFFER_RANGE_DATA => BufferRangeData<'a>,
    COMMAND_BUFFER_OBJECT => CommandBufferObject,
    EXECUTABLE_CACHE_OBJECT => ExecutableCacheObject<'a>,
    EXECUTABLE_PREPARE => PrepareExecutable<'a>,
    DISPATCH => Dispatch<'a>,
    QUEUE_EXECUTE => QueueExecute<'a>,
    SEMAPHORE_OBJECT => SemaphoreObject,
    COMMAND_BUFFER_COPY_BUFFER => CommandCopy,
    QUEUE_ALLOCA => QueueAlloca<'a>,
    COMMAND_BUFFER_EXECUTION_BARRIER => ExecutionBarrier<'a>,
    QUEUE_DEALLOCA => QueueDealloca<'a>,
    QUEUE_FILL => QueueFill<'a>,
    QUEUE_UPDATE => QueueUpdate<'a>,
    QUEUE_COPY => QueueCopy<'a>,
    COMMAND_BUFFER_FILL_BUFFER => CommandFill<'a>,
    COMMAND_BUFFER_UPDATE_BUFFER => CommandUpdate<'a>,
    EVENT_OBJECT => EventObject,
    COMMAND_BUFFER_EVENT => CommandEvent,
    COMMAND_BUFFER_WAIT_EVENTS => WaitEvents<'a>,
    FILE_OBJECT => FileObject<'a>,
    QUEUE_READ => QueueRead<'a>,
    QUEUE_WRITE => QueueWrite<'a>,
    ALLOCATOR_IMPORT_BUFFER => ImportBuffer<'a>,
    SCOPE => Scope<'a>,
}

impl Payload<'_> {
    /// The rules that a layout alone does not express.
    #[inline(always)]
    pub(crate) fn validate(&self, version: Version) -> Decoded<()> {
        match self {
            Self::Scope(scope) if scope.name.is_empty() => Err(PayloadFault::EmptyName),
            Self::PrepareExecutable(prepare) => match prepare.function_table()? {
                // The length of the names was a reserved field in 1.0.
                Some(table) if version.major == 1 && !table.names.is_empty() => {
                    Err(PayloadFault::Reserved)
                }
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }
}
