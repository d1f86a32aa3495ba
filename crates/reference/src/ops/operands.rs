//! Reading an operation's operands and attributes, of which a damaged file may have any.

use super::prelude::*;

/// In a list of static extents or offsets, this stands for the next operand.
const DYNAMIC: i64 = i64::MIN;

/// Unwraps what IREE's verifier would have insisted on.
pub(super) trait Verified<T> {
    fn verified(self, op: Op) -> Result<T>;
}

impl<T> Verified<T> for Option<T> {
    fn verified(self, op: Op) -> Result<T> {
        self.ok_or_else(|| Unchecked::malformed(op))
    }
}

impl Verified<()> for bool {
    fn verified(self, op: Op) -> Result<()> {
        self.then_some(()).verified(op)
    }
}

impl<'a> Frame<'a> {
    /// The operand at `position`, which is a tensor.
    pub(super) fn operand(&self, op: Op<'a>, position: usize) -> Result<Tensor<'a>> {
        self.tensor(op.operand(position).verified(op)?)
    }

    pub(super) fn tensors(
        &self,
        values: impl IntoIterator<Item = Value<'a>>,
    ) -> Result<Vec<Tensor<'a>>> {
        values.into_iter().map(|value| self.tensor(value)).collect()
    }

    /// The operation's only region, to be run later.
    pub(super) fn body(&self, op: Op<'a>) -> Result<Region<'a>> {
        self.region(op.body(0).verified(op)?)
    }

    /// The attribute `name`, with its gaps filled from `dynamic`.
    pub(super) fn mixed(&self, op: Op, name: &str, dynamic: &[Value<'a>]) -> Result<Vec<i64>> {
        let fixed = op.attribute(name).and_then(|list| list.as_integers());
        let mut dynamic = dynamic.iter();
        let each = fixed.verified(op)?.into_iter().map(|number| match number {
            DYNAMIC => self.integer(*dynamic.next().verified(op)?),
            _ => Ok(number),
        });
        each.collect()
    }

    /// The same, for numbers that cannot be negative.
    pub(super) fn sizes(&self, op: Op, name: &str, dynamic: &[Value<'a>]) -> Result<Vec<usize>> {
        let sizes = self.mixed(op, name, dynamic)?.into_iter();
        let sizes: Option<_> = sizes.map(|size| size.try_into().ok()).collect();
        sizes.verified(op)
    }
}

/// The attribute `name`, which is one of `rank` dimensions.
pub(super) fn dimension(op: Op, name: &str, rank: usize) -> Result<usize> {
    let dimension = op.attribute(name).and_then(|number| number.as_count());
    dimension.filter(|&d| d < rank).verified(op)
}

/// The attribute `name`, which lists some of `rank` dimensions, each at most once.
pub(super) fn dimensions(op: Op, name: &str, rank: usize) -> Result<Vec<usize>> {
    op.dimensions(name, rank).verified(op)
}

/// Whether the attribute is there, and is not `false`.
pub(super) fn is_set(op: Op, name: &str) -> bool {
    (op.attribute(name)).is_some_and(|flag| flag.as_integer() != Some(0))
}

/// The one value that a region yields for each of `lanes`.
pub(super) fn yielded(op: Op, region: &Region, lanes: usize, of: Vec<Lanes>) -> Result<Lanes> {
    let result = region.run(lanes, of)?.pop();
    result.filter(|result| result.len() == lanes).verified(op)
}

/// The operation that is all of a region and combines its two arguments, such as `arith.addf`.
pub(super) fn combiner(op: Op<'_>) -> Option<Op<'_>> {
    let body = op.body(0)?;
    let combiner = body.terminator()?.operand(0)?.producer()?;
    let takes = |argument| combiner.operands().any(|operand| operand == argument);
    let is_plain = combiner.operands().len() == 2 && body.arguments().len() == 2;
    (is_plain && body.arguments().all(takes)).then_some(combiner)
}
