//! Finding an index that leaves its tensor.

use std::sync::Arc;

use halscope_ir::{Kernel, Op};

use crate::context::Context;
use crate::{Dispatch, Options, Unchecked};

/// The operations, without their dialect, through which data can become an index.
const INDEXING: [&str; 5] = ["extract", "insert", "gather", "scatter", "map_store"];

/// An index outside its tensor.
#[derive(Clone, Debug)]
pub struct IndexOutOfRange<'a> {
    /// The operation that uses it.
    pub op: Op<'a>,
    /// The coordinates.
    pub index: Vec<i64>,
    /// The extents that they should be within.
    pub shape: Vec<usize>,
}

impl From<IndexOutOfRange<'_>> for Unchecked {
    fn from(found: IndexOutOfRange<'_>) -> Self {
        Self::OutOfRange {
            operation: found.op.name().into(),
            coordinates: found.index,
            shape: found.shape,
        }
    }
}

/// Whether a kernel may index a tensor by values that it reads.
pub fn has_indexing(kernel: Kernel<'_>) -> bool {
    let mut ops = kernel.function().into_iter().flat_map(Op::nested);
    ops.any(|op| (op.name().split_once('.')).is_some_and(|(_, name)| INDEXING.contains(&name)))
}

impl<'a> Dispatch<'a> {
    /// An index that is out of range, as far as the kernel can be evaluated.
    pub fn out_of_range(&self, options: &Options) -> Option<IndexOutOfRange<'a>> {
        if !has_indexing(self.kernel) {
            return None;
        }
        let context = Arc::new(Context::new(*self, options).ok()?);
        // The index may itself be why the evaluation fails.
        let _ = context.evaluate();
        context.out_of_range()
    }
}
