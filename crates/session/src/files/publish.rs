//! Giving finished outputs their names.
//!
//! Much can change while an output is written, so what may be replaced is decided twice: at the
//! start, to fail early, and by the move itself. A new folder takes one rename. Joining a folder
//! that exists takes one for each file, so each move is noted, and undone if a later one fails.

use std::collections::HashSet;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Input, Scratch};
use crate::{Error, Result, cleanup};

const PERMISSION_BITS: u32 = 0o777;
const GROUP_BITS: u32 = 0o070;

/// Which files an output may replace.
pub(super) struct Overwrite {
    allowed: bool,
    /// The device and inode of each input, which hold under any name for it.
    inputs: HashSet<(u64, u64)>,
}

impl Overwrite {
    pub(super) fn new(allowed: bool, inputs: &[&Path]) -> Self {
        let metadata = |path: &&Path| match path.to_str() {
            Some("-") => Input::open_stream(path).ok()?.metadata().ok(),
            _ => fs::metadata(path).ok(),
        };
        let inputs = inputs.iter().filter_map(metadata);
        Self {
            allowed,
            inputs: inputs.map(|input| identity(&input)).collect(),
        }
    }

    /// Refuses a path that is taken by something that must stay. Returns whether it is taken.
    pub(super) fn check(&self, path: &Path) -> Result<bool> {
        if path.symlink_metadata().is_err() {
            return Ok(false);
        }
        match fs::metadata(path) {
            Ok(existing) if existing.is_dir() => Err(Error::OutputIsDirectory(path.to_owned())),
            Ok(existing) if self.inputs.contains(&identity(&existing)) => {
                Err(Error::OutputIsInput(path.to_owned()))
            }
            _ if !self.allowed => Err(Error::OutputExists(path.to_owned())),
            _ => Ok(true),
        }
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Moves one file into place.
pub(super) fn publish_file(staged: &Path, target: &Path, overwrite: &Overwrite) -> Result<()> {
    let moved = match overwrite.check(target)? {
        true => inherit_access(staged, target).and_then(|()| fs::rename(staged, target)),
        false => rename_to_free_name(staged, target),
    };
    moved.map_err(|error| move_error(target, error))
}

/// Moves the folder `staged`, which lies in `scratch`, or else everything in it, to `target`.
pub(super) fn publish_folder(
    staged: &Path,
    target: &Path,
    overwrite: &Overwrite,
    scratch: &Scratch,
) -> Result<()> {
    let mut moves = Moves {
        overwrite,
        scratch,
        done: Vec::new(),
    };
    cleanup::uninterrupted(|| moves.folder(staged, target).inspect_err(|_| moves.undo()))
}

struct Moves<'a> {
    overwrite: &'a Overwrite,
    /// Keeps the files that were replaced, until all has gone well.
    scratch: &'a Scratch,
    /// Where each thing was, and where it is now.
    done: Vec<(PathBuf, PathBuf)>,
}

impl Moves<'_> {
    fn folder(&mut self, staged: &Path, target: &Path) -> Result<()> {
        let failed = |error| move_error(target, error);
        if target.symlink_metadata().is_err() {
            // This fails if a file, or a folder with anything in it, has just taken the name.
            return self.rename(staged, target).map_err(failed);
        }
        if !target.is_dir() {
            return Err(Error::NotADirectory(target.to_owned()));
        }
        let entries = fs::read_dir(staged).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        for entry in entries.map_err(failed)? {
            let (staged, target) = (entry.path(), target.join(entry.file_name()));
            match staged.is_dir() {
                true => self.folder(&staged, &target)?,
                false => self.file(staged, target)?,
            }
        }
        Ok(())
    }

    fn file(&mut self, staged: PathBuf, target: PathBuf) -> Result<()> {
        let failed = |error| move_error(&target, error);
        if self.overwrite.check(&target)? {
            let replaced = (self.scratch.path()).join(format!("replaced-{}", self.done.len()));
            inherit_access(&staged, &target).map_err(failed)?;
            self.rename(&target, &replaced).map_err(failed)?;
        }
        rename_to_free_name(&staged, &target).map_err(failed)?;
        self.done.push((staged, target));
        Ok(())
    }

    fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)?;
        self.done.push((from.to_owned(), to.to_owned()));
        Ok(())
    }

    fn undo(&mut self) {
        for (from, to) in self.done.drain(..).rev() {
            // The error that made this necessary is the one to report.
            let _ = fs::rename(to, from);
        }
    }
}

/// A rename that fails, atomically, if `target` exists.
fn rename_to_free_name(staged: &Path, target: &Path) -> io::Result<()> {
    let staged = TempPath::try_from_path(staged)?;
    staged.persist_noclobber(target).map_err(io::Error::from)
}

/// Gives `staged` the mode and group of the file that it is about to replace.
fn inherit_access(staged: &Path, target: &Path) -> io::Result<()> {
    let Ok(old) = fs::metadata(target) else {
        // A link that leads nowhere has no mode to keep.
        return Ok(());
    };
    let mut mode = old.mode() & PERMISSION_BITS;
    if fs::metadata(staged)?.gid() != old.gid() && chown(staged, None, Some(old.gid())).is_err() {
        // The rights of the old group must not pass to another.
        mode &= !GROUP_BITS;
    }
    fs::set_permissions(staged, Permissions::from_mode(mode))
}

fn move_error(target: &Path, error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::AlreadyExists => Error::OutputExists(target.to_owned()),
        _ => write_error(target, error).into(),
    }
}

/// `error`, with the name of the output.
pub(super) fn write_error(path: &Path, error: io::Error) -> io::Error {
    let message = format!("cannot write {}: {error}", path.display());
    io::Error::new(error.kind(), message)
}

/// The folder that holds `path`.
pub(super) fn parent(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
