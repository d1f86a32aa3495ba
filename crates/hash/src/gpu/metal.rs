//! Apple GPUs through Metal, which compiles the kernels from source when the back end starts.
//!
//! Every buffer is in shared storage: with unified memory, that is the device's own.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use block2::RcBlock;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::{
    MTLBuffer, MTLCommandBuffer, MTLCommandBufferStatus, MTLCommandEncoder, MTLCommandQueue,
    MTLComputeCommandEncoder, MTLComputePipelineState, MTLCreateSystemDefaultDevice, MTLDevice,
    MTLLibrary, MTLResourceOptions, MTLSize,
};

use super::driver::{Driver, Kernel, Launch, Queue};
use crate::buffer::check_spare_memory;
use crate::os::Pages;
use crate::{Backend, Device, Error, Variant};

// Without it, a command-line program has no default device.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

type Object<P> = Retained<ProtocolObject<P>>;

const STORAGE: MTLResourceOptions = MTLResourceOptions::StorageModeShared;

pub(super) struct Metal {
    gpu: Object<dyn MTLDevice>,
    kernels: HashMap<&'static str, Object<dyn MTLComputePipelineState>>,
    device: Device,
}

impl Metal {
    pub(super) fn open() -> Result<Self, Error> {
        autoreleasepool(|_| {
            let gpu = MTLCreateSystemDefaultDevice().ok_or_else(|| Error::Unavailable {
                backend: Backend::Metal,
                reason: "this Mac has no Metal device".to_owned(),
            })?;
            let kernels = compile(&gpu)?;
            // A kernel that needs many registers gets smaller groups than the device's largest.
            let widths = kernels
                .values()
                .map(|kernel| kernel.maxTotalThreadsPerThreadgroup());
            let device = Device {
                name: gpu.name().to_string(),
                execution_width: kernels[Kernel::RECORDS].threadExecutionWidth() as u32,
                max_width: widths.min().map(|width| width as u32),
                cores: None,
            };
            Ok(Self {
                gpu,
                kernels,
                device,
            })
        })
    }

    /// Wraps what `make` gives, if a buffer of `len` bytes is possible at all.
    fn buffer(
        &self,
        len: usize,
        make: impl FnOnce() -> Option<Object<dyn MTLBuffer>>,
    ) -> Result<Memory, Error> {
        let buffer = (len <= self.gpu.maxBufferLength()).then(make).flatten();
        buffer.map(Memory).ok_or(Error::OutOfMemory { bytes: len })
    }
}

fn compile(
    gpu: &ProtocolObject<dyn MTLDevice>,
) -> Result<HashMap<&'static str, Object<dyn MTLComputePipelineState>>, Error> {
    const ACTION: &str = "compile the Metal kernels";
    let source = include_str!("../../kernels/blake2b.metal").replace(
        "#include \"blake2b.h\"",
        include_str!("../../kernels/blake2b.h"),
    );
    let library = gpu
        .newLibraryWithSource_options_error(&NSString::from_str(&source), None)
        .map_err(|error| Error::system(ACTION, error))?;
    let kernels = Kernel::names::<Metal>().map(|name| {
        let function = library
            .newFunctionWithName(&NSString::from_str(name))
            .ok_or_else(|| Error::system(ACTION, format!("{name} is missing")))?;
        let kernel = gpu.newComputePipelineStateWithFunction_error(&function);
        Ok((name, kernel.map_err(|error| Error::system(ACTION, error))?))
    });
    kernels.collect()
}

impl Driver for Metal {
    type Memory = Memory;
    type Queue = Commands;

    const VARIANTS: &[Variant] = &[Variant::V1, Variant::V2, Variant::V3, Variant::V4];
    /// Few enough that macOS, which ends commands that hold up the display, lets each finish.
    const MOST_PER_LAUNCH: usize = 1 << 24;

    fn device(&self) -> &Device {
        &self.device
    }

    fn default_variant(&self) -> Variant {
        // Not measured. Apple's GPUs have no 64-bit shifter, which only this variant avoids.
        Variant::V4
    }

    fn queue(this: &Arc<Self>) -> Result<Commands, Error> {
        let queue = this.gpu.newCommandQueue();
        Ok(Commands {
            queue: queue.ok_or_else(|| refused("make a Metal queue"))?,
            running: Vec::new(),
            metal: Arc::clone(this),
        })
    }

    fn allocate(&self, len: usize) -> Result<Memory, Error> {
        check_spare_memory(len)?;
        self.buffer(len, || self.gpu.newBufferWithLength_options(len, STORAGE))
    }

    fn map(&self, pages: Arc<Pages>) -> Result<Memory, Error> {
        let (start, len) = (pages.bytes().cast(), pages.bytes().len());
        // Metal may hold a buffer a little longer than we do, and this block for as long.
        let keeper = RcBlock::new(move |_: NonNull<c_void>, _: usize| _ = &pages);
        // SAFETY: these are whole pages, which the block keeps, and any thread may drop it.
        self.buffer(len, || unsafe {
            self.gpu
                .newBufferWithBytesNoCopy_length_options_deallocator(
                    start,
                    len,
                    STORAGE,
                    Some(&keeper),
                )
        })
    }
}

pub(super) struct Memory(Object<dyn MTLBuffer>);

// SAFETY: the object never changes, and `Queue`'s contract orders every access to its contents.
unsafe impl Send for Memory {}
// SAFETY: as for `Send`.
unsafe impl Sync for Memory {}

impl Memory {
    fn contents(&self) -> *mut u8 {
        self.0.contents().cast().as_ptr()
    }
}

pub(super) struct Commands {
    queue: Object<dyn MTLCommandQueue>,
    /// Committed, and not yet waited for.
    running: Vec<Object<dyn MTLCommandBuffer>>,
    metal: Arc<Metal>,
}

// SAFETY: a command buffer may be used by one thread at a time, which `&mut self` ensures.
unsafe impl Send for Commands {}

/// The CPU makes the copies, after waiting for the kernels that were queued before them.
impl Queue for Commands {
    type Memory = Memory;

    unsafe fn upload(&mut self, from: &[u8], to: &Memory) -> Result<(), Error> {
        self.wait()?;
        // SAFETY: the caller promises that the bytes fit, and no kernel is using them.
        unsafe { ptr::copy_nonoverlapping(from.as_ptr(), to.contents(), from.len()) };
        Ok(())
    }

    unsafe fn download(&mut self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        self.wait()?;
        // SAFETY: as for `upload`.
        unsafe { ptr::copy_nonoverlapping(from.contents(), to.as_mut_ptr(), to.len()) };
        Ok(())
    }

    unsafe fn fill(&mut self, memory: &Memory, len: usize, byte: u8) -> Result<(), Error> {
        self.wait()?;
        // SAFETY: as for `upload`.
        unsafe { memory.contents().write_bytes(byte, len) };
        Ok(())
    }

    unsafe fn launch(&mut self, launch: Launch<'_, Memory>) -> Result<(), Error> {
        // The pool lets go of the encoder, and so of the buffers, before their pages are freed.
        autoreleasepool(|_| {
            let commands = self
                .queue
                .commandBuffer()
                .ok_or_else(|| refused("make a Metal command buffer"))?;
            let encoder = commands
                .computeCommandEncoder()
                .ok_or_else(|| refused("make a Metal encoder"))?;
            encoder.setComputePipelineState(&self.metal.kernels[launch.kernel.name()]);
            let (count, len) = (launch.count as u32, launch.kernel.record_len() as u64);
            // SAFETY: these are the arguments that the kernels declare, and Metal copies the two
            // numbers. The caller vouches for `count` records and digests at the two places.
            unsafe {
                encoder.setBuffer_offset_atIndex(
                    Some(&launch.input.memory.0),
                    launch.input.offset,
                    0,
                );
                encoder.setBuffer_offset_atIndex(
                    Some(&launch.output.memory.0),
                    launch.output.offset,
                    1,
                );
                encoder.setBytes_length_atIndex(NonNull::from(&count).cast(), size_of::<u32>(), 2);
                encoder.setBytes_length_atIndex(NonNull::from(&len).cast(), size_of::<u64>(), 3);
            }
            let row = |width| MTLSize {
                width,
                height: 1,
                depth: 1,
            };
            encoder.dispatchThreadgroups_threadsPerThreadgroup(
                row(launch.groups()),
                row(launch.width as usize),
            );
            encoder.endEncoding();
            commands.commit();
            self.running.push(commands);
            Ok(())
        })
    }

    fn wait(&mut self) -> Result<(), Error> {
        autoreleasepool(|_| {
            let outcomes = self.running.drain(..).map(|commands| {
                commands.waitUntilCompleted();
                if commands.status() == MTLCommandBufferStatus::Completed {
                    return Ok(());
                }
                const ACTION: &str = "run a Metal kernel";
                Err(commands
                    .error()
                    .map_or_else(|| refused(ACTION), |error| Error::system(ACTION, error)))
            });
            // Every one is waited for, even after a failure.
            outcomes.fold(Ok(()), Result::and)
        })
    }
}

fn refused(action: &'static str) -> Error {
    Error::system(action, "Metal gave no reason")
}
