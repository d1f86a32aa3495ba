//! Empty: halscope is a binary, and Cargo lets only a library be a dependency.
//!
//! The wheel's Python module depends on it, so that the two share every compiled crate.
