//! Apple GPUs through Metal, which compiles the kernels from source when the back end starts.
//!
//! Every buffer is in shared storage: with unified memory, that is the device's own.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use block2::RcBlock;
use objc2::Message;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::{
    MTLBuffer, MTLCommandBuffer, MTLCommandBufferStatus, MTLCommandEncoder, MTLCommandQueue,
    MTLCompileOptions, MTLComputeCommandEncoder, MTLComputePipelineState,
    MTLCreateSystemDefaultDevice, MTLDevice, MTLDispatchType, MTLLanguageVersion, MTLLibrary,
    MTLResource, MTLResourceOptions, MTLSize,
};

use super::driver::{BLOCK_KERNEL_WIDTH, Driver, Kernel, Launch, LeafRun, Queue};
use crate::buffer::check_spare_memory;
use crate::os::Pages;
use crate::{Backend, Device, DeviceSlice, Error, Variant};

// Without it, a command-line program has no default device.
#[link(name = "CoreGraphics", kind = "framework")]
unsafe extern "C" {}

type Object<P> = Retained<ProtocolObject<P>>;
type Encoder = ProtocolObject<dyn MTLComputeCommandEncoder>;

const STORAGE: MTLResourceOptions = MTLResourceOptions::StorageModeShared;

pub(super) struct Metal {
    gpu: Object<dyn MTLDevice>,
    kernels: HashMap<&'static str, Object<dyn MTLComputePipelineState>>,
    device: Device,
}

impl Metal {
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
    // The default depends on the SDK that the program was linked with, and old ones have no 64-bit
    // integers in buffers. This version came with the first Apple silicon.
    let options = MTLCompileOptions::new();
    options.setLanguageVersion(MTLLanguageVersion::Version2_3);
    let library = gpu
        .newLibraryWithSource_options_error(&NSString::from_str(&source), Some(&options))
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
    const BACKEND: Backend = Backend::Metal;
    /// Little enough that macOS, which ends commands that hold up the display, lets each finish.
    const MAX_BYTES_PER_LAUNCH: usize = 256 << 20;
    /// For the same reason. One thread is expected to take up to a second for this much.
    const MAX_RECORD_LEN: usize = 8 << 20;

    fn open(index: usize) -> Result<Self, Error> {
        autoreleasepool(|_| {
            // Apple silicon has one GPU.
            let gpu = MTLCreateSystemDefaultDevice().filter(|_| index == 0);
            let gpu = gpu.ok_or_else(|| Error::Unavailable {
                backend: Backend::Metal,
                reason: format!("this Mac has no Metal device {index}"),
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
        // Metal may keep the buffer after we drop it. It keeps this block, and so the pages, as long.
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

    fn handle(memory: &Memory) -> usize {
        Retained::as_ptr(&memory.0).expose_provenance()
    }

    fn locate(&self, slice: &DeviceSlice<'_>) -> Result<usize, String> {
        let (Memory(buffer), offset) = self.borrow(slice)?;
        if buffer.device().registryID() != self.gpu.registryID() {
            return Err("its buffer is not on the default Metal device".to_owned());
        }
        match offset.checked_add(slice.len) {
            Some(end) if end <= buffer.length() => Ok(0),
            _ => Err("it runs past the end of its buffer".to_owned()),
        }
    }

    fn borrow(&self, slice: &DeviceSlice<'_>) -> Result<(Memory, usize), String> {
        let buffer = ptr::with_exposed_provenance::<ProtocolObject<dyn MTLBuffer>>(slice.memory);
        // SAFETY: whoever made the slice vouched for the object.
        let buffer = unsafe { buffer.as_ref() }.ok_or("its buffer is nil")?;
        Ok((Memory(buffer.retain()), slice.offset))
    }

    unsafe fn wait_for_stream(&self, stream: usize) -> Result<(), Error> {
        let queue = ptr::with_exposed_provenance::<ProtocolObject<dyn MTLCommandQueue>>(stream);
        autoreleasepool(|_| {
            // SAFETY: the caller's promise.
            let commands = new_commands(unsafe { &*queue })?;
            // A queue completes its commands in order, so an empty one marks the end of them all.
            commands.commit();
            wait_for(&commands)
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
        let (input, output) = (&launch.input, &launch.output);
        self.submit(launch.kernel.name(), |encoder| {
            // SAFETY: these are the arguments that the kernels declare. The caller vouches for
            // `count` records and digests at the two places.
            unsafe {
                encoder.setBuffer_offset_atIndex(Some(&output.memory.0), output.offset, 1);
                set_value(encoder, &(launch.count as u32), 2);
                if let Kernel::Records { len } = launch.kernel {
                    encoder.setBuffer_offset_atIndex(Some(&input.memory.0), 0, 0);
                    set_value(encoder, &(input.offset as u64), 3);
                    set_value(encoder, &(len as u64), 4);
                } else {
                    encoder.setBuffer_offset_atIndex(Some(&input.memory.0), input.offset, 0);
                }
            }
            dispatch(encoder, launch.groups(), launch.width);
        })
    }

    unsafe fn launch_leaves(
        &mut self,
        runs: &[(&Memory, LeafRun)],
        digests: &Memory,
    ) -> Result<(), Error> {
        self.submit(Kernel::LEAVES, |encoder| {
            for (memory, run) in runs {
                // SAFETY: these are the arguments that the kernel declares. The caller vouches for
                // the run and its digests.
                unsafe {
                    encoder.setBuffer_offset_atIndex(Some(&memory.0), 0, 0);
                    encoder.setBuffer_offset_atIndex(Some(&digests.0), 0, 1);
                    set_value(encoder, run, 2);
                }
                let groups = run.leaves().div_ceil(BLOCK_KERNEL_WIDTH as usize);
                dispatch(encoder, groups, BLOCK_KERNEL_WIDTH);
            }
        })
    }

    fn wait(&mut self) -> Result<(), Error> {
        autoreleasepool(|_| {
            let outcomes = self.running.drain(..).map(|commands| wait_for(&commands));
            // Every one is waited for, even after a failure.
            outcomes.fold(Ok(()), Result::and)
        })
    }
}

impl Commands {
    /// Commits one command, whose dispatches of the kernel may run at the same time.
    fn submit(&mut self, kernel: &str, encode: impl FnOnce(&Encoder)) -> Result<(), Error> {
        // The pool lets go of the encoder, and so of the buffers, before their pages are freed.
        autoreleasepool(|_| {
            let commands = new_commands(&self.queue)?;
            let encoder = commands
                .computeCommandEncoderWithDispatchType(MTLDispatchType::Concurrent)
                .ok_or_else(|| refused("make a Metal encoder"))?;
            encoder.setComputePipelineState(&self.metal.kernels[kernel]);
            encode(&encoder);
            encoder.endEncoding();
            commands.commit();
            self.running.push(commands);
            Ok(())
        })
    }
}

fn new_commands(
    queue: &ProtocolObject<dyn MTLCommandQueue>,
) -> Result<Object<dyn MTLCommandBuffer>, Error> {
    let commands = queue.commandBuffer();
    commands.ok_or_else(|| refused("make a Metal command buffer"))
}

/// Gives the kernel a copy of `value`.
///
/// # Safety
///
/// The kernel must declare that type at that index.
unsafe fn set_value<T>(encoder: &Encoder, value: &T, index: usize) {
    // SAFETY: the caller's promise, and the length is the value's own.
    unsafe { encoder.setBytes_length_atIndex(NonNull::from(value).cast(), size_of::<T>(), index) }
}

fn dispatch(encoder: &Encoder, groups: usize, width: u32) {
    let row = |width| MTLSize {
        width,
        height: 1,
        depth: 1,
    };
    encoder.dispatchThreadgroups_threadsPerThreadgroup(row(groups), row(width as usize));
}

fn wait_for(commands: &ProtocolObject<dyn MTLCommandBuffer>) -> Result<(), Error> {
    const ACTION: &str = "run a Metal command";
    commands.waitUntilCompleted();
    if commands.status() == MTLCommandBufferStatus::Completed {
        return Ok(());
    }
    let error = commands.error();
    Err(error.map_or_else(|| refused(ACTION), |error| Error::system(ACTION, error)))
}

fn refused(action: &'static str) -> Error {
    Error::system(action, "Metal gave no reason")
}
