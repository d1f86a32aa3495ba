//! A capture's external files. Scratch copies stand in for those that it writes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use halscope_analysis::external;
use halscope_rewrite::{Locator, Redirect};

use super::process::create_private;
use crate::{Caveat, Program, Result};

#[derive(Debug, Default)]
pub(crate) struct ExternalFiles {
    /// Those that are only read, by id.
    pub(crate) read_only: HashMap<u64, PathBuf>,
    /// Those that are written, by path.
    written: HashMap<PathBuf, Written>,
}

#[derive(Debug, Default)]
struct Written {
    ids: Vec<u64>,
    length: u64,
    is_read: bool,
}

impl ExternalFiles {
    pub(crate) fn locate(
        program: &Program<'_>,
        locator: &Locator,
        caveats: &mut Vec<Caveat>,
    ) -> Result<Self> {
        let mut files = Self::default();
        let external = || (program.run.objects.files().iter()).filter(|file| file.is_external());
        for file in external().filter(|file| program.files_written.contains(&file.id)) {
            let path = locator.path(&file.object);
            if files.written.insert(path, Written::default()).is_none() {
                let path = external::path(&file.object).to_owned();
                caveats.push(Caveat::FileNotWritten(path));
            }
        }
        let mut found = HashMap::new();
        for file in external() {
            let object = &file.object;
            if let Some(written) = files.written.get_mut(&locator.path(object)) {
                written.ids.push(file.id);
                written.length = written.length.max(object.length);
                written.is_read |= program.files_read.contains(&file.id);
                continue;
            }
            let claim = (object.reference, object.length, object.digest);
            if let Entry::Vacant(entry) = found.entry(claim) {
                let located = locator.locate(object)?;
                if located.identity_differs {
                    caveats.push(Caveat::FileUnverified(locator.path(object)));
                }
                entry.insert(located.path);
            }
            files.read_only.insert(file.id, found[&claim].clone());
        }
        Ok(files)
    }

    /// Makes fresh copies in `folder`, and says where each file is.
    pub(crate) fn prepare(&self, folder: &Path) -> io::Result<HashMap<u64, Redirect>> {
        let redirect = |path: &PathBuf, writable| Redirect {
            path: path.clone(),
            writable,
        };
        let mut redirects: HashMap<u64, Redirect> = (self.read_only.iter())
            .map(|(&id, path)| (id, redirect(path, false)))
            .collect();
        for (index, (original, written)) in self.written.iter().enumerate() {
            let path = folder.join(format!("file-{index}"));
            let mut copy = create_private(&path)?;
            if written.is_read && original.is_file() {
                io::copy(&mut File::open(original)?, &mut copy)?;
            }
            copy.set_len(written.length)?;
            redirects.extend(written.ids.iter().map(|&id| (id, redirect(&path, true))));
        }
        Ok(redirects)
    }
}
