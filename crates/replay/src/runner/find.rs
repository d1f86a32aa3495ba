//! Finding IREE's `iree-run-replay`.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const NAME: &str = "iree-run-replay";

/// The runner at `given`, or else beside this program or on `PATH`.
pub(super) fn find(given: Option<&Path>) -> Result<PathBuf> {
    let on_path = |name: &Path| {
        let folders = env::var_os("PATH").unwrap_or_default();
        let mut places = env::split_paths(&folders).map(|folder| folder.join(name));
        places.find(|place| is_executable(place))
    };
    let found = match given {
        Some(folder) if folder.is_dir() => Some(folder.join(NAME)),
        Some(path) if path.exists() => std::path::absolute(path).ok(),
        Some(name) if name.components().count() == 1 => on_path(name),
        Some(_) => None,
        None => (env::current_exe().ok().map(|own| own.with_file_name(NAME)))
            .filter(|beside| is_executable(beside))
            .or_else(|| on_path(NAME.as_ref())),
    };
    let missing = || given.map_or(Error::NoRunner, |path| Error::NoSuchRunner(path.into()));
    let path = found.ok_or_else(missing)?;
    Ok(behind_launcher(&path).unwrap_or(path))
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The native program that pip's launcher would start. Python takes longer than a small replay.
fn behind_launcher(launcher: &Path) -> Option<PathBuf> {
    let mut text = String::new();
    let mut head = File::open(launcher).ok()?.take(4096);
    head.read_to_string(&mut text).ok()?;
    if !text.starts_with("#!") || !text.contains("from iree._runtime.scripts.iree_run_replay") {
        return None;
    }
    let launcher = launcher.canonicalize().ok()?;
    let pythons = fs::read_dir(launcher.parent()?.parent()?.join("lib")).ok()?;
    let mut natives = (pythons.flatten())
        .map(|python| python.path().join("site-packages/iree/_runtime_libs"))
        .map(|folder| folder.join(NAME))
        .filter(|native| is_executable(native));
    natives.next().filter(|_| natives.next().is_none())
}
