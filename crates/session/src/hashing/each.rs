//! One digest for every record of a file.

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;
use std::{mem, panic, thread};

use halscope_hash::{Backend, Hasher};

use super::source::Source;
use super::{DIGEST_LEN, StartProgress, striped};
use crate::{Error, Result};

/// Streams the digests of a file's records to `out`, writing each block's while the next is hashed.
pub fn hash_each(
    hasher: &mut Hasher,
    threads: Option<NonZeroUsize>,
    path: &Path,
    record_len: usize,
    out: &mut impl Write,
    progress: StartProgress,
) -> Result<()> {
    let ensure_whole_records = |len: u64| match len % record_len as u64 {
        0 => Ok(()),
        rest => Err(Error::PartialRecord {
            path: path.to_owned(),
            rest,
            record_len,
            offset: len - rest,
        }),
    };
    let source = Source::open(path, Some(progress))?;
    let can_stripe = hasher.backend() == Backend::Cpu && record_len <= striped::MAX_RECORD_LEN;
    if let Some(len) = source.shareable_len().filter(|_| can_stripe) {
        ensure_whole_records(len)?;
        let threads = threads.map_or_else(rayon::current_num_threads, NonZeroUsize::get);
        let hashers = (0..threads).map(|_| on_one_thread(hasher));
        let hashers = hashers.collect::<Result<_>>()?;
        return striped::hash(hashers, &source, len, record_len, out);
    }

    let block_len = record_len * records_per_block(hasher.backend(), record_len);
    let (mut digests, mut ready, mut len) = (Vec::new(), Vec::new(), 0);
    source.blocks_if(block_len, ensure_whole_records, |block| {
        len += block.len() as u64;
        ensure_whole_records(len)?;
        digests.resize(block.len() / record_len * DIGEST_LEN, 0);
        thread::scope(|scope| -> Result<()> {
            let job = || hasher.hash_records(record_len, block, &mut digests);
            let hashing = thread::Builder::new().spawn_scoped(scope, job)?;
            out.write_all(&ready)?;
            Ok(hashing
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload))?)
        })?;
        mem::swap(&mut digests, &mut ready);
        Ok(())
    })?;
    Ok(out.write_all(&ready)?)
}

/// A hasher of the CPU with the variant of `model`, which runs on the thread that calls it.
fn on_one_thread(model: &Hasher) -> Result<Hasher> {
    let mut hasher = Hasher::new(Backend::Cpu)?;
    hasher.set_variant(model.variant())?;
    hasher.set_threads(NonZeroUsize::MIN)?;
    Ok(hasher)
}

/// Enough records to keep every lane busy, within a bound on memory, and at least one.
fn records_per_block(backend: Backend, record_len: usize) -> usize {
    let (usual_len, lanes) = match backend {
        Backend::Cpu => (4 << 20, 16 * rayon::current_num_threads()),
        _ => (64 << 20, 4096),
    };
    let widest = record_len.max(DIGEST_LEN);
    (usual_len / widest)
        .max(lanes.min((128 << 20) / widest))
        .max(1)
}
