//! Internal: what the fuzz targets do with an input.
//!
//! The targets in `fuzz/` only call these functions, so plain `cargo test` can run the seeds and
//! every input that once found a fault. Each function panics on a fault, and otherwise returns
//! whether the input was of its kind.

mod artifact;
mod capture;
mod ir;
mod pipeline;
mod reference;
mod stored_ir;
mod tensor;

use std::path::{Path, PathBuf};

pub use artifact::{blob, coreml, hwx, iree, mil};
pub use capture::capture;
pub use ir::ir;
pub use pipeline::{pipeline, shuffle_records};
pub use reference::reference;
pub use stored_ir::stored_ir;
pub use tensor::tensor;

/// One of the functions of this crate.
pub type Target = fn(&[u8]) -> bool;

/// Every target, under the name that follows `fuzz_` in its binary's.
pub const TARGETS: [(&str, Target); 11] = [
    ("capture", capture),
    ("pipeline", pipeline),
    ("stored_ir", stored_ir),
    ("iree", iree),
    ("hwx", hwx),
    ("mil", mil),
    ("blob", blob),
    ("coreml", coreml),
    ("tensor", tensor),
    ("ir", ir),
    ("reference", reference),
];

fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../testdata")
        .join(path)
}
