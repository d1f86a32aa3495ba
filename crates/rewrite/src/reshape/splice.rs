//! Streaming parts of an external file into a payload.
//!
//! A payload is made of slices, and weights are too large to load. So a slice of zeros stands in
//! for them, and the file's bytes take its place on their way out.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

const CHUNK: usize = 256 << 10;

/// Data that is made of ranges of a file, with zeros between them.
#[derive(Debug)]
pub(super) struct Excerpt {
    pub(super) path: Arc<Path>,
    /// Where each range goes in the data, in rising order.
    pub(super) pieces: Vec<(u64, Range<u64>)>,
}

impl Excerpt {
    fn write(&self, stand_in: &[u8], chunk: &mut [u8], out: &mut impl Write) -> io::Result<()> {
        let explain = |error: io::Error| {
            let message = format!("cannot read {}: {error}", self.path.display());
            io::Error::new(error.kind(), message)
        };
        let file = File::open(&self.path).map_err(explain)?;
        let mut written = 0;
        for (at, range) in &self.pieces {
            out.write_all(&stand_in[written..*at as usize])?;
            for offset in range.clone().step_by(CHUNK) {
                let chunk = &mut chunk[..CHUNK.min((range.end - offset) as usize)];
                file.read_exact_at(chunk, offset).map_err(explain)?;
                out.write_all(chunk)?;
            }
            written = (at + (range.end - range.start)) as usize;
        }
        out.write_all(&stand_in[written..])
    }
}

/// A writer that, when it is given the start of `zeros`, writes the `pending` excerpt instead.
pub(super) struct Splice<'s, W> {
    out: W,
    zeros: &'s [u8],
    pending: &'s Cell<Option<&'s Excerpt>>,
    chunk: Vec<u8>,
}

impl<'s, W> Splice<'s, W> {
    pub(super) fn new(out: W, zeros: &'s [u8], pending: &'s Cell<Option<&'s Excerpt>>) -> Self {
        Self {
            out,
            zeros,
            pending,
            chunk: Vec::new(),
        }
    }
}

impl<W: Write> Write for Splice<'_, W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.as_ptr() == self.zeros.as_ptr()
            && let Some(excerpt) = self.pending.take()
        {
            self.chunk.resize(CHUNK, 0);
            excerpt.write(bytes, &mut self.chunk, &mut self.out)?;
            return Ok(bytes.len());
        }
        self.out.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl<W: Seek> Seek for Splice<'_, W> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.out.seek(to)
    }
}
