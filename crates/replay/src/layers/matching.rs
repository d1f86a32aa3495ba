//! Finding the layers that are most like each written tensor, while the trace streams past.

use std::borrow::Cow;
use std::collections::HashMap;

use halscope_tensor::{DType, Difference, ShapedType, Tolerance, dequantised};

use super::fusion::Fusion;
use super::group::Group;
use super::sketch::{Fit, Sketch, elements, sample_places};
use super::trial::{
    Effort, GOOD_FIT, Layouts, QUICK_SAMPLES, Search, Tensor, Trial, is_scaled, readings,
};
use super::{Reference, Work};

/// How many groups are tried for each written tensor by their sketches, and again by their samples.
const MAX_SHORTLISTED: usize = 4;
/// The most layers that one written tensor is compared with in full.
const MAX_COMPARED: usize = 3;
/// Samples cannot tell trials apart whose misfits are within this factor and this sum of the best.
const NEARLY_AS_GOOD: (f64, f64) = (1.25, 1e-6);
/// Sketches this close are worth the search through split dimensions.
const NEAR_SKETCH: f64 = 0.002;
/// How many earlier tensors of its size are tried as the residual that a tensor includes.
const MAX_RESIDUALS: usize = 32;

/// What is kept of a tensor that a dispatch wrote.
pub(super) struct Written {
    pub(super) dispatch: usize,
    /// Its place among that dispatch's writes.
    pub(super) position: usize,
    pub(super) ty: ShapedType,
    pub(super) sketch: Sketch,
    /// The groups that it resembles.
    pub(super) similar_groups: Vec<usize>,
    samples: Vec<f64>,
}

/// A written tensor against a group.
#[derive(Clone)]
pub(super) struct Match {
    pub(super) written: usize,
    pub(super) group: usize,
    /// The layer of the group that was compared.
    pub(super) layer: usize,
    pub(super) difference: Difference,
    /// The noise of the difference. Where only one side has a mask or an overflow, which says little
    /// of whether the two belong together, it is the misfit of the other elements.
    pub(super) error: f64,
    pub(super) is_transposed: bool,
    /// How fusion could have made the difference.
    pub(super) fusion: Option<Fusion>,
}

pub(super) struct Matcher<'r> {
    pub(super) reference: &'r Reference<'r>,
    pub(super) tolerance: Tolerance,
    pub(super) groups: Vec<Group>,
    pub(super) written: Vec<Written>,
    pub(super) matches: Vec<Match>,
    /// Whether the reference is known to come from the capture's inputs, or holds them all.
    pub(super) has_same_inputs: bool,
    groups_by_count: HashMap<usize, Vec<usize>>,
    written_by_count: HashMap<usize, Vec<usize>>,
    layouts: Layouts,
}

impl<'r> Matcher<'r> {
    pub(super) fn new(
        reference: &'r Reference<'r>,
        inputs: &[&[u8]],
        tolerance: Tolerance,
    ) -> Self {
        let mut groups = Group::all(reference);
        let found = inputs
            .iter()
            .filter(|input| Group::mark_input(&mut groups, reference, input))
            .count();
        let mut groups_by_count = HashMap::<_, Vec<_>>::new();
        for (index, group) in groups.iter().enumerate() {
            groups_by_count.entry(group.count).or_default().push(index);
        }
        Self {
            reference,
            tolerance,
            groups,
            written: Vec::new(),
            matches: Vec::new(),
            has_same_inputs: reference.has_same_inputs || found == inputs.len().max(1),
            groups_by_count,
            written_by_count: HashMap::new(),
            layouts: HashMap::new(),
        }
    }

    /// The groups that have `count` elements.
    pub(super) fn groups_of(&self, count: u64) -> &[usize] {
        (self.groups_by_count.get(&(count as usize))).map_or(&[], Vec::as_slice)
    }

    /// Takes the next tensor that a dispatch wrote.
    pub(super) fn add(&mut self, dispatch: usize, work: &Work, ty: &ShapedType, bytes: &[u8]) {
        let (tensor, count) = ((ty.dtype(), bytes), ty.count() as usize);
        let (index, previous) = (self.written.len(), self.written.last());
        self.written.push(Written {
            dispatch,
            position: (previous.filter(|it| it.dispatch == dispatch))
                .map_or(0, |it| it.position + 1),
            ty: ty.clone(),
            sketch: Sketch::of(tensor, count),
            similar_groups: Vec::new(),
            samples: Vec::new(),
        });
        if count == 0 || self.groups_of(ty.count()).is_empty() {
            return;
        }
        self.written[index].samples = elements(tensor, sample_places(count));

        let mut trials: Vec<Trial> = Vec::new();
        for (group, distance) in self.shortlist(index) {
            let is_found = trials.iter().any(|it| it.fit.misfit < GOOD_FIT);
            // Once a layer fits, only one of the same values could fit better in another order.
            let effort = match distance < NEAR_SKETCH {
                true if !is_found => Effort::Splits,
                false if is_found => Effort::SameOrder,
                _ => Effort::Transposes,
            };
            trials.push(self.best_trial(group, (ty, bytes), work, effort));
        }
        trials.retain(|it| it.fit.is_alike);
        trials.sort_by(|a, b| a.fit.misfit.total_cmp(&b.fit.misfit));
        self.written[index].similar_groups = trials.iter().map(|it| it.group).collect();
        let best = trials.first().map_or(0.0, |it| it.fit.misfit);
        let (factor, slack) = NEARLY_AS_GOOD;
        let close = trials
            .iter()
            .filter(|it| it.fit.misfit <= factor * best + slack);
        for trial in close.take(MAX_COMPARED) {
            let found = self.compare(index, (ty, bytes), work, trial);
            self.matches.push(found);
        }
        self.written_by_count.entry(count).or_default().push(index);
    }

    /// Compares a written tensor with a group, however little they have in common.
    pub(super) fn force(
        &mut self,
        written: usize,
        tensor: Tensor,
        work: &Work,
        group: usize,
    ) -> Match {
        let mut trial = self.best_trial(group, tensor, work, Effort::Transposes);
        if !trial.fit.is_alike {
            trial = self.best_trial(group, tensor, work, Effort::SameOrder);
        }
        self.compare(written, tensor, work, &trial)
    }

    /// The groups worth trying, with the distances of their sketches, the nearest first. After a
    /// fault the sketches drift apart, but the samples of a layer in the same order stay alike.
    fn shortlist(&self, written: usize) -> Vec<(usize, f64)> {
        let Written {
            ty,
            sketch,
            samples,
            ..
        } = &self.written[written];
        let quick = QUICK_SAMPLES.min(samples.len());
        let mut all = Vec::from_iter(self.groups_of(ty.count()).iter().map(|&index| {
            let group = &self.groups[index];
            let is_scaled = is_scaled(self.reference.layers[group.layers[0]].ty, ty);
            let distance = match is_scaled {
                true => sketch.distance_unscaled(&group.sketch),
                false => sketch.distance(&group.sketch),
            };
            let fit = Fit::of(&group.samples[..quick], &samples[..quick], is_scaled);
            (
                index,
                [distance, fit.misfit.min(fit.nonzero_misfit + GOOD_FIT)],
            )
        }));
        let mut chosen = Vec::new();
        for key in 0..2 {
            let length = MAX_SHORTLISTED.min(all.len());
            if length < all.len() {
                all.select_nth_unstable_by(length, |a, b| a.1[key].total_cmp(&b.1[key]));
            }
            chosen.extend(all.drain(..length).map(|(group, keys)| (group, keys[0])));
        }
        chosen.sort_by(|a, b| a.1.total_cmp(&b.1));
        chosen
    }

    fn best_trial(&mut self, group: usize, tensor: Tensor, work: &Work, effort: Effort) -> Trial {
        let layers = &self.groups[group].layers;
        let search = Search::new(self.reference, (group, layers), tensor, work);
        search.best_trial(effort, &mut self.layouts)
    }

    fn compare(&self, written: usize, (ty, bytes): Tensor, work: &Work, trial: &Trial) -> Match {
        let layer = self.reference.layers[trial.layer];
        let (reference, count) = ((layer.ty.dtype(), layer.bytes), ty.count() as usize);
        let mut dtype = readings(layer.ty, ty).next().expect("there is a reading");
        let mut bytes = match trial.layout.is_transposed() {
            true => Cow::Owned(trial.layout.gather((dtype, bytes), count)),
            false => Cow::Borrowed(bytes),
        };
        if is_scaled(layer.ty, ty) {
            (bytes, dtype) = (dequantised(reference, (dtype, &bytes)).into(), DType::F32);
        }
        let difference =
            Difference::of_first(count, reference, (dtype, &bytes), self.tolerance, || {});
        let fusion = difference
            .worst
            .and_then(|_| Fusion::find(layer, (dtype, &bytes), work, self.residuals(count)));
        (self.reference.release)(trial.layer);
        Match {
            written,
            group: trial.group,
            layer: trial.layer,
            difference,
            error: match difference.noise.is_unbounded() {
                true => trial.fit.misfit + GOOD_FIT,
                false => difference.noise_level(),
            },
            is_transposed: trial.layout.is_transposed(),
            fusion,
        }
    }

    /// Samples of the tensors that a kernel may have added to a layer of `count` elements.
    fn residuals(&self, count: usize) -> impl Iterator<Item = &[f64]> {
        let earlier = self
            .written_by_count
            .get(&count)
            .into_iter()
            .flatten()
            .rev();
        let earlier = earlier
            .take(MAX_RESIDUALS)
            .map(|&at| &*self.written[at].samples);
        let groups = self
            .groups_of(count as u64)
            .iter()
            .map(|&at| &self.groups[at]);
        earlier.chain(groups.filter(|it| it.is_input).map(|it| &*it.samples))
    }
}
