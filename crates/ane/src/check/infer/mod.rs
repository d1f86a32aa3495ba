//! The types that operations give, as coremltools defines them.
//!
//! A rule may assume that the call fits the operation's signature. coremltools accepts some calls
//! that cannot be computed, such as result with an axis that does not exist. The rules refuse those.

mod elementwise;
mod indexing;
mod layers;
mod layout;
mod quantized;
mod windows;

use halscope_artifact::apple::mil::{extent_text, shape_text};

use super::call::{Call, Inferred, Stop};
use super::tensor::{Extent, Tensor};
use super::{Code, Fault};

type Results<'a> = Inferred<Vec<Tensor<'a>>>;

/// The types of the results of `call`.
pub(super) fn results<'a>(call: &Call<'a>) -> Results<'a> {
    let result = match call.kind() {
        "split" => return layout::split(call),
        "topk" => return indexing::topk(call),
        "lstm" | "gru" | "rnn" => return layers::recurrent(call),
        "write_state" => return layout::write_state(call),

        "const" => layout::unchanged(call, "val"),
        "identity" => layout::unchanged(call, "x"),
        "read_state" | "tensor_buffer_to_tensor" | "tensor_to_tensor_buffer" => {
            layout::unchanged(call, "input")
        }

        "abs"
        | "acos"
        | "asin"
        | "atan"
        | "atanh"
        | "band_part"
        | "ceil"
        | "clamped_relu"
        | "cos"
        | "cosh"
        | "elu"
        | "erf"
        | "exp"
        | "exp2"
        | "floor"
        | "inverse"
        | "leaky_relu"
        | "linear_activation"
        | "local_response_norm"
        | "log"
        | "logical_not"
        | "relu"
        | "relu6"
        | "reverse_sequence"
        | "round"
        | "rsqrt"
        | "scaled_tanh"
        | "sigmoid"
        | "sigmoid_hard"
        | "sign"
        | "silu"
        | "sin"
        | "sinh"
        | "softplus"
        | "softsign"
        | "sqrt"
        | "square"
        | "tan"
        | "tanh"
        | "threshold"
        | "thresholded_relu" => call.tensor("x").cloned(),
        "add" | "floor_div" | "maximum" | "minimum" | "mod" | "mul" | "pow" | "real_div"
        | "sub" => elementwise::binary(call),
        "equal" | "greater" | "greater_equal" | "less" | "less_equal" | "logical_and"
        | "logical_or" | "logical_xor" | "not_equal" => elementwise::comparison(call),
        "cast" => elementwise::cast(call),
        "clip" => elementwise::clip(call),
        "gelu" => elementwise::gelu(call),
        "prelu" | "softplus_parametric" => elementwise::per_channel(call),
        "select" => elementwise::select(call),
        "softmax" | "cumsum" => elementwise::along_axis(call),
        "reduce_argmax" | "reduce_argmin" => elementwise::reduce_to_index(call),
        kind if kind.starts_with("reduce_") => elementwise::reduce(call),

        "linear" => layers::linear(call),
        "matmul" => layers::matmul(call),
        "einsum" => layers::einsum(call),
        "scaled_dot_product_attention" => layers::attention(call),
        "batch_norm" | "instance_norm" => layers::channel_norm(call),
        "layer_norm" => layers::layer_norm(call),
        "l2_norm" => call.ranked("x", 3, usize::MAX).cloned(),

        "conv" => windows::conv(call),
        "conv_transpose" => windows::conv_transpose(call),
        "avg_pool" | "l2_pool" | "max_pool" => windows::pool(call),
        "upsample_bilinear" | "upsample_nearest_neighbor" => windows::upsample(call),
        "resize_bilinear" | "resize_nearest_neighbor" => windows::resize(call),
        "crop" => windows::crop(call),
        "sliding_windows" => windows::sliding(call),

        "reshape" => layout::reshape(call),
        "transpose" => layout::transpose(call),
        "expand_dims" => layout::expand_dims(call),
        "squeeze" => layout::squeeze(call),
        "flatten2d" => layout::flatten(call),
        "reverse" => layout::reverse(call),
        "concat" => layout::concat(call),
        "stack" => layout::stack(call),
        "tile" => layout::tile(call),
        "pad" => layout::pad(call),
        "depth_to_space" | "pixel_shuffle" | "space_to_depth" | "pixel_unshuffle" => {
            layout::shuffle(call)
        }

        "slice_by_index" => indexing::slice_by_index(call),
        "slice_by_size" => indexing::slice_by_size(call),
        "slice_update" => indexing::slice_update(call),
        "gather" => indexing::gather(call),
        "gather_along_axis" => indexing::gather_along_axis(call),
        "gather_nd" => indexing::gather_nd(call),
        "scatter" | "scatter_along_axis" | "scatter_nd" => indexing::scatter(call),
        "argsort" => indexing::argsort(call),
        "one_hot" => indexing::one_hot(call),
        "non_zero" | "shape" => indexing::coordinates(call),
        "fill" | "fill_like" => indexing::fill(call),
        "range_1d" => indexing::range(call),

        "quantize" | "dequantize" | "constexpr_affine_dequantize" => quantized::affine(call),
        "constexpr_blockwise_shift_scale" => quantized::blockwise(call),
        "constexpr_lut_to_dense" => quantized::palette(call),
        "constexpr_sparse_to_dense" => quantized::sparse(call),
        "constexpr_cast" => quantized::cast(call),
        _ => Err(Stop::Unknown),
    };
    let result = result?;
    if result.shape.iter().flatten().any(|&extent| extent < 0) {
        let message = format!(
            "the arguments of `{}` give the shape {}",
            call.kind(),
            shape_text(&result.shape)
        );
        let fault = Fault::new(Code::BadArgument, call.operation.at, message);
        return Err(Stop::Fault(
            fault.help("change them so that no extent is negative"),
        ));
    }
    Ok(vec![result])
}

/// The shape that `a` and the argument `name`, of the shape `b`, broadcast to.
fn broadcast(call: &Call<'_>, a: &[Extent], name: &str, b: &[Extent]) -> Inferred<Vec<Extent>> {
    let rank = a.len().max(b.len());
    let padded = |shape: &[Extent], axis: usize| {
        (axis + shape.len())
            .checked_sub(rank)
            .map_or(Some(1), |it| shape[it])
    };
    let extent = |axis| match (padded(a, axis), padded(b, axis)) {
        (Some(1), other) | (other, Some(1)) => Ok(other),
        (Some(own), Some(other)) if own != other => Err(call.refuse(
            name,
            format!(
                "has the axes {}, which do not broadcast with {}",
                shape_text(b),
                shape_text(a)
            ),
            format!(
                "counted from the last axis, extents must be equal or 1, but {other} meets {own}"
            ),
        )),
        (own, other) => Ok(own.or(other)),
    };
    (0..rank).map(extent).collect()
}

/// The elements of the vector `name` as a shape, whose extents may be unknown.
fn shape_in(call: &Call<'_>, name: &str) -> Inferred<Vec<Extent>> {
    /// Longer than any shape that can be declared.
    const MAX_LENGTH: i128 = 64;
    let length = call.ranked(name, 1, 1)?.shape[0].filter(|&length| length <= MAX_LENGTH);
    let length = length.ok_or(Stop::Unknown)?;
    match call.list(name) {
        Ok(Some(list)) => Ok(list.into_iter().map(Some).collect()),
        _ => Ok(vec![None; length as usize]),
    }
}
