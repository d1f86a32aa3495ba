//! Clean-up that must happen even when a signal ends the program.
//!
//! A library must not take over the signals of its process. So this only keeps the list, and a
//! front end that watches for signals calls [`run_all_and`].

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, mem};

type Undo = Box<dyn FnOnce() + Send>;

struct Registry {
    /// How many guards were ever made.
    issued: u64,
    pending: BTreeMap<u64, Undo>,
    start_watcher: Option<fn() -> io::Result<()>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    issued: 0,
    pending: BTreeMap::new(),
    start_watcher: None,
});

/// Keeps a clean-up registered. Dropping it withdraws the clean-up without running it.
#[must_use]
pub struct Guard(u64);

impl Drop for Guard {
    fn drop(&mut self) {
        registry().pending.remove(&self.0);
    }
}

/// Has `start` called just before there first is something to clean up. A command that only reads
/// then needs no thread to watch for signals.
pub fn set_watcher(start: fn() -> io::Result<()>) {
    registry().start_watcher = Some(start);
}

/// Makes a resource together with the way to undo it. No clean-up runs between the two.
pub fn guarded<T, U>(make: impl FnOnce() -> io::Result<(T, U)>) -> io::Result<(T, Guard)>
where
    U: FnOnce() + Send + 'static,
{
    let mut registry = registry();
    if let Some(start) = registry.start_watcher {
        start()?;
        registry.start_watcher = None;
    }
    registry.issued += 1;
    let id = registry.issued;
    let (resource, undo) = make()?;
    registry.pending.insert(id, Box::new(undo));
    Ok((resource, Guard(id)))
}

/// Runs `work` with the clean-ups held back until it ends. It must not make or drop a [`Guard`].
pub fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _registry = registry();
    work()
}

/// Runs the clean-ups, newest first, and then `exit`. Nothing new can be made until that returns.
pub fn run_all_and(exit: impl FnOnce()) {
    let mut registry = registry();
    for undo in mem::take(&mut registry.pending).into_values().rev() {
        undo();
    }
    exit();
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}
