//! Standard output.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;

use serde::Serialize;

/// Buffered standard output that passes bytes through untouched. `main` flushes it.
pub(crate) struct Out(BufWriter<Stdout>);

struct Stdout {
    file: File,
    outlives_reader: bool,
}

impl Out {
    pub(crate) fn open() -> io::Result<Self> {
        // `Stdout` buffers by line and hides a closed descriptor; a `File` does neither.
        let stdout = io::stdout().as_fd().try_clone_to_owned().map_err(explain)?;
        let stdout = Stdout {
            file: stdout.into(),
            outlives_reader: false,
        };
        Ok(Self(BufWriter::with_capacity(64 << 10, stdout)))
    }

    /// From now on a closed pipe discards the output and does not end the command. A command that
    /// gives a verdict or writes files needs this, or it would exit 0 unfinished under `| head`.
    pub(crate) fn outlive_reader(&mut self) -> &mut Self {
        self.0.get_mut().outlives_reader = true;
        self
    }

    /// Writes the one document of a `--json` run.
    pub(crate) fn json(&mut self, document: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *self, document)?;
        self.write_all(b"\n")
    }

    /// Writes one line of JSON Lines.
    pub(crate) fn json_line(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut *self, line)?;
        self.write_all(b"\n")
    }
}

impl Write for Out {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(explain)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes).map_err(explain)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(explain)
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.file.write(bytes) {
            Err(error) if self.outlives_reader && error.kind() == io::ErrorKind::BrokenPipe => {
                Ok(bytes.len())
            }
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cold]
fn explain(error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write to standard output: {error}"),
    )
}
