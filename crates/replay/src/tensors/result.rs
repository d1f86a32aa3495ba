//! The likely type of a result, from its bytes and the kernels that may have written it.

use std::borrow::Cow;

use halscope_tensor::{DType, ShapedType};

use super::Hint;
use super::fit::CASTS;
use super::guess::{self, COMMON_TYPES};
use crate::Basis;

/// `hints` are those of the kernels that may have written it, the likeliest first.
pub(crate) fn type_of_result<'h>(
    hints: impl Iterator<Item = &'h Hint>,
    bytes: &[u8],
) -> (ShapedType, Basis) {
    let divides = |dtype: &DType| bytes.len().is_multiple_of(dtype.size());
    let fills = |ty: &ShapedType| ty.byte_len() == bytes.len() as u64;
    // Candidates come in tiers, the best first: a named shape in the name's last type, a named shape
    // in an operand's type, a flat or cast result, and then any common type.
    let [mut last, mut earlier, mut others] = [const { Vec::new() }; 3];
    for hint in hints {
        let hint = hint
            .with_fused_cast(bytes)
            .map_or(Cow::Borrowed(hint), Cow::Owned);
        let Some((&dtype, operands)) = hint.types.split_last() else {
            continue;
        };
        let sized = |dtype| Some((hint.candidates(dtype, bytes.len()).find(fills)?, hint.basis));
        last.extend(sized(dtype));
        let operands = operands.iter().rev().filter_map(|&dtype| sized(dtype));
        // A dynamic extent fits every type, and so tells none from another.
        match hint.is_dynamic() && !dtype.is_float() {
            true => last.extend(operands),
            false => earlier.extend(operands),
        }
        others.extend(divides(&dtype).then(|| (ShapedType::flat(dtype, bytes), hint.basis)));
        let casts = CASTS.map(|dtype| hint.candidates(dtype, 0).next().filter(fills));
        others.extend(casts.into_iter().flatten().map(|ty| (ty, Basis::Values)));
    }
    let guessed = (COMMON_TYPES.into_iter().filter(divides))
        .map(|dtype| (ShapedType::flat(dtype, bytes), Basis::Values));
    let mut tiers = [last, earlier, others, guessed.collect()].into_iter();
    let (ty, basis) = tiers
        .find_map(|tier| guess::best(tier, |(ty, _)| guess::plausibility(ty.dtype(), bytes)))
        .expect("any length is a whole number of bytes");
    let integers = guess::disguised_integers(ty.dtype(), bytes);
    match integers.and_then(|dtype| ShapedType::new(ty.shape(), dtype)) {
        Some(integers) => (integers, Basis::Values),
        None => (ty, basis),
    }
}
