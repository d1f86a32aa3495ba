//! Watching an evaluation.
//!
//! `derivation` says how one element came about, `ranges` how large each operation's values are,
//! and `overflow` whether those ranges are worth asking for.

mod derivation;
mod overflow;
mod ranges;
mod recorder;
mod suppliers;

use halscope_ir::{Op, Value};

use crate::Lanes;
pub use derivation::{Derivation, Node, Source};
pub use overflow::OverflowAlarm;
pub use ranges::{Fit, ValueRange};

/// Sees the values inside a kernel. It is called from many threads, with many elements at a time,
/// and may see an element more than once.
pub trait Observer: Sync {
    /// An operation on scalars was evaluated.
    fn scalar(&self, _op: Op, _operands: &[&Lanes], _results: &[&Lanes]) {}

    /// Elements were read from the tensor of one of the dispatch's accesses.
    fn read(&self, _access: usize, _indices: &[usize], _values: &Lanes) {}

    /// `op` is about to combine terms into these initial values.
    fn reducing(&self, _op: Op, _initial: &Lanes) {}

    /// `op` combined terms into these elements of a reduction. Each element's terms are together.
    /// A matrix kernel shows none. A long reduction comes in pieces, the last with the results.
    fn reduced(
        &self,
        _op: Op,
        _elements: &[usize],
        _terms: Option<&Lanes>,
        _results: Option<&Lanes>,
    ) {
    }

    /// Whether matrix products are to be evaluated term by term, which is far slower.
    fn wants_terms(&self) -> bool {
        false
    }
}

/// Whether [`Observer::scalar`] is given this operand. The tensor of a `tensor.extract` is not.
fn is_shown(op: Op<'_>, operand: Value<'_>) -> bool {
    let is_tensor = |value: Value| value.ty().as_tensor().is_some();
    !is_tensor(operand) || op.results().all(is_tensor)
}

/// The operation that a user knows `op` by: the region of a `linalg.matmul` is not in their model.
fn named_by(op: Op<'_>) -> Op<'_> {
    let is_named = |name: &str| {
        name.starts_with("linalg.")
            && !matches!(name, "linalg.generic" | "linalg.map" | "linalg.reduce")
    };
    op.parent().filter(|it| is_named(it.name())).unwrap_or(op)
}
