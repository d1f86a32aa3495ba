//! The runner: finding it, and one execution of it.

mod files;
mod running;

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{any, env};

use rustix::process::{Pid, Signal, kill_process_group};

pub(crate) use self::files::ExternalFiles;
pub(crate) use self::running::{Plan, Running, Saved};
use crate::{Error, Result};

const NAME: &str = "iree-run-replay";

/// Kills a runner and waits for it to end.
pub type Kill = Box<dyn FnOnce() + Send>;

/// Calls a function that starts a runner, and sees to it that a signal which ends this program
/// calls the [`Kill`], for as long as the returned value lives.
pub type Guard = fn(&mut dyn FnMut() -> io::Result<Kill>) -> io::Result<Box<dyn any::Any>>;

/// IREE's `iree-run-replay`.
#[derive(Clone, Debug)]
pub struct Runner {
    path: PathBuf,
    guard: Guard,
}

impl Runner {
    /// The runner at `given`, or else beside this program or on `PATH`.
    pub fn find(given: Option<&Path>, guard: Guard) -> Option<Self> {
        let on_path = |name: &Path| {
            let folders = env::var_os("PATH").unwrap_or_default();
            let mut places = env::split_paths(&folders).map(|folder| folder.join(name));
            places.find(|place| is_executable(place))
        };
        let path = match given {
            Some(folder) if folder.is_dir() => folder.join(NAME),
            Some(path) if path.exists() => std::path::absolute(path).ok()?,
            Some(name) if name.components().count() == 1 => on_path(name)?,
            Some(_) => return None,
            None => (env::current_exe().ok().map(|own| own.with_file_name(NAME)))
                .filter(|beside| is_executable(beside))
                .or_else(|| on_path(NAME.as_ref()))?,
        };
        let path = behind_launcher(&path).unwrap_or(path);
        Some(Self { path, guard })
    }

    /// Starts it in a process group of its own, with all that it prints going to `log`.
    fn spawn(&self, arguments: &[OsString], log: &File) -> Result<Process> {
        let mut child = None;
        let guard = (self.guard)(&mut || {
            let started = Command::new(&self.path)
                .args(arguments)
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log.try_clone()?)
                .process_group(0)
                .spawn()?;
            let shared = child.insert(Arc::new(Mutex::new(started))).clone();
            Ok(Box::new(move || kill(&mut lock(&shared))))
        });
        let started = guard.and_then(|_guard| {
            let child = child.ok_or(io::ErrorKind::Interrupted)?;
            Ok(Process { child, _guard })
        });
        started.map_err(|error| Error::Spawn {
            path: self.path.clone(),
            error,
        })
    }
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

/// A runner that is killed when this is dropped.
struct Process {
    child: Arc<Mutex<Child>>,
    _guard: Box<dyn any::Any>,
}

impl Process {
    fn status(&self) -> io::Result<Option<ExitStatus>> {
        lock(&self.child).try_wait()
    }

    fn kill(&self) {
        kill(&mut lock(&self.child));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn lock(child: &Mutex<Child>) -> MutexGuard<'_, Child> {
    child.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Kills the whole group, since the runner may be a script around the real one.
fn kill(child: &mut Child) {
    // Once the child has been waited for, its id may be another's.
    if matches!(child.try_wait(), Ok(None)) {
        let _ = kill_process_group(Pid::from_child(child), Signal::KILL);
        let _ = child.wait();
    }
}
