//! One output file.

use std::fs::{self, File};
use std::io::{self, BufWriter, IntoInnerError, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use super::compress::Compressor;
use super::publish::{Overwrite, parent, publish_file, write_error};
use super::{Scratch, WRITE_BUFFER};
use crate::{Error, Result, cleanup};

/// The file's name in its scratch folder.
const STAGED: &str = "output";

/// A file that takes its name only at [`commit`](Self::commit). An error or a signal before
/// that leaves nothing behind, and nobody else can read it meanwhile.
pub struct OutputFile {
    path: PathBuf,
    writer: BufWriter<Encoding>,
    target: Target,
}

enum Target {
    /// The bytes are in a scratch folder beside the destination, and are renamed.
    Rename {
        scratch: Scratch,
        /// The path, or the file that it is a link to.
        destination: PathBuf,
        overwrite: Overwrite,
    },
    /// The bytes are in a nameless file, and are copied to this device or pipe.
    Stream(File),
}

impl OutputFile {
    /// Starts the file at `path`, which `-` makes standard output. An existing file is replaced
    /// only with `replace`, and never if it is one of `inputs`. It keeps its mode.
    pub fn create(path: &Path, replace: bool, inputs: &[&Path]) -> Result<Self> {
        let failed = |source| Error::Create {
            path: path.to_owned(),
            source,
        };
        let (file, target) = match open_stream(path) {
            Some(stream) => (
                tempfile::tempfile().map_err(Error::TemporaryFile)?,
                Target::Stream(stream.map_err(failed)?),
            ),
            None => {
                let overwrite = Overwrite::new(replace, inputs);
                overwrite.check(path)?;
                let destination = path.canonicalize().unwrap_or_else(|_| path.to_owned());
                let scratch = Scratch::create(parent(&destination)).map_err(failed)?;
                let file = cleanup::uninterrupted(|| File::create_new(scratch.path().join(STAGED)));
                let target = Target::Rename {
                    scratch,
                    destination,
                    overwrite,
                };
                (file.map_err(failed)?, target)
            }
        };
        Ok(Self {
            path: path.to_owned(),
            writer: BufWriter::with_capacity(WRITE_BUFFER, Encoding::Plain(file)),
            target,
        })
    }

    /// Has a file that is still empty compress what is written to it, if its name ends in `.zst`.
    pub(crate) fn compressed_if_named_so(mut self) -> Result<Self> {
        if self.path.extension().is_some_and(|it| it == "zst")
            && let Encoding::Plain(file) = self.writer.get_ref()
        {
            let compressor = file.try_clone().and_then(Compressor::new);
            let compressor = compressor.map_err(|error| write_error(&self.path, error))?;
            *self.writer.get_mut() = Encoding::Zstd(Box::new(compressor));
        }
        Ok(self)
    }

    /// Gives the file its name, and returns its length.
    pub fn commit(self) -> Result<u64> {
        let failed = |error| write_error(&self.path, error);
        let encoding = self.writer.into_inner().map_err(IntoInnerError::into_error);
        let mut file = encoding.and_then(Encoding::finish).map_err(failed)?;
        let length = file.metadata().map_err(failed)?.len();
        match self.target {
            Target::Rename {
                scratch,
                destination,
                overwrite,
            } => publish_file(&scratch.path().join(STAGED), &destination, &overwrite)?,
            Target::Stream(mut stream) => {
                file.rewind().map_err(failed)?;
                io::copy(&mut file, &mut stream).map_err(failed)?;
            }
        }
        Ok(length)
    }
}

/// Opens `path` if it is standard output, a device or a pipe, none of which can be renamed onto.
fn open_stream(path: &Path) -> Option<io::Result<File>> {
    if matches!(path.to_str(), Some("-" | "/dev/stdout")) {
        return Some(io::stdout().as_fd().try_clone_to_owned().map(File::from));
    }
    let existing = fs::metadata(path).ok()?;
    (!existing.is_file() && !existing.is_dir()).then(|| File::options().write(true).open(path))
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.writer.write(bytes)).map_err(|error| write_error(&self.path, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        (self.writer.flush()).map_err(|error| write_error(&self.path, error))
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        (self.writer.seek(to)).map_err(|error| write_error(&self.path, error))
    }
}

enum Encoding {
    Plain(File),
    Zstd(Box<Compressor>),
}

impl Encoding {
    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Zstd(compressor) => compressor.finish(),
        }
    }
}

impl Write for Encoding {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Plain(file) => file.write(bytes),
            Self::Zstd(compressor) => compressor.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Encoding {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Plain(file) => file.seek(to),
            Self::Zstd(compressor) => compressor.seek(to),
        }
    }
}
