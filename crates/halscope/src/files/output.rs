//! One output file.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use super::Input;
use crate::interrupt::{self, Guard};

/// A file that takes its name only at [`commit`](Self::commit). An error or a signal before
/// that leaves nothing behind.
pub(crate) struct OutputFile {
    path: PathBuf,
    writer: BufWriter<File>,
    target: Target,
}

enum Target {
    /// The bytes are in a hidden sibling, which is renamed.
    Rename {
        temporary: TempPath,
        /// The path, or the file that it is a link to.
        destination: PathBuf,
        force: bool,
        _guard: Guard,
    },
    /// The bytes are in a nameless file, and are copied to a device or a pipe.
    Stream(File),
}

impl OutputFile {
    /// Starts the file at `path`, which `-` makes standard output. An existing file is replaced
    /// only with `force`, and never if it is one of `inputs`.
    pub(crate) fn create(path: &Path, force: bool, inputs: &[&Path]) -> Result<Self> {
        let stream = match fs::metadata(path) {
            _ if matches!(path.to_str(), Some("-" | "/dev/stdout")) => {
                Some(io::stdout().as_fd().try_clone_to_owned().map(File::from))
            }
            Ok(existing) if existing.is_dir() => bail!("{} is a directory", path.display()),
            Ok(existing) if !existing.is_file() => Some(File::options().write(true).open(path)),
            _ => {
                may_replace(path, force, inputs)?;
                None
            }
        };
        let failed = || format!("cannot create {}", path.display());
        let (file, target) = match stream {
            Some(stream) => (
                tempfile::tempfile().context("TMPDIR is unusable")?,
                Target::Stream(stream.with_context(failed)?),
            ),
            None => hidden_sibling(path, force).with_context(failed)?,
        };
        Ok(Self {
            path: path.to_owned(),
            writer: BufWriter::with_capacity(256 << 10, file),
            target,
        })
    }

    /// Replaces what was written so far with its zstd compression, if the name ends in `.zst`.
    pub(crate) fn compress_if_named(&mut self) -> Result<()> {
        let (Target::Rename { force, .. }, Some(b"zst")) = (
            &self.target,
            self.path.extension().map(|e| e.as_encoded_bytes()),
        ) else {
            return Ok(());
        };
        let mut compressed = Self::create(&self.path, *force, &[])?;
        let length = self.seek(SeekFrom::End(0))?;
        self.rewind()?;
        let progress = crate::term::progress::bytes("compressing", length);
        let mut encoder = zstd::Encoder::new(&mut compressed, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        encoder.set_pledged_src_size(Some(length))?;
        io::copy(&mut progress.wrap_read(self.writer.get_ref()), &mut encoder)?;
        encoder.finish()?;
        *self = compressed;
        Ok(())
    }

    /// Gives the file its name, and returns its length.
    pub(crate) fn commit(mut self) -> Result<u64> {
        let length = self.seek(SeekFrom::End(0))?;
        let file = self.writer.get_mut();
        match self.target {
            Target::Rename {
                temporary,
                destination,
                force,
                ..
            } => if force {
                temporary.persist(destination)
            } else {
                temporary.persist_noclobber(destination)
            }
            .map_err(|error| error.error),
            Target::Stream(mut stream) => file
                .rewind()
                .and_then(|()| io::copy(file, &mut stream).map(drop)),
        }
        .map_err(|error| explain(&self.path, error))?;
        Ok(length)
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|e| explain(&self.path, e))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|e| explain(&self.path, e))
    }
}

impl Seek for OutputFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.writer.seek(to).map_err(|e| explain(&self.path, e))
    }
}

fn hidden_sibling(path: &Path, force: bool) -> io::Result<(File, Target)> {
    let destination = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let ((file, temporary), guard) = interrupt::guarded(|| {
        let file = tempfile::Builder::new()
            .prefix(".halscope-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(parent(&destination))
            .map_err(|error| io::Error::from(error.kind()))?;
        let name = file.path().to_owned();
        Ok((file.into_parts(), move || drop(fs::remove_file(name))))
    })?;
    let target = Target::Rename {
        temporary,
        destination,
        force,
        _guard: guard,
    };
    Ok((file, target))
}

/// The folder that holds `path`.
pub(super) fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Refuses to write over an input, or over anything else without `force`.
pub(super) fn may_replace(path: &Path, force: bool, inputs: &[impl AsRef<Path>]) -> Result<()> {
    if path.symlink_metadata().is_err() {
        return Ok(());
    }
    let identity = |path: &Path| {
        let metadata = match path.to_str() {
            Some("-") => Input::open_stream(path).ok()?.metadata(),
            _ => fs::metadata(path),
        };
        metadata.ok().map(|m| (m.dev(), m.ino()))
    };
    let output = identity(path);
    if output.is_some() && inputs.iter().any(|i| identity(i.as_ref()) == output) {
        bail!(
            "{} is an input, and inputs are never changed; choose another output",
            path.display()
        );
    }
    if !force {
        bail!("{} exists; --force replaces it", path.display());
    }
    Ok(())
}

pub(super) fn explain(path: &Path, error: io::Error) -> io::Error {
    let message = format!("cannot write {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}
