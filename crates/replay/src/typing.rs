//! The interface to what knows a program's tensors. Buffers have no types, and a binding is often
//! a whole scratch buffer, so the capture alone says neither where a tensor is nor what it is.

use halscope_analysis::{Dispatch, Program, Readback, Span};
use halscope_tensor::{DType, ShapedType};

use crate::tensors::Snapshot;
use crate::{Basis, Write};

/// Says which ranges are saved around a dispatch, and which tensors their bytes are.
pub(crate) trait Typing: Send + Sync {
    /// The ranges that hold all that a dispatch writes, in order and apart from one another. They
    /// are saved before and after it.
    fn written_ranges(&self, program: &Program<'_>, dispatch: &Dispatch) -> Vec<Span>;

    /// The tensors that a dispatch wrote, given a snapshot of each of its written ranges. `given`
    /// is the user's type: an element type alone if it is a scalar's.
    fn writes(
        &self,
        dispatch: &Dispatch,
        snapshots: &[Snapshot],
        given: Option<&ShapedType>,
    ) -> Vec<Write>;

    /// The ranges that hold all that a dispatch reads. The search for special values looks in
    /// them, and a reproducer keeps their bytes.
    fn operands(&self, dispatch: &Dispatch) -> Vec<Operand>;

    /// The type of a result that has these bytes.
    fn result_type(&self, result: &Readback, bytes: &[u8]) -> (ShapedType, Basis);

    /// A result's element type, if anything says so before its bytes are there.
    fn named_dtype(&self, _result: &Readback) -> Option<DType> {
        None
    }
}

/// A range that a dispatch may read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    /// The index of the binding that it lies in.
    pub(crate) binding: usize,
    pub(crate) span: Span,
    /// Its element type, if anything says.
    pub(crate) dtype: Option<DType>,
}
