//! The bytes of tensors: mapped from the file that holds them, or gathered from there.

#![allow(unsafe_code, reason = "this is mapping code")]

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::{Deref, Range};
use std::sync::Arc;

use halscope_hash::{Digest, Fingerprinter};
use halscope_tensor::{DType, ShapedType, Stats, npy};
use memmap2::{Mmap, UncheckedAdvice};

/// How much is read between two releases. It holds whole elements of every type.
pub(crate) const CHUNK: usize = 24 << 20;

/// Bytes that are cheap to clone. If they are mapped, the methods here keep resident memory bounded,
/// whatever their size.
#[derive(Clone, Debug)]
pub struct Values {
    store: Arc<Store>,
    range: Range<usize>,
}

#[derive(Debug)]
enum Store {
    Mapped(Mmap),
    Gathered(Vec<u8>),
}

impl Values {
    /// Maps a file of weights, or a scratch file. A range of a scratch file may be read only once
    /// the runner has marked it as done.
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: a scratch file is in a private folder, keeps its length, and has each range
        // written once. No range is looked at until the runner's mark says that it has been
        // written. Weights, like every input, must not be changed while they are in use.
        let map = unsafe { Mmap::map(file) }?;
        Ok(Self {
            range: 0..map.len(),
            store: Arc::new(Store::Mapped(map)),
        })
    }

    /// A part of it.
    pub(crate) fn slice(&self, part: Range<usize>) -> Self {
        assert!(part.start <= part.end && part.end <= self.range.len());
        Self {
            store: self.store.clone(),
            range: self.range.start + part.start..self.range.start + part.end,
        }
    }

    /// Lets all pages of the file leave resident memory. They stay readable.
    pub fn release(&self) {
        let Store::Mapped(map) = &*self.store else {
            return;
        };
        // SAFETY: the mapping is shared and read-only, so the same bytes come back when it is
        // next touched. It is only advice: a failure changes nothing.
        let _ = unsafe { map.unchecked_advise(UncheckedAdvice::DontNeed) };
    }

    /// The bytes in pieces, each of which leaves resident memory when the next is taken.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        self.chunks(CHUNK).enumerate().map(|(index, piece)| {
            if index > 0 {
                self.release();
            }
            piece
        })
    }

    /// The statistics of its elements.
    pub fn stats(&self, dtype: DType) -> Stats {
        let each = self.pieces().map(|piece| Stats::of(dtype, piece));
        each.fold(Stats::default(), Stats::merge)
    }

    /// The statistics of a tensor, without the bits that fill a packed type's last byte.
    pub fn tensor_stats(&self, ty: &ShapedType) -> Stats {
        self.pieces().fold(Stats::default(), |stats, piece| {
            let left = ty.count() - stats.count;
            stats.merge(Stats::of_first(ty.dtype(), piece, left as usize))
        })
    }

    /// The fingerprint of its bytes.
    pub fn fingerprint(&self) -> Digest {
        let mut fingerprinter = Fingerprinter::new();
        for piece in self.pieces() {
            fingerprinter.update(piece);
        }
        fingerprinter.finish()
    }

    /// Writes it as a `.npy` file of this type.
    pub fn write_npy(&self, out: &mut dyn Write, ty: &ShapedType) -> io::Result<()> {
        npy::write(&mut Streaming::new(out, &|| self.release()), ty, self)
    }
}

impl Deref for Values {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &*self.store {
            Store::Mapped(map) => &map[self.range.clone()],
            Store::Gathered(bytes) => &bytes[self.range.clone()],
        }
    }
}

impl From<Vec<u8>> for Values {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            range: 0..bytes.len(),
            store: Arc::new(Store::Gathered(bytes)),
        }
    }
}

/// A writer of mapped bytes, which calls `release` after every [`CHUNK`] of them.
pub(crate) struct Streaming<'r, W> {
    out: W,
    release: &'r dyn Fn(),
    /// Bytes written since the last release.
    written: usize,
}

impl<'r, W> Streaming<'r, W> {
    pub(crate) fn new(out: W, release: &'r dyn Fn()) -> Self {
        Self {
            out,
            release,
            written: 0,
        }
    }
}

impl<W: Write> Write for Streaming<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(&bytes[..bytes.len().min(CHUNK)])?;
        self.written += written;
        if self.written >= CHUNK {
            self.written = 0;
            (self.release)();
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Seek> Seek for Streaming<'_, W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.out.seek(to)
    }
}
