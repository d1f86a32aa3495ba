//! Operations that work along one dimension, on each line of a tensor alone.
//!
//! An element depends on its whole line, and is asked for apart from its neighbours. So lines are
//! computed when first needed, many at a time, and kept for all of the operation's results.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::places::saturating_count;
use super::prelude::*;
use crate::context::Reservation;

/// Lines are computed in batches of about so many elements.
const BATCH: usize = 1 << 14;

/// The cache is emptied when it holds more elements than this.
const MAX_CACHED: usize = 1 << 22;

/// The lines of a tensor along one dimension, numbered in row-major order.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    pub(super) length: usize,
    stride: usize,
}

impl Lines {
    pub(super) fn along(axis: usize, shape: &[usize]) -> Self {
        Self {
            length: shape[axis],
            stride: saturating_count(&shape[axis + 1..]),
        }
    }

    /// The same lines in a tensor of another extent along them.
    pub(super) fn with_length(self, length: usize) -> Self {
        Self { length, ..self }
    }

    /// The elements of these lines, one line after another.
    pub(super) fn read(self, tensor: &Tensor, lines: &[usize]) -> Result<Lanes> {
        let indices = lines.iter().flat_map(|line| {
            let start = line / self.stride * self.length * self.stride + line % self.stride;
            (0..self.length).map(move |position| start + position * self.stride)
        });
        tensor.at(&Vec::from_iter(indices))
    }

    /// An element's line, and its position in that.
    fn place(self, index: usize) -> (usize, usize) {
        let (outer, inner) = (index / self.stride, index % self.stride);
        (
            outer / self.length * self.stride + inner,
            outer % self.length,
        )
    }
}

/// The shape with another extent along `axis`, or without that dimension.
pub(super) fn resized(shape: &[usize], axis: usize, extent: Option<usize>) -> Vec<usize> {
    [&shape[..axis], extent.as_slice(), &shape[axis + 1..]].concat()
}

/// Each result's elements in some lines, one line after another.
type Batch = Vec<Lanes>;

/// For each line, the batch that holds it and its position among the lines of that batch.
type Slots = HashMap<usize, (Arc<Batch>, usize)>;

/// The lines that the results of one operation share.
struct Cache<'a, F> {
    op: Op<'a>,
    context: Arc<Context<'a>>,
    compute: F,
    /// The elements of one line, in the input and all results together.
    line_size: usize,
    slots: Mutex<Slots>,
    _memory: Reservation,
}

impl<F: Fn(&[usize]) -> Result<Batch>> Cache<'_, F> {
    /// The slots of these lines. Those that are not cached are computed in one batch.
    fn fetch(&self, lines: impl Iterator<Item = usize>) -> Result<Slots> {
        let lock = || self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut found, mut missing) = (Slots::new(), Vec::new());
        for line in lines {
            match lock().get(&line) {
                Some(slot) => drop(found.insert(line, slot.clone())),
                None => missing.push(line),
            }
        }
        if !missing.is_empty() {
            self.context.spend(missing.len() * self.line_size)?;
            let batch = Arc::new((self.compute)(&missing)?);
            let mut slots = lock();
            // A slot itself takes about as much memory as four elements.
            if slots.len() * (self.line_size + 4) > MAX_CACHED {
                slots.clear();
            }
            for (position, line) in missing.into_iter().enumerate() {
                found.insert(line, (batch.clone(), position));
                slots.insert(line, (batch.clone(), position));
            }
        }
        Ok(found)
    }

    /// Some elements of the result with this number, type and lines.
    fn elements(
        &self,
        result: usize,
        scalar: Scalar,
        lines: Lines,
        indices: &[usize],
    ) -> Result<Lanes> {
        let places = indices.iter().map(|&index| lines.place(index));
        let mut wanted = Vec::from_iter(places.zip(0..).map(|((line, at), lane)| (line, at, lane)));
        wanted.sort_unstable();
        let by_line = Vec::from_iter(wanted.chunk_by(|a, b| a.0 == b.0));
        let mut elements = Lanes::unknown(scalar, indices.len());
        for some_lines in by_line.chunks(BATCH.div_ceil(self.line_size)) {
            let slots = self.fetch(some_lines.iter().map(|wanted| wanted[0].0))?;
            for wanted in some_lines {
                let (batch, position) = &slots[&wanted[0].0];
                let moves = wanted
                    .iter()
                    .map(|&(_, at, lane)| (position * lines.length + at, lane));
                let (from, to): (Vec<usize>, Vec<usize>) = moves.unzip();
                elements.put(&to, &batch.get(result).or_malformed(self.op)?.take(&from))?;
            }
        }
        Ok(elements)
    }
}

/// The results of an operation on the lines `input`. Each of `outputs` has the type and shape of a
/// result, and the length of its lines. `compute` gives the batch for some lines.
pub(super) fn by_lines<'a>(
    frame: &Frame<'a>,
    op: Op<'a>,
    input: Lines,
    outputs: Vec<(Tensor<'a>, usize)>,
    compute: impl Fn(&[usize]) -> Result<Batch> + Send + Sync + 'a,
) -> Result<Vec<Item<'a>>> {
    let lengths = outputs.iter().map(|output| output.1);
    let line_size = lengths.fold(input.length, usize::saturating_add).max(1);
    let counts = outputs.iter().map(|output| output.0.count());
    let cached = counts.fold(0, usize::saturating_add).min(MAX_CACHED);
    // Computing a line makes a few copies of it.
    let working = line_size.saturating_mul(4);
    let cache = Arc::new(Cache {
        op,
        context: frame.context.clone(),
        compute,
        line_size,
        slots: Mutex::default(),
        _memory: frame.context.reserve(working.saturating_add(cached))?,
    });
    let result = |(result, (like, length)): (usize, (Tensor<'a>, usize))| {
        let (cache, scalar, lines) = (cache.clone(), like.scalar(), input.with_length(length));
        let elements = move |indices: &[usize]| cache.elements(result, scalar, lines, indices);
        Ok(frame.context.lazy(scalar, like.shape(), elements)?.into())
    };
    outputs.into_iter().enumerate().map(result).collect()
}
