//! Finding, from a few samples, the order in which a written tensor holds a layer's elements.

use std::collections::HashMap;

use halscope_tensor::{DType, ShapedType};

use super::sketch::{Fit, elements, sample_places};
use super::{Reference, Work};
use crate::layout::Layout;

/// How many samples decide which layers and layouts get a closer look.
pub(super) const QUICK_SAMPLES: usize = 24;
/// A misfit that leaves no doubt of the layout.
pub(super) const GOOD_FIT: f64 = 0.02;
/// How many layers of a group are tried.
const MAX_LAYERS: usize = 8;
/// How many layouts of each layer get the closer look.
const MAX_LAYOUTS: usize = 4;
/// A later trial replaces an earlier, simpler one only if its misfit is less by this factor.
const CLEARLY_BETTER: f64 = 0.8;

/// The type and the bytes of a written tensor.
pub(super) type Tensor<'t> = (&'t ShapedType, &'t [u8]);

/// The layouts between a layer's shape and a written tensor's, with or without split dimensions.
/// They are kept, since the blocks of a model repeat their shapes.
pub(super) type Layouts = HashMap<([Vec<u64>; 2], bool), Vec<Layout>>;

/// One way to lay a written tensor over a layer.
pub(super) struct Trial {
    pub(super) group: usize,
    pub(super) layer: usize,
    pub(super) layout: Layout,
    pub(super) fit: Fit,
}

/// How far the search for a layout goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effort {
    SameOrder,
    Transposes,
    /// Also transposes of dimensions that a reshape has merged, such as heads.
    Splits,
}

/// One written tensor against the layers of one group.
pub(super) struct Search<'s> {
    group: usize,
    candidates: Vec<Candidate<'s>>,
    tensor: Tensor<'s>,
    may_be_transposed: bool,
}

struct Candidate<'s> {
    layer: usize,
    ty: &'s ShapedType,
    samples: Vec<f64>,
}

impl<'s> Search<'s> {
    pub(super) fn new(
        reference: &Reference<'s>,
        (group, layers): (usize, &[usize]),
        tensor @ (ty, _): Tensor<'s>,
        work: &Work,
    ) -> Self {
        // A result in a layer's own shape is not free to have its elements in another order.
        let is_same_shape = |&at: &usize| reference.layers[at].ty.shape() == ty.shape();
        let is_fixed = work.writes_result && layers.iter().any(is_same_shape);
        let layers = layers.iter().filter(|at| !is_fixed || is_same_shape(at));
        let candidates = layers.take(MAX_LAYERS).map(|&at| {
            let layer = reference.layers[at];
            let places = sample_places(ty.count() as usize);
            let samples = elements((layer.ty.dtype(), layer.bytes), places);
            (reference.release)(at);
            Candidate {
                layer: at,
                ty: layer.ty,
                samples,
            }
        });
        Self {
            group,
            candidates: candidates.collect(),
            tensor,
            may_be_transposed: !is_fixed && !ty.dtype().is_packed(),
        }
    }

    /// Tries ever more layouts, until one fits well or the `effort` is spent.
    pub(super) fn best_trial(&self, effort: Effort, layouts: &mut Layouts) -> Trial {
        let better = |a: Trial, b: Trial| match b.fit.misfit < CLEARLY_BETTER * a.fit.misfit {
            true => b,
            false => a,
        };
        let as_written = (self.candidates.iter()).map(|it| self.trial(it, &Layout::default()));
        let mut best = as_written.reduce(better).expect("a group has a layer");
        for (splits, needed) in [(false, Effort::Transposes), (true, Effort::Splits)] {
            for candidate in &self.candidates {
                if effort < needed || !self.may_be_transposed || best.fit.misfit < GOOD_FIT {
                    return best;
                }
                let shapes = [candidate.ty.shape(), self.tensor.0.shape()];
                let layouts = (layouts.entry((shapes.map(<[u64]>::to_vec), splits)))
                    .or_insert_with(|| Layout::all(shapes[0], shapes[1], splits));
                let rate = |layout| (self.fit(candidate, layout, QUICK_SAMPLES).misfit, layout);
                let mut rated = Vec::from_iter(layouts.iter().map(rate));
                rated.sort_by(|a, b| a.0.total_cmp(&b.0));
                let promising = rated.iter().take(MAX_LAYOUTS);
                best = (promising.map(|(_, it)| self.trial(candidate, it))).fold(best, better);
            }
        }
        best
    }

    fn trial(&self, candidate: &Candidate<'_>, layout: &Layout) -> Trial {
        Trial {
            group: self.group,
            layer: candidate.layer,
            layout: layout.clone(),
            fit: self.fit(candidate, layout, usize::MAX),
        }
    }

    /// How well the tensor fits a layer in this layout, on at most `max_samples` elements.
    fn fit(&self, candidate: &Candidate<'_>, layout: &Layout, max_samples: usize) -> Fit {
        let (ty, bytes) = self.tensor;
        let fits = readings(candidate.ty, ty).map(|dtype| {
            let places = sample_places(ty.count() as usize).take(max_samples);
            let written = elements((dtype, bytes), places.map(|at| layout.place(at)));
            let layer = &candidate.samples[..written.len()];
            Fit::of(layer, &written, is_scaled(candidate.ty, ty))
        });
        fits.min_by(|a, b| a.misfit.total_cmp(&b.misfit))
            .expect("there is a reading")
    }
}

/// Whether a written tensor can be a layer only as quantised values, which have a scale.
pub(super) fn is_scaled(layer: &ShapedType, written: &ShapedType) -> bool {
    layer.dtype().is_float() && written.dtype().is_quantised()
}

/// The types that a written tensor may have, since IREE's integers do not say if they have a sign.
pub(super) fn readings(layer: &ShapedType, written: &ShapedType) -> impl Iterator<Item = DType> {
    let (ours, theirs) = (layer.dtype(), written.dtype());
    let is_same_integer = !ours.is_float() && !theirs.is_float() && ours.bits() == theirs.bits();
    let unsigned = (theirs == DType::I8 && ours.is_float()).then_some(DType::U8);
    [if is_same_integer { ours } else { theirs }]
        .into_iter()
        .chain(unsigned)
}
