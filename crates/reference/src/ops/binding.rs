//! How a kernel meets its dispatch: push constants, loads, stores, and hints to the compiler.

use halscope_ir::{Access, AccessKind, Op, Value};

use crate::frame::{Frame, Item};
use crate::stored::{Read, Stored};
use crate::tensor::{Tensor, strides_of};
use crate::{Lanes, Result, Scalar, Unchecked};

fn short_name(op: Op<'_>) -> Option<&str> {
    let prefixes = [
        "iree_tensor_ext.dispatch.",
        "flow.dispatch.",
        "hal.interface.",
        "util.",
    ];
    prefixes
        .iter()
        .find_map(|prefix| op.name().strip_prefix(prefix))
}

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
    short_name(op).is_some_and(|name| name != "align") || converted(frame, op).is_some()
}

pub(super) fn evaluate<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    match (short_name(op), converted(frame, op)) {
        (_, Some((number, access))) if access.kind == AccessKind::Read => {
            Ok(vec![read(frame, number)?.into()])
        }
        (_, Some(_)) | (Some("assume.int" | "optimization_barrier" | "workload.ordinal"), _) => {
            let passed = op.operands().take(op.results().len());
            passed.map(|value| frame.get(value)).collect()
        }
        (Some("constant.load"), _) => {
            let ordinal = op.attribute("ordinal").and_then(|n| n.as_count::<usize>());
            let constant = ordinal.and_then(|n| frame.context.dispatch.constants.get(n));
            let constant = i64::from(*constant.ok_or(Unchecked::Mismatch)?);
            let bits = Scalar::of(op.result(0).ok_or(Unchecked::Mismatch)?.ty())?.bits()?;
            Ok(vec![crate::number::wrap(constant, bits).into()])
        }
        // The accesses have already placed each load and store in its subspan.
        (Some("binding.subspan"), _) => Ok(vec![0.into()]),
        (Some("tensor.load"), _) => Ok(vec![load(frame, op)?.into()]),
        (Some("tensor.store"), _) => Ok(Vec::new()),
        _ => Err(Unchecked::operation(op)),
    }
}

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
    let result = op.result(0).ok_or(Unchecked::Mismatch)?;
    let [_, _, dynamic @ ..] = op.operand_groups::<5>().ok_or(Unchecked::Mismatch)?;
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
    if whole.count() == crate::tensor::count_of(&shape)? {
        return whole.reshaped(shape);
    }
    let part = Part::of(frame, op, &dynamic, whole.shape())?;
    frame.context.lazy(scalar, shape, move |indices| {
        whole.at(&indices
            .iter()
            .map(|&index| part.outer(index))
            .collect::<Vec<_>>())
    })
}

/// What `store` leaves in the tensor of its access, once `frame` has run.
pub(crate) fn stored<'a>(frame: &Frame<'a>, store: Op<'a>, access: &Access) -> Result<Tensor<'a>> {
    let inner = |value: Value<'a>| match value.index() == access.value {
        true => Some(value),
        false => value.producer()?.operand(0),
    };
    let tensor = frame.tensor(
        store
            .operand(0)
            .and_then(inner)
            .ok_or(Unchecked::Mismatch)?,
    )?;
    let ty = access.view.ty();
    let shape: Vec<usize> = ty.shape().iter().map(|&extent| extent as usize).collect();
    if tensor.count() as u64 == ty.count() {
        return tensor.reshaped(shape);
    }
    let [_, _, _, dynamic @ ..] = store.operand_groups::<6>().ok_or(Unchecked::Mismatch)?;
    let part = Part::of(frame, store, &dynamic, &shape)?;
    frame.context.lazy(tensor.scalar(), shape, move |indices| {
        let (lanes, inside): (Vec<usize>, Vec<usize>) = (indices.iter().enumerate())
            .filter_map(|(lane, &index)| Some((lane, part.inner(index)?)))
            .unzip();
        let mut elements = Lanes::undefined(tensor.scalar(), indices.len());
        elements.put(&lanes, &tensor.at(&inside)?)?;
        Ok(elements)
    })
}

/// Where a load or a store lies in an access that was widened, since its place depends on data.
struct Part(Vec<Dimension>);

struct Dimension {
    offset: usize,
    size: usize,
    step: usize,
    extent: usize,
    stride: usize,
}

impl Part {
    fn of<'a>(
        frame: &Frame<'a>,
        op: Op,
        dynamic: &[Vec<Value<'a>>; 3],
        shape: &[usize],
    ) -> Result<Self> {
        let list = |name, dynamic: &[Value<'a>]| {
            let all = frame.mixed(op, name, dynamic)?;
            (all.len() == shape.len())
                .then_some(all)
                .ok_or(Unchecked::Mismatch)
        };
        let offsets = list("static_offsets", &dynamic[0])?;
        let sizes = list("static_sizes", &dynamic[1])?;
        let steps = list("static_strides", &dynamic[2])?;
        let dimension = |(d, (&extent, stride)): (usize, (&usize, usize))| {
            let size = usize::try_from(sizes[d]).ok()?;
            // The access is already narrowed along the dimensions that are known.
            let (offset, step) = if size == extent {
                (0, 1)
            } else {
                (offsets[d], steps[d])
            };
            let (offset, step) = (usize::try_from(offset).ok()?, usize::try_from(step).ok()?);
            let last = size
                .saturating_sub(1)
                .checked_mul(step)?
                .checked_add(offset)?;
            (size == 0 || (last < extent && step > 0)).then_some(Dimension {
                offset,
                size,
                step,
                extent,
                stride,
            })
        };
        let dimensions = shape
            .iter()
            .zip(strides_of(shape))
            .enumerate()
            .map(dimension);
        let out_of_range = || Unchecked::OutOfRange {
            operation: op.name().into(),
            coordinates: offsets.clone(),
            shape: shape.to_vec(),
        };
        dimensions
            .collect::<Option<_>>()
            .map(Self)
            .ok_or_else(out_of_range)
    }

    fn outer(&self, mut inner: usize) -> usize {
        self.0.iter().rev().fold(0, |outer, d| {
            let at = inner % d.size.max(1);
            inner /= d.size.max(1);
            outer + (d.offset + at * d.step) * d.stride
        })
    }

    fn inner(&self, outer: usize) -> Option<usize> {
        self.0.iter().try_fold(0, |inner, d| {
            let beyond = (outer / d.stride % d.extent).checked_sub(d.offset)?;
            let at = beyond.checked_div(d.step)?;
            (beyond % d.step == 0 && at < d.size).then(|| inner * d.size + at)
        })
    }
}
