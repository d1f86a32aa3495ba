//! Batch BLAKE2b-256, and a tree fingerprint built on it.

mod cpu;
mod digest;
mod error;
mod tree;

pub use cpu::{Cpu, Isa};
pub use digest::Digest;
pub use error::Error;
pub use tree::{Fingerprinter, fingerprint};
