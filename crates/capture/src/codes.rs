//! The format's numbered codes. Each is an integer newtype, so an unknown code still prints.

use std::fmt;

/// The version of a capture's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// Changes when a layout or a code does.
    pub major: u16,
    /// Makes no difference to a reader.
    pub minor: u16,
}

impl Version {
    /// Written by some nightly builds of IREE. It has no kernel names.
    pub const V1: Self = Self { major: 1, minor: 0 };
    /// Written by IREE 3.12 and later.
    pub const V2: Self = Self { major: 2, minor: 0 };

    /// Whether this crate knows the codes and payloads of this version.
    pub fn is_decoded(self) -> bool {
        matches!(self.major, 1 | 2)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

macro_rules! codes {
    ($(#[$doc:meta])* $type:ident($int:ty) { $($constant:ident = $code:literal => $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(pub $int);

        impl $type {
            $(#[doc = concat!("`", $name, "`")] pub const $constant: Self = Self($code);)*

            /// IREE's name for the code in format 2.0, if it has one.
            #[inline]
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($code => Some($name),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self.name() {
                    Some(name) => f.pad(name),
                    None => write!(f, "unknown({})", self.0),
                }
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

codes! {
    /// What a record is.
    RecordType(u16) {
        NONE = 0 => "none",
        SESSION = 1 => "session",
        OBJECT = 2 => "object",
        OPERATION = 3 => "operation",
        BLOB = 4 => "blob",
        UNSUPPORTED = 5 => "unsupported",
    }
}

codes! {
    /// The kind of a HAL object.
    ObjectType(u32) {
        NONE = 0 => "none",
        DEVICE = 1 => "device",
        ALLOCATOR = 2 => "allocator",
        POOL = 3 => "pool",
        BUFFER = 4 => "buffer",
        COMMAND_BUFFER = 5 => "command_buffer",
        EXECUTABLE_CACHE = 6 => "executable_cache",
        EXECUTABLE = 7 => "executable",
        SEMAPHORE = 8 => "semaphore",
        FILE = 9 => "file",
        EVENT = 10 => "event",
        CHANNEL = 11 => "channel",
        HOST_CALL = 12 => "host_call",
    }
}

codes! {
    /// The HAL call that a record stands for.
    Operation(u32) {
        NONE = 0 => "none",
        DEVICE_TRIM = 1 => "device.trim",
        DEVICE_QUERY_I64 = 2 => "device.query_i64",
        DEVICE_QUERY_CAPABILITIES = 3 => "device.query_capabilities",
        DEVICE_REFINE_TOPOLOGY_EDGE = 4 => "device.refine_topology_edge",
        DEVICE_ASSIGN_TOPOLOGY_INFO = 5 => "device.assign_topology_info",
        DEVICE_CREATE_CHANNEL = 6 => "device.create_channel",
        DEVICE_CREATE_COMMAND_BUFFER = 7 => "device.create_command_buffer",
        DEVICE_CREATE_EVENT = 8 => "device.create_event",
        DEVICE_CREATE_EXECUTABLE_CACHE = 9 => "device.create_executable_cache",
        DEVICE_IMPORT_FILE = 10 => "device.import_file",
        DEVICE_CREATE_SEMAPHORE = 11 => "device.create_semaphore",
        DEVICE_QUERY_QUEUE_POOL_BACKEND = 12 => "device.query_queue_pool_backend",
        QUEUE_ALLOCA = 13 => "device.queue_alloca",
        QUEUE_DEALLOCA = 14 => "device.queue_dealloca",
        QUEUE_FILL = 15 => "device.queue_fill",
        QUEUE_UPDATE = 16 => "device.queue_update",
        QUEUE_COPY = 17 => "device.queue_copy",
        QUEUE_READ = 18 => "device.queue_read",
        QUEUE_WRITE = 19 => "device.queue_write",
        QUEUE_HOST_CALL = 20 => "device.queue_host_call",
        QUEUE_DISPATCH = 21 => "device.queue_dispatch",
        QUEUE_EXECUTE = 22 => "device.queue_execute",
        QUEUE_FLUSH = 23 => "device.queue_flush",
        DEVICE_PROFILING_BEGIN = 24 => "device.profiling_begin",
        DEVICE_PROFILING_FLUSH = 25 => "device.profiling_flush",
        DEVICE_PROFILING_END = 26 => "device.profiling_end",
        DEVICE_EXTERNAL_CAPTURE_BEGIN = 27 => "device.external_capture_begin",
        DEVICE_EXTERNAL_CAPTURE_END = 28 => "device.external_capture_end",
        SCOPE_BEGIN = 50 => "replay.scope_begin",
        SCOPE_END = 51 => "replay.scope_end",
        ALLOCATOR_TRIM = 100 => "allocator.trim",
        ALLOCATOR_QUERY_MEMORY_HEAPS = 101 => "allocator.query_memory_heaps",
        ALLOCATOR_ALLOCATE_BUFFER = 102 => "allocator.allocate_buffer",
        ALLOCATOR_IMPORT_BUFFER = 103 => "allocator.import_buffer",
        ALLOCATOR_EXPORT_BUFFER = 104 => "allocator.export_buffer",
        ALLOCATOR_VIRTUAL_MEMORY_QUERY_GRANULARITY = 105 => "allocator.virtual_memory_query_granularity",
        ALLOCATOR_VIRTUAL_MEMORY_RESERVE = 106 => "allocator.virtual_memory_reserve",
        ALLOCATOR_VIRTUAL_MEMORY_RELEASE = 107 => "allocator.virtual_memory_release",
        ALLOCATOR_PHYSICAL_MEMORY_ALLOCATE = 108 => "allocator.physical_memory_allocate",
        ALLOCATOR_PHYSICAL_MEMORY_FREE = 109 => "allocator.physical_memory_free",
        ALLOCATOR_VIRTUAL_MEMORY_MAP = 110 => "allocator.virtual_memory_map",
        ALLOCATOR_VIRTUAL_MEMORY_UNMAP = 111 => "allocator.virtual_memory_unmap",
        ALLOCATOR_VIRTUAL_MEMORY_PROTECT = 112 => "allocator.virtual_memory_protect",
        ALLOCATOR_VIRTUAL_MEMORY_ADVISE = 113 => "allocator.virtual_memory_advise",
        BUFFER_MAP_RANGE = 200 => "buffer.map_range",
        BUFFER_UNMAP_RANGE = 201 => "buffer.unmap_range",
        BUFFER_INVALIDATE_RANGE = 202 => "buffer.invalidate_range",
        BUFFER_FLUSH_RANGE = 203 => "buffer.flush_range",
        COMMAND_BUFFER_BEGIN = 300 => "command_buffer.begin",
        COMMAND_BUFFER_END = 301 => "command_buffer.end",
        COMMAND_BUFFER_BEGIN_DEBUG_GROUP = 302 => "command_buffer.begin_debug_group",
        COMMAND_BUFFER_END_DEBUG_GROUP = 303 => "command_buffer.end_debug_group",
        COMMAND_BUFFER_EXECUTION_BARRIER = 304 => "command_buffer.execution_barrier",
        COMMAND_BUFFER_SIGNAL_EVENT = 305 => "command_buffer.signal_event",
        COMMAND_BUFFER_RESET_EVENT = 306 => "command_buffer.reset_event",
        COMMAND_BUFFER_WAIT_EVENTS = 307 => "command_buffer.wait_events",
        COMMAND_BUFFER_ADVISE_BUFFER = 308 => "command_buffer.advise_buffer",
        COMMAND_BUFFER_FILL_BUFFER = 309 => "command_buffer.fill_buffer",
        COMMAND_BUFFER_UPDATE_BUFFER = 310 => "command_buffer.update_buffer",
        COMMAND_BUFFER_COPY_BUFFER = 311 => "command_buffer.copy_buffer",
        COMMAND_BUFFER_COLLECTIVE = 312 => "command_buffer.collective",
        COMMAND_BUFFER_DISPATCH = 313 => "command_buffer.dispatch",
        EXECUTABLE_CACHE_INFER_FORMAT = 400 => "executable_cache.infer_format",
        EXECUTABLE_CACHE_CAN_PREPARE_FORMAT = 401 => "executable_cache.can_prepare_format",
        EXECUTABLE_CACHE_PREPARE_EXECUTABLE = 402 => "executable_cache.prepare_executable",
        EXECUTABLE_FUNCTION_COUNT = 500 => "executable.function_count",
        EXECUTABLE_FUNCTION_INFO = 501 => "executable.function_info",
        EXECUTABLE_FUNCTION_PARAMETERS = 502 => "executable.function_parameters",
        EXECUTABLE_LOOKUP_FUNCTION_BY_NAME = 503 => "executable.lookup_function_by_name",
    }
}

codes! {
    /// The layout of a record's payload.
    PayloadType(u32) {
        NONE = 0 => "none",
        BUFFER_OBJECT = 1 => "buffer_object",
        ALLOCATOR_ALLOCATE_BUFFER = 2 => "allocator_allocate_buffer",
        BUFFER_RANGE = 3 => "buffer_range",
        BUFFER_RANGE_DATA = 4 => "buffer_range_data",
        COMMAND_BUFFER_OBJECT = 5 => "command_buffer_object",
        EXECUTABLE_CACHE_OBJECT = 6 => "executable_cache_object",
        EXECUTABLE_PREPARE = 7 => "executable_prepare",
        DISPATCH = 8 => "dispatch",
        QUEUE_EXECUTE = 9 => "device_queue_execute",
        SEMAPHORE_OBJECT = 10 => "semaphore_object",
        COMMAND_BUFFER_COPY_BUFFER = 11 => "command_buffer_copy_buffer",
        QUEUE_ALLOCA = 12 => "device_queue_alloca",
        COMMAND_BUFFER_EXECUTION_BARRIER = 13 => "command_buffer_execution_barrier",
        QUEUE_DEALLOCA = 14 => "device_queue_dealloca",
        QUEUE_FILL = 15 => "device_queue_fill",
        QUEUE_UPDATE = 16 => "device_queue_update",
        QUEUE_COPY = 17 => "device_queue_copy",
        COMMAND_BUFFER_FILL_BUFFER = 18 => "command_buffer_fill_buffer",
        COMMAND_BUFFER_UPDATE_BUFFER = 19 => "command_buffer_update_buffer",
        EVENT_OBJECT = 20 => "event_object",
        COMMAND_BUFFER_EVENT = 21 => "command_buffer_event",
        COMMAND_BUFFER_WAIT_EVENTS = 22 => "command_buffer_wait_events",
        FILE_OBJECT = 23 => "file_object",
        QUEUE_READ = 24 => "device_queue_read",
        QUEUE_WRITE = 25 => "device_queue_write",
        ALLOCATOR_IMPORT_BUFFER = 26 => "allocator_import_buffer",
        SCOPE = 27 => "replay_scope",
    }
}

codes! {
    /// What a call returned. A call that failed had no effect.
    Status(u32) {
        OK = 0 => "OK",
        CANCELLED = 1 => "CANCELLED",
        UNKNOWN = 2 => "UNKNOWN",
        INVALID_ARGUMENT = 3 => "INVALID_ARGUMENT",
        DEADLINE_EXCEEDED = 4 => "DEADLINE_EXCEEDED",
        NOT_FOUND = 5 => "NOT_FOUND",
        ALREADY_EXISTS = 6 => "ALREADY_EXISTS",
        PERMISSION_DENIED = 7 => "PERMISSION_DENIED",
        RESOURCE_EXHAUSTED = 8 => "RESOURCE_EXHAUSTED",
        FAILED_PRECONDITION = 9 => "FAILED_PRECONDITION",
        ABORTED = 10 => "ABORTED",
        OUT_OF_RANGE = 11 => "OUT_OF_RANGE",
        UNIMPLEMENTED = 12 => "UNIMPLEMENTED",
        INTERNAL = 13 => "INTERNAL",
        UNAVAILABLE = 14 => "UNAVAILABLE",
        DATA_LOSS = 15 => "DATA_LOSS",
        UNAUTHENTICATED = 16 => "UNAUTHENTICATED",
        DEFERRED = 17 => "DEFERRED",
        INCOMPATIBLE = 18 => "INCOMPATIBLE",
    }
}

codes! {
    /// Where the contents of an imported file are.
    FileReference(u32) {
        NONE = 0 => "none",
        EXTERNAL_PATH = 1 => "external_path",
        INLINE_BYTES = 2 => "inline_bytes",
        CAPTURED_RANGES = 3 => "captured_ranges",
    }
}

codes! {
    /// How replay makes sure that an external file is the one that was recorded.
    FileValidation(u32) {
        NONE = 0 => "none",
        IDENTITY = 1 => "identity",
        DIGEST = 2 => "digest",
    }
}
