//! Clean-up that must happen even when a signal ends the program.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io, mem, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

type Undo = Box<dyn FnOnce() + Send>;

struct Registry {
    /// How many guards were ever made.
    issued: u64,
    pending: BTreeMap<u64, Undo>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    issued: 0,
    pending: BTreeMap::new(),
});

/// Keeps a clean-up registered. Dropping it withdraws the clean-up without running it.
#[must_use]
pub(crate) struct Guard(u64);

impl Drop for Guard {
    fn drop(&mut self) {
        registry().pending.remove(&self.0);
    }
}

/// Makes a resource together with the way to undo it on SIGINT, SIGTERM or SIGHUP.
///
/// No signal is acted on between the two. Clean-ups run newest first.
pub(crate) fn guarded<T, U>(make: impl FnOnce() -> io::Result<(T, U)>) -> io::Result<(T, Guard)>
where
    U: FnOnce() + Send + 'static,
{
    let mut registry = registry();
    if registry.issued == 0 {
        watch_signals()?;
    }
    registry.issued += 1;
    let id = registry.issued;
    let (resource, undo) = make()?;
    registry.pending.insert(id, Box::new(undo));
    Ok((resource, Guard(id)))
}

/// Runs `work` with the clean-ups held back until it ends. It must not make or drop a [`Guard`].
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _registry = registry();
    work()
}

/// Turns the signal for exceeding `ulimit -f` into a failed write, which is cleaned up after.
pub(crate) fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default()).map(drop)
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}

fn watch_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGINT, SIGTERM])?;
    if !ignores_hangup() {
        signals.add_signal(SIGHUP)?;
    }
    thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            // The lock is held to the end, so that nothing new is made meanwhile.
            let mut registry = registry();
            for undo in mem::take(&mut registry.pending).into_values().rev() {
                undo();
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}

/// Whether the program was started under `nohup`, as far as the system says.
fn ignores_hangup() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (SIGHUP - 1) & 1 == 1)
}
