//! Quantized tensors, and the compressed forms of weights.

use super::{Call, Extent, Inferred, Stop, Tensor, extent_text, shape_in};
use crate::check::tensor::volume;

/// The scale and the zero point are scalars, or vectors along one axis.
pub(super) fn affine<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let data = call
        .tensor("input")
        .or_else(|_| call.tensor("quantized_data"))?;
    for name in ["scale", "zero_point"] {
        if call.optional(name).is_some_and(|it| it.rank() > 0) {
            call.require(call.operand("axis").is_some(), "axis", || {
                (
                    format!("is left out, but `{name}` is a vector"),
                    "name the axis that it runs along".into(),
                )
            })?;
            call.require_shape(name, &[data.shape[call.axis("axis", 0, data.rank())?]])?;
        }
    }
    let has_vector = ["scale", "zero_point"]
        .into_iter()
        .any(|it| call.optional(it).is_some_and(|it| it.rank() > 0));
    let needs_axis = has_vector || call.kind() == "constexpr_affine_dequantize";
    call.require(needs_axis || call.operand("axis").is_none(), "axis", || {
        (
            "is given, but the scale is a scalar".into(),
            "leave it out".into(),
        )
    })?;
    let element = match call.kind() {
        "quantize" => call.choice("output_dtype", &["int8", "uint8"])?,
        _ => call.tensor("scale")?.element,
    };
    if let ("quantize", Some(zero)) = (call.kind(), call.optional("zero_point")) {
        call.require(zero.element == element, "zero_point", || {
            (
                format!("is {}, but the result is {element}", zero.element),
                format!("write it as {element}"),
            )
        })?;
    }
    Ok(Tensor {
        element,
        ..data.clone()
    })
}

/// The argument `name` has one entry for each block of `data`, so its extents must divide those.
fn require_blocks(
    call: &Call<'_>,
    name: &str,
    blocks: &[Extent],
    data: &Tensor<'_>,
) -> Inferred<()> {
    let divides = |(&extent, &blocks): (&Extent, &Extent)| {
        extent
            .zip(blocks)
            .is_none_or(|(extent, blocks)| extent.checked_rem(blocks) == Some(0))
    };
    call.require(data.shape.iter().zip(blocks).all(divides), name, || {
        (
            format!("does not divide {data} into whole blocks"),
            "give it extents that divide those of the data".into(),
        )
    })
}

pub(super) fn blockwise<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let data = call.ranked("data", 1, usize::MAX)?;
    let scale = call.ranked("scale", data.rank(), data.rank());
    // Programs for Apple's own compiler also give one scalar for all the data.
    let scale = scale.or_else(|stop| call.ranked("scale", 0, 0).map_err(|_| stop))?;
    require_blocks(call, "scale", &scale.shape, data)?;
    call.require_shape("offset", &scale.shape)?;
    Ok(scale.with_shape(data.shape.clone()))
}

/// Before iOS 18 the indices and the masks are bits, packed into a vector of bytes.
fn require_packed(call: &Call<'_>, name: &str, shape: &[Extent], bits: u32) -> Inferred<()> {
    let bytes = volume(shape).map(|count| count.saturating_mul(bits.into()).saturating_add(7) / 8);
    call.require_shape(name, &[bytes])
}

pub(super) fn palette<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    if call.opset < 18 {
        let (lut, shape) = (call.ranked("lut", 1, 1)?, shape_in(call, "shape")?);
        let entries = lut.shape[0].ok_or(Stop::Unknown)?;
        call.require([2, 4, 16, 64, 256].contains(&entries), "lut", || {
            (
                format!("has {entries} entries"),
                "use 2, 4, 16, 64 or 256".into(),
            )
        })?;
        require_packed(call, "indices", &shape, entries.ilog2())?;
        return Ok(lut.with_shape(shape));
    }
    let indices = call.ranked("indices", 1, usize::MAX)?;
    let lut = call.ranked("lut", indices.rank() + 2, indices.rank() + 2)?;
    require_blocks(call, "lut", &lut.shape, indices)?;
    let bits: u8 = indices
        .element
        .trim_start_matches("uint")
        .parse()
        .map_err(|_| Stop::Unknown)?;
    let entries = lut.extent_from_end(1);
    call.require(
        entries.is_none_or(|entries| entries == 1 << bits),
        "lut",
        || {
            let predicate = format!(
                "has {} entries for indices of {bits} bits",
                extent_text(entries)
            );
            (predicate, format!("give it {}", 1 << bits))
        },
    )?;
    let mut shape = indices.shape.clone();
    if let Some(length) = lut.extent_from_end(0).filter(|&length| length > 1) {
        call.require(call.operand("vector_axis").is_some(), "vector_axis", || {
            (
                "is left out, but the entries are vectors".into(),
                "name the axis that they run along".into(),
            )
        })?;
        let axis = call.axis("vector_axis", 0, shape.len())?;
        shape[axis] = shape[axis].map(|extent| extent * length);
    }
    Ok(lut.with_shape(shape))
}

pub(super) fn sparse<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let data = call.ranked("nonzero_data", 1, 1)?;
    if call.opset >= 18 {
        return Ok(data.with_shape(call.tensor("mask")?.shape.clone()));
    }
    let shape = shape_in(call, "shape")?;
    require_packed(call, "mask", &shape, 1).map(|()| data.with_shape(shape))
}

pub(super) fn cast<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let element = call.choice("output_dtype", &["fp32"])?;
    Ok(Tensor {
        element,
        ..call.tensor("source_val")?.clone()
    })
}
