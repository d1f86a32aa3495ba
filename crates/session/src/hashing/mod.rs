//! Hashing files: whole, as a tree, record by record or tensor by tensor, and checking lists.
//!
//! The kernels are in `halscope_hash`. This feeds them from files and pipes in bounded memory.

pub mod bench;
pub mod checkpoint;
mod each;
mod list;
mod method;
mod other_hash;
mod source;
mod striped;

pub use self::each::hash_each;
pub use self::list::{Entry, List, list_line};
pub use self::method::{Diagnosis, Method};
pub use self::other_hash::OtherHash;

/// The bytes in a BLAKE2b-256 digest.
pub const DIGEST_LEN: usize = 32;

/// Called with the length of each long file. What it returns is told the length of each part that
/// has been hashed, and is dropped at the file's end.
pub type StartProgress = fn(u64) -> Box<dyn Fn(u64) + Sync>;
