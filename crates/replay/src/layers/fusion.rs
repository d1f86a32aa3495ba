//! The differences that come of a kernel ending one operation before or after a layer does.
//!
//! A fault can look just the same, so a difference that is explained here is not excused. It only
//! stops being evidence, and its dispatch stays a suspect if what follows departs.

use super::sketch::is_ordinary;

/// An explanation may leave this share of the difference.
const MAX_REMAINDER: f64 = 0.05;
/// A factor nearer to 1 is no step of a model, but what a wrong epsilon does to a single row.
const MIN_SCALING: f64 = 0.2;
/// So few samples could be explained by chance.
const MIN_SAMPLES: usize = 8;

/// Samples of a layer and of a written tensor, from the same places.
pub(super) struct Samples<'s> {
    pub(super) layer: &'s [f64],
    pub(super) written: &'s [f64],
}

impl Samples<'_> {
    /// Whether one is the other after a ReLU.
    pub(super) fn differ_by_clamp(&self) -> bool {
        self.is_explained(|_, a, b| b - a.max(0.0)) || self.is_explained(|_, a, b| b.max(0.0) - a)
    }

    /// Whether one is a multiple of the other.
    pub(super) fn differ_by_scale(&self) -> bool {
        let sum = |term: fn(f64, f64) -> f64| self.pairs().map(|(_, a, b)| term(a, b)).sum::<f64>();
        let factor = sum(|a, b| a * b) / sum(|a, _| a * a);
        (factor - 1.0).abs() > MIN_SCALING && self.is_explained(|_, a, b| b - factor * a)
    }

    /// Whether one is the other plus `addend`, perhaps with a ReLU after that.
    pub(super) fn differ_by(&self, addend: &[f64]) -> bool {
        self.is_explained(|at, a, b| a + addend[at] - b)
            || self.is_explained(|at, a, b| b + addend[at] - a)
            || self.is_explained(|at, a, b| (a + addend[at]).max(0.0) - b)
    }

    fn pairs(&self) -> impl Iterator<Item = (usize, f64, f64)> {
        let pairs = self.layer.iter().zip(self.written).enumerate();
        (pairs.map(|(at, (&a, &b))| (at, a, b)))
            .filter(|&(_, a, b)| is_ordinary(a) && is_ordinary(b))
    }

    fn is_explained(&self, remainder: impl Fn(usize, f64, f64) -> f64) -> bool {
        let difference: f64 = self.pairs().map(|(_, a, b)| (a - b).abs()).sum();
        let mut allowed = MAX_REMAINDER * difference;
        let is_within = self.pairs().all(|(at, a, b)| {
            allowed -= remainder(at, a, b).abs();
            allowed > 0.0
        });
        is_within && self.pairs().count() >= MIN_SAMPLES
    }
}
