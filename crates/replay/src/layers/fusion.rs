//! The differences that arise when a kernel ends one operation earlier or later than a layer.
//!
//! A fault can look just the same, so a difference that is explained here is not excused. It only
//! stops being evidence, and its dispatch stays a suspect if what follows departs.

use halscope_tensor::DType;

use super::sketch::{MIN_TELLING_COUNT, elements, is_ordinary, sample_places};
use super::{Layer, Work};

/// An explanation may leave this share of the difference.
const MAX_REMAINDER: f64 = 0.05;
/// A model's own scales are at least this far from 1. A wrong epsilon scales a row by less.
const MIN_SCALING: f64 = 0.2;

/// What lies between a layer and a written tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fusion {
    /// A bias that the dispatch does not read. The compiler can split it from its own ONNX node.
    Bias,
    /// A ReLU, a scale or a residual, each of which is a node of its own.
    Node,
}

impl Fusion {
    /// `written` is in the layer's order. `residuals` are samples of earlier tensors of its size.
    pub(super) fn find<'r>(
        layer: Layer<'_>,
        written: (DType, &[u8]),
        work: &Work,
        mut residuals: impl Iterator<Item = &'r [f64]>,
    ) -> Option<Self> {
        let (count, shape) = (layer.ty.count() as usize, layer.ty.shape());
        let sides = [(layer.ty.dtype(), layer.bytes), written];
        let [ours, theirs] = sides.map(|side| elements(side, sample_places(count)));
        let samples = Samples {
            layer: &ours,
            written: &theirs,
        };
        let has_bias_along = |axis: usize| {
            let (extent, stride) = (
                shape[axis] as usize,
                shape[axis + 1..].iter().product::<u64>() as usize,
            );
            let firsts = sample_places(count).map(|at| at / stride % extent * stride);
            let [ours, theirs] = sides.map(|side| elements(side, firsts.clone()));
            let bias = Vec::from_iter(theirs.iter().zip(ours).map(|(b, a)| b - a));
            // A dispatch that reads a bias has added it, and may have added the wrong one.
            extent < count / 2
                && !work.operand_counts.contains(&shape[axis])
                && samples.differ_by(&bias)
        };
        if (0..shape.len()).any(|axis| shape[axis] > 1 && has_bias_along(axis)) {
            return Some(Self::Bias);
        }
        let is_node = samples.differ_by_clamp()
            || samples.differ_by_scale()
            || residuals.any(|residual| samples.differ_by(residual));
        is_node.then_some(Self::Node)
    }
}

/// Samples of a layer and of a written tensor, from the same places.
struct Samples<'s> {
    layer: &'s [f64],
    written: &'s [f64],
}

impl Samples<'_> {
    /// Whether one is the other after a ReLU.
    fn differ_by_clamp(&self) -> bool {
        self.is_explained(|_, a, b| b - a.max(0.0)) || self.is_explained(|_, a, b| b.max(0.0) - a)
    }

    /// Whether one is a multiple of the other.
    fn differ_by_scale(&self) -> bool {
        let sum = |term: fn(f64, f64) -> f64| self.pairs().map(|(_, a, b)| term(a, b)).sum::<f64>();
        let factor = sum(|a, b| a * b) / sum(|a, _| a * a);
        (factor - 1.0).abs() > MIN_SCALING && self.is_explained(|_, a, b| b - factor * a)
    }

    /// Whether one is the other plus `addend`, perhaps with a ReLU after that.
    fn differ_by(&self, addend: &[f64]) -> bool {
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
        is_within && self.pairs().count() >= MIN_TELLING_COUNT
    }
}
