//! Changes as two or three results of one shape, each at the next aligned offset.

use std::ops::Range;

use halscope_tensor::{DType, ShapedType};

use super::fit::Fitter;
use super::{ALIGNMENT, Write, guess};

/// Where each result is in the snapshot, and its type.
type Layout = Vec<(Range<usize>, ShapedType)>;

impl Fitter<'_> {
    /// Results in one of the name's shapes. `groups` are the stretches of changes within `hull`.
    pub(super) fn several(
        &self,
        hull: &Range<usize>,
        groups: &[Range<usize>],
    ) -> Option<Vec<Write>> {
        let (last, lists) = (self.hint.dtype()?, self.type_lists());
        let shapes: Vec<_> = self.hint.candidates(last, hull.len()).collect();
        let layouts = shapes.iter().flat_map(|ty| {
            (lists.iter()).filter_map(|types| self.lay_out(ty.shape(), types, hull, groups))
        });
        Some(self.writes(guess::best(layouts, |layout| self.score(layout))?))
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
        let layouts = lists.iter().filter_map(|types| {
            let width: usize = types.iter().map(|dtype| dtype.size()).sum();
            let fewest = hull.len().saturating_sub(2 * ALIGNMENT) / width;
            (fewest.max(1)..=hull.len().div_ceil(width) + 1).find_map(|count| {
                let ty = self.hint.candidates(DType::I8, count).next()?;
                self.lay_out(ty.shape(), types, hull, groups)
            })
        });
        let best = guess::best(layouts, |layout| self.score(layout))?;
        let aligned = self.align_down(hull.start, ALIGNMENT)..hull.end;
        let alone = guess::plausibility(last, &self.snapshot.after[aligned]);
        (self.score(&best) > alone.max(0.9) + 0.02).then(|| self.writes(best))
    }

    /// The types that the results may have: all the name's very last, or its last few in their
    /// order or the reverse.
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

    fn lay_out(
        &self,
        shape: &[u64],
        types: &[DType],
        hull: &Range<usize>,
        groups: &[Range<usize>],
    ) -> Option<Layout> {
        let (mut end, mut layout) = (self.align_down(hull.start, ALIGNMENT), Layout::new());
        for &dtype in types {
            let ty = ShapedType::new(shape, dtype)?;
            let start = self.align_down(end + ALIGNMENT - 1, ALIGNMENT);
            end = (start.checked_add(usize::try_from(ty.byte_len()).ok()?))
                .filter(|&end| end <= self.snapshot.after.len())?;
            layout.push((start..end, ty));
        }
        let is_inside = |at: usize| layout.iter().any(|(range, _)| range.contains(&at));
        let fits = (hull.end..hull.end + 8).contains(&end)
            && (groups.iter()).all(|group| is_inside(group.start) && is_inside(group.end - 1))
            && !(layout.iter()).any(|(range, _)| self.is_unwritten(range.clone()));
        fits.then_some(layout)
    }

    fn score(&self, layout: &Layout) -> f64 {
        let after = &self.snapshot.after;
        let scores = (layout.iter())
            .map(|(range, ty)| guess::plausibility(ty.dtype(), &after[range.clone()]));
        scores.sum::<f64>() / layout.len() as f64
    }

    fn writes(&self, layout: Layout) -> Vec<Write> {
        let write = |(range, ty): (Range<usize>, _)| self.write(range.start, ty, self.hint.basis);
        layout.into_iter().map(write).collect()
    }
}
