//! A file or pipe, read from front to back in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::StartProgress;
use crate::{Error, Input, Result};

/// Shorter files are done before a progress bar could be read.
const MIN_LEN_WITH_PROGRESS: u64 = 256 << 20;
/// Shorter files are quicker to read than to map.
const MIN_MAPPED_LEN: u64 = 256 << 10;
/// A longer block of a pipe goes to a temporary file instead of the heap.
const MAX_BUFFERED_LEN: usize = 256 << 20;

pub(super) struct Source<'a> {
    path: &'a Path,
    file: File,
    /// The bytes left, if it is a regular file that tells.
    len: Option<u64>,
    on_hashed: Box<dyn Fn(u64) + Sync>,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &'a Path, progress: Option<StartProgress>) -> Result<Self> {
        let file = Input::open_stream(path)?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.is_file());
        let len = metadata.map(|metadata| metadata.len());
        let on_hashed = match (len, progress) {
            (Some(len @ MIN_LEN_WITH_PROGRESS..), Some(start)) => start(len),
            _ => Box::new(|_| {}),
        };
        Ok(Self {
            path,
            file,
            len,
            on_hashed,
        })
    }

    /// The length of a regular file that is open at its start, and long enough to share among
    /// threads. Only such a file is for `read_at`.
    pub(super) fn shareable_len(&self) -> Option<u64> {
        let at_start = || (&self.file).stream_position().is_ok_and(|at| at == 0);
        self.len.filter(|&len| len >= MIN_MAPPED_LEN && at_start())
    }

    pub(super) fn read_at(&self, offset: u64, block: &mut [u8]) -> Result<()> {
        (self.file.read_exact_at(block, offset)).map_err(|error| self.unreadable(error))?;
        (self.on_hashed)(block.len() as u64);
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
                Err(error) => return Err(self.unreadable(error)),
            };
            reader.consume(len);
            (self.on_hashed)(len as u64);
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
            Some(MIN_MAPPED_LEN..) => Input::map(&self.file),
            _ => None,
        };
        let whole = match mapped {
            None if len > MAX_BUFFERED_LEN => {
                Some(Input::drain(&self.file).map_err(|error| self.unreadable(error))?)
            }
            mapped => mapped,
        };
        if let Some(whole) = whole {
            accept(whole.len() as u64)?;
            return whole.chunks(len).try_for_each(|block| {
                take(block)?;
                whole.release(block);
                (self.on_hashed)(block.len() as u64);
                Ok(())
            });
        }

        let mut block = Vec::new();
        loop {
            block.clear();
            let read = (&self.file).take(len as u64).read_to_end(&mut block);
            let read = read.map_err(|error| self.unreadable(error))?;
            take(&block)?;
            if read < len {
                return Ok(());
            }
        }
    }

    fn unreadable(&self, source: io::Error) -> Error {
        let path = self.path.to_owned();
        Error::Read { path, source }
    }
}
