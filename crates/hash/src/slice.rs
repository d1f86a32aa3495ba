//! Memory on a GPU that another library allocated.

#![allow(unsafe_code, reason = "the caller vouches for foreign memory")]

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Range;

use crate::Backend;

/// Contiguous bytes on a GPU, borrowed from whoever allocated them, at any alignment.
///
/// It names the owner's stream, and hashing starts only after the work that is queued there when
/// a [`Hasher`](crate::Hasher) is called. The fields of a DLPack tensor are all that it takes.
///
/// Kernels read aligned pieces of 16 bytes, and so up to 15 bytes on either side. Those never
/// cross a page or reach a digest, but a memory checker may report them.
#[derive(Clone, Copy, Debug)]
pub struct DeviceSlice<'a> {
    pub(crate) backend: Backend,
    /// A CUDA address, or the address of an `MTLBuffer` object.
    pub(crate) memory: usize,
    pub(crate) offset: usize,
    pub(crate) len: usize,
    /// The `CUstream` or `MTLCommandQueue` to wait for.
    pub(crate) stream: Option<usize>,
    owner: PhantomData<&'a [u8]>,
}

impl DeviceSlice<'_> {
    /// `len` bytes at `address`, on any CUDA device. `stream` is a `CUstream` or `cudaStream_t`.
    /// As in CUDA, null and 1 are that device's default stream, and 2 is that of the thread that
    /// calls the hasher.
    ///
    /// # Safety
    ///
    /// While the slice is in use, the bytes must stay allocated, the stream must live, and nothing
    /// but the work already queued on it may write the bytes.
    pub unsafe fn cuda(address: usize, len: usize, stream: *mut c_void) -> Self {
        Self {
            stream: Some(stream.addr()),
            ..Self::idle(Backend::Cuda, address, len)
        }
    }

    /// `len` bytes at `offset` in an `id<MTLBuffer>`. `queue` is the `id<MTLCommandQueue>` whose
    /// committed commands write them, or null if none do.
    ///
    /// # Safety
    ///
    /// While the slice is in use, both objects must live, and nothing but the commands already
    /// committed to the queue may write the bytes.
    pub unsafe fn metal(
        buffer: *mut c_void,
        offset: usize,
        len: usize,
        queue: *mut c_void,
    ) -> Self {
        Self {
            offset,
            stream: (!queue.is_null()).then(|| queue.expose_provenance()),
            ..Self::idle(Backend::Metal, buffer.expose_provenance(), len)
        }
    }

    /// Memory that no queued work writes.
    pub(crate) fn idle(backend: Backend, memory: usize, len: usize) -> Self {
        Self {
            backend,
            memory,
            offset: 0,
            len,
            stream: None,
            owner: PhantomData,
        }
    }

    /// A part of these bytes, or `None` if `range` is not within them.
    pub fn get(self, range: Range<usize>) -> Option<Self> {
        let len = range.end.checked_sub(range.start)?;
        let offset = self.offset.checked_add(range.start)?;
        (range.end <= self.len).then_some(Self {
            offset,
            len,
            ..self
        })
    }
}
