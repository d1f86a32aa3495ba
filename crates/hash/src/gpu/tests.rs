//! The logic that the GPUs share, on a stand-in that puts off all work until it is waited for.

use std::slice;
use std::sync::Arc;

use super::driver::{Driver, Launch, LeafRun, Queue};
use super::{Gpu, records_per_piece};
use crate::backend::{Engine, Settings};
use crate::cpu::{BLOCK_LEN, LEAF_LEN, Threads};
use crate::os::Pages;
use crate::tree::reference_leaf;
use crate::{
    Backend, Device, DeviceSlice, Error, Hasher, SharedBuffer, Variant, fill, fingerprint,
};

const SETTINGS: Settings = Settings {
    variant: Variant::V2,
    width: 32,
    threads: Threads::Caller,
};

/// A machine of three GPUs. A slice is on the one that its length names, modulo three.
struct Lazy {
    device: Device,
    index: usize,
}

const GPUS: usize = 3;
/// The stand-in refuses to launch a run of this length.
const FAILING_LEN: usize = 666;

struct Memory {
    address: usize,
    len: usize,
    _owned: Option<SharedBuffer>,
}

impl Memory {
    fn at(&self, offset: usize, len: usize) -> usize {
        assert!(
            offset + len <= self.len,
            "{len} bytes at {offset} of {}",
            self.len
        );
        self.address + offset
    }
}

#[derive(Default)]
struct Backlog(Vec<Box<dyn FnOnce() + Send>>);

impl Backlog {
    fn copy(&mut self, from: usize, to: usize, len: usize) -> Result<(), Error> {
        // SAFETY: the contract of `Queue`.
        self.0.push(Box::new(move || unsafe {
            (to as *mut u8).copy_from(from as *const u8, len)
        }));
        Ok(())
    }
}

impl Driver for Lazy {
    type Memory = Memory;
    type Queue = Backlog;

    const VARIANTS: &[Variant] = &[Variant::V2];
    const BACKEND: Backend = Backend::Cuda;
    const MAX_BYTES_PER_LAUNCH: usize = 8 * LEAF_LEN;
    const MAX_RECORD_LEN: usize = 10 * LEAF_LEN;

    fn open(index: usize) -> Result<Self, Error> {
        let device = Hasher::new(Backend::Cpu)?.device();
        Ok(Self { device, index })
    }

    fn device(&self) -> &Device {
        &self.device
    }

    fn default_variant(&self) -> Variant {
        Variant::V2
    }

    fn queue(_: &Arc<Self>) -> Result<Backlog, Error> {
        Ok(Backlog::default())
    }

    fn allocate(&self, len: usize) -> Result<Memory, Error> {
        let mut buffer = SharedBuffer::new(len)?;
        Ok(Memory {
            address: buffer.as_mut_ptr() as usize,
            len,
            _owned: Some(buffer),
        })
    }

    fn map(&self, pages: Arc<Pages>) -> Result<Memory, Error> {
        let pages = pages.bytes();
        Ok(Memory {
            address: pages.cast::<u8>().as_ptr() as usize,
            len: pages.len(),
            _owned: None,
        })
    }

    fn handle(memory: &Memory) -> usize {
        memory.address
    }

    fn locate(&self, slice: &DeviceSlice<'_>) -> Result<usize, String> {
        Ok(slice.len % GPUS)
    }

    fn borrow(&self, slice: &DeviceSlice<'_>) -> Result<(Memory, usize), String> {
        assert_eq!(slice.len % GPUS, self.index);
        let memory = Memory {
            address: slice.memory,
            len: slice.offset + slice.len,
            _owned: None,
        };
        Ok((memory, slice.offset))
    }

    unsafe fn wait_for_stream(&self, stream: usize) -> Result<(), Error> {
        // SAFETY: the streams of these tests are backlogs that nothing else is using.
        unsafe { (*(stream as *mut Backlog)).wait() }
    }
}

impl Queue for Backlog {
    type Memory = Memory;

    unsafe fn upload(&mut self, from: &[u8], to: &Memory) -> Result<(), Error> {
        self.copy(from.as_ptr() as usize, to.at(0, from.len()), from.len())
    }

    unsafe fn download(&mut self, from: &Memory, to: &mut [u8]) -> Result<(), Error> {
        self.copy(from.at(0, to.len()), to.as_mut_ptr() as usize, to.len())
    }

    unsafe fn fill(&mut self, memory: &Memory, len: usize, byte: u8) -> Result<(), Error> {
        let to = memory.at(0, len);
        // SAFETY: the contract of `Queue`.
        self.0.push(Box::new(move || unsafe {
            (to as *mut u8).write_bytes(byte, len)
        }));
        Ok(())
    }

    unsafe fn launch(&mut self, launch: Launch<'_, Memory>) -> Result<(), Error> {
        let (count, len) = (launch.count, launch.kernel.record_len());
        assert!(count == 1 || count * len.max(BLOCK_LEN) <= Lazy::MAX_BYTES_PER_LAUNCH);
        let from = launch.input.memory.at(launch.input.offset, count * len);
        let to = launch.output.memory.at(launch.output.offset, count * 32);
        // SAFETY: the contract of `Queue`.
        self.0.push(Box::new(move || unsafe {
            let digests = on_cpu(len, slice::from_raw_parts(from as *const u8, count * len));
            (to as *mut u8).copy_from(digests.as_ptr(), digests.len());
        }));
        Ok(())
    }

    unsafe fn launch_leaves(
        &mut self,
        runs: &[(&Memory, LeafRun)],
        digests: &Memory,
    ) -> Result<(), Error> {
        let mut next_digest = 0;
        for &(memory, run) in runs {
            let len = run.len as usize;
            if len == FAILING_LEN {
                return Err(Error::system("launch", "refused"));
            }
            assert!(len > 0 && run.first_digest as usize == next_digest);
            let from = memory.at(run.start as usize, len);
            let to = digests.at(32 * next_digest, 32 * run.leaves());
            next_digest += run.leaves();
            // SAFETY: the contract of `Queue`.
            self.0.push(Box::new(move || unsafe {
                let leaves = slice::from_raw_parts(from as *const u8, len).chunks(LEAF_LEN);
                for (i, leaf) in leaves.enumerate() {
                    let is_last = run.ends_tree == 1 && i + 1 == run.leaves();
                    let digest = reference_leaf(run.first_leaf as usize + i, leaf, is_last);
                    (to as *mut [u8; 32]).add(i).write(digest);
                }
            }));
        }
        assert!(next_digest * LEAF_LEN <= Lazy::MAX_BYTES_PER_LAUNCH);
        Ok(())
    }

    fn wait(&mut self) -> Result<(), Error> {
        self.0.drain(..).for_each(|work| work());
        Ok(())
    }
}

fn on_cpu(record_len: usize, data: &[u8]) -> Vec<u8> {
    let mut digests = vec![0; data.len() / record_len * 32];
    let mut cpu = Hasher::new(Backend::Cpu).unwrap();
    cpu.hash_records(record_len, data, &mut digests).unwrap();
    digests
}

fn gpu() -> Gpu<Lazy> {
    Gpu::open(0).unwrap()
}

fn random(len: usize) -> Vec<u8> {
    let mut data = vec![0; len];
    fill(len as u64, &mut data);
    data
}

fn on_device(bytes: &[u8]) -> DeviceSlice<'_> {
    DeviceSlice::idle(Backend::Cuda, bytes.as_ptr() as usize, bytes.len())
}

#[test]
fn long_launches_are_split_at_the_right_offsets() {
    let mut gpu = gpu();
    let mut buffer = gpu.allocate(32 * 6000).unwrap();
    fill(1, &mut buffer);
    let (messages, digests) = buffer[64..].split_at_mut(32 * 2501);
    let digests = &mut digests[..messages.len()];
    gpu.hash_in_place(&SETTINGS, messages, digests).unwrap();
    assert!(digests == on_cpu(32, messages));
}

#[test]
fn in_place_needs_aligned_parts_of_a_live_shared_buffer() {
    let mut gpu = gpu();
    let (shared, mut digests) = (gpu.allocate(64).unwrap(), gpu.allocate(32).unwrap());
    let plain = SharedBuffer::new(32).unwrap();
    for messages in [&shared[8..40], &plain, &[0; 32]] {
        let outcome = gpu.hash_in_place(&SETTINGS, messages, &mut digests);
        assert!(matches!(outcome, Err(Error::NotShared {})));
    }

    let view = Arc::downgrade(&crate::buffer::view_of::<Memory>(&shared).unwrap().0);
    drop(shared);
    assert!(view.upgrade().is_none());
}

#[test]
fn stages_are_reused_and_regrown() {
    let mut gpu = gpu();
    for (record_len, count) in [
        (32, 1),
        (32, 6 * 32768 + 5),
        (3, 40_000),
        (300, 9000),
        (32, 7),
    ] {
        let mut data = vec![0; record_len * count];
        fill(2, &mut data);
        let mut digests = vec![0; 32 * count];
        gpu.hash_records(&SETTINGS, record_len, &data, &mut digests)
            .unwrap();
        assert!(
            digests == on_cpu(record_len, &data),
            "{count} of {record_len}"
        );
    }
}

#[test]
fn a_batch_keeps_its_digests_until_poisoned() {
    let mut messages = vec![0; 32 * 1001];
    fill(3, &mut messages);
    let mut batch = gpu().upload(32, &messages).unwrap();
    let mut digests = vec![0; messages.len()];
    batch.hash(&SETTINGS).unwrap();
    batch.download(&mut digests).unwrap();
    assert!(digests == on_cpu(32, &messages));
    batch.fill_digests(9).unwrap();
    batch.download(&mut digests).unwrap();
    assert!(digests.iter().all(|&byte| byte == 9));
}

#[test]
fn a_piece_holds_at_least_one_record_and_little_more_than_it_must() {
    assert_eq!(records_per_piece(3, 1 << 30), 1);
    assert_eq!(records_per_piece(5, 32), 5);
    assert_eq!(records_per_piece(1 << 30, 1), 1 << 19);
}

#[test]
fn a_list_on_several_gpus_keeps_its_order() {
    let (mut gpu, data) = (gpu(), random(100 * LEAF_LEN));
    let large = [
        0,
        1,
        LEAF_LEN,
        99 * LEAF_LEN,
        0,
        40 * LEAF_LEN + 1,
        8 * LEAF_LEN,
    ];
    let lens: Vec<_> = large.into_iter().chain((1..60).map(|i| i * 997)).collect();
    for count in [0, 1, 4, lens.len()] {
        let ranges = lens[..count].iter().enumerate().map(|(i, len)| i..i + len);
        let (slices, expected): (Vec<_>, Vec<_>) = ranges
            .map(|range| {
                (
                    on_device(&data).get(range.clone()).unwrap(),
                    fingerprint(&data[range]),
                )
            })
            .unzip();
        assert_eq!(gpu.fingerprint_slices(&slices).unwrap(), expected);
    }
    assert_eq!(gpu.tree_hashers.len(), GPUS);
}

#[test]
fn host_memory_is_fingerprinted_in_pieces() {
    let mut gpu = gpu();
    for len in [0, 1, 8 * LEAF_LEN, 8 * LEAF_LEN + 1, 45 * LEAF_LEN - 1, 5] {
        let data = random(len);
        assert_eq!(
            gpu.fingerprint(&SETTINGS, &data).unwrap(),
            fingerprint(&data)
        );
    }
}

#[test]
fn the_owners_stream_runs_first() {
    let (written, mut tensor, mut stream) = (random(1000), vec![0_u8; 1000], Backlog::default());
    let address = tensor.as_mut_ptr() as usize;
    stream
        .copy(written.as_ptr() as usize, address, 1000)
        .unwrap();
    // SAFETY: the tensor and the stream outlive the slice.
    let slice = unsafe { DeviceSlice::cuda(address, 1000, (&raw mut stream).cast()) };
    assert_eq!(
        gpu().fingerprint_slices(&[slice]).unwrap(),
        [fingerprint(&written)]
    );
}

#[test]
fn a_failure_leaves_nothing_behind_for_the_next_call() {
    let (mut gpu, data) = (gpu(), random(50 * LEAF_LEN));
    let failing = &data[..24 * LEAF_LEN + FAILING_LEN];
    assert!(gpu.fingerprint(&SETTINGS, failing).is_err());
    assert_eq!(
        gpu.fingerprint(&SETTINGS, &data).unwrap(),
        fingerprint(&data)
    );

    let slices = [on_device(&data), DeviceSlice::idle(Backend::Metal, 8, 8)];
    let outcome = gpu.fingerprint_slices(&slices);
    assert!(matches!(outcome, Err(Error::BadSlice { index: 1, .. })));
}

#[test]
fn foreign_records_are_hashed_in_pieces_of_bounded_bytes() {
    let mut gpu = gpu();
    for (record_len, count) in [
        (1, (1 << 20) + 5),
        (32, 3000),
        (1000, 300),
        (9 * LEAF_LEN, 2),
    ] {
        let (data, mut digests) = (random(record_len * count), vec![0; 32 * count]);
        gpu.hash_slice_records(&SETTINGS, record_len, on_device(&data), &mut digests)
            .unwrap();
        assert!(digests == on_cpu(record_len, &data), "{record_len} bytes");
    }
    let long = random(Lazy::MAX_RECORD_LEN + 1);
    let outcome = gpu.hash_records(&SETTINGS, long.len(), &long, &mut [0; 32]);
    assert!(matches!(outcome, Err(Error::LongRecord { .. })));
}
