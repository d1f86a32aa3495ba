//! The one interface to every back end: it checks each request, then hands it on.

use std::num::NonZeroUsize;
use std::{fmt, panic, thread};

use crate::backend::{Engine, Resident, Settings};
use crate::cpu::{Cpu, Threads};
use crate::error::{room_for, whole_records};
use crate::{
    Backend, DIGEST_LEN, Device, DeviceSlice, Digest, Error, Fingerprinter, SharedBuffer, Variant,
    gpu,
};

/// The fastest group width measured, where the device allows it.
const DEFAULT_WIDTH: u32 = 256;

/// Hashes batches on one back end.
///
/// Messages lie end to end in one slice, and their digests go end to end to the start of
/// another, whose remaining bytes are left alone. Any count works, zero included. There are four
/// ways for a GPU to reach the bytes:
///
/// | Method | Memory | Copies |
/// |---|---|---|
/// | [`hash`](Self::hash) | a [`SharedBuffer`] | none |
/// | [`hash_records`](Self::hash_records) | any | in pieces, overlapped with the hashing |
/// | [`hash_batch`](Self::hash_batch) | the device's own | before and after |
/// | [`hash_device_records`](Self::hash_device_records) | a [`DeviceSlice`] | only of the digests |
///
/// Every method returns only when the device is done, so no kernel outlives a borrow.
pub struct Hasher {
    backend: Backend,
    engine: Box<dyn Engine>,
    settings: Settings,
}

impl Hasher {
    /// Opens a back end, with its fastest variant.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if the machine has no such device.
    pub fn new(backend: Backend) -> Result<Self, Error> {
        Self::on_device(backend, 0)
    }

    /// Opens one of a back end's devices, counting from 0 as CUDA does. A process whose memory is
    /// all on one GPU should open that one, since opening another takes memory there.
    ///
    /// # Errors
    ///
    /// [`Error::Unavailable`] if the machine has no such device.
    pub fn on_device(backend: Backend, index: usize) -> Result<Self, Error> {
        let (engine, width): (Box<dyn Engine>, _) = match backend {
            Backend::Cpu if index == 0 => (Box::new(Cpu), 1),
            Backend::Cpu => {
                let reason = format!("all cores are device 0, and there is no device {index}");
                return Err(Error::Unavailable { backend, reason });
            }
            _ => {
                let engine = gpu::open(backend, index)?;
                let width = DEFAULT_WIDTH.min(engine.device().max_width.unwrap_or(u32::MAX));
                (engine, width)
            }
        };
        let settings = Settings {
            variant: engine.default_variant(),
            width,
            threads: Threads::Ambient,
        };
        Ok(Self {
            backend,
            engine,
            settings,
        })
    }

    /// The back end it runs on.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The hardware it runs on.
    pub fn device(&self) -> Device {
        self.engine.device()
    }

    /// The variants that this hardware can run.
    pub fn variants(&self) -> Vec<Variant> {
        self.engine.variants()
    }

    /// The variant in use.
    pub fn variant(&self) -> Variant {
        self.settings.variant
    }

    /// Forces one of [`variants`](Self::variants).
    ///
    /// # Errors
    ///
    /// [`Error::MissingVariant`] for any other.
    pub fn set_variant(&mut self, variant: Variant) -> Result<(), Error> {
        if !self.variants().contains(&variant) {
            let backend = self.backend;
            return Err(Error::MissingVariant { backend, variant });
        }
        self.settings.variant = variant;
        Ok(())
    }

    /// Sets the threads in each of a GPU's groups, for 32-byte messages. Other work has groups of 128.
    ///
    /// # Errors
    ///
    /// [`Error::BadWidth`] unless it is a multiple of [`Device::execution_width`] from that up to
    /// [`Device::max_width`], and [`Error::Unsupported`] on the CPU.
    pub fn set_width(&mut self, width: u32) -> Result<(), Error> {
        let device = self.device();
        let step = device.execution_width;
        let max = device.max_width.ok_or(self.lacks("group width"))?;
        if !(step..=max).contains(&width) || !width.is_multiple_of(step) {
            return Err(Error::BadWidth { width, step, max });
        }
        self.settings.width = width;
        Ok(())
    }

    /// Gives the CPU back end `count` threads of its own; with one, it runs on the caller's.
    /// Until then it uses rayon's pool, which has a thread for each core.
    ///
    /// # Errors
    ///
    /// [`Error::System`] if they cannot be started, and [`Error::Unsupported`] on a GPU.
    pub fn set_threads(&mut self, count: NonZeroUsize) -> Result<(), Error> {
        if self.backend != Backend::Cpu {
            return Err(self.lacks("thread count"));
        }
        self.settings.threads = Threads::own(count)?;
        Ok(())
    }

    /// Allocates `len` zero bytes that this back end can use in place. The buffer may outlive the
    /// hasher, and serves any other of the same back end.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] if the machine has not that much to spare.
    pub fn allocate(&self, len: usize) -> Result<SharedBuffer, Error> {
        self.engine.allocate(len)
    }

    /// Hashes 32-byte messages where they lie.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`] or [`Error::ShortBuffer`] if the lengths are wrong. On a GPU,
    /// [`Error::NotShared`] unless each slice starts at a multiple of 32 bytes in a buffer from
    /// [`allocate`](Self::allocate); the CPU takes any.
    pub fn hash(&mut self, messages: &[u8], digests: &mut [u8]) -> Result<(), Error> {
        match room_for(whole_records(messages.len(), DIGEST_LEN)?, digests.len())? {
            0 => Ok(()),
            len => self
                .engine
                .hash_in_place(&self.settings, messages, &mut digests[..len]),
        }
    }

    /// Like [`hash`](Self::hash), and calls `meanwhile` on this thread while the device works.
    ///
    /// ```
    /// # use halscope_hash::{Backend, Hasher, fill};
    /// # let mut hasher = Hasher::new(Backend::Cpu)?;
    /// let mut messages = hasher.allocate(2048)?;
    /// let mut digests = hasher.allocate(1024)?;
    /// let (now, next) = messages.split_at_mut(1024);
    /// hasher.hash_while(now, &mut digests, || fill(1, next))?;
    /// # Ok::<(), halscope_hash::Error>(())
    /// ```
    ///
    /// The bytes in use are out of its reach:
    ///
    /// ```compile_fail,E0502
    /// # use halscope_hash::{Backend, Hasher, fill};
    /// # let mut hasher = Hasher::new(Backend::Cpu)?;
    /// # let mut messages = hasher.allocate(1024)?;
    /// # let mut digests = hasher.allocate(1024)?;
    /// hasher.hash_while(&messages, &mut digests, || fill(1, &mut messages))?;
    /// # Ok::<(), halscope_hash::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`hash`](Self::hash).
    pub fn hash_while<T>(
        &mut self,
        messages: &[u8],
        digests: &mut [u8],
        meanwhile: impl FnOnce() -> T,
    ) -> Result<T, Error> {
        if self.backend == Backend::Cpu && matches!(self.settings.threads, Threads::Ambient) {
            // The caller may be one of the pool's threads, which must work while it waits.
            let mut hashed = Ok(());
            let value = rayon::in_place_scope(|scope| {
                scope.spawn(|_| hashed = self.hash(messages, digests));
                meanwhile()
            });
            return hashed.map(|()| value);
        }
        thread::scope(|scope| {
            let hashing = thread::Builder::new()
                .spawn_scoped(scope, || self.hash(messages, digests))
                .map_err(|error| Error::system("start a thread", error))?;
            let value = meanwhile();
            let hashed = hashing
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload));
            hashed.map(|()| value)
        })
    }

    /// Hashes each `record_len`-byte record of `data`, in any memory. A GPU works on copies, which
    /// are fastest from a [`SharedBuffer`]; its variants differ only for 32-byte records.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`] or [`Error::ShortBuffer`] if the lengths are wrong.
    pub fn hash_records(
        &mut self,
        record_len: usize,
        data: &[u8],
        digests: &mut [u8],
    ) -> Result<(), Error> {
        match room_for(whole_records(data.len(), record_len)?, digests.len())? {
            0 => Ok(()),
            len => self
                .engine
                .hash_records(&self.settings, record_len, data, &mut digests[..len]),
        }
    }

    /// Hashes each `record_len`-byte record of memory on any of the machine's GPUs, where it lies.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`] or [`Error::ShortBuffer`] if the lengths are wrong, and those of
    /// [`fingerprint_device`](Self::fingerprint_device).
    pub fn hash_device_records(
        &mut self,
        record_len: usize,
        slice: DeviceSlice<'_>,
        digests: &mut [u8],
    ) -> Result<(), Error> {
        let len = room_for(whole_records(slice.len, record_len)?, digests.len())?;
        (self.engine).hash_slice_records(&self.settings, record_len, slice, &mut digests[..len])
    }

    /// Copies 32-byte messages to the GPU's own memory, and makes room there for their digests.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`], [`Error::OutOfMemory`], and [`Error::Unsupported`] on the CPU.
    pub fn upload(&self, messages: &[u8]) -> Result<DeviceBatch, Error> {
        self.upload_records(DIGEST_LEN, messages)
    }

    /// Like [`upload`](Self::upload), for records of any one length.
    ///
    /// # Errors
    ///
    /// Those of [`upload`](Self::upload).
    pub fn upload_records(&self, record_len: usize, data: &[u8]) -> Result<DeviceBatch, Error> {
        Ok(DeviceBatch {
            count: whole_records(data.len(), record_len)?,
            backend: self.backend,
            resident: self.engine.upload(record_len, data)?,
        })
    }

    /// Hashes uploaded records, and leaves the digests on the device.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if the batch is on another back end.
    pub fn hash_batch(&mut self, batch: &mut DeviceBatch) -> Result<(), Error> {
        if batch.backend != self.backend {
            return Err(self.lacks("access to another's memory"));
        }
        batch.resident.hash(&self.settings)
    }

    /// The [`fingerprint`](crate::fingerprint) of the host's memory. A GPU works on copies, which
    /// are fastest from a [`SharedBuffer`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`] or [`Error::System`] on a GPU.
    pub fn fingerprint(&mut self, data: &[u8]) -> Result<Digest, Error> {
        self.engine.fingerprint(&self.settings, data)
    }

    /// The [`fingerprint`](crate::fingerprint) of memory on any of the machine's GPUs, where it
    /// lies. Only the digests of the leaves, a 512th of the bytes, are copied to the host.
    ///
    /// ```no_run
    /// # use halscope_hash::{Backend, DeviceSlice, Hasher};
    /// # let (address, len, stream) = (0, 0, std::ptr::null_mut());
    /// // SAFETY: the tensor lives until the end, and only `stream` writes it.
    /// let tensor = unsafe { DeviceSlice::cuda(address, len, stream) };
    /// println!("{}", Hasher::new(Backend::Cuda)?.fingerprint_device(tensor)?);
    /// # Ok::<(), halscope_hash::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::BadSlice`] if the memory is seen not to be this back end's, and
    /// [`Error::Unsupported`] on the CPU.
    pub fn fingerprint_device(&mut self, slice: DeviceSlice<'_>) -> Result<Digest, Error> {
        Ok(self.fingerprint_device_all(&[slice])?[0])
    }

    /// The fingerprint of each slice, in order. They may be on different GPUs. This is much faster
    /// than a call for each, since their leaves share launches and their roots run on all cores.
    ///
    /// # Errors
    ///
    /// Those of [`fingerprint_device`](Self::fingerprint_device).
    pub fn fingerprint_device_all(
        &mut self,
        slices: &[DeviceSlice<'_>],
    ) -> Result<Vec<Digest>, Error> {
        self.engine.fingerprint_slices(slices)
    }

    /// Starts a fingerprint with this hasher's variant and threads.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] on a GPU, where [`fingerprint`](Self::fingerprint) takes a whole input.
    pub fn fingerprinter(&self) -> Result<Fingerprinter, Error> {
        if self.backend != Backend::Cpu {
            return Err(self.lacks("fingerprint of a stream"));
        }
        Cpu::workers(&self.settings).map(Fingerprinter::on)
    }

    fn lacks(&self, feature: &'static str) -> Error {
        let backend = self.backend;
        Error::Unsupported { backend, feature }
    }
}

impl fmt::Debug for Hasher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hasher")
            .field("backend", &self.backend)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// Records and their digests in a GPU's own memory; see [`Hasher::upload`]. The digests start
/// as zeros.
pub struct DeviceBatch {
    backend: Backend,
    count: usize,
    resident: Box<dyn Resident>,
}

impl DeviceBatch {
    /// The bytes that were uploaded.
    pub fn records(&self) -> DeviceSlice<'_> {
        self.resident.records()
    }

    /// Sets every byte of the digests, so that a check cannot pass on those of an earlier run.
    ///
    /// # Errors
    ///
    /// [`Error::System`] if the device fails.
    pub fn poison(&mut self, byte: u8) -> Result<(), Error> {
        self.resident.fill_digests(byte)
    }

    /// Copies the digests to the start of `digests`.
    ///
    /// # Errors
    ///
    /// [`Error::ShortBuffer`] if they do not fit.
    pub fn download(&mut self, digests: &mut [u8]) -> Result<(), Error> {
        let len = room_for(self.count, digests.len())?;
        self.resident.download(&mut digests[..len])
    }
}

impl fmt::Debug for DeviceBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DeviceBatch")
            .field("backend", &self.backend)
            .field("count", &self.count)
            .finish_non_exhaustive()
    }
}
