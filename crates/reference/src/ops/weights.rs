//! The weights that one query of an attention gives to the keys, and sums under those weights.
//!
//! Bounding each operation alone would count a score's error once in the numerator and again in the
//! denominator. In truth the two mostly cancel: the error moves the result only in proportion to
//! the distance of that key's value from the mean. The bounds here count it that way.

use halscope_tensor::DType;

use super::prelude::*;
use crate::number::TF32_PRODUCT_ERROR;

/// The types that the steps of an attention are computed in.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// Of scores and sums.
    pub(super) wide: Arithmetic,
    pub(super) query: Arithmetic,
    pub(super) output: Arithmetic,
    pub(super) value: Format,
    pub(super) scale: Format,
    pub(super) allows_tf32: bool,
}

impl Precision {
    /// What a product of factors in this type may lose beyond rounding.
    fn product_unit(&self, factors: Format) -> f64 {
        match self.allows_tf32 && factors.dtype == DType::F32 {
            true => TF32_PRODUCT_ERROR,
            false => 0.0,
        }
    }

    /// The query times the scale. Kernels first multiply the scale by log2(e), which adds two
    /// roundings.
    pub(super) fn scaled(&self, query: &[Real], mut scale: Real) -> Vec<Real> {
        scale.worst += 2.0 * self.scale.unit * scale.value.abs();
        // A query of 8 bits is too coarse for it, so its scores are scaled instead.
        let arithmetic = if self.query.format.dtype.bits() > 8 {
            self.query
        } else {
            self.wide
        };
        query
            .iter()
            .map(|&each| arithmetic.mul(each, scale))
            .collect()
    }

    /// The product of a scaled query with the key that `keys` starts with.
    pub(super) fn score(&self, query: &[Real], keys: &[Real]) -> Real {
        let (mut terms, mut variance) = (Terms::default(), 0.0);
        for (q, k) in query.iter().zip(keys) {
            let product = q.value * k.value;
            terms.total += product;
            terms.magnitude += product.abs();
            terms.squares += product * product;
            terms.worst += q.worst * (k.value.abs() + k.worst) + q.value.abs() * k.worst;
            variance += q.variance * k.value * k.value + q.value * q.value * k.variance;
        }
        if !terms.total.is_finite() {
            return not_finite(terms.total, query.iter().chain(&keys[..query.len()]));
        }
        let unit = self.wide.format.unit + self.product_unit(self.query.format);
        terms.count = query.len() as f64;
        terms.worst += unit * terms.magnitude;
        terms.deviation = (variance + unit * unit * terms.squares / 4.0).sqrt();
        terms.sum(self.wide.format.unit)
    }
}

/// An infinity or a NaN, unless it only stands for a number that is not known.
fn not_finite<'r>(value: f64, mut causes: impl Iterator<Item = &'r Real>) -> Real {
    match causes.any(|cause| cause.has_no_value()) {
        true => Real::UNKNOWN,
        false => Real::exact(value),
    }
}

/// `exp(score - maximum)` for each score.
pub(super) struct Weights {
    each: Vec<Real>,
    scores: Vec<Real>,
    maximum: Real,
    total: f64,
    /// The least that the total can be.
    least: f64,
    precision: Precision,
}

impl Weights {
    /// If `is_online`, the last score is the maximum of earlier keys, and the sums are not divided
    /// by the total, so that the maximum's own error counts.
    pub(super) fn of(scores: Vec<Real>, is_online: bool, precision: Precision) -> Self {
        let (mut maximum, mut rises) = (Real::exact(f64::NEG_INFINITY), 0.0);
        for &score in &scores {
            rises += f64::from(score.value > maximum.value);
            maximum = maximum.maximum(score);
        }
        let unit = precision.wide.format.unit;
        let usual_exp = precision.wide.exp(Real::exact(-1.0));
        let exp_error = usual_exp.worst / usual_exp.value;
        let shared = if is_online { maximum } else { Real::exact(0.0) };
        let (mut total, mut least) = (0.0, 0.0);
        let weight = |score: &Real| {
            let exponent = score.value - maximum.value;
            if exponent == f64::NEG_INFINITY {
                return Real::exact(0.0);
            }
            let own = 2.0 * unit * (score.value.abs() + exponent.abs());
            // Each time the running maximum rises, the sums are rescaled by one more exponential.
            let worst = score.worst + shared.worst + own + (1.0 + rises) * exp_error;
            let variance = score.variance + shared.variance + own * own / 4.0;
            let value = exponent.exp();
            total += value;
            least += (exponent - worst).exp();
            Real {
                value,
                worst: (exponent + worst).exp() - value,
                variance: match value {
                    0.0 => 0.0,
                    _ => value * value * (variance + (1.0 + rises) * exp_error * exp_error / 16.0),
                },
            }
        };
        let each = scores.iter().map(weight).collect();
        Self {
            each,
            scores,
            maximum,
            total,
            least,
            precision,
        }
    }

    pub(super) fn count(&self) -> usize {
        self.each.len()
    }

    /// The largest score, times `base`.
    pub(super) fn maximum(&self, base: f64) -> Real {
        self.precision.output.mul(self.maximum, Real::exact(base))
    }

    /// The mean of `values` under the weights. It is NaN if every key is masked.
    pub(super) fn mean(&self, values: &[Real]) -> Real {
        let products = self.each.iter().zip(values).map(|(w, v)| w.value * v.value);
        let mean = products.sum::<f64>() / self.total;
        if !mean.is_finite() {
            return not_finite(mean, self.scores.iter().chain(values));
        }
        let sum = self.summed(values.iter(), mean, self.precision.value);
        let additions = self.count() as f64 * self.precision.wide.format.unit;
        let total = Real {
            value: 1.0,
            worst: additions,
            variance: additions * self.precision.wide.format.unit / 4.0,
        };
        let unrounded = Real {
            value: mean,
            worst: sum.worst / self.least,
            variance: sum.variance / (self.total * self.total),
        };
        self.precision
            .output
            .convert(self.precision.wide.div(unrounded, total))
    }

    /// The sum of `values` under the weights, with that of the earlier keys.
    pub(super) fn sum(&self, values: &[Real], earlier: Real) -> Real {
        let sum = self.summed(values.iter().chain([&earlier]), 0.0, self.precision.value);
        self.precision.output.convert(sum)
    }

    /// The sum of the weights, with that of the earlier keys.
    pub(super) fn total(&self, earlier: Real) -> Real {
        let one = Real::exact(1.0);
        let ones = std::iter::repeat_n(&one, self.count() - 1).chain([&earlier]);
        let output = self.precision.output;
        output.convert(self.summed(ones, 0.0, output.format))
    }

    /// The weights are rounded to `format`, and their errors act on the distance from `centre`.
    fn summed<'r>(
        &'r self,
        values: impl Iterator<Item = &'r Real> + Clone,
        centre: f64,
        format: Format,
    ) -> Real {
        let wide = self.precision.wide.format.unit;
        let unit = format.unit + wide + self.precision.product_unit(format);
        // The weights may have been divided by the total before they are rounded.
        let tiny = format.underflow_error() * self.total.max(1.0);
        let (mut terms, mut variance) = (Terms::default(), 0.0);
        let (mut scale_error, mut vanished) = (0.0, 0.0);
        for ((w, score), v) in self.each.iter().zip(&self.scores).zip(values.clone()) {
            let (product, distance) = (w.value * v.value, v.value - centre);
            terms.total += product;
            if w.value == 0.0 && w.worst == 0.0 {
                continue;
            }
            let most = w.value + w.worst;
            terms.count += 1.0;
            terms.magnitude += product.abs();
            terms.squares += product * product;
            terms.worst += w.worst * distance.abs() + most * v.worst;
            terms.worst += (unit * most + tiny.min(most)) * v.value.abs();
            variance += w.variance * distance * distance + w.value * w.value * v.variance;
            variance += ((unit * w.value + tiny.min(w.value)) * v.value / 2.0).powi(2);
            // An error in the scale, and weights that underflow, act the same way for every key. So
            // they are summed before they are squared.
            scale_error += w.value * (score.value - self.maximum.value) * distance;
            vanished += if w.value < tiny { product } else { 0.0 };
        }
        if !terms.total.is_finite() {
            return not_finite(terms.total, self.scores.iter().chain(values));
        }
        let scale_error = scale_error * self.precision.scale.unit;
        terms.deviation =
            (variance + scale_error * scale_error + vanished * vanished / 16.0).sqrt();
        terms.sum(wide)
    }
}
