//! Comparing the results of two runs.

use halscope_tensor::{DType, ShapedType};

use super::{Comparison, OutputPair, Reading, Side, comparable_type, measure};
use crate::{Basis, Result};

pub(super) fn compare(
    comparison: &mut Comparison,
    replays: [&dyn Side; 2],
    reading: Reading<'_>,
) -> Result<()> {
    let counts = replays.map(Side::output_count);
    let common = counts[0].min(counts[1]);
    let [mut ours, mut theirs] = [0, 1].map(|side| {
        let is_early = move |index| index < counts[side] - common;
        (replays[side].outputs())
            .filter(move |item| !item.as_ref().is_ok_and(|o| is_early(o.index)))
    });
    for _ in 0..common {
        let (Some(a), Some(b)) = (
            comparison.unless_dead(0, ours.next())?,
            comparison.unless_dead(1, theirs.next())?,
        ) else {
            break;
        };
        let [(ty, basis), (other, other_basis)] = [(0, &a), (1, &b)].map(|(side, output)| {
            let (ty, basis) = replays[side].output_type(output);
            let fits = |dtype: &DType| output.values.len().is_multiple_of(dtype.size());
            match reading.given.map(ShapedType::dtype).filter(fits) {
                Some(dtype) if dtype == ty.dtype() => (ty, Basis::Given),
                Some(dtype) => (ShapedType::flat(dtype, &output.values), Basis::Given),
                None => (ty, basis),
            }
        });
        let both_have_ir = [basis, other_basis] == [Basis::Ir; 2];
        let (ty, dtype) = if both_have_ir || a.values.len() != b.values.len() {
            let dtype = (ty.count() == other.count()).then(|| other.dtype());
            (ty, dtype)
        } else {
            // Zeros are of any type.
            let is_zero = || a.values.pieces().flatten().all(|&byte| byte == 0);
            let trusts_b = other_basis == Basis::Ir
                || basis == Basis::ValuesAlone
                || (basis != Basis::Ir && is_zero());
            let ty = match trusts_b {
                true => comparable_type(&other, other_basis, &b.values),
                false => ty,
            };
            let dtype = ty.dtype();
            (ty, Some(dtype))
        };
        let tensor = dtype.map(|dtype| measure(&ty, &a.values, (dtype, &b.values), reading));
        comparison.outputs.push(OutputPair {
            indices: [a.index, b.index],
            lengths: [a.read.span.length, b.read.span.length],
            agrees: (tensor.as_ref()).is_some_and(|it| reading.rule.allows(&it.difference)),
            tensor,
        });
    }
    Ok(())
}
