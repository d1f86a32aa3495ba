//! The structured operations of `linalg`: a nest of loops around a scalar region.
//!
//! Running the loops as written would be slow, and would bound the errors of one order of summing
//! where the compiler may take any. So each result is taken apart into what it is:
//!
//! - elementwise, if no loop is left once an element's coordinates are fixed;
//! - a reduction, if the region combines a term with the running value in a way that may be
//!   reordered (`reduce`), and a matrix product, if that is a sum of products (`product`);
//! - anything else, such as a search for the largest element's index, which runs in order.

mod matrix;
mod nest;
mod product;
mod reduce;
mod softmax;
mod walk;

use std::sync::Arc;

use halscope_ir::Op;

use crate::frame::{Frame, Item};
use crate::tensor::ElementSource;
use crate::{Lanes, Result, Unchecked};
use nest::{Nest, Output};

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    match op.name() {
        // The loops have defined it already.
        "linalg.index" => op.results().map(|result| frame.get(result)).collect(),
        "linalg.softmax" => Ok(vec![softmax::evaluate(frame, op)?.into()]),
        _ => structured(frame, op),
    }
}

fn structured<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let nest = Arc::new(Nest::new(frame, op)?);
    let tensor = |result: halscope_ir::Value<'a>| {
        let output = Output::new(&nest, result.position())?;
        let (scalar, shape) = (output.initial.scalar(), output.initial.shape().to_vec());
        if output.terms != 1 || !output.inner.is_empty() {
            return Ok(reduce::tensor(output)?.cached()?.into());
        }
        let subgraph = nest.subgraph(&[nest.yielded[output.position]]);
        let is_costly = !subgraph.is_empty() && is_used_again(result);
        let tensor = frame
            .context
            .tensor(scalar, shape, Elementwise { output, subgraph })?;
        Ok(if is_costly { tensor.cached()? } else { tensor }.into())
    };
    op.results().map(tensor).collect()
}

/// Whether an element may be asked for more than once.
fn is_used_again(result: halscope_ir::Value) -> bool {
    let is_broadcast = |(user, position): (Op, usize)| {
        let maps = user
            .attribute("indexing_maps")
            .and_then(|maps| maps.as_array());
        let map = maps.and_then(|maps| maps.get(position)?.as_affine_map());
        map.is_some_and(|map| map.results.len() < map.dimensions)
    };
    result.uses().len() > 1 || result.uses().any(is_broadcast)
}

struct Elementwise<'a> {
    output: Output<'a>,
    subgraph: nest::Subgraph<'a>,
}

impl ElementSource for Elementwise<'_> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        let points = self.output.points(indices, 0..1);
        let mut values = self.output.nest.run(&self.subgraph, &points, &[])?;
        values
            .pop()
            .map(Arc::unwrap_or_clone)
            .ok_or(Unchecked::Mismatch)
    }
}
