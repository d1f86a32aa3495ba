//! Writing the output of every rewrite: the records that it keeps, and the operations it inserts.

mod command;
pub(crate) mod hal;
mod insert;

use std::collections::HashMap;
use std::io::{self, Seek, Write};
use std::path::Path;

use halscope_capture::payload::{BufferRef, QueueRead, Timepoint};
use halscope_capture::{Capture, Payload, Record, RecordHeader, Version, Writer};

pub(crate) use self::command::Command;
use crate::excerpt::Excerpt;
use crate::stored_ir::session_record;

/// The most bytes that pass through a staging buffer at once.
pub(crate) const MAX_STAGING_BYTES: u64 = 16 << 20;

/// How an output starts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Start<'c> {
    /// As a new capture of format 2.0, in which the ids up to `last_id` are taken. `ir` is
    /// [encoded](crate::StoredIr::encode) IR, or empty.
    New { last_id: u64, ir: &'c [u8] },
    /// With a file header of this version, and no record.
    Version(Version),
    /// With the file header of this capture, and no record.
    Like(&'c Capture<'c>),
}

/// Writes what `pass` emits to a stream that need not seek, such as a pipe or a compressor.
///
/// A capture's header holds its length. So `pass` runs twice and must emit the same records both
/// times: first to measure them, which reads none of their data, and then to write them.
pub(crate) fn stream<W: Write, T, E: From<io::Error>>(
    out: W,
    start: Start<'_>,
    mut pass: impl FnMut(&mut Emitter<Output<W>>) -> Result<T, E>,
) -> Result<T, E> {
    let writer = match start {
        Start::New { .. } => Writer::new(Output::Discarded, Version::V2),
        Start::Version(version) => Writer::new(Output::Discarded, version),
        Start::Like(capture) => Writer::like(Output::Discarded, capture),
    };
    let mut measured = Emitter::start(writer?, start)?;
    measured.is_measuring = true;
    pass(&mut measured)?;

    let writer = Writer::with_length_of(Output::Stream(out), &measured.writer)?;
    let mut emitter = Emitter::start(writer, start)?;
    let result = pass(&mut emitter)?;
    emitter.writer.finish_stream()?;
    Ok(result)
}

/// Where the bytes go in each of the two passes of [`stream`].
pub(crate) enum Output<W> {
    Discarded,
    Stream(W),
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Discarded => Ok(()),
            Self::Stream(out) => out.write_all(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Discarded => Ok(()),
            Self::Stream(out) => out.flush(),
        }
    }
}

/// Writes a capture, and gives new objects the ids that are free.
pub(crate) struct Emitter<W> {
    writer: Writer<W>,
    /// Whether only the length of the output matters, so that no external file need be read.
    is_measuring: bool,
    last_id: u64,
    /// By device: our allocator, the last timepoint of our semaphore, and the queues in use.
    allocators: HashMap<u64, u64>,
    timelines: HashMap<u64, Timepoint>,
    affinities: HashMap<u64, u64>,
}

impl<W: Write> Emitter<W> {
    /// Starts a new capture in a file, in which the ids up to `last_id` are taken. Unlike
    /// [`stream`] it takes one pass, but [`finish`](Self::finish) must seek.
    pub(crate) fn new(out: W, last_id: u64) -> io::Result<Self> {
        Self::with_ir(out, last_id, &[])
    }

    /// [`new`](Self::new), with this [encoded](crate::StoredIr::encode) IR.
    pub(crate) fn with_ir(out: W, last_id: u64, ir: &[u8]) -> io::Result<Self> {
        Self::start(Writer::new(out, Version::V2)?, Start::New { last_id, ir })
    }

    fn start(writer: Writer<W>, start: Start<'_>) -> io::Result<Self> {
        let mut emitter = Self {
            writer,
            is_measuring: false,
            last_id: 0,
            allocators: HashMap::new(),
            timelines: HashMap::new(),
            affinities: HashMap::new(),
        };
        let (last_id, ir) = match start {
            Start::New { last_id, ir } => (last_id, ir),
            Start::Version(_) | Start::Like(_) => return Ok(emitter),
        };
        emitter.last_id = last_id;
        let (header, payload) = session_record(ir);
        emitter.write(&header, &payload)?;
        Ok(emitter)
    }

    pub(crate) fn finish(self) -> io::Result<W>
    where
        W: Seek,
    {
        self.writer.finish()
    }

    /// How many records have been written.
    pub(crate) fn records(&self) -> u64 {
        self.writer.records()
    }

    /// Writes a record as it is given.
    #[inline]
    pub(crate) fn write(&mut self, header: &RecordHeader, payload: &Payload<'_>) -> io::Result<()> {
        self.writer.write(header, payload)
    }

    /// Writes a record of the input unchanged, with any extension of its header.
    #[inline]
    pub(crate) fn copy(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.writer.copy(record)
    }

    /// Writes a file read or a file import, whose empty data `excerpt` supplies.
    pub(crate) fn write_with_excerpt(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'_>,
        excerpt: &Excerpt,
    ) -> io::Result<()> {
        let blank = Excerpt::zeros(excerpt.length());
        let excerpt = if self.is_measuring { &blank } else { excerpt };
        (self.writer).write_streamed(header, payload, excerpt.length(), |out| excerpt.write(out))
    }

    /// Writes a file read that carries its `length` bytes of the file at `path`. The runner then
    /// uploads those bytes, and has no need of the driver's file transfers.
    pub(crate) fn embed_read(
        &mut self,
        header: &RecordHeader,
        read: QueueRead<'_>,
        path: &Path,
        length: u64,
    ) -> io::Result<()> {
        let range = read.file_offset..read.file_offset.saturating_add(length);
        let read = QueueRead {
            // The runner compares the data's length with this one, so "to the end" will not do.
            target: BufferRef::direct(read.target.buffer(), read.target.offset(), length),
            data: &[],
            ..read
        };
        let excerpt = Excerpt::of(path, length, vec![(0, range)]);
        self.write_with_excerpt(header, &Payload::QueueRead(read), &excerpt)
    }
}
