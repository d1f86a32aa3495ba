//! Operations that pick elements by their indices, or make indices.

use super::{Call, Extent, Inferred, Results, Stop, Tensor, shape_in};

/// Slices as Python does.
pub(super) fn slice_by_index<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    let rank = x.rank();
    let [begin, end] = ["begin", "end"].map(|name| {
        call.require_length(name, rank)?;
        Ok(shape_in(call, name).unwrap_or_else(|_| vec![None; rank]))
    });
    let (begin, end, strides) = (begin?, end?, call.list_of("stride", rank, 1)?);
    let [from_start, to_end, squeezed] =
        ["begin_mask", "end_mask", "squeeze_mask"].map(|name| call.list_of(name, rank, 0));
    let (from_start, to_end, squeezed) = (from_start?, to_end?, squeezed?);

    let mut shape = Vec::new();
    for axis in (0..rank).filter(|&axis| squeezed[axis] == 0) {
        let stride = strides[axis];
        call.require(stride != 0, "stride", || {
            ("has 0".into(), "use 1 to take every element".into())
        })?;
        let length = || {
            let extent = x.shape[axis]?;
            // Going backwards, a slice starts at the last element and may end before the first.
            let (least, greatest) = if stride > 0 {
                (0, extent)
            } else {
                (-1, extent - 1)
            };
            let (first, last) = if stride > 0 {
                (least, greatest)
            } else {
                (greatest, least)
            };
            let resolve =
                |index: i128| (index + if index < 0 { extent } else { 0 }).clamp(least, greatest);
            let start = if from_start[axis] != 0 {
                first
            } else {
                resolve(begin[axis]?)
            };
            let stop = if to_end[axis] != 0 {
                last
            } else {
                resolve(end[axis]?)
            };
            Some((((stop - start) * stride.signum()).max(0) + stride.abs() - 1) / stride.abs())
        };
        shape.push(length());
    }
    Ok(x.with_shape(shape))
}

pub(super) fn slice_update<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    call.ranked("update", 1, usize::MAX)?;
    call.require_shape("update", &slice_by_index(call)?.shape)?;
    call.tensor("x").cloned()
}

/// A size of -1 takes the rest of the axis.
pub(super) fn slice_by_size<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    call.require_length("begin", x.rank())?;
    call.require_length("size", x.rank())?;
    let (begin, mut shape) = (shape_in(call, "begin")?, shape_in(call, "size")?);
    for (axis, size) in shape.iter_mut().enumerate() {
        let Some(extent) = x.shape[axis] else {
            *size = size.filter(|&size| size != -1);
            continue;
        };
        // coremltools counts a negative start from the end when it computes, but not when it infers.
        let left = begin[axis]
            .filter(|&start| start >= 0)
            .map(|start| extent - start);
        let most = left.unwrap_or(extent);
        *size = if *size == Some(-1) { left } else { *size };
        if let Some(size) = size.filter(|size| !(0..=most).contains(size)) {
            let predicate = format!(
                "takes {size} elements of axis {axis}, where {} are left",
                most.max(0)
            );
            return Err(call.refuse(
                "size",
                predicate,
                format!("keep `begin` + `size` within {extent}"),
            ));
        }
    }
    Ok(x.with_shape(shape))
}

/// The shape that `indices` picks from the argument `from`, along one axis.
fn picked(call: &Call<'_>, from: &str) -> Inferred<Vec<Extent>> {
    let (x, indices) = (call.tensor(from)?, call.tensor("indices")?);
    let axis = call.axis("axis", 0, x.rank())?;
    let batch = batch_axes(call, indices.rank().min(x.rank() - 1))?;
    Ok([
        &x.shape[..axis],
        &indices.shape[batch..],
        &x.shape[axis + 1..],
    ]
    .concat())
}

/// As [`picked`], where the last axis of `indices` holds coordinates.
fn picked_by_coordinates(call: &Call<'_>, from: &str) -> Inferred<Vec<Extent>> {
    let (x, indices) = (call.tensor(from)?, call.ranked("indices", 1, usize::MAX)?);
    let (batch, depth) = (
        batch_axes(call, x.rank())?,
        indices.extent_from_end(0).ok_or(Stop::Unknown)?,
    );
    let rest = x.shape.get(batch + depth as usize..).ok_or_else(|| {
        let help = format!("keep its last extent within {}", x.rank() - batch);
        call.refuse("indices", format!("has {depth} coordinates for {x}"), help)
    })?;
    Ok([&indices.shape[..indices.rank() - 1], rest].concat())
}

/// The shape of `indices`, which must be that of the argument `from` but for one axis.
fn picked_along_axis(call: &Call<'_>, from: &str) -> Inferred<Vec<Extent>> {
    let mut shape = call.tensor(from)?.shape.clone();
    let axis = call.axis("axis", 0, shape.len())?;
    let indices = call.ranked("indices", shape.len(), shape.len())?;
    shape[axis] = indices.shape[axis];
    call.require_shape("indices", &shape)
        .map(|()| indices.shape.clone())
}

fn batch_axes(call: &Call<'_>, most: usize) -> Inferred<usize> {
    let count = call.integer("batch_dims", 0)?;
    call.require((0..=most as i128).contains(&count), "batch_dims", || {
        (format!("is {count}"), format!("use 0 to {most}"))
    })?;
    Ok(count as usize)
}

pub(super) fn gather<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    Ok(call.tensor("x")?.with_shape(picked(call, "x")?))
}

pub(super) fn gather_nd<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    Ok(call
        .tensor("x")?
        .with_shape(picked_by_coordinates(call, "x")?))
}

pub(super) fn gather_along_axis<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    Ok(call.tensor("x")?.with_shape(picked_along_axis(call, "x")?))
}

pub(super) fn scatter<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let shape = match call.kind() {
        "scatter" => picked(call, "data"),
        "scatter_nd" => picked_by_coordinates(call, "data"),
        _ => picked_along_axis(call, "data"),
    };
    call.require_shape("updates", &shape?)?;
    call.tensor("data").cloned()
}

pub(super) fn argsort<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    call.axis("axis", -1, x.rank())?;
    Ok(Tensor {
        element: "int32",
        ..x.clone()
    })
}

pub(super) fn topk<'a>(call: &Call<'a>) -> Results<'a> {
    let mut values = call.tensor("x")?.clone();
    let axis = call.axis("axis", -1, values.rank())?;
    let k = call.integer("k", 1).ok();
    if let Some((k, extent)) = k.zip(values.shape[axis]).filter(|(k, extent)| k > extent) {
        return Err(call.refuse(
            "k",
            format!("is {k}, but axis {axis} has {extent}"),
            format!("use at most {extent}"),
        ));
    }
    values.shape[axis] = k;
    let element = call.choice("output_indices_dtype", &["int32", "uint16"])?;
    let indices = call.flag("return_indices", true)?.then(|| Tensor {
        element,
        ..values.clone()
    });
    Ok([values].into_iter().chain(indices).collect())
}

pub(super) fn one_hot<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let mut shape = call.tensor("indices")?.shape.clone();
    let axis = call.axis("axis", -1, shape.len() + 1)?;
    shape.insert(axis, call.integer("one_hot_vector_size", 0).ok());
    let element = call.optional("on_value").map_or("int32", |it| it.element);
    Ok(Tensor { element, shape })
}

/// `shape` gives one number for each axis. `non_zero` gives such a row for each element it finds.
pub(super) fn coordinates<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let rank = Some(call.tensor("x")?.rank() as i128);
    let shape = if call.kind() == "shape" {
        vec![rank]
    } else {
        vec![None, rank]
    };
    Ok(Tensor {
        element: "int32",
        shape,
    })
}

pub(super) fn fill<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let shape = match call.optional("ref_tensor") {
        Some(like) => like.shape.clone(),
        None => shape_in(call, "shape")?,
    };
    let element = call.optional("value").map_or("fp32", |it| it.element);
    Ok(Tensor { element, shape })
}

pub(super) fn range<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let start = call.tensor("start")?;
    // The length of a range of floats depends on how they round.
    let length = match ["start", "end", "step"].map(|name| call.numbers(name)) {
        [Some(&[first]), Some(&[end]), Some(&[step])] if !start.is_float() && step != 0.0 => {
            Some(((end - first) / step).ceil().max(0.0) as i128)
        }
        _ => None,
    };
    Ok(start.with_shape(vec![length]))
}
