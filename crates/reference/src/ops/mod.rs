//! What each operation computes, with a file for each family.

mod affine;
mod arith;
mod attention;
mod binding;
mod bitcast;
mod complex;
mod constant;
mod control;
mod fft;
mod indexed;
mod linalg;
mod lines;
mod math;
mod operands;
mod order;
mod packing;
mod places;
mod prelude;
mod scan;
mod shape;
mod slices;
mod sorting;
mod strided;
mod weights;

use halscope_ir::Op;

use crate::context::Context;
use crate::frame::{Frame, Item, borrowed};
use crate::{Lanes, Result, Scalar, Unchecked};
pub(crate) use binding::stored;

/// The results of any operation.
pub(crate) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    match op.name().split_once('.').unwrap_or_default() {
        _ if binding::handles(frame, op) => binding::evaluate(frame, op),
        ("arith" | "complex", "constant") => Ok(vec![constant::evaluate(frame, op)?]),
        ("arith" | "math" | "complex", _) | ("util", "align") => elementwise(frame, op),
        ("tensor", "empty" | "dim" | "extract" | "cast" | "expand_shape" | "collapse_shape")
        | ("iree_encoding", "set_encoding" | "unset_encoding") => shape::evaluate(frame, op),
        ("tensor" | "iree_tensor_ext", "bitcast") | ("flow", "tensor.bitcast") => {
            bitcast::evaluate(frame, op)
        }
        ("tensor" | "linalg", "pack" | "unpack") => packing::evaluate(frame, op),
        ("tensor", _) => slices::evaluate(frame, op),
        ("linalg", _) => linalg::evaluate(frame, op),
        ("affine", _) => affine::evaluate(frame, op),
        ("scf", _) => control::evaluate(frame, op),
        ("iree_linalg_ext", name) => match name {
            "attention" | "online_attention" => attention::evaluate(frame, op),
            "gather" | "scatter" | "map_load" | "map_store" => indexed::evaluate(frame, op),
            "sort" | "topk" | "topk_v2" | "arg_compare" => sorting::evaluate(frame, op),
            "scan" => scan::evaluate(frame, op),
            "fft" => fft::evaluate(frame, op),
            _ => Err(Unchecked::operation(op)),
        },
        _ => Err(Unchecked::operation(op)),
    }
}

/// The results of an operation on scalars.
fn scalar(context: &Context, op: Op, operands: &[&Lanes]) -> Result<Vec<Lanes>> {
    let result = Scalar::of(op.result(0).ok_or(Unchecked::Mismatch)?.ty())?;
    let operand = op
        .operand(0)
        .map_or(Ok(result), |first| Scalar::of(first.ty()))?;
    let (dialect, name) = op.name().split_once('.').unwrap_or_default();
    let call = Call {
        context,
        op,
        name,
        operands,
        operand,
        result,
    };
    match dialect {
        "math" => Ok(vec![math::evaluate(&call)?]),
        "complex" => Ok(vec![complex::evaluate(&call)?]),
        _ => arith::evaluate(&call),
    }
}

/// An operation on scalars, with its operands.
struct Call<'c, 'a> {
    context: &'c Context<'a>,
    op: Op<'c>,
    /// Without the dialect.
    name: &'c str,
    operands: &'c [&'c Lanes],
    /// The type of the first operand.
    operand: Scalar,
    /// The type of the first result.
    result: Scalar,
}

/// An operation on scalars, or the same on each element of tensors.
fn elementwise<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let Some(model) = op.operands().find_map(|value| frame.tensor(value).ok()) else {
        let operands = frame.all_scalars(op.operands())?;
        let results = scalar(&frame.context, op, &borrowed(&operands))?;
        return Ok(results.into_iter().map(Item::from).collect());
    };
    let operands: Vec<Item> = op
        .operands()
        .map(|value| frame.get(value))
        .collect::<Result<_>>()?;
    let lazy = |result: halscope_ir::Value<'a>| {
        let (context, operands) = (frame.context.clone(), operands.clone());
        let elements = move |indices: &[usize]| {
            let lanes = operands.iter().map(|operand| operand.at(indices));
            let lanes = lanes.collect::<Result<Vec<_>>>()?;
            let operands = borrowed(&lanes);
            let results = scalar(&context, op, &operands)?;
            if let Some(observer) = context.observer {
                observer.scalar(op, &operands, &results.iter().collect::<Vec<_>>());
            }
            (results.into_iter().nth(result.position())).ok_or(Unchecked::Mismatch)
        };
        let scalar = Scalar::of(result.ty())?;
        Ok(frame.context.lazy(scalar, model.shape(), elements)?.into())
    };
    op.results().map(lazy).collect()
}
