//! Memory that the CPU, a GPU and other processes can all address.

#![allow(unsafe_code, reason = "the pages are mapped")]

use std::any::Any;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fmt, slice};

use crate::{Error, os};

/// Allocations are whole multiples of this, which is a multiple of every system's page size.
pub(crate) const GRANULE: usize = 64 << 10;

/// One page-aligned allocation that the CPU sees as a slice and a GPU uses in place; see
/// [`Hasher::allocate`](crate::Hasher::allocate).
///
/// On Linux it is a memfd, pinned and mapped if it is for CUDA. On macOS it is an IOSurface,
/// wrapped as a no-copy `MTLBuffer` if it is for Metal. Split it with
/// [`split_at_mut`](slice::split_at_mut) to use its parts separately.
///
/// The IOSurface is global: any process on the Mac that finds its id can read and write it.
pub struct SharedBuffer {
    pages: Arc<os::Pages>,
    len: usize,
}

/// What another process or engine opens to reach the pages of a [`SharedBuffer`].
///
/// It is valid while the buffer lives. Whoever writes through it must make sure that the buffer's
/// slice is not in use meanwhile, which the borrow checker cannot see to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Handle {
    /// The descriptor of a memfd, sealed against resizing and closed on `exec`. Send it over a
    /// socket, or open `/proc/PID/fd/N`.
    Memfd(i32),
    /// The id of an IOSurface, for `IOSurfaceLookup`.
    IoSurface(u32),
}

/// The GPU's view of each buffer that has one, by the buffer's address. It is how a plain slice
/// leads back to its buffer.
static VIEWS: Mutex<BTreeMap<usize, View>> = Mutex::new(BTreeMap::new());

struct View {
    len: usize,
    memory: Arc<dyn Any + Send + Sync>,
}

fn views() -> MutexGuard<'static, BTreeMap<usize, View>> {
    VIEWS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedBuffer {
    /// Zeroed pages that only the CPU sees.
    pub(crate) fn new(len: usize) -> Result<Self, Error> {
        check_spare_memory(len)?;
        let pages = Arc::new(os::Pages::new(len.max(1).next_multiple_of(GRANULE))?);
        Ok(Self { pages, len })
    }

    /// Zeroed pages, and the device's view that `map` makes of them.
    pub(crate) fn with_view<M: Any + Send + Sync>(
        len: usize,
        map: impl FnOnce(Arc<os::Pages>) -> Result<M, Error>,
    ) -> Result<Self, Error> {
        let buffer = Self::new(len)?;
        let memory = Arc::new(map(Arc::clone(&buffer.pages))?);
        views().insert(buffer.address(), View { len, memory });
        Ok(buffer)
    }

    /// The address of its first byte in this process.
    pub fn address(&self) -> usize {
        self.pages.bytes().addr().get()
    }

    /// Its name outside this process.
    pub fn handle(&self) -> Handle {
        self.pages.handle()
    }
}

/// The view of the buffer that holds `bytes`, and their offset in it. The caller must drop the
/// view while `bytes` is still borrowed.
pub(crate) fn view_of<M: Any + Send + Sync>(bytes: &[u8]) -> Option<(Arc<M>, usize)> {
    let address = bytes.as_ptr().addr();
    let views = views();
    let (start, view) = views.range(..=address).next_back()?;
    let offset = address - start;
    if offset + bytes.len() > view.len {
        return None;
    }
    Some((Arc::clone(&view.memory).downcast().ok()?, offset))
}

/// Refuses what the system would grant, only to kill the process when the pages are touched.
pub(crate) fn check_spare_memory(bytes: usize) -> Result<(), Error> {
    let spare = os::spare_memory().unwrap_or(u64::MAX);
    if bytes as u64 > spare.min(isize::MAX as u64 - GRANULE as u64) {
        return Err(Error::OutOfMemory { bytes });
    }
    Ok(())
}

impl Drop for SharedBuffer {
    fn drop(&mut self) {
        // The view goes here, outside the lock.
        let view = views().remove(&self.address());
        drop(view);
    }
}

impl Deref for SharedBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the pages hold at least `len` initialised bytes for as long as `self` lives,
        // and a device writes only to slices that are mutably borrowed for its whole run.
        unsafe { slice::from_raw_parts(self.pages.bytes().cast().as_ptr(), self.len) }
    }
}

impl DerefMut for SharedBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as for `deref`, and `&mut self` rules out every other borrow.
        unsafe { slice::from_raw_parts_mut(self.pages.bytes().cast().as_ptr(), self.len) }
    }
}

impl fmt::Debug for SharedBuffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedBuffer")
            .field("address", &format_args!("{:#x}", self.address()))
            .field("len", &self.len)
            .field("handle", &self.handle())
            .finish()
    }
}
