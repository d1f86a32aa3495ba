//! Reading an operation's operands and attributes, of which a damaged file may have any.

use halscope_ir::Mixed;

use super::prelude::*;

/// Unwraps what IREE's verifier would have insisted on, or else blames the operation.
pub(super) trait OrMalformed<T> {
    fn or_malformed(self, op: Op) -> Result<T>;
}

impl<T> OrMalformed<T> for Option<T> {
    fn or_malformed(self, op: Op) -> Result<T> {
        self.ok_or_else(|| Unchecked::malformed(op))
    }
}

impl OrMalformed<()> for bool {
    fn or_malformed(self, op: Op) -> Result<()> {
        self.then_some(()).or_malformed(op)
    }
}

impl<'a> Frame<'a> {
    /// The operand at `position`, which is a tensor.
    pub(super) fn operand(&self, op: Op<'a>, position: usize) -> Result<Tensor<'a>> {
        self.tensor(op.operand(position).or_malformed(op)?)
    }

    pub(super) fn tensors(
        &self,
        values: impl IntoIterator<Item = Value<'a>>,
    ) -> Result<Vec<Tensor<'a>>> {
        values.into_iter().map(|value| self.tensor(value)).collect()
    }

    /// The operation's only region, to be run later.
    pub(super) fn body(&self, op: Op<'a>) -> Result<Region<'a>> {
        self.region(op.body(0).or_malformed(op)?)
    }

    /// The values of a [mixed list](Op::mixed_list).
    pub(super) fn mixed(&self, op: Op, name: &str, dynamic: &[Value<'a>]) -> Result<Vec<i64>> {
        let list = op.mixed_list(name, dynamic).or_malformed(op)?;
        let each = list.into_iter().map(|entry| match entry {
            Mixed::Static(number) => Ok(number),
            Mixed::Dynamic(&value) => self.integer(value),
        });
        each.collect()
    }
}

/// The attribute `name`, which is one of `rank` dimensions.
pub(super) fn dimension(op: Op, name: &str, rank: usize) -> Result<usize> {
    let dimension = op.attribute(name).and_then(|number| number.as_count());
    dimension.filter(|&d| d < rank).or_malformed(op)
}

/// The attribute `name`, which lists some of `rank` dimensions, each at most once.
pub(super) fn dimensions(op: Op, name: &str, rank: usize) -> Result<Vec<usize>> {
    op.dimensions(name, rank).or_malformed(op)
}

/// Whether the attribute is there, and is not `false`.
pub(super) fn is_set(op: Op, name: &str) -> bool {
    (op.attribute(name)).is_some_and(|flag| flag.as_integer() != Some(0))
}

/// The one value that a region yields for each of `lanes`.
pub(super) fn yielded(op: Op, region: &Region, lanes: usize, of: Vec<Lanes>) -> Result<Lanes> {
    let result = region.run(lanes, of)?.pop();
    result
        .filter(|result| result.len() == lanes)
        .or_malformed(op)
}

/// The operation that is all of a region and combines its two arguments, such as `arith.addf`.
pub(super) fn combiner(op: Op<'_>) -> Option<Op<'_>> {
    let body = op.body(0)?;
    let combiner = body.terminator()?.operand(0)?.producer()?;
    let takes = |argument| combiner.operands().any(|operand| operand == argument);
    let is_plain = combiner.operands().len() == 2 && body.arguments().len() == 2;
    (is_plain && body.arguments().all(takes)).then_some(combiner)
}
