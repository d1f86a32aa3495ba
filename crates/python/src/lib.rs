//! `halscope._native`: the answers of `session` as Python objects and arrays.

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
