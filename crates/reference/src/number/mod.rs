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
pub(crate) use function::Function;
pub use int::Int;
pub(crate) use int::{unsigned, wrap};
pub use lanes::{Lanes, Number};
pub(crate) use lanes::{map, zip};
pub use real::Real;
pub(crate) use real::SIGMAS;
pub(crate) use sum::{Sum, Terms};
