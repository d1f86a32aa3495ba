//! External files: whether what is on disk is what a capture recorded.

use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use halscope_capture::FileValidation;
use halscope_capture::payload::FileObject;

/// Why the runner would refuse a file. The messages follow the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    /// It cannot be opened or read.
    #[error("cannot be read: {0}")]
    Missing(#[from] io::Error),
    /// It is a directory, a pipe or a device.
    #[error("is not a regular file")]
    Irregular,
    /// Its length differs.
    #[error("has {found} bytes, but had {recorded} when it was recorded")]
    Length {
        /// The length in the capture.
        recorded: u64,
        /// The length on disk.
        found: u64,
    },
    /// Its device, inode or modification time differs.
    #[error("has been copied, moved or changed since it was recorded")]
    Identity,
    /// Its contents differ.
    #[error("does not have the recorded digest")]
    Digest,
}

/// The path that the runner opens. A relative one starts from the working directory.
pub fn path<'a>(file: &FileObject<'a>) -> &'a Path {
    Path::new(OsStr::from_bytes(file.reference))
}

/// Checks that `path` is a regular file of the recorded length, without opening it.
pub fn verify_length(file: &FileObject<'_>, path: &Path) -> Result<Metadata, Mismatch> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(Mismatch::Irregular);
    }
    if metadata.len() != file.length {
        return Err(Mismatch::Length {
            recorded: file.length,
            found: metadata.len(),
        });
    }
    Ok(metadata)
}

/// Checks all that can be checked without reading the file: its length, and any identity.
pub fn verify_metadata(file: &FileObject<'_>, path: &Path) -> Result<(), Mismatch> {
    let metadata = verify_length(file, path)?;
    let recorded = [file.device, file.inode, file.mtime_ns];
    if file.validation == FileValidation::IDENTITY
        && recorded != [0; 3]
        && recorded != identity(&metadata)
    {
        return Err(Mismatch::Identity);
    }
    Ok(())
}

/// Reads the file to check its digest, if one is recorded. Check its length first.
pub fn verify_digest(file: &FileObject<'_>, path: &Path) -> Result<(), Mismatch> {
    if file.validation == FileValidation::DIGEST && !file.digest.starts_with(&digest(path)?) {
        return Err(Mismatch::Digest);
    }
    Ok(())
}

/// A file's device, inode and modification time, as the recorder stores them.
pub fn identity(metadata: &Metadata) -> [u64; 3] {
    let seconds = metadata.mtime().wrapping_mul(1_000_000_000);
    let mtime_ns = seconds.wrapping_add(metadata.mtime_nsec());
    [metadata.dev(), metadata.ino(), mtime_ns.cast_unsigned()]
}

/// A file's 64-bit FNV-1a digest, as the recorder stores it.
pub fn digest(path: &Path) -> io::Result<[u8; 8]> {
    let mut reader = BufReader::with_capacity(256 << 10, fs::File::open(path)?);
    let mut state: u64 = 0xcbf2_9ce4_8422_2325;
    loop {
        let bytes = reader.fill_buf()?;
        if bytes.is_empty() {
            return Ok(state.to_le_bytes());
        }
        for &byte in bytes {
            state = (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
        let read = bytes.len();
        reader.consume(read);
    }
}
