//! Comparing two tensors that hold one value, when the compiler may have transposed one.
//!
//! Transposes are moved freely from kernel to kernel, and reshapes between kernels leave no trace
//! in them. So the order is found from the values, among the few that the shapes allow.

use halscope_tensor::{DType, ShapedType, sample_places};
use rayon::slice::ParallelSliceMut;

use crate::layout::Layout;
use crate::{Difference, Tolerance};

/// How many elements each order is tried on.
const SAMPLES: usize = 256;
/// Larger tensors are not sorted, which would take 32 bytes an element.
const MAX_SORTED: u64 = 1 << 23;
/// Sorting cancels out noise too, but never by this factor.
const MIN_GAIN_OF_SORTING: f64 = 100.0;

/// The type and the bytes of A's tensor, and of B's. They have equally many elements.
type Tensors<'t> = [(&'t ShapedType, &'t [u8]); 2];

/// One side's dimensions in the order that makes its elements those of the other side.
struct Transposition {
    side: usize,
    layout: Layout,
}

impl Transposition {
    /// The place in each tensor of the element that is at `index` in the one that stays as it is.
    fn places(&self, index: usize) -> [usize; 2] {
        let mut places = [index; 2];
        places[self.side] = self.layout.place(index);
        places
    }

    /// Every order of one side's dimensions, starting with the one that they have.
    fn all(side: usize, shape: &[u64]) -> Vec<Self> {
        let layouts = Layout::orders_of(shape).into_iter();
        layouts.map(|layout| Self { side, layout }).collect()
    }
}

/// The difference under the transposition that fits best, unless none fits better than no change.
pub(super) fn best_transposition(tensors: Tensors<'_>, tolerance: Tolerance) -> Option<Difference> {
    let count = tensors[0].0.count() as usize;
    let [ours, theirs] = tensors.map(|(ty, _)| ty.dtype());
    if count == 0 || ours.is_packed() || theirs.is_packed() {
        return None;
    }
    let value = |side: usize, place: usize| {
        let dtype = tensors[side].0.dtype();
        let element = &tensors[side].1[place * dtype.size()..][..dtype.size()];
        let mut value = [0.0];
        dtype.decode(element, &mut value);
        value[0]
    };
    let misfit = |order: &Transposition| -> f64 {
        let places = sample_places(count, SAMPLES).map(|index| order.places(index));
        (places.map(|[a, b]| dissimilarity(value(0, a), value(1, b)))).sum()
    };
    let orders = [0, 1].map(|side| Transposition::all(side, tensors[side].0.shape()));
    let scored = orders.iter().flatten().map(|order| (misfit(order), order));
    let (_, best) = scored.min_by(|a, b| a.0.total_cmp(&b.0))?;
    if !best.layout.is_transposed() {
        return None;
    }

    let size = theirs.size();
    let mut moved = vec![0; count * size];
    for [a, b] in (0..count).map(|index| best.places(index)) {
        moved[a * size..][..size].copy_from_slice(&tensors[1].1[b * size..][..size]);
    }
    let (reference, values) = ((ours, tensors[0].1), (theirs, &*moved));
    Some(Difference::of(reference, values, tolerance, || {}))
}

/// From 0 for equal values to 1 for values that have nothing in common.
fn dissimilarity(a: f64, b: f64) -> f64 {
    match a == b || (a.is_nan() && b.is_nan()) {
        true => 0.0,
        false => ((a - b).abs() / (a.abs() + b.abs())).min(1.0),
    }
}

/// Whether tensors that differ by `found` hold the same values in some order that was not tried.
pub(super) fn is_rearrangement(
    tensors: Tensors<'_>,
    found: &Difference,
    tolerance: Tolerance,
) -> bool {
    if found.count > MAX_SORTED {
        return found.is_rearrangement();
    }
    let [ours, theirs] = tensors.map(|(ty, bytes)| {
        let values = ty.dtype().values(bytes).take(ty.count() as usize);
        // The sign of a NaN would put it at either end.
        let mut values = Vec::from_iter(values.map(|v| if v.is_nan() { v.abs() } else { v }));
        values.par_sort_unstable_by(f64::total_cmp);
        Vec::from_iter(values.into_iter().flat_map(f64::to_le_bytes))
    });
    let [a, b] = tensors.map(|(ty, _)| tolerance.of(ty.dtype()));
    let tolerance = Tolerance {
        atol: Some(a.0.max(b.0)),
        rtol: Some(a.1.max(b.1)),
    };
    let sorted = Difference::of((DType::F64, &ours), (DType::F64, &theirs), tolerance, || {});
    sorted.agrees() && sorted.relative_error() * MIN_GAIN_OF_SORTING <= found.relative_error()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tensor whose element at each place is a number made from `index` of that place.
    fn tensor(ty: &str, index: impl Fn(usize) -> usize) -> (ShapedType, Vec<u8>) {
        let ty: ShapedType = ty.parse().unwrap();
        let values = (0..ty.count() as usize).map(|at| (index(at).pow(2) as f32).sin());
        let bytes = values.flat_map(f32::to_le_bytes).collect();
        (ty, bytes)
    }

    fn both<'t>(a: &'t (ShapedType, Vec<u8>), b: &'t (ShapedType, Vec<u8>)) -> Tensors<'t> {
        [(&a.0, &a.1), (&b.0, &b.1)]
    }

    #[test]
    fn heads_are_found_whichever_side_has_merged_them() {
        let merged = tensor("1x6x16xf32", |at| at);
        let mut heads = tensor("2x6x8xf32", |at| at / 8 % 6 * 16 + at / 48 * 8 + at % 8);
        for tensors in [both(&merged, &heads), both(&heads, &merged)] {
            let found = best_transposition(tensors, Tolerance::default()).unwrap();
            assert_eq!((found.count, found.max_error), (96, 0.0));
        }

        // A fault is reported at its place in A: head 1, row 0, column 2.
        heads.1[50 * 4..][..4].copy_from_slice(&7_f32.to_le_bytes());
        let found = best_transposition(both(&merged, &heads), Tolerance::default()).unwrap();
        assert_eq!((found.beyond, found.worst.unwrap().index), (1, 10));
    }

    #[test]
    fn the_order_that_they_have_is_no_transposition() {
        let (a, b) = (tensor("4x4xf32", |at| at), tensor("16xf32", |at| at.max(2)));
        assert!(best_transposition(both(&a, &b), Tolerance::default()).is_none());
    }

    #[test]
    fn only_the_same_values_are_a_rearrangement() {
        let a = tensor("64xf32", |at| at);
        let verdicts = [63, 64].map(|last| {
            let b = tensor("64xf32", |at| last - at);
            let tolerance = Tolerance::default();
            let found = Difference::of((DType::F32, &a.1), (DType::F32, &b.1), tolerance, || {});
            is_rearrangement(both(&a, &b), &found, tolerance)
        });
        assert_eq!(verdicts, [true, false]);
    }
}
