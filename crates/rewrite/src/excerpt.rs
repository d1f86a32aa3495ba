//! Parts of an external file, streamed into a record because weights are too large to load.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// How many bytes are read or written at once.
const CHUNK: usize = 256 << 10;

/// Data that is made of ranges of a file, with zeros around them.
#[derive(Debug, Default)]
pub(crate) struct Excerpt {
    length: u64,
    path: PathBuf,
    /// Where each range of the file goes in the data, in rising order.
    pieces: Vec<(u64, Range<u64>)>,
}

impl Excerpt {
    pub(crate) fn of(path: &Path, length: u64, pieces: Vec<(u64, Range<u64>)>) -> Self {
        Self {
            length,
            path: path.to_owned(),
            pieces,
        }
    }

    pub(crate) fn zeros(length: u64) -> Self {
        Self {
            length,
            ..Self::default()
        }
    }

    pub(crate) fn length(&self) -> u64 {
        self.length
    }

    pub(crate) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.pieces.is_empty() {
            return write_zeros(self.length, out);
        }
        let explain = |error: io::Error| {
            let message = format!("cannot read {}: {error}", self.path.display());
            io::Error::new(error.kind(), message)
        };
        let file = File::open(&self.path).map_err(explain)?;
        let mut chunk = vec![0; self.length.min(CHUNK as u64) as usize];
        let mut written = 0;
        for (at, range) in &self.pieces {
            write_zeros(at - written, out)?;
            for offset in range.clone().step_by(CHUNK) {
                let chunk = &mut chunk[..(range.end - offset).min(CHUNK as u64) as usize];
                file.read_exact_at(chunk, offset).map_err(explain)?;
                out.write_all(chunk)?;
            }
            written = at + (range.end - range.start);
        }
        write_zeros(self.length - written, out)
    }
}

fn write_zeros(length: u64, out: &mut dyn Write) -> io::Result<()> {
    static ZEROS: [u8; 16 << 10] = [0; 16 << 10];
    (0..length).step_by(ZEROS.len()).try_for_each(|done| {
        out.write_all(&ZEROS[..(length - done).min(ZEROS.len() as u64) as usize])
    })
}
