//! Where the elements of a tensor lie in a buffer.
//!
//! A kernel's tensor is often no plain array. It may be the middle of a padded tensor, some
//! columns of a concatenation, or packed into tiles, and its elements may be smaller than a byte.
//! Such a tensor can have millions of separate ranges, so nothing here lists them unless asked.

mod gather;
#[cfg(test)]
mod tests;
mod tiling;

use std::borrow::Cow;
use std::ops::Range;

use crate::ShapedType;
pub use tiling::{Swizzle, Tiling};

/// Why there is no such view.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ViewError {
    /// Its position in bits does not fit in 64 bits.
    #[error("the tensor ends beyond any possible buffer")]
    TooLarge,
    /// A slice has another rank than its tensor, leaves it, or has a step of zero.
    #[error("the slice does not fit a tensor of {0}")]
    Slice(ShapedType),
    /// The new shape would need the elements to move.
    #[error("a part of {0} cannot be given that shape")]
    Reshape(ShapedType),
    /// The tiling contradicts itself or the tensor's rank.
    #[error("the tiling does not fit a tensor of {0}")]
    Tiling(ShapedType),
    /// Only the whole of a tiled tensor can be viewed.
    #[error("only a part of the tiled tensor {0} is used")]
    PartOfTiled(ShapedType),
}

/// A tensor's type, and the place of each of its elements in a buffer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct View {
    ty: ShapedType,
    /// Where the first element is, in bits from the start of the buffer.
    first_bit: u64,
    /// How many elements lie from the first to the last, with the gaps and padding.
    span: u64,
    layout: Layout,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Layout {
    /// The strides, in elements. They come from slicing a dense tensor, so addresses rise in
    /// row-major order.
    Strided(Vec<u64>),
    Tiled(Box<Tiling>),
}

/// A loop over elements that are `stride` apart.
#[derive(Clone, Copy, Debug)]
struct Loop {
    extent: u64,
    stride: u64,
}

impl View {
    /// A row-major tensor that starts at the byte `offset`.
    pub fn dense(ty: ShapedType, offset: u64) -> Result<Self, ViewError> {
        let (span, strides) = (ty.count(), dense_strides(ty.shape()));
        Self::new(ty, 0, span, Layout::Strided(strides))?.shifted(offset)
    }

    /// A tensor of the logical type `ty` that is packed into tiles from the byte `offset` on.
    pub fn tiled(ty: ShapedType, offset: u64, tiling: Tiling) -> Result<Self, ViewError> {
        let span = tiling.packed_count(&ty)?;
        Self::new(ty, 0, span, Layout::Tiled(Box::new(tiling)))?.shifted(offset)
    }

    fn new(ty: ShapedType, first_bit: u64, span: u64, layout: Layout) -> Result<Self, ViewError> {
        (span.checked_mul(ty.dtype().bits().into()))
            .and_then(|bits| bits.checked_add(first_bit))
            .ok_or(ViewError::TooLarge)?;
        Ok(Self {
            ty,
            first_bit,
            span,
            layout,
        })
    }

    /// The same tensor, `bytes` further into its buffer.
    pub fn shifted(&self, bytes: u64) -> Result<Self, ViewError> {
        let first_bit = (bytes.checked_mul(8))
            .and_then(|bits| bits.checked_add(self.first_bit))
            .ok_or(ViewError::TooLarge)?;
        Self::new(self.ty.clone(), first_bit, self.span, self.layout.clone())
    }

    /// The same tensor in a buffer that holds only its [`hull`](Self::hull).
    #[must_use]
    pub fn in_own_hull(&self) -> Self {
        Self {
            first_bit: self.first_bit % 8,
            ..self.clone()
        }
    }

    /// The part that has, along each dimension, `sizes` elements from `offsets` on, `steps` apart.
    pub fn slice(&self, offsets: &[u64], sizes: &[u64], steps: &[u64]) -> Result<Self, ViewError> {
        let shape = self.ty.shape();
        let misfit = || ViewError::Slice(self.ty.clone());
        let fits = |d: usize| match sizes[d] {
            0 => offsets[d] <= shape[d],
            size => {
                let last = u128::from(size - 1) * u128::from(steps[d]) + u128::from(offsets[d]);
                last < shape[d].into() && (steps[d] > 0 || size == 1)
            }
        };
        let ranks = [offsets.len(), sizes.len(), steps.len()];
        if ranks != [shape.len(); 3] || !(0..shape.len()).all(fits) {
            return Err(misfit());
        }
        if sizes == shape {
            return Ok(self.clone());
        }
        let Layout::Strided(outer) = &self.layout else {
            return Err(ViewError::PartOfTiled(self.ty.clone()));
        };
        let ty = ShapedType::new(sizes, self.ty.dtype()).ok_or_else(misfit)?;
        if ty.count() == 0 {
            return Self::new(ty, self.first_bit, 0, Layout::Strided(outer.clone()));
        }
        let skipped: u64 = offsets.iter().zip(outer).map(|(at, by)| at * by).sum();
        let strides: Vec<u64> = (0..shape.len())
            .map(|d| outer[d] * if sizes[d] > 1 { steps[d] } else { 1 })
            .collect();
        let last: u64 = sizes.iter().zip(&strides).map(|(n, by)| (n - 1) * by).sum();
        let first_bit = self.first_bit + skipped * self.bits();
        Self::new(ty, first_bit, last + 1, Layout::Strided(strides))
    }

    /// The same elements in the same order under another shape. Unless they lie without gaps, the
    /// shapes may differ only in dimensions of one element.
    pub fn reshape(&self, shape: &[u64]) -> Result<Self, ViewError> {
        if shape == self.ty.shape() {
            return Ok(self.clone());
        }
        let misfit = || ViewError::Reshape(self.ty.clone());
        let ty = ShapedType::new(shape, self.ty.dtype())
            .filter(|ty| ty.count() == self.ty.count())
            .ok_or_else(misfit)?;
        let old_strides = self.strides().ok_or_else(misfit)?;
        let mut strides = dense_strides(shape);
        if self.span != ty.count() {
            let mut old = (self.ty.shape().iter().zip(old_strides)).filter(|(n, _)| **n != 1);
            for (extent, stride) in shape.iter().zip(&mut strides).filter(|(n, _)| **n != 1) {
                let same = old.next().filter(|(n, _)| *n == extent);
                *stride = *same.ok_or_else(misfit)?.1;
            }
        }
        Self::new(ty, self.first_bit, self.span, Layout::Strided(strides))
    }

    /// The element type and the logical shape.
    pub fn ty(&self) -> &ShapedType {
        &self.ty
    }

    /// The distance in elements between neighbours along each dimension. None if it is tiled.
    pub fn strides(&self) -> Option<&[u64]> {
        match &self.layout {
            Layout::Strided(strides) => Some(strides),
            Layout::Tiled(_) => None,
        }
    }

    /// How it is tiled, if it is.
    pub fn tiling(&self) -> Option<&Tiling> {
        match &self.layout {
            Layout::Strided(_) => None,
            Layout::Tiled(tiling) => Some(tiling),
        }
    }

    /// Whether the bytes of the hull are the tensor in row-major order.
    pub fn is_dense(&self) -> bool {
        self.tiling().is_none() && self.span == self.ty.count() && self.first_bit.is_multiple_of(8)
    }

    /// The bytes of the buffer from the first element to the last, with a tiled tensor's padding.
    pub fn hull(&self) -> Range<u64> {
        self.bytes_of(0, self.span)
    }

    /// The bytes that hold elements, in ascending ranges that do not touch. The padding of a tiled
    /// tensor counts, since kernels read and write whole tiles.
    pub fn ranges(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.ranges_within(u64::MAX)
    }

    /// The byte of the buffer in which the element at `index` in row-major order starts.
    pub fn offset_of(&self, index: u64) -> u64 {
        self.bit_of(index) / 8
    }

    /// The bit of the buffer at which that element starts.
    pub fn bit_of(&self, index: u64) -> u64 {
        let coordinates = self.ty.coordinates(index);
        let start: u64 = match &self.layout {
            Layout::Strided(strides) => coordinates
                .iter()
                .zip(strides)
                .map(|(at, by)| at * by)
                .sum(),
            Layout::Tiled(tiling) => tiling.position(self.ty.shape(), &coordinates),
        };
        self.first_bit + start * self.bits()
    }

    /// The index in row-major order of the element that holds a bit of the buffer, if one does.
    pub fn index_at(&self, bit: u64) -> Option<u64> {
        let position = bit.checked_sub(self.first_bit)? / self.bits();
        let shape = self.ty.shape();
        if position >= self.span {
            return None;
        }
        let coordinates = match &self.layout {
            Layout::Tiled(tiling) => tiling.coordinates(shape, position),
            Layout::Strided(strides) => {
                let mut rest = position;
                let coordinates = shape.iter().zip(strides).map(|(&extent, &stride)| {
                    let at = if extent > 1 { rest / stride } else { 0 };
                    rest -= at * stride;
                    at
                });
                let coordinates = coordinates.collect();
                (rest == 0).then_some(coordinates)?
            }
        };
        self.ty.index(&coordinates)
    }

    /// At least as many as [`ranges`](Self::ranges) yields, without walking them.
    pub fn range_count(&self) -> u64 {
        let (loops, run) = self.runs(u64::MAX);
        u64::from(run > 0) * loops.iter().map(|each| each.extent).product::<u64>()
    }

    /// At most `max` ranges (but one at least) that cover [`ranges`](Self::ranges). The gaps of
    /// the innermost dimensions are the first to be closed.
    pub fn merged_ranges(&self, max: usize) -> Vec<Range<u64>> {
        self.ranges_within(max as u64).collect()
    }

    /// The elements in row-major order, out of the bytes of the [`hull`](Self::hull). Bytes outside
    /// [`ranges`](Self::ranges) are not read. If the tensor ends inside a byte, the rest of that
    /// byte means nothing.
    ///
    /// # Panics
    /// If `hull` is shorter than the hull.
    pub fn gather<'a>(&self, hull: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_dense() || self.span == 0 {
            return Cow::Borrowed(&hull[..self.ty.byte_len() as usize]);
        }
        let mut output = gather::Output::new(&self.ty, hull, self.first_bit % 8);
        match &self.layout {
            Layout::Strided(_) => {
                let (mut loops, run) = self.runs(u64::MAX);
                let inner = loops.pop().unwrap_or(Loop::ONCE);
                for base in starts(loops) {
                    output.push_runs((0..inner.extent).map(|i| base + i * inner.stride), run);
                }
            }
            Layout::Tiled(tiling) => output.push_tiled(&tiling.places(self.ty.shape())),
        }
        Cow::Owned(output.finish())
    }

    fn bits(&self) -> u64 {
        self.ty.dtype().bits().into()
    }

    /// The bytes of `count` elements from the one that is `start` after the first.
    fn bytes_of(&self, start: u64, count: u64) -> Range<u64> {
        let first = self.first_bit + start * self.bits();
        match count {
            0 => first / 8..first / 8,
            _ => first / 8..(first + count * self.bits()).div_ceil(8),
        }
    }

    /// The loops, outermost first, over at most `max` runs of elements, and the length of a run.
    /// A run has gaps only where that is needed to stay within `max`.
    fn runs(&self, max: u64) -> (Vec<Loop>, u64) {
        let Some(strides) = self.strides().filter(|_| self.span > 0) else {
            return (Vec::new(), self.span);
        };
        let mut loops: Vec<Loop> = (self.ty.shape().iter().zip(strides))
            .filter(|(extent, _)| **extent > 1)
            .map(|(&extent, &stride)| Loop { extent, stride })
            .collect();
        let (mut count, mut run) = (self.ty.count(), 1);
        while let Some(inner) = loops.pop_if(|inner| inner.stride == run || count > max) {
            run += (inner.extent - 1) * inner.stride;
            count /= inner.extent;
        }
        (loops, run)
    }

    fn ranges_within(&self, max: u64) -> impl Iterator<Item = Range<u64>> + '_ {
        let (loops, run) = self.runs(max);
        let mut ranges = starts(loops)
            .map(move |start| self.bytes_of(start, run))
            .filter(|range| !range.is_empty())
            .peekable();
        std::iter::from_fn(move || {
            let mut range = ranges.next()?;
            while let Some(next) = ranges.next_if(|next| next.start <= range.end) {
                range.end = next.end;
            }
            Some(range)
        })
    }
}

impl Loop {
    const ONCE: Self = Self {
        extent: 1,
        stride: 0,
    };
}

/// The offset in elements of each iteration of the nested `loops`, in order.
fn starts(loops: Vec<Loop>) -> impl Iterator<Item = u64> {
    let count = loops.iter().map(|each| each.extent).product();
    (0..count).map(move |mut index| {
        let mut start = 0;
        for each in loops.iter().rev() {
            start += index % each.extent * each.stride;
            index /= each.extent;
        }
        start
    })
}

fn dense_strides(shape: &[u64]) -> Vec<u64> {
    let mut strides = vec![1; shape.len()];
    for d in (1..shape.len()).rev() {
        strides[d - 1] = strides[d] * shape[d].max(1);
    }
    strides
}
