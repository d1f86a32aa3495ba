//! Finding an index that leaves its tensor.

use std::sync::{Mutex, PoisonError};

use halscope_ir::{Kernel, Op};

use super::Observer;
use crate::{Dispatch, Options};

/// An index outside its tensor.
#[derive(Clone, Debug)]
pub struct WildIndex<'a> {
    /// The operation that uses it.
    pub op: Op<'a>,
    /// The coordinates.
    pub index: Vec<i64>,
    /// The extents that they should be within.
    pub shape: Vec<usize>,
}

/// Whether a kernel may index a tensor by values that it reads.
pub fn has_indexing(kernel: Kernel<'_>) -> bool {
    const INDEXING: [&str; 6] = [
        "extract",
        "insert",
        "gather",
        "scatter",
        "map_store",
        "map_scatter",
    ];
    let mut ops = kernel.function().into_iter().flat_map(Op::nested);
    ops.any(|op| (op.name().split_once('.')).is_some_and(|(_, name)| INDEXING.contains(&name)))
}

/// The operation's index, the coordinates and the shape.
type Sighting = (usize, Vec<i64>, Vec<usize>);

/// The least sighting is kept, so that threads do not decide which is told.
#[derive(Default)]
struct Least(Mutex<Option<Sighting>>);

impl Observer for Least {
    fn out_of_range(&self, op: Op, coordinates: &[i64], shape: &[usize]) {
        let mut least = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if (least.as_ref()).is_none_or(|(at, old, _)| (op.index(), coordinates) < (*at, old)) {
            *least = Some((op.index(), coordinates.to_vec(), shape.to_vec()));
        }
    }
}

impl<'a> Dispatch<'a> {
    /// An index that is out of range, as far as the kernel can be evaluated.
    pub fn out_of_range(&self, options: &Options) -> Option<WildIndex<'a>> {
        let least = Least::default();
        if has_indexing(self.kernel) {
            // The wild index may itself be why the evaluation fails.
            let _ = self.observe(options, &least);
        }
        let (op, index, shape) = least.0.into_inner().ok()??;
        Some(WildIndex {
            op: self.op(op)?,
            index,
            shape,
        })
    }
}
