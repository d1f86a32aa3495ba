//! Whether two runs differ in their types, and which inputs differ by nothing else.

use std::collections::{BTreeSet, HashMap};

use halscope_analysis::Role;
use halscope_tensor::DType;

use super::Pair;
use crate::tensors::Hint;
use crate::{Difference, Program, Tolerance};

/// The types that a host converts an input between.
pub(crate) const INPUT_TYPES: [DType; 4] = [DType::F64, DType::F32, DType::F16, DType::BF16];
/// An input may be this many roundings off, since it can be an earlier call's result.
const MAX_INPUT_ROUNDINGS: f64 = 4.0;

/// The coarsest type that one of two programs computes in, and the other does not.
pub fn narrower_type(a: &Program<'_>, b: &Program<'_>) -> Option<DType> {
    let [ours, theirs] = match a.ir().and(b.ir()) {
        Some(_) => [a.narrow_types(), b.narrow_types()],
        None => [named_narrow_types(a), named_narrow_types(b)],
    };
    coarsest(ours.symmetric_difference(&theirs).copied())
}

/// The coarsest type that a program computes in, if it is narrower than `f32`.
pub(crate) fn narrowest_type(program: &Program<'_>) -> Option<DType> {
    coarsest(match program.ir() {
        Some(_) => program.narrow_types(),
        None => named_narrow_types(program),
    })
}

pub(crate) fn coarsest(types: impl IntoIterator<Item = DType>) -> Option<DType> {
    (types.into_iter()).max_by(|a, b| a.rounding().total_cmp(&b.rounding()))
}

/// The coarsest float that one side stores a value in and the other does not. Two builds that use
/// the same types may use them in different places.
pub(super) fn narrower_in_pairs(pairs: &[Pair]) -> Option<DType> {
    let types = pairs
        .iter()
        .filter_map(|pair| Some(pair.worst.as_ref()?.dtypes));
    coarsest(
        types
            .filter(|[a, b]| a != b)
            .flatten()
            .filter(|it| it.is_narrow_float()),
    )
}

/// The narrow types that kernels' names mention. A byte may be a truth value, unless it is summed.
fn named_narrow_types(program: &Program<'_>) -> BTreeSet<DType> {
    let kernels = program.run.objects.kernels();
    let narrow = |kernel: usize| {
        let types = Hint::of(&kernels[kernel].name).types;
        let sums = types.len() > 2 && types.last() == Some(&DType::I32);
        (types.into_iter()).filter(move |it| it.is_narrow_float() || (sums && it.is_quantised()))
    };
    let dispatched = BTreeSet::from_iter(program.dispatched_kernels());
    dispatched.into_iter().flat_map(narrow).collect()
}

/// Gives a test of whether the inputs at a step of each program are the same numbers in two types.
pub fn converted_inputs<'p>(
    a: &'p Program<'_>,
    b: &'p Program<'_>,
) -> impl Fn([u64; 2]) -> bool + 'p {
    fn inputs<'p>(program: &'p Program<'_>) -> HashMap<u64, &'p [u8]> {
        let inputs = program.supplies().filter(|each| each.role == Role::Input);
        inputs
            .filter_map(|each| Some((each.step, each.bytes?)))
            .collect()
    }
    let (ours, theirs) = (inputs(a), inputs(b));
    move |[a, b]| (ours.get(&a).zip(theirs.get(&b))).is_some_and(|(a, b)| are_same_numbers(a, b))
}

/// Whether two inputs hold the same numbers in different float types. A capture does not record
/// the types of its inputs, so every pair of types that fits the two lengths is tried.
fn are_same_numbers(a: &[u8], b: &[u8]) -> bool {
    let mut types = INPUT_TYPES
        .into_iter()
        .flat_map(|ours| INPUT_TYPES.map(|theirs| [ours, theirs]));
    types.any(|[ours, theirs]| {
        let count = ours.count_in(a.len());
        let fits = [count * ours.size(), count * theirs.size()] == [a.len(), b.len()];
        let noise =
            || Difference::of((ours, a), (theirs, b), Tolerance::default(), || {}).noise_level();
        ours != theirs
            && fits
            && noise() <= MAX_INPUT_ROUNDINGS * ours.rounding().max(theirs.rounding())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_numbers_are_a_conversion() {
        let wide = [1.0001_f32, -2.0, -1e9, f32::MIN]
            .map(f32::to_le_bytes)
            .concat();
        // In f16: 1 or 1.5, -2, -inf and the lowest number.
        let narrow = |first| {
            [first, 0xc000, 0xfc00, 0xfbff]
                .map(u16::to_le_bytes)
                .concat()
        };
        assert!(are_same_numbers(&wide, &narrow(0x3c00)));
        assert!(are_same_numbers(&narrow(0x3c00), &wide));
        assert!(!are_same_numbers(&wide, &narrow(0x3e00)));
        assert!(!are_same_numbers(&wide, &narrow(0x3c00)[..6]));
    }
}
