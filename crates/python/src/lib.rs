//! `halscope._native`: the answers of `session` as Python objects and arrays.
//!
//! An answer crosses as its JSON, which the package wraps in typed classes.

mod arguments;
mod capture;
mod compare;
mod dlpack;
mod elements;
mod error;
mod hash;
mod inspect;
mod job;
mod profile;
mod record;
mod recording;
mod replay;
mod tools;
mod trace;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::capture::{Capture, Cursor};
    #[pymodule_export]
    use crate::compare::{compare, compare_reference};
    #[pymodule_export]
    use crate::dlpack::dlpack_span;
    #[pymodule_export]
    use crate::elements::{Elements, tensor_type};
    #[pymodule_export]
    use crate::hash::{fingerprint, hash_each};
    #[pymodule_export]
    use crate::inspect::inspect;
    #[pymodule_export]
    use crate::job::clean_up;
    #[pymodule_export]
    use crate::profile::{profile, profile_against};
    #[pymodule_export]
    use crate::record::record;
    #[pymodule_export]
    use crate::recording::Recording;
    #[pymodule_export]
    use crate::replay::{isolate, run, verify};
    #[pymodule_export]
    use crate::tools::set_scripts_folders;
    #[pymodule_export]
    use crate::trace::Trace;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
