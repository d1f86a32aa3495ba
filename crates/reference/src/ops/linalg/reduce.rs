//! Results whose elements each come from many points of the loops.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use halscope_ir::{Op, Value};

use super::nest::{Output, Subgraph};
use super::product::Product;
use crate::number::Sum;
use crate::tensor::{BLOCK, ElementSource, Tensor, distinct};
use crate::{Lanes, Real, Result, Scalar, Unchecked, ops};

/// The operations whose result does not depend on the order of their terms, but for rounding.
const COMMUTATIVE: [&str; 17] = [
    "arith.addf",
    "arith.mulf",
    "arith.maximumf",
    "arith.minimumf",
    "arith.maxnumf",
    "arith.minnumf",
    "arith.addi",
    "arith.muli",
    "arith.andi",
    "arith.ori",
    "arith.xori",
    "arith.maxsi",
    "arith.minsi",
    "arith.maxui",
    "arith.minui",
    "complex.add",
    "complex.mul",
];

pub(super) fn tensor(output: Output<'_>) -> Result<Tensor<'_>> {
    let (context, initial) = (output.nest.context.clone(), output.initial.clone());
    let (scalar, shape) = (initial.scalar(), initial.shape());
    if output.terms == 0 || initial.count() == 0 {
        return Ok(initial);
    }
    let Some((combiner, term)) = combination(&output) else {
        return context.tensor(scalar, shape, InOrder::new(output)?);
    };
    let reduction = Reduction {
        subgraph: output.nest.subgraph(&[term]),
        output,
        combiner,
        term,
    };
    match Product::of(&reduction) {
        Some(factors) => {
            let product = context.tensor(scalar, shape, Product::new(reduction, factors))?;
            (context.wants_tiles).fetch_or(!product.is_worth_caching(), Relaxed);
            Ok(product)
        }
        None => context.tensor(scalar, shape, reduction),
    }
}

/// The operation that joins a term to the running value, and that term. None unless the order of
/// the terms is free, and a term does not depend on any running value.
fn combination<'a>(output: &Output<'a>) -> Option<(Op<'a>, Value<'a>)> {
    let nest = &output.nest;
    let running = nest
        .region
        .block
        .argument(nest.first_output() + output.position)?;
    let combiner = nest.yielded[output.position].producer()?;
    let term = match (combiner.operand(0)?, combiner.operand(1)?) {
        (first, term) if first == running => term,
        (term, second) if second == running && combiner.name() != "arith.subf" => term,
        _ => return None,
    };
    let is_of_inputs = nest
        .subgraph(&[term])
        .arguments
        .iter()
        .all(|&a| a < nest.first_output());
    let is_known = COMMUTATIVE.contains(&combiner.name()) || combiner.name() == "arith.subf";
    (is_of_inputs && is_known).then_some((combiner, term))
}

/// Each different element once, since a broadcast asks for the same one many times.
fn once_each(indices: &[usize], compute: impl Fn(&[usize]) -> Result<Lanes>) -> Result<Lanes> {
    let (elements, places) = distinct(indices);
    Ok(compute(&elements)?.take(&places))
}

/// Terms that may be combined in any order.
pub(super) struct Reduction<'a> {
    pub(super) output: Output<'a>,
    pub(super) combiner: Op<'a>,
    pub(super) term: Value<'a>,
    subgraph: Subgraph<'a>,
}

impl ElementSource for Reduction<'_> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        once_each(indices, |elements| {
            self.output
                .nest
                .context
                .afford(elements.len().saturating_mul(self.cost()))?;
            let mut all = Lanes::undefined(self.output.initial.scalar(), 0);
            for some in elements.chunks((BLOCK / self.output.terms).max(1)) {
                all.append(self.reduce(some)?)?;
            }
            Ok(all)
        })
    }

    fn cost(&self) -> usize {
        self.output.terms
    }
}

impl Reduction<'_> {
    fn reduce(&self, elements: &[usize]) -> Result<Lanes> {
        let (output, context) = (&self.output, &self.output.nest.context);
        let mut results = output.initial.at(elements)?;
        if let Some(observer) = context.observer {
            observer.reducing(self.combiner, &results);
        }
        let mut sums = None;
        if matches!(
            self.combiner.name(),
            "arith.addf" | "arith.subf" | "complex.add"
        ) {
            sums = Some(Sums::new(self, &results)?);
        }
        for first in (0..output.terms).step_by(BLOCK) {
            let piece = first..output.terms.min(first + BLOCK);
            let points = output.points(elements, piece.clone());
            let terms = output
                .nest
                .run(&self.subgraph, &points, &[])?
                .swap_remove(0);
            let is_last = piece.end == output.terms;
            match &mut sums {
                Some(sums) => {
                    sums.add(&terms, piece.len(), self.combiner.name() == "arith.subf");
                    results = if is_last { sums.finish() } else { results };
                }
                None => results = self.fold(&results, &terms, piece.len())?,
            }
            if let Some(observer) = context.observer {
                observer.reduced(
                    self.combiner,
                    elements,
                    Some(&terms),
                    is_last.then_some(&results),
                );
            }
        }
        Ok(results)
    }

    /// Combines halves until one term of each element is left, so that each step has many lanes.
    fn fold(&self, running: &Lanes, terms: &Lanes, mut each: usize) -> Result<Lanes> {
        let (context, count) = (&self.output.nest.context, running.len());
        let combine = |a: &Lanes, b: &Lanes| {
            context.spend(a.len())?;
            ops::scalar(context, self.combiner, &[a, b])?
                .pop()
                .ok_or(Unchecked::Mismatch)
        };
        let by_term =
            (0..each).flat_map(|term| (0..count).map(move |element| element * each + term));
        let mut terms = terms.take(&by_term.collect::<Vec<_>>());
        while each > 1 {
            let half = each / 2;
            let upper = terms.split_off((each - half) * count);
            let odd = terms.split_off(half * count);
            terms = combine(&terms, &upper)?;
            terms.append(odd)?;
            each -= half;
        }
        combine(running, &terms)
    }
}

/// A sum for each element, or for each of its two parts.
struct Sums {
    arithmetic: crate::number::Arithmetic,
    parts: usize,
    sums: Vec<Sum>,
}

impl Sums {
    fn new(reduction: &Reduction, initial: &Lanes) -> Result<Self> {
        let output = &reduction.output;
        let scalar = output.initial.scalar();
        let parts = 1 + usize::from(matches!(scalar, Scalar::Complex(_)));
        let mut sums = Self {
            arithmetic: output.nest.context.arithmetic(scalar.format()?),
            parts,
            sums: vec![Sum::new(output.terms + 1); initial.len() * parts],
        };
        sums.add(initial, 1, false);
        Ok(sums)
    }

    fn add(&mut self, terms: &Lanes, each: usize, is_negated: bool) {
        let terms = match terms {
            Lanes::Real(terms) => terms,
            Lanes::Complex(terms) => terms.as_flattened(),
            Lanes::Int(_) => &[],
        };
        for (sums, terms) in self
            .sums
            .chunks_mut(self.parts)
            .zip(terms.chunks(each * self.parts))
        {
            for (part, sum) in sums.iter_mut().enumerate() {
                let terms = terms.iter().skip(part).step_by(self.parts);
                sum.extend(
                    &self.arithmetic,
                    terms.map(|&a| if is_negated { a.negated() } else { a }),
                );
            }
        }
    }

    fn finish(&self) -> Lanes {
        let all: Vec<Real> = self
            .sums
            .iter()
            .map(|sum| sum.finish(&self.arithmetic))
            .collect();
        match self.parts {
            1 => all.into(),
            _ => all.as_chunks::<2>().0.to_vec().into(),
        }
    }
}

/// The region, run for one term after another with the running values of all results.
struct InOrder<'a> {
    output: Output<'a>,
    subgraph: Subgraph<'a>,
    initials: Vec<Tensor<'a>>,
}

impl<'a> InOrder<'a> {
    fn new(output: Output<'a>) -> Result<Self> {
        let nest = &output.nest;
        let initial = |position| match Output::new(nest, position)? {
            other if other.outer == output.outer => Ok(other.initial),
            _ => Err(Unchecked::form(
                nest.op,
                "where it reduces to results of different shapes",
            )),
        };
        Ok(Self {
            initials: (0..nest.yielded.len())
                .map(initial)
                .collect::<Result<_>>()?,
            subgraph: nest.subgraph(&nest.yielded),
            output,
        })
    }
}

impl ElementSource for InOrder<'_> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        let (output, nest) = (&self.output, &self.output.nest);
        once_each(indices, |elements| {
            nest.context
                .afford(elements.len().saturating_mul(self.cost()))?;
            let initials = self
                .initials
                .iter()
                .map(|initial| initial.at(elements).map(Arc::new));
            let mut running = initials.collect::<Result<Vec<_>>>()?;
            for term in 0..output.terms {
                nest.context.spend(elements.len())?;
                let given: Vec<_> = (nest.first_output()..).zip(running).collect();
                running = nest.run(
                    &self.subgraph,
                    &output.points(elements, term..term + 1),
                    &given,
                )?;
            }
            Ok(Arc::unwrap_or_clone(running.swap_remove(output.position)))
        })
    }

    fn cost(&self) -> usize {
        self.output.terms
    }
}
