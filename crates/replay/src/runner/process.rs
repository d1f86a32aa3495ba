//! A private folder and a runner, neither of which outlives this process.
//!
//! This is hard because `SIGKILL` runs none of our code, and the runner may be a script around
//! the real one. So a watchdog, a tiny shell script, leads the runner's process group and reads
//! from a pipe that only this process holds. When the pipe closes, the watchdog removes the folder
//! and kills the group. Linux's parent-death signal would not do: it follows the thread that
//! started the child, and does not reach the child's own children.

use std::fs::{self, File, Permissions};
use std::io::{self, PipeReader};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;

use crate::{Error, Result};

const SHELL: &str = "/bin/sh";
/// A file that the runner creates during the first `rm` makes that one fail.
const WATCHDOG: &str = r#"trap '' HUP INT TERM; read -r _
command -p rm -rf -- "$1" || command -p rm -rf -- "$1"; kill -s KILL 0"#;
/// How often removing a folder is tried, while another thread may be creating files in it.
const MAX_REMOVALS: usize = 16;

/// Kills a runner, waits for it to end, and removes its files.
pub type Cleanup = Box<dyn FnOnce() + Send>;

/// Calls the function, and has a signal that ends this process run the resulting [`Cleanup`]
/// first, for as long as the returned value lives. Without that, the clean-up follows the death
/// by a moment.
pub type OnSignal = fn(&mut dyn FnMut() -> io::Result<Cleanup>) -> io::Result<Box<dyn Send>>;

/// Owns a scratch folder and the runner that works in it. Dropping it ends both.
pub(crate) struct Supervisor {
    folder: PathBuf,
    /// Empty once a signal has cleaned up.
    group: Arc<Mutex<Option<Group>>>,
    _on_signal: Box<dyn Send>,
}

struct Group {
    /// It is waited for only after the kill, so until then the group's id cannot be another's.
    watchdog: Child,
    runner: Option<Child>,
    folder: TempDir,
}

impl Supervisor {
    /// Makes a folder in `parent` that only the user can enter.
    pub(crate) fn new(parent: &Path, on_signal: OnSignal) -> Result<Self> {
        let group = Arc::new(Mutex::new(None));
        let mut folder = Ok(PathBuf::new());
        let registration = on_signal(&mut || {
            folder = Group::start(parent).map(|started| {
                let mut group = lock(&group);
                group.insert(started).folder.path().to_owned()
            });
            let group = group.clone();
            Ok(Box::new(move || *lock(&group) = None))
        })?;
        Ok(Self {
            folder: folder?,
            group,
            _on_signal: registration,
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Starts the runner, and returns a pipe with all that it prints. A pipe still works when the
    /// disk is full. Reading it never blocks.
    pub(crate) fn spawn(&self, mut command: Command) -> io::Result<PipeReader> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let mut group = lock(&self.group);
        let group = group.as_mut().ok_or(io::ErrorKind::Interrupted)?;
        // IREE unpacks system libraries into TMPDIR, and leaves them there if it is killed.
        let runner = (command.env("TMPDIR", &self.folder))
            .env("TEST_TMPDIR", &self.folder)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .process_group(group.watchdog.id().cast_signed())
            .spawn()?;
        group.runner = Some(runner);
        Ok(reader)
    }

    /// Fails once the clean-up has run.
    pub(crate) fn ensure_alive(&self) -> io::Result<()> {
        let group = lock(&self.group);
        Ok(group.as_ref().map(drop).ok_or(io::ErrorKind::Interrupted)?)
    }

    /// How the runner ended, if it has.
    pub(crate) fn status(&self) -> io::Result<Option<ExitStatus>> {
        let mut group = lock(&self.group);
        let runner = group.as_mut().and_then(|group| group.runner.as_mut());
        runner.ok_or(io::ErrorKind::Interrupted)?.try_wait()
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        *lock(&self.group) = None;
    }
}

impl Group {
    fn start(parent: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(".halscope-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)
            .map_err(|error| Error::Scratch {
                folder: parent.to_owned(),
                // The error's own text has the random name of the folder.
                error: error.kind().into(),
            })?;
        let watchdog = Command::new(SHELL)
            .args(["-c", WATCHDOG, "halscope-watchdog"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .map_err(|error| Error::Spawn {
                path: SHELL.into(),
                error,
            })?;
        Ok(Self {
            watchdog,
            runner: None,
            folder,
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.watchdog), Signal::KILL);
        let _ = self.watchdog.wait();
        // Once the runner has been waited for, its id may be another's.
        if let Some(runner) = &mut self.runner
            && matches!(runner.try_wait(), Ok(None))
        {
            // A wrapper such as `timeout` starts a group of its own.
            let _ = kill_process_group(Pid::from_child(runner), Signal::KILL);
            let _ = runner.wait();
        }
        let _ = (0..MAX_REMOVALS).any(|_| fs::remove_dir_all(self.folder.path()).is_ok());
    }
}

fn lock(group: &Mutex<Option<Group>>) -> MutexGuard<'_, Option<Group>> {
    group.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Creates a file that only the user can read.
pub(super) fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true).mode(0o600);
    options.open(path)
}
