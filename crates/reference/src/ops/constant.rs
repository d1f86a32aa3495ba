//! Constant scalars and tensors.

use halscope_ir::{Attribute, Constant, Number};

use super::prelude::*;
use crate::number::{codec, wrap};
use crate::tensor::count_of;

pub(super) fn evaluate<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Item<'a>> {
    let ty = op.result(0).or_malformed(op)?.ty();
    let (context, scalar) = (&frame.context, Scalar::of(ty)?);
    let number = |attribute: &Attribute| match *attribute {
        Attribute::Number(number, _) => Ok(number),
        Attribute::Bool(truth) => Ok(Number::Integer(truth.into())),
        _ => Err(Unchecked::form(op, "with such a value")),
    };
    let elements = match op.attribute("value").or_malformed(op)? {
        Attribute::Elements(elements) => elements,
        Attribute::Array(parts) => {
            let parts = parts.iter().map(number).collect::<Result<Vec<_>>>()?;
            return Ok(of_numbers(context, scalar, &parts).into());
        }
        one => return Ok(of_numbers(context, scalar, &[number(one)?]).into()),
    };
    let shape = frame.shape(ty, &[])?;
    let count = count_of(&shape)?;
    context.spend(op.text().len())?;
    let lanes = match op
        .module()
        .constant(elements)
        .ok_or(Unchecked::ElidedConstant)?
    {
        Constant::Numbers(numbers) => of_numbers(context, scalar, &numbers),
        Constant::Bytes(bytes) => {
            let dtype = ty.as_tensor().and_then(|tensor| tensor.element.dtype());
            let dtype = dtype.ok_or_else(|| Unchecked::form(op, "as bytes of such a type"))?;
            // MLIR gives each element whole bytes, but may pack truth values.
            let (dtype, bytes) = match bytes.len() / dtype.size() {
                held if held == count || (held == 1 && scalar != Scalar::Int(1)) => {
                    (dtype, dtype.pack(&bytes))
                }
                _ if scalar == Scalar::Int(1) => (halscope_tensor::DType::PackedI1, bytes.into()),
                _ => (dtype, bytes.into()),
            };
            let held = match dtype.count_in(bytes.len()) {
                held if held >= count => count,
                _ if bytes.len() == dtype.size() => 1,
                _ => return Err(Unchecked::Mismatch),
            };
            let _memory = context.reserve(held)?;
            codec::decode(dtype, &bytes, &(0..held).collect::<Vec<_>>())
        }
    };
    let tensor = match lanes.len() {
        1 => context.lazy(scalar, shape, move |indices| {
            Ok(lanes.repeated(indices.len()))
        }),
        _ => context.dense(scalar, shape, lanes),
    };
    Ok(tensor?.into())
}

fn of_numbers(context: &Context, scalar: Scalar, numbers: &[Number]) -> Lanes {
    let reals = |format| -> Vec<Real> {
        let real = |number: &Number| match *number {
            Number::Bits(bits) => codec::float_of(&format, bits as u64),
            Number::Integer(value) => value as f64,
            Number::Float(value) => value,
        };
        let arithmetic = context.arithmetic(format);
        (numbers
            .iter()
            .map(|number| arithmetic.given(format.round(real(number)))))
        .collect()
    };
    match scalar {
        Scalar::Float(format) => reals(format).into(),
        Scalar::Complex(format) => reals(format).as_chunks::<2>().0.to_vec().into(),
        Scalar::Int(bits) => {
            let int = |number: &Number| match *number {
                Number::Bits(value) => Int::exact(wrap(value as i64, bits)),
                Number::Integer(value) => Int::exact(wrap(value as i64, bits)),
                Number::Float(_) => Int::UNKNOWN,
            };
            numbers.iter().map(int).collect::<Vec<_>>().into()
        }
    }
}
