//! Running a script under the watcher.
//!
//! Python imports the watcher as its `sitecustomize`, and then runs the script as it always does.
//! So `__main__`, `sys.argv`, `sys.path` and tracebacks need no imitating. The script keeps our
//! terminal and our process group.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{env, fs, io, thread};

use halscope_replay::Ending;
use halscope_replay::toolchain::failure_of;

use crate::cleanup;

macro_rules! watcher_files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../python/halscope/_watcher/", $name)))),*]
    };
}

const WATCHER: [(&str, &str); 7] = watcher_files!(
    "__init__.py",
    "buffers.py",
    "calls.py",
    "compiler.py",
    "contexts.py",
    "journal.py",
    "patches.py"
);
const POLL_INTERVAL: Duration = Duration::from_millis(10);
/// How many intervals a script has to end by itself, after a Ctrl-C that has reached it too.
const GRACE_POLLS: usize = 100;

/// Returns how the script failed, if it did.
pub(super) fn run(
    python: &Path,
    script: &Path,
    arguments: &[OsString],
    journal: &Path,
) -> io::Result<Option<Ending>> {
    let package = journal.join("sitecustomize");
    fs::create_dir(&package)?;
    for (name, text) in WATCHER {
        fs::write(package.join(name), text)?;
    }
    let mut path = OsString::from(journal);
    if let Some(own) = env::var_os("PYTHONPATH").filter(|own| !own.is_empty()) {
        path.extend([":".into(), own]);
    }
    let mut command = Command::new(python);
    command
        .arg("--")
        .arg(script)
        .args(arguments)
        .env("PYTHONPATH", path);

    let (child, _guard) = cleanup::guarded(|| {
        let child = Arc::new(Mutex::new(command.spawn()?));
        let shared = child.clone();
        Ok((child, move || {
            let mut child = shared.lock().unwrap_or_else(PoisonError::into_inner);
            for _ in 0..GRACE_POLLS {
                if let Ok(None) = child.try_wait() {
                    thread::sleep(POLL_INTERVAL);
                }
            }
            let _ = child.kill();
        }))
    })?;
    loop {
        let status = child
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .try_wait()?;
        if let Some(status) = status {
            return Ok(failure_of(status));
        }
        thread::sleep(POLL_INTERVAL);
    }
}
