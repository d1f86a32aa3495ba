//! The operations that make, measure, reshape or index a tensor, and change no element.

use super::prelude::*;
use crate::frame::borrowed;
use crate::tensor::{count_of, strides_of};

/// Where rounding leaves an index in doubt, any element in its range is right. With more candidates
/// than this, the result is unknown.
const MAX_CANDIDATES: u64 = 16;

pub(super) fn evaluate<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let ty = op.result(0).or_malformed(op)?.ty();
    let operands: Vec<Value> = op.operands().collect();
    if op.name() == "tensor.empty" {
        let shape = frame.shape(ty, &operands)?;
        return Ok(vec![
            frame.context.undefined(Scalar::of(ty)?, shape)?.into(),
        ]);
    }
    let (&source, rest) = operands.split_first().or_malformed(op)?;
    let source = frame.tensor(source)?;
    Ok(vec![match (op.name(), rest) {
        ("tensor.dim", &[dimension]) => {
            let extent = source.shape().get(frame.integer(dimension)? as usize);
            (*extent.or_malformed(op)? as i64).into()
        }
        ("tensor.dim", _) => return Err(Unchecked::Mismatch),
        ("tensor.extract", _) => extract(frame, op, &source, rest)?.into(),
        ("tensor.expand_shape", _) => source.reshaped(frame.shape(ty, rest)?)?.into(),
        ("tensor.collapse_shape", _) => source.reshaped(collapsed(op, source.shape())?)?.into(),
        _ => source.into(),
    }])
}

fn collapsed(op: Op, shape: &[usize]) -> Result<Vec<usize>> {
    let groups = op
        .attribute("reassociation")
        .and_then(|groups| groups.as_array());
    let extent = |group: &halscope_ir::Attribute| {
        let extents = group
            .as_integers()?
            .into_iter()
            .map(|d| shape.get(d as usize).copied());
        count_of(&extents.collect::<Option<Vec<_>>>()?).ok()
    };
    groups
        .and_then(|groups| groups.iter().map(extent).collect())
        .or_malformed(op)
}

fn extract(frame: &Frame, op: Op, source: &Tensor, coordinates: &[Value]) -> Result<Lanes> {
    let coordinates = frame.all_scalars(coordinates.iter().copied())?;
    let coordinates = borrowed(&coordinates).into_iter().map(Lanes::ints);
    let coordinates: Vec<&[Int]> = coordinates.collect::<Result<_>>()?;
    let (shape, strides) = (source.shape(), strides_of(source.shape()));
    if coordinates.len() != shape.len() {
        return Err(Unchecked::Mismatch);
    }
    let (mut lanes, mut indices, mut others) = (Vec::new(), Vec::new(), Vec::new());
    for lane in 0..frame.lanes {
        let point = || coordinates.iter().map(|along| along[lane]);
        let fits = |(at, &extent): (Int, &usize)| {
            0 <= at.low && at.low <= at.high && at.high < extent as i64
        };
        let count = point().map(Int::count).fold(1, u64::saturating_mul);
        if !point().zip(shape).all(fits) || count > MAX_CANDIDATES {
            if let Some(known) = point().map(Int::known).collect::<Option<Vec<_>>>() {
                frame.context.note_out_of_range(op, &known, shape);
            }
            continue;
        }
        lanes.push(lane);
        indices.push(
            point()
                .zip(&strides)
                .map(|(at, by)| at.value as usize * by)
                .sum(),
        );
        if count > 1 {
            let candidates = point().zip(&strides).fold(vec![0], |all, (at, by)| {
                let along = |start| (at.low..=at.high).map(move |at| start + at as usize * by);
                all.into_iter().flat_map(along).collect()
            });
            others.push((lane, candidates));
        }
    }
    let mut elements = source.at(&indices)?;
    if lanes.len() < frame.lanes {
        let found = std::mem::replace(&mut elements, Lanes::unknown(source.scalar(), frame.lanes));
        elements.put(&lanes, &found)?;
    }
    for (lane, candidates) in others {
        let candidates = source.at(&candidates)?;
        (0..candidates.len()).try_for_each(|other| elements.either(lane, &candidates, other))?;
    }
    Ok(elements)
}
