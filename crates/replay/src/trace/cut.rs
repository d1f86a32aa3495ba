//! Which ranges to save of a tensor, and how to put its elements together again.
//!
//! A tensor may lie in a million pieces, or be three rows of a gigabyte. Each saved range costs the
//! runner a queue operation, and each saved byte a copy. So a tensor is cut into *parts* along its
//! outer dimensions, as far as that saves more in gaps than it costs in ranges.

use std::borrow::Cow;

use halscope_analysis::Span;
use halscope_tensor::{ShapedType, View};

use crate::region::joined_spans;
use crate::{Region, Values};

/// The overhead of saving one more range, as the bytes that the runner could copy in that time.
pub(super) const RANGE_COST: u64 = 32 << 10;
/// The most parts that one view is cut into.
const MAX_PARTS: u64 = 1 << 16;

/// A tensor, cut into parts.
pub(super) struct Cut {
    pub(super) ty: ShapedType,
    /// Their elements, one part after another, are the tensor's in row-major order.
    parts: Vec<View>,
    /// The ranges to save, in order. Each part lies in one of them.
    pub(super) ranges: Vec<Span>,
}

impl Cut {
    pub(super) fn of(region: &Region) -> Self {
        let parts: Vec<View> = region.views().iter().flat_map(split).collect();
        Self {
            ty: region.ty(),
            ranges: joined_spans(region.buffer, parts.iter().map(View::hull), RANGE_COST),
            parts,
        }
    }

    /// The elements in row-major order, given the bytes of each of `ranges`. A tensor that lies
    /// that way already is not copied.
    pub(super) fn assemble(&self, saved: &[Values]) -> Values {
        let hull_of = |part: &View| {
            let hull = part.hull();
            let at = (self.ranges).partition_point(|range| range.end() < hull.end);
            let start = (hull.start - self.ranges[at].offset) as usize;
            saved[at].slice(start..start + (hull.end - hull.start) as usize)
        };
        let spare_bits = self.ty.byte_len() * 8 - bits_of(&self.ty);
        if let ([part], 0) = (&self.parts[..], spare_bits)
            && part.is_dense()
        {
            return hull_of(part);
        }
        let mut bytes = Vec::new();
        for part in &self.parts {
            match part.gather(&hull_of(part)) {
                Cow::Owned(gathered) if bytes.is_empty() => bytes = gathered,
                gathered => bytes.extend_from_slice(&gathered),
            }
        }
        // What follows the last element must not reach a fingerprint.
        if let Some(last) = bytes.last_mut() {
            *last &= u8::MAX >> spare_bits;
        }
        bytes.into()
    }
}

fn bits_of(ty: &ShapedType) -> u64 {
    ty.count() * u64::from(ty.dtype().bits())
}

/// The parts of a view: one for each index of as many outer dimensions as is cheapest.
fn split(view: &View) -> Vec<View> {
    let shape = view.ty().shape();
    if view.ty().count() == 0 {
        return Vec::new();
    } else if view.is_dense() || view.tiling().is_some() {
        return vec![view.clone()];
    }
    let part = |depth: usize, mut index: u64| {
        let (mut offsets, mut sizes) = (vec![0; shape.len()], shape.to_vec());
        for d in (0..depth).rev() {
            (offsets[d], sizes[d]) = (index % shape[d], 1);
            index /= shape[d];
        }
        (view.slice(&offsets, &sizes, &vec![1; shape.len()])).expect("it is within the shape")
    };
    let count = |depth: usize| shape[..depth].iter().product::<u64>();
    let cost = |depth: usize| {
        let first = part(depth, 0);
        let ends_on_a_byte = depth == 0 || bits_of(first.ty()).is_multiple_of(8);
        let each = (first.hull().end - first.hull().start).saturating_add(RANGE_COST);
        (ends_on_a_byte && count(depth) <= MAX_PARTS).then(|| each.saturating_mul(count(depth)))
    };
    let costs = (0..=shape.len()).filter_map(|depth| Some((cost(depth)?, depth)));
    let depth = costs.min().map_or(0, |(_, depth)| depth);
    (0..count(depth)).map(|index| part(depth, index)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many bytes are saved of a slice, in how many ranges. They must give its elements.
    fn saved(ty: &str, offsets: &[u64], sizes: &[u64]) -> (u64, usize) {
        let whole = View::dense(ty.parse().unwrap(), 64).unwrap();
        let view = whole.slice(offsets, sizes, &vec![1; sizes.len()]).unwrap();
        let memory = Vec::from_iter((0..whole.hull().end).map(|at| (at % 251) as u8));
        let hull = view.hull();
        let mut expected = (view.gather(&memory[hull.start as usize..hull.end as usize])).to_vec();
        if let (Some(last), used @ 1..) = (expected.last_mut(), bits_of(view.ty()) % 8) {
            *last &= (1 << used) - 1;
        }

        let (binding, buffer, rows) = (0, 1, None);
        let cut = Cut::of(&Region {
            binding,
            buffer,
            view,
            rows,
        });
        let bytes = |range: &Span| memory[range.offset as usize..range.end() as usize].to_vec();
        let pieces = Vec::from_iter(cut.ranges.iter().map(|range| Values::from(bytes(range))));
        assert_eq!(*cut.assemble(&pieces), expected);
        let length = cut.ranges.iter().map(|range| range.length).sum();
        (length, cut.ranges.len())
    }

    #[test]
    fn small_gaps_are_saved_and_large_ones_are_not() {
        assert_eq!(saved("8x18x18xf32", &[0, 1, 1], &[8, 16, 16]), (10216, 1));
        assert_eq!(saved("3x1024x64xf32", &[0, 7, 0], &[3, 1, 64]), (768, 3));
        assert_eq!(saved("2x4096x8xf32", &[0, 0, 2], &[2, 2, 4]), (96, 2));
        assert_eq!(saved("4x4xf32", &[0, 4], &[4, 0]), (0, 0));
    }

    #[test]
    fn parts_that_end_inside_a_byte_stay_together() {
        assert_eq!(saved("2x262144xi4", &[0, 1], &[2, 2]), (4, 2));
        assert_eq!(saved("2x262144xi4", &[0, 1], &[2, 3]), (131074, 1));
        assert_eq!(saved("3xi2", &[0], &[3]), (1, 1));
    }
}
