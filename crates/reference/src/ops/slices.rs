//! The operations of `tensor` that cut, join and build tensors.

use super::places::{counters, saturating_count, splat};
use super::prelude::*;
use super::strided::{Insertion, Slice, inserted};

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    // A tensor is the same in all lanes, so it cannot be made of scalars that are not.
    if frame.lanes != 1 {
        return Err(Unchecked::form(op, "inside an operation on elements"));
    }
    let operands = Vec::from_iter(op.operands());
    let ty = op.result(0).or_malformed(op)?.ty();
    let tensor = match op.name() {
        "tensor.extract_slice" => extract_slice(frame, op)?,
        "tensor.insert_slice" => {
            let insertion = Insertion::of(frame, op)?;
            inserted(frame, op, frame.operand(op, 1)?, vec![insertion])?
        }
        "tensor.insert" => insert(frame, op)?,
        "tensor.pad" => pad(frame, op)?,
        "tensor.concat" => concat(frame, op)?,
        "tensor.generate" => generated(frame, op, frame.shape(ty, &operands)?)?,
        "tensor.splat" => {
            let (&value, extents) = operands.split_first().or_malformed(op)?;
            splat(frame, value, frame.shape(ty, extents)?)?
        }
        "tensor.from_elements" => {
            let (scalar, shape) = (Scalar::of(ty)?, frame.shape(ty, &[])?);
            let mut elements = Lanes::unknown(scalar, 0);
            for operand in operands {
                elements.append((*frame.scalars(operand)?).clone())?;
            }
            (elements.len() == saturating_count(&shape)).or_malformed(op)?;
            frame.context.dense(scalar, shape, elements)?
        }
        "tensor.reshape" => {
            let extents = frame.operand(op, 1)?.all()?;
            let extents = extents.ints()?.iter();
            let shape: Option<Vec<usize>> = extents.map(|e| e.known()?.try_into().ok()).collect();
            frame.operand(op, 0)?.reshaped(shape.or_malformed(op)?)?
        }
        _ => return Err(Unchecked::operation(op)),
    };
    Ok(vec![tensor.into()])
}

fn extract_slice<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let source = frame.operand(op, 0)?;
    let [_, dynamic @ ..] = op.operand_groups::<4>().or_malformed(op)?;
    // The result may lack extents of one, but its dynamic ones are those of the slice.
    let shape = frame.shape(op.result(0).or_malformed(op)?.ty(), &dynamic[1])?;
    let slice = Slice::of(frame, op, &dynamic)?;
    slice.extract(frame, op, source)?.reshaped(shape)
}

fn insert<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let whole = frame.operand(op, 1)?;
    let offsets = op.operands().skip(2).map(|index| frame.integer(index));
    let slice = Slice::contiguous(
        offsets.collect::<Result<_>>()?,
        &vec![1; whole.shape().len()],
    );
    slice.check(frame, op, whole.shape())?;
    let element = splat(frame, op.operand(0).or_malformed(op)?, Vec::new())?;
    inserted(frame, op, whole, vec![Insertion(element, slice)])
}

/// The tensor whose elements the operation's region makes from their coordinates.
fn generated<'a>(frame: &Frame<'a>, op: Op<'a>, shape: Vec<usize>) -> Result<Tensor<'a>> {
    let (scalar, body) = (
        Scalar::of(op.result(0).or_malformed(op)?.ty())?,
        frame.body(op)?,
    );
    frame.context.lazy(scalar, shape.clone(), move |indices| {
        yielded(op, &body, indices.len(), counters(indices, &shape))
    })
}

fn pad<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let source = frame.operand(op, 0)?;
    let [_, low, high] = op.operand_groups().or_malformed(op)?;
    let low = frame.mixed(op, "static_low", &low)?;
    let high = frame.mixed(op, "static_high", &high)?;
    let extent = |d: usize| {
        let padding = low.get(d)?.checked_add(*high.get(d)?)?;
        source.shape()[d].checked_add_signed(padding as isize)
    };
    let shape: Option<_> = (0..source.shape().len()).map(extent).collect();
    let padding = generated(frame, op, shape.or_malformed(op)?)?;
    // Negative padding cuts the source, so this slice may leave the result.
    let slice = Slice::contiguous(low, source.shape());
    inserted(frame, op, padding, vec![Insertion(source, slice)])
}

fn concat<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let first = frame.operand(op, 0)?;
    let mut shape = first.shape().to_vec();
    let (rank, axis) = (shape.len(), dimension(op, "dim", shape.len())?);
    let (mut offsets, mut insertions) = (vec![0_i64; rank], Vec::new());
    for part in frame.tensors(op.operands())? {
        let slice = Slice::contiguous(offsets.clone(), part.shape());
        (part.shape().len() == rank).or_malformed(op)?;
        offsets[axis] =
            (offsets[axis].checked_add_unsigned(part.shape()[axis] as u64)).or_malformed(op)?;
        insertions.push(Insertion(part, slice));
    }
    shape[axis] = offsets[axis] as usize;
    let empty = frame.context.undefined(first.scalar(), shape)?;
    inserted(frame, op, empty, insertions)
}
