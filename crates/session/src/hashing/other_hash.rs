//! The hashes whose lists are mistaken for ours, so that a failed check can name the cause.

use std::fmt;
use std::path::Path;

use sha2::{Digest, Sha256, Sha384, Sha512};

use super::StartProgress;
use super::source::Source;
use crate::Result;

/// A hash that is not BLAKE2b.
#[derive(Clone, Copy, Debug)]
pub struct OtherHash {
    name: &'static str,
    /// The bytes in a digest.
    pub(super) len: usize,
    /// Gives a file's digest in hex. Digests shorter than ours are told by their length instead.
    pub(super) digest: Option<fn(&Path, StartProgress) -> Result<String>>,
}

impl OtherHash {
    pub(super) const ALL: [Self; 6] = [
        Self::shorter("MD5", 16),
        Self::shorter("SHA-1", 20),
        Self::shorter("SHA-224", 28),
        Self::lookalike::<Sha256>("SHA-256", 32),
        Self::lookalike::<Sha384>("SHA-384", 48),
        Self::lookalike::<Sha512>("SHA-512", 64),
    ];

    const fn shorter(name: &'static str, len: usize) -> Self {
        let digest = None;
        Self { name, len, digest }
    }

    const fn lookalike<H: Digest>(name: &'static str, len: usize) -> Self {
        Self {
            digest: Some(hex_digest::<H>),
            ..Self::shorter(name, len)
        }
    }

    /// Whether a line that starts with `word` names this hash, as coreutils or OpenSSL do.
    pub(super) fn has_tag(self, word: &[u8]) -> bool {
        let tags = ["", "2-"].map(|dash| self.name.replace('-', dash));
        tags.iter().any(|tag| tag.as_bytes() == word)
    }
}

/// The cause and the way out, to follow "the list has".
impl fmt::Display for OtherHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name;
        let program = name.replace('-', "").to_lowercase() + "sum";
        write!(
            f,
            "{name} digests, not BLAKE2b; `{program} -c` checks those"
        )
    }
}

fn hex_digest<H: Digest>(path: &Path, progress: StartProgress) -> Result<String> {
    let mut state = H::new();
    Source::open(path, Some(progress))?.stream(|block| state.update(block))?;
    Ok(hex::encode(state.finalize()))
}
