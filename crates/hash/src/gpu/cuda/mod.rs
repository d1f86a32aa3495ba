//! NVIDIA GPUs through the driver alone, which is loaded at run time and compiles the PTX.

mod context;
mod stream;

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdeviceptr, CUpointer_attribute as Attribute, CUresult};
use cudarc::driver::{DriverError, result};

use self::context::Context;
use self::stream::Stream;
use super::driver::{Driver, Kernel};
use crate::cpu::BLOCK_LEN;
use crate::os::Pages;
use crate::{Backend, DIGEST_LEN, Device, DeviceSlice, Error, Variant};

const PTX: &str = concat!(include_str!("../../../kernels/blake2b.ptx"), "\0");
/// The compute capability that the PTX is written for.
const MIN_CAPABILITY: (u32, u32) = (6, 1);

pub(super) struct Cuda {
    context: Arc<Context>,
    module: sys::CUmodule,
    kernels: HashMap<&'static str, sys::CUfunction>,
    device: Device,
    capability: (u32, u32),
}

// SAFETY: the driver's handles may be used from any thread that has entered their context.
unsafe impl Send for Cuda {}
// SAFETY: as for `Send`.
unsafe impl Sync for Cuda {}

impl Cuda {
    /// What the driver knows of an address.
    ///
    /// # Safety
    ///
    /// `T` must be the type of the attribute.
    unsafe fn attribute<T: Default>(&self, which: Attribute, address: usize) -> Option<T> {
        let (_entered, mut value) = (self.context.enter().ok()?, T::default());
        // SAFETY: the caller's promise. The address is only looked up.
        let found =
            unsafe { sys::cuPointerGetAttribute((&raw mut value).cast(), which, address as u64) };
        found.result().ok().map(|()| value)
    }
}

fn retain_context(index: usize) -> Result<Context, String> {
    // SAFETY: this loads NVIDIA's library, which is trusted to initialise itself soundly.
    if !unsafe { sys::is_culib_present() } {
        return Err("NVIDIA's driver (libcuda.so.1) was not found".to_owned());
    }
    let count = result::init().and_then(|()| result::device::get_count());
    let count = count.map_err(describe)?;
    let ordinal = i32::try_from(index).ok().filter(|&ordinal| ordinal < count);
    let ordinal = ordinal.ok_or_else(|| format!("there is no GPU {index} among {count}"))?;
    Context::retain(ordinal).map_err(describe)
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if let Ok(_entered) = self.context.enter() {
            // SAFETY: every queue holds this value, so none is left to run a kernel.
            let _ = unsafe { result::module::unload(self.module) };
        }
    }
}

impl Driver for Cuda {
    type Memory = Memory;
    type Queue = Stream;

    const BACKEND: Backend = Backend::Cuda;
    /// Kernels count records with 32 bits.
    const MAX_BYTES_PER_LAUNCH: usize = BLOCK_LEN << 30;
    const VARIANTS: &[Variant] = &[
        Variant::V1,
        Variant::V2,
        Variant::V3,
        Variant::V4,
        Variant::V5,
    ];

    fn open(index: usize) -> Result<Self, Error> {
        let unavailable = |reason| Error::Unavailable {
            backend: Backend::Cuda,
            reason,
        };
        let context = Arc::new(retain_context(index).map_err(unavailable)?);
        let (device, capability) = context.query().map_err(failed("query the CUDA device"))?;
        if capability < MIN_CAPABILITY {
            let ((major, minor), name) = (MIN_CAPABILITY, device.name);
            return Err(unavailable(format!(
                "{name} is older than compute capability {major}.{minor}"
            )));
        }

        let _entered = context.enter()?;
        // SAFETY: the PTX ends in a NUL.
        let module = unsafe { result::module::load_data(PTX.as_ptr().cast()) };
        let mut cuda = Self {
            module: module.map_err(failed("compile the CUDA kernels"))?,
            kernels: HashMap::new(),
            context: Arc::clone(&context),
            device,
            capability,
        };
        for name in Kernel::names::<Self>() {
            let symbol = CString::new(name).expect("the names have no NUL");
            // SAFETY: the module is loaded.
            let kernel = unsafe { result::module::get_function(cuda.module, symbol) };
            cuda.kernels
                .insert(name, kernel.map_err(failed("find a CUDA kernel"))?);
        }
        Ok(cuda)
    }

    fn device(&self) -> &Device {
        &self.device
    }

    fn default_variant(&self) -> Variant {
        // Before Volta, a 32-bit multiply takes several instructions.
        if self.capability >= (7, 0) {
            Variant::V5
        } else {
            Variant::V2
        }
    }

    fn queue(this: &Arc<Self>) -> Result<Stream, Error> {
        Stream::new(this)
    }

    fn allocate(&self, len: usize) -> Result<Memory, Error> {
        let _entered = self.context.enter()?;
        // SAFETY: the memory is freed once, by `Memory`, and written before it is read.
        let address = unsafe { result::malloc_sync(len) };
        Ok(Memory {
            address: address.map_err(exhausted("allocate CUDA memory", len))?,
            kind: Kind::Allocated,
            context: Arc::clone(&self.context),
        })
    }

    fn map(&self, pages: Arc<Pages>) -> Result<Memory, Error> {
        let _entered = self.context.enter()?;
        let (host, len) = (pages.bytes().cast::<c_void>(), pages.bytes().len());
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: these are whole pages, which `Memory` keeps until it has unpinned them.
        unsafe { sys::cuMemHostRegister_v2(host.as_ptr(), len, flags) }
            .result()
            .map_err(exhausted("pin memory for CUDA", len))?;
        let mut memory = Memory {
            address: 0,
            kind: Kind::Pinned(pages),
            context: Arc::clone(&self.context),
        };
        // SAFETY: the pages were just registered as mapped.
        unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut memory.address, host.as_ptr(), 0) }
            .result()
            .map_err(failed("map memory for CUDA"))?;
        Ok(memory)
    }

    fn handle(memory: &Memory) -> usize {
        memory.address as usize
    }

    fn locate(&self, slice: &DeviceSlice<'_>) -> Result<usize, String> {
        let gpu_of = |offset: usize| {
            let address = slice
                .memory
                .checked_add(slice.offset)?
                .checked_add(offset)?;
            let which = Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
            // SAFETY: an ordinal is an int.
            usize::try_from(unsafe { self.attribute::<i32>(which, address) }?).ok()
        };
        // A kernel that faults takes the owner's context with it, so both ends are looked up.
        match (gpu_of(0), gpu_of(slice.len - 1)) {
            (None, _) => Err("CUDA knows no memory at its address".to_owned()),
            (Some(first), Some(last)) if first == last => Ok(first),
            _ => Err("it runs past the end of its allocation".to_owned()),
        }
    }

    fn borrow(&self, slice: &DeviceSlice<'_>) -> Result<(Memory, usize), String> {
        let which = Attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        // SAFETY: the attribute is the address as this context's kernels see it.
        let address = unsafe { self.attribute::<CUdeviceptr>(which, slice.memory + slice.offset) };
        let address = address.ok_or("its device's primary context cannot reach it")?;
        let offset = address % DIGEST_LEN as u64;
        let memory = Memory {
            address: address - offset,
            kind: Kind::Borrowed,
            context: Arc::clone(&self.context),
        };
        Ok((memory, offset as usize))
    }

    unsafe fn wait_for_stream(&self, stream: usize) -> Result<(), Error> {
        // The handles of the default streams mean those of the current context.
        let _entered = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { result::stream::synchronize(stream as sys::CUstream) }
            .map_err(failed("wait for the CUDA stream that writes the input"))
    }
}

pub(super) struct Memory {
    address: CUdeviceptr,
    kind: Kind,
    context: Arc<Context>,
}

enum Kind {
    Allocated,
    /// Pages of the host.
    Pinned(Arc<Pages>),
    /// Someone else's to free.
    Borrowed,
}

impl Drop for Memory {
    fn drop(&mut self) {
        if matches!(self.kind, Kind::Borrowed) {
            return;
        }
        // A failure here means that the context is lost, and its memory with it.
        let Ok(_entered) = self.context.enter() else {
            return;
        };
        // SAFETY: this value owns the allocation or the pinning, and no queued work outlives it.
        let _ = unsafe {
            match &self.kind {
                Kind::Pinned(pages) => {
                    sys::cuMemHostUnregister(pages.bytes().cast().as_ptr()).result()
                }
                _ => result::free_sync(self.address),
            }
        };
    }
}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

fn failed(action: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| Error::system(action, describe(error))
}

fn exhausted(action: &'static str, bytes: usize) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory { bytes },
        _ => failed(action)(error),
    }
}
