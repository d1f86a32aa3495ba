//! What is wrong with a capture as a file.

use std::fmt;

use halscope_analysis::check;

/// One way in which a file is not a whole, closed capture.
#[derive(Clone, Debug)]
pub enum Damage {
    /// Its gzip or zstd stream is cut short, is corrupt, or fails its checksum.
    Compression {
        /// How many bytes came out before that was noticed. Any of them may be wrong.
        decompressed: u64,
        /// What the decoder said.
        reason: String,
    },
    /// The capture itself is torn, corrupt or unclosed.
    Capture(check::Damage),
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Compression {
                decompressed,
                reason,
            } => write!(
                f,
                "damaged: decompression fails after {decompressed} bytes: {reason}"
            ),
            Self::Capture(damage) => damage.fmt(f),
        }
    }
}

impl serde::Serialize for Damage {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
