//! One lane, in plain Rust.

use super::kernel::{Job, Row, Simd};

#[derive(Clone, Copy, Debug)]
pub(super) struct Portable;

impl Simd for Portable {
    type Words = u64;
    const LANES: usize = 1;

    fn run(self, job: impl Job) {
        job.run(self);
    }

    #[inline(always)]
    fn splat(self, word: u64) -> u64 {
        word
    }

    #[inline(always)]
    fn add(self, a: u64, b: u64) -> u64 {
        a.wrapping_add(b)
    }

    #[inline(always)]
    fn xor(self, a: u64, b: u64) -> u64 {
        a ^ b
    }

    #[inline(always)]
    fn xor_rotate<const BITS: i32>(self, a: u64, b: u64) -> u64 {
        (a ^ b).rotate_right(BITS as u32)
    }

    #[inline(always)]
    fn load<'a>(self, row: impl Fn(usize) -> &'a Row) -> [u64; 4] {
        let words = row(0).as_chunks().0;
        std::array::from_fn(|i| u64::from_le_bytes(words[i]))
    }

    #[inline(always)]
    fn store(self, words: [u64; 4], rows: &mut [Row]) {
        rows[0].copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }
}
