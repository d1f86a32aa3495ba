//! Tests of the public API.

mod backends;
mod buffer;
mod device;
mod kernels;
mod tree;
mod verify;

use blake2::{Blake2b256, Digest};

/// `len` seeded bytes.
fn random(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    halscope_hash::fill(seed, &mut bytes);
    bytes
}

/// The digests of the records of `data`, by RustCrypto.
fn reference(record_len: usize, data: &[u8]) -> Vec<u8> {
    data.chunks(record_len)
        .flat_map(Blake2b256::digest)
        .collect()
}
