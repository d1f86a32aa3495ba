//! Where a tensor that the IR names is, once the values of its indices are known.

use std::ops::Range;

use halscope_analysis::{Span, Tensor, Tensors, join_spans};
use halscope_tensor::{ShapedType, View};
use serde::Serialize;

use crate::Values;

/// A gather or scatter with more indices than this has its tensor taken whole.
const MAX_INDICES: u64 = 1 << 16;

/// A tensor of a dispatch, or those of its rows that the dispatch touches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    /// The index of the binding that it lies in.
    pub binding: usize,
    /// The buffer's id.
    pub buffer: u64,
    /// The whole tensor, in that buffer.
    pub view: View,
    /// The rows that a gather's or a scatter's indices name, if it is only those.
    pub rows: Option<Rows>,
}

/// Some slices of a tensor. They are stacked along a new first dimension.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Rows {
    /// The whole tensor's shape.
    pub of: Vec<u64>,
    /// The first of the dimensions that are indexed.
    pub dimension: usize,
    /// Each row's coordinates along those dimensions, in ascending order. There is at least one.
    pub indices: Vec<Vec<u64>>,
}

/// An operand, as it was before its dispatch ran.
#[derive(Clone, Debug)]
pub struct Read {
    /// Where it is.
    pub region: Region,
    /// Its type.
    pub ty: ShapedType,
    /// Its elements, in row-major order.
    pub values: Values,
}

impl Region {
    pub(crate) fn whole(tensor: &Tensor) -> Self {
        Self {
            binding: tensor.binding,
            buffer: tensor.buffer,
            view: tensor.view.clone(),
            rows: None,
        }
    }

    /// The tensor that names the rows of `tensor`, if there is one and rows can be taken apart.
    pub(crate) fn indices_of(tensor: &Tensor, all: &Tensors) -> Option<Self> {
        let (rows, ty) = (tensor.rows.as_ref()?, tensor.view.ty());
        let indices = all.reads.get(rows.indices)?;
        let row_count: u64 = ty.shape().get(rows.dimensions.clone())?.iter().product();
        let row_bits = ty.count().checked_div(row_count)? * u64::from(ty.dtype().bits());
        let can_be_cut = tensor.view.tiling().is_none() && row_bits.is_multiple_of(8);
        (can_be_cut && indices.view.ty().count() <= MAX_INDICES).then(|| Self::whole(indices))
    }

    /// The rows of `tensor` that its indices name, if those are among `known`. It is the whole
    /// tensor if they name every row or none, or if one is out of range.
    pub(crate) fn rows_of(tensor: &Tensor, all: &Tensors, known: &[Read]) -> Self {
        let rows = || {
            let (rows, of) = (tensor.rows.as_ref()?, tensor.view.ty().shape());
            let wanted = Self::indices_of(tensor, all)?;
            let values = &known.iter().find(|read| read.region == wanted)?.values;
            let indices = rows.coordinates(&tensor.view, values)?;
            let row_count = of[rows.dimensions.clone()].iter().product();
            (1..row_count)
                .contains(&(indices.len() as u64))
                .then(|| Rows {
                    of: of.to_vec(),
                    dimension: rows.dimensions.start,
                    indices,
                })
        };
        Self {
            rows: rows(),
            ..Self::whole(tensor)
        }
    }

    /// The type of its elements taken together.
    pub fn ty(&self) -> ShapedType {
        let whole = self.view.ty();
        let Some(rows) = &self.rows else {
            return whole.clone();
        };
        let mut shape = whole.shape().to_vec();
        shape.drain(rows.dimension..rows.dimension + rows.indices[0].len());
        shape.insert(0, rows.indices.len() as u64);
        ShapedType::new(shape, whole.dtype()).expect("it is less than the whole")
    }

    /// The range from its first byte to its last.
    pub fn hull(&self) -> Span {
        let views = self.views();
        let (first, last) = (&views[0], &views[views.len() - 1]);
        Span::between(self.buffer, first.hull().start, last.hull().end)
    }

    /// The hull of each run of neighbouring rows, or else of the whole tensor.
    pub(crate) fn hulls(&self) -> Vec<Span> {
        joined_spans(self.buffer, self.views().iter().map(View::hull), 0)
    }

    /// The byte of the buffer that holds the element at `index` in row-major order.
    pub(crate) fn offset_of(&self, index: u64) -> u64 {
        let views = self.views();
        let each = views[0].ty().count();
        views[(index / each) as usize].offset_of(index % each)
    }

    /// Turns an element's index in this region into its index in the whole tensor.
    pub fn index_in_whole(&self, index: u64) -> u64 {
        let Some(rows) = &self.rows else {
            return index;
        };
        let mut coordinates = self.ty().coordinates(index);
        let row = &rows.indices[coordinates.remove(0) as usize];
        coordinates.splice(rows.dimension..rows.dimension, row.iter().copied());
        (self.view.ty().index(&coordinates)).expect("the indices are in range")
    }

    /// Turns an element's index in the whole tensor into its index in this region, if it is here.
    pub fn index_in_rows(&self, index: u64) -> Option<u64> {
        let Some(rows) = &self.rows else {
            return Some(index);
        };
        let mut coordinates = self.view.ty().coordinates(index);
        let row = Vec::from_iter(
            coordinates.drain(rows.dimension..rows.dimension + rows.indices[0].len()),
        );
        coordinates.insert(0, rows.indices.binary_search(&row).ok()? as u64);
        self.ty().index(&coordinates)
    }

    /// Each row, or else the whole tensor.
    pub(crate) fn views(&self) -> Vec<View> {
        let Some(rows) = &self.rows else {
            return vec![self.view.clone()];
        };
        let (rank, steps) = (rows.of.len(), vec![1; rows.of.len()]);
        let row = |coordinates: &Vec<u64>| {
            let (mut offsets, mut sizes) = (vec![0; rank], rows.of.clone());
            for (dimension, &coordinate) in (rows.dimension..).zip(coordinates) {
                (offsets[dimension], sizes[dimension]) = (coordinate, 1);
            }
            (self.view.slice(&offsets, &sizes, &steps)).expect("the indices are in range")
        };
        rows.indices.iter().map(row).collect()
    }
}

/// Ranges of one buffer as spans in ascending order. Those at most `max_gap` bytes apart are joined.
pub(crate) fn joined_spans(
    buffer: u64,
    ranges: impl Iterator<Item = Range<u64>>,
    max_gap: u64,
) -> Vec<Span> {
    let ranges = ranges.filter(|range| !range.is_empty());
    let mut spans =
        Vec::from_iter(ranges.map(|range| Span::between(buffer, range.start, range.end)));
    join_spans(&mut spans, max_gap);
    spans
}
