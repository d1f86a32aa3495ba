//! Sums of products by a matrix kernel: contractions and convolutions of any layout and type.
//!
//! Each factor may be any expression, such as an integer less its zero point. It is evaluated into
//! the rows of a matrix in f64, where integer products are exact too. The errors need the sum of
//! the terms' magnitudes, which would be a second product. By Cauchy-Schwarz, the product of the
//! two rows' norms bounds it instead. That bound is wider than the true sum. An element that is
//! still beyond its typical error is judged again term by term.

use halscope_ir::Value;
use halscope_tensor::DType;

use super::matrix::{Matrix, multiply};
use super::nest::Subgraph;
use super::reduce::Reduction;
use crate::frame::Item;
use crate::number::{Reading, TF32_PRODUCT_ERROR, Terms, wrap};
use crate::tensor::{BLOCK, ElementSource, distinct};
use crate::{Format, Int, Lanes, Real, Result, Scalar, Unchecked};

/// How many rows a tile of a whole product has at most. It has half as many columns.
const TILE: usize = 256;

/// How many terms are multiplied at a time.
const DEPTH: usize = 512;

/// How many terms of a matrix kernel count as one step.
const TERMS_PER_STEP: usize = 32;

/// An integer total that is bounded by this was summed exactly in f64, with a bit to spare.
const MAX_EXACT_TOTAL: f64 = (1_u64 << 52) as f64;

pub(super) struct Product<'a> {
    reduction: Reduction<'a>,
    factors: [Factor<'a>; 2],
    /// The loops of the batch, the rows and the columns.
    groups: [Vec<usize>; 3],
    /// How far each loop moves in the result.
    strides: Vec<usize>,
}

pub(super) struct Factor<'a> {
    subgraph: Subgraph<'a>,
    /// The operand that it is, perhaps in a wider type.
    operand: Option<usize>,
}

/// The Euclidean norms along one row of a factor. While they are being summed, their squares.
#[derive(Clone, Copy, Default)]
struct Norms {
    value: f64,
    worst: f64,
    deviation: f64,
}

impl Norms {
    fn plus_squares_of(self, a: &Real) -> Self {
        Self {
            value: self.value + a.value * a.value,
            worst: self.worst + a.worst * a.worst,
            deviation: self.deviation + a.variance,
        }
    }

    fn sqrt(self) -> Self {
        Self {
            value: self.value.sqrt(),
            worst: self.worst.sqrt(),
            deviation: self.deviation.sqrt(),
        }
    }
}

impl<'a> Product<'a> {
    /// The factors of the reduction's term, if a matrix kernel can sum it.
    pub(super) fn of(reduction: &Reduction<'a>) -> Option<[Factor<'a>; 2]> {
        let (nest, product) = (&reduction.output.nest, reduction.term.producer()?);
        let is_product = matches!(
            (reduction.combiner.name(), product.name()),
            ("arith.addf", "arith.mulf") | ("arith.addi", "arith.muli")
        );
        let factor = |value: Value<'a>| {
            let widening = value
                .producer()
                .filter(|op| matches!(op.name(), "arith.extf" | "arith.extsi"));
            let source = widening.and_then(|op| op.operand(0)).unwrap_or(value);
            Factor {
                subgraph: nest.subgraph(&[value]),
                operand: (source.block() == Some(nest.region.block)).then(|| source.position()),
            }
        };
        let factors = [factor(product.operand(0)?), factor(product.operand(1)?)];
        // A matrix kernel gains nothing unless the rows of a factor are used more than once.
        let differ = factors[0].subgraph.loops ^ factors[1].subgraph.loops;
        let is_reused = reduction
            .output
            .outer
            .iter()
            .any(|each| differ >> each & 1 == 1);
        (is_product && is_reused).then_some(factors)
    }

    pub(super) fn new(reduction: Reduction<'a>, factors: [Factor<'a>; 2]) -> Self {
        let extents = &reduction.output.nest.extents;
        let (mut groups, mut strides, mut stride) =
            (<[Vec<usize>; 3]>::default(), vec![0; extents.len()], 1);
        for &each in reduction.output.outer.iter().rev() {
            // A loop of both factors is a batch, and one of the second alone runs over the columns.
            let group = match factors
                .each_ref()
                .map(|factor| factor.subgraph.loops >> each & 1)
            {
                [1, 1] => 0,
                [_, 0] => 1,
                _ => 2,
            };
            groups[group].insert(0, each);
            (strides[each], stride) = (stride, stride * extents[each]);
        }
        Self {
            reduction,
            factors,
            groups,
            strides,
        }
    }

    /// Whether the matrix kernel's coarser bounds, and its hiding of the terms, rule it out.
    fn is_by_terms(&self) -> bool {
        let context = &self.reduction.output.nest.context;
        context.reading != Reading::Quick || context.observer.is_some_and(|each| each.wants_terms())
    }

    /// What the loops of a group add to an element's index, at each of their points.
    fn offsets(&self, group: usize) -> Vec<usize> {
        let extents = &self.reduction.output.nest.extents;
        self.groups[group].iter().fold(vec![0], |all, &each| {
            let along = |start| (0..extents[each]).map(move |at| start + at * self.strides[each]);
            all.into_iter().flat_map(along).collect()
        })
    }

    /// A row for each of `elements`, with these terms of one factor. Their squares are added to
    /// `squares`.
    fn matrix(
        &self,
        factor: &Factor<'a>,
        elements: &[usize],
        terms: std::ops::Range<usize>,
        squares: &mut [Norms],
    ) -> Result<Matrix> {
        let (output, depth) = (&self.reduction.output, terms.len());
        output.nest.context.spend(elements.len() * depth / 4)?;
        if let Some(matrix) = self.stored_matrix(factor, elements, terms.clone()) {
            for (squares, sum) in squares.iter_mut().zip(matrix.squares_by_row(depth)) {
                squares.value += sum;
            }
            return Ok(matrix);
        }
        let (mut values, at_once) = (Vec::with_capacity(elements.len() * depth), BLOCK / depth);
        for (elements, squares) in elements.chunks(at_once).zip(squares.chunks_mut(at_once)) {
            let lanes = output.nest.run(
                &factor.subgraph,
                &output.points(elements, terms.clone()),
                &[],
            )?;
            let as_real = |a: &Int| a.known().map_or(Real::UNKNOWN, |a| Real::exact(a as f64));
            let reals = match &*lanes[0] {
                Lanes::Int(ints) => &ints.iter().map(as_real).collect::<Vec<_>>(),
                lanes => lanes.reals()?,
            };
            values.extend(reals.iter().map(|a| a.value));
            for (row, squares) in reals.chunks(depth).zip(squares) {
                *squares = row.iter().fold(*squares, Norms::plus_squares_of);
            }
        }
        Ok(Matrix {
            values,
            strides: [depth, 1],
        })
    }

    /// The matrix straight from an array's bytes, in the order in which they lie.
    fn stored_matrix(
        &self,
        factor: &Factor,
        elements: &[usize],
        terms: std::ops::Range<usize>,
    ) -> Option<Matrix> {
        let output = &self.reduction.output;
        let operand = output.nest.operands.get(factor.operand?)?;
        let (Item::Tensor(tensor), Some((base, strides))) = (&operand.item, &operand.linear) else {
            return None;
        };
        let (stored, points) = (tensor.as_stored()?, output.points(elements, terms));
        let (rows, terms) = (
            points.outer.offsets(*base, strides),
            points.inner.offsets(0, strides),
        );
        let gap = |all: &[i64]| {
            all.get(1)
                .map_or(u64::MAX, |second| second.abs_diff(all[0]))
        };
        let (values, strides) = match gap(&terms) <= gap(&rows) {
            true => (stored.table(&rows, &terms)?, [terms.len(), 1]),
            false => (stored.table(&terms, &rows)?, [1, rows.len()]),
        };
        Some(Matrix { values, strides })
    }

    /// The elements of one batch in some rows and columns, with their indices.
    fn tile(&self, batch: usize, rows: &[usize], columns: &[usize]) -> Result<(Lanes, Vec<usize>)> {
        let (output, context) = (&self.reduction.output, &self.reduction.output.nest.context);
        let sides =
            [rows, columns].map(|side| side.iter().map(|at| batch + at).collect::<Vec<_>>());
        let mut squares = [rows, columns].map(|side| vec![Norms::default(); side.len()]);
        let mut totals = vec![0.0; rows.len() * columns.len()];
        context.spend(totals.len().saturating_mul(output.terms) / TERMS_PER_STEP)?;
        for first in (0..output.terms).step_by(DEPTH) {
            let terms = first..output.terms.min(first + DEPTH);
            let a = self.matrix(&self.factors[0], &sides[0], terms.clone(), &mut squares[0])?;
            let b = self.matrix(&self.factors[1], &sides[1], terms.clone(), &mut squares[1])?;
            multiply(
                [rows.len(), terms.len(), columns.len()],
                &a,
                &b,
                &mut totals,
            )?;
        }
        let mut indices = Vec::with_capacity(totals.len());
        sides[0]
            .iter()
            .for_each(|row| indices.extend(columns.iter().map(|column| row + column)));
        let mut results = output.initial.at(&indices)?;
        let norms = squares.map(|side| Vec::from_iter(side.into_iter().map(Norms::sqrt)));
        let unsummed = match (&mut results, output.initial.scalar()) {
            (Lanes::Int(results), Scalar::Int(bits)) => {
                finish(results, &totals, &norms, |initial, total, a, b| {
                    let add = |initial: i64| Some(wrap(initial.wrapping_add(total as i64), bits));
                    (a.value * b.value < MAX_EXACT_TOTAL).then(|| initial.map(add))
                })
            }
            (Lanes::Real(results), Scalar::Float(format)) => {
                let sum = float_sum(format, output.terms, context.options.allowances.tf32);
                finish(results, &totals, &norms, sum)
            }
            _ => return Err(Unchecked::Mismatch),
        };
        if !unsummed.is_empty() {
            let elements: Vec<usize> = unsummed.iter().map(|&lane| indices[lane]).collect();
            results.put(&unsummed, &self.reduction.at(&elements)?)?;
        }
        if let Some(observer) = context.observer {
            observer.reduced(self.reduction.combiner, &indices, None, Some(&results));
        }
        Ok((results, indices))
    }
}

/// A function that gives one element of a product of floats with its errors, from its initial
/// value, the total of its `terms`, and the norms of its two rows. That gives None if a sum may
/// overflow.
#[inline]
fn float_sum(
    format: Format,
    terms: usize,
    allows_tf32: bool,
) -> impl Fn(Real, f64, &Norms, &Norms) -> Option<Real> {
    let count = terms as f64;
    let (per_term, underflow) = (count.recip(), count * format.underflow_error());
    let is_tf32 = allows_tf32 && format.dtype == DType::F32;
    let product_error = if is_tf32 {
        TF32_PRODUCT_ERROR
    } else {
        format.unit
    };
    let product_deviation = 0.5 * product_error * per_term.sqrt();
    move |initial, total, a, b| {
        let magnitude = a.value * b.value;
        let underflow = if magnitude == 0.0 { 0.0 } else { underflow };
        let inherited =
            a.worst * (b.value + b.worst) + a.value * b.worst + initial.worst + underflow;
        let terms = Terms {
            total: initial.value + total,
            count: count + 1.0,
            magnitude: magnitude + initial.value.abs(),
            squares: magnitude * magnitude * per_term + initial.value * initial.value,
            worst: inherited + product_error * (magnitude + inherited),
            deviation: a.deviation * b.value
                + a.value * b.deviation
                + product_deviation * (magnitude + total.abs()),
        };
        let mut sum = terms.sum(format.unit);
        sum.variance += initial.variance;
        (terms.magnitude + terms.worst < format.largest).then_some(sum)
    }
}

/// Adds the totals to the initial values in `results`. It gives the lanes for which `sum` has no
/// answer, as with a NaN or an overflow: those must be summed term by term.
#[inline]
fn finish<T: Copy>(
    results: &mut [T],
    totals: &[f64],
    [rows, columns]: &[Vec<Norms>; 2],
    sum: impl Fn(T, f64, &Norms, &Norms) -> Option<T>,
) -> Vec<usize> {
    let mut unsummed = Vec::new();
    for (row, a) in rows.iter().enumerate() {
        for (lane, b) in (row * columns.len()..).zip(columns) {
            match sum(results[lane], totals[lane], a, b) {
                Some(result) => results[lane] = result,
                None => unsummed.push(lane),
            }
        }
    }
    unsummed
}

impl ElementSource for Product<'_> {
    fn at(&self, indices: &[usize]) -> Result<Lanes> {
        let output = &self.reduction.output;
        if self.is_by_terms() {
            let mut results = self.reduction.at(indices)?;
            if let (true, Lanes::Real(reals)) =
                (output.nest.context.options.allowances.tf32, &mut results)
                && output.initial.scalar().format()?.dtype == DType::F32
            {
                // Only the bounds of the tiles allow for TF32, so the result is widened to those.
                for (real, wide) in reals.iter_mut().zip(self.by_tiles(indices)?.reals()?) {
                    *real = if real.value.is_finite() {
                        real.or(*wide, true)
                    } else {
                        *real
                    };
                }
            }
            return Ok(results);
        }
        self.by_tiles(indices)
    }

    fn all(&self) -> Option<Result<Lanes>> {
        let output = &self.reduction.output;
        let all = || {
            let count = output.initial.count();
            output
                .nest
                .context
                .afford(count.saturating_mul(output.terms) / TERMS_PER_STEP)?;
            let [batches, rows, columns] = [0, 1, 2].map(|group| self.offsets(group));
            let even = |side: &[usize], most: usize| side.len().div_ceil(side.len().div_ceil(most));
            let rows: Vec<_> = rows.chunks(even(&rows, TILE)).collect();
            let columns: Vec<_> = columns.chunks(even(&columns, TILE / 2)).collect();
            let tiles = rows.len() * columns.len();
            output
                .initial
                .scalar()
                .assemble(count, batches.len() * tiles, |job| {
                    let (row, column) = (job % tiles / columns.len(), job % columns.len());
                    self.tile(batches[job / tiles], rows[row], columns[column])
                })
        };
        (!self.is_by_terms()).then(all)
    }

    fn cost(&self) -> usize {
        self.reduction.cost()
    }
}

impl Product<'_> {
    /// Computes the tile that the elements of a batch span. If that is large or mostly unwanted,
    /// the elements are split in halves until it is not.
    fn by_tiles(&self, indices: &[usize]) -> Result<Lanes> {
        let output = &self.reduction.output;
        let points = output.points(indices, 0..1);
        let [batches, rows, columns] = self.groups.each_ref().map(|group| {
            let stride = |each| {
                if group.contains(&each) {
                    self.strides[each] as i64
                } else {
                    0
                }
            };
            points.offsets(0, &(0..self.strides.len()).map(stride).collect::<Vec<_>>())
        });
        let mut lanes: Vec<usize> = (0..indices.len()).collect();
        let block = |lane: usize| (batches[lane], rows[lane]);
        lanes.sort_by_key(|&lane| block(lane));
        let mut results = Lanes::undefined(output.initial.scalar(), indices.len());
        let mut pending: Vec<&[usize]> =
            lanes.chunk_by(|&a, &b| batches[a] == batches[b]).collect();
        while let Some(lanes) = pending.pop() {
            let of =
                |all: &[usize]| distinct(&lanes.iter().map(|&lane| all[lane]).collect::<Vec<_>>());
            let ((some_rows, down), (some_columns, across)) = (of(&rows), of(&columns));
            let is_large = some_rows.len().max(some_columns.len()) > 4 * TILE;
            if is_large || some_rows.len() * some_columns.len() > TERMS_PER_STEP * lanes.len() {
                let (first, second) = lanes.split_at(lanes.len() / 2);
                pending.extend([first, second]);
                continue;
            }
            let (tile, _) = self.tile(batches[lanes[0]], &some_rows, &some_columns)?;
            let places = down
                .iter()
                .zip(across)
                .map(|(row, column)| row * some_columns.len() + column);
            results.put(lanes, &tile.take(&places.collect::<Vec<_>>()))?;
        }
        Ok(results)
    }
}
