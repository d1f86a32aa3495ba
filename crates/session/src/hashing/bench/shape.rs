//! What a benchmark hashes.

use std::fmt;

/// The length that the tuned kernels take.
const MESSAGE_LEN: usize = 32;
const LEAF_LEN: usize = 16384;

/// How the bytes of a batch become digests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A digest for each record of this many bytes.
    Records(usize),
    /// One fingerprint. Its leaves are what is counted.
    Tree,
}

impl Shape {
    /// Records of 32 bytes, for which a GPU has several tuned kernels.
    pub const MESSAGES: Self = Self::Records(MESSAGE_LEN);

    /// The bytes in each of what is counted.
    pub fn record_len(self) -> usize {
        match self {
            Self::Records(len) => len,
            Self::Tree => LEAF_LEN,
        }
    }

    /// The name of what is counted.
    pub fn items(self) -> &'static str {
        match self {
            Self::MESSAGES => "messages",
            Self::Records(_) => "records",
            Self::Tree => "leaves",
        }
    }

    /// The crate whose digests are expected.
    pub fn reference(self) -> &'static str {
        match self {
            Self::Records(_) => "RustCrypto's blake2",
            Self::Tree => "blake2b_simd",
        }
    }

    /// A power of two that takes no more memory than `messages` do, or else 1.
    pub(super) fn count_like(self, messages: usize) -> usize {
        let count = messages * MESSAGE_LEN / self.record_len().max(MESSAGE_LEN);
        1 << count.max(1).ilog2()
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::Tree {
            f.write_str("a tree with ")?;
        }
        write!(f, "{}-byte {}", self.record_len(), self.items())
    }
}
