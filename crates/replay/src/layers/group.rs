//! The layers that are one tensor under several names, and those that are only an input.

use std::collections::HashMap;

use halscope_tensor::ShapedType;

use super::Reference;
use super::sketch::{Fit, Sketch, elements, sample_places};
use crate::compare::precision::INPUT_TYPES;

/// The layers that have the same values, such as a result and its reshapes and transposes.
pub(super) struct Group {
    /// In the reference's order.
    pub(super) layers: Vec<usize>,
    pub(super) count: usize,
    pub(super) sketch: Sketch,
    /// Whether they are an input of the capture.
    pub(super) is_input: bool,
    /// Elements of the first layer, from its [`sample_places`].
    pub(super) samples: Vec<f64>,
}

impl Group {
    /// In the order of their first layers.
    pub(super) fn all(reference: &Reference<'_>) -> Vec<Self> {
        let (mut groups, mut by_values) = (Vec::new(), HashMap::new());
        for (index, layer) in reference.layers.iter().enumerate() {
            let (tensor, count) = ((layer.ty.dtype(), layer.bytes), layer.ty.count() as usize);
            let sketch = Sketch::of(tensor, count);
            // Two masks can have equally many ones in different places, so they never share a group.
            let key = (count, sketch.digest, sketch.is_plain.then_some(index));
            let group = *by_values.entry(key).or_insert_with(|| {
                groups.push(Self {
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
        groups
    }

    /// Marks the groups that hold an input's values, and returns whether there are any.
    pub(super) fn mark_input(groups: &mut [Self], reference: &Reference<'_>, input: &[u8]) -> bool {
        let (mut digests, mut is_found) = (HashMap::new(), false);
        for group in groups {
            let ty = reference.layers[group.layers[0]].ty;
            let is_input = match ty.byte_len() == input.len() as u64 {
                true => {
                    let digest = || Sketch::of((ty.dtype(), input), group.count).digest;
                    *digests.entry(ty.dtype()).or_insert_with(digest) == group.sketch.digest
                }
                false => group.samples_match_converted(ty, input),
            };
            group.is_input |= is_input;
            is_found |= is_input;
        }
        is_found
    }

    /// Whether the samples of the first layer, whose type is `ty`, are those of an input that has
    /// been converted to a float of another width.
    fn samples_match_converted(&self, ty: &ShapedType, input: &[u8]) -> bool {
        let mut types = INPUT_TYPES
            .into_iter()
            .filter(|it| it.size() * self.count == input.len());
        ty.dtype().is_float()
            && !self.sketch.is_plain
            && types.any(|dtype| {
                let samples = elements((dtype, input), sample_places(self.count));
                Fit::of(&self.samples, &samples, false).misfit
                    <= dtype.rounding().max(ty.dtype().rounding())
            })
    }
}
