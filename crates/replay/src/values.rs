//! Bytes that the runner saved, mapped from the scratch file.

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

/// A range of a scratch file. The methods here keep resident memory bounded, whatever its size.
#[derive(Clone, Debug)]
pub struct Values {
    map: Arc<Mmap>,
    range: Range<usize>,
}

impl Values {
    /// Maps a scratch file. A range of it may be read only once the runner has marked it as done.
    pub(crate) fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the file is in a private folder, keeps its length, and has each range written
        // once. No range is looked at until the runner's mark says that it has been written.
        let map = Arc::new(unsafe { Mmap::map(file) }?);
        let range = 0..map.len();
        Ok(Self { map, range })
    }

    /// A part of it.
    pub(crate) fn slice(&self, part: Range<usize>) -> Self {
        assert!(part.start <= part.end && part.end <= self.range.len());
        Self {
            map: self.map.clone(),
            range: self.range.start + part.start..self.range.start + part.end,
        }
    }

    /// Lets all pages of the file leave resident memory. They stay readable.
    pub fn release(&self) {
        // SAFETY: the mapping is shared and read-only, so the same bytes come back when it is
        // next touched. It is only advice: a failure changes nothing.
        let _ = unsafe { self.map.unchecked_advise(UncheckedAdvice::DontNeed) };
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
        &self.map[self.range.clone()]
    }
}

/// A writer of mapped bytes, which has their pages released every few megabytes.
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
