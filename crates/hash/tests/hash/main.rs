//! Tests of the public API.

mod tree;
