//! `halscope._native`: the answers of `session` as Python objects and arrays.
//!
//! An answer crosses as its JSON, which the package wraps in typed classes.

mod dlpack;
mod error;
mod hash;
mod job;
mod recording;
mod tools;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::dlpack::dlpack_span;
    #[pymodule_export]
    use crate::hash::{fingerprint, hash_each};
    #[pymodule_export]
    use crate::job::clean_up;
    #[pymodule_export]
    use crate::recording::Recording;
    #[pymodule_export]
    use crate::tools::set_scripts_folders;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
