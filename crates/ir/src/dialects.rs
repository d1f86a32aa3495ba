//! Conventions that the operations of several dialects share.

use crate::Op;

/// What stands in `static_offsets` and its like for a number that is an operand.
const DYNAMIC: i64 = i64::MIN;

/// An offset, a size or a stride, which MLIR gives either in an attribute or as an operand.
#[derive(Clone, Copy, Debug)]
pub enum Mixed<T> {
    /// It is in the attribute.
    Static(i64),
    /// It is this operand.
    Dynamic(T),
}

impl<'m> Op<'m> {
    /// The list in the attribute `name`, such as `static_offsets`, with its gaps filled from
    /// `operands` in order.
    pub fn mixed_list<T>(
        self,
        name: &str,
        operands: impl IntoIterator<Item = T>,
    ) -> Option<Vec<Mixed<T>>> {
        let mut operands = operands.into_iter();
        let entry = |number| match number {
            DYNAMIC => operands.next().map(Mixed::Dynamic),
            _ => Some(Mixed::Static(number)),
        };
        let numbers = self.attribute(name)?.as_integers()?;
        numbers.into_iter().map(entry).collect()
    }

    /// The list in the attribute `name`, if it has distinct dimensions of a tensor of this rank.
    pub fn dimensions(self, name: &str, rank: usize) -> Option<Vec<usize>> {
        let mut unused = vec![true; rank];
        let each = self.attribute(name)?.as_array()?.iter().map(|number| {
            let dimension: usize = number.as_count()?;
            std::mem::take(unused.get_mut(dimension)?).then_some(dimension)
        });
        each.collect()
    }

    /// The name after `dispatch.`, such as `tensor.load`. IREE has moved these operations from
    /// `flow` to `iree_tensor_ext`, so the dialect depends on the compiler's version.
    pub fn dispatch_name(self) -> Option<&'m str> {
        (self.name().strip_prefix("iree_tensor_ext.dispatch."))
            .or_else(|| self.name().strip_prefix("flow.dispatch."))
    }

    /// Whether its results are its operands, and it only tells the compiler something about them.
    pub fn is_hint(self) -> bool {
        matches!(self.name(), "util.assume.int" | "util.optimization_barrier")
            || self.dispatch_name() == Some("workload.ordinal")
    }
}
