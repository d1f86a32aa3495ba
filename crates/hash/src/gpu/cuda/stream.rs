//! Copies and launches on a CUDA stream of our own.

use std::sync::Arc;

use cudarc::driver::result::{self, stream::StreamKind};
use cudarc::driver::sys;

use super::{Cuda, Memory, failed};
use crate::Error;
use crate::gpu::driver::{BLOCK_KERNEL_WIDTH, Driver, Kernel, Launch, LeafRun, Place, Queue};

/// A table of runs is allocated this large at once, since growing it frees the old one, and freeing
/// memory waits for the whole device.
const MIN_TABLE_LEN: usize = 64 << 10;

pub(in crate::gpu) struct Stream {
    raw: sys::CUstream,
    /// The runs of the last launch of leaves, kept while they may still be being copied.
    runs: Vec<LeafRun>,
    /// Room for them on the device, and its length.
    table: Option<(Memory, usize)>,
    cuda: Arc<Cuda>,
}

// SAFETY: a stream may be used from any thread that has entered its context.
unsafe impl Send for Stream {}

impl Stream {
    pub(super) fn new(cuda: &Arc<Cuda>) -> Result<Self, Error> {
        let _entered = cuda.context.enter()?;
        let raw = result::stream::create(StreamKind::NonBlocking);
        Ok(Self {
            raw: raw.map_err(failed("make a CUDA stream"))?,
            runs: Vec::new(),
            table: None,
            cuda: Arc::clone(cuda),
        })
    }

    /// Queues a copy of `self.runs` to the device, and returns its address. The stream is idle.
    fn upload_runs(&mut self) -> Result<u64, Error> {
        let len = size_of_val(&self.runs[..]);
        let (table, _) = match self.table.take().filter(|&(_, room)| room >= len) {
            Some(table) => self.table.insert(table),
            None => {
                let room = len.next_power_of_two().max(MIN_TABLE_LEN);
                self.table.insert((self.cuda.allocate(room)?, room))
            }
        };
        let _entered = self.cuda.context.enter()?;
        // SAFETY: the runs fit, and change only after a wait.
        unsafe { result::memcpy_htod_async(table.address, &self.runs, self.raw) }
            .map_err(failed("copy to the CUDA device"))?;
        Ok(table.address)
    }

    /// Every kernel takes four 64-bit arguments.
    ///
    /// # Safety
    ///
    /// The arguments must name memory that the kernel may use.
    unsafe fn start(
        &self,
        name: &str,
        groups: usize,
        width: u32,
        mut arguments: [u64; 4],
    ) -> Result<(), Error> {
        let mut arguments = arguments
            .each_mut()
            .map(|argument| std::ptr::from_mut(argument).cast());
        let (kernel, grid, block) = (
            self.cuda.kernels[name],
            (groups as u32, 1, 1),
            (width, 1, 1),
        );
        let _entered = self.cuda.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { result::launch_kernel(kernel, grid, block, 0, self.raw, &mut arguments) }
            .map_err(failed("launch a CUDA kernel"))
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Ok(_entered) = self.cuda.context.enter() {
            // SAFETY: `self` owns the stream.
            let _ = unsafe { result::stream::destroy(self.raw) };
        }
    }
}

fn address(place: &Place<'_, Memory>) -> u64 {
    place.memory.address + place.offset as u64
}

impl Queue for Stream {
    type Memory = Memory;

    unsafe fn upload(&mut self, from: &[u8], to: &Memory) -> Result<(), Error> {
        let _entered = self.cuda.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_htod_async(to.address, from, self.raw) }
            .map_err(failed("copy to the CUDA device"))
    }

    unsafe fn download(&mut self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        let _entered = self.cuda.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_dtoh_async(to, from.address, self.raw) }
            .map_err(failed("copy from the CUDA device"))
    }

    unsafe fn fill(&mut self, memory: &Memory, len: usize, byte: u8) -> Result<(), Error> {
        let _entered = self.cuda.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(memory.address, byte, len, self.raw) }
            .map_err(failed("fill CUDA memory"))
    }

    unsafe fn launch(&mut self, launch: Launch<'_, Memory>) -> Result<(), Error> {
        let arguments = [
            address(&launch.input),
            address(&launch.output),
            launch.count as u64,
            match launch.kernel {
                Kernel::Messages { in_host_memory, .. } => in_host_memory.into(),
                Kernel::Records { len } => len as u64,
            },
        ];
        let name = launch.kernel.name();
        // SAFETY: the kernel touches only `count` records and digests, for which the caller vouches.
        unsafe { self.start(name, launch.groups(), launch.width, arguments) }
    }

    unsafe fn launch_leaves(
        &mut self,
        runs: &[(&Memory, LeafRun)],
        digests: &Memory,
    ) -> Result<(), Error> {
        self.wait()?;
        self.runs.clear();
        self.runs.extend(runs.iter().map(|(memory, run)| LeafRun {
            start: memory.address + run.start,
            ..*run
        }));
        let count: usize = self.runs.iter().map(LeafRun::leaves).sum();
        let table = self.upload_runs()?;
        let arguments = [table, digests.address, count as u64, runs.len() as u64];
        let groups = count.div_ceil(BLOCK_KERNEL_WIDTH as usize);
        // SAFETY: the table is ours, and the caller vouches for the runs and their digests.
        unsafe { self.start(Kernel::LEAVES, groups, BLOCK_KERNEL_WIDTH, arguments) }
    }

    fn wait(&mut self) -> Result<(), Error> {
        let _entered = self.cuda.context.enter()?;
        // SAFETY: `self` owns the stream.
        unsafe { result::stream::synchronize(self.raw) }
            .map_err(failed("finish the work on the CUDA device"))
    }
}
