//! The CPU back end: picks an instruction set and shares work among threads.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod pair;
mod portable;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::{env, thread};

use rayon::prelude::*;

pub(crate) use self::kernel::{BLOCK_LEN, LEAF_LEN, Leaves, MAX_LANES};
use self::kernel::{Job, Records, Row, Short, Simd};
use crate::backend::{Engine, Resident, Settings};
use crate::{
    Backend, DIGEST_LEN, Device, DeviceSlice, Digest, Error, SharedBuffer, Variant, os, tree,
};

/// The compressions in one task for a thread: about 50 µs, several times the cost of waking one.
const TASK_BLOCKS: usize = 2048;

/// The CPU's variants, narrowest first, and the lanes of each.
const VARIANTS: [(Variant, u32); 4] = [
    (Variant::Portable, 1),
    (Variant::Neon, 2),
    (Variant::Avx2, 4),
    (Variant::Avx512, 8),
];

const NO_DEVICE_MEMORY: Error = Error::Unsupported {
    backend: Backend::Cpu,
    feature: "device memory",
};

pub(crate) struct Cpu;

impl Cpu {
    pub(crate) fn workers(settings: &Settings) -> Result<Workers, Error> {
        let (backend, variant) = (Backend::Cpu, settings.variant);
        Ok(Workers {
            isa: Isa::detect(variant).ok_or(Error::MissingVariant { backend, variant })?,
            threads: settings.threads.clone(),
        })
    }

    fn available() -> impl DoubleEndedIterator<Item = (Variant, u32)> {
        VARIANTS
            .into_iter()
            .filter(|&(variant, _)| Isa::detect(variant).is_some())
    }

    fn widest() -> (Variant, u32) {
        Self::available().next_back().unwrap_or(VARIANTS[0])
    }
}

impl Engine for Cpu {
    fn device(&self) -> Device {
        Device {
            name: os::cpu_name().unwrap_or_else(|| env::consts::ARCH.to_owned()),
            execution_width: Self::widest().1,
            max_width: None,
            cores: thread::available_parallelism()
                .ok()
                .map(|cores| cores.get() as u32),
        }
    }

    fn variants(&self) -> Vec<Variant> {
        Self::available().map(|(variant, _)| variant).collect()
    }

    fn default_variant(&self) -> Variant {
        Self::widest().0
    }

    fn allocate(&self, len: usize) -> Result<SharedBuffer, Error> {
        SharedBuffer::new(len)
    }

    fn hash_in_place(
        &mut self,
        settings: &Settings,
        messages: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error> {
        self.hash_records(settings, DIGEST_LEN, messages, digests)
    }

    fn hash_records(
        &mut self,
        settings: &Settings,
        len: usize,
        data: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error> {
        Self::workers(settings)?.hash_records(len, data, digests.as_chunks_mut().0);
        Ok(())
    }

    fn upload(&self, _: usize, _: &[u8]) -> Result<Box<dyn Resident>, Error> {
        Err(NO_DEVICE_MEMORY)
    }

    fn fingerprint(&mut self, settings: &Settings, data: &[u8]) -> Result<Digest, Error> {
        Ok(tree::fingerprint_on(Self::workers(settings)?, data))
    }

    fn fingerprint_slices(&mut self, _: &[DeviceSlice<'_>]) -> Result<Vec<Digest>, Error> {
        Err(NO_DEVICE_MEMORY)
    }

    fn hash_slice_records(
        &mut self,
        _: &Settings,
        _: usize,
        _: DeviceSlice<'_>,
        _: &mut [u8],
    ) -> Result<(), Error> {
        Err(NO_DEVICE_MEMORY)
    }
}

/// An instruction set, with the proof that this processor has it.
#[derive(Clone, Copy, Debug)]
enum Isa {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon<false>),
    #[cfg(target_arch = "aarch64")]
    NeonSha3(neon::Neon<true>),
}

impl Isa {
    fn detect(variant: Variant) -> Option<Self> {
        match variant {
            Variant::Portable => Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            Variant::Avx2 => avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            Variant::Avx512 => avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            Variant::Neon => (neon::Neon::detect().map(Self::NeonSha3))
                .or_else(|| neon::Neon::detect().map(Self::Neon)),
            _ => None,
        }
    }

    fn run(self, job: impl Job) {
        match self {
            Self::Portable => portable::Portable.run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) if pair::pays() => pair::Pair(simd).run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => simd.run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) if pair::pays() => pair::Pair(simd).run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(simd) => simd.run(job),
            #[cfg(target_arch = "aarch64")]
            Self::Neon(simd) => simd.run(job),
            #[cfg(target_arch = "aarch64")]
            Self::NeonSha3(simd) => simd.run(job),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Threads {
    Caller,
    /// The rayon pool that the caller is in, or else the global one.
    Ambient,
    Pool(Arc<rayon::ThreadPool>),
}

impl Threads {
    pub(crate) fn own(count: NonZeroUsize) -> Result<Self, Error> {
        if count.get() == 1 {
            return Ok(Self::Caller);
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(count.get())
            .build();
        let pool = pool.map_err(|error| Error::system("start threads", error))?;
        Ok(Self::Pool(Arc::new(pool)))
    }
}

/// An instruction set and the threads to run it on.
#[derive(Clone, Debug)]
pub(crate) struct Workers {
    isa: Isa,
    threads: Threads,
}

impl Workers {
    /// The widest instruction set, on all cores.
    pub(crate) fn fastest() -> Self {
        Self {
            isa: Isa::detect(Cpu::widest().0).unwrap_or(Isa::Portable),
            threads: Threads::Ambient,
        }
    }

    fn hash_records(&self, len: usize, data: &[u8], digests: &mut [Row]) {
        self.share(len, data, digests, |_, data, digests| match len {
            DIGEST_LEN => self.isa.run(Short {
                messages: data.as_chunks().0,
                digests,
            }),
            _ => self.isa.run(Records {
                data,
                len,
                leaves: None,
                digests,
            }),
        });
    }

    pub(crate) fn hash_leaves(&self, leaves: Leaves, data: &[u8], digests: &mut [Row]) {
        self.share(LEAF_LEN, data, digests, |index, data, digests| {
            let first = leaves.first + index as u64;
            self.isa.run(Records {
                data,
                len: LEAF_LEN,
                leaves: Some(Leaves { first, ..leaves }),
                digests,
            });
        });
    }

    /// Splits records of `len` bytes into tasks, and calls `task` with the index of each one's
    /// first record, its bytes and its digests.
    fn share(
        &self,
        len: usize,
        data: &[u8],
        digests: &mut [Row],
        task: impl Fn(usize, &[u8], &mut [Row]) + Sync,
    ) {
        let per_task = TASK_BLOCKS
            .div_ceil(len.div_ceil(BLOCK_LEN))
            .next_multiple_of(MAX_LANES);
        let in_parallel = |digests: &mut [Row]| {
            let tasks = digests.par_chunks_mut(per_task).enumerate();
            tasks.for_each(|(i, digests)| {
                let first = i * per_task;
                task(first, &data[first * len..][..digests.len() * len], digests);
            });
        };
        match &self.threads {
            Threads::Ambient if digests.len() > per_task => in_parallel(digests),
            Threads::Pool(pool) if digests.len() > per_task => {
                pool.install(|| in_parallel(digests))
            }
            _ => task(0, data, digests),
        }
    }
}
