//! Batch BLAKE2b-256 on the CPU (portable, AVX2, AVX-512, NEON), CUDA and Metal.
//!
//! - A [`Hasher`] turns many 32-byte messages, or records of any one length, into as many
//!   32-byte digests, on a [`Backend`] chosen at run time.
//! - A [`SharedBuffer`] is memory that the CPU and the GPU both use in place.
//! - [`fill`] makes seeded messages, and a [`Verifier`] checks digests against an independent
//!   implementation.
//! - [`fingerprint`] and [`Fingerprinter`] hash one long input as a tree, on every lane and core.
//! - A [`DeviceSlice`] is another library's tensor on a GPU, which
//!   [`Hasher::fingerprint_device`] hashes where it lies.
//!
//! ```
//! use halscope_hash::{Backend, Hasher, Verifier, fill};
//!
//! let mut hasher = Hasher::new(Backend::Cpu)?; // or Cuda, or Metal
//! let mut buffer = hasher.allocate(2 * 1000 * 32)?;
//! let (messages, digests) = buffer.split_at_mut(1000 * 32);
//! fill(7, messages);
//! hasher.hash(messages, digests)?;
//! assert_eq!(Verifier::new(messages)?.check(digests)?.count, 0);
//! # Ok::<(), halscope_hash::Error>(())
//! ```
//!
//! Work on the CPU runs in the rayon pool that the caller is in, or else in the global one. As rayon
//! panics if that cannot start, a program that must survive this calls its `build_global` first.
//!
//! The crate builds on Linux and macOS. CUDA needs NVIDIA's driver when it is used, and nothing
//! before. The Metal back end and the macOS buffer are type-checked but have not yet run on a Mac.

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
compile_error!("halscope-hash supports Linux and macOS");

mod backend;
mod buffer;
mod cpu;
mod digest;
mod error;
mod gpu;
mod hasher;
#[cfg_attr(target_os = "linux", path = "os/linux.rs")]
#[cfg_attr(target_os = "macos", path = "os/macos.rs")]
mod os;
mod slice;
mod tree;
mod verify;

pub use backend::{Backend, Device, Variant};
pub use buffer::{Handle, SharedBuffer};
pub use digest::Digest;
pub use error::Error;
pub use hasher::{DeviceBatch, Hasher};
pub use slice::DeviceSlice;
pub use tree::{Fingerprinter, fingerprint};
pub use verify::{Mismatch, Mismatches, Verifier, fill};

/// The bytes in a digest, and in a message.
const DIGEST_LEN: usize = 32;
