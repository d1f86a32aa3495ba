//! Timing one setting, and checking what it computed.

use std::fmt;
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use halscope_hash::{
    Backend, DeviceBatch, Error, Hasher, Mismatches, SharedBuffer, Variant, Verifier, fill,
};
use rayon::prelude::*;

use crate::term::Count;

pub(super) const MESSAGE_LEN: usize = 32;
const POISON: u8 = 0xa5;
const FEWEST_RUNS: usize = 5;
const MOST_RUNS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Memory {
    /// In the GPU's own memory
    Device,
    /// In host memory, used in place
    Shared,
    /// In host memory, copied in pieces while others are hashed
    Staged,
}

impl Memory {
    pub(super) const ALL: [Self; 3] = [Self::Device, Self::Shared, Self::Staged];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Device => "device",
            Self::Shared => "shared",
            Self::Staged => "staged",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Setting {
    pub variant: Variant,
    pub memory: Memory,
    /// The threads in a GPU's group, or all of the CPU's.
    pub width: u32,
}

#[derive(Clone)]
pub(super) struct Measurement {
    pub backend: Backend,
    pub setting: Setting,
    pub count: usize,
    pub runs: usize,
    pub median: Duration,
    /// The interquartile range of the times, as a fraction of their median.
    pub spread: f64,
    pub mismatches: Mismatches,
    /// How long poisoning and checking took.
    pub overhead: Duration,
}

impl Measurement {
    pub(super) fn hashes_per_second(&self) -> f64 {
        self.count as f64 / self.median.as_secs_f64()
    }

    pub(super) fn is_right(&self) -> bool {
        self.mismatches.count == 0
    }

    /// How long the same setting would take to measure with `factor` times the messages.
    pub(super) fn cost_at(&self, factor: f64) -> Duration {
        let runs = self.median.mul_f64(factor * (1 + FEWEST_RUNS) as f64);
        runs.max(least_time(self.backend)) + self.overhead.mul_f64(factor)
    }
}

/// The fastest of some measurements.
pub(super) fn fastest<'a>(
    among: impl IntoIterator<Item = &'a Measurement>,
) -> Option<&'a Measurement> {
    among
        .into_iter()
        .max_by(|a, b| a.hashes_per_second().total_cmp(&b.hashes_per_second()))
}

/// The fastest of those that computed the right digests.
pub(super) fn best(results: &[Measurement]) -> Option<&Measurement> {
    fastest(results.iter().filter(|result| result.is_right()))
}

/// Splits measurements by `key`, keeping the order in which each key first appears.
pub(super) fn group_by<'a, K: PartialEq>(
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

/// A count as people say it: `2^20`, or else `1,000`.
pub(super) fn show_count(count: usize) -> impl fmt::Display {
    fmt::from_fn(move |f| match count {
        1024.. if count.is_power_of_two() => f.pad(&format!("2^{}", count.ilog2())),
        _ => fmt::Display::fmt(&Count(count as u64), f),
    })
}

/// How long the runs of one setting last at least. The CPU shares its cores, and needs longer.
fn least_time(backend: Backend) -> Duration {
    Duration::from_millis(if backend == Backend::Cpu { 100 } else { 5 })
}

/// Seeded messages, room for their digests, and what those should be.
pub(super) struct Workload {
    pub messages: SharedBuffer,
    digests: SharedBuffer,
    verifier: Verifier,
    /// The messages on the device, while settings with `Memory::Device` are measured.
    batch: Option<DeviceBatch>,
}

impl Workload {
    pub(super) fn new(hasher: &Hasher, count: usize, seed: u64) -> Result<Self, Error> {
        let len = count.saturating_mul(MESSAGE_LEN);
        let (mut messages, digests) = (hasher.allocate(len)?, hasher.allocate(len)?);
        fill(seed, &mut messages);
        let verifier = Verifier::new(&messages)?;
        Ok(Self {
            messages,
            digests,
            verifier,
            batch: None,
        })
    }

    /// Poisons the digests, hashes once to warm up and then repeatedly, and checks every digest.
    pub(super) fn measure(
        &mut self,
        hasher: &mut Hasher,
        setting: Setting,
    ) -> Result<Measurement, Error> {
        let backend = hasher.backend();
        hasher.set_variant(setting.variant)?;
        match NonZeroUsize::new(setting.width as usize) {
            Some(threads) if backend == Backend::Cpu => hasher.set_threads(threads)?,
            _ => hasher.set_width(setting.width)?,
        }
        match setting.memory {
            Memory::Device if self.batch.is_some() => {}
            Memory::Device => self.batch = Some(hasher.upload(&self.messages)?),
            _ => self.batch = None,
        }

        let start = Instant::now();
        match &mut self.batch {
            Some(batch) => batch.poison(POISON)?,
            None => self
                .digests
                .par_chunks_mut(1 << 20)
                .for_each(|part| part.fill(POISON)),
        }
        let poisoning = start.elapsed();

        let times = time(least_time(backend), || {
            match (&mut self.batch, setting.memory) {
                (Some(batch), _) => hasher.hash_batch(batch),
                (None, Memory::Staged) => {
                    hasher.hash_records(MESSAGE_LEN, &self.messages, &mut self.digests)
                }
                (None, _) => hasher.hash(&self.messages, &mut self.digests),
            }
        })?;

        let start = Instant::now();
        if let Some(batch) = &mut self.batch {
            batch.download(&mut self.digests)?;
        }
        let mismatches = self.verifier.check(&self.digests)?;

        let quartile = |n: usize| times[n * (times.len() - 1) / 4];
        let median = quartile(2).max(Duration::from_nanos(1));
        Ok(Measurement {
            backend,
            setting,
            count: self.messages.len() / MESSAGE_LEN,
            runs: times.len(),
            median,
            spread: (quartile(3) - quartile(1)).div_duration_f64(median),
            mismatches,
            overhead: poisoning + start.elapsed(),
        })
    }
}

/// The times of the runs after the first, shortest first.
fn time(
    least: Duration,
    mut run: impl FnMut() -> Result<(), Error>,
) -> Result<Vec<Duration>, Error> {
    run()?;
    let (first, mut times) = (Instant::now(), Vec::new());
    while times.len() < FEWEST_RUNS || (times.len() < MOST_RUNS && first.elapsed() < least) {
        let start = Instant::now();
        run()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times)
}
