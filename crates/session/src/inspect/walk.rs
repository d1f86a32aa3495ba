//! Lists what is under a path, in name order.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub(super) struct Entry {
    pub(super) path: PathBuf,
    /// 0 for a path that the user named.
    pub(super) depth: usize,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    File {
        size: u64,
    },
    /// Its members follow it.
    Folder,
    Unreadable(io::Error),
    /// Left alone on purpose, for this reason.
    Skipped(String),
}

/// `root` and all that is under it. Links are followed, but no folder is entered twice.
pub(super) fn walk(root: &Path) -> Vec<Entry> {
    let mut entered = HashMap::new();
    let (mut entries, mut pending) = (Vec::new(), vec![(root.to_owned(), 0)]);
    while let Some((path, depth)) = pending.pop() {
        let kind = match fs::metadata(&path) {
            _ if path == Path::new("-") => Kind::File { size: 0 },
            Err(error) => Kind::Unreadable(error),
            Ok(folder) if folder.is_dir() => {
                let first = entered
                    .entry((folder.dev(), folder.ino()))
                    .or_insert(path.clone());
                if *first == path {
                    members(&path).map_or_else(Kind::Unreadable, |members| {
                        pending.extend(members.into_iter().rev().map(|path| (path, depth + 1)));
                        Kind::Folder
                    })
                } else if path.starts_with(&first) {
                    Kind::Skipped(format!("a link loop back to {}", first.display()))
                } else {
                    Kind::Skipped(format!("the same folder as {}", first.display()))
                }
            }
            // A pipe or a device could block for ever, so it is read only when it is named.
            Ok(file) if file.is_file() || depth == 0 => Kind::File { size: file.len() },
            Ok(_) => Kind::Skipped("not a regular file".into()),
        };
        entries.push(Entry { path, depth, kind });
    }
    entries
}

fn members(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
