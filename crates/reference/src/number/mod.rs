//! Numbers that know how far from them a right answer can be.

mod arithmetic;
pub(crate) mod codec;
mod format;
mod function;
mod int;
mod lanes;
mod real;
mod sum;

pub(crate) use arithmetic::{Arithmetic, Reading};
pub use format::{Format, Scalar};
pub(crate) use format::{TF32_PRODUCT_ERROR, UNIT_OF_F32};
pub(crate) use function::Function;
pub(crate) use halscope_ir::{unsigned, wrap};
pub use int::Int;

pub use lanes::{Lanes, Number};
pub(crate) use lanes::{map, zip};
pub use real::Real;
pub(crate) use real::{MARGIN, SIGMAS};
pub(crate) use sum::{Sum, Terms};
