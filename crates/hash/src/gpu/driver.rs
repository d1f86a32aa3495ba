//! The little that a GPU's own API must provide.

use std::sync::Arc;

use crate::os::Pages;
use crate::{DIGEST_LEN, Device, Error, Variant};

/// An open device with its kernels loaded.
pub(super) trait Driver: Send + Sync + 'static {
    /// Bytes that kernels can address, aligned to at least 32.
    type Memory: Send + Sync + 'static;
    type Queue: Queue<Memory = Self::Memory>;

    const VARIANTS: &[Variant];
    /// The most records in one launch. Kernels index with 32 bits.
    const MOST_PER_LAUNCH: usize = 1 << 26;

    fn device(&self) -> &Device;
    fn default_variant(&self) -> Variant;
    fn queue(this: &Arc<Self>) -> Result<Self::Queue, Error>;
    /// `len` bytes of the device's own, which is not zero.
    fn allocate(&self, len: usize) -> Result<Self::Memory, Error>;
    /// A view of the host's pages, which keeps them for as long as the device knows of them.
    fn map(&self, pages: Arc<Pages>) -> Result<Self::Memory, Error>;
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
    /// The count is from 1 to [`Driver::MOST_PER_LAUNCH`].
    unsafe fn launch(&mut self, launch: Launch<'_, Self::Memory>) -> Result<(), Error>;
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
    /// The name of the kernel for records; the others go by their variants' names.
    pub(super) const RECORDS: &str = "records";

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
            .chain([Self::RECORDS])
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

impl<M> Launch<'_, M> {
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

impl<M> Place<'_, M> {
    pub(super) fn skip(&self, bytes: usize) -> Self {
        Self {
            memory: self.memory,
            offset: self.offset + bytes,
        }
    }
}
