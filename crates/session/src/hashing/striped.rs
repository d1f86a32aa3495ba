//! The digests of short records of a regular file, on many cores.
//!
//! Sharing each block of a mapping among the cores spends most of its time on page faults, on giving
//! pages back and on waiting for the slowest core. Here each thread reads a block of its own into
//! its cache and hashes it alone, and the caller's thread writes the digests in order.

use std::collections::VecDeque;
use std::io::Write;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, PoisonError};
use std::thread;

use halscope_hash::Hasher;

use super::DIGEST_LEN;
use super::source::Source;
use crate::Result;

/// A block and its digests fit in a core's second-level cache.
const BLOCK_LEN: usize = 512 << 10;
/// A block of longer records has too few to fill the lanes of a core.
pub(super) const MAX_RECORD_LEN: usize = BLOCK_LEN / LANES;
/// The most records that a core hashes at once.
const LANES: usize = 16;
/// How far each thread may run ahead of the writer.
const BLOCKS_AHEAD: usize = 3;

struct Job {
    offset: u64,
    len: usize,
    /// Room for the digests. An earlier job's buffer is used again.
    digests: Vec<u8>,
    reply: SyncSender<Result<Vec<u8>>>,
}

/// Hashes the first `len` bytes of `source`, with a thread for each of `hashers`.
pub(super) fn hash(
    hashers: Vec<Hasher>,
    source: &Source<'_>,
    len: u64,
    record_len: usize,
    out: &mut impl Write,
) -> Result<()> {
    let block_len = BLOCK_LEN / record_len.max(DIGEST_LEN) / LANES * LANES * record_len;
    let max_pending = BLOCKS_AHEAD * hashers.len();
    let (jobs, queue) = mpsc::channel();
    let queue = &Mutex::new(queue);
    // The closure owns `jobs`, so the threads end however it returns.
    thread::scope(move |scope| {
        for hasher in hashers {
            let work = move || work(hasher, source, record_len, queue);
            thread::Builder::new().spawn_scoped(scope, work)?;
        }
        let mut write = |reply: Receiver<Result<Vec<u8>>>| -> Result<Vec<u8>> {
            let digests = reply.recv().expect("a thread answers each job")?;
            out.write_all(&digests)?;
            Ok(digests)
        };
        let mut pending = VecDeque::new();
        for offset in (0..len).step_by(block_len) {
            let oldest = (pending.len() == max_pending).then(|| pending.pop_front());
            let digests = oldest.flatten().map(&mut write).transpose()?;
            let (reply, receiver) = mpsc::sync_channel(1);
            pending.push_back(receiver);
            jobs.send(Job {
                offset,
                len: (len - offset).min(block_len as u64) as usize,
                digests: digests.unwrap_or_default(),
                reply,
            })
            .expect("the queue outlives this loop");
        }
        (pending.into_iter()).try_for_each(|reply| write(reply).map(drop))
    })
}

fn work(mut hasher: Hasher, source: &Source<'_>, record_len: usize, queue: &Mutex<Receiver<Job>>) {
    let next_job = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
    let mut buffer = vec![0; BLOCK_LEN];
    while let Ok(mut job) = next_job() {
        let block = &mut buffer[..job.len];
        job.digests.resize(job.len / record_len * DIGEST_LEN, 0);
        let hashed = source.read_at(job.offset, block).and_then(|()| {
            hasher.hash_records(record_len, block, &mut job.digests)?;
            Ok(job.digests)
        });
        // After an error, the writer no longer listens.
        let _ = job.reply.send(hashed);
    }
}
