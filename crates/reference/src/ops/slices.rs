//! The operations of `tensor` that cut, join and build tensors.

use super::places::{count_of, counters, index_of, rearranged, splat};
use super::prelude::*;

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    // A tensor is the same in all lanes, so it cannot be made of scalars that are not.
    if frame.lanes != 1 {
        return Err(Unchecked::form(op, "inside an operation on elements"));
    }
    let operands = Vec::from_iter(op.operands());
    let ty = op.result(0).verified(op)?.ty();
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
            let (&value, extents) = operands.split_first().verified(op)?;
            splat(frame, value, frame.shape(ty, extents)?)?
        }
        "tensor.from_elements" => {
            let (scalar, shape) = (Scalar::of(ty)?, frame.shape(ty, &[])?);
            let mut elements = Lanes::unknown(scalar, 0);
            for operand in operands {
                elements.append((*frame.scalars(operand)?).clone())?;
            }
            (elements.len() == count_of(&shape)).verified(op)?;
            frame.context.dense(scalar, shape, elements)?
        }
        "tensor.reshape" => {
            let extents = frame.operand(op, 1)?.all()?;
            let extents = extents.ints()?.iter();
            let shape: Option<Vec<usize>> = extents.map(|e| e.known()?.try_into().ok()).collect();
            frame.operand(op, 0)?.reshaped(shape.verified(op)?)?
        }
        _ => return Err(Unchecked::operation(op)),
    };
    Ok(vec![tensor.into()])
}

/// A strided part of a tensor, in that tensor's rank.
struct Slice {
    offsets: Vec<i64>,
    sizes: Vec<usize>,
    strides: Vec<i64>,
}

impl Slice {
    fn of<'a>(
        frame: &Frame<'a>,
        op: Op,
        dynamic: [Vec<Value<'a>>; 3],
        rank: usize,
    ) -> Result<Self> {
        let slice = Self {
            offsets: frame.mixed(op, "static_offsets", &dynamic[0])?,
            sizes: frame.sizes(op, "static_sizes", &dynamic[1])?,
            strides: frame.mixed(op, "static_strides", &dynamic[2])?,
        };
        ([slice.offsets.len(), slice.sizes.len(), slice.strides.len()] == [rank; 3])
            .verified(op)?;
        Ok(slice)
    }

    /// The coordinates in the tensor of an element of the slice.
    fn outer(&self, inner: &[usize]) -> impl Iterator<Item = i128> {
        let each = inner.iter().zip(self.offsets.iter().zip(&self.strides));
        each.map(|(&c, (&offset, &stride))| i128::from(offset) + c as i128 * i128::from(stride))
    }

    /// The index in the slice of an element of the tensor, if it is in it.
    fn inner(&self, outer: &[usize]) -> Option<usize> {
        let each = outer.iter().zip(self.offsets.iter().zip(&self.strides));
        let steps = each.map_while(|(&c, (&offset, &stride))| {
            let distance = (c as i64).checked_sub(offset)?;
            (distance.checked_rem(stride)? == 0).then(|| distance / stride)
        });
        index_of(steps, &self.sizes)
    }
}

fn extract_slice<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let source = frame.operand(op, 0)?;
    let whole = source.shape().to_vec();
    let [_, dynamic @ ..] = op.operand_groups::<4>().verified(op)?;
    // The result may lack extents of one, but its dynamic ones are those of the slice.
    let shape = frame.shape(op.result(0).verified(op)?.ty(), &dynamic[1])?;
    let slice = Slice::of(frame, op, dynamic, whole.len())?;
    let full_rank = rearranged(frame, op, slice.sizes.clone(), vec![source], move |at| {
        Some((0, index_of(slice.outer(at), &whole)?))
    })?;
    full_rank.reshaped(shape)
}

/// What an `insert_slice` or a `parallel_insert_slice` puts where.
pub(super) struct Insertion<'a>(Tensor<'a>, Slice);

impl<'a> Insertion<'a> {
    pub(super) fn of(frame: &Frame<'a>, op: Op<'a>) -> Result<Self> {
        let (part, whole) = (frame.operand(op, 0)?, frame.operand(op, 1)?);
        let [_, _, dynamic @ ..] = op.operand_groups::<5>().verified(op)?;
        let slice = Slice::of(frame, op, dynamic, whole.shape().len())?;
        (count_of(&slice.sizes) == part.count()).verified(op)?;
        Ok(Self(part, slice))
    }
}

/// `whole` with these parts replaced, one after another.
pub(super) fn inserted<'a>(
    frame: &Frame<'a>,
    op: Op<'a>,
    whole: Tensor<'a>,
    insertions: Vec<Insertion<'a>>,
) -> Result<Tensor<'a>> {
    let shape = whole.shape().to_vec();
    let insertions = insertions.into_iter().rev().map(|each| (each.0, each.1));
    let (mut sources, slices): (Vec<_>, Vec<_>) = insertions.unzip();
    sources.push(whole);
    rearranged(frame, op, shape.clone(), sources, move |at| {
        let mut parts = slices.iter().enumerate();
        (parts.find_map(|(part, slice)| Some((part, slice.inner(at)?))))
            .or_else(|| Some((slices.len(), index_of(at.iter().copied(), &shape)?)))
    })
}

fn insert<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let whole = frame.operand(op, 1)?;
    let offsets = op.operands().skip(2).map(|index| frame.integer(index));
    let rank = whole.shape().len();
    let slice = Slice {
        offsets: offsets.collect::<Result<_>>()?,
        sizes: vec![1; rank],
        strides: vec![1; rank],
    };
    let element = splat(frame, op.operand(0).verified(op)?, Vec::new())?;
    inserted(frame, op, whole, vec![Insertion(element, slice)])
}

/// The tensor whose elements the operation's region makes from their coordinates.
fn generated<'a>(frame: &Frame<'a>, op: Op<'a>, shape: Vec<usize>) -> Result<Tensor<'a>> {
    let (scalar, body) = (
        Scalar::of(op.result(0).verified(op)?.ty())?,
        frame.body(op)?,
    );
    frame.context.lazy(scalar, shape.clone(), move |indices| {
        yielded(op, &body, indices.len(), counters(indices, &shape))
    })
}

fn pad<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let source = frame.operand(op, 0)?;
    let [_, low, high] = op.operand_groups().verified(op)?;
    let slice = Slice {
        offsets: frame.mixed(op, "static_low", &low)?,
        sizes: source.shape().to_vec(),
        strides: vec![1; source.shape().len()],
    };
    let high = frame.mixed(op, "static_high", &high)?;
    let extent = |d: usize| {
        let padding = slice.offsets.get(d)?.checked_add(*high.get(d)?)?;
        slice.sizes[d].checked_add_signed(padding as isize)
    };
    let shape: Option<_> = (0..slice.sizes.len()).map(extent).collect();
    let padding = generated(frame, op, shape.verified(op)?)?;
    inserted(frame, op, padding, vec![Insertion(source, slice)])
}

fn concat<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let first = frame.operand(op, 0)?;
    let mut shape = first.shape().to_vec();
    let (rank, axis) = (shape.len(), dimension(op, "dim", shape.len())?);
    let (mut offsets, mut insertions) = (vec![0_i64; rank], Vec::new());
    for part in frame.tensors(op.operands())? {
        let slice = Slice {
            offsets: offsets.clone(),
            sizes: part.shape().to_vec(),
            strides: vec![1; rank],
        };
        (slice.sizes.len() == rank).verified(op)?;
        offsets[axis] =
            (offsets[axis].checked_add_unsigned(slice.sizes[axis] as u64)).verified(op)?;
        insertions.push(Insertion(part, slice));
    }
    shape[axis] = offsets[axis] as usize;
    let empty = frame.context.undefined(first.scalar(), shape)?;
    inserted(frame, op, empty, insertions)
}
