//! Access to the members of a bundle.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// The bytes of a file, however they were loaded. Cloning shares them.
#[derive(Clone)]
pub struct FileData(Rc<dyn AsRef<[u8]>>);

impl FileData {
    /// Wraps a mapping or a buffer.
    pub fn new(bytes: impl AsRef<[u8]> + 'static) -> Self {
        Self(Rc::new(bytes))
    }

    /// Reads a file into memory.
    pub fn read(path: &Path) -> io::Result<Self> {
        std::fs::read(path).map(Self::new)
    }
}

/// Fails if `data` is the few lines that a clone without Git LFS has in place of a large file.
pub fn refuse_lfs_pointer(data: &[u8]) -> io::Result<()> {
    if data.starts_with(b"version https://git-lfs") {
        return Err(io::Error::other(
            "it is a Git LFS pointer; run `git lfs pull`",
        ));
    }
    Ok(())
}

impl std::ops::Deref for FileData {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

/// A folder that may be a bundle.
///
/// Members are named by paths that often come from the bundle's own files, so a name that leads
/// out of the bundle is refused, as is anything but a regular file.
pub struct Folder<'a> {
    root: &'a Path,
    load: fn(&Path) -> io::Result<FileData>,
    /// How many of the folders above it belong to the same bundle.
    depth: usize,
}

impl<'a> Folder<'a> {
    /// A folder whose members are read into memory.
    pub fn new(root: &'a Path) -> Self {
        Self::with_loader(root, FileData::read)
    }

    /// A folder whose members are loaded by `load`, which may map them.
    pub fn with_loader(root: &'a Path, load: fn(&Path) -> io::Result<FileData>) -> Self {
        Self {
            root,
            load,
            depth: 0,
        }
    }

    /// The same folder, whose members may also be in the enclosing folders of the same bundle.
    /// `is_part` says whether the subfolder of that name belongs to its parent's bundle.
    pub(crate) fn nested(&self, is_part: impl Fn(&str, &Folder<'_>) -> bool) -> Self {
        let root = self.root.canonicalize().unwrap_or_default();
        let parts = root.ancestors().map_while(|folder| {
            let (name, parent) = (folder.file_name()?.to_str()?, folder.parent()?);
            is_part(name, &Folder::with_loader(parent, self.load)).then_some(())
        });
        Self {
            depth: parts.count(),
            ..*self
        }
    }

    /// Whether the folder's own name ends in `.extension`.
    pub(crate) fn has_extension(&self, extension: &str) -> bool {
        self.root.extension().is_some_and(|own| own == extension)
    }

    /// Whether `member` is a regular file.
    pub(crate) fn has(&self, member: &str) -> bool {
        self.resolve(member).is_ok_and(|path| path.is_file())
    }

    /// The bytes of `member`.
    pub fn read(&self, member: &str) -> io::Result<FileData> {
        let path = self.resolve(member)?;
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let data = (self.load)(&path)?;
        refuse_lfs_pointer(&data).map(|()| data)
    }

    /// The names in the subfolder `member` (`""` for the folder itself), sorted.
    pub(crate) fn list(&self, member: &str) -> io::Result<Vec<String>> {
        let mut names = (self.resolve(member)?.read_dir()?)
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }

    fn resolve(&self, member: &str) -> io::Result<PathBuf> {
        let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        let mut parts = Path::new(member).components().peekable();
        for _ in 0..self.depth {
            parts.next_if_eq(&Component::ParentDir);
        }
        if parts.all(stays_inside) {
            Ok(self.root.join(member))
        } else {
            Err(io::Error::other("the path leads out of the bundle"))
        }
    }
}
