//! A folder of output files.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use super::Scratch;
use super::publish::{Overwrite, parent, publish_folder, write_error};
use crate::{Error, Result, cleanup};

/// The folder's name in its scratch folder.
const STAGED: &str = "output";

/// Leaves room for a suffix within the 255 bytes that file systems allow.
const MAX_NAME_LENGTH: usize = 120;

/// Files that appear in a folder together at [`commit`](Self::commit), or not at all.
///
/// The folder may exist. Its other files are left alone.
pub struct OutputFolder {
    path: PathBuf,
    overwrite: Overwrite,
    scratch: Scratch,
}

impl OutputFolder {
    /// Starts the folder at `path`. A file that is in it already is replaced only with `replace`,
    /// and never if it is one of `inputs`. It keeps its mode.
    pub fn create(path: &Path, replace: bool, inputs: &[&Path]) -> Result<Self> {
        if path == "-" {
            return Err(Error::FolderToStdout);
        }
        // Staging in the nearest folder that exists keeps the final moves on one file system.
        let mut nearest = path;
        while !nearest.exists() && parent(nearest) != nearest {
            nearest = parent(nearest);
        }
        if !nearest.is_dir() {
            return Err(Error::NotADirectory(nearest.to_owned()));
        }
        let scratch = Scratch::inside(nearest)?;
        cleanup::uninterrupted(|| fs::create_dir(scratch.path().join(STAGED)))
            .map_err(|error| write_error(path, error))?;
        Ok(Self {
            path: path.to_owned(),
            overwrite: Overwrite::new(replace, inputs),
            scratch,
        })
    }

    /// Adds the file `name`, whose bytes `fill` writes, and returns the path that it will have.
    /// Any part of `name` that comes from an input goes through [`file_name`] first.
    pub fn add(
        &mut self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let name = name.as_ref();
        if !name.components().all(|c| matches!(c, Component::Normal(_))) {
            return Err(Error::OutsideFolder {
                name: name.to_owned(),
                folder: self.path.clone(),
            });
        }
        let path = self.path.join(name);
        self.overwrite.check(&path)?;
        let staged = self.scratch.path().join(STAGED).join(name);
        let write = || {
            let mut file = BufWriter::new(cleanup::uninterrupted(|| {
                fs::create_dir_all(parent(&staged))?;
                File::create_new(&staged)
            })?);
            fill(&mut file)?;
            file.flush()
        };
        write().map_err(|error| write_error(&path, error))?;
        Ok(path)
    }

    /// Moves the files into place. If one cannot go, the folder is left as it was.
    pub fn commit(self) -> Result<()> {
        // Nothing can be renamed to `out/.`.
        let target: PathBuf = self.path.components().collect();
        fs::create_dir_all(parent(&target)).map_err(|error| write_error(&self.path, error))?;
        let staged = self.scratch.path().join(STAGED);
        publish_folder(&staged, &target, &self.overwrite, &self.scratch)
    }
}

/// Makes a name from an input harmless as one part of a path, and in a shell.
/// Different names can give the same result.
pub fn file_name(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let cleaned: String = (name.chars().take(MAX_NAME_LENGTH))
        .map(|c| if plain(c) { c } else { '_' })
        .collect();
    match cleaned.trim_start_matches(['.', '-']) {
        "" => "unnamed".to_owned(),
        name => name.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_cannot_climb_hide_or_pass_for_flags() {
        assert_eq!(file_name("../../etc/passwd"), "_.._etc_passwd");
        assert_eq!(file_name(".."), "unnamed");
        assert_eq!(file_name("-rf $x\n"), "rf__x_");
    }

    #[test]
    fn files_appear_only_at_commit_and_replace_only_by_force() -> Result<()> {
        let root = tempfile::tempdir()?;
        let path = root.path().join("a/b");
        let stage = |force, text: &'static str| {
            let mut folder = OutputFolder::create(&path, force, &[])?;
            folder.add("c/d.txt", |file| file.write_all(text.as_bytes()))?;
            Ok::<_, Error>(folder)
        };

        drop(stage(false, "abandoned")?);
        assert_eq!(fs::read_dir(&root)?.count(), 0);

        stage(false, "first")?.commit()?;
        assert!(stage(false, "second").is_err());
        stage(true, "third")?.commit()?;
        assert_eq!(fs::read_to_string(path.join("c/d.txt"))?, "third");
        assert_eq!(fs::read_dir(&path)?.count(), 1);
        Ok(())
    }
}
