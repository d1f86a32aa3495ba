//! Operations that work along one dimension, on each line of a tensor alone.
//!
//! An element depends on its whole line, and is asked for apart from its neighbours. So lines are
//! computed when first needed, many at a time, and kept for all of the operation's results.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::places::count_of;
use super::prelude::*;

/// Lines are computed in batches of about so many elements.
const BATCH: usize = 1 << 14;

/// The elements that are kept before all are forgotten.
const KEPT: usize = 1 << 22;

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
            stride: count_of(&shape[axis + 1..]),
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

/// For each line the batch that holds it, and as which of its lines.
type Kept = HashMap<usize, (Arc<Vec<Lanes>>, usize)>;

/// Results that are like `outputs`, each of which comes with the length of its lines. `compute`
/// gives each result's elements in some lines, one line after another.
pub(super) fn by_lines<'a>(
    frame: &Frame<'a>,
    op: Op<'a>,
    input: Lines,
    outputs: Vec<(Tensor<'a>, usize)>,
    compute: impl Fn(&[usize]) -> Result<Vec<Lanes>> + Send + Sync + 'a,
) -> Result<Vec<Item<'a>>> {
    let lengths = outputs.iter().map(|output| output.1);
    let size = lengths.fold(input.length, usize::saturating_add).max(1);
    let held = outputs
        .iter()
        .map(|output| output.0.count())
        .fold(0, usize::saturating_add);
    let memory = frame
        .context
        .reserve(size.saturating_mul(4).saturating_add(held.min(KEPT)))?;
    let shared = Arc::new((compute, Mutex::new(Kept::new()), memory));
    let results = outputs
        .into_iter()
        .enumerate()
        .map(|(result, (like, length))| {
            let (shared, scalar, context) = (shared.clone(), like.scalar(), frame.context.clone());
            let tensor = frame.context.lazy(scalar, like.shape(), move |indices| {
                let (compute, kept, _) = &*shared;
                let kept = || kept.lock().unwrap_or_else(PoisonError::into_inner);
                let places = indices
                    .iter()
                    .map(|&index| input.with_length(length).place(index));
                let mut wanted = Vec::from_iter(places.zip(0..));
                wanted.sort_unstable();
                let wanted = Vec::from_iter(wanted.chunk_by(|a, b| a.0.0 == b.0.0));
                let mut elements = Lanes::unknown(scalar, indices.len());
                for batch in wanted.chunks(BATCH.div_ceil(size)) {
                    let lines = batch.iter().map(|line| line[0].0.0);
                    let mut found = Kept::new();
                    let mut missing = Vec::new();
                    for line in lines {
                        match kept().get(&line) {
                            Some(held) => drop(found.insert(line, held.clone())),
                            None => missing.push(line),
                        }
                    }
                    if !missing.is_empty() {
                        context.spend(missing.len() * size)?;
                        let computed = Arc::new(compute(&missing)?);
                        let mut kept = kept();
                        if kept.len() * (size + 4) > KEPT {
                            kept.clear();
                        }
                        for (slot, line) in missing.into_iter().enumerate() {
                            found.insert(line, (computed.clone(), slot));
                            kept.insert(line, (computed.clone(), slot));
                        }
                    }
                    for line in batch {
                        let (computed, slot) = &found[&line[0].0.0];
                        let each = line
                            .iter()
                            .map(|&((_, at), lane)| (slot * length + at, lane));
                        let (from, to): (Vec<usize>, Vec<usize>) = each.unzip();
                        elements.put(&to, &computed.get(result).verified(op)?.take(&from))?;
                    }
                }
                Ok(elements)
            })?;
            Ok(tensor.into())
        });
    results.collect()
}
