//! The part of a subspan that a load or a store names.

use halscope_tensor::{View, ViewError};

use super::Unsupported;
use super::rows::{RowFinder, Rows};
use crate::integer::Integers;
use crate::{Mixed, Op, Value};

/// How a view relates to the slice that was asked for.
pub(super) struct Slice<'m> {
    /// Whether the view is larger, because the slice's place is not known or cannot be viewed.
    pub(super) is_widened: bool,
    /// If the only unknown is the offset along one dimension: that dimension, the offset and the
    /// size.
    sliding: Option<(usize, Value<'m>, u64)>,
}

impl Slice<'_> {
    /// The rows of a widened view, if its offset comes from a tensor.
    pub(super) fn rows(&self, finder: RowFinder) -> Option<Rows> {
        let (dimension, offset, size) = self.sliding?;
        finder.of_offset(offset, dimension, size)
    }
}

/// An offset, a size or a step.
#[derive(Clone, Copy)]
struct Bound<'m> {
    known: Option<i64>,
    operand: Option<Value<'m>>,
}

/// The part of `whole` that `op` moves to or from `tensor`. `dynamic` has its operands for the
/// offsets, the sizes and the steps.
pub(super) fn view<'m>(
    op: Op,
    whole: &View,
    tensor: Value,
    dynamic: [Vec<Value<'m>>; 3],
    integers: &Integers,
) -> Result<(View, Slice<'m>), Unsupported> {
    let extents = whole.ty().shape();
    let bounds = |name, operands| {
        (bounds(op, name, operands, integers).filter(|all| all.len() == extents.len()))
            .ok_or_else(|| Unsupported::malformed(op))
    };
    let offsets = bounds("static_offsets", &dynamic[0])?;
    let sizes = bounds("static_sizes", &dynamic[1])?;
    let steps = bounds("static_strides", &dynamic[2])?;

    let (mut at, mut count, mut by) = (Vec::new(), Vec::new(), Vec::new());
    let (mut unknown, mut sliding) = (0, None);
    let not_negative = |n: i64| u64::try_from(n).map_err(|_| Unsupported::UnknownPlace);
    for (d, &extent) in extents.iter().enumerate() {
        let (offset, size, step) = match (offsets[d].known, sizes[d].known, steps[d].known) {
            (Some(offset), Some(size), Some(step)) => (
                not_negative(offset)?,
                not_negative(size)?,
                not_negative(step)?,
            ),
            (_, size, step) => {
                unknown += 1;
                if let (Some(offset), Some(size), Some(1)) = (offsets[d].operand, size, step) {
                    sliding = Some((d, offset, not_negative(size)?));
                }
                (0, extent, 1)
            }
        };
        at.push(offset);
        count.push(size);
        by.push(step);
    }
    let widened = |sliding| Slice {
        is_widened: true,
        sliding,
    };
    match whole.slice(&at, &count, &by) {
        Err(ViewError::PartOfTiled(_)) => Ok((whole.clone(), widened(None))),
        Ok(view) if unknown > 0 => {
            let sliding = sliding.filter(|_| unknown == 1 && view.tiling().is_none());
            Ok((view, widened(sliding)))
        }
        view => {
            let shape =
                rank_reduced(&sizes, &count, tensor).ok_or_else(|| Unsupported::malformed(op))?;
            let view = match view? {
                tiled if tiled.tiling().is_some() => tiled,
                strided => strided.reshape(&shape)?,
            };
            let exact = Slice {
                is_widened: false,
                sliding: None,
            };
            Ok((view, exact))
        }
    }
}

/// The numbers of the attribute `name`, each of which may stand for one of `operands`.
pub(super) fn numbers(
    op: Op,
    name: &str,
    operands: &[Value],
    integers: &Integers,
) -> Option<Vec<u64>> {
    let bounds = bounds(op, name, operands, integers)?.into_iter();
    bounds.map(|bound| bound.known?.try_into().ok()).collect()
}

fn bounds<'m>(
    op: Op,
    name: &str,
    operands: &[Value<'m>],
    integers: &Integers,
) -> Option<Vec<Bound<'m>>> {
    let bound = |entry| match entry {
        Mixed::Static(number) => Bound {
            known: Some(number),
            operand: None,
        },
        Mixed::Dynamic(value) => Bound {
            known: integers.get(value),
            operand: Some(value),
        },
    };
    let list = op.mixed_list(name, operands.iter().copied())?;
    Some(list.into_iter().map(bound).collect())
}

/// The shape of `tensor`, which is that of the slice without some dimensions of one element.
fn rank_reduced(sizes: &[Bound], counts: &[u64], tensor: Value) -> Option<Vec<u64>> {
    let declared = &tensor.ty().as_tensor()?.shape;
    let mut to_drop = counts.len().checked_sub(declared.len())?;
    let mut shape = Vec::new();
    for (size, &count) in sizes.iter().zip(counts) {
        let is_static_one = count == 1 && size.operand.is_none();
        if to_drop > 0 && is_static_one && declared.get(shape.len()) != Some(&Some(1)) {
            to_drop -= 1;
        } else {
            shape.push(count);
        }
    }
    (to_drop == 0).then_some(shape)
}
