//! Changes as two or three results of one shape, each at the next aligned offset.

use std::ops::Range;

use halscope_tensor::{DType, ShapedType};

use super::fit::{Fitter, MAX_ELEMENT_SIZE};
use super::{ALIGNMENT, guess};
use crate::Write;

/// In a dynamic shape, several results must be more plausible than this, and than a single result,
/// by [`MIN_ADVANTAGE`].
const MIN_PLAUSIBILITY: f64 = 0.9;
const MIN_ADVANTAGE: f64 = 0.02;

/// Where each result is in the snapshot, and its type.
type Placement = Vec<(Range<usize>, ShapedType)>;

impl Fitter<'_> {
    /// Results in one of the name's shapes. `groups` are the stretches of changes within `hull`.
    pub(super) fn several(
        &self,
        hull: &Range<usize>,
        groups: &[Range<usize>],
    ) -> Option<Vec<Write>> {
        let (last, lists) = (self.hint.dtype()?, self.type_lists());
        let shapes: Vec<_> = self.hint.candidates(last, hull.len()).collect();
        let placements = shapes.iter().flat_map(|ty| {
            (lists.iter()).filter_map(|types| self.lay_out(ty.shape(), types, hull, groups))
        });
        Some(self.writes(guess::best(placements, |placement| self.score(placement))?))
    }

    /// Results of different types in a dynamic shape. One result would fit as well, so the values
    /// must speak for several.
    pub(super) fn several_dynamic(
        &self,
        hull: &Range<usize>,
        groups: &[Range<usize>],
    ) -> Option<Vec<Write>> {
        let last = self.hint.dtype().filter(|_| self.hint.is_dynamic())?;
        let mut lists = self.type_lists();
        lists.retain(|types| types.iter().any(|&dtype| dtype != last));
        let placements = lists.iter().filter_map(|types| {
            let width: usize = types.iter().map(|dtype| dtype.size()).sum();
            let fewest = hull.len().saturating_sub(2 * ALIGNMENT) / width;
            (fewest.max(1)..=hull.len().div_ceil(width) + 1).find_map(|count| {
                let ty = self.hint.candidates(DType::I8, count).next()?;
                self.lay_out(ty.shape(), types, hull, groups)
            })
        });
        let best = guess::best(placements, |placement| self.score(placement))?;
        let aligned = self.align_down(hull.start, ALIGNMENT)..hull.end;
        let alone = guess::plausibility(last, &self.snapshot.after[aligned]);
        (self.score(&best) > alone.max(MIN_PLAUSIBILITY) + MIN_ADVANTAGE).then(|| self.writes(best))
    }

    /// The lists of types that two or three results may have: the name's last type for all of them,
    /// or the name's last few types, in order or reversed.
    fn type_lists(&self) -> Vec<Vec<DType>> {
        let (types, mut lists) = (&self.hint.types, Vec::new());
        for count in 2..=3 {
            lists.extend(types.last().map(|&last| vec![last; count]));
            if let Some(tail) = types.rchunks_exact(count).next() {
                lists.extend([tail.to_vec(), tail.iter().rev().copied().collect()]);
            }
        }
        lists
    }

    /// Results of these `types` one after another, if they account for all the changes.
    fn lay_out(
        &self,
        shape: &[u64],
        types: &[DType],
        hull: &Range<usize>,
        groups: &[Range<usize>],
    ) -> Option<Placement> {
        let (mut end, mut placement) = (self.align_down(hull.start, ALIGNMENT), Placement::new());
        for &dtype in types {
            let ty = ShapedType::new(shape, dtype)?;
            let start = self.align_down(end + ALIGNMENT - 1, ALIGNMENT);
            end = (start.checked_add(usize::try_from(ty.byte_len()).ok()?))
                .filter(|&end| end <= self.snapshot.after.len())?;
            placement.push((start..end, ty));
        }
        let is_inside = |at: usize| placement.iter().any(|(range, _)| range.contains(&at));
        let fits = (hull.end..hull.end + MAX_ELEMENT_SIZE).contains(&end)
            && (groups.iter()).all(|group| is_inside(group.start) && is_inside(group.end - 1))
            && !(placement.iter()).any(|(range, _)| self.is_unwritten(range.clone()));
        fits.then_some(placement)
    }

    /// The mean plausibility of the results.
    fn score(&self, placement: &Placement) -> f64 {
        let after = &self.snapshot.after;
        let scores = (placement.iter())
            .map(|(range, ty)| guess::plausibility(ty.dtype(), &after[range.clone()]));
        scores.sum::<f64>() / placement.len() as f64
    }

    fn writes(&self, placement: Placement) -> Vec<Write> {
        let write = |(range, ty): (Range<usize>, _)| self.write(range.start, ty, self.hint.basis);
        placement.into_iter().map(write).collect()
    }
}
