//! `linalg.pack` and `linalg.unpack`, which cut a tensor into tiles and join them again.

use super::places::{index_of, rearranged, splat};
use super::prelude::*;

/// A packed tensor has a dimension for each of the plain one's, and then one for each of a tile's.
struct Tiles {
    /// The plain dimension of each of the first.
    outer: Vec<usize>,
    /// The plain dimension of each of a tile's.
    inner: Vec<usize>,
    /// A tile's extent along each plain dimension.
    extents: Vec<usize>,
}

impl Tiles {
    fn of(op: Op, plain: &[usize], packed: &[usize]) -> Result<Self> {
        let rank = plain.len();
        let inner = dimensions(op, "inner_dims_pos", rank)?;
        let outer = match op.attribute("outer_dims_perm").and_then(|a| a.as_array()) {
            None | Some([]) => (0..rank).collect(),
            Some(_) => dimensions(op, "outer_dims_perm", rank)?,
        };
        (outer.len() == rank && packed.len() == rank + inner.len()).or_malformed(op)?;
        let mut extents = vec![1; rank];
        for (&d, &extent) in inner.iter().zip(&packed[rank..]) {
            extents[d] = Some(extent).filter(|&extent| extent > 0).or_malformed(op)?;
        }
        Ok(Self {
            outer,
            inner,
            extents,
        })
    }

    fn plain(&self, packed: &[usize]) -> Vec<usize> {
        let mut plain = vec![0; self.outer.len()];
        for (&d, &tile) in self.outer.iter().zip(packed) {
            plain[d] = tile * self.extents[d];
        }
        for (&d, &within) in self.inner.iter().zip(&packed[self.outer.len()..]) {
            plain[d] += within;
        }
        plain
    }

    fn packed(&self, plain: &[usize]) -> impl Iterator<Item = usize> {
        (self.outer.iter().map(|&d| plain[d] / self.extents[d]))
            .chain(self.inner.iter().map(|&d| plain[d] % self.extents[d]))
    }
}

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    Ok(vec![repacked(frame, op)?.into()])
}

fn repacked<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let source = frame.operand(op, 0)?;
    let from = source.shape().to_vec();
    let to = frame.operand(op, 1)?.shape().to_vec();
    if op.name().ends_with(".unpack") {
        let tiles = Tiles::of(op, &to, &from)?;
        return rearranged(frame, op, to, vec![source], move |at| {
            Some((0, index_of(tiles.packed(at), &from)?))
        });
    }
    let tiles = Tiles::of(op, &from, &to)?;
    let [_, _, padding, _] = op.operand_groups().or_malformed(op)?;
    let padding = match padding.first() {
        Some(&value) => splat(frame, value, Vec::new())?,
        None => frame.context.undefined(source.scalar(), Vec::new())?,
    };
    rearranged(frame, op, to, vec![source, padding], move |at| {
        Some(index_of(tiles.plain(at), &from).map_or((1, 0), |index| (0, index)))
    })
}
