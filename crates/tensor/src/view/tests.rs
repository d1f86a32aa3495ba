//! Views are compared with a model that lists the position of every element.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::DType::{self, *};

const TYPES: [DType; 9] = [PackedI1, I2, U3, I4, I8, F16, F32, F64, C128];

fn ty(text: &str) -> ShapedType {
    text.parse().unwrap()
}

fn random_type(rng: &mut Rng) -> ShapedType {
    let shape: Vec<u64> = (0..rng.usize(..5)).map(|_| rng.u64(..8)).collect();
    ShapedType::new(shape, rng.choice(TYPES).unwrap()).unwrap()
}

fn permutation(rng: &mut Rng, len: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    rng.shuffle(&mut order);
    order
}

fn row_major(coordinates: impl Iterator<Item = (u64, u64)>) -> u64 {
    coordinates.fold(0, |index, (at, extent)| index * extent + at)
}

/// Checks that `view` gathers the elements at `positions` after the byte `offset`, and returns the
/// bytes that those lie in.
fn assert_gathers(view: &View, offset: u64, positions: &[u64], rng: &mut Rng) -> BTreeSet<u64> {
    let hull = view.hull();
    let buffer: Vec<u8> = (0..hull.end).map(|_| rng.u8(..)).collect();
    let gathered = view.gather(&buffer[hull.start as usize..]);
    assert_eq!(gathered.len() as u64, view.ty().byte_len());
    let bit = |bytes: &[u8], at: u64| bytes[(at / 8) as usize] >> (at % 8) & 1;
    let bits = view.bits();
    let sources = (positions.iter()).flat_map(|at| (0..bits).map(move |k| at * bits + k));
    let mut touched = BTreeSet::new();
    for (to, from) in (0..).zip(sources.map(|at| offset * 8 + at)) {
        assert_eq!(bit(&gathered, to), bit(&buffer, from), "{view:?}");
        touched.insert(from / 8);
    }
    for (index, position) in (0..).zip(positions) {
        assert_eq!(view.bit_of(index), offset * 8 + position * bits, "{view:?}");
    }
    for position in 0..view.span + 1 {
        let index = positions.iter().position(|&at| at == position);
        let found = view.index_at(offset * 8 + position * bits);
        assert_eq!(found, index.map(|it| it as u64), "{view:?}");
    }
    touched
}

#[test]
fn slices_have_their_elements_and_exactly_their_bytes() {
    for seed in 0..1500 {
        let rng = &mut Rng::with_seed(seed);
        let (whole, offset) = (random_type(rng), rng.u64(..9));
        let (mut offsets, mut sizes, mut steps) = (vec![], vec![], vec![]);
        for &extent in whole.shape() {
            let is_cut = extent > 0 && rng.bool();
            let at = if is_cut { rng.u64(..extent) } else { 0 };
            let step = if is_cut { rng.u64(1..3) } else { 1 };
            let most = (extent - at).div_ceil(step);
            offsets.push(at);
            steps.push(step);
            sizes.push(if is_cut { rng.u64(1..=most) } else { most });
        }
        let dense = View::dense(whole.clone(), offset).unwrap();
        let slice = dense.slice(&offsets, &sizes, &steps).unwrap();
        let positions: Vec<u64> = (0..slice.ty().count())
            .map(|index| {
                let at = slice.ty().coordinates(index);
                row_major((0..at.len()).map(|d| (offsets[d] + at[d] * steps[d], whole.shape()[d])))
            })
            .collect();
        sizes.retain(|&size| size != 1);
        for view in [slice.reshape(&sizes).unwrap(), slice] {
            let touched = assert_gathers(&view, offset, &positions, rng);
            let ranges: Vec<_> = view.ranges().collect();
            assert!(ranges.iter().cloned().flatten().eq(touched.iter().copied()));
            assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
            assert!(ranges.len() as u64 <= view.range_count());
            let max = rng.usize(1..6);
            let merged = view.merged_ranges(max);
            assert!(merged.len() <= max);
            assert!((touched.iter()).all(|at| merged.iter().any(|range| range.contains(at))));
            let hull = touched.first().zip(touched.last());
            assert!(hull.is_none_or(|(&first, &last)| view.hull() == (first..last + 1)));
        }
    }
}

#[test]
fn tiled_tensors_are_gathered_in_logical_order() {
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let ty = random_type(rng);
        let rank = ty.shape().len();
        let mut tiled = permutation(rng, rank);
        tiled.truncate(rng.usize(..3));
        let parts: Vec<Vec<u64>> = (tiled.iter())
            .map(|_| vec![rng.u64(1..3), rng.u64(1..4)])
            .collect();
        let sizes: Vec<u64> = parts.iter().map(|parts| parts[0] * parts[1]).collect();
        let outer = permutation(rng, rank);
        let is_swizzled = rng.bool();
        let mut order = permutation(rng, 2 * tiled.len());
        if !is_swizzled {
            order.sort_unstable();
        }
        let tile_size = |d: usize| tiled.iter().position(|&t| t == d).map_or(1, |k| sizes[k]);
        let position = |index: u64| {
            let at = ty.coordinates(index);
            let tiles = (outer.iter())
                .map(|&d| (at[d] / tile_size(d), ty.shape()[d].div_ceil(tile_size(d))));
            let split: Vec<(u64, u64)> = (tiled.iter().zip(&parts))
                .flat_map(|(&d, p)| [(at[d] / p[1] % p[0], p[0]), (at[d] % p[1], p[1])])
                .collect();
            row_major(tiles.chain(order.iter().map(|&k| split[k])))
        };
        let positions: Vec<u64> = (0..ty.count()).map(position).collect();
        let tiling = Tiling {
            inner_dims_pos: tiled,
            inner_tile_sizes: sizes,
            outer_dims_perm: outer,
            swizzle: is_swizzled.then_some(Swizzle {
                expand_shape: parts,
                permutation: order,
            }),
        };
        assert_gathers(&View::tiled(ty, 3, tiling).unwrap(), 3, &positions, rng);
    }
}

fn tiles_of_rows() -> Tiling {
    Tiling {
        inner_dims_pos: vec![0, 1],
        inner_tile_sizes: vec![2, 1],
        outer_dims_perm: vec![],
        swizzle: None,
    }
}

#[test]
fn the_padding_of_tiles_belongs_to_the_ranges_and_not_to_the_elements() {
    let view = View::tiled(ty("3x2xi8"), 16, tiles_of_rows()).unwrap();
    assert!(view.ranges().eq(std::iter::once(16..24)));
    assert_eq!(*view.gather(&[1, 3, 2, 4, 5, 0, 6, 0]), [1, 2, 3, 4, 5, 6]);
}

#[test]
fn whole_rows_are_not_copied() {
    let whole = View::dense(ty("4x2xi8"), 0).unwrap();
    let rows = whole.slice(&[1, 0], &[2, 2], &[1, 1]).unwrap();
    assert!(matches!(rows.gather(&[0; 4]), Cow::Borrowed(_)));
}

#[test]
fn a_huge_column_is_merged_without_walking_it() {
    let whole = View::dense(ty("2x1000000000000x4xi8"), 0).unwrap();
    let column = whole.slice(&[0; 3], &[2, 1_000_000_000_000, 1], &[1; 3]);
    assert_eq!(column.unwrap().merged_ranges(100).len(), 2);
}

#[test]
fn impossible_views_are_refused() {
    let whole = View::dense(ty("4x4xf32"), 0).unwrap();
    assert_eq!(whole.shifted(u64::MAX / 8), Err(ViewError::TooLarge));
    assert!(whole.slice(&[0], &[4], &[1]).is_err());
    assert!(whole.slice(&[1, 0], &[4, 4], &[1, 1]).is_err());
    assert!(whole.slice(&[0, 0], &[2, 4], &[0, 1]).is_err());
    assert!(whole.slice(&[0, 0], &[2, 4], &[u64::MAX, 1]).is_err());
    let columns = whole.slice(&[0, 0], &[4, 2], &[1, 1]).unwrap();
    assert!(columns.reshape(&[8]).is_err());
    assert!(View::tiled(ty("4xf32"), 0, tiles_of_rows()).is_err());
    let tiled = View::tiled(ty("4x4xf32"), 0, tiles_of_rows()).unwrap();
    assert!(tiled.slice(&[0, 0], &[2, 4], &[1, 1]).is_err());
}
