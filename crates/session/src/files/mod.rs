//! Files: inputs that are never changed, and outputs that appear whole or not at all.

mod compress;
mod folder;
mod input;
mod other_file;
mod output;
mod plain;
mod publish;
mod scratch;
mod unpack;

pub use folder::{OutputFolder, file_name};
pub use input::{Input, Streaming};
pub use other_file::OtherFile;
pub use output::OutputFile;
pub(crate) use plain::PlainFile;
pub use scratch::Scratch;
pub(crate) use unpack::{Unpacked, is_plain_capture, unpack};

/// The first bytes of every capture.
const CAPTURE_MAGIC: &[u8] = b"IRRP";

/// How many bytes are gathered for one write to a file.
pub(crate) const WRITE_BUFFER: usize = 256 << 10;
