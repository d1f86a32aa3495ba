//! Pairing the tensors of a quantised build with those of a floating-point one.
//!
//! Quantisation rewrites every operation and moves every line, so the IR shows nothing to be the
//! same. But a tensor and its quantised form still rise and fall together. So both sides are run
//! once ahead, a few elements of each tensor are kept, and those that correlate best are paired.

use std::collections::{BTreeMap, HashSet};

use halscope_analysis::diff::{Likeness, TensorId, TensorPair};
use halscope_tensor::{DType, sample};

use super::Side;
use crate::{Error, Result, Write};

const SAMPLES: usize = 512;
/// How many tensors of its size, around the same point of the other run, a tensor is tried against.
const MAX_CANDIDATES: usize = 64;
/// This is low, so that a tensor is still paired where a fault has spoilt it.
const MIN_CORRELATION: f64 = 0.4;
/// Short tensors correlate by chance, so a pair must exceed that by this many standard errors.
const MIN_SIGNIFICANCE: f64 = 3.0;
/// However short two tensors are, this correlation is enough.
const SURE_CORRELATION: f64 = 0.95;

/// Some elements of a tensor, with a mean of 0 and a norm of 1.
struct Standardised {
    id: TensorId,
    /// The samples. Bytes are read both with and without a sign, since the IR does not say which.
    readings: Vec<Vec<f64>>,
}

impl Standardised {
    fn new(id: TensorId, write: &Write) -> Self {
        let dtype = write.ty.dtype();
        let types = [dtype]
            .into_iter()
            .chain((dtype == DType::I8).then_some(DType::U8));
        let readings = types.filter_map(|dtype| {
            let values = sample((dtype, &write.values), write.ty.count() as usize, SAMPLES);
            let values = Vec::from_iter(values.map(|v| if v.is_finite() { v } else { 0.0 }));
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let norm = values
                .iter()
                .map(|v| (v - mean).powi(2))
                .sum::<f64>()
                .sqrt();
            norm.is_normal()
                .then(|| values.iter().map(|v| (v - mean) / norm).collect())
        });
        Self {
            id,
            readings: readings.collect(),
        }
    }

    fn correlation(&self, other: &Self) -> f64 {
        let both = self
            .readings
            .iter()
            .flat_map(|a| other.readings.iter().map(move |b| (a, b)));
        let products = both.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a * b).sum());
        products.fold(0.0, f64::max)
    }
}

/// Pairs for the tensors that are in none of `known`.
pub(super) fn pairs(sides: [&dyn Side; 2], known: &[TensorPair]) -> Result<Vec<TensorPair>> {
    let mut by_count = BTreeMap::<u64, [Vec<Standardised>; 2]>::new();
    for (side, replay) in sides.into_iter().enumerate() {
        let taken = HashSet::<_>::from_iter(known.iter().map(|pair| pair.tensors[side]));
        let has_ir = (0..replay.dispatch_count() as u64).map(|index| replay.has_ir(index));
        for traced in replay.traced(has_ir.collect(), None) {
            let traced = match traced {
                // The comparison itself meets this again, and reports it.
                Err(Error::Failed(_)) => break,
                traced => traced?,
            };
            for (at, write) in traced.writes.iter().enumerate() {
                let id = TensorId {
                    dispatch: traced.dispatch.index,
                    write: at,
                };
                let dtype = write.ty.dtype();
                if dtype.stands_for_reals() && !taken.contains(&id) {
                    by_count.entry(write.ty.count()).or_default()[side]
                        .push(Standardised::new(id, write));
                    write.values.release();
                }
            }
        }
    }
    let groups = by_count.iter();
    Ok(groups
        .flat_map(|(&count, group)| best_pairs(count, group))
        .collect())
}

/// Pairs tensors of `count` elements, the best correlated first, and each only once.
fn best_pairs(count: u64, [ours, theirs]: &[Vec<Standardised>; 2]) -> Vec<TensorPair> {
    let least = (MIN_SIGNIFICANCE / (count as f64).sqrt()).clamp(MIN_CORRELATION, SURE_CORRELATION);
    let mut candidates = Vec::new();
    for (place, a) in ours.iter().enumerate() {
        let start = (place * theirs.len() / ours.len()).saturating_sub(MAX_CANDIDATES / 2);
        let near = theirs[start..].iter().take(MAX_CANDIDATES);
        let scored = near.map(|b| (a.correlation(b), [a.id, b.id]));
        candidates.extend(scored.filter(|&(correlation, _)| correlation >= least));
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());
    for (_, tensors) in candidates {
        let both = [(0, tensors[0]), (1, tensors[1])];
        if !both.iter().any(|tensor| taken.contains(tensor)) {
            taken.extend(both);
            pairs.push(TensorPair {
                tensors,
                likeness: Likeness::Correlated,
            });
        }
    }
    pairs
}
