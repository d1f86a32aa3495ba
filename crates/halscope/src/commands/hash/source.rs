//! A file or pipe, read from front to back in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result};
use indicatif::ProgressBar;

use crate::files::Input;
use crate::term::progress;

/// Shorter files are done before a progress bar could be read.
const LEAST_WITH_PROGRESS: u64 = 256 << 20;
/// Shorter files are quicker to read than to map.
const LEAST_MAPPED: u64 = 256 << 10;
/// A longer block of a pipe goes to a temporary file instead of the heap.
const MOST_BUFFERED: usize = 256 << 20;

pub(super) struct Source<'a> {
    path: &'a Path,
    file: File,
    /// The bytes left, if it is a regular file that tells.
    len: Option<u64>,
    progress: ProgressBar,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &'a Path, show_progress: bool) -> Result<Self> {
        let file = Input::open_stream(path)?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
        let len = metadata.map(|metadata| metadata.len());
        let progress = match len {
            Some(len @ LEAST_WITH_PROGRESS..) if show_progress => progress::bytes("hashing", len),
            _ => ProgressBar::hidden(),
        };
        Ok(Self {
            path,
            file,
            len,
            progress,
        })
    }

    /// The length of a regular file that is open at its start, and long enough to share among
    /// threads. Only such a file is for `read_at`.
    pub(super) fn shareable_len(&self) -> Option<u64> {
        let at_start = || (&self.file).stream_position().is_ok_and(|at| at == 0);
        self.len.filter(|&len| len >= LEAST_MAPPED && at_start())
    }

    pub(super) fn read_at(&self, offset: u64, block: &mut [u8]) -> Result<()> {
        (self.file.read_exact_at(block, offset)).with_context(|| self.unreadable())?;
        self.progress.inc(block.len() as u64);
        Ok(())
    }

    /// Passes on every byte, in pieces of whatever length arrives.
    pub(super) fn stream(self, mut take: impl FnMut(&[u8])) -> Result<()> {
        let mut reader = BufReader::with_capacity(128 << 10, &self.file);
        loop {
            let len = match reader.fill_buf() {
                Ok([]) => return Ok(()),
                Ok(piece) => {
                    take(piece);
                    piece.len()
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error).with_context(|| self.unreadable()),
            };
            reader.consume(len);
            self.progress.inc(len as u64);
        }
    }

    /// Passes on every byte, in blocks of `len` but for the last.
    pub(super) fn blocks(self, len: usize, take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.blocks_if(len, |_| Ok(()), take)
    }

    /// Like `blocks`, and first lets `accept` refuse a file whose length is known.
    pub(super) fn blocks_if(
        self,
        len: usize,
        accept: impl FnOnce(u64) -> Result<()>,
        mut take: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let mapped = match self.len {
            Some(LEAST_MAPPED..) => Input::map(&self.file),
            _ => None,
        };
        let whole = match mapped {
            None if len > MOST_BUFFERED => {
                Some(Input::drain(&self.file).with_context(|| self.unreadable())?)
            }
            mapped => mapped,
        };
        if let Some(whole) = whole {
            accept(whole.len() as u64)?;
            return whole.chunks(len).try_for_each(|block| {
                take(block)?;
                whole.release(block);
                self.progress.inc(block.len() as u64);
                Ok(())
            });
        }

        let mut block = Vec::new();
        loop {
            block.clear();
            let read = (&self.file).take(len as u64).read_to_end(&mut block);
            let read = read.with_context(|| self.unreadable())?;
            take(&block)?;
            if read < len {
                return Ok(());
            }
        }
    }

    fn unreadable(&self) -> String {
        format!("cannot read {}", self.path.display())
    }
}
