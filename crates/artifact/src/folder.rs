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
/// out of the folder is refused, as is anything but a regular file.
pub struct Folder<'a> {
    root: &'a Path,
    load: fn(&Path) -> io::Result<FileData>,
}

impl<'a> Folder<'a> {
    /// A folder whose members are read into memory.
    pub fn new(root: &'a Path) -> Self {
        Self::with_loader(root, |path| std::fs::read(path).map(FileData::new))
    }

    /// A folder whose members are loaded by `load`, which may map them.
    pub fn with_loader(root: &'a Path, load: fn(&Path) -> io::Result<FileData>) -> Self {
        Self { root, load }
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
        (self.load)(&path)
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
        if Path::new(member).components().all(stays_inside) {
            Ok(self.root.join(member))
        } else {
            Err(io::Error::other("the path leads out of the bundle"))
        }
    }
}
