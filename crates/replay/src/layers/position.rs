//! Pairing a dispatch with a layer by its place, where their values have nothing in common.

use std::collections::HashSet;

use halscope_tensor::ShapedType;

use super::case::{Case, MIN_PAIRS_IN_ORDER};
use super::matching::{Matcher, Written};
use super::pairing::{MAX_FUSED_NODES, stem};
use crate::cause::Standing;

/// An operand that resembles no layer causes at least this error in what is computed from it.
pub(super) const MIN_GROSS_ERROR: f64 = 0.02;
/// How many of the next unmatched layers a dispatch may stand for.
const MAX_PARTNERS: usize = 4;
/// How many of a framework's modules one kernel may hide.
const MAX_FUSED_MODULES: usize = 2;
/// Sketches of the same values in other places are this close, beside what chance adds.
const MAX_MOVED_DISTANCE: f64 = 0.02;

/// A dispatch that should have written something like a layer, and did not.
pub(super) struct Unrecognisable {
    pub(super) dispatch: usize,
    /// The written tensor and the group to pair. The tensor is the dispatch's own, or else the first
    /// later one that has a group.
    pub(super) partners: Option<(usize, usize)>,
    /// Whether there is more evidence than its place that it should have written a layer.
    pub(super) is_expected: bool,
}

impl Case<'_> {
    /// A written tensor that is a result of the program, and a group that it should equal and does not.
    pub(super) fn wrong_result(&self) -> Option<(usize, usize)> {
        let Matcher {
            groups,
            written,
            reference,
            ..
        } = &self.matcher;
        let (work, mut is_open) = (self.pairing.work, self.open_groups());
        let paired = self.pairing.pairs.iter().filter(|it| !it.is_dismissed());
        let paired: HashSet<usize> = paired.map(|it| it.found.written).collect();
        let right_kernels = paired.iter().map(|&at| &work[written[at].dispatch]);
        let right_kernels: HashSet<_> = right_kernels
            .filter(|it| it.writes_result)
            .map(|it| it.kernel)
            .collect();
        let is_in_order = self.is_in_order && reference.is_ordered;
        let latest = self.latest_agreeing();
        if !is_in_order {
            let cleared = written.iter().filter(|it| self.is_cleared[it.dispatch]);
            cleared
                .flat_map(|it| &it.similar_groups)
                .for_each(|&group| is_open[group] = false);
        }
        for pair in self
            .pairing
            .pairs
            .iter()
            .filter(|it| it.found.fusion.is_some())
        {
            is_open[pair.found.group] = false;
        }
        let is_unpaired = self.open_groups();

        let results = written.iter().enumerate().rev();
        let mut results =
            results.filter(|(_, it)| work[it.dispatch].writes_result && it.ty.count() > 0);
        results.find_map(|(index, result)| {
            let own = &work[result.dispatch];
            // Another call of the same function may be the one that the reference is for.
            let is_right = paired.contains(&index) || right_kernels.contains(&own.kernel);
            let partners = self.matcher.groups_of(result.ty.count()).iter().copied();
            let partners = partners.filter(|&group| {
                let layers = &groups[group].layers;
                let is_alike = result.similar_groups.contains(&group) && is_unpaired[group];
                let is_final = layers.last() == Some(&(reference.layers.len() - 1));
                match (is_in_order, is_right) {
                    // It equals an earlier layer, as when the last operation is missing.
                    (true, true) => {
                        is_alike && is_final && self.pairing.pairs.len() >= MIN_PAIRS_IN_ORDER
                    }
                    (true, false) => {
                        is_alike || (is_open[group] && layers.last().copied() > latest)
                    }
                    (false, true) => false,
                    (false, false) => is_open[group] || is_alike,
                }
            });
            let rank = |&group: &usize| {
                let is_real = |ty: &ShapedType| ty.dtype().is_float();
                let layer = groups[group].layers[0];
                (
                    is_real(reference.layers[layer].ty) == is_real(&result.ty),
                    layer,
                )
            };
            Some((
                index,
                partners
                    .max_by_key(rank)
                    .filter(|_| own.depends_on_inputs)?,
            ))
        })
    }

    /// Finds a fault even if no result of the program is a layer. The sign is that, after the last
    /// layer that agrees, more layers resemble no tensor than one kernel could hide. Returns the last
    /// written tensor that has the size of such a layer, and that layer's group.
    pub(super) fn lost_tail(&self) -> Option<(usize, usize)> {
        let Matcher {
            groups, written, ..
        } = &self.matcher;
        let latest = self.latest_agreeing();
        let mut is_lost = self.open_groups();
        for (group, is_lost) in groups.iter().zip(&mut is_lost) {
            *is_lost &=
                self.is_in_order && !group.sketch.is_plain && Some(group.layers[0]) > latest;
        }
        (written.iter().flat_map(|it| &it.similar_groups))
            .for_each(|&group| is_lost[group] = false);
        let most = match self.pairing.own_layers.iter().any(Option::is_some) {
            true => MAX_FUSED_NODES,
            false => MAX_FUSED_MODULES,
        };
        if is_lost.iter().filter(|&&it| it).count() <= most {
            return None;
        }
        written
            .iter()
            .enumerate()
            .rev()
            .find_map(|(index, tensor)| {
                let own = &self.pairing.work[tensor.dispatch];
                let group = self
                    .matcher
                    .groups_of(tensor.ty.count())
                    .iter()
                    .rfind(|&&at| is_lost[at])?;
                (own.computes && own.depends_on_inputs && !self.is_cleared[tensor.dispatch])
                    .then_some((index, *group))
            })
    }

    /// The dispatches that nothing has cleared, that lead to any of `ends`, and that come before all of them.
    pub(super) fn suspects(&self, ends: &[usize]) -> Vec<usize> {
        let (work, written) = (self.pairing.work, &self.matcher.written);
        let mut is_on_the_way = vec![false; work.len()];
        ends.iter().for_each(|&at| is_on_the_way[at] = true);
        for at in (0..work.len()).rev() {
            if is_on_the_way[at] {
                (work[at].sources.iter()).for_each(|&it| is_on_the_way[it] |= !self.is_cleared[it]);
            }
        }
        let written_by = |at: usize| {
            let start = written.partition_point(|it| it.dispatch < at);
            written[start..]
                .iter()
                .take_while(move |it| it.dispatch == at)
        };
        let is_wrong_copy = |at: usize| {
            written_by(at).any(|copy| {
                let sources = work[at].sources.iter().flat_map(|&it| written_by(it));
                let is_same_size = |it: &&Written| {
                    it.ty.count() == copy.ty.count() && it.ty.dtype() == copy.ty.dtype()
                };
                let sources =
                    Vec::from_iter(sources.filter(is_same_size).map(|it| it.sketch.digest));
                !sources.is_empty() && !sources.contains(&copy.sketch.digest)
            })
        };
        let before = 0..ends.iter().copied().min().unwrap_or(0);
        Vec::from_iter(
            before.filter(|&at| is_on_the_way[at] && (work[at].computes || is_wrong_copy(at))),
        )
    }

    /// The first dispatch before `seen`, which is known to depart, that should have written a layer
    /// and resembles none. `is_unlike` says that `seen` resembles no layer either.
    pub(super) fn unrecognisable_before(
        &self,
        seen: usize,
        is_unlike: bool,
    ) -> Option<Unrecognisable> {
        let Matcher {
            groups,
            written,
            reference,
            ..
        } = &self.matcher;
        let (work, pairs, is_open) = (self.pairing.work, &self.pairing.pairs, self.open_groups());
        let seen = (self.departing_pair(seen))
            .filter(|it| it.found.difference.noise_level() > MIN_GROSS_ERROR)?;
        let departing = pairs.iter().filter(|it| it.standing == Standing::Differs);
        let suspects = self.suspects(&Vec::from_iter(departing.map(|it| it.dispatch)));

        // What each kernel was seen to do in the blocks of the model before the fault.
        let role = |dispatch: usize, group: usize| {
            (
                &work[dispatch].family,
                stem(reference.layers[groups[group].layers[0]].name),
            )
        };
        let agreeing = pairs.iter().filter(|it| it.is_sure_agreement());
        let roles: HashSet<_> = agreeing
            .clone()
            .map(|it| role(it.dispatch, it.found.group))
            .collect();
        let agreeing_kernels: HashSet<_> = agreeing.map(|it| work[it.dispatch].kernel).collect();
        let cleared = work.iter().zip(&self.is_cleared).filter(|(_, is)| **is);
        let cleared_kernels: HashSet<_> = cleared.map(|(it, _)| it.kernel).collect();
        let fused = pairs.iter().filter(|it| it.found.fusion.is_some());
        let fused: HashSet<_> = fused.map(|it| it.found.written).collect();

        // The group that a tensor most likely stands for; whether its kernel wrote such a layer in an
        // earlier block; and how far apart their sketches are.
        let partner = |tensor: &Written| {
            let own = self.pairing.own_layers[tensor.dispatch];
            let is_in_place = |&at: &usize| {
                let layer = Some(groups[at].layers[0]);
                !self.is_in_order
                    || (layer > self.reached[tensor.dispatch]
                        && layer >= own
                        && at < seen.found.group)
            };
            let partners = self.matcher.groups_of(tensor.ty.count()).iter().copied();
            let partners = partners
                .filter(|&at| is_open[at] && !groups[at].sketch.is_plain)
                .filter(is_in_place);
            let partners = partners.take(if self.is_in_order {
                MAX_PARTNERS
            } else {
                usize::MAX
            });
            let rated = partners.map(|at| {
                (
                    at,
                    roles.contains(&role(tensor.dispatch, at)),
                    tensor.sketch.distance(&groups[at].sketch),
                )
            });
            rated.reduce(|a, b| if !a.1 && (b.1 || b.2 < a.2) { b } else { a })
        };
        let is_suspect = |it: &Written| suspects.binary_search(&it.dispatch).is_ok();
        let mut tensors = written.iter().enumerate().filter(|(_, it)| is_suspect(it));
        while let Some((index, tensor)) = tensors.next() {
            let (dispatch, kernel) = (tensor.dispatch, work[tensor.dispatch].kernel);
            if tensor.sketch.has_special {
                let mut onwards = [(index, tensor)].into_iter().chain(tensors);
                let partners = onwards.find_map(|(index, it)| Some((index, partner(it)?.0)));
                return Some(Unrecognisable {
                    dispatch,
                    partners,
                    is_expected: true,
                });
            }
            let Some((group, has_role, distance)) = partner(tensor) else {
                continue;
            };
            let is_expected = has_role
                || self.pairing.own_layers[dispatch].is_some()
                || agreeing_kernels.contains(&kernel);
            // Wrong padding or a wrong order moves the values, and leaves their distribution.
            let is_moved = distance < MAX_MOVED_DISTANCE + 1.0 / (tensor.ty.count() as f64).sqrt();
            let is_likely = !cleared_kernels.contains(&kernel)
                && (is_unlike || is_moved || tensor.sketch.is_zero());
            if (is_expected || is_likely) && !fused.contains(&index) {
                return Some(Unrecognisable {
                    dispatch,
                    partners: Some((index, group)),
                    is_expected,
                });
            }
        }
        None
    }
}
