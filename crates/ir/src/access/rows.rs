//! Which rows of a large tensor a tensor of indices names.
//!
//! A kernel seldom takes an index as it is: it narrows it, wraps a negative one around, or clamps
//! it. So the arithmetic between an element and the row is kept as a formula. The formula is
//! applied to every element of the indices, so no indexing map has to be followed to see which are
//! read.

use std::collections::HashMap;
use std::ops::Range;

use halscope_tensor::{DType, View};

use super::need::{GATHER, MAX_CHAIN, SCATTER, only_reshapes};
use crate::integer::{IntegerOp, Integers, passed_through, wrap};
use crate::{Op, Value};

/// The most ranges of one row. A row with more has its gaps closed.
const MAX_RANGES_OF_ROW: usize = 256;

/// The most rows that are listed. Beyond that, saving the whole tensor costs little more.
const MAX_ROWS: u64 = 1 << 20;

/// The slices of a tensor that another of the dispatch's tensors names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Rows {
    /// Which of the dispatch's accesses is the read of the indices.
    pub indices: usize,
    /// The dimensions that are indexed. A row is named by one index for each, side by side.
    pub dimensions: Range<usize>,
    /// How many consecutive rows, along the first of those dimensions, start at each named one.
    run: u64,
    index_bits: u32,
    formula: Vec<Step>,
}

/// A value of a formula, whose last step is its result.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Step {
    Element,
    Known(i64),
    /// An arm of a selection that cannot be traced to the element, as in ONNX's handling of
    /// negative indices. The row is still known wherever the other arm is taken.
    Unknown,
    /// A selection, by the positions of the steps that give its condition and its two arms.
    Selected([usize; 3]),
    /// An operation, and the positions of the steps that give its operands.
    Computed(IntegerOp, Vec<usize>),
}

impl Rows {
    /// The coordinates along [`dimensions`](Self::dimensions) of the rows that are named, in order
    /// and each once. `indices` are the elements of that tensor, as [`View::gather`] gives them.
    ///
    /// None if any row may be touched: an index leaves `tensor` or does not decide its row, or
    /// there are too many.
    pub fn coordinates(&self, tensor: &View, indices: &[u8]) -> Option<Vec<Vec<u64>>> {
        let extents = tensor.ty().shape().get(self.dimensions.clone())?;
        let size = self.index_bits as usize / 8;
        let count = (indices.len() / (size * extents.len())) as u64;
        if count.checked_mul(self.run)? > MAX_ROWS {
            return None;
        }
        let mut starts = Vec::new();
        for tuple in indices.chunks_exact(size * extents.len()) {
            let coordinates = tuple
                .chunks_exact(size)
                .zip(extents)
                .map(|(bytes, &extent)| {
                    let element =
                        (bytes.iter().rev()).fold(0, |high, &low| high << 8 | i64::from(low));
                    let row = u64::try_from(self.row(wrap(element, self.index_bits))?).ok()?;
                    (row.checked_add(self.run)? <= extent).then_some(row)
                });
            starts.push(coordinates.collect::<Option<Vec<u64>>>()?);
        }
        let rows = starts.into_iter().flat_map(|start| {
            (0..self.run).map(move |step| [&[start[0] + step], &start[1..]].concat())
        });
        let mut rows: Vec<Vec<u64>> = rows.collect();
        rows.sort_unstable();
        rows.dedup();
        Some(rows)
    }

    /// The part of `tensor` at each of the [`coordinates`](Self::coordinates), in the same rank.
    /// `tensor` is the view of the access, which may have been shifted.
    pub fn views(&self, tensor: &View, indices: &[u8]) -> Option<Vec<View>> {
        let mut sizes = tensor.ty().shape().to_vec();
        sizes.get_mut(self.dimensions.clone())?.fill(1);
        let (mut offsets, steps) = (vec![0; sizes.len()], vec![1; sizes.len()]);
        let rows = self.coordinates(tensor, indices)?.into_iter().map(|row| {
            offsets[self.dimensions.clone()].copy_from_slice(&row);
            tensor.slice(&offsets, &sizes, &steps).ok()
        });
        rows.collect()
    }

    /// Ascending ranges of bytes that do not touch, and that cover the [`views`](Self::views).
    pub fn ranges(&self, tensor: &View, indices: &[u8]) -> Option<Vec<Range<u64>>> {
        let mut ranges: Vec<Range<u64>> = (self.views(tensor, indices)?.iter())
            .flat_map(|row| row.merged_ranges(MAX_RANGES_OF_ROW))
            .collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Some(ranges)
    }

    fn row(&self, element: i64) -> Option<i64> {
        let mut values: Vec<Option<i64>> = Vec::with_capacity(self.formula.len());
        for step in &self.formula {
            values.push(match step {
                Step::Element => Some(element),
                Step::Known(value) => Some(*value),
                Step::Unknown => None,
                &Step::Selected([condition, yes, no]) => {
                    values[condition].and_then(|set| values[if set != 0 { yes } else { no }])
                }
                Step::Computed(operation, steps) => {
                    let operands: Option<Vec<i64>> = steps.iter().map(|&at| values[at]).collect();
                    operands.and_then(|operands| operation.apply(&operands))
                }
            });
        }
        values.pop()?
    }
}

/// Finds the rows of the operations of one dispatch.
#[derive(Clone, Copy)]
pub(super) struct RowFinder<'a> {
    pub(super) integers: &'a Integers,
    /// For each value that is a whole loaded tensor, its place among the accesses and its type.
    pub(super) loads: &'a HashMap<usize, (usize, DType)>,
}

impl RowFinder<'_> {
    /// The rows of its operand at `position` that `op` touches.
    pub(super) fn of_operand(self, op: Op, position: usize) -> Option<Rows> {
        let last = op.operands().len() - 1;
        match (op.name(), position) {
            ("tensor.extract", 0) => (op.operands().skip(1).enumerate())
                .find_map(|(dimension, index)| self.of_offset(index, dimension, 1)),
            (GATHER, 0) => self.of_gather_or_scatter(op, op.operand(0)?, op.operand(last)?),
            (SCATTER, _) if position == last => {
                self.of_gather_or_scatter(op, op.operand(last)?, op.operand(0)?)
            }
            _ => None,
        }
    }

    /// `run` rows along `dimension`, from the scalar `offset` on.
    pub(super) fn of_offset(self, offset: Value, dimension: usize, run: u64) -> Option<Rows> {
        let mut tracer = Tracer::new(self);
        let last = tracer.scalar(offset)?;
        tracer.finish(last, dimension..dimension + 1, run)
    }

    /// The rows of `whole` that a gather or a scatter moves to or from `slices`.
    fn of_gather_or_scatter(self, op: Op, whole: Value, slices: Value) -> Option<Rows> {
        let rank = |value: Value| Some(value.ty().as_tensor()?.shape.len());
        let (indices, map) = (
            op.operand(1)?,
            op.attribute("dimension_map")?.as_integers()?,
        );
        let depth = map.len();
        let batch_rank = rank(slices)?.checked_sub(rank(whole)?.checked_sub(depth)?)?;
        let tuples_fit = match indices.ty().as_tensor()?.shape.get(batch_rank..)? {
            [] => depth == 1,
            &[Some(extent)] => extent == depth as u64 && depth > 0,
            _ => false,
        };
        // IREE's back ends disagree on what any other map means.
        if !tuples_fit || !map.into_iter().eq(0..depth as i64) {
            return None;
        }
        let mut tracer = Tracer::new(self);
        let last = tracer.element(indices)?;
        if depth > 1 && !tracer.keeps_order {
            return None;
        }
        tracer.finish(last, 0..depth, 1)
    }
}

/// Follows an index back to one element of a loaded tensor.
struct Tracer<'a> {
    finder: RowFinder<'a>,
    formula: Vec<Step>,
    step_of: HashMap<usize, usize>,
    visits: usize,
    source: Option<(usize, DType)>,
    /// Whether each index comes from the element in the same place.
    keeps_order: bool,
}

impl<'a> Tracer<'a> {
    fn new(finder: RowFinder<'a>) -> Self {
        Self {
            finder,
            formula: Vec::new(),
            step_of: HashMap::new(),
            visits: 0,
            source: None,
            keeps_order: true,
        }
    }

    fn finish(mut self, last: usize, dimensions: Range<usize>, run: u64) -> Option<Rows> {
        let (indices, dtype) = self.source?;
        self.formula.truncate(last + 1);
        (!dtype.is_float() && !dtype.is_packed()).then_some(Rows {
            indices,
            dimensions,
            run,
            index_bits: dtype.bits(),
            formula: self.formula,
        })
    }

    fn push(&mut self, step: Step) -> usize {
        self.formula.push(step);
        self.formula.len() - 1
    }

    /// Counts a step backwards. None once there have been too many.
    fn visit(&mut self) -> Option<()> {
        self.visits += 1;
        (self.visits <= MAX_CHAIN).then_some(())
    }

    /// The step that gives the scalar `value`.
    fn scalar(&mut self, value: Value) -> Option<usize> {
        if let Some(&step) = self.step_of.get(&value.index()) {
            return Some(step);
        }
        self.visit()?;
        let step = if let Some(known) = self.finder.integers.get(value) {
            self.push(Step::Known(known))
        } else if let Some(operand) = passed_through(value) {
            self.scalar(operand)?
        } else if let Some(block) = value.block() {
            self.argument(block.owner(), value.position())?
        } else {
            self.result(value.producer()?)?
        };
        self.step_of.insert(value.index(), step);
        Some(step)
    }

    fn argument(&mut self, generic: Op, position: usize) -> Option<usize> {
        let is_input = position + generic.results().len() < generic.operands().len();
        if generic.name() != "linalg.generic" || !is_input {
            return None;
        }
        self.element(generic.operand(position)?)
    }

    fn result(&mut self, op: Op) -> Option<usize> {
        if op.name() == "tensor.extract" {
            self.keeps_order = false;
            return self.element(op.operand(0)?);
        }
        let operation = IntegerOp::of(op)?;
        if op.name() == "arith.select" {
            let condition = self.scalar(op.operand(0)?)?;
            let [yes, no] = [op.operand(1)?, op.operand(2)?]
                .map(|arm| self.scalar(arm).unwrap_or_else(|| self.push(Step::Unknown)));
            return Some(self.push(Step::Selected([condition, yes, no])));
        }
        let steps: Option<_> = op.operands().map(|operand| self.scalar(operand)).collect();
        Some(self.push(Step::Computed(operation, steps?)))
    }

    /// The step that gives any one element of `tensor`.
    fn element(&mut self, tensor: Value) -> Option<usize> {
        self.visit()?;
        // A formula has one input. A second read, even of the same tensor, may be of another
        // element.
        if self.source.is_some() {
            return None;
        }
        if let Some(&source) = self.finder.loads.get(&tensor.index()) {
            self.source = Some(source);
            return Some(self.push(Step::Element));
        }
        let op = tensor.producer()?;
        if only_reshapes(op) {
            return self.element(op.operand(0)?);
        }
        if op.name() != "linalg.generic" {
            return None;
        }
        let maps = op.indexing_maps()?;
        let out = (maps.len() + tensor.position()).checked_sub(op.results().len())?;
        if !maps[out].is_projected_permutation() {
            return None;
        }
        self.keeps_order &= maps.iter().all(|map| map.is_identity());
        self.scalar(op.body(0)?.terminator()?.operand(tensor.position())?)
    }
}
