//! Hashes memory that Python's libraries own, on the CPU and on GPUs.
//!
//! The memory is only borrowed, so unlike a [job](crate::job) this work cannot be abandoned: after
//! Ctrl-C the caller waits until it has stopped.

#![allow(unsafe_code, reason = "the memory is another library's")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{process, ptr, slice};

use halscope_hash::{Backend, DeviceSlice, Digest, Error, Fingerprinter, Hasher};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use rayon::ThreadPool;
use rayon::prelude::*;

use crate::error::Failure;
use crate::job::SIGNAL_INTERVAL;

/// How many bytes the CPU hashes between two checks for Ctrl-C.
const PIECE_LEN: usize = 256 << 20;
const DIGEST_LEN: usize = size_of::<Digest>();

/// Bytes that `_spans.py` vouches for: their owner, which keeps them allocated, their address and
/// length, and on a GPU its index and the stream that writes them.
#[derive(FromPyObject)]
pub(crate) struct Span(
    #[expect(dead_code, reason = "it is only held")] Py<PyAny>,
    usize,
    usize,
    Option<(usize, usize)>,
);

impl Span {
    fn on_host(&self) -> Option<&[u8]> {
        match *self {
            // An empty tensor may have no address, and is not worth opening a GPU for.
            Self(_, _, 0, _) => Some(&[]),
            Self(_, address, len, None) => {
                // SAFETY: the owner keeps the bytes. As with `hashlib`, no thread may write them.
                Some(unsafe { slice::from_raw_parts(ptr::with_exposed_provenance(address), len) })
            }
            _ => None,
        }
    }

    /// The index of its GPU, and the bytes there.
    fn on_gpu(&self) -> Option<(usize, DeviceSlice<'_>)> {
        let Self(_, address, len @ 1.., Some((gpu, stream))) = *self else {
            return None;
        };
        let stream = ptr::with_exposed_provenance_mut(stream);
        // SAFETY: the owner keeps the bytes, and its library the stream.
        Some((gpu, unsafe { DeviceSlice::cuda(address, len, stream) }))
    }
}

/// The fingerprint of each span, in hex.
#[pyfunction]
pub(crate) fn fingerprint(py: Python<'_>, spans: Vec<Span>) -> PyResult<Vec<String>> {
    let workers = Workers::of_this_process(py)?;
    let (gpus, slices): (Vec<_>, Vec<_>) = spans.iter().filter_map(Span::on_gpu).unzip();
    let of_gpus = match gpus.first() {
        Some(&gpu) => workers.on_gpu(py, gpu, |hasher| hasher.fingerprint_device_all(&slices))?,
        None => Vec::new(),
    };
    let inputs: Vec<_> = spans.iter().filter_map(Span::on_host).collect();
    let of_host = match inputs[..] {
        [] => Vec::new(),
        _ => workers.on_cpu(py, |stop| {
            let digests = inputs.par_iter().map(|data| fingerprint_until(stop, data));
            Ok(digests.collect())
        })?,
    };
    let (mut of_gpus, mut of_host) = (of_gpus.iter(), of_host.iter());
    let digests = spans.iter().filter_map(|span| match span.on_host() {
        Some(_) => of_host.next(),
        None => of_gpus.next(),
    });
    Ok(digests.map(Digest::to_string).collect())
}

/// Stops early once `stop` is set. The digest is then wrong, and the caller discards it.
fn fingerprint_until(stop: &AtomicBool, data: &[u8]) -> Digest {
    let mut tree = Fingerprinter::new();
    (data.chunks(PIECE_LEN))
        .take_while(|_| !stop.load(Ordering::Relaxed))
        .for_each(|piece| tree.update(piece));
    tree.finish()
}

/// Fills `digests`, a new array on the host, with the digest of each record.
#[pyfunction]
pub(crate) fn hash_each(
    py: Python<'_>,
    records: Span,
    record_size: usize,
    digests: Span,
) -> PyResult<()> {
    let (Span(_, _, len, _), Span(_, address, room, _)) = (&records, &digests);
    if len.checked_rem(record_size) != Some(0) {
        let reason = format!("{len} bytes are not a whole number of {record_size}-byte records");
        return Err(PyValueError::new_err(reason));
    }
    let address = ptr::with_exposed_provenance_mut(*address);
    // SAFETY: NumPy gives even an empty array an address, and no one else has this one yet.
    let digests = unsafe { slice::from_raw_parts_mut(address, *room) };

    let workers = Workers::of_this_process(py)?;
    if let Some((gpu, slice)) = records.on_gpu() {
        return workers.on_gpu(py, gpu, |hasher| {
            hasher.hash_device_records(record_size, slice, digests)
        });
    }
    workers.on_cpu(py, |stop| {
        let mut hasher = Hasher::new(Backend::Cpu)?;
        let per_piece = PIECE_LEN.div_ceil(record_size);
        (records.on_host().unwrap_or_default())
            .chunks(per_piece * record_size)
            .zip(digests.chunks_mut(per_piece * DIGEST_LEN))
            .take_while(|_| !stop.load(Ordering::Relaxed))
            .try_for_each(|(piece, digests)| hasher.hash_records(record_size, piece, digests))
    })
}

/// The threads and the GPUs' kernels, which take longer to start than most calls take.
struct Workers {
    process: u32,
    pool: ThreadPool,
    /// It opens further GPUs as their tensors come.
    cuda: Mutex<Option<Hasher>>,
}

impl Workers {
    /// A forked child has none of its parent's threads, so it gets workers of its own. The
    /// interpreter lock keeps a fork from coming while they are made.
    fn of_this_process(_: Python<'_>) -> Result<&'static Self, Failure> {
        static LATEST: Mutex<Option<&Workers>> = Mutex::new(None);
        let (mut latest, process) = (lock(&LATEST), process::id());
        if let Some(workers) = latest.filter(|workers| workers.process == process) {
            return Ok(workers);
        }
        let pool = rayon::ThreadPoolBuilder::new().build();
        Ok(latest.insert(Box::leak(Box::new(Self {
            process,
            pool: pool.map_err(|error| Failure::new(format!("cannot start a thread: {error}")))?,
            cuda: Mutex::new(None),
        }))))
    }

    /// Does `work` without the interpreter lock. A GPU hashes all its memory in under a second,
    /// so Ctrl-C can wait.
    fn on_gpu<T: Send>(
        &self,
        py: Python<'_>,
        gpu: usize,
        work: impl FnOnce(&mut Hasher) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(|| {
            // Locked outside the pool, whose threads take up other calls while they wait.
            let mut cuda = lock(&self.cuda);
            let hasher = match &mut *cuda {
                Some(hasher) => hasher,
                unopened => unopened.insert(Hasher::on_device(Backend::Cuda, gpu)?),
            };
            self.pool.install(|| work(hasher))
        });
        Ok(outcome.map_err(Failure::new)?)
    }

    /// Does `work` without the interpreter lock, and sets its flag when a signal raises.
    fn on_cpu<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&AtomicBool) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let stop = &AtomicBool::new(false);
        py.detach(|| {
            self.pool.in_place_scope(|scope| {
                let (sender, outcome) = mpsc::channel();
                scope.spawn(move |_| drop(sender.send(work(stop))));
                loop {
                    match outcome.recv_timeout(SIGNAL_INTERVAL) {
                        Ok(outcome) => return Ok(outcome.map_err(Failure::new)?),
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| py.check_signals())
                                .inspect_err(|_| stop.store(true, Ordering::Relaxed))?
                        }
                        // The work panicked, and the scope passes that on.
                        Err(error) => return Err(Failure::new(error).into()),
                    }
                }
            })
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
