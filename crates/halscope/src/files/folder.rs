//! Output folders and scratch space.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use super::output::{explain, may_replace, parent};
use crate::interrupt::{self, Guard};

/// A folder that is removed when it is dropped or a signal ends the program.
pub(crate) struct Scratch {
    folder: TempDir,
    _guard: Guard,
}

impl Scratch {
    /// Makes a hidden folder inside `parent`.
    pub(crate) fn inside(parent: &Path) -> Result<Self> {
        let (folder, guard) = interrupt::guarded(|| {
            let folder = tempfile::Builder::new()
                .prefix(".halscope-")
                .tempdir_in(parent)
                .map_err(|error| io::Error::from(error.kind()))?;
            let path = folder.path().to_owned();
            // Work goes on while this runs, and a file that appears meanwhile fails a removal.
            let remove = move || _ = (0..16).any(|_| fs::remove_dir_all(&path).is_ok());
            Ok((folder, remove))
        })
        .with_context(|| format!("cannot create a folder in {}", parent.display()))?;
        Ok(Self {
            folder,
            _guard: guard,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// Files that appear in a folder together at [`commit`](Self::commit), or not at all.
///
/// The folder may exist. Its other files are left alone, and one of the same name is replaced
/// only with `force`.
pub(crate) struct OutputFolder {
    path: PathBuf,
    force: bool,
    inputs: Vec<PathBuf>,
    staging: Scratch,
    names: Vec<PathBuf>,
}

impl OutputFolder {
    pub(crate) fn create(path: &Path, force: bool, inputs: &[&Path]) -> Result<Self> {
        ensure!(
            path != "-",
            "a folder of files cannot go to standard output"
        );
        // Staging in the nearest folder that exists keeps the final moves on one file system.
        let mut nearest = path;
        while !nearest.exists() && parent(nearest) != nearest {
            nearest = parent(nearest);
        }
        ensure!(nearest.is_dir(), "{} is not a directory", nearest.display());
        Ok(Self {
            path: path.to_owned(),
            force,
            inputs: inputs.iter().map(PathBuf::from).collect(),
            staging: Scratch::inside(nearest)?,
            names: Vec::new(),
        })
    }

    /// Adds the file `name`, whose bytes `fill` writes, and returns the path that it will have.
    /// Any part of `name` that comes from an input goes through [`file_name`] first.
    pub(crate) fn add(
        &mut self,
        name: impl AsRef<Path>,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf> {
        let name = name.as_ref();
        if !name.components().all(|c| matches!(c, Component::Normal(_))) {
            bail!("{} would leave {}", name.display(), self.path.display());
        }
        let path = self.path.join(name);
        ensure!(!path.is_dir(), "{} is a directory", path.display());
        may_replace(&path, self.force, &self.inputs)?;
        let staged = self.staging.path().join(name);
        let write = || {
            let mut file = BufWriter::new(interrupt::uninterrupted(|| {
                fs::create_dir_all(parent(&staged))?;
                File::create_new(&staged)
            })?);
            fill(&mut file)?;
            file.flush()
        };
        write().map_err(|error| explain(&path, error))?;
        self.names.push(name.to_owned());
        Ok(path)
    }

    /// Moves the files into place.
    pub(crate) fn commit(self) -> Result<()> {
        let publish = || {
            fs::create_dir_all(&self.path)?;
            for name in &self.names {
                fs::create_dir_all(parent(&self.path.join(name)))?;
            }
            self.names.iter().try_for_each(|name| {
                fs::rename(self.staging.path().join(name), self.path.join(name))
            })
        };
        Ok(interrupt::uninterrupted(publish).map_err(|error| explain(&self.path, error))?)
    }
}

/// Makes a name from an input harmless as one part of a path, and in a shell.
/// Different names can give the same result.
pub(crate) fn file_name(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_');
    let cleaned: String = (name.chars().take(120))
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
            anyhow::Ok(folder)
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
