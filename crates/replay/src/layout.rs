//! The orders in which a dispatch may have written a layer's elements. When two captures are
//! compared, the other capture's tensor takes the place of the layer.
//!
//! The compiler moves transposes from kernel to kernel and collapses dimensions, so the written
//! shape is some permutation of the layer's, after either has been split further.

use halscope_tensor::DType;

/// A tensor with more dimensions than this has too many orders to try.
const MAX_RANK: usize = 6;
/// With more than this, no dimension is split.
const MAX_RANK_TO_SPLIT: usize = 4;
/// The largest factor that is split off a dimension, such as a batch or a number of heads.
const MAX_FACTOR: usize = 256;

/// Where each of a layer's elements is in a written tensor: for each dimension of the layer,
/// outermost first, its extent and its stride there. With none, they are in the same order.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Layout(Vec<(usize, usize)>);

impl Layout {
    pub(crate) fn is_transposed(&self) -> bool {
        !self.0.is_empty()
    }

    /// The place in the written tensor of the layer's element at `index`.
    pub(crate) fn place(&self, index: usize) -> usize {
        let (mut rest, mut place) = (index, 0);
        for &(extent, stride) in self.0.iter().rev() {
            (rest, place) = (rest / extent, place + rest % extent * stride);
        }
        place + rest
    }

    /// A written tensor's bytes in the layer's order. Its type must not be packed.
    pub(crate) fn gather(&self, (dtype, bytes): (DType, &[u8]), count: usize) -> Vec<u8> {
        let (size, mut gathered) = (dtype.size(), Vec::with_capacity(bytes.len()));
        let (extent, stride) = self.0.last().copied().unwrap_or((count, 1));
        let run = if stride == 1 { extent } else { 1 };
        for index in (0..count).step_by(run) {
            gathered.extend_from_slice(&bytes[self.place(index) * size..][..run * size]);
        }
        gathered
    }

    /// Every order of the written dimensions, starting with the one that they have.
    pub(crate) fn orders_of(written: &[u64]) -> Vec<Self> {
        let extents = extents_above_one(written);
        if extents.len() > MAX_RANK {
            return Vec::new();
        }
        let orders = permutations(extents.len()).into_iter();
        Vec::from_iter(orders.map(|order| Self::permuted(&extents, &order, false)))
    }

    /// Every transposition of either shape. With `splits`, one dimension is split in two first.
    pub(crate) fn all(layer: &[u64], written: &[u64], splits: bool) -> Vec<Self> {
        let mut all = Vec::new();
        for (is_layer, shape) in [(true, layer), (false, written)] {
            let extents = extents_above_one(shape);
            let shapes = match splits {
                true if extents.len() <= MAX_RANK_TO_SPLIT => split_shapes(&extents),
                false if extents.len() <= MAX_RANK => vec![extents],
                _ => Vec::new(),
            };
            for extents in &shapes {
                let orders = permutations(extents.len()).into_iter();
                all.extend(orders.map(|order| Self::permuted(extents, &order, is_layer)));
            }
        }
        all.retain(Self::is_transposed);
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The other side has `extents` in this `order`.
    fn permuted(extents: &[usize], order: &[usize], is_layer: bool) -> Self {
        let mut dimensions = vec![(1, 1); extents.len()];
        for (position, &at) in order.iter().enumerate() {
            let inner = order[position + 1..].iter().map(|&at| extents[at]);
            match is_layer {
                true => dimensions[at] = (extents[at], inner.product()),
                false => dimensions[position] = (extents[at], extents[at + 1..].iter().product()),
            }
        }
        // Neighbours that stay together are one dimension, so that equal layouts compare equal.
        dimensions.dedup_by(|inner, outer| {
            let is_run = outer.1 == inner.0 * inner.1;
            if is_run {
                *outer = (outer.0 * inner.0, inner.1);
            }
            is_run
        });
        Self(if dimensions.len() > 1 {
            dimensions
        } else {
            Vec::new()
        })
    }
}

fn extents_above_one(shape: &[u64]) -> Vec<usize> {
    Vec::from_iter(shape.iter().map(|&n| n as usize).filter(|&n| n > 1))
}

fn split_shapes(extents: &[usize]) -> Vec<Vec<usize>> {
    let mut shapes = Vec::new();
    for (at, &extent) in extents.iter().enumerate() {
        let factors = (2..=MAX_FACTOR.min(extent.isqrt())).filter(|&n| extent.is_multiple_of(n));
        for parts in factors.flat_map(|n| [[n, extent / n], [extent / n, n]]) {
            shapes.push([&extents[..at], &parts, &extents[at + 1..]].concat());
        }
    }
    shapes
}

/// The identity comes first.
fn permutations(length: usize) -> Vec<Vec<usize>> {
    (0..length).fold(vec![Vec::new()], |orders, next| {
        let inserted = orders.iter().flat_map(|order| {
            let places = (0..=next).rev();
            places.map(move |place| [&order[..place], &[next], &order[place..]].concat())
        });
        inserted.collect()
    })
}
