//! Sums in any order.
//!
//! The worst case is simple: each addition rounds at most the sum of all magnitudes. The typical
//! error is not. Roundings are usually independent, and grow with the root of their number. But
//! equal terms all round the same way, and small terms vanish beside a large total. So every
//! reading but the quick one also adds the terms up in the stated type, and counts the drift from
//! the exact total as typical.

use super::arithmetic::not_finite;
use super::{Arithmetic, Reading, Real};

/// A kernel may split a sum into several accumulators, each of which drifts as the first terms do
/// here. This is the most accumulators that are allowed for.
const MAX_ACCUMULATORS: f64 = 16.0;

/// The figures from which the error of a sum follows.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Terms {
    pub(crate) total: f64,
    /// How many are not zero.
    pub(crate) count: f64,
    /// The sum of their magnitudes, or more.
    pub(crate) magnitude: f64,
    /// The sum of their squares.
    pub(crate) squares: f64,
    /// The sum of their worst errors.
    pub(crate) worst: f64,
    /// The sum of their standard deviations. They may share a cause, so they do not cancel.
    pub(crate) deviation: f64,
}

impl Terms {
    /// Their sum, where one addition errs by up to `unit` of its result.
    #[inline]
    pub(crate) fn sum(&self, unit: f64) -> Real {
        let additions = (self.count - 1.0).max(0.0);
        let partial_squared = 0.5 * (self.total * self.total + self.squares);
        Real {
            value: self.total,
            worst: self.worst + additions * unit * (self.magnitude + self.worst),
            variance: self.deviation * self.deviation
                + 0.25 * unit * unit * additions * partial_squared,
        }
    }
}

/// A sum in the making.
#[derive(Clone, Debug)]
pub(crate) struct Sum {
    terms: Terms,
    /// The sum of the terms that are not finite.
    special: Option<Real>,
    are_all_integers: bool,
    /// How many terms there will be.
    length: f64,
    /// The total in the stated type, added in order.
    rounded: f64,
    /// The farthest that `rounded` has been from the exact total, times the number of accumulators.
    drift: f64,
    /// The sum of the squares of the running totals.
    partials_squared: f64,
}

impl Sum {
    pub(crate) fn new(length: usize) -> Self {
        Self {
            terms: Terms::default(),
            special: None,
            are_all_integers: true,
            length: length as f64,
            rounded: 0.0,
            drift: 0.0,
            partials_squared: 0.0,
        }
    }

    pub(crate) fn extend(&mut self, arithmetic: &Arithmetic, more: impl Iterator<Item = Real>) {
        let mut terms = self.terms;
        for term in more {
            if !term.value.is_finite() {
                let before = self.special.unwrap_or(Real::exact(0.0));
                self.special = Some(not_finite(before.value + term.value, [before, term], false));
                continue;
            }
            terms.total += term.value;
            terms.count += f64::from(term.value != 0.0 || term.worst != 0.0);
            terms.magnitude += term.value.abs();
            terms.squares += term.value * term.value;
            terms.worst += term.worst;
            terms.deviation += term.variance.sqrt();
            self.are_all_integers = self.are_all_integers && term.value.fract() == 0.0;
            if arithmetic.reading != Reading::Quick {
                self.rounded = arithmetic.format.round(self.rounded + term.value);
                let accumulators = (self.length / terms.count).min(MAX_ACCUMULATORS);
                let drift = (self.rounded - terms.total).abs() * accumulators;
                self.drift = self.drift.max(if drift.is_finite() { drift } else { 0.0 });
                self.partials_squared += terms.total * terms.total;
            }
        }
        self.terms = terms;
    }

    pub(crate) fn finish(&self, arithmetic: &Arithmetic) -> Real {
        let (terms, format) = (&self.terms, &arithmetic.format);
        let overflows = |sign: f64| {
            arithmetic.reading == Reading::Overflowing
                && (terms.magnitude + sign * terms.total) / 2.0 >= format.overflow_threshold()
        };
        if let Some(special) = self.special {
            // The other terms may reach the opposite infinity before they meet this one.
            return match special.value.is_infinite() && overflows(-special.value.signum()) {
                true => Real::exact(f64::NAN),
                false => special,
            };
        }
        match (overflows(1.0), overflows(-1.0)) {
            (true, true) => return Real::UNKNOWN,
            (true, false) => return Real::exact(format.overflow_value()),
            (false, true) => return Real::exact(-format.overflow_value()),
            (false, false) => {}
        }
        // Small whole numbers add up exactly, as when a mask is counted.
        if self.are_all_integers && terms.worst == 0.0 && terms.magnitude * format.unit <= 1.0 {
            return Real::exact(terms.total);
        }
        let mut sum = terms.sum(format.unit);
        let in_order = 0.25 * format.unit * format.unit * self.partials_squared;
        sum.variance = sum.variance.max(in_order) + (self.drift / 4.0).powi(2);
        arithmetic.in_range(sum)
    }
}

impl Arithmetic {
    pub(crate) fn sum(&self, terms: &[Real]) -> Real {
        let mut sum = Sum::new(terms.len());
        sum.extend(self, terms.iter().copied());
        sum.finish(self)
    }

    /// Replaces `row` by its softmax, whether that is computed in three passes or online.
    pub(crate) fn softmax(&self, row: &mut [Real]) {
        let (mut largest, mut rises) = (f64::NEG_INFINITY, 0.0);
        for element in row.iter() {
            if element.value > largest {
                (largest, rises) = (element.value, rises + 1.0);
            }
        }
        // What is subtracted cancels out, so its own error does not count.
        for element in row.iter_mut() {
            *element = self.exp(self.sub(*element, Real::exact(largest)));
        }
        let mut total = self.sum(row);
        if total.value.is_finite() {
            // Online, the total is scaled by an exponential each time that the maximum rises.
            let scaling = self.exp(Real::exact(0.0)).worst * total.value;
            total.worst += 2.0 * rises * scaling;
            total.variance += rises * (scaling / 4.0).powi(2);
        }
        for element in row {
            *element = self.div(*element, total);
        }
    }
}
