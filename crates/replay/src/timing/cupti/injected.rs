//! The library that CUDA's driver loads into the runner. It has CUPTI record every kernel, copy
//! and fill, and writes a line for each, which `records` reads.
//!
//! This is a crate of its own, which `build.rs` compiles. It links to the C library alone and
//! declares the little that it uses of CUPTI, so that building it takes no CUDA toolkit.

#![no_std]

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute_copy;
use core::ptr::null_mut;

const RTLD_NOW: c_int = 2;
const BUFFER_SIZE: usize = 8 << 20;
const FLUSH_FORCED: u32 = 1;
// The kinds of activity. Unlike the plain kind for kernels, this one does not serialise them.
const MEMCPY: u32 = 1;
const MEMSET: u32 = 2;
const CONCURRENT_KERNEL: u32 = 10;

#[link(name = "c")]
#[link(name = "dl")]
unsafe extern "C" {
    safe fn abort() -> !;
    safe fn atexit(function: extern "C" fn()) -> c_int;
    safe fn malloc(size: usize) -> *mut u8;
    fn free(block: *mut u8);
    fn getenv(name: *const c_char) -> *const c_char;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn fopen(path: *const c_char, mode: *const c_char) -> *mut c_void;
    fn fprintf(file: *mut c_void, format: *const c_char, ...) -> c_int;
    fn fflush(file: *mut c_void) -> c_int;
    fn strsep(text: *mut *mut c_char, separators: *const c_char) -> *mut c_char;
    fn strdup(text: *const c_char) -> *mut c_char;
}

/// The start of `CUpti_ActivityKernel4` and its successors, which only add fields at the end.
#[repr(C)]
struct Kernel {
    _configuration: [u32; 4],
    start: u64,
    end: u64,
    _geometry: [u32; 15],
    correlation: u32,
    _grid: u64,
    name: *const c_char,
    _launch: [u64; 4],
    graph_node: u64,
}

/// The start of `CUpti_ActivityMemcpy3` and `CUpti_ActivityMemset2`, and of their successors.
#[repr(C)]
struct Transfer {
    _configuration: [u32; 2],
    bytes: u64,
    start: u64,
    end: u64,
    _stream: [u32; 3],
    correlation: u32,
    _flags: [u64; 2],
    graph_node: u64,
}

type Requested = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
type Completed = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

/// CUPTI's functions, which all return 0 on success.
#[derive(Clone, Copy)]
struct Cupti {
    register_callbacks: unsafe extern "C" fn(Requested, Completed) -> u32,
    enable: unsafe extern "C" fn(u32) -> u32,
    next_record: unsafe extern "C" fn(*mut u8, usize, *mut *const u32) -> u32,
    dropped_records: unsafe extern "C" fn(*mut c_void, u32, *mut usize) -> u32,
    flush_all: unsafe extern "C" fn(u32) -> u32,
    describe: unsafe extern "C" fn(u32, *mut *const c_char) -> u32,
}

// Both are set once, before any callback is registered.
static mut CUPTI: Option<Cupti> = None;
static mut OUTPUT: *mut c_void = null_mut();

impl Cupti {
    /// The first library that loads. `candidates` has one path on each line.
    unsafe fn load(mut candidates: *mut c_char) -> Option<Self> {
        while !candidates.is_null() {
            // SAFETY: the caller gives a C string that may be changed.
            let library = unsafe { dlopen(strsep(&mut candidates, c"\n".as_ptr()), RTLD_NOW) };
            if !library.is_null() {
                // SAFETY: each field has the type that CUPTI's headers give the function.
                return unsafe {
                    Some(Self {
                        register_callbacks: function(library, c"cuptiActivityRegisterCallbacks")?,
                        enable: function(library, c"cuptiActivityEnable")?,
                        next_record: function(library, c"cuptiActivityGetNextRecord")?,
                        dropped_records: function(library, c"cuptiActivityGetNumDroppedRecords")?,
                        flush_all: function(library, c"cuptiActivityFlushAll")?,
                        describe: function(library, c"cuptiGetResultString")?,
                    })
                };
            }
        }
        None
    }

    /// Whether a call succeeded. If not, the output says why.
    unsafe fn check(self, status: u32) -> bool {
        if status != 0 {
            let mut name = c"an unknown error".as_ptr();
            // SAFETY: CUPTI's names are static strings, and the output is open.
            unsafe {
                (self.describe)(status, &mut name);
                fprintf(OUTPUT, c"error %s\n".as_ptr(), name);
            }
        }
        status == 0
    }
}

unsafe fn function<F>(library: *mut c_void, name: &CStr) -> Option<F> {
    // SAFETY: the caller gives a loaded library, and the function's type as `F`.
    unsafe {
        let address = dlsym(library, name.as_ptr());
        (!address.is_null()).then(|| transmute_copy(&address))
    }
}

/// The driver calls this once, as it starts.
#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjection() -> c_int {
    // SAFETY: no other thread of this library runs yet, and every pointer is checked or a literal.
    unsafe {
        let path = getenv(c"HALSCOPE_CUPTI_RECORDS".as_ptr());
        let candidates = getenv(c"HALSCOPE_CUPTI_CANDIDATES".as_ptr());
        if path.is_null() || candidates.is_null() {
            return 1;
        }
        OUTPUT = fopen(path, c"w".as_ptr());
        if OUTPUT.is_null() {
            return 1;
        }
        let Some(cupti) = Cupti::load(strdup(candidates)) else {
            fprintf(OUTPUT, c"missing\n".as_ptr());
            return 1;
        };
        CUPTI = Some(cupti);
        // IREE unloads the driver before it exits, but the last flush still needs it.
        dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW);
        let kinds = [CONCURRENT_KERNEL, MEMCPY, MEMSET];
        if cupti.check((cupti.register_callbacks)(requested, completed))
            && kinds.iter().all(|&kind| cupti.check((cupti.enable)(kind)))
        {
            atexit(finish);
        }
    }
    1
}

unsafe extern "C" fn requested(buffer: *mut *mut u8, size: *mut usize, max_records: *mut usize) {
    // SAFETY: CUPTI gives three places to write to. It takes a null buffer as a refusal.
    unsafe { (*buffer, *size, *max_records) = (malloc(BUFFER_SIZE), BUFFER_SIZE, 0) }
}

unsafe extern "C" fn completed(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    _size: usize,
    filled: usize,
) {
    // SAFETY: the buffer is one of `requested`'s, and CUPTI finds the records in it.
    unsafe {
        let Some(cupti) = CUPTI else { return };
        let mut record = core::ptr::null();
        while (cupti.next_record)(buffer, filled, &mut record) == 0 {
            write(record);
        }
        let mut dropped = 0;
        if (cupti.dropped_records)(context, stream, &mut dropped) == 0 && dropped > 0 {
            fprintf(OUTPUT, c"error %zu dropped records\n".as_ptr(), dropped);
        }
        free(buffer);
    }
}

unsafe fn write(record: *const u32) {
    // SAFETY: a record starts with its kind, which gives its layout, and is aligned to 8 bytes.
    unsafe {
        match *record {
            CONCURRENT_KERNEL => {
                let k = &*record.cast::<Kernel>();
                let name = if k.name.is_null() {
                    c"?".as_ptr()
                } else {
                    k.name
                };
                let format = c"kernel %u %llu %llu %llu %s\n".as_ptr();
                fprintf(
                    OUTPUT,
                    format,
                    k.correlation,
                    k.graph_node,
                    k.start,
                    k.end,
                    name,
                );
            }
            MEMCPY | MEMSET => {
                let t = &*record.cast::<Transfer>();
                let format = c"transfer %u %llu %llu %llu %llu\n".as_ptr();
                fprintf(
                    OUTPUT,
                    format,
                    t.correlation,
                    t.graph_node,
                    t.start,
                    t.end,
                    t.bytes,
                );
            }
            _ => {}
        }
    }
}

extern "C" fn finish() {
    // SAFETY: this is registered only once both statics are set.
    unsafe {
        if let Some(cupti) = CUPTI
            && cupti.check((cupti.flush_all)(FLUSH_FORCED))
        {
            fprintf(OUTPUT, c"end\n".as_ptr());
        }
        fflush(OUTPUT);
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    abort()
}
