//! The CPU back end: picks an instruction set and shares work among threads.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod kernel;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::prelude::*;

use self::kernel::{Job, Records, Row, Short, Simd};
pub(crate) use self::kernel::{LEAF_LEN, Leaves, MAX_LANES};
use crate::Error;

/// The compressions in one task for a thread: about 50 µs, which is several
/// times the cost of waking one.
const TASK_BLOCKS: usize = 2048;

/// An instruction set that the CPU kernels are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Isa {
    /// Plain 64-bit arithmetic, one message at a time.
    Portable,
    /// Arm NEON, two messages at a time.
    Neon,
    /// x86-64 AVX2, four messages at a time.
    Avx2,
    /// x86-64 AVX-512F, eight messages at a time.
    Avx512,
}

impl Isa {
    /// Every instruction set, narrowest first, whether or not this processor has it.
    pub const ALL: &[Self] = &[Self::Portable, Self::Neon, Self::Avx2, Self::Avx512];

    /// Whether this processor has it.
    pub fn is_available(self) -> bool {
        Detected::new(self).is_some()
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Portable => "portable",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        })
    }
}

/// An instruction set, with the proof that this processor has it.
#[derive(Clone, Copy, Debug)]
enum Detected {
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

impl Detected {
    fn new(isa: Isa) -> Option<Self> {
        match isa {
            Isa::Portable => Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2 => avx2::Avx2::detect().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512 => avx512::Avx512::detect().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            Isa::Neon => neon::Neon::detect()
                .map(Self::NeonSha3)
                .or_else(|| neon::Neon::detect().map(Self::Neon)),
            _ => None,
        }
    }

    fn run(self, job: impl Job) {
        match self {
            Self::Portable => portable::Portable.run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(simd) => simd.run(job),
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
enum Threads {
    Caller,
    /// The rayon pool that the caller is in, or else the global one.
    Ambient,
    Pool(Arc<rayon::ThreadPool>),
}

/// The CPU back end: an instruction set and the threads to run it on.
#[derive(Clone, Debug)]
pub struct Cpu {
    simd: Detected,
    threads: Threads,
}

impl Cpu {
    /// The widest instruction set that this processor has, on all its cores.
    pub fn new() -> Self {
        let widest = Isa::ALL.iter().rev().find_map(|&isa| Detected::new(isa));
        Self {
            simd: widest.unwrap_or(Detected::Portable),
            threads: Threads::Ambient,
        }
    }

    /// Forces an instruction set.
    pub fn with_isa(self, isa: Isa) -> Result<Self, Error> {
        let simd = Detected::new(isa).ok_or(Error::MissingIsa(isa))?;
        Ok(Self { simd, ..self })
    }

    /// Uses `count` threads of its own; with one, the caller's.
    pub fn with_threads(self, count: NonZeroUsize) -> Result<Self, Error> {
        let threads = match count.get() {
            1 => Threads::Caller,
            count => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(count).build();
                Threads::Pool(Arc::new(pool.map_err(|e| Error::Threads(e.to_string()))?))
            }
        };
        Ok(Self { threads, ..self })
    }

    /// Hashes each `len`-byte record of `data`.
    pub fn hash_records(&self, len: usize, data: &[u8], digests: &mut [u8]) -> Result<(), Error> {
        self.share(
            len,
            data,
            digests.as_chunks_mut().0,
            |_, data, digests| match len {
                32 => self.simd.run(Short {
                    messages: data.as_chunks().0,
                    digests,
                }),
                _ => self.simd.run(Records {
                    data,
                    len,
                    leaves: None,
                    digests,
                }),
            },
        );
        Ok(())
    }

    pub(crate) fn hash_leaves(&self, leaves: Leaves, data: &[u8], digests: &mut [Row]) {
        self.share(LEAF_LEN, data, digests, |index, data, digests| {
            let first = leaves.first + index as u64;
            self.simd.run(Records {
                data,
                len: LEAF_LEN,
                leaves: Some(Leaves { first, ..leaves }),
                digests,
            });
        });
    }

    /// Splits records of `len` bytes into tasks, and calls `task` with the index
    /// of each one's first record, its bytes and its digests.
    fn share(
        &self,
        len: usize,
        data: &[u8],
        digests: &mut [Row],
        task: impl Fn(usize, &[u8], &mut [Row]) + Sync,
    ) {
        let per_task = TASK_BLOCKS
            .div_ceil(len.div_ceil(128))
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

impl Default for Cpu {
    fn default() -> Self {
        Self::new()
    }
}
