//! Timing one setting, and checking what it computed.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use halscope_hash::{
    Backend, DeviceBatch, Error, Hasher, Mismatches, SharedBuffer, Variant, Verifier, fill,
};
use rayon::prelude::*;

use super::shape::Shape;
use crate::hashing::DIGEST_LEN;

/// Fills the digests beforehand, so that a check cannot pass on those of an earlier setting.
const POISON: u8 = 0xa5;
const MIN_RUNS: usize = 5;
const MAX_RUNS: usize = 1000;

/// Where the messages and digests lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// In the GPU's own memory.
    Device,
    /// In host memory, used in place.
    Shared,
    /// In host memory, copied in pieces while others are hashed.
    Staged,
}

impl Memory {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::Device, Self::Shared, Self::Staged];

    /// Its name in flags and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Staged => "staged",
        }
    }
}

/// One way to hash a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The kernel.
    pub variant: Variant,
    /// Where the batch lies.
    pub memory: Memory,
    /// The threads in a GPU's group, or all of the CPU's.
    pub width: u32,
}

/// The time of one setting, and whether its digests were right.
#[derive(Clone)]
pub struct Measurement {
    /// Where it ran.
    pub backend: Backend,
    /// How it ran.
    pub setting: Setting,
    /// What was hashed.
    pub shape: Shape,
    /// The records in the batch.
    pub count: usize,
    /// How many runs were timed.
    pub runs: usize,
    /// The median of their times.
    pub median: Duration,
    /// The interquartile range of the times, as a fraction of their median.
    pub spread: f64,
    /// The wrong digests.
    pub mismatches: Mismatches,
    /// How long poisoning and checking took.
    pub(super) overhead: Duration,
}

impl Measurement {
    /// The rate at the median time.
    pub fn hashes_per_second(&self) -> f64 {
        self.count as f64 / self.median.as_secs_f64()
    }

    /// The same in bytes read.
    pub fn bytes_per_second(&self) -> f64 {
        self.hashes_per_second() * self.shape.record_len() as f64
    }

    /// Whether every digest was right.
    pub fn is_right(&self) -> bool {
        self.mismatches.count == 0
    }

    /// How long the same setting would take to measure with `factor` times the messages.
    pub(super) fn cost_at(&self, factor: f64) -> Duration {
        let runs = self.median.mul_f64(factor * (1 + MIN_RUNS) as f64);
        runs.max(min_time(self.backend)) + self.overhead.mul_f64(factor)
    }
}

/// The fastest of some measurements.
pub fn fastest<'a>(among: impl IntoIterator<Item = &'a Measurement>) -> Option<&'a Measurement> {
    among
        .into_iter()
        .max_by(|a, b| a.hashes_per_second().total_cmp(&b.hashes_per_second()))
}

/// The fastest of those that computed the right digests.
pub fn best(results: &[Measurement]) -> Option<&Measurement> {
    fastest(results.iter().filter(|result| result.is_right()))
}

/// Splits measurements by `key`, keeping the order in which each key first appears.
pub fn group_by<'a, K: PartialEq>(
    results: impl IntoIterator<Item = &'a Measurement>,
    key: impl Fn(&Measurement) -> K,
) -> Vec<Vec<&'a Measurement>> {
    let mut groups: Vec<Vec<&Measurement>> = Vec::new();
    for result in results {
        match groups.iter_mut().find(|group| key(group[0]) == key(result)) {
            Some(group) => group.push(result),
            None => groups.push(vec![result]),
        }
    }
    groups
}

/// How long the runs of one setting last at least. The CPU shares its cores, and needs longer.
fn min_time(backend: Backend) -> Duration {
    Duration::from_millis(if backend == Backend::Cpu { 100 } else { 5 })
}

/// Seeded messages, room for their digests, and what those should be.
pub struct Workload {
    shape: Shape,
    /// The bytes that are hashed.
    pub messages: SharedBuffer,
    digests: SharedBuffer,
    verifier: Verifier,
    /// The messages on the device, while settings with `Memory::Device` are measured.
    batch: Option<DeviceBatch>,
}

impl Workload {
    /// Makes `count` records from `seed`, and their expected digests.
    pub fn new(hasher: &Hasher, shape: Shape, count: usize, seed: u64) -> Result<Self, Error> {
        let digest_count = if shape == Shape::Tree { 1 } else { count };
        let mut messages = hasher.allocate(count.saturating_mul(shape.record_len()))?;
        let digests = hasher.allocate(digest_count.saturating_mul(DIGEST_LEN))?;
        fill(seed, &mut messages);
        let verifier = match shape {
            Shape::Records(len) => Verifier::of_records(len, &messages)?,
            Shape::Tree => Verifier::of_tree(&messages),
        };
        Ok(Self {
            shape,
            messages,
            digests,
            verifier,
            batch: None,
        })
    }

    /// Poisons the digests, hashes once to warm up and then repeatedly, and checks every digest.
    pub fn measure(&mut self, hasher: &mut Hasher, setting: Setting) -> Result<Measurement, Error> {
        let (backend, record_len) = (hasher.backend(), self.shape.record_len());
        hasher.set_variant(setting.variant)?;
        match NonZeroUsize::new(setting.width as usize) {
            Some(threads) if backend == Backend::Cpu => hasher.set_threads(threads)?,
            _ => hasher.set_width(setting.width)?,
        }
        match setting.memory {
            Memory::Device if self.batch.is_some() => {}
            Memory::Device => self.batch = Some(hasher.upload_records(record_len, &self.messages)?),
            _ => self.batch = None,
        }

        // A tree's root is hashed on the host.
        let digests_on_device = self.shape != Shape::Tree;
        let start = Instant::now();
        match self.batch.as_mut().filter(|_| digests_on_device) {
            Some(batch) => batch.poison(POISON)?,
            None => self
                .digests
                .par_chunks_mut(1 << 20)
                .for_each(|part| part.fill(POISON)),
        }
        let poisoning = start.elapsed();

        let times = time(min_time(backend), || self.hash(hasher, setting.memory))?;

        let start = Instant::now();
        if let (Some(batch), true) = (&mut self.batch, digests_on_device) {
            batch.download(&mut self.digests)?;
        }
        let mismatches = self.verifier.check(&self.digests)?;

        let quartile = |n: usize| times[n * (times.len() - 1) / 4];
        let median = quartile(2).max(Duration::from_nanos(1));
        Ok(Measurement {
            backend,
            setting,
            shape: self.shape,
            count: self.messages.len() / record_len,
            runs: times.len(),
            median,
            spread: (quartile(3) - quartile(1)).div_duration_f64(median),
            mismatches,
            overhead: poisoning + start.elapsed(),
        })
    }

    fn hash(&mut self, hasher: &mut Hasher, memory: Memory) -> Result<(), Error> {
        let (messages, digests) = (&self.messages, &mut self.digests);
        match (self.shape, &mut self.batch) {
            (Shape::Tree, batch) => {
                let digest = match batch {
                    Some(batch) => hasher.fingerprint_device(batch.records())?,
                    None => hasher.fingerprint(messages)?,
                };
                digests.copy_from_slice(digest.as_bytes());
                Ok(())
            }
            (_, Some(batch)) => hasher.hash_batch(batch),
            (Shape::MESSAGES, None) if memory == Memory::Shared => hasher.hash(messages, digests),
            (Shape::Records(len), None) => hasher.hash_records(len, messages, digests),
        }
    }
}

/// The times of the runs after the first, shortest first.
fn time(
    min_time: Duration,
    mut run: impl FnMut() -> Result<(), Error>,
) -> Result<Vec<Duration>, Error> {
    run()?;
    let (first, mut times) = (Instant::now(), Vec::new());
    while times.len() < MIN_RUNS || (times.len() < MAX_RUNS && first.elapsed() < min_time) {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times)
}
