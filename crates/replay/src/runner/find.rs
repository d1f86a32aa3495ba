//! Finding IREE's programs.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{Error, Result};

pub(crate) const RUNNER: &str = "iree-run-replay";

/// The package that each of pip's launchers imports from, and the folder of its native program.
const LAUNCHERS: [(&str, &str); 2] = [
    ("iree._runtime.scripts", "iree/_runtime_libs"),
    ("iree.compiler.tools.scripts", "iree/compiler/_mlir_libs"),
];

/// How much of a program is read to see whether it is one of those launchers.
const MAX_LAUNCHER_BYTES: u64 = 4096;

static OWN_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Says where "beside this program" is, before the first search. Under Python this program is the
/// interpreter, which is often far from the environment that halscope and IREE are installed in.
pub fn set_own_folders(folders: Vec<PathBuf>) {
    OWN_FOLDERS.get_or_init(|| folders);
}

pub(crate) fn own_folders() -> &'static [PathBuf] {
    let of_executable = || Some(env::current_exe().ok()?.parent()?.to_owned());
    OWN_FOLDERS.get_or_init(|| Vec::from_iter(of_executable()))
}

/// The runner at `given`, or else beside this program or on `PATH`.
pub(super) fn runner(given: Option<&Path>) -> Result<PathBuf> {
    let missing = || given.map_or(Error::NoRunner, |path| Error::NoSuchRunner(path.into()));
    let path = program(RUNNER, given).ok_or_else(missing)?;
    Ok(behind_launcher(RUNNER, &path).unwrap_or(path))
}

/// The program `name` at or in `given`, or else beside this program or on `PATH`.
pub(crate) fn program(name: &str, given: Option<&Path>) -> Option<PathBuf> {
    let on_path = |name: &Path| {
        let folders = env::var_os("PATH").unwrap_or_default();
        let mut places = env::split_paths(&folders).map(|folder| folder.join(name));
        places.find(|place| is_executable(place))
    };
    match given {
        Some(folder) if folder.is_dir() => Some(folder.join(name)),
        Some(path) if path.exists() => std::path::absolute(path).ok(),
        Some(name) if name.components().count() == 1 => on_path(name),
        Some(_) => None,
        None => (own_folders().iter().map(|folder| folder.join(name)))
            .find(|beside| is_executable(beside))
            .or_else(|| on_path(name.as_ref())),
    }
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The native program that pip's launcher would start. Python takes longer than a small replay,
/// and hides the signal that ends the program.
pub(crate) fn behind_launcher(name: &str, launcher: &Path) -> Option<PathBuf> {
    let mut text = String::new();
    let mut head = File::open(launcher).ok()?.take(MAX_LAUNCHER_BYTES);
    head.read_to_string(&mut text).ok()?;
    let module = name.replace('-', "_");
    let (_, folder) = LAUNCHERS.iter().find(|(package, _)| {
        text.starts_with("#!") && text.contains(&format!("from {package}.{module}"))
    })?;
    let launcher = launcher.canonicalize().ok()?;
    let pythons = fs::read_dir(launcher.parent()?.parent()?.join("lib")).ok()?;
    let mut natives = (pythons.flatten())
        .map(|python| python.path().join("site-packages").join(folder).join(name))
        .filter(|native| is_executable(native));
    natives.next().filter(|_| natives.next().is_none())
}
