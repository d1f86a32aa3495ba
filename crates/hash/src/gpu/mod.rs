//! What the GPU back ends have in common: finding buffers, splitting launches and overlapping
//! copies. Each of `cuda` and `metal` adds only a thin [`Driver`].

#![allow(
    unsafe_code,
    reason = "devices work on memory behind the compiler's back"
)]

#[cfg(target_os = "linux")]
mod cuda;
mod driver;
mod foreign;
#[cfg(target_os = "macos")]
mod metal;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::driver::{Driver, Kernel, Launch, Place, Queue};
use self::tree::TreeHasher;
use crate::backend::{Engine, Resident, Settings};
use crate::buffer::view_of;
use crate::cpu::BLOCK_LEN;
use crate::{Backend, DIGEST_LEN, Device, DeviceSlice, Digest, Error, SharedBuffer, Variant};

/// The pieces of a staged job that are under way at once: one each being uploaded, hashed and
/// downloaded, and one spare.
const STAGES: usize = 4;

pub(crate) fn open(backend: Backend, index: usize) -> Result<Box<dyn Engine>, Error> {
    let reason = match backend {
        #[cfg(target_os = "linux")]
        Backend::Cuda => return Ok(Box::new(Gpu::<cuda::Cuda>::open(index)?)),
        #[cfg(target_os = "macos")]
        Backend::Metal => return Ok(Box::new(Gpu::<metal::Metal>::open(index)?)),
        _ if backend == Backend::Metal => "it needs macOS",
        _ => "it needs Linux",
    };
    Err(Error::Unavailable {
        backend,
        reason: reason.to_owned(),
    })
}

struct Gpu<D: Driver> {
    driver: Arc<D>,
    queue: D::Queue,
    /// Kept from one staged job to the next.
    stages: Vec<Stage<D>>,
    index: usize,
    /// One for this GPU and for each other GPU that has held a slice to hash, by the GPU's index.
    tree_hashers: BTreeMap<usize, TreeHasher<D>>,
}

impl<D: Driver> Gpu<D> {
    fn open(index: usize) -> Result<Self, Error> {
        let driver = Arc::new(D::open(index)?);
        let queue = D::queue(&driver)?;
        Ok(Self {
            tree_hashers: [(index, TreeHasher::new(Arc::clone(&driver)))].into(),
            index,
            driver,
            queue,
            stages: Vec::new(),
        })
    }
}

impl<D: Driver> Engine for Gpu<D> {
    fn device(&self) -> Device {
        self.driver.device().clone()
    }

    fn variants(&self) -> Vec<Variant> {
        D::VARIANTS.to_vec()
    }

    fn default_variant(&self) -> Variant {
        self.driver.default_variant()
    }

    fn allocate(&self, len: usize) -> Result<SharedBuffer, Error> {
        SharedBuffer::with_view(len, |pages| self.driver.map(pages))
    }

    fn hash_in_place(
        &mut self,
        settings: &Settings,
        messages: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error> {
        let view = |bytes: &[u8]| {
            view_of::<D::Memory>(bytes)
                .filter(|(_, offset)| offset.is_multiple_of(DIGEST_LEN))
                .ok_or(Error::NotShared {})
        };
        let ((input, from), (output, to)) = (view(messages)?, view(digests)?);
        let launch = Launch {
            kernel: Kernel::Messages {
                variant: settings.variant,
                in_host_memory: true,
            },
            width: settings.width,
            count: messages.len() / DIGEST_LEN,
            input: Place {
                memory: &*input,
                offset: from,
            },
            output: Place {
                memory: &*output,
                offset: to,
            },
        };
        // SAFETY: the places are the two slices, which stay borrowed until the queue is idle.
        self.queue
            .finish(|queue| unsafe { launch_all::<D>(queue, launch) })
    }

    fn hash_records(
        &mut self,
        settings: &Settings,
        record_len: usize,
        data: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error> {
        let count = data.len() / record_len;
        let per_piece = records_per_piece(count, record_len);
        let stage_count = count.div_ceil(per_piece).min(STAGES);
        let (input_len, output_len) = (per_piece * record_len, per_piece * DIGEST_LEN);
        self.stages
            .retain(|stage| stage.input_len >= input_len && stage.output_len >= output_len);
        while self.stages.len() < stage_count {
            self.stages
                .push(Stage::new(&self.driver, input_len, output_len)?);
        }

        let stages = &mut self.stages[..stage_count];
        let pieces = data.chunks(input_len).zip(digests.chunks_mut(output_len));
        // SAFETY: every stage is large enough for a piece, and is waited for just below.
        let queued = unsafe { pipeline(stages, settings, record_len, pieces) };
        let waits = stages.iter_mut().map(|stage| stage.queue.wait());
        waits.fold(queued, Result::and)
    }

    fn upload(&self, record_len: usize, data: &[u8]) -> Result<Box<dyn Resident>, Error> {
        let digests_len = data.len() / record_len * DIGEST_LEN;
        let mut stage = Stage::new(&self.driver, data.len(), digests_len)?;
        let Stage { queue, input, .. } = &mut stage;
        // SAFETY: the memory is as long as `data`, which stays borrowed until the end.
        queue.finish(|queue| unsafe { queue.upload(data, input) })?;
        let mut batch = Batch { stage, record_len };
        batch.fill_digests(0)?;
        Ok(Box::new(batch))
    }

    fn fingerprint(&mut self, _: &Settings, data: &[u8]) -> Result<Digest, Error> {
        let hasher = self.tree_hashers.get_mut(&self.index);
        hasher.expect("this GPU is open").of_host(data)
    }

    fn fingerprint_slices(&mut self, slices: &[DeviceSlice<'_>]) -> Result<Vec<Digest>, Error> {
        self.fingerprint_foreign(slices)
    }

    fn hash_slice_records(
        &mut self,
        settings: &Settings,
        record_len: usize,
        slice: DeviceSlice<'_>,
        digests: &mut [u8],
    ) -> Result<(), Error> {
        self.hash_foreign_records(settings, record_len, slice, digests)
    }
}

/// Device memory for `len` bytes. Drivers refuse empty allocations, and kernels read whole chunks.
fn allocate<D: Driver>(driver: &D, len: usize) -> Result<D::Memory, Error> {
    const CHUNK_LEN: usize = 16;
    driver.allocate(len.max(1).next_multiple_of(CHUNK_LEN))
}

/// How many records to copy at a time. The first upload and the last download overlap with
/// nothing, which calls for many pieces; each copy has a fixed cost, which calls for large ones.
fn records_per_piece(count: usize, record_len: usize) -> usize {
    /// A thread takes a whole record, so long records still need this many to occupy a device.
    const MIN_RECORDS: usize = 4096;
    let widest = record_len.max(DIGEST_LEN);
    let piece_len = (count * widest / 32).clamp(1 << 20, 16 << 20);
    let min_records = MIN_RECORDS.min((256 << 20) / widest);
    (piece_len / widest).max(min_records).clamp(1, count)
}

/// Queues each piece's upload, kernel and download on the next stage in turn. A download is asked
/// for only when its stage is needed again, since a driver may wait for it on the spot.
///
/// # Safety
///
/// Each piece must fit every stage, and stay borrowed until all stages are idle.
unsafe fn pipeline<'a, D: Driver>(
    stages: &mut [Stage<D>],
    settings: &Settings,
    record_len: usize,
    pieces: impl ExactSizeIterator<Item = (&'a [u8], &'a mut [u8])>,
) -> Result<(), Error> {
    let mut pending_downloads: [Option<&mut [u8]>; STAGES] = Default::default();
    let turns = (0..stages.len()).cycle().take(pieces.len() + stages.len());
    let mut pieces = pieces.fuse();
    for turn in turns {
        let stage = &mut stages[turn];
        if let Some(digests) = pending_downloads[turn].take() {
            // SAFETY: the caller's promise.
            unsafe { stage.queue.download(&stage.output, digests) }?;
        }
        if let Some((data, digests)) = pieces.next() {
            // SAFETY: the caller's promise.
            unsafe {
                stage.queue.upload(data, &stage.input)?;
                stage.launch(settings, record_len, data.len() / record_len)?;
            }
            pending_downloads[turn] = Some(digests);
        }
    }
    Ok(())
}

/// Queues `launch` in parts that are small enough for the driver.
///
/// # Safety
///
/// That of [`Queue::launch`], but for any count.
unsafe fn launch_all<D: Driver>(
    queue: &mut D::Queue,
    launch: Launch<'_, D::Memory>,
) -> Result<(), Error> {
    let record_len = launch.kernel.record_len();
    if record_len > D::MAX_RECORD_LEN {
        let (backend, max) = (D::BACKEND, D::MAX_RECORD_LEN);
        return Err(Error::LongRecord { backend, max });
    }
    let per_launch = (D::MAX_BYTES_PER_LAUNCH / record_len.next_multiple_of(BLOCK_LEN)).max(1);
    for first in (0..launch.count).step_by(per_launch) {
        let part = Launch {
            count: per_launch.min(launch.count - first),
            input: launch.input.skip(first * record_len),
            output: launch.output.skip(first * DIGEST_LEN),
            ..launch
        };
        // SAFETY: the part lies within the whole, and its count is small enough.
        unsafe { queue.launch(part) }?;
    }
    Ok(())
}

/// Device memory for records and their digests, with a queue of its own.
struct Stage<D: Driver> {
    queue: D::Queue,
    input: D::Memory,
    output: D::Memory,
    input_len: usize,
    output_len: usize,
}

impl<D: Driver> Stage<D> {
    fn new(driver: &Arc<D>, input_len: usize, output_len: usize) -> Result<Self, Error> {
        Ok(Self {
            queue: D::queue(driver)?,
            input: allocate(&**driver, input_len)?,
            output: allocate(&**driver, output_len)?,
            input_len,
            output_len,
        })
    }

    /// # Safety
    ///
    /// The records and their digests must fit, and the stage must outlive the work.
    unsafe fn launch(
        &mut self,
        settings: &Settings,
        record_len: usize,
        count: usize,
    ) -> Result<(), Error> {
        let input = Place::start_of(&self.input);
        let launch = Launch::on_device(settings, record_len, count, input, &self.output);
        // SAFETY: the caller's promise.
        unsafe { launch_all::<D>(&mut self.queue, launch) }
    }
}

/// Records and their digests that stay on the device.
struct Batch<D: Driver> {
    stage: Stage<D>,
    record_len: usize,
}

impl<D: Driver> Resident for Batch<D> {
    fn records(&self) -> DeviceSlice<'_> {
        let stage = &self.stage;
        DeviceSlice::idle(D::BACKEND, D::handle(&stage.input), stage.input_len)
    }

    fn hash(&mut self, settings: &Settings) -> Result<(), Error> {
        let count = self.stage.input_len / self.record_len;
        // SAFETY: the stage was made for these records, and its queue is waited for.
        let queued = unsafe { self.stage.launch(settings, self.record_len, count) };
        queued.and(self.stage.queue.wait())
    }

    fn fill_digests(&mut self, byte: u8) -> Result<(), Error> {
        let stage = &mut self.stage;
        // SAFETY: the length is the memory's own.
        (stage.queue).finish(|queue| unsafe { queue.fill(&stage.output, stage.output_len, byte) })
    }

    fn download(&mut self, digests: &mut [u8]) -> Result<(), Error> {
        let stage = &mut self.stage;
        let digests = &mut digests[..stage.output_len];
        // SAFETY: the length is the memory's own, and `digests` stays borrowed until the end.
        (stage.queue).finish(|queue| unsafe { queue.download(&stage.output, digests) })
    }
}
