//! Guessing the tensors of a dispatch that has no IR, from untyped memory.
//!
//! This is hard because a capture holds no types. A binding is often a whole scratch buffer, so a
//! tensor shows only as the bytes that changed, with a hole wherever a value stayed the same. A
//! kernel's name gives the loops and types of its main operation, but not what was fused after it.
//! And any bytes are a valid number in every type. So every answer here is a guess. Each carries
//! its evidence ([`Basis`](crate::Basis)), and the weakest kind decides no verdict. The cure for a
//! wrong guess is the IR, not another rule.
//!
//! [`Guesser`] is the way in. It weighs three kinds of evidence:
//!
//! - `changes`: which bytes of a binding the dispatch changed.
//! - `hint`: the shapes and types in the kernel's name.
//! - `guess`: how plausible the bytes are as numbers of each type.
//!
//! From those, `fit` places tensors over the changes, with `several` for a kernel that has more
//! than one result and `parts` for a write with gaps. `result` types what the host reads back.

mod changes;
mod fit;
mod guess;
mod guesser;
mod hint;
mod parts;
mod result;
mod several;

pub(crate) use self::changes::Snapshot;
pub(crate) use self::guess::{is_hardware_special, is_integer_nan, is_noise};
pub(crate) use self::guesser::Guesser;
pub(crate) use self::hint::Hint;

/// What IREE's compiler aligns tensors to.
pub(crate) const ALIGNMENT: usize = halscope_analysis::TENSOR_ALIGNMENT as usize;

/// The byte that new allocations are filled with, so that even a write of zeros shows. Repeated,
/// it is a small finite number in every floating-point type.
pub(crate) const UNWRITTEN: u8 = 0x0d;
