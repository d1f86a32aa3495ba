//! Fingerprints on one GPU: the device hashes the leaves, and the host the roots.
//!
//! This is hard because a root is hashed serially: for a large input, one core needs twice as long
//! for the root as the GPU needs for all the leaves. So the leaves are launched in pieces, and the
//! roots take in each piece's digests while later pieces run. A piece holds a run of leaves from
//! each of many inputs, so that their roots advance in parallel.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::driver::{BLOCK_KERNEL_WIDTH, Driver, LeafRun, Place, Queue};
use super::{STAGES, allocate};
use crate::buffer::view_of;
use crate::cpu::LEAF_LEN;
use crate::tree::Root;
use crate::{DIGEST_LEN, Digest, Error, SharedBuffer, fingerprint};

/// The most leaves in a piece that is copied from the host: 64 MiB.
const MAX_STAGED_LEAVES: usize = 4096;
/// The pieces of device memory that are queued at once. Four fill the device, and the others keep
/// it full while the host's threads wake up for the roots.
const DEVICE_STAGES: usize = 8;
/// With fewer leaves in a piece, its roots take less time than waking threads for them.
const MIN_PARALLEL_LEAVES: usize = 2048;
/// Each run has a fixed cost on the host. So with many inputs, a piece holds longer runs of only
/// some of them, and the others wait for a later piece.
const MIN_RUN_LEAVES: usize = 32;

/// The queues and buffers for fingerprints, which are kept from one call to the next.
pub(super) struct TreeHasher<D: Driver> {
    pub driver: Arc<D>,
    stages: Vec<Stage<D>>,
}

impl<D: Driver> TreeHasher<D> {
    pub(super) fn new(driver: Arc<D>) -> Self {
        let stages = Vec::new();
        Self { driver, stages }
    }

    /// One thread group for each of the GPU's cores. Four such pieces keep the device busy, and each
    /// is small enough for the roots to start early.
    fn leaves_per_piece(&self) -> usize {
        let cores = self.driver.device().cores;
        let one_group_each = cores.map_or(usize::MAX, |n| (n * BLOCK_KERNEL_WIDTH) as usize);
        one_group_each.min(D::MAX_BYTES_PER_LAUNCH / LEAF_LEN)
    }

    /// The fingerprint of the host's memory.
    pub(super) fn of_host(&mut self, data: &[u8]) -> Result<Digest, Error> {
        if data.is_empty() {
            return Ok(fingerprint(data));
        }
        let driver = Arc::clone(&self.driver);
        let per_piece = self.leaves_per_piece().min(MAX_STAGED_LEAVES);
        let digests = self.pipeline(&[data.len()], per_piece, STAGES, |stage| {
            let run = &stage.runs[0];
            let bytes = &data[run.bytes.clone()];
            let (input, _) = match stage.input.take().filter(|&(_, len)| len >= bytes.len()) {
                Some(input) => stage.input.insert(input),
                None => (stage.input).insert((allocate(&*driver, bytes.len())?, bytes.len())),
            };
            // SAFETY: the bytes fit, and the pipeline waits for the stage before it returns.
            unsafe {
                stage.queue.upload(bytes, input)?;
                (stage.queue).launch_leaves(&[(input, run.at(0))], &stage.output)
            }
        })?;
        Ok(digests[0])
    }

    /// The fingerprint of each input, which is a place on this GPU and a length that is not zero.
    ///
    /// # Safety
    ///
    /// Each input must lie within its memory, and nothing may write it meanwhile.
    pub(super) unsafe fn of_device(
        &mut self,
        inputs: &[(Place<'_, D::Memory>, usize)],
    ) -> Result<Vec<Digest>, Error> {
        let lens: Vec<_> = inputs.iter().map(|&(_, len)| len).collect();
        self.pipeline(&lens, self.leaves_per_piece(), DEVICE_STAGES, |stage| {
            let locate = |run: &Run| {
                let (place, _) = &inputs[run.input];
                (place.memory, run.at(place.offset + run.bytes.start))
            };
            let runs: Vec<_> = stage.runs.iter().map(locate).collect();
            // SAFETY: the caller's promise, and the pipeline waits for the stage before it returns.
            unsafe { stage.queue.launch_leaves(&runs, &stage.output) }
        })
    }

    /// Calls `launch` to queue the runs of each piece on a stage, and returns when all are idle.
    fn pipeline(
        &mut self,
        lens: &[usize],
        per_piece: usize,
        max_stages: usize,
        mut launch: impl FnMut(&mut Stage<D>) -> Result<(), Error>,
    ) -> Result<Vec<Digest>, Error> {
        let mut pieces = Pieces::new(lens, per_piece);
        let piece_count = pieces.leaves_left.div_ceil(per_piece);
        let stage_count = piece_count.min(max_stages);
        while self.stages.len() < stage_count {
            let stage = Stage::new(&self.driver, self.leaves_per_piece())?;
            self.stages.push(stage);
        }

        let roots: Vec<_> = lens.iter().map(|_| Mutex::new(Root::new())).collect();
        let stages = &mut self.stages[..stage_count];
        let mut turns = (0..stage_count).cycle().take(piece_count + stage_count);
        let queued = turns.try_for_each(|turn| {
            let stage = &mut stages[turn];
            stage.feed(&roots)?;
            pieces.next(&mut stage.runs);
            if stage.runs.is_empty() {
                return Ok(());
            }
            launch(stage)
        });
        // After a failure, other stages may still be reading the caller's memory.
        for stage in stages.iter_mut().filter(|stage| !stage.runs.is_empty()) {
            stage.runs.clear();
            let _ = stage.queue.wait();
        }
        queued?;
        let finish = |root: Mutex<Root>| {
            let root = root.into_inner().unwrap_or_else(PoisonError::into_inner);
            root.finish()
        };
        Ok(roots.into_iter().map(finish).collect())
    }
}

/// A queue, and the piece that it works on.
struct Stage<D: Driver> {
    queue: D::Queue,
    runs: Vec<Run>,
    /// The device's view of `digests`. Kernels write them straight to the host's memory.
    output: Arc<D::Memory>,
    digests: SharedBuffer,
    /// Room for a piece of the host's memory, and its length.
    input: Option<(D::Memory, usize)>,
}

impl<D: Driver> Stage<D> {
    fn new(driver: &Arc<D>, leaves: usize) -> Result<Self, Error> {
        let digests = SharedBuffer::with_view(leaves * DIGEST_LEN, |pages| driver.map(pages))?;
        Ok(Self {
            queue: D::queue(driver)?,
            runs: Vec::new(),
            output: view_of(&digests).ok_or(Error::NotShared {})?.0,
            digests,
            input: None,
        })
    }

    /// Waits for its piece, and gives the digests to their roots.
    fn feed(&mut self, roots: &[Mutex<Root>]) -> Result<(), Error> {
        let Some(last) = self.runs.last() else {
            return Ok(());
        };
        self.queue.wait()?;
        let digests = self.digests.as_chunks().0;
        // An input has at most one run in a piece, so no lock is ever waited for.
        let feed = |run: &Run| {
            let mut root = (roots[run.input].lock()).unwrap_or_else(PoisonError::into_inner);
            root.add_leaves(&digests[run.digests.clone()]);
        };
        match last.digests.end {
            MIN_PARALLEL_LEAVES.. if self.runs.len() > 1 => self.runs.par_iter().for_each(feed),
            _ => self.runs.iter().for_each(feed),
        }
        Ok(())
    }
}

/// Neighbouring leaves of one input, within a piece.
struct Run {
    input: usize,
    /// Within the input.
    bytes: Range<usize>,
    /// Within the piece.
    digests: Range<usize>,
    ends_tree: bool,
}

impl Run {
    /// The run as a kernel takes it, given where its first byte is in memory.
    fn at(&self, start: usize) -> LeafRun {
        LeafRun {
            start: start as u64,
            len: self.bytes.len() as u64,
            first_leaf: (self.bytes.start / LEAF_LEN) as u64,
            first_digest: self.digests.start as u32,
            ends_tree: self.ends_tree.into(),
        }
    }
}

/// Deals the leaves of some inputs into pieces, which are all full but the last.
struct Pieces {
    /// The index of each unfinished input, and its bytes that are in no piece yet.
    left: Vec<(usize, Range<usize>)>,
    leaves_left: usize,
    per_piece: usize,
}

impl Pieces {
    fn new(lens: &[usize], per_piece: usize) -> Self {
        Self {
            left: lens.iter().map(|&len| 0..len).enumerate().collect(),
            leaves_left: lens.iter().map(|len| len.div_ceil(LEAF_LEN)).sum(),
            per_piece,
        }
    }

    /// Replaces `runs` with those of the next piece, or with none after the last.
    fn next(&mut self, runs: &mut Vec<Run>) {
        runs.clear();
        let mut taken = 0;
        for (input, left) in &mut self.left {
            let leaves = left.len().div_ceil(LEAF_LEN);
            let share = (leaves * self.per_piece).div_ceil(self.leaves_left);
            let count = (share.max(MIN_RUN_LEAVES).min(leaves)).min(self.per_piece - taken);
            if count == 0 {
                break;
            }
            let end = left.end.min(left.start + count * LEAF_LEN);
            runs.push(Run {
                input: *input,
                bytes: left.start..end,
                digests: taken..taken + count,
                ends_tree: end == left.end,
            });
            (left.start, taken) = (end, taken + count);
        }
        self.left.retain(|(_, left)| !left.is_empty());
        self.leaves_left -= taken;
    }
}
