//! `linalg.softmax`.

use crate::ops::prelude::*;
use crate::tensor::{distinct, strides_of};

pub(super) fn evaluate<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<Tensor<'a>> {
    let input = frame.operand(op, 0)?;
    let dimension = dimension(op, "dimension", input.shape().len())?;
    let (length, stride) = (
        input.shape()[dimension],
        strides_of(input.shape())[dimension],
    );
    let (context, scalar, shape) = (
        frame.context.clone(),
        input.scalar(),
        input.shape().to_vec(),
    );
    let arithmetic = context.arithmetic(scalar.format()?);
    let softmax = frame.context.lazy(scalar, shape, move |indices| {
        let along: Vec<usize> = indices
            .iter()
            .map(|index| index / stride % length)
            .collect();
        let starts = indices
            .iter()
            .zip(&along)
            .map(|(index, at)| index - at * stride);
        let (starts, rows) = distinct(&starts.collect::<Vec<_>>());
        let mut lanes: Vec<usize> = (0..indices.len()).collect();
        lanes.sort_by_key(|&lane| rows[lane]);
        let _memory = context.reserve(length)?;
        let mut results = vec![Real::UNKNOWN; indices.len()];
        for (lanes, start) in lanes.chunk_by(|&a, &b| rows[a] == rows[b]).zip(starts) {
            context.spend(4 * length)?;
            let elements: Vec<usize> = (0..length).map(|at| start + at * stride).collect();
            let terms = input.at(&elements)?;
            let mut row = terms.reals()?.to_vec();
            arithmetic.softmax(&mut row);
            lanes
                .iter()
                .for_each(|&lane| results[lane] = row[along[lane]]);
            if let Some(observer) = context.observer {
                observer.reduced(op, &elements, Some(&terms), Some(&row.into()));
            }
        }
        Ok(Lanes::from(results))
    })?;
    softmax.cached_in_blocks_of(length * stride)
}
