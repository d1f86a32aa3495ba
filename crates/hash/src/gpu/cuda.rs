//! NVIDIA GPUs through the driver alone, which is loaded at run time and compiles the PTX.

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUdeviceptr, CUresult};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};

use super::driver::{Driver, Kernel, Launch, Place, Queue};
use crate::os::Pages;
use crate::{Backend, Device, Error, Variant};

const PTX: &str = concat!(include_str!("../../kernels/blake2b.ptx"), "\0");
/// The compute capability that the PTX is written for.
const OLDEST: (i32, i32) = (6, 1);

pub(super) struct Cuda {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
    kernels: HashMap<&'static str, sys::CUfunction>,
    device: Device,
    capability: (i32, i32),
}

// SAFETY: the driver's handles may be used from any thread that has bound their context.
unsafe impl Send for Cuda {}
// SAFETY: as for `Send`.
unsafe impl Sync for Cuda {}

impl Cuda {
    pub(super) fn open() -> Result<Self, Error> {
        let unavailable = |reason| Error::Unavailable {
            backend: Backend::Cuda,
            reason,
        };
        // SAFETY: this loads NVIDIA's library, which is trusted to initialise itself soundly.
        if !unsafe { sys::is_culib_present() } {
            return Err(unavailable(
                "NVIDIA's driver (libcuda.so.1) was not found".to_owned(),
            ));
        }
        let context = CudaContext::new(0).map_err(|error| unavailable(describe(error)))?;
        let (device, capability) = query(&context).map_err(failed("query the CUDA device"))?;
        if capability < OLDEST {
            let ((major, minor), name) = (OLDEST, device.name);
            return Err(unavailable(format!(
                "{name} is older than compute capability {major}.{minor}"
            )));
        }

        // SAFETY: the PTX ends in a NUL, and the new context is bound to this thread.
        let module = unsafe { result::module::load_data(PTX.as_ptr().cast()) };
        let mut cuda = Self {
            module: module.map_err(failed("compile the CUDA kernels"))?,
            kernels: HashMap::new(),
            context,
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

    fn bind(&self) -> Result<(), Error> {
        bind(&self.context).map_err(failed("use the CUDA device"))
    }
}

/// Makes the context this thread's. cudarc's own calls first return any error left from an earlier
/// one, which would skip a wait or an unpinning.
fn bind(context: &CudaContext) -> Result<(), DriverError> {
    // SAFETY: the borrow keeps the context alive.
    unsafe { result::ctx::set_current(context.cu_ctx()) }
}

fn query(context: &CudaContext) -> Result<(Device, (i32, i32)), DriverError> {
    let get = |attribute| context.attribute(attribute).map(i32::cast_unsigned);
    let device = Device {
        name: context.name()?,
        execution_width: get(Attribute::CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
        max_width: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?),
        cores: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?),
    };
    Ok((device, context.compute_capability()?))
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if self.bind().is_ok() {
            // SAFETY: every queue holds this value, so none is left to run a kernel.
            let _ = unsafe { result::module::unload(self.module) };
        }
    }
}

impl Driver for Cuda {
    type Memory = Memory;
    type Queue = Stream;

    const VARIANTS: &[Variant] = &[
        Variant::V1,
        Variant::V2,
        Variant::V3,
        Variant::V4,
        Variant::V5,
    ];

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
        Ok(Stream {
            stream: this
                .context
                .new_stream()
                .map_err(failed("make a CUDA stream"))?,
            cuda: Arc::clone(this),
        })
    }

    fn allocate(&self, len: usize) -> Result<Memory, Error> {
        self.bind()?;
        // SAFETY: the memory is freed once, by `Memory`, and written before it is read.
        let address = unsafe { result::malloc_sync(len) };
        Ok(Memory {
            address: address.map_err(exhausted("allocate CUDA memory", len))?,
            pinned: None,
            context: Arc::clone(&self.context),
        })
    }

    fn map(&self, pages: Arc<Pages>) -> Result<Memory, Error> {
        self.bind()?;
        let (host, len) = (pages.bytes().cast::<c_void>(), pages.bytes().len());
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: these are whole pages, which `Memory` keeps until it has unpinned them.
        unsafe { sys::cuMemHostRegister_v2(host.as_ptr(), len, flags) }
            .result()
            .map_err(exhausted("pin memory for CUDA", len))?;
        let mut memory = Memory {
            address: 0,
            pinned: Some(pages),
            context: Arc::clone(&self.context),
        };
        // SAFETY: the pages were just registered as mapped.
        unsafe { sys::cuMemHostGetDevicePointer_v2(&raw mut memory.address, host.as_ptr(), 0) }
            .result()
            .map_err(failed("map memory for CUDA"))?;
        Ok(memory)
    }
}

/// An allocation on the device, or pinned pages of the host.
pub(super) struct Memory {
    address: CUdeviceptr,
    pinned: Option<Arc<Pages>>,
    context: Arc<CudaContext>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        // A failure here means that the context is lost, and its memory with it.
        // SAFETY: this value owns the allocation or the pinning, and no queued work outlives it.
        let _ = bind(&self.context).and_then(|()| unsafe {
            match &self.pinned {
                Some(pages) => sys::cuMemHostUnregister(pages.bytes().cast().as_ptr()).result(),
                None => result::free_sync(self.address),
            }
        });
    }
}

pub(super) struct Stream {
    stream: Arc<CudaStream>,
    cuda: Arc<Cuda>,
}

impl Stream {
    /// The raw stream, ready for use on this thread.
    fn raw(&self) -> Result<sys::CUstream, Error> {
        self.cuda.bind().map(|()| self.stream.cu_stream())
    }
}

impl Queue for Stream {
    type Memory = Memory;

    unsafe fn upload(&mut self, from: &[u8], to: &Memory) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_htod_async(to.address, from, self.raw()?) }
            .map_err(failed("copy to the CUDA device"))
    }

    unsafe fn download(&mut self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_dtoh_async(to, from.address, self.raw()?) }
            .map_err(failed("copy from the CUDA device"))
    }

    unsafe fn fill(&mut self, memory: &Memory, len: usize, byte: u8) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(memory.address, byte, len, self.raw()?) }
            .map_err(failed("fill CUDA memory"))
    }

    unsafe fn launch(&mut self, launch: Launch<'_, Memory>) -> Result<(), Error> {
        let address = |place: &Place<'_, Memory>| place.memory.address + place.offset as u64;
        let mut arguments = [
            address(&launch.input),
            address(&launch.output),
            launch.count as u64,
            match launch.kernel {
                Kernel::Messages { in_host_memory, .. } => in_host_memory.into(),
                Kernel::Records { len } => len as u64,
            },
        ];
        let mut arguments = arguments
            .each_mut()
            .map(|argument| std::ptr::from_mut(argument).cast());
        let kernel = self.cuda.kernels[launch.kernel.name()];
        let (grid, block) = ((launch.groups() as u32, 1, 1), (launch.width, 1, 1));
        // SAFETY: every kernel takes these four 64-bit arguments, and touches only `count` records
        // and digests, for which the caller vouches.
        unsafe { result::launch_kernel(kernel, grid, block, 0, self.raw()?, &mut arguments) }
            .map_err(failed("launch a CUDA kernel"))
    }

    fn wait(&mut self) -> Result<(), Error> {
        // SAFETY: `self` owns the stream.
        unsafe { result::stream::synchronize(self.raw()?) }
            .map_err(failed("finish the work on the CUDA device"))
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
