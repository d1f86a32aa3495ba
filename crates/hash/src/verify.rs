//! Seeded messages, and a check of their digests that shares no code with the kernels.

use std::fmt;

use blake2::{Blake2b256, Digest as _};
use rayon::prelude::*;

use crate::buffer::check_spare_memory;
use crate::cpu::LEAF_LEN;
use crate::error::{room_for, whole_records};
use crate::tree::{Root, reference_leaf};
use crate::{DIGEST_LEN, Digest, Error};

/// The bytes that a thread takes at a time.
const TASK_LEN: usize = 256 << 10;
/// How many mismatches are described.
const MAX_SHOWN: usize = 5;

/// Fills `bytes` with the little-endian output of SplitMix64 started at `seed`. The bytes are the
/// same on every machine, and a shorter fill is the start of a longer one.
pub fn fill(seed: u64, bytes: &mut [u8]) {
    let tasks = bytes.par_chunks_mut(TASK_LEN).enumerate();
    tasks.for_each(|(task, bytes)| {
        let word = |i| split_mix(seed, (task * TASK_LEN / 8 + i) as u64).to_le_bytes();
        let (words, rest) = bytes.as_chunks_mut();
        for (i, bytes) in words.iter_mut().enumerate() {
            *bytes = word(i);
        }
        rest.copy_from_slice(&word(words.len())[..rest.len()]);
    });
}

fn split_mix(seed: u64, index: u64) -> u64 {
    let z = seed.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

/// The digests that RustCrypto's `blake2` crate gives a batch of records. They are
/// computed once, on all cores, so that many runs can be checked at the speed of memory.
pub struct Verifier {
    expected: Vec<[u8; DIGEST_LEN]>,
}

/// What [`Verifier::check`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use = "the digests are right only if `count` is 0"]
#[non_exhaustive]
pub struct Mismatches {
    /// How many digests are wrong.
    pub count: usize,
    /// The first few of them.
    pub first: Vec<Mismatch>,
}

/// A wrong digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which message it belongs to, counting from 0.
    pub index: usize,
    /// What it should be.
    pub expected: Digest,
    /// What it is.
    pub actual: Digest,
}

impl Verifier {
    /// Hashes `messages`, into one allocation of their size.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`] or [`Error::OutOfMemory`].
    pub fn new(messages: &[u8]) -> Result<Self, Error> {
        Self::of_records(DIGEST_LEN, messages)
    }

    /// The same for records of any one length.
    ///
    /// # Errors
    ///
    /// [`Error::PartialRecord`] or [`Error::OutOfMemory`].
    pub fn of_records(record_len: usize, data: &[u8]) -> Result<Self, Error> {
        let count = whole_records(data.len(), record_len)?;
        let bytes = count.saturating_mul(DIGEST_LEN);
        check_spare_memory(bytes)?;
        let mut expected = Vec::new();
        expected
            .try_reserve_exact(count)
            .map_err(|_| Error::OutOfMemory { bytes })?;
        (data.par_chunks_exact(record_len))
            .map(|record| Blake2b256::digest(record).into())
            .collect_into_vec(&mut expected);
        Ok(Self { expected })
    }

    /// Expects one digest: the [`fingerprint`](crate::fingerprint) of `data`, with every node
    /// hashed by the `blake2b_simd` crate.
    pub fn of_tree(data: &[u8]) -> Self {
        let count = data.len().div_ceil(LEAF_LEN).max(1);
        let digest = |index| {
            let leaf = &data[index * LEAF_LEN..data.len().min((index + 1) * LEAF_LEN)];
            reference_leaf(index, leaf, index + 1 == count)
        };
        let mut root = Root::new();
        root.add_leaves(&Vec::from_par_iter((0..count).into_par_iter().map(digest)));
        let expected = vec![*root.finish().as_bytes()];
        Self { expected }
    }

    /// Compares every digest with those at the start of `digests`.
    ///
    /// # Errors
    ///
    /// [`Error::ShortBuffer`] if there are too few.
    pub fn check(&self, digests: &[u8]) -> Result<Mismatches, Error> {
        let digests = &digests[..room_for(self.expected.len(), digests.len())?];
        let count = (self.expected.as_flattened().par_chunks(TASK_LEN))
            .zip(digests.par_chunks(TASK_LEN))
            .filter(|(expected, actual)| expected != actual)
            .map(|(expected, actual)| mismatches(expected, actual).count())
            .sum::<usize>();
        let first = mismatches(self.expected.as_flattened(), digests).take(count.min(MAX_SHOWN));
        Ok(Mismatches {
            count,
            first: first.collect(),
        })
    }
}

fn mismatches(expected: &[u8], actual: &[u8]) -> impl Iterator<Item = Mismatch> {
    (expected
        .as_chunks()
        .0
        .iter()
        .zip(actual.as_chunks().0)
        .enumerate())
    .filter(|(_, (expected, actual))| expected != actual)
    .map(|(index, (&expected, &actual))| Mismatch {
        index,
        expected: Digest::from(expected),
        actual: Digest::from(actual),
    })
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("count", &self.expected.len())
            .finish_non_exhaustive()
    }
}
