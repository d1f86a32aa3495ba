//! Long calls, which release the interpreter lock and obey Ctrl-C.
//!
//! This is hard because Python only notes a signal, and acts on it when its main thread next runs
//! Python. So the work goes to other threads, while the caller waits and asks for signals. On one,
//! the caller cancels the job, which ends its runner and removes its files, and returns at once.
//! The abandoned work fails at its next look at the runner or its next [`checkpoint`]. It never
//! touches the interpreter, so it may even outlive that.
//!
//! Each job has a thread pool of its own: abandoned work then holds up no later call, and a forked
//! child does not wait for threads that only its parent has.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::process;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use halscope_session::cleanup::{self, Job};
use pyo3::prelude::*;

use crate::error::{self, Failure, Result};

pub(crate) const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);
/// That of a main thread, on which the command does the same work.
const STACK_SIZE: usize = 8 << 20;
/// How many items a job may be ahead of its caller.
const MAX_AHEAD: usize = 256;

/// Does `work` without the interpreter lock, and waits for it or for a signal.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Caller<T>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let feed = Feed::start(|caller| {
        caller.give(work(caller)?);
        Ok(())
    })?;
    let answer = feed.next(py)?;
    Ok(answer.ok_or_else(|| Failure::new("the call was cancelled"))?)
}

/// Ends the work of this thread if its job has been cancelled.
pub(crate) fn checkpoint() {
    if Job::is_current_cancelled() {
        // Unlike a panic, this prints nothing.
        panic::resume_unwind(Box::new(()));
    }
}

/// Ends all runners and removes all scratch files, for the interpreter's exit.
#[pyfunction]
pub(crate) fn clean_up() {
    cleanup::run_all_and(|| {});
}

enum Message<T> {
    /// The sender, if there is one, is dropped when the item is taken.
    Item(T, Option<mpsc::Sender<()>>),
    Warning(String),
    Failed(Failure),
}

/// What a job has of the thread that waits for it.
pub(crate) struct Caller<T>(SyncSender<Message<T>>);

impl<T> Caller<T> {
    /// Has the caller give a warning.
    pub(crate) fn warn(&self, message: impl ToString) {
        self.send(Message::Warning(message.to_string()));
    }

    /// Hands over an item, and goes on.
    pub(crate) fn give(&self, item: T) {
        self.send(Message::Item(item, None));
    }

    /// Hands over an item that holds much memory, and waits until it has been taken.
    pub(crate) fn give_and_wait(&self, item: T) {
        let (receipt, taken) = mpsc::channel();
        self.send(Message::Item(item, Some(receipt)));
        let _ = taken.recv();
    }

    fn send(&self, message: Message<T>) {
        if self.0.send(message).is_err() {
            checkpoint();
        }
    }
}

/// A job that yields items. Dropping it cancels the job.
pub(crate) struct Feed<T> {
    job: Job,
    /// A forked child has a copy of this, and must leave the runner and the files to its parent.
    process: u32,
    messages: Mutex<Receiver<Message<T>>>,
}

impl<T: Send + 'static> Feed<T> {
    pub(crate) fn start(
        work: impl FnOnce(&Caller<T>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (sender, messages) = mpsc::sync_channel(MAX_AHEAD);
        let job = spawn(Box::new(move || {
            let caller = Caller(sender);
            let ended = panic::catch_unwind(AssertUnwindSafe(|| work(&caller)));
            if let Err(failure) = ended.unwrap_or_else(|cause| Err(bug(&*cause))) {
                let _ = caller.0.send(Message::Failed(failure));
            }
        }))?;
        Ok(Self {
            job,
            process: process::id(),
            messages: messages.into(),
        })
    }

    /// Waits for the next item. An exception cancels the job.
    pub(crate) fn next(&self, py: Python<'_>) -> PyResult<Option<T>> {
        self.wait(py).inspect_err(|_| self.cancel())
    }

    fn wait(&self, py: Python<'_>) -> PyResult<Option<T>> {
        if self.process != process::id() {
            return Err(
                Failure::new("a trace cannot go on in a forked child; start another").into(),
            );
        }
        let receive = || {
            let messages = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
            messages.recv_timeout(SIGNAL_INTERVAL)
        };
        loop {
            match py.detach(receive) {
                Ok(Message::Item(item, _receipt)) => return Ok(Some(item)),
                Ok(Message::Warning(message)) => error::warn(py, &message)?,
                Ok(Message::Failed(failure)) => return Err(failure.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            }
        }
    }
}

impl<T> Drop for Feed<T> {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl<T> Feed<T> {
    fn cancel(&self) {
        if self.process == process::id() {
            self.job.cancel();
        }
    }
}

fn spawn(work: Box<dyn FnOnce() + Send>) -> Result<Job> {
    let job = Job::default();
    let adopter = job.clone();
    let pool = rayon::ThreadPoolBuilder::new()
        .stack_size(STACK_SIZE)
        .start_handler(move |_| adopter.adopt_this_thread())
        .build()
        .map_err(|error| Failure::new(format_args!("cannot start a thread: {error}")))?;
    // The pool's threads end once the work has.
    pool.spawn(work);
    Ok(job)
}

fn bug(cause: &(dyn Any + Send)) -> Failure {
    let message = (cause.downcast_ref::<String>().map(String::as_str))
        .or(cause.downcast_ref::<&str>().copied());
    Failure::new(format_args!(
        "this is a bug in halscope, so please report it: {}",
        message.unwrap_or("a panic")
    ))
}
