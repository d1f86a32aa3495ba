//! Products, normalisations and recurrent cells.

use super::{Call, Inferred, Results, Stop, Tensor, broadcast, extent_text};
use crate::check::spelling::short;
use crate::check::tensor::{Extent, extents_agree};

/// The argument `name` is summed over `own` elements, and its partner over `other`.
fn require_same_length(
    call: &Call<'_>,
    name: &str,
    own: Extent,
    partner: &str,
    other: Extent,
) -> Inferred<()> {
    call.require(extents_agree(own, other), name, || {
        let [own, other] = [own, other].map(extent_text);
        (
            format!("is summed over {own} elements, but `{partner}` over {other}"),
            "make the two equal; one operand may need to be transposed".into(),
        )
    })
}

pub(super) fn linear<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let (x, weight) = (
        call.ranked("x", 1, usize::MAX)?,
        call.ranked("weight", 2, 2)?,
    );
    require_same_length(call, "weight", weight.shape[1], "x", x.extent_from_end(0))?;
    call.require_shape("bias", &weight.shape[..1])?;
    Ok(x.with_shape([&x.shape[..x.rank() - 1], &weight.shape[..1]].concat()))
}

pub(super) fn matmul<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    // Returns the batch axes, the rows and the columns. A vector has no rows.
    let matrix = |name: &str, flag: &str, least_rank| {
        let is_transposed = call.flag(flag, false)?;
        let shape = &call
            .ranked(name, if is_transposed { 2 } else { least_rank }, usize::MAX)?
            .shape;
        Ok(match shape[..] {
            [ref batch @ .., rows, columns] if is_transposed => (batch, Some(columns), rows),
            [ref batch @ .., rows, columns] => (batch, Some(rows), columns),
            _ => (&shape[..0], None, shape[0]),
        })
    };
    let (x_batch, rows, x_length) = matrix("x", "transpose_x", 1)?;
    let (y_batch, y_length, columns) = matrix("y", "transpose_y", 2)?;
    require_same_length(call, "y", y_length.flatten(), "x", x_length)?;
    let mut shape = broadcast(call, x_batch, "y", y_batch)?;
    shape.extend(rows.into_iter().chain([columns]));

    let (Some(x), Some(y)) = (call.operand("x"), call.operand("y")) else {
        return Err(Stop::Unknown);
    };
    let (own, other) = (y.tensor.element, x.tensor.element);
    call.require(own == other || x.is_constant || y.is_constant, "y", || {
        (
            format!("is {own} and `x` is {other}, but only a constant may differ"),
            format!("`cast` it to {other}"),
        )
    })?;
    Ok(if x.is_constant && !y.is_constant {
        y
    } else {
        x
    }
    .tensor
    .with_shape(shape))
}

/// MIL has one equation, `nchw,nwhu->nchu`, with or without the `n`.
pub(super) fn einsum<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    const HELP: &str = "MIL has only `nchw,nwhu->nchu` and `chw,whu->chu`; use `matmul` for others";
    let equation = call
        .operand("equation")
        .and_then(|it| it.contents.string)
        .ok_or(Stop::Unknown)?;
    // The letters are free, so each is replaced by the place where it first occurs.
    let pattern = |text: &str| Vec::from_iter(short(text).chars().map(|letter| text.find(letter)));
    let is_known = ["nchw,nwhu->nchu", "chw,whu->chu"]
        .map(pattern)
        .contains(&pattern(equation));
    call.require(is_known, "equation", || {
        (format!("is \"{}\"", short(equation)), HELP.into())
    })?;
    let refuse = || {
        call.refuse(
            "values",
            "is not two tensors of one element type and a rank of 3 or 4".into(),
            HELP.into(),
        )
    };
    let [x, y] = call.operands("values") else {
        return Err(refuse());
    };
    let (x, y) = (&x.tensor, &y.tensor);
    let ([x_batch @ .., c, x_h, x_w], [y_batch @ .., y_w, y_h, u]) = (&x.shape[..], &y.shape[..])
    else {
        return Err(refuse());
    };
    if x.rank() != y.rank() || x.rank() > 4 || x.element != y.element {
        return Err(refuse());
    }
    require_same_length(call, "values", *y_w, "values", *x_w)?;
    let (batch, h) = (
        broadcast(call, x_batch, "values", y_batch)?,
        broadcast(call, &[*x_h], "values", &[*y_h])?,
    );
    Ok(x.with_shape([batch, vec![*c, h[0], *u]].concat()))
}

pub(super) fn attention<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let query = call.ranked("query", 3, usize::MAX)?;
    let rank = query.rank();
    let (key, value) = (
        call.ranked("key", rank, rank)?,
        call.ranked("value", rank, rank)?,
    );
    let (batch, length) = (&query.shape[..rank - 2], key.extent_from_end(1));
    call.require_shape(
        "key",
        &[batch, &[length, query.extent_from_end(0)]].concat(),
    )?;
    call.require_shape(
        "value",
        &[batch, &[length, value.extent_from_end(0)]].concat(),
    )?;
    if call.optional("attn_mask").is_some() {
        let mask = call.ranked("attn_mask", 1, usize::MAX)?;
        let leading = &mask.shape[..mask.rank() - 1];
        call.require_shape("attn_mask", &[leading, &[length]].concat())?;
        broadcast(call, &query.shape[..rank - 1], "attn_mask", leading)?;
    }
    Ok(query.with_shape([&query.shape[..rank - 1], &[value.extent_from_end(0)]].concat()))
}

pub(super) fn channel_norm<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.ranked("x", 2, usize::MAX)?;
    for name in ["mean", "variance", "gamma", "beta"] {
        call.require_shape(name, &x.shape[1..2])?;
    }
    Ok(x.clone())
}

pub(super) fn layer_norm<'a>(call: &Call<'a>) -> Inferred<Tensor<'a>> {
    let x = call.tensor("x")?;
    let mut axes = call
        .axes("axes", x.rank())?
        .unwrap_or_else(|| (0..x.rank()).collect());
    axes.sort_unstable();
    let normalized = Vec::from_iter(axes.into_iter().map(|axis| x.shape[axis]));
    call.require_shape("gamma", &normalized)?;
    call.require_shape("beta", &normalized)?;
    Ok(x.clone())
}

/// The outputs of each step or of the last, then the last hidden state, then an LSTM's last cell.
pub(super) fn recurrent<'a>(call: &Call<'a>) -> Results<'a> {
    let (x, weight) = (call.ranked("x", 3, 3)?, call.ranked("weight_hh", 2, 2)?);
    let is_lstm = call.kind() == "lstm";
    let gates = match call.kind() {
        "lstm" => 4,
        "gru" => 3,
        _ => 1,
    };
    let rows = weight.shape[1].map(|hidden| gates * hidden);
    call.require_shape("weight_hh", &[rows, weight.shape[1]])?;
    call.require_shape("weight_ih", &[rows, x.shape[2]])?;
    let directions = ["forward", "reverse", "bidirectional"];
    let direction = call.choice("direction", &directions[..2 + usize::from(is_lstm)])?;
    let hidden = weight.shape[1].map(|hidden| {
        if direction == "bidirectional" {
            2 * hidden
        } else {
            hidden
        }
    });
    let steps = if call.flag("output_sequence", false)? {
        x.shape[0]
    } else {
        Some(1)
    };
    let state = x.with_shape(vec![x.shape[1], hidden]);
    let mut results = vec![x.with_shape(vec![steps, x.shape[1], hidden]), state.clone()];
    results.extend(is_lstm.then_some(state));
    Ok(results)
}
