//! Compressing a capture while it is written.
//!
//! A capture's length goes into its header last, and a compressed stream cannot be patched. So the
//! first bytes stay in memory, and become a zstd frame of their own in a gap that was left at the
//! front of the file. A skippable frame pads the gap. Decoders join the frames of a file.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

/// How many bytes at the front can be written again. The file header lies within them.
const HEAD_LENGTH: usize = 64;

/// Room for the head's frame even if nothing in it compresses, and for the padding's header.
const GAP_LENGTH: usize = 2 * HEAD_LENGTH;

const SKIPPABLE_FRAME_MAGIC: u32 = 0x184d_2a50;
const SKIPPABLE_HEADER_LENGTH: usize = 8;

/// A writer that can seek to its first bytes and to its end, and to nowhere else.
pub(super) struct Compressor {
    head: io::Cursor<Vec<u8>>,
    body: zstd::Encoder<'static, File>,
    /// Both count uncompressed bytes.
    position: u64,
    length: u64,
}

impl Compressor {
    pub(super) fn new(mut file: File) -> io::Result<Self> {
        file.seek(SeekFrom::Start(GAP_LENGTH as u64))?;
        Ok(Self {
            head: io::Cursor::default(),
            body: encoder(file)?,
            position: 0,
            length: 0,
        })
    }

    /// Ends the stream and fills the gap.
    pub(super) fn finish(self) -> io::Result<File> {
        let mut head = encoder(Vec::new())?;
        head.write_all(self.head.get_ref())?;
        let mut gap = head.finish()?;
        let padding = GAP_LENGTH - gap.len() - SKIPPABLE_HEADER_LENGTH;
        gap.extend(SKIPPABLE_FRAME_MAGIC.to_le_bytes());
        gap.extend((padding as u32).to_le_bytes());

        let mut file = self.body.finish()?;
        file.rewind()?;
        file.write_all(&gap)?;
        Ok(file)
    }
}

fn encoder<W: Write>(out: W) -> io::Result<zstd::Encoder<'static, W>> {
    let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    Ok(encoder)
}

impl Write for Compressor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = if self.position < HEAD_LENGTH as u64 {
            let room = HEAD_LENGTH - self.position as usize;
            self.head.set_position(self.position);
            self.head.write(&bytes[..bytes.len().min(room)])?
        } else if self.position == self.length {
            self.body.write(bytes)?
        } else {
            return Err(io::Error::other("compressed bytes cannot be written again"));
        };
        self.position += written as u64;
        self.length = self.length.max(self.position);
        Ok(written)
    }

    /// Does nothing: ending a block early would only make the file larger.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Compressor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
        };
        self.position =
            (position.filter(|&at| at <= self.length)).ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
