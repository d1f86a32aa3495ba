//! An input file, pipe or standard input, as one slice of bytes.

#![allow(unsafe_code, reason = "files are mapped")]

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::path::Path;

use halscope_hash::{Digest, Fingerprinter};
use memmap2::{Mmap, UncheckedAdvice};

use super::WRITE_BUFFER;
use crate::{Error, Result};

/// A stream longer than this goes to a temporary file instead of the heap.
const MAX_ON_HEAP: u64 = 8 << 20;

/// How much of a mapping is worked on before its pages are given back.
const RELEASE_STEP: usize = 8 << 20;

/// The bytes of an input. A file is mapped, so only what is looked at is read.
pub enum Input {
    /// A file, or a long stream that was copied to one.
    Mapped(Mmap),
    /// A short stream.
    Owned(Vec<u8>),
}

impl Input {
    /// Opens a file or a pipe; `-` is standard input.
    pub fn open(path: &Path) -> Result<Self> {
        let file = Self::open_stream(path)?;
        Self::map(&file)
            .map_or_else(|| Self::drain(file), Ok)
            .map_err(|source| Error::Read {
                path: path.to_owned(),
                source,
            })
    }

    /// What to call the input at `path` in a message.
    pub fn name(path: &Path) -> String {
        match path.to_str() {
            Some("-") => "standard input".to_owned(),
            _ => path.display().to_string(),
        }
    }

    /// Opens a file or a pipe for reading from front to back.
    pub fn open_stream(path: &Path) -> Result<File> {
        let file = if path == Path::new("-") {
            io::stdin().as_fd().try_clone_to_owned().map(File::from)
        } else {
            File::open(path)
        }
        .map_err(|source| Error::Open {
            path: path.to_owned(),
            source,
        })?;
        if file.metadata().is_ok_and(|metadata| metadata.is_dir()) {
            return Err(Error::InputIsDirectory(path.to_owned()));
        }
        Ok(file)
    }

    /// Maps a file that is open at its start. Pipes, devices and some file systems cannot be.
    pub fn map(mut file: &File) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        if !metadata.is_file() || metadata.len() == 0 || file.stream_position().ok()? != 0 {
            return None;
        }
        // SAFETY: the mapping is read-only and nothing here writes to an input. Another process
        // could, which no program that maps files can rule out; docs/limits.md says so.
        unsafe { Mmap::map(file) }.ok().map(Self::Mapped)
    }

    /// Reads a stream to its end, in bounded memory.
    pub fn drain(mut stream: impl Read) -> io::Result<Self> {
        let mut head = Vec::new();
        stream.by_ref().take(MAX_ON_HEAP).read_to_end(&mut head)?;
        if (head.len() as u64) < MAX_ON_HEAP {
            return Ok(Self::Owned(head));
        }
        let spool = || {
            let mut spool = io::BufWriter::with_capacity(WRITE_BUFFER, tempfile::tempfile()?);
            io::copy(&mut head.as_slice().chain(stream), &mut spool)?;
            // SAFETY: the file has no name, so nothing else can change it.
            unsafe { Mmap::map(&spool.into_inner()?) }
        };
        spool().map(Self::Mapped).map_err(|error: io::Error| {
            io::Error::other(format!("{error}, while copying it to a file in TMPDIR"))
        })
    }

    /// Lets the pages of `part` leave resident memory. They stay readable.
    pub fn release(&self, part: &[u8]) {
        let Self::Mapped(map) = self else { return };
        if map.as_ptr_range().contains(&part.as_ptr()) {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            // SAFETY: the range lies in a shared, read-only mapping of a file, so the same bytes
            // come back when it is next touched. It is only advice: a failure changes nothing.
            let _ = unsafe {
                map.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, part.len())
            };
        }
    }

    /// The fingerprint of `part`, which does not pile up in resident memory.
    pub fn fingerprint(&self, part: &[u8]) -> Digest {
        if part.len() <= RELEASE_STEP {
            return halscope_hash::fingerprint(part);
        }
        let mut fingerprinter = Fingerprinter::new();
        for piece in part.chunks(RELEASE_STEP) {
            fingerprinter.update(piece);
            self.release(piece);
        }
        fingerprinter.finish()
    }

    /// Wraps `writer` so that a large part of this input streams to it without piling up in
    /// resident memory.
    pub fn streaming<W>(&self, writer: W) -> Streaming<'_, W> {
        Streaming {
            input: self,
            writer,
            written: 0,
        }
    }
}

impl Deref for Input {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Input {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// See [`Input::streaming`].
pub struct Streaming<'a, W> {
    input: &'a Input,
    writer: W,
    /// Bytes written since pages were last given back.
    written: usize,
}

impl<W: Write> Write for Streaming<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.writer.write(&bytes[..bytes.len().min(RELEASE_STEP)])?;
        self.written += written;
        if self.written >= RELEASE_STEP {
            self.written = 0;
            self.input.release(self.input);
        }
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

impl<W: Seek> Seek for Streaming<'_, W> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.writer.seek(to)
    }
}
