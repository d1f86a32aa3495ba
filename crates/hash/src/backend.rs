//! The back ends and their kernels by name, and the interface that each implements.

use std::fmt;

use crate::buffer::SharedBuffer;
use crate::cpu::Threads;
use crate::{DeviceSlice, Digest, Error};

/// A kind of hardware to hash on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Backend {
    /// The processor's vector units, on all cores.
    Cpu,
    /// An NVIDIA GPU, on Linux: by default the first that `CUDA_VISIBLE_DEVICES` leaves.
    Cuda,
    /// The default GPU of a Mac.
    Metal,
}

impl Backend {
    /// Every back end, whether or not this machine has it.
    pub const ALL: &[Self] = &[Self::Cpu, Self::Cuda, Self::Metal];

    /// Its name in lower case, which is also how it displays.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::Metal => "metal",
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// One of a back end's kernels. All give the same digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Variant {
    /// CPU: plain 64-bit arithmetic, one message at a time.
    Portable,
    /// CPU: Arm NEON, two messages at a time.
    Neon,
    /// CPU: x86-64 AVX2, four messages at a time.
    Avx2,
    /// CPU: x86-64 AVX-512F, eight messages at a time.
    Avx512,
    /// GPU: a loop over the rounds that reads the sigma table.
    V1,
    /// GPU: unrolled, with sigma inlined.
    V2,
    /// GPU: `V2` with two hashes a thread.
    V3,
    /// GPU: `V3` with a rotate specialised for each amount.
    V4,
    /// CUDA: `V2` with the rotates by 16 and 24 on the multiply-add pipe.
    V5,
}

impl Variant {
    /// Every variant of every back end.
    pub const ALL: &[Self] = &[
        Self::Portable,
        Self::Neon,
        Self::Avx2,
        Self::Avx512,
        Self::V1,
        Self::V2,
        Self::V3,
        Self::V4,
        Self::V5,
    ];

    /// Its name in lower case, which is also how it displays.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Neon => "neon",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::V1 => "v1",
            Self::V2 => "v2",
            Self::V3 => "v3",
            Self::V4 => "v4",
            Self::V5 => "v5",
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The hardware behind a [`Hasher`](crate::Hasher), and its limits.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// What the system calls it.
    pub name: String,
    /// How many messages move in step: a warp, a SIMD group, or the CPU's widest vector.
    pub execution_width: u32,
    /// The most threads in a group that every variant can run with. The CPU has no groups.
    pub max_width: Option<u32>,
    /// The CPU's hardware threads or a CUDA device's multiprocessors. Metal does not say.
    pub cores: Option<u32>,
}

/// How to run a job. The [`Hasher`](crate::Hasher) has checked each against the device.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub variant: Variant,
    /// The threads in a GPU group.
    pub width: u32,
    pub threads: Threads,
}

/// A back end. Every call returns only when the device has finished with its slices, whose
/// lengths the caller has matched to each other.
pub(crate) trait Engine: Send {
    fn device(&self) -> Device;
    fn variants(&self) -> Vec<Variant>;
    fn default_variant(&self) -> Variant;
    fn allocate(&self, len: usize) -> Result<SharedBuffer, Error>;
    fn hash_in_place(
        &mut self,
        settings: &Settings,
        messages: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error>;
    fn hash_records(
        &mut self,
        settings: &Settings,
        record_len: usize,
        data: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error>;
    fn upload(&self, record_len: usize, data: &[u8]) -> Result<Box<dyn Resident>, Error>;
    fn fingerprint(&mut self, settings: &Settings, data: &[u8]) -> Result<Digest, Error>;
    fn fingerprint_slices(&mut self, slices: &[DeviceSlice<'_>]) -> Result<Vec<Digest>, Error>;
    fn hash_slice_records(
        &mut self,
        settings: &Settings,
        record_len: usize,
        slice: DeviceSlice<'_>,
        digests: &mut [u8],
    ) -> Result<(), Error>;
}

/// Records and their digests in a GPU's own memory.
pub(crate) trait Resident: Send {
    fn records(&self) -> DeviceSlice<'_>;
    fn hash(&mut self, settings: &Settings) -> Result<(), Error>;
    fn fill_digests(&mut self, byte: u8) -> Result<(), Error>;
    fn download(&mut self, digests: &mut [u8]) -> Result<(), Error>;
}
