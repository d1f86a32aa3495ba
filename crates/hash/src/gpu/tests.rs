//! The logic that the GPUs share, on a stand-in that puts off all work until it is waited for.

use std::slice;
use std::sync::Arc;

use super::driver::{Driver, Launch, Queue};
use super::{Gpu, records_per_piece};
use crate::backend::{Engine, Settings};
use crate::cpu::Threads;
use crate::os::Pages;
use crate::{Backend, Device, Error, Hasher, SharedBuffer, Variant, fill};

const SETTINGS: Settings = Settings {
    variant: Variant::V2,
    width: 32,
    threads: Threads::Caller,
};

struct Lazy(Device);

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
    const MOST_PER_LAUNCH: usize = 1000;

    fn device(&self) -> &Device {
        &self.0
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
        assert!((1..=Lazy::MOST_PER_LAUNCH).contains(&count));
        let from = launch.input.memory.at(launch.input.offset, count * len);
        let to = launch.output.memory.at(launch.output.offset, count * 32);
        // SAFETY: the contract of `Queue`.
        self.0.push(Box::new(move || unsafe {
            let digests = on_cpu(len, slice::from_raw_parts(from as *const u8, count * len));
            (to as *mut u8).copy_from(digests.as_ptr(), digests.len());
        }));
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
    Gpu::new(Lazy(Hasher::new(Backend::Cpu).unwrap().device())).unwrap()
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
    let mut batch = gpu().upload(&messages).unwrap();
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
