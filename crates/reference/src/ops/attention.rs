//! `attention` and `online_attention`: their operands, and the scores of one query.
//!
//! The operation leaves its roundings open, so the bounds follow what IREE's kernels do. They scale
//! the query in its own type, work in `f32` and in base 2, and round the weights to the values'
//! type.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::f64::consts::LOG2_E;

use halscope_ir::AffineExpr;
use halscope_tensor::DType;

use super::places::{locate, saturating_count};
use super::prelude::*;
use super::weights::{Precision, Weights};

/// The positions of the operands that every attention has. A mask and the outputs follow.
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;
const SCALE: usize = 3;

/// A tensor, and the loop that runs along each of its dimensions.
#[derive(Clone)]
struct Operand<'a> {
    tensor: Tensor<'a>,
    loops: Vec<usize>,
}

impl Operand<'_> {
    fn index(&self, counters: &[usize]) -> usize {
        let dimensions = self.loops.iter().zip(self.tensor.shape());
        dimensions.fold(0, |index, (&d, &extent)| index * extent + counters[d])
    }

    fn real(&self, counters: &[usize]) -> Result<Real> {
        Ok(self.tensor.at(&[self.index(counters)])?.reals()?[0])
    }
}

/// The results of `online_attention`. Plain attention has only the first.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Values,
    Maximum,
    Sum,
}

struct Attention<'a> {
    op: Op<'a>,
    context: Arc<Context<'a>>,
    inputs: [Operand<'a>; 3],
    mask: Option<Operand<'a>>,
    /// One for each [`Part`].
    outputs: Vec<Operand<'a>>,
    extents: Vec<usize>,
    /// The loops over the keys.
    keys: Vec<usize>,
    /// The loops that the product of a query and a key sums over.
    depth: Vec<usize>,
    scale: Real,
    /// What a natural logarithm is multiplied by in the maximum of `online_attention`.
    base: f64,
    precision: Precision,
    region: Region<'a>,
}

pub(super) fn evaluate<'a>(frame: &mut Frame<'a>, op: Op<'a>) -> Result<Vec<Item<'a>>> {
    let attention = Arc::new(Attention::of(frame, op)?);
    let parts = [Part::Values, Part::Maximum, Part::Sum].into_iter();
    let results = parts.zip(&attention.outputs).map(|(part, output)| {
        let (attention, like) = (attention.clone(), &output.tensor);
        let elements = move |indices: &[usize]| attention.elements(part, indices);
        let tensor = frame.context.lazy(like.scalar(), like.shape(), elements)?;
        Ok(tensor.cached()?.into())
    });
    results.collect()
}

/// The operands that are tensors, which are all but the scale, and the extent of each loop.
fn operands_of<'a>(frame: &Frame<'a>, op: Op<'a>) -> Result<(Vec<Operand<'a>>, Vec<usize>)> {
    let maps = op.indexing_maps().or_malformed(op)?;
    (maps.len() == op.operands().len()).or_malformed(op)?;
    let (mut operands, mut extents) = (Vec::new(), BTreeMap::new());
    for (position, map) in maps.iter().enumerate().filter(|map| map.0 != SCALE) {
        let tensor = frame.operand(op, position)?;
        if !map.is_projected_permutation() {
            return Err(Unchecked::form(op, "with other maps than permutations"));
        }
        let loops = Vec::from_iter(map.results.iter().filter_map(|result| match result {
            AffineExpr::Input(d) => Some(*d),
            _ => None,
        }));
        (loops.len() == tensor.shape().len()).or_malformed(op)?;
        for (&d, &extent) in loops.iter().zip(tensor.shape()) {
            (*extents.entry(d).or_insert(extent) == extent).or_malformed(op)?;
        }
        operands.push(Operand { tensor, loops });
    }
    extents
        .keys()
        .copied()
        .eq(0..extents.len())
        .or_malformed(op)?;
    Ok((operands, extents.into_values().collect()))
}

impl<'a> Attention<'a> {
    fn of(frame: &Frame<'a>, op: Op<'a>) -> Result<Self> {
        let (mut operands, extents) = operands_of(frame, op)?;
        let output_count = if op.name().ends_with(".attention") {
            1
        } else {
            3
        };
        let input_count = operands
            .len()
            .checked_sub(output_count)
            .filter(|n| (3..=4).contains(n));
        let outputs = operands.split_off(input_count.or_malformed(op)?);
        let mask = operands.get(3).cloned();
        let inputs = operands.first_chunk::<3>().or_malformed(op)?.clone();
        let reduced = (0..extents.len()).filter(|d| !outputs[0].loops.contains(d));
        let (keys, depth) = reduced.partition(|d| inputs[VALUE].loops.contains(d));

        let format = |operand: &Operand| operand.tensor.scalar().format();
        let scale = op.operand(SCALE).or_malformed(op)?;
        let output = format(&outputs[0])?;
        let wide = if outputs.len() > 1 {
            output
        } else {
            Format::of(DType::F32).or_malformed(op)?
        };
        let precision = Precision {
            wide: frame.context.arithmetic(wide),
            query: frame.context.arithmetic(format(&inputs[QUERY])?),
            output: frame.context.arithmetic(output),
            value: format(&inputs[VALUE])?,
            scale: Scalar::of(scale.ty())?.format()?,
            allows_tf32: frame.context.options.allowances.tf32,
        };
        let config = op.attribute("decomposition_config");
        let is_natural = config.and_then(|config| config.get("use_exp2")?.as_integer()) == Some(0);
        Ok(Self {
            op,
            context: frame.context.clone(),
            extents,
            scale: frame.scalars(scale)?.reals()?[0],
            base: if is_natural { 1.0 } else { LOG2_E },
            region: frame.body(op)?,
            inputs,
            mask,
            outputs,
            keys,
            depth,
            precision,
        })
    }

    /// The operand's elements while `loops` run, and the other counters stay as they are.
    fn along(&self, operand: &Operand, loops: &[usize], counters: &[usize]) -> Result<Lanes> {
        let shape = Vec::from_iter(loops.iter().map(|&d| self.extents[d]));
        let _memory = self.context.reserve(saturating_count(&shape))?;
        self.context.spend(saturating_count(&shape))?;
        let mut indices = vec![operand.index(counters)];
        for (&d, extent) in loops.iter().zip(shape) {
            let axis = operand.loops.iter().position(|&each| each == d);
            let stride = axis.map_or(0, |axis| {
                saturating_count(&operand.tensor.shape()[axis + 1..])
            });
            let steps = |start: usize| (0..extent).map(move |step| start + step * stride);
            indices = indices.into_iter().flat_map(steps).collect();
        }
        operand.tensor.at(&indices)
    }

    fn elements(&self, part: Part, indices: &[usize]) -> Result<Lanes> {
        let output = &self.outputs[part as usize];
        // The elements of one query share their weights. A query is told by where it starts in each
        // operand that the weights depend on. The keys come first, so queries that share their keys
        // are neighbours, and the keys and values are read once for all of them.
        let mut queries = BTreeMap::<_, Vec<_>>::new();
        let mut coordinates = vec![0; output.loops.len()];
        for (lane, &index) in indices.iter().enumerate() {
            locate(index, output.tensor.shape(), &mut coordinates);
            let mut counters = vec![0; self.extents.len()];
            (output.loops.iter().zip(&coordinates)).for_each(|(&d, &c)| counters[d] = c);
            let scored = [KEY, QUERY].map(|input| &self.inputs[input]).into_iter();
            let others = self.mask.iter().chain(&self.outputs[1..]);
            let query = Vec::from_iter(scored.chain(others).map(|each| each.index(&counters)));
            queries.entry(query).or_default().push((lane, counters));
        }

        let mut results = vec![Real::UNKNOWN; indices.len()];
        let (mut keys, mut columns) = (None, HashMap::new());
        for (query, elements) in queries {
            let (first_key, counters) = (query[0], &elements[0].1);
            let held = match keys.take() {
                Some((index, held)) if index == first_key => held,
                _ => {
                    columns.clear();
                    self.along(
                        &self.inputs[KEY],
                        &[&self.keys[..], &self.depth].concat(),
                        counters,
                    )?
                }
            };
            let weights = self.weights(held.reals()?, counters)?;
            keys = Some((first_key, held));
            for (lane, counters) in &elements {
                self.context.spend(weights.count())?;
                let _memory = self
                    .context
                    .reserve(columns.len().saturating_mul(weights.count()))?;
                let values = &self.inputs[VALUE];
                let column = match columns.entry(values.index(counters)) {
                    Entry::Occupied(column) => column.into_mut(),
                    Entry::Vacant(gap) => gap.insert(self.along(values, &self.keys, counters)?),
                };
                results[*lane] = match part {
                    _ if self.outputs.len() == 1 => weights.mean(column.reals()?),
                    Part::Values => weights.sum(column.reals()?, output.real(counters)?),
                    Part::Sum => weights.total(output.real(counters)?),
                    Part::Maximum => weights.maximum(self.base),
                };
            }
        }
        let results = Lanes::Real(results);
        if let Some(observer) = self.context.observer {
            observer.reduced(self.op, indices, None, Some(&results));
        }
        Ok(results)
    }

    /// What the region makes of the scores, given the counter of each loop.
    fn modified(&self, scores: Lanes, loops: &[Lanes]) -> Result<Arc<Lanes>> {
        let (block, mut frame) = (self.region.block, self.region.frame(scores.len()));
        frame.set(block.argument(0).or_malformed(self.op)?, scores.into());
        for op in block.ops() {
            match op.name() {
                "iree_linalg_ext.yield" => return frame.scalars(op.operand(0).or_malformed(op)?),
                "iree_linalg_ext.index" => {
                    let counter = loops[dimension(op, "dim", loops.len())?].clone();
                    frame.set(op.result(0).or_malformed(op)?, counter.into());
                }
                _ => frame.step(op)?,
            }
        }
        Err(Unchecked::malformed(self.op))
    }

    fn weights(&self, keys: &[Real], counters: &[usize]) -> Result<Weights> {
        let shape = Vec::from_iter(self.keys.iter().map(|&d| self.extents[d]));
        let count = saturating_count(&shape);
        let _memory = self.context.reserve(count.saturating_mul(4))?;
        self.context.spend(keys.len().max(count))?;
        let query = self.along(&self.inputs[QUERY], &self.depth, counters)?;
        let query = self.precision.scaled(query.reals()?, self.scale);
        let score = |key: usize| self.precision.score(&query, &keys[key * query.len()..]);
        let scores = Lanes::Real((0..count).map(score).collect());

        let fixed = |&counter: &usize| Lanes::Int(vec![Int::exact(counter as i64); count]);
        let mut loops = Vec::from_iter(counters.iter().map(fixed));
        let running = super::places::counters(&Vec::from_iter(0..count), &shape);
        (self.keys.iter().zip(running)).for_each(|(&d, lanes)| loops[d] = lanes);
        let mut scores = self.modified(scores, &loops)?.reals()?.to_vec();

        if let Some(mask) = &self.mask {
            let mask = self.along(mask, &self.keys, counters)?;
            for (key, score) in scores.iter_mut().enumerate() {
                let term = match &mask {
                    Lanes::Int(truths) => truths[key].known().map_or(Real::UNKNOWN, |truth| {
                        Real::exact(if truth & 1 == 1 {
                            0.0
                        } else {
                            f64::NEG_INFINITY
                        })
                    }),
                    _ => mask.reals()?[key],
                };
                *score = self.precision.wide.add(*score, term);
            }
        }
        // `online_attention` continues from the maximum of earlier keys, which counts as a last
        // score.
        let earlier = self.outputs.get(Part::Maximum as usize);
        let earlier = earlier.map(|maximum| maximum.real(counters)).transpose()?;
        scores.extend(earlier.map(|maximum| Real {
            value: maximum.value / self.base,
            ..maximum
        }));
        Ok(Weights::of(scores, earlier.is_some(), self.precision))
    }
}
