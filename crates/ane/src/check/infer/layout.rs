//! Operations that rearrange, join or split tensors.

use super::{Call, Extent, Inferred, Results, Stop, Tensor, shape_in, shape_text};
use crate::check::tensor::{Kind, volume};

pub(super) fn unchanged<'a>(call: &Call<'a>, name: &str) -> Inferred<Tensor<'a>> {
    let operand = call
        .operand(name)
        .filter(|it| !matches!(it.kind, Kind::List | Kind::Other));
    Ok(operand.ok_or(Stop::Unknown)?.tensor.clone())
}

pub(super) fn write_state<'a>(call: &Call<'a>) -> Results<'a> {
    let (state, data) = (call.tensor("input")?, call.tensor("data")?);
    call.require(data.agrees_with(state), "data", || {
        (
            format!("is {data}, but the state holds {state}"),
            "write the whole state; `slice_update` changes a part".into(),
        )
    })?;
    Ok(Vec::new())
}

/// In the new shape, 0 copies an extent and -1 takes what is left.
pub(super) fn reshape<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let (x, mut shape) = (call.tensor("x")?, shape_in(call, "shape")?);
    let (asked, rank) = (shape_text(&shape), shape.len());
    let refuse =
        |why: String, help: &str| call.refuse("shape", format!("is {asked}, {why}"), help.into());
    let mut inferred_axis = None;
    for (axis, extent) in shape.iter_mut().enumerate() {
        match *extent {
            // coremltools declares an extent of 0 here.
            Some(0) if x.shape.contains(&None) => *extent = None,
            Some(0) if call.opset < 17 && rank != x.rank() => {
                return Err(refuse(
                    "but before ios17 a 0 needs the same rank as `x`".into(),
                    "write the extent out",
                ));
            }
            Some(0) => {
                *extent = (axis + x.rank())
                    .checked_sub(rank)
                    .map_or(Some(1), |it| x.shape[it])
            }
            Some(-1) if inferred_axis.is_none() => (inferred_axis, *extent) = (Some(axis), Some(1)),
            Some(..0) => {
                return Err(refuse(
                    "but only one extent can be -1, and none less".into(),
                    "write the others out",
                ));
            }
            _ => {}
        }
    }
    let (count, given) = (volume(&x.shape), volume(&shape));
    if let Some(axis) = inferred_axis {
        shape[axis] = count
            .zip(given)
            .and_then(|(count, given)| count.checked_div(given));
    }
    match count.zip(volume(&shape)) {
        Some((count, new)) if count != new => Err(refuse(
            format!("which cannot hold the {count} elements of {x}"),
            "keep the product of the extents; to drop elements, slice",
        )),
        _ => Ok(x.with_shape(shape)),
    }
}

pub(super) fn transpose<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    call.require_length("perm", x.rank())?;
    let order = call.axes("perm", x.rank())?.ok_or(Stop::Unknown)?;
    Ok(x.with_shape(order.into_iter().map(|axis| x.shape[axis]).collect()))
}

pub(super) fn expand_dims<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let mut result = call.tensor("x")?.clone();
    let rank = result.rank() + shape_in(call, "axes")?.len();
    let mut axes = call.axes("axes", rank)?.ok_or(Stop::Unknown)?;
    axes.sort_unstable();
    axes.into_iter()
        .for_each(|axis| result.shape.insert(axis, Some(1)));
    Ok(result)
}

/// An axis whose extent is not 1 is kept, even if `axes` names it.
pub(super) fn squeeze<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    let axes = call.axes("axes", x.rank())?;
    let mut shape = Vec::new();
    for (axis, &extent) in x.shape.iter().enumerate() {
        let is_named = axes.as_ref().is_none_or(|axes| axes.contains(&axis));
        match extent {
            Some(1) if is_named => {}
            None if is_named => return Err(Stop::Unknown),
            _ => shape.push(extent),
        }
    }
    Ok(x.with_shape(shape))
}

pub(super) fn flatten<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    let is_end = call.integer("axis", 1)? == x.rank() as i128;
    let (rows, columns) = x.shape.split_at(if is_end {
        x.rank()
    } else {
        call.axis("axis", 1, x.rank())?
    });
    Ok(x.with_shape(vec![volume(rows), volume(columns)]))
}

pub(super) fn reverse<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    call.axes("axes", x.rank()).map(|_| x.clone())
}

/// The type that all of `values` have. They may differ along `free_axis`, whose extent is unknown.
fn common<'a>(call: &Call<'a>, free_axis: Option<usize>) -> Inferred<Tensor<'a>> {
    let first = first_value(call)?;
    let mut common = first.clone();
    free_axis
        .into_iter()
        .for_each(|axis| common.shape[axis] = None);
    for value in call.operands("values") {
        let other = &value.tensor;
        call.require(other.agrees_with(&common), "values", || {
            let exception = free_axis.map(|axis| format!(", except on axis {axis}"));
            let help = format!(
                "give them one element type and one shape{}",
                exception.unwrap_or_default()
            );
            (format!("has both {first} and {other}"), help)
        })?;
        for (axis, (known, &extent)) in common.shape.iter_mut().zip(&other.shape).enumerate() {
            *known = known.or(extent.filter(|_| Some(axis) != free_axis));
        }
    }
    Ok(common)
}

fn first_value<'c, 'a>(call: &'c Call<'a>) -> Inferred<&'c Tensor<'a>> {
    let are_tensors = call
        .operands("values")
        .iter()
        .all(|it| it.kind == Kind::Tensor);
    (call.optional("values").filter(|_| are_tensors)).ok_or_else(|| {
        call.refuse(
            "values",
            "must be one or more tensors".into(),
            "write `values = (a, b)`".into(),
        )
    })
}

pub(super) fn concat<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let (rank, values) = (first_value(call)?.rank(), call.operands("values"));
    if rank == 0 {
        return Ok(common(call, None)?.with_shape(vec![Some(values.len() as i128)]));
    }
    let axis = call.axis("axis", 0, rank)?;
    let mut result = common(call, (!call.flag("interleave", false)?).then_some(axis))?;
    result.shape[axis] = values.iter().map(|it| it.tensor.shape[axis]).sum();
    Ok(result)
}

pub(super) fn stack<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let mut result = common(call, None)?;
    let axis = call.axis("axis", 0, result.rank() + 1)?;
    result
        .shape
        .insert(axis, Some(call.operands("values").len() as i128));
    Ok(result)
}

pub(super) fn split<'a>(call: &Call<'a>) -> Results<'a> {
    let x = call.tensor("x")?;
    let axis = call.axis("axis", 0, x.rank())?;
    let extent = x.shape[axis];
    let sizes: Vec<Extent> = if let Some(sizes) = call.list("split_sizes")? {
        let sum: i128 = sizes.iter().sum();
        if let Some(extent) = extent.filter(|&extent| extent != sum) {
            let predicate = format!("adds up to {sum}, but axis {axis} has {extent}");
            return Err(call.refuse("split_sizes", predicate, "cover the whole axis".into()));
        }
        sizes.into_iter().map(Some).collect()
    } else {
        call.require(call.operand("num_splits").is_some(), "num_splits", || {
            (
                "is left out, and so is `split_sizes`".into(),
                "give one of the two".into(),
            )
        })?;
        let (count, declared) = (call.positive("num_splits")?, call.results.len());
        if let Some(extent) = extent.filter(|extent| extent % count != 0) {
            let predicate = format!("is {count}, which does not divide {extent}");
            return Err(call.refuse("num_splits", predicate, "give `split_sizes` instead".into()));
        }
        call.require(count == declared as i128, "num_splits", || {
            (
                format!("is {count}, but {declared} results are declared"),
                "declare a result for each part".into(),
            )
        })?;
        vec![extent.map(|extent| extent / count); declared]
    };
    let part = |size| x.with_shape([&x.shape[..axis], &[size], &x.shape[axis + 1..]].concat());
    Ok(sizes.into_iter().map(part).collect())
}

pub(super) fn tile<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 1, usize::MAX)?;
    call.require_length("reps", x.rank())?;
    let repeats = shape_in(call, "reps")?;
    call.require_positive("reps", &Vec::from_iter(repeats.iter().flatten().copied()))?;
    let extents = x.shape.iter().zip(repeats);
    Ok(x.with_shape(
        extents
            .map(|(&extent, repeats)| Some(extent? * repeats?))
            .collect(),
    ))
}

/// `pad` has two numbers for each of the last axes.
pub(super) fn pad<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let mut result = call.tensor("x")?.clone();
    call.choice("mode", &["constant", "reflect", "replicate"])?;
    let (padding, most) = (shape_in(call, "pad")?, 2 * result.rank());
    let is_sound = padding.len() % 2 == 0
        && padding.len() <= most
        && padding.iter().flatten().all(|&it| it >= 0);
    call.require(is_sound, "pad", || {
        let help = format!(
            "give up to {most} numbers, none negative: before and after, for each of the last axes"
        );
        (format!("is {}", shape_text(&padding)), help)
    })?;
    for (extent, ends) in result.shape.iter_mut().rev().zip(padding.rchunks(2)) {
        *extent = [*extent, ends[0], ends[1]].into_iter().sum();
    }
    Ok(result)
}

/// Moves square blocks of pixels between the channels and the image.
pub(super) fn shuffle<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let name = match call.kind() {
        "pixel_shuffle" => "upscale_factor",
        "pixel_unshuffle" => "downscale_factor",
        _ => "block_size",
    };
    let (x, side) = (call.ranked("x", 4, 4)?, call.positive(name)?);
    let grows = matches!(call.kind(), "pixel_shuffle" | "depth_to_space");
    let mut shape = x.shape.clone();
    for (axis, factor) in [(1, side * side), (2, side), (3, side)] {
        let Some(extent) = &mut shape[axis] else {
            continue;
        };
        if grows == (axis == 1) {
            call.require(*extent % factor == 0, name, || {
                (
                    format!("is {side}, but axis {axis} has {extent}"),
                    format!("pad that axis to a multiple of {factor}"),
                )
            })?;
            *extent /= factor;
        } else {
            *extent *= factor;
        }
    }
    Ok(x.with_shape(shape))
}
