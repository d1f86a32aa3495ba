//! Where elements lie in a row-major tensor, and tensors that only move elements.

use super::prelude::*;

/// Sets `coordinates` to those of the element at `index`.
pub(super) fn locate(mut index: usize, shape: &[usize], coordinates: &mut [usize]) {
    for (coordinate, &extent) in coordinates.iter_mut().zip(shape).rev() {
        (*coordinate, index) = (index % extent.max(1), index / extent.max(1));
    }
}

/// The index of the element at these coordinates, if they are inside `shape`.
pub(super) fn index_of<C: TryInto<usize>>(
    coordinates: impl IntoIterator<Item = C>,
    shape: &[usize],
) -> Option<usize> {
    let mut coordinates = coordinates.into_iter();
    shape.iter().try_fold(0_usize, |index, &extent| {
        let coordinate = coordinates.next()?.try_into().ok();
        (index.checked_mul(extent)?).checked_add(coordinate.filter(|&c| c < extent)?)
    })
}

/// The number of elements. It saturates, since the extents in damaged IR can multiply to anything.
pub(super) fn saturating_count(shape: &[usize]) -> usize {
    (shape.iter()).fold(1, |count, &extent| count.saturating_mul(extent))
}

/// The coordinates of these elements, as the arguments of a region.
pub(super) fn counters(indices: &[usize], shape: &[usize]) -> Vec<Lanes> {
    let along = |d: usize| {
        let (stride, extent) = (saturating_count(&shape[d + 1..]).max(1), shape[d].max(1));
        let each = indices.iter().map(|index| index / stride % extent);
        Lanes::Int(each.map(|c| Int::exact(c as i64)).collect())
    };
    (0..shape.len()).map(along).collect()
}

/// Which of several tensors an element comes from, and its index there.
pub(super) type Pick = (usize, usize);

/// An element for each pick. One that is None is unknown.
pub(super) fn picked(
    scalar: Scalar,
    sources: &[Tensor],
    picks: impl ExactSizeIterator<Item = Option<Pick>>,
) -> Result<Lanes> {
    let mut result = Lanes::unknown(scalar, picks.len());
    let mut wanted = vec![(Vec::new(), Vec::new()); sources.len()];
    for (lane, pick) in picks.enumerate() {
        if let Some((source, index)) = pick {
            wanted[source].0.push(lane);
            wanted[source].1.push(index);
        }
    }
    for (source, (lanes, indices)) in sources.iter().zip(wanted) {
        if !lanes.is_empty() {
            result.put(&lanes, &source.at(&indices)?)?;
        }
    }
    Ok(result)
}

/// A tensor whose element at given coordinates is the one that `pick` names among `sources`.
pub(super) fn rearranged<'a>(
    frame: &Frame<'a>,
    op: Op<'a>,
    shape: Vec<usize>,
    sources: Vec<Tensor<'a>>,
    pick: impl Fn(&[usize]) -> Option<Pick> + Send + Sync + 'a,
) -> Result<Tensor<'a>> {
    let scalar = sources.first().or_malformed(op)?.scalar();
    (sources.iter().all(|source| source.scalar() == scalar)).or_malformed(op)?;
    let context = frame.context.clone();
    frame.context.lazy(scalar, shape.clone(), move |indices| {
        context.spend(indices.len() * sources.len())?;
        let mut coordinates = vec![0; shape.len()];
        let picks = indices.iter().map(|&index| {
            locate(index, &shape, &mut coordinates);
            pick(&coordinates)
        });
        picked(scalar, &sources, picks)
    })
}

/// A tensor of this shape that holds one scalar everywhere.
pub(super) fn splat<'a>(
    frame: &Frame<'a>,
    value: Value<'a>,
    shape: Vec<usize>,
) -> Result<Tensor<'a>> {
    let lanes = frame.scalars(value)?;
    (frame.context).lazy(Scalar::of(value.ty())?, shape, move |indices| {
        Ok(lanes.repeated(indices.len()))
    })
}
