//! Internal to halscope: what a kernel's IR says that it must compute, with error bounds.
//!
//! The hard part is that a kernel has no one right answer. It may sum in any order, fuse a product
//! into a sum, compute wider than its types, and approximate `exp`. Three ideas deal with that:
//!
//! - Each number carries its errors. A [`Real`] has the value that exact arithmetic gives, and how
//!   far a right kernel can be from it at worst and typically. An [`Int`] is exact unless it came
//!   from a float near a boundary, and then it is a range (`number`).
//! - Where right answers are far apart, as with an overflow that wider arithmetic avoids, the IR
//!   has several readings. An element that fails under the first is judged under the others
//!   (`judge`).
//! - A tensor is a function from indices to elements, so judging a sample or explaining one element
//!   costs only what those elements depend on (`tensor`).
//!
//! One interpreter (`frame`) runs both a kernel's top level and its scalar regions, the latter on
//! many elements at once. `ops` has a file for each family of operations, and an operation that is
//! not known gives [`Unchecked`], never a guess. `observer` shows the values inside a kernel. Start
//! at [`Dispatch`].

mod context;
mod dispatch;
mod frame;
mod indices;
mod judge;
mod number;
mod observer;
mod ops;
mod options;
mod sample;
mod stored;
mod tensor;
mod unchecked;

pub use dispatch::{Array, Dispatch};
pub use indices::{IndexOutOfRange, has_indexing};
pub use judge::{Counts, Finding, Judgement, Verdict};
pub use number::{Format, Int, Lanes, Number, Real, Scalar};
pub use observer::{Derivation, Fit, Node, Observer, OverflowAlarm, Source, ValueRange};
pub use options::{Allowances, Limits, Options, Sample};
pub use unchecked::Unchecked;

type Result<T, E = Unchecked> = std::result::Result<T, E>;
