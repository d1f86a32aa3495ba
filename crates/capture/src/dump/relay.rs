//! Printing batches on several threads, and writing them in order.
//!
//! Each thread takes the next batch that nobody has, so one that is held up delays no other. That
//! goes for the calling thread too, which alone writes: it waits only when it has nothing to print.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;

/// How many batches a thread may print before the first of them is written.
const BATCHES_AHEAD: usize = 8;

/// Has `print` fill a buffer for each of `0..batches`, and gives those to `write` in that order.
pub(super) fn relay<B: Send>(
    batches: usize,
    threads: usize,
    blank: impl Fn() -> B + Sync,
    print: impl Fn(usize, &mut B) + Sync,
    mut write: impl FnMut(usize, &mut B) -> io::Result<()>,
) -> io::Result<()> {
    let taken = AtomicUsize::new(0);
    let print_next = &|mut buffer: B| {
        let batch = taken.fetch_add(1, Ordering::Relaxed);
        (batch < batches).then(|| {
            print(batch, &mut buffer);
            (batch, buffer)
        })
    };
    let blank = &blank;
    thread::scope(|scope| {
        let (send_printed, printed) = mpsc::channel();
        let (give_back, returned) = mpsc::channel();
        let (mut own, mut owners) = (Pool::new(returned), vec![give_back]);
        for owner in 1..threads.min(batches) {
            let (give_back, returned) = mpsc::channel();
            owners.push(give_back);
            let (mut pool, send_printed) = (Pool::new(returned), send_printed.clone());
            // If a thread cannot be started, the others do its work.
            let _ = thread::Builder::new().spawn_scoped(scope, move || {
                while let Some(buffer) = pool.take(blank).or_else(|| pool.returned.recv().ok())
                    && let Some((batch, buffer)) = print_next(buffer)
                    && send_printed.send((batch, (owner, buffer))).is_ok()
                {}
            });
        }
        drop(send_printed);

        let mut ready = BTreeMap::new();
        for batch in 0..batches {
            let (owner, mut buffer) = loop {
                ready.extend(printed.try_iter());
                if let Some(next) = ready.remove(&batch) {
                    break next;
                }
                ready.extend([match own.take(blank).and_then(print_next) {
                    Some((batch, buffer)) => (batch, (0, buffer)),
                    None => printed.recv().map_err(io::Error::other)?,
                }]);
            };
            write(batch, &mut buffer)?;
            // A thread that has found no batch left takes no more buffers.
            let _ = owners[owner].send(buffer);
        }
        Ok(())
    })
}

/// One thread's buffers.
struct Pool<B> {
    spare: Vec<B>,
    made: usize,
    returned: Receiver<B>,
}

impl<B> Pool<B> {
    fn new(returned: Receiver<B>) -> Self {
        Self {
            spare: Vec::new(),
            made: 0,
            returned,
        }
    }

    /// The buffer that came back last, and so is likeliest to be cached, or else a new one.
    fn take(&mut self, blank: impl Fn() -> B) -> Option<B> {
        self.spare.extend(self.returned.try_iter());
        if self.spare.is_empty() && self.made < BATCHES_AHEAD {
            self.made += 1;
            return Some(blank());
        }
        self.spare.pop()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_every_batch_in_order_or_stops_at_an_error() {
        for threads in 1..=4 {
            for (batches, fails_at) in [(0, 0), (1, 1), (500, 500), (500, 0), (500, 70)] {
                let mut written = Vec::new();
                let print = |batch, buffer: &mut usize| *buffer = batch;
                let result = relay(batches, threads, usize::default, print, |batch, buffer| {
                    if batch == fails_at {
                        return Err(io::ErrorKind::StorageFull.into());
                    }
                    written.push(*buffer);
                    Ok(())
                });
                assert_eq!(result.is_ok(), fails_at == batches);
                assert!(written.into_iter().eq(0..fails_at));
            }
        }
    }
}
