//! The `affine` dialect's arithmetic on indices.

use super::prelude::*;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let operands = Vec::from_iter(op.operands());
    match op.name() {
        name @ ("affine.apply" | "affine.min" | "affine.max") => {
            let map = op.attribute("map").and_then(|map| map.as_affine_map());
            let results = &map.or_malformed(op)?.results;
            let choose = if name == "affine.max" {
                i64::max
            } else {
                i64::min
            };
            in_each_lane(frame, op, &operands, |inputs| {
                let mut values = results.iter().map(|result| result.evaluate(inputs));
                let first = values.next()??;
                Some(vec![values.try_fold(first, |a, b| Some(choose(a, b?)))?])
            })
        }
        "affine.linearize_index" => {
            let [coordinates, dynamic] = op.operand_groups().or_malformed(op)?;
            let extents = inner_extents(frame, op, &dynamic, coordinates.len())?;
            in_each_lane(frame, op, &coordinates, |inputs| {
                let mut inner = inputs[1..].iter().zip(&extents);
                let step = |index: i64, (&c, &extent)| index.checked_mul(extent)?.checked_add(c);
                Some(vec![inner.try_fold(inputs[0], step)?])
            })
        }
        "affine.delinearize_index" => {
            let (&index, dynamic) = operands.split_first().or_malformed(op)?;
            let extents = inner_extents(frame, op, dynamic, op.results().len())?;
            in_each_lane(frame, op, &[index], |inputs| {
                let mut coordinates = vec![inputs[0]; extents.len() + 1];
                for (d, &extent) in extents.iter().enumerate().rev() {
                    coordinates[d] = coordinates[d + 1].checked_div_euclid(extent)?;
                    coordinates[d + 1] = coordinates[d + 1].rem_euclid(extent);
                }
                Some(coordinates)
            })
        }
        _ => Err(Unchecked::operation(op)),
    }
}

/// All but the outermost of `rank` extents, which a basis may leave out.
fn inner_extents<'a>(
    frame: &Frame<'a>,
    op: Op,
    dynamic: &[Value<'a>],
    rank: usize,
) -> Result<Vec<i64>> {
    let mut basis = frame.mixed(op, "static_basis", dynamic)?;
    let outer = (basis.len() + 1).checked_sub(rank).filter(|_| rank > 0);
    Ok(basis.split_off(outer.or_malformed(op)?))
}

/// The results are unknown where an operand is, or where `compute` has none.
fn in_each_lane<'a>(
    frame: &Frame<'a>,
    op: Op,
    operands: &[Value<'a>],
    compute: impl Fn(&[i64]) -> Option<Vec<i64>>,
) -> Result<Vec<Item<'a>>> {
    let operands = operands.iter().map(|&operand| frame.scalars(operand));
    let operands = operands.collect::<Result<Vec<_>>>()?;
    let operands = (operands.iter().map(|lanes| lanes.ints())).collect::<Result<Vec<_>>>()?;
    let mut results = vec![vec![Int::UNKNOWN; frame.lanes]; op.results().len()];
    for lane in 0..frame.lanes {
        let inputs: Option<Vec<i64>> = operands.iter().map(|each| each[lane].known()).collect();
        let outputs = inputs.and_then(|inputs| compute(&inputs));
        for (result, output) in results.iter_mut().zip(outputs.unwrap_or_default()) {
            result[lane] = Int::exact(output);
        }
    }
    Ok((results.into_iter().map(|each| Lanes::Int(each).into())).collect())
}
