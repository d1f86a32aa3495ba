//! Internal to halscope: element types, shapes, statistics, differences and array files.
//!
//! A tensor here is little-endian bytes in row-major order, at any alignment, with a [`DType`] or
//! a [`ShapedType`] that says how to read them.

pub mod arrays;
mod decode;
mod difference;
mod dtype;
pub mod irpa;
mod minifloat;
mod noise;
pub mod npy;
mod quantised;
mod shaped;
mod stats;
mod summary;
mod view;

pub use difference::{Difference, Tolerance, Worst};
pub use dtype::{DType, ParseError};
pub use noise::{Noise, is_mask, sample, sample_places};
pub use quantised::dequantised;
pub use shaped::ShapedType;
pub use stats::Stats;
pub use summary::{DifferenceSummary, Number, StatsSummary, WorstElement};
pub use view::{Swizzle, Tiling, View, ViewError};
