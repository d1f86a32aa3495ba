//! The packed layouts of data tiling, as IREE's `encoding_info` describes them.

use serde::Serialize;

use super::{ViewError, dense_strides};
use crate::ShapedType;

/// A tensor padded to whole tiles and stored tile by tile, as `linalg.pack` does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Tiling {
    /// The logical dimension that each dimension of a tile runs along, outermost first.
    pub inner_dims_pos: Vec<usize>,
    /// The shape of a tile.
    pub inner_tile_sizes: Vec<u64>,
    /// The logical dimensions in the order that tiles are stored in. Empty for their own order.
    pub outer_dims_perm: Vec<usize>,
    /// How the elements are rearranged within a tile.
    pub swizzle: Option<Swizzle>,
}

/// A rearrangement within a tile: each dimension is split, and the parts are transposed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Swizzle {
    /// For each dimension of the tile, the extents of its parts, outermost first.
    pub expand_shape: Vec<Vec<u64>>,
    /// All the parts, by their number, in the order that they are stored in.
    pub permutation: Vec<usize>,
}

/// A dimension of the stored tensor. The logical index `i` along `dimension` is at
/// `i / weight % extent` along it.
#[derive(Clone, Copy)]
struct Digit {
    dimension: usize,
    weight: u64,
    extent: u64,
}

impl Tiling {
    /// The elements that a tensor of `ty` takes, padding included.
    pub(super) fn packed_count(&self, ty: &ShapedType) -> Result<u64, ViewError> {
        if !self.fits(ty.shape().len()) {
            return Err(ViewError::Tiling(ty.clone()));
        }
        let extents: Vec<u64> = self.digits(ty.shape()).iter().map(|d| d.extent).collect();
        let packed = ShapedType::new(extents, ty.dtype()).ok_or(ViewError::TooLarge)?;
        Ok(packed.count())
    }

    /// For each logical dimension, what each index along it adds to an element's position.
    pub(super) fn places(&self, shape: &[u64]) -> Vec<Vec<u64>> {
        let digits = self.digits(shape);
        let extents: Vec<u64> = digits.iter().map(|digit| digit.extent).collect();
        let mut places: Vec<Vec<u64>> = shape.iter().map(|&n| vec![0; n as usize]).collect();
        for (digit, stride) in digits.iter().zip(dense_strides(&extents)) {
            for (index, place) in (0..).zip(&mut places[digit.dimension]) {
                *place += index / digit.weight % digit.extent * stride;
            }
        }
        places
    }

    /// The position of the element at `coordinates`.
    pub(super) fn position(&self, shape: &[u64], coordinates: &[u64]) -> u64 {
        self.digits(shape).iter().fold(0, |position, digit| {
            position * digit.extent + coordinates[digit.dimension] / digit.weight % digit.extent
        })
    }

    /// The coordinates of what is stored at `position`. Those of padding lie outside the shape.
    pub(super) fn coordinates(&self, shape: &[u64], mut position: u64) -> Vec<u64> {
        let mut coordinates = vec![0; shape.len()];
        for digit in self.digits(shape).iter().rev() {
            coordinates[digit.dimension] += position % digit.extent * digit.weight;
            position /= digit.extent;
        }
        coordinates
    }

    fn fits(&self, rank: usize) -> bool {
        let sizes = &self.inner_tile_sizes;
        let swizzle_fits = |swizzle: &Swizzle| {
            let parts = swizzle.expand_shape.iter().map(Vec::len).sum();
            let product = |parts: &Vec<u64>| parts.iter().try_fold(1, |n, &m| m.checked_mul(n));
            (swizzle.expand_shape.iter().map(product)).eq(sizes.iter().copied().map(Some))
                && swizzle.permutation.len() == parts
                && are_distinct_below(&swizzle.permutation, parts)
        };
        sizes.len() == self.inner_dims_pos.len()
            && !sizes.contains(&0)
            && are_distinct_below(&self.inner_dims_pos, rank)
            && [0, rank].contains(&self.outer_dims_perm.len())
            && are_distinct_below(&self.outer_dims_perm, rank)
            && self.swizzle.as_ref().is_none_or(swizzle_fits)
    }

    /// The dimensions of the stored tensor, outermost first.
    fn digits(&self, shape: &[u64]) -> Vec<Digit> {
        let mut tile = vec![1; shape.len()];
        let mut inner = Vec::new();
        for (k, &dimension) in self.inner_dims_pos.iter().enumerate() {
            let mut weight = self.inner_tile_sizes[k];
            tile[dimension] = weight;
            let whole = &self.inner_tile_sizes[k..=k];
            let parts = (self.swizzle.as_ref()).map_or(whole, |swizzle| &swizzle.expand_shape[k]);
            for &extent in parts {
                weight /= extent;
                inner.push(Digit {
                    dimension,
                    weight,
                    extent,
                });
            }
        }
        if let Some(swizzle) = &self.swizzle {
            inner = swizzle.permutation.iter().map(|&k| inner[k]).collect();
        }
        let outer = (0..shape.len()).map(|k| {
            let dimension = self.outer_dims_perm.get(k).copied().unwrap_or(k);
            Digit {
                dimension,
                weight: tile[dimension],
                extent: shape[dimension].div_ceil(tile[dimension]),
            }
        });
        outer.chain(inner).collect()
    }
}

fn are_distinct_below(numbers: &[usize], limit: usize) -> bool {
    let mut seen = vec![false; limit];
    (numbers.iter()).all(|&n| n < limit && !std::mem::replace(&mut seen[n], true))
}
