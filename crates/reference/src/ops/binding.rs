//! How a kernel meets its dispatch: push constants, loads, stores, and hints to the compiler.

use halscope_ir::{Access, AccessKind};

use super::prelude::*;
use super::strided::{Insertion, Slice, inserted};
use crate::number::wrap;
use crate::stored::{Read, Stored};
use crate::tensor::count_of;

/// The access whose tensor `op` converts to or from its type in memory, and its number.
fn converted<'f>(frame: &'f Frame, op: Op) -> Option<(usize, &'f Access)> {
    if !matches!(op.name(), "arith.trunci" | "iree_tensor_ext.bitcast") {
        return None;
    }
    let (operand, result) = op.operand(0).zip(op.result(0))?;
    (frame.context.accesses.iter().enumerate()).find(|(_, access)| match access.kind {
        AccessKind::Read => access.value == result.index(),
        AccessKind::Write => {
            access.value == operand.index() && result.uses().all(|(by, _)| by.index() == access.op)
        }
    })
}

pub(super) fn handles(frame: &Frame, op: Op) -> bool {
    op.name().starts_with("hal.interface.")
        || op.dispatch_name().is_some()
        || op.is_hint()
        || converted(frame, op).is_some()
}

pub(super) fn evaluate<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let unchanged = || {
        let passed = op.operands().take(op.results().len());
        passed.map(|value| frame.get(value)).collect()
    };
    // An access has the type on the inner side of its conversion, so nothing is left to convert.
    if let Some((number, access)) = converted(frame, op) {
        return match access.kind {
            AccessKind::Read => Ok(vec![read(frame, number)?.into()]),
            AccessKind::Write => unchanged(),
        };
    }
    match (op.name(), op.dispatch_name()) {
        _ if op.is_hint() => unchanged(),
        ("hal.interface.constant.load", _) => {
            let ordinal = op.attribute("ordinal").and_then(|n| n.as_count::<usize>());
            let constant = ordinal.and_then(|n| frame.context.dispatch.constants.get(n));
            let bits = Scalar::of(op.result(0).or_malformed(op)?.ty())?.bits()?;
            Ok(vec![
                wrap(i64::from(*constant.or_malformed(op)?), bits).into(),
            ])
        }
        // The accesses have already placed each load and store in its subspan.
        ("hal.interface.binding.subspan", _) => Ok(vec![0.into()]),
        (_, Some("tensor.load")) => Ok(vec![load(frame, op)?.into()]),
        (_, Some("tensor.store")) => Ok(Vec::new()),
        _ => Err(Unchecked::operation(op)),
    }
}

/// The tensor of the access with this number.
fn read<'a>(frame: &Frame<'a>, number: usize) -> Result<Tensor<'a>> {
    let context = &frame.context;
    let array = context
        .dispatch
        .reads
        .get(number)
        .ok_or(Unchecked::Arrays)?;
    let array = Stored::new(&context.accesses[number], array)?;
    let (scalar, shape) = (array.scalar(), array.shape.clone());
    let read = Read {
        array,
        access: number,
        arithmetic: scalar
            .format()
            .ok()
            .map(|format| context.arithmetic(format)),
        observer: context.observer,
    };
    context.tensor(scalar, shape, read)
}

fn load<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let result = op.result(0).or_malformed(op)?;
    let [_, _, dynamic @ ..] = op.operand_groups::<5>().or_malformed(op)?;
    let (scalar, shape) = (
        Scalar::of(result.ty())?,
        frame.shape(result.ty(), &dynamic[1])?,
    );
    let is_this = |access: &Access| (access.op, access.value) == (op.index(), result.index());
    let Some(number) = frame.context.accesses.iter().position(is_this) else {
        // Only its shape matters, or its conversion is what was saved.
        return frame.context.undefined(scalar, shape);
    };
    let whole = read(frame, number)?;
    if whole.count() == count_of(&shape)? {
        return whole.reshaped(shape);
    }
    // The access was widened, since the place of the load depends on data or on a loop.
    let slice = Slice::of(frame, op, &dynamic)?.within_access(whole.shape());
    slice.extract(frame, op, whole)?.reshaped(shape)
}

/// What `store` leaves in the tensor of its access, once `frame` has run. If the access was
/// widened, the elements around the stored slice are undefined.
pub(crate) fn stored<'a>(frame: &Frame<'a>, store: Op<'a>, access: &Access) -> Result<Tensor<'a>> {
    let tensor = frame.tensor(store.module().value(access.value))?;
    let ty = access.view.ty();
    let shape: Vec<usize> = ty.shape().iter().map(|&extent| extent as usize).collect();
    if tensor.count() as u64 == ty.count() {
        return tensor.reshaped(shape);
    }
    let [_, _, _, dynamic @ ..] = store.operand_groups::<6>().or_malformed(store)?;
    let slice = Slice::of(frame, store, &dynamic)?.within_access(&shape);
    let around = frame.context.undefined(tensor.scalar(), &shape)?;
    let insertion = Insertion::checked(frame, store, tensor, slice, &shape)?;
    inserted(frame, store, around, vec![insertion])
}
