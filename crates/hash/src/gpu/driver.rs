//! The little that a GPU's own API must provide.

use std::sync::Arc;

use crate::backend::Settings;
use crate::cpu::LEAF_LEN;
use crate::os::Pages;
use crate::{Backend, DIGEST_LEN, Device, DeviceSlice, Error, Variant};

/// The threads in a group of the kernels for records and leaves, which need many registers.
pub(super) const BLOCK_KERNEL_WIDTH: u32 = 128;

/// An open device with its kernels loaded.
pub(super) trait Driver: Sized + Send + Sync + 'static {
    /// Bytes that kernels can address, aligned to at least 32.
    type Memory: Send + Sync + 'static;
    type Queue: Queue<Memory = Self::Memory>;

    const BACKEND: Backend;
    const VARIANTS: &[Variant];
    /// The most input for one launch, with each record counted in whole blocks.
    const MAX_BYTES_PER_LAUNCH: usize;
    /// A record is one thread's work, and cannot be split between launches.
    const MAX_RECORD_LEN: usize = usize::MAX;

    /// Opens one of the machine's GPUs, counting from 0.
    fn open(index: usize) -> Result<Self, Error>;
    fn device(&self) -> &Device;
    fn default_variant(&self) -> Variant;
    fn queue(this: &Arc<Self>) -> Result<Self::Queue, Error>;
    /// `len` bytes of the device's own memory. `len` is not zero.
    fn allocate(&self, len: usize) -> Result<Self::Memory, Error>;
    /// A view of the host's pages, which keeps them for as long as the device knows of them.
    fn map(&self, pages: Arc<Pages>) -> Result<Self::Memory, Error>;

    /// What a [`DeviceSlice`] calls this memory.
    fn handle(memory: &Self::Memory) -> usize;
    /// The index of the GPU that holds `slice`, or the reason why none does. The slice is of this
    /// back end, and is not empty.
    fn locate(&self, slice: &DeviceSlice<'_>) -> Result<usize, String>;
    /// The memory around a slice that `locate` found on this GPU, and the slice's offset in it.
    fn borrow(&self, slice: &DeviceSlice<'_>) -> Result<(Self::Memory, usize), String>;
    /// Returns when the work that is queued on someone else's stream is done.
    ///
    /// # Safety
    ///
    /// The stream must be that of a [`DeviceSlice`] that is in use.
    unsafe fn wait_for_stream(&self, stream: usize) -> Result<(), Error>;
}

/// Work that a device does in order, and possibly after the call that queued it has returned.
///
/// # Safety
///
/// For each unsafe method: the bytes named must lie within their memory. Until `wait` has
/// returned, with or without an error, they must stay alive, and nothing outside this queue may
/// change those that are read or touch those that are written. Copies and fills take only memory
/// from [`Driver::allocate`].
pub(super) trait Queue: Send + 'static {
    type Memory;

    unsafe fn upload(&mut self, from: &[u8], to: &Self::Memory) -> Result<(), Error>;
    unsafe fn download(&mut self, from: &Self::Memory, to: &mut [u8]) -> Result<(), Error>;
    unsafe fn fill(&mut self, memory: &Self::Memory, len: usize, byte: u8) -> Result<(), Error>;
    /// The launch has at least one record, and its input is within [`Driver::MAX_BYTES_PER_LAUNCH`].
    unsafe fn launch(&mut self, launch: Launch<'_, Self::Memory>) -> Result<(), Error>;
    /// Hashes runs of leaves, each in its own memory, whose digests follow each other from the
    /// start of `digests`. No run is empty, and together they are within
    /// [`Driver::MAX_BYTES_PER_LAUNCH`].
    unsafe fn launch_leaves(
        &mut self,
        runs: &[(&Self::Memory, LeafRun)],
        digests: &Self::Memory,
    ) -> Result<(), Error>;
    fn wait(&mut self) -> Result<(), Error>;

    /// Queues work and waits for it, even if only a part could be queued.
    fn finish(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        work(self).and(self.wait())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Kernel {
    /// Hashes 32-byte messages.
    Messages {
        variant: Variant,
        #[cfg_attr(
            target_os = "macos",
            allow(dead_code, reason = "all memory is the host's")
        )]
        in_host_memory: bool,
    },
    /// Hashes records of any length.
    Records { len: usize },
}

impl Kernel {
    /// The names of the kernels for records and leaves; the others go by their variants' names.
    pub(super) const RECORDS: &str = "records";
    pub(super) const LEAVES: &str = "leaves";

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Messages { variant, .. } => variant.name(),
            Self::Records { .. } => Self::RECORDS,
        }
    }

    /// The names of all the kernels of a driver.
    pub(super) fn names<D: Driver>() -> impl Iterator<Item = &'static str> {
        D::VARIANTS
            .iter()
            .map(|variant| variant.name())
            .chain([Self::RECORDS, Self::LEAVES])
    }

    pub(super) fn record_len(self) -> usize {
        match self {
            Self::Messages { .. } => DIGEST_LEN,
            Self::Records { len } => len,
        }
    }
}

/// One run of a kernel over `count` records, in groups of `width` threads.
pub(super) struct Launch<'a, M> {
    pub kernel: Kernel,
    pub width: u32,
    pub count: usize,
    pub input: Place<'a, M>,
    pub output: Place<'a, M>,
}

impl<'a, M> Launch<'a, M> {
    /// The launch for records in the device's own memory, with digests from the start of `output`.
    pub(super) fn on_device(
        settings: &Settings,
        record_len: usize,
        count: usize,
        input: Place<'a, M>,
        output: &'a M,
    ) -> Self {
        let (kernel, width) = match record_len {
            DIGEST_LEN if input.offset.is_multiple_of(DIGEST_LEN) => {
                let kernel = Kernel::Messages {
                    variant: settings.variant,
                    in_host_memory: false,
                };
                (kernel, settings.width)
            }
            len => (Kernel::Records { len }, BLOCK_KERNEL_WIDTH),
        };
        Self {
            kernel,
            width,
            count,
            input,
            output: Place::start_of(output),
        }
    }

    pub(super) fn groups(&self) -> usize {
        let per_thread = match self.kernel {
            Kernel::Messages {
                variant: Variant::V3 | Variant::V4,
                ..
            } => 2,
            _ => 1,
        };
        self.count.div_ceil(per_thread * self.width as usize)
    }
}

pub(super) struct Place<'a, M> {
    pub memory: &'a M,
    pub offset: usize,
}

impl<'a, M> Place<'a, M> {
    pub(super) fn start_of(memory: &'a M) -> Self {
        Self { memory, offset: 0 }
    }

    pub(super) fn skip(&self, bytes: usize) -> Self {
        Self {
            memory: self.memory,
            offset: self.offset + bytes,
        }
    }
}

/// Neighbouring leaves of one tree. `kernels/blake2b.h` has the same layout.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct LeafRun {
    /// Where its bytes are in memory.
    pub start: u64,
    pub len: u64,
    /// The number of its first leaf in the tree.
    pub first_leaf: u64,
    /// Where its digests go, among those of the launch.
    pub first_digest: u32,
    /// 1 if its last leaf is the tree's, and otherwise 0.
    pub ends_tree: u32,
}

impl LeafRun {
    pub(super) fn leaves(&self) -> usize {
        (self.len as usize).div_ceil(LEAF_LEN)
    }
}
