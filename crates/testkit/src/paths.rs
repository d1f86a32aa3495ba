//! Where test inputs and tools are, and where tests write.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The root of the repository.
pub fn root() -> &'static Path {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR"));
    manifest.ancestors().nth(2).expect("crates/testkit")
}

/// A path under `testdata/`.
pub fn testdata(path: impl AsRef<Path>) -> PathBuf {
    root().join("testdata").join(path)
}

/// A path under `HALSCOPE_CORPUS`, for tests in a module named `with_corpus`.
pub fn corpus(path: impl AsRef<Path>) -> PathBuf {
    let corpus = env::var_os("HALSCOPE_CORPUS").expect("HALSCOPE_CORPUS names the corpus");
    root().join(corpus).join(path)
}

/// A program that `scripts/setup.sh` installed. For IREE's runtime tools this is the native
/// binary, not its Python launcher.
pub fn tool(name: &str) -> PathBuf {
    [".tools/iree", ".tools/venv/bin"]
        .iter()
        .map(|folder| root().join(folder).join(name))
        .find(|path| path.exists())
        .unwrap_or_else(|| panic!("{name} is missing: run scripts/setup.sh"))
}

/// The files directly in `folder` whose names end in `suffix`, in name order. There must be some.
pub fn files_in(folder: impl AsRef<Path>, suffix: &str) -> Vec<PathBuf> {
    let folder = folder.as_ref();
    let mut files: Vec<_> = fs::read_dir(folder)
        .unwrap_or_else(|error| panic!("{}: {error}", folder.display()))
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.to_string_lossy().ends_with(suffix))
        .collect();
    assert!(!files.is_empty(), "no *{suffix} in {}", folder.display());
    files.sort();
    files
}

/// A temporary folder.
pub struct Folder(tempfile::TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }
}

impl Folder {
    /// The folder itself.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The path of `name` in it.
    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file and returns its path.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// The names in it, hidden ones too, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path())
            .unwrap()
            .map(|entry| entry.unwrap().file_name().to_string_lossy().into_owned())
            .collect();
        names.sort();
        names
    }
}
