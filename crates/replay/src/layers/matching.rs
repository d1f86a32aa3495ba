//! Finding the layers that are most like each written tensor, while the trace streams past.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use halscope_tensor::{DType, Difference, ShapedType, Tolerance, dequantised};

use super::fusion::Samples;
use super::layout::Layout;
use super::sketch::{Fit, Sketch, elements, sample_places};
use super::{Layer, Reference, Work};

/// How many layers are tried for each written tensor by their sketches, and how many by their samples.
const SHORTLIST: usize = 4;
/// How many samples decide which layers and layouts get a closer look.
const GLANCE: usize = 24;
/// The most layers that one written tensor is compared with in full.
const MAX_COMPARED: usize = 3;
/// A misfit that leaves no doubt of the layout.
const GOOD_FIT: f64 = 0.02;
/// Sketches this close are worth the search through split dimensions.
const NEAR_SKETCH: f64 = 0.002;
/// How many earlier tensors of its size are tried as the residual that a tensor includes.
const MAX_RESIDUALS: usize = 32;

/// The layers that have the same values, such as a result and its reshapes and transposes.
pub(super) struct Group {
    /// In the reference's order.
    pub(super) layers: Vec<usize>,
    pub(super) count: usize,
    pub(super) sketch: Sketch,
    /// Whether they are an input of the capture.
    pub(super) is_input: bool,
    /// Of the first layer.
    samples: Vec<f64>,
}

/// What is kept of a tensor that a dispatch wrote.
pub(super) struct Written {
    pub(super) dispatch: usize,
    /// Its place among that dispatch's writes.
    pub(super) position: usize,
    pub(super) ty: ShapedType,
    pub(super) sketch: Sketch,
    /// The groups that it resembles.
    pub(super) likes: Vec<usize>,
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
    /// Its noise, but for masks and overflows, which say little of whether these two belong together.
    pub(super) error: f64,
    pub(super) is_transposed: bool,
    /// Whether the difference is what [fusion](super::fusion) makes.
    pub(super) is_fused: bool,
}

/// One way to lay a written tensor over a layer.
struct Trial {
    group: usize,
    layer: usize,
    layout: Layout,
    fit: Fit,
}

type Tensor<'t> = (&'t ShapedType, &'t [u8]);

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
    /// By the two shapes, and whether dimensions are split.
    layouts: HashMap<([Vec<u64>; 2], bool), Rc<[Layout]>>,
}

impl<'r> Matcher<'r> {
    pub(super) fn new(
        reference: &'r Reference<'r>,
        inputs: &[&[u8]],
        tolerance: Tolerance,
    ) -> Self {
        let (mut groups, mut by_values) = (Vec::<Group>::new(), HashMap::new());
        let mut groups_by_count = HashMap::<_, Vec<_>>::new();
        for (index, layer) in reference.layers.iter().enumerate() {
            let (tensor, count) = ((layer.ty.dtype(), layer.bytes), layer.ty.count() as usize);
            let sketch = Sketch::of(tensor, count);
            // Flags and masks can be as many and yet lie elsewhere, so they are never one group.
            let key = (count, sketch.digest, sketch.is_plain.then_some(index));
            let group = *by_values.entry(key).or_insert_with(|| {
                groups_by_count.entry(count).or_default().push(groups.len());
                groups.push(Group {
                    layers: Vec::new(),
                    count,
                    sketch,
                    is_input: false,
                    samples: elements(tensor, sample_places(count)),
                });
                groups.len() - 1
            });
            groups[group].layers.push(index);
            (reference.release)(index);
        }

        let mut found = 0;
        for input in inputs {
            let (mut sketches, mut is_found) = (HashMap::new(), false);
            for group in &mut groups {
                let ty = reference.layers[group.layers[0]].ty;
                if ty.byte_len() == input.len() as u64 {
                    let sketch = || Sketch::of((ty.dtype(), input), group.count);
                    let sketch = sketches.entry(ty.dtype()).or_insert_with(sketch);
                    group.is_input |= sketch.digest == group.sketch.digest;
                    is_found |= sketch.digest == group.sketch.digest;
                }
            }
            found += usize::from(is_found);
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
            likes: Vec::new(),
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
        self.written[index].likes = trials.iter().map(|it| it.group).collect();
        let best = trials.first().map_or(0.0, |it| it.fit.misfit);
        // Samples cannot tell those apart that are almost as good.
        let close = trials
            .iter()
            .filter(|it| it.fit.misfit <= 1.25 * best + 1e-6);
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
        let glance = GLANCE.min(samples.len());
        let mut all = Vec::from_iter(self.groups_of(ty.count()).iter().map(|&index| {
            let group = &self.groups[index];
            let is_scaled = is_scaled(self.reference.layers[group.layers[0]].ty, ty);
            let distance = match is_scaled {
                true => sketch.distance_unscaled(&group.sketch),
                false => sketch.distance(&group.sketch),
            };
            let fit = Fit::of(&group.samples[..glance], &samples[..glance], is_scaled);
            (index, [distance, fit.misfit])
        }));
        let mut chosen = Vec::new();
        for key in 0..2 {
            let length = SHORTLIST.min(all.len());
            if length < all.len() {
                all.select_nth_unstable_by(length, |a, b| a.1[key].total_cmp(&b.1[key]));
            }
            chosen.extend(all.drain(..length).map(|(group, keys)| (group, keys[0])));
        }
        chosen.sort_by(|a, b| a.1.total_cmp(&b.1));
        chosen
    }

    fn best_trial(
        &mut self,
        group: usize,
        (ty, bytes): Tensor,
        work: &Work,
        effort: Effort,
    ) -> Trial {
        let layers = &self.reference.layers;
        let mut members = self.groups[group].layers.clone();
        // A result in a layer's own shape is not free to have its elements in another order.
        let is_same_shape = |&at: &usize| layers[at].ty.shape() == ty.shape();
        let is_fixed = work.is_last && members.iter().any(is_same_shape);
        members.retain(|at| !is_fixed || is_same_shape(at));
        members.truncate(2 * SHORTLIST);

        let places = sample_places(ty.count() as usize);
        let samples =
            |&at: &usize| elements((layers[at].ty.dtype(), layers[at].bytes), places.clone());
        let samples = Vec::from_iter(members.iter().map(samples));
        let fit = |member: usize, layout: &Layout, most: usize| {
            let layer = layers[members[member]].ty;
            let fits = readings(layer, ty).map(|dtype| {
                let places = places.clone().take(most).map(|at| layout.place(at));
                let written = elements((dtype, bytes), places);
                Fit::of(
                    &samples[member][..written.len()],
                    &written,
                    is_scaled(layer, ty),
                )
            });
            fits.min_by(|a, b| a.misfit.total_cmp(&b.misfit))
                .expect("there is a reading")
        };
        let trial = |member: usize, layout: &Layout| Trial {
            group,
            layer: members[member],
            layout: layout.clone(),
            fit: fit(member, layout, usize::MAX),
        };
        let better = |a: Trial, b: Trial| {
            if b.fit.misfit < 0.8 * a.fit.misfit {
                b
            } else {
                a
            }
        };

        let as_written = (0..members.len()).map(|member| trial(member, &Layout::default()));
        let mut best = as_written.reduce(better).expect("a group has a layer");
        for (splits, needed) in [(false, Effort::Transposes), (true, Effort::Splits)] {
            for (member, &layer) in members.iter().enumerate() {
                if effort < needed
                    || is_fixed
                    || ty.dtype().is_packed()
                    || best.fit.misfit < GOOD_FIT
                {
                    return best;
                }
                let shapes = [layers[layer].ty.shape(), ty.shape()];
                let layouts = (self.layouts.entry((shapes.map(<[u64]>::to_vec), splits)))
                    .or_insert_with(|| Layout::all(shapes[0], shapes[1], splits).into());
                let glanced = layouts
                    .iter()
                    .map(|it| (fit(member, it, GLANCE).misfit, it));
                let mut glanced = Vec::from_iter(glanced);
                glanced.sort_by(|a, b| a.0.total_cmp(&b.0));
                let closer = glanced
                    .iter()
                    .take(SHORTLIST)
                    .map(|(_, it)| trial(member, it));
                best = closer.fold(best, better);
            }
        }
        best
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
        let is_fused = difference.worst.is_some() && self.is_fused(layer, (dtype, &bytes), work);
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
            is_fused,
        }
    }

    /// `written` is in the layer's order.
    fn is_fused(&self, layer: Layer<'_>, written: (DType, &[u8]), work: &Work) -> bool {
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
        let earlier = self
            .written_by_count
            .get(&count)
            .into_iter()
            .flatten()
            .rev();
        let earlier = earlier
            .take(MAX_RESIDUALS)
            .map(|&at| &self.written[at].samples);
        let inputs = self
            .groups_of(count as u64)
            .iter()
            .map(|&at| &self.groups[at]);
        let mut residuals = earlier.chain(inputs.filter(|it| it.is_input).map(|it| &it.samples));
        samples.differ_by_clamp()
            || samples.differ_by_scale()
            || (0..shape.len()).any(|axis| shape[axis] > 1 && has_bias_along(axis))
            || residuals.any(|residual| samples.differ_by(residual))
    }
}

/// How far the search for a layout goes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effort {
    SameOrder,
    Transposes,
    Splits,
}

/// Whether a written tensor can be a layer only as quantised values, which have a scale.
pub(super) fn is_scaled(layer: &ShapedType, written: &ShapedType) -> bool {
    layer.dtype().is_float() && written.dtype().is_quantised()
}

/// The types that a written tensor may have, since IREE's integers do not say if they have a sign.
fn readings(layer: &ShapedType, written: &ShapedType) -> impl Iterator<Item = DType> {
    let (ours, theirs) = (layer.dtype(), written.dtype());
    let is_same_integer = !ours.is_float() && !theirs.is_float() && ours.bits() == theirs.bits();
    let unsigned = (theirs == DType::I8 && ours.is_float()).then_some(DType::U8);
    [if is_same_integer { ours } else { theirs }]
        .into_iter()
        .chain(unsigned)
}
