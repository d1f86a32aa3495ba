//! Finding the external files that a capture names, where they are today.

use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};

use halscope_analysis::external::{self, Mismatch};
use halscope_capture::FileValidation;
use halscope_capture::payload::FileObject;

/// `OLD=NEW`: a file, or a folder of files, that has moved.
///
/// As in IREE's runner, `OLD` is a prefix of the path's text, and may end within a name:
/// `/data/run1=/data/run2` also moves `/data/run1-weights.irpa`.
#[derive(Clone, Debug)]
pub struct Remap(OsString);

impl Remap {
    /// Reads `OLD=NEW`.
    pub fn parse(text: OsString) -> Result<Self, &'static str> {
        let remap = Self(text);
        if remap.readings().next().is_none() {
            return Err("expected OLD=NEW, two paths");
        }
        Ok(remap)
    }

    /// The `OLD=NEW` that was parsed.
    pub fn text(&self) -> &OsStr {
        &self.0
    }

    /// Whether it applies to this file.
    pub fn matches(&self, file: &FileObject<'_>) -> bool {
        self.apply(file).is_some()
    }

    /// The file's new path, and how many bytes of the recorded path that replaces.
    fn apply(&self, file: &FileObject<'_>) -> Option<(usize, PathBuf)> {
        let recorded = external::path(file);
        let moves = self.readings().filter_map(|(old, new)| {
            // Whole names come first, so that a slash more or less on either side does no harm.
            let moved = match recorded.strip_prefix(old) {
                Ok(rest) => new.components().chain(rest.components()).collect(),
                Err(_) => {
                    let rest = file.reference.strip_prefix(old.as_os_str().as_bytes())?;
                    let mut moved = new.to_owned();
                    moved.as_mut_os_string().push(OsStr::from_bytes(rest));
                    moved
                }
            };
            Some((old.as_os_str().len(), moved))
        });
        moves.max_by_key(|&(replaced, _)| replaced)
    }

    /// Paths may hold `=` themselves, so each one may be the divider.
    fn readings(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let text = self.0.as_bytes();
        let path = |bytes| Path::new(OsStr::from_bytes(bytes));
        (1..text.len().saturating_sub(1))
            .filter(move |&at| text[at] == b'=')
            .map(move |at| (path(&text[..at]), path(&text[at + 1..])))
    }
}

/// Where to look for external files.
#[derive(Clone, Debug, Default)]
pub struct Locator {
    /// Where files have moved. The longest `OLD` that matches wins, and of equals the first.
    pub remaps: Vec<Remap>,
    /// The capture's own folder, for a relative path that leads nowhere from the working one.
    pub beside: Option<PathBuf>,
}

/// An external file that has the recorded length, and the recorded digest if there is one.
#[derive(Clone, Debug)]
pub struct Located {
    /// Its absolute path.
    pub path: PathBuf,
    /// Whether it is a copy or has been changed, so that nothing but its length vouches for it.
    pub identity_differs: bool,
    identity: [u64; 3],
}

/// An external file that is not there, or is not the one that was recorded.
#[derive(Debug, thiserror::Error)]
#[error("external file `{}` {mismatch}", path.display())]
pub struct Lost {
    /// Where it was looked for.
    pub path: PathBuf,
    /// What is wrong with it.
    pub mismatch: Mismatch,
}

impl Locator {
    /// Where the file should be. Nothing is checked.
    pub fn path(&self, file: &FileObject<'_>) -> PathBuf {
        let recorded = external::path(file);
        let moves = self.remaps.iter().filter_map(|remap| remap.apply(file));
        if let Some((_, moved)) = moves.min_by_key(|&(replaced, _)| Reverse(replaced)) {
            return moved;
        }
        let beside = self.beside.as_ref().map(|folder| folder.join(recorded));
        (beside.filter(|beside| !recorded.exists() && beside.exists()))
            .unwrap_or_else(|| recorded.to_owned())
    }

    /// Finds the file and checks it. That reads all of it, if the capture has its digest.
    pub fn locate(&self, file: &FileObject<'_>) -> Result<Located, Lost> {
        let path = self.path(file);
        let check = || {
            let identity = external::identity(&external::verify_length(file, &path)?);
            external::verify_digest(file, &path)?;
            Ok(Located {
                path: path::absolute(&path)?,
                identity_differs: external::verify_metadata(file, &path).is_err(),
                identity,
            })
        };
        check().map_err(|mismatch| Lost { path, mismatch })
    }
}

impl Located {
    /// `file`, pointing here and with a validation that the runner accepts.
    pub fn renew<'a>(&'a self, file: &FileObject<'a>) -> FileObject<'a> {
        let [device, inode, mtime_ns] = match file.validation {
            FileValidation::NONE => [0; 3],
            _ => self.identity,
        };
        FileObject {
            reference: self.path.as_os_str().as_bytes(),
            device,
            inode,
            mtime_ns,
            ..*file
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn remapped(recorded: &str, remaps: &[&str]) -> PathBuf {
        let remaps = remaps
            .iter()
            .map(|&text| Remap::parse(text.into()).unwrap());
        let locator = Locator {
            remaps: remaps.collect(),
            beside: None,
        };
        locator.path(&FileObject {
            reference: recorded.as_bytes(),
            ..Default::default()
        })
    }

    #[test]
    fn a_remap_replaces_the_longest_prefix_of_the_text() {
        for (remaps, expected) in [
            (&["/data/run=/new/try"][..], "/new/try1/w.irpa"),
            (&["/data/run1/w=/new/v"], "/new/v.irpa"),
            (&["/data/run1/=/new"], "/new/w.irpa"),
            (&["/data=/a", "/data/ru=/b/fu", "/d=/c"], "/b/fun1/w.irpa"),
            (&["/data=/a", "/data=/b"], "/a/run1/w.irpa"),
            (&["/data/run2=/new"], "/data/run1/w.irpa"),
        ] {
            assert_eq!(remapped("/data/run1/w.irpa", remaps), Path::new(expected));
        }
    }
}
