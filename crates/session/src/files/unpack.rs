//! Reading a capture from a stream, which may be compressed with gzip or zstd.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::{CAPTURE_MAGIC, Input, OtherFile};
use crate::{Damage, Error, Result};

/// How much of a stream is looked at to tell what it is.
const HEAD_LENGTH: u64 = 4096;

/// `zstd --long=31` suits captures, whose weights repeat far apart.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

const ZSTD_CHECKSUM_LENGTH: usize = 4;

/// A capture's bytes, and what went wrong in decompressing them.
pub(crate) struct Unpacked {
    pub(crate) input: Input,
    pub(crate) damage: Option<Damage>,
}

pub(crate) fn is_plain_capture(bytes: &[u8]) -> bool {
    bytes.starts_with(CAPTURE_MAGIC)
}

/// Reads the stream of the file at `path`. `mapped` is the same bytes, if they could be mapped.
pub(crate) fn unpack(
    path: &Path,
    stream: impl Read,
    mapped: Option<&[u8]>,
    limit: u64,
) -> Result<Unpacked> {
    let unreadable = |source| Error::Read {
        path: path.to_owned(),
        source,
    };
    let not_a_capture = |found, compressed| Error::NotACapture {
        name: Input::name(path),
        found,
        compressed,
    };

    let (head, stream) = peek(stream).map_err(unreadable)?;
    let decoder = match decoder_for(&head, stream).map_err(unreadable)? {
        Ok(decoder) => decoder,
        Err(stream) if is_plain_capture(&head) => {
            return Ok(Unpacked {
                input: Input::drain(stream).map_err(unreadable)?,
                damage: None,
            });
        }
        Err(_) => {
            return Err(not_a_capture(
                OtherFile::of(path, mapped.unwrap_or(&head)),
                false,
            ));
        }
    };

    let mut decoder = UpToError {
        stream: decoder,
        error: None,
    };
    let (head, decompressed) = peek(&mut decoder).map_err(unreadable)?;
    if !is_plain_capture(&head) {
        drop(decompressed);
        return Err(match decoder.error {
            Some(error) if head.is_empty() => {
                not_a_capture(OtherFile::BadCompression(error.to_string()), false)
            }
            _ => not_a_capture(OtherFile::of(path, &head), true),
        });
    }
    let input = Input::drain(decompressed.take(limit.saturating_add(1))).map_err(unreadable)?;
    if input.len() as u64 > limit {
        let name = Input::name(path);
        return Err(Error::DecompressedTooLarge { name, limit });
    }
    let damage = decoder.error.map(|error| Damage::Compression {
        decompressed: input.len() as u64,
        reason: error.to_string(),
    });
    Ok(Unpacked { input, damage })
}

/// Decompresses a stream that starts with `head`, or gives it back if it is not compressed.
pub(super) fn decoder_for<'a, R: Read + 'a>(
    head: &[u8],
    stream: R,
) -> io::Result<Result<Box<dyn Read + 'a>, R>> {
    Ok(match head {
        [0x1f, 0x8b, ..] => Ok(Box::new(flate2::read::MultiGzDecoder::new(stream))),
        // A frame, or the skippable frame that `pzstd` starts with.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Ok(Box::new(zstd_decoder(stream)?))
        }
        _ => Err(stream),
    })
}

fn zstd_decoder(stream: impl Read) -> io::Result<impl Read> {
    let buffered = BufReader::with_capacity(zstd::zstd_safe::DCtx::in_size(), stream);
    let mut decoder = zstd::Decoder::with_buffer(ChecksumApart(buffered))?;
    decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
    Ok(decoder)
}

/// The start of a stream, and the whole stream again.
pub(super) fn peek(mut stream: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    stream.by_ref().take(HEAD_LENGTH).read_to_end(&mut head)?;
    Ok((head.clone(), io::Cursor::new(head).chain(stream)))
}

/// Hands over the last bytes of each buffer by themselves. A call of zstd's decoder that meets a
/// bad checksum returns no output, so the last block would be lost if it came in the same call.
struct ChecksumApart<R>(BufReader<R>);

impl<R: Read> Read for ChecksumApart<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read> BufRead for ChecksumApart<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let bytes = self.0.fill_buf()?;
        Ok(match bytes.len().saturating_sub(ZSTD_CHECKSUM_LENGTH) {
            0 => bytes,
            end => &bytes[..end],
        })
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

/// Ends a stream at its first error, so that what came before is kept.
struct UpToError<R> {
    stream: R,
    error: Option<io::Error>,
}

impl<R: Read> Read for UpToError<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.error.is_some() {
            return Ok(0);
        }
        match self.stream.read(buffer) {
            Err(error) if error.kind() != io::ErrorKind::Interrupted => {
                self.error = Some(error);
                Ok(0)
            }
            result => result,
        }
    }
}
