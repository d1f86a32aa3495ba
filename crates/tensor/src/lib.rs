//! Internal to halscope: element types, shapes, statistics and `.npy` files.
//!
//! A tensor here is little-endian bytes in row-major order, at any alignment, with a [`DType`] or
//! a [`ShapedType`] that says how to read them.

mod decode;
mod dtype;
mod minifloat;
pub mod npy;
mod shaped;
mod stats;

pub use dtype::{DType, ParseError};
pub use shaped::ShapedType;
pub use stats::Stats;
