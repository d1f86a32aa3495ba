//! Hashing memory that someone else allocated, on whichever GPU holds it.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::{panic, thread};

use super::driver::{Driver, Launch, Place, Queue};
use super::tree::TreeHasher;
use super::{Gpu, allocate, launch_all};
use crate::backend::Settings;
use crate::{DIGEST_LEN, DeviceSlice, Digest, Error, fingerprint};

/// The most records whose digests are held on the device at once.
const MAX_RECORDS_PER_PIECE: usize = 1 << 20;

/// A slice that is ready to be read.
struct Borrowed<M> {
    /// Its place in the caller's list.
    index: usize,
    memory: M,
    offset: usize,
    len: usize,
}

impl<M> Borrowed<M> {
    fn place(&self) -> Place<'_, M> {
        Place {
            memory: &self.memory,
            offset: self.offset,
        }
    }
}

/// Slices by the index of their GPU.
type ByGpu<M> = BTreeMap<usize, Vec<Borrowed<M>>>;

impl<D: Driver> Gpu<D> {
    /// Groups the non-empty slices by GPU, opens those GPUs, and waits for the owners' streams.
    ///
    /// The host does the waiting, since the call blocks anyway. Unlike an event, that works for a
    /// stream of any device.
    fn borrow(&mut self, slices: &[DeviceSlice<'_>]) -> Result<ByGpu<D::Memory>, Error> {
        let (mut by_gpu, mut streams) = (ByGpu::new(), BTreeSet::new());
        for (index, slice) in slices.iter().enumerate().filter(|(_, slice)| slice.len > 0) {
            let unusable = |reason| Error::BadSlice { index, reason };
            if slice.backend != D::BACKEND {
                return Err(unusable(format!("it is {} memory", slice.backend)));
            }
            let gpu = self.driver.locate(slice).map_err(unusable)?;
            if let Entry::Vacant(unopened) = self.tree_hashers.entry(gpu) {
                unopened.insert(TreeHasher::new(Arc::new(D::open(gpu)?)));
            }
            let (memory, offset) = self.tree_hashers[&gpu]
                .driver
                .borrow(slice)
                .map_err(unusable)?;
            streams.extend(slice.stream.map(|stream| (gpu, stream)));
            by_gpu.entry(gpu).or_default().push(Borrowed {
                index,
                memory,
                offset,
                len: slice.len,
            });
        }
        for (gpu, stream) in streams {
            // SAFETY: whoever made the slice vouched for its stream.
            unsafe { self.tree_hashers[&gpu].driver.wait_for_stream(stream) }?;
        }
        Ok(by_gpu)
    }

    pub(super) fn fingerprint_foreign(
        &mut self,
        slices: &[DeviceSlice<'_>],
    ) -> Result<Vec<Digest>, Error> {
        let by_gpu = self.borrow(slices)?;
        let hash = |hasher: &mut TreeHasher<D>, slices: &[Borrowed<D::Memory>]| {
            let inputs: Vec<_> = slices.iter().map(|s| (s.place(), s.len)).collect();
            // SAFETY: whoever made the slices vouched for them, and their streams are done.
            let digests = unsafe { hasher.of_device(&inputs) }?;
            let indices = slices.iter().map(|slice| slice.index);
            Ok::<Vec<_>, Error>(indices.zip(digests).collect())
        };

        let mut jobs = (self.tree_hashers.iter_mut())
            .filter_map(|(gpu, hasher)| Some((hasher, by_gpu.get(gpu)?)));
        let mut digests = vec![fingerprint(&[]); slices.len()];
        let Some((hasher, slices)) = jobs.next() else {
            return Ok(digests);
        };
        // Each further GPU is fed by a thread of its own.
        let outcomes = thread::scope(|scope| {
            let mut others = Vec::new();
            for (hasher, slices) in jobs {
                others.push(thread::Builder::new().spawn_scoped(scope, || hash(hasher, slices)));
            }
            let mut outcomes = vec![hash(hasher, slices)];
            outcomes.extend(others.into_iter().map(|other| {
                let other = other.map_err(|error| Error::system("start a thread", error))?;
                (other.join()).unwrap_or_else(|payload| panic::resume_unwind(payload))
            }));
            outcomes
        });
        for outcome in outcomes {
            for (index, digest) in outcome? {
                digests[index] = digest;
            }
        }
        Ok(digests)
    }

    pub(super) fn hash_foreign_records(
        &mut self,
        settings: &Settings,
        record_len: usize,
        slice: DeviceSlice<'_>,
        digests: &mut [u8],
    ) -> Result<(), Error> {
        let Some((gpu, borrowed)) = self.borrow(&[slice])?.pop_first() else {
            return Ok(());
        };
        let (driver, input) = (&self.tree_hashers[&gpu].driver, borrowed[0].place());
        let piece_len = digests.len().min(MAX_RECORDS_PER_PIECE * DIGEST_LEN);
        let (mut queue, output) = (D::queue(driver)?, allocate(&**driver, piece_len)?);
        for (piece, digests) in digests.chunks_mut(piece_len).enumerate() {
            let input = input.skip(piece * MAX_RECORDS_PER_PIECE * record_len);
            let count = digests.len() / DIGEST_LEN;
            let launch = Launch::on_device(settings, record_len, count, input, &output);
            // SAFETY: whoever made the slice vouched for it, the digests fit, and they stay
            // borrowed until the queue is idle.
            queue.finish(|queue| unsafe {
                launch_all::<D>(queue, launch)?;
                queue.download(&output, digests)
            })?;
        }
        Ok(())
    }
}
