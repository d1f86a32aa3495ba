//! Clean-up that must happen even when a signal ends the program.
//!
//! A library must not take over the signals of its process. So this only keeps the list, and a
//! front end that watches for signals calls [`run_all_and`]. A front end that lives on after
//! Ctrl-C makes each call a [`Job`], and cancels only that.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, mem};

type Undo = Box<dyn FnOnce() + Send>;

struct Registry {
    /// How many guards were ever made.
    issued: u64,
    pending: BTreeMap<u64, (Option<Job>, Undo)>,
    start_watcher: Option<fn() -> io::Result<()>>,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    issued: 0,
    pending: BTreeMap::new(),
    start_watcher: None,
});

thread_local! {
    static CURRENT_JOB: RefCell<Option<Job>> = const { RefCell::new(None) };
}

/// Work that can be given up while the process goes on. Clones are the same job.
#[derive(Clone, Debug, Default)]
pub struct Job {
    is_cancelled: Arc<AtomicBool>,
}

impl Job {
    /// Makes all that this thread does from now on a part of the job.
    pub fn adopt_this_thread(&self) {
        CURRENT_JOB.set(Some(self.clone()));
    }

    /// Runs the job's clean-ups, newest first. Its threads can make nothing new that needs one.
    pub fn cancel(&self) {
        let mut registry = registry();
        self.is_cancelled.store(true, Ordering::Relaxed);
        let is_this = |job: &Self| Arc::ptr_eq(&job.is_cancelled, &self.is_cancelled);
        let own =
            (registry.pending).extract_if(.., |_, (job, _)| job.as_ref().is_some_and(is_this));
        for (_, (_, undo)) in Vec::from_iter(own).into_iter().rev() {
            undo();
        }
    }

    /// Whether this thread works for a job that has been cancelled.
    pub fn is_current_cancelled() -> bool {
        let is_cancelled = |job: &Self| job.is_cancelled.load(Ordering::Relaxed);
        CURRENT_JOB.with_borrow(|job| job.as_ref().is_some_and(is_cancelled))
    }
}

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
    if Job::is_current_cancelled() {
        return Err(io::Error::other("the job was cancelled"));
    }
    if let Some(start) = registry.start_watcher {
        start()?;
        registry.start_watcher = None;
    }
    registry.issued += 1;
    let id = registry.issued;
    let (resource, undo) = make()?;
    let job = CURRENT_JOB.with_borrow(Clone::clone);
    registry.pending.insert(id, (job, Box::new(undo)));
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
    for (_, undo) in mem::take(&mut registry.pending).into_values().rev() {
        undo();
    }
    exit();
}

fn registry() -> MutexGuard<'static, Registry> {
    REGISTRY.lock().unwrap_or_else(PoisonError::into_inner)
}
