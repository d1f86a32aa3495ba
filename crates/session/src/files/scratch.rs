//! Private folders for work in progress.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::TempDir;

use crate::cleanup::{self, Guard};
use crate::{Error, Result};

const OWNER_ONLY: u32 = 0o700;

/// Work goes on while a clean-up runs, and a file that appears meanwhile fails a removal.
const MAX_REMOVAL_ATTEMPTS: usize = 16;

/// A folder that only its owner can enter, since it holds copies of a capture's data. It is removed
/// when it is dropped, or by the [`cleanup`] after a signal.
pub struct Scratch {
    folder: TempDir,
    _guard: Guard,
}

impl Scratch {
    /// Makes a hidden folder inside `parent`.
    pub fn inside(parent: &Path) -> Result<Self> {
        Self::create(parent).map_err(|source| Error::CreateFolder {
            parent: parent.to_owned(),
            source,
        })
    }

    pub(super) fn create(parent: &Path) -> io::Result<Self> {
        let (folder, guard) = cleanup::guarded(|| {
            let folder = tempfile::Builder::new()
                .prefix(".halscope-")
                .permissions(Permissions::from_mode(OWNER_ONLY))
                .tempdir_in(parent)
                // The random name in tempfile's message would mean nothing to the user.
                .map_err(|error| io::Error::from(error.kind()))?;
            let path = folder.path().to_owned();
            let remove = move || {
                (0..MAX_REMOVAL_ATTEMPTS).any(|_| fs::remove_dir_all(&path).is_ok());
            };
            Ok((folder, remove))
        })?;
        Ok(Self {
            folder,
            _guard: guard,
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
