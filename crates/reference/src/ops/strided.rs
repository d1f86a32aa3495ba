//! Strided slices, which `tensor`'s operations and a dispatch's loads and stores all name alike.

use super::places::{index_of, rearranged, saturating_count};
use super::prelude::*;
use crate::tensor::strides_of;

/// A strided part of a tensor, in that tensor's rank.
pub(super) struct Slice {
    offsets: Vec<i64>,
    sizes: Vec<usize>,
    strides: Vec<i64>,
}

impl Slice {
    /// The slice that `op` names. `dynamic` has its operands for the offsets, sizes and strides.
    pub(super) fn of<'a>(frame: &Frame<'a>, op: Op, dynamic: &[Vec<Value<'a>>; 3]) -> Result<Self> {
        let sizes = frame.mixed(op, "static_sizes", &dynamic[1])?.into_iter();
        let sizes: Option<_> = sizes.map(|size| size.try_into().ok()).collect();
        Ok(Self {
            offsets: frame.mixed(op, "static_offsets", &dynamic[0])?,
            sizes: sizes.or_malformed(op)?,
            strides: frame.mixed(op, "static_strides", &dynamic[2])?,
        })
    }

    /// A slice whose strides are all 1.
    pub(super) fn contiguous(offsets: Vec<i64>, sizes: &[usize]) -> Self {
        Self {
            offsets,
            sizes: sizes.to_vec(),
            strides: vec![1; sizes.len()],
        }
    }

    /// The slice of a load or a store, relative to its access, which has this shape. An access is
    /// already cut down to the slice along each dimension whose bounds the push constants decide.
    pub(super) fn within_access(mut self, shape: &[usize]) -> Self {
        let starts = self.offsets.iter_mut().zip(&mut self.strides);
        for ((offset, stride), (size, extent)) in starts.zip(self.sizes.iter().zip(shape)) {
            if size == extent {
                (*offset, *stride) = (0, 1);
            }
        }
        self
    }

    /// Fails unless it lies inside a tensor of this shape.
    pub(super) fn check(&self, frame: &Frame, op: Op, shape: &[usize]) -> Result<()> {
        let ranks = [self.offsets.len(), self.sizes.len(), self.strides.len()];
        (ranks == [shape.len(); 3]).or_malformed(op)?;
        if self.sizes.contains(&0) {
            return Ok(());
        }
        let last = |d: usize| {
            let distance = self.strides[d].saturating_mul(self.sizes[d] as i64 - 1);
            self.offsets[d].saturating_add(distance)
        };
        for corner in [&self.offsets, &Vec::from_iter((0..shape.len()).map(last))] {
            if index_of(corner.iter().copied(), shape).is_none() {
                return Err(frame.context.fail_out_of_range(op, corner, shape));
            }
        }
        Ok(())
    }

    /// This part of `source`.
    pub(super) fn extract<'a>(
        self,
        frame: &Frame<'a>,
        op: Op,
        source: Tensor<'a>,
    ) -> Result<Tensor<'a>> {
        self.check(frame, op, source.shape())?;
        let (scalar, shape) = (source.scalar(), self.sizes.clone());
        let source_strides = strides_of(source.shape());
        frame.context.lazy(scalar, shape, move |indices| {
            let in_source = |&index: &usize| {
                let (mut rest, mut flat) = (index, 0);
                for (d, &size) in self.sizes.iter().enumerate().rev() {
                    let coordinate = self.offsets[d] + (rest % size) as i64 * self.strides[d];
                    flat += coordinate as usize * source_strides[d];
                    rest /= size;
                }
                flat
            };
            source.at(&Vec::from_iter(indices.iter().map(in_source)))
        })
    }

    /// The index in the slice of the tensor's element at `coordinates`, if it is in the slice.
    fn index_at(&self, coordinates: &[usize]) -> Option<usize> {
        let each = coordinates
            .iter()
            .zip(self.offsets.iter().zip(&self.strides));
        let steps = each.map_while(|(&c, (&offset, &stride))| {
            let distance = (c as i64).checked_sub(offset)?;
            (distance.checked_rem(stride)? == 0).then(|| distance / stride)
        });
        index_of(steps, &self.sizes)
    }
}

/// A tensor, and the slice of another that it replaces.
pub(super) struct Insertion<'a>(pub(super) Tensor<'a>, pub(super) Slice);

impl<'a> Insertion<'a> {
    /// That of an `insert_slice` or a `parallel_insert_slice`.
    pub(super) fn of(frame: &Frame<'a>, op: Op<'a>) -> Result<Self> {
        let (part, whole) = (frame.operand(op, 0)?, frame.operand(op, 1)?);
        let [_, _, dynamic @ ..] = op.operand_groups::<5>().or_malformed(op)?;
        Self::checked(
            frame,
            op,
            part,
            Slice::of(frame, op, &dynamic)?,
            whole.shape(),
        )
    }

    /// Fails unless `part` fills `slice`, and that lies inside a tensor of this shape.
    pub(super) fn checked(
        frame: &Frame,
        op: Op,
        part: Tensor<'a>,
        slice: Slice,
        shape: &[usize],
    ) -> Result<Self> {
        (saturating_count(&slice.sizes) == part.count()).or_malformed(op)?;
        slice.check(frame, op, shape)?;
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
        (parts.find_map(|(part, slice)| Some((part, slice.index_at(at)?))))
            .or_else(|| Some((slices.len(), index_of(at.iter().copied(), &shape)?)))
    })
}
