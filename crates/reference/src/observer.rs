//! Watching an evaluation.

use halscope_ir::Op;

use crate::Lanes;

/// Sees the values inside a kernel. It is called from many threads, with many elements at a time,
/// and may see an element more than once.
pub trait Observer: Sync {
    /// An operation on scalars was evaluated.
    fn scalar(&self, _op: Op, _operands: &[&Lanes], _results: &[&Lanes]) {}

    /// Elements were read from the tensor of one of the dispatch's accesses.
    fn read(&self, _access: usize, _indices: &[usize], _values: &Lanes) {}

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

    /// An index left its tensor. The element is unknown, but a selection may still drop it.
    fn out_of_range(&self, _op: Op, _coordinates: &[i64], _shape: &[usize]) {}

    /// Whether matrix products are to be evaluated term by term, which is far slower.
    fn wants_terms(&self) -> bool {
        false
    }
}
