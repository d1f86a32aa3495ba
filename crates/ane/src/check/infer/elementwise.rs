//! Operations on each element, and reductions.

use super::{Call, Inferred, Tensor, broadcast};

pub(super) fn binary<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let (x, y) = (call.tensor("x")?, call.tensor("y")?);
    Ok(x.with_shape(broadcast(call, &x.shape, "y", &y.shape)?))
}

pub(super) fn comparison<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    Ok(Tensor {
        element: "bool",
        ..binary(call)?
    })
}

pub(super) fn select<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let (a, b) = (call.tensor("a")?, call.tensor("b")?);
    let of_values = a.with_shape(broadcast(call, &a.shape, "b", &b.shape)?);
    let of_all = broadcast(call, &of_values.shape, "cond", &call.tensor("cond")?.shape)?;
    // coremltools leaves `cond` out of the shape that it declares, so either shape is accepted.
    let is_declared = call
        .results
        .iter()
        .all(|it| it.tensor.agrees_with(&of_values));
    Ok(if is_declared {
        of_values
    } else {
        a.with_shape(of_all)
    })
}

pub(super) fn cast<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    const TYPES: [&str; 8] = [
        "fp16", "fp32", "int32", "bool", "int8", "uint8", "int16", "uint16",
    ];
    let element = call.choice("dtype", if call.opset < 17 { &TYPES[..4] } else { &TYPES })?;
    Ok(Tensor {
        element,
        ..call.tensor("x")?.clone()
    })
}

pub(super) fn clip<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    if let (17.., Some(&[alpha]), Some(&[beta])) =
        (call.opset, call.numbers("alpha"), call.numbers("beta"))
    {
        call.require(alpha < beta, "alpha", || {
            (
                format!("is {alpha}, which is not below `beta`, {beta}"),
                "`alpha` is the lower bound".into(),
            )
        })?;
    }
    call.tensor("x").cloned()
}

pub(super) fn gelu<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    call.choice(
        "mode",
        &["EXACT", "TANH_APPROXIMATION", "SIGMOID_APPROXIMATION"],
    )?;
    call.tensor("x").cloned()
}

pub(super) fn per_channel<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 3, 5)?;
    call.require_shape("alpha", &x.shape[1..2])?;
    call.require_shape("beta", &x.shape[1..2])?;
    Ok(x.clone())
}

pub(super) fn along_axis<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    let axis = call.axis("axis", -1, x.rank().max(1))?;
    call.require(
        call.kind() != "cumsum" || call.integer("axis", 0)? >= -1,
        "axis",
        || {
            (
                "is below -1".into(),
                format!("count from the start: use {axis}"),
            )
        },
    )?;
    Ok(x.clone())
}

pub(super) fn reduce<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let axes = call.axes("axes", call.tensor("x")?.rank())?;
    without_axes(call, |axis| {
        axes.as_ref().is_none_or(|axes| axes.contains(&axis))
    })
}

pub(super) fn reduce_to_index<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let reduced = call.axis("axis", -1, call.tensor("x")?.rank())?;
    Ok(Tensor {
        element: call.choice("output_dtype", &["int32", "uint16"])?,
        ..without_axes(call, |axis| axis == reduced)?
    })
}

fn without_axes<'a>(call: &Call<'a>, is_reduced: impl Fn(usize) -> bool) -> Inferred<Tensor<'a>> {
    let (x, keeps) = (call.tensor("x")?, call.flag("keep_dims", false)?);
    let extent = |(axis, &extent)| {
        if is_reduced(axis) {
            keeps.then_some(Some(1))
        } else {
            Some(extent)
        }
    };
    Ok(x.with_shape(x.shape.iter().enumerate().filter_map(extent).collect()))
}
