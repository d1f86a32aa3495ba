//! Naming the dispatch that departs, even if what it wrote resembles no layer.

use std::collections::HashSet;

use halscope_tensor::{DType, ShapedType};

use super::matching::{Matcher, Written};
use super::pairing::{Pair, Pairing};
use super::{Counterpart, Departure, Findings, Outcome, Status, Work};
use crate::cause::Standing;
use crate::{Result, Values};

/// An error that is less than this does not come of an operand that resembles nothing.
const MIN_GROSS_ERROR: f64 = 0.02;
/// Tensors from different inputs are never this close.
const MAX_RELATED_ERROR: f64 = 0.05;
/// A departure by fewer roundings than this gives way to a greater jump after it.
const FAINT: f64 = 100.0;
/// How many of the next unmatched layers a dispatch may stand for.
const MAX_PARTNERS: usize = 4;
/// So few pairs are in the reference's order by chance too often.
const MIN_PAIRS_IN_ORDER: usize = 3;

/// Gives once more the tensors that a dispatch wrote.
pub(super) type WrittenAgain<'w> = dyn FnMut(usize) -> Result<Vec<(ShapedType, Values)>> + 'w;

/// `narrow` is the narrowest type that the kernels compute in.
pub(super) fn judge(
    matcher: Matcher<'_>,
    work: &[Work],
    narrow: Option<DType>,
    written_again: &mut WrittenAgain<'_>,
) -> Result<Findings> {
    let pairing = Pairing::new(&matcher, work, narrow);
    let mut case = Case::new(matcher, pairing);
    let mut first = case.first_departing();
    let mut is_by_position = false;
    if first.is_none()
        && let Some((written, group)) = case.wrong_result()
    {
        case.force(written, group, written_again)?;
        case.pairing.judge(&case.matcher);
        first = case.first_departing();
        is_by_position = !case.matcher.written[written].likes.contains(&group);
    }
    let Some(seen) = first else {
        return Ok(case.findings(None));
    };

    let mut suspects = case.suspects(seen);
    let mut dispatch = seen;
    if case
        .departing_pair(seen)
        .is_some_and(|it| it.found.difference.noise_level() > MIN_GROSS_ERROR)
        && let Some((written, group)) = case.far_off(&suspects, seen, is_by_position)
    {
        (dispatch, is_by_position) = (case.matcher.written[written].dispatch, true);
        if let Some(group) = group {
            case.force(written, group, written_again)?.standing = Standing::Differs;
        }
        // If this is not the fault after all, then it is in one of those up to the departure.
        suspects.retain(|&other| other != dispatch);
        suspects.push(seen);
    }
    let layer = |pair: &Pair| case.matcher.groups[pair.found.group].layers[0];
    let departure = Departure {
        dispatch: dispatch as u64,
        layer: case.departing_pair(dispatch).map(layer),
        is_by_position,
        may_be_input: !case.matcher.has_same_inputs
            && (suspects.iter().chain([&dispatch])).any(|&at| work[at].reads_input),
        suspects: suspects.iter().map(|&at| at as u64).collect(),
    };
    Ok(case.findings(Some(departure)))
}

struct Case<'c> {
    matcher: Matcher<'c>,
    pairing: Pairing<'c>,
    /// For each dispatch, whether it agrees or all that it wrote went into one that does.
    is_cleared: Vec<bool>,
    /// For each dispatch, the latest layer that agrees on the way to it, or with it.
    reached: Vec<Option<usize>>,
    /// Whether the values bear out the order of the layers.
    is_in_order: bool,
}

impl<'c> Case<'c> {
    fn new(matcher: Matcher<'c>, pairing: Pairing<'c>) -> Self {
        let work = pairing.work;
        let (mut is_cleared, mut reached) = (vec![false; work.len()], vec![None; work.len()]);
        let (mut agreeing, mut out_of_order) = (0, 0);
        let mut pairs = pairing.pairs.iter().filter(|it| agrees(it)).peekable();
        for (dispatch, each) in work.iter().enumerate() {
            let before = each.sources.iter().filter_map(|&at| reached[at]).max();
            reached[dispatch] = before;
            while let Some(pair) = pairs.next_if(|it| it.dispatch == dispatch) {
                let layer = Some(matcher.groups[pair.found.group].layers[0]);
                (agreeing, out_of_order) =
                    (agreeing + 1, out_of_order + usize::from(layer < before));
                (is_cleared[dispatch], reached[dispatch]) = (true, reached[dispatch].max(layer));
            }
        }
        for dispatch in (0..work.len()).rev() {
            if is_cleared[dispatch] {
                (work[dispatch].sources.iter()).for_each(|&at| is_cleared[at] = true);
            }
        }
        let is_in_order = out_of_order * 20 <= agreeing
            && (matcher.reference.is_ordered || agreeing >= MIN_PAIRS_IN_ORDER);
        Self {
            matcher,
            pairing,
            is_cleared,
            reached,
            is_in_order,
        }
    }

    /// The dispatch that the shared rule blames, unless one before it departs beyond doubt.
    fn first_departing(&mut self) -> Option<usize> {
        let Pairing {
            pairs,
            diagnosis,
            precision,
            ..
        } = &mut self.pairing;
        let first = pairs.iter().find(|it| it.standing == Standing::Differs)?;
        let is_faint = first.found.difference.noise_level() < FAINT * precision.rounding();
        let jump = diagnosis
            .jump
            .map(|it| it.node)
            .filter(|_| !self.matcher.tolerance.is_given());
        let dispatch = jump
            .filter(|&at| at < first.dispatch || is_faint)
            .unwrap_or(first.dispatch);
        for pair in pairs
            .iter_mut()
            .filter(|it| it.dispatch < dispatch && it.is_evidence())
        {
            pair.standing = Standing::Agrees;
        }
        let own = pairs
            .iter_mut()
            .filter(|it| it.dispatch == dispatch && it.is_evidence());
        own.max_by(|a, b| a.found.error.total_cmp(&b.found.error))?
            .standing = Standing::Differs;
        Some(dispatch)
    }

    fn departing_pair(&self, dispatch: usize) -> Option<&Pair> {
        let mut pairs = self.pairing.pairs.iter();
        pairs.find(|it| it.dispatch == dispatch && it.standing == Standing::Differs)
    }

    /// For each group, whether a dispatch is still to be found for it.
    fn open_groups(&self) -> Vec<bool> {
        let mut is_open = Vec::from_iter(self.matcher.groups.iter().map(|it| !it.is_input));
        for pair in &self.pairing.pairs {
            let is_settled = pair.standing != Standing::Healed || self.is_cleared[pair.dispatch];
            is_open[pair.found.group] &= !is_settled;
        }
        is_open
    }

    /// A result of the program, and a layer that should have been that result and is not.
    fn wrong_result(&self) -> Option<(usize, usize)> {
        let Matcher {
            groups,
            written,
            reference,
            ..
        } = &self.matcher;
        let (work, mut is_open) = (self.pairing.work, self.open_groups());
        let paired = self
            .pairing
            .pairs
            .iter()
            .filter(|it| it.standing != Standing::Healed);
        let paired: HashSet<usize> = paired.clone().map(|it| it.found.written).collect();
        let right_kernels = paired.iter().map(|&at| &work[written[at].dispatch]);
        let right_kernels: HashSet<_> = right_kernels
            .filter(|it| it.is_last)
            .map(|it| it.kernel)
            .collect();
        let is_in_order = self.is_in_order && reference.is_ordered;
        let latest = self.reached.iter().flatten().max();
        if !is_in_order {
            let cleared = written.iter().filter(|it| self.is_cleared[it.dispatch]);
            cleared
                .flat_map(|it| &it.likes)
                .for_each(|&group| is_open[group] = false);
        }
        let is_unpaired = self.open_groups();

        let results = written.iter().enumerate().rev();
        let mut results = results.filter(|(_, it)| work[it.dispatch].is_last && it.ty.count() > 0);
        results.find_map(|(index, result)| {
            let own = &work[result.dispatch];
            // Another call of the same function may be the one that the reference is for.
            let is_right = paired.contains(&index) || right_kernels.contains(&own.kernel);
            let partners = self.matcher.groups_of(result.ty.count()).iter().copied();
            let partners = partners.filter(|&group| {
                let layers = &groups[group].layers;
                let is_alike = result.likes.contains(&group) && is_unpaired[group];
                let is_final = layers.last() == Some(&(reference.layers.len() - 1));
                match (is_in_order, is_right) {
                    // It equals an earlier layer, as when the last operation is missing.
                    (true, true) => {
                        is_alike && is_final && self.pairing.pairs.len() >= MIN_PAIRS_IN_ORDER
                    }
                    (true, false) => is_open[group] && (is_alike || layers.last() > latest),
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
            Some((index, partners.max_by_key(rank).filter(|_| own.varies)?))
        })
    }

    /// The dispatches on the way to `dispatch` that nothing has cleared, in order.
    fn suspects(&self, dispatch: usize) -> Vec<usize> {
        let work = self.pairing.work;
        let mut is_on_the_way = vec![false; dispatch + 1];
        is_on_the_way[dispatch] = true;
        for at in (0..=dispatch).rev() {
            if is_on_the_way[at] {
                (work[at].sources.iter()).for_each(|&it| is_on_the_way[it] |= !self.is_cleared[it]);
            }
        }
        Vec::from_iter((0..dispatch).filter(|&at| is_on_the_way[at] && work[at].computes))
    }

    /// The first tensor of the `suspects` that should have been like a layer and is not, with that
    /// layer's group. `is_unlike` says that the dispatch which was `seen` to depart is no better.
    fn far_off(
        &self,
        suspects: &[usize],
        seen: usize,
        is_unlike: bool,
    ) -> Option<(usize, Option<usize>)> {
        let Matcher {
            groups, written, ..
        } = &self.matcher;
        let (work, is_open) = (self.pairing.work, self.open_groups());
        let kernel = |dispatch: usize| work[dispatch].kernel;
        let pairs = self.pairing.pairs.iter();
        let shown: HashSet<_> = pairs
            .clone()
            .filter(|it| agrees(it))
            .map(|it| kernel(it.dispatch))
            .collect();
        let cleared: HashSet<_> = (0..work.len())
            .filter(|&at| self.is_cleared[at])
            .map(kernel)
            .collect();
        let fused: HashSet<_> = pairs
            .filter(|it| it.found.is_fused)
            .map(|it| it.found.written)
            .collect();
        let end = self
            .departing_pair(seen)
            .map(|it| groups[it.found.group].layers[0]);

        let partner = |tensor: &Written| {
            let own = self.pairing.own_layers[tensor.dispatch];
            let is_between =
                |layer| layer > self.reached[tensor.dispatch] && layer >= own && layer < end;
            let partners = self.matcher.groups_of(tensor.ty.count()).iter();
            let partners = partners.filter(|&&at| {
                is_open[at] && (!self.is_in_order || is_between(Some(groups[at].layers[0])))
            });
            let partners = partners.take(if self.is_in_order {
                MAX_PARTNERS
            } else {
                usize::MAX
            });
            let distances = partners.map(|&at| (at, tensor.sketch.distance(&groups[at].sketch)));
            distances.min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let is_suspect = |it: &Written| suspects.binary_search(&it.dispatch).is_ok();
        let mut tensors = written.iter().enumerate().filter(|(_, it)| is_suspect(it));
        tensors.find_map(|(index, tensor)| {
            let partner = partner(tensor);
            let is_expected = self.pairing.own_layers[tensor.dispatch].is_some()
                || shown.contains(&kernel(tensor.dispatch));
            let is_never_shown = !is_expected && cleared.contains(&kernel(tensor.dispatch));
            // Wrong padding or a wrong order moves the values, and leaves their distribution.
            let chance = 0.02 + 1.0 / (tensor.ty.count() as f64).sqrt();
            let is_off =
                partner.is_some_and(|(_, distance)| is_expected || is_unlike || distance < chance);
            (tensor.sketch.has_special || (is_off && !is_never_shown && !fused.contains(&index)))
                .then_some((index, partner.map(|(group, _)| group)))
        })
    }

    /// Pairs a written tensor with a group, in place of any other pair that the group is in.
    fn force(
        &mut self,
        written: usize,
        group: usize,
        again: &mut WrittenAgain<'_>,
    ) -> Result<&mut Pair> {
        let Written {
            dispatch, position, ..
        } = self.matcher.written[written];
        let tensors = again(dispatch)?;
        // Without IR a tensor is what changed, which may be something else in another run.
        let ty = self.matcher.written[written].ty.clone();
        let bytes = tensors
            .get(position)
            .filter(|it| it.0 == ty)
            .map(|it| it.1.clone());
        let bytes = bytes.unwrap_or_else(|| vec![0; ty.byte_len() as usize].into());
        let found =
            (self.matcher).force(written, (&ty, &bytes), &self.pairing.work[dispatch], group);
        let pairs = &mut self.pairing.pairs;
        pairs.retain(|it| it.found.group != group);
        let at = pairs.partition_point(|it| it.dispatch <= dispatch);
        let pair = Pair {
            found,
            dispatch,
            is_ambiguous: false,
            is_named: false,
            standing: Standing::Agrees,
        };
        pairs.insert(at, pair);
        Ok(&mut pairs[at])
    }

    /// Whether anything shows that the reference is of this model and these inputs.
    fn is_related(&self, departure: Option<&Departure>) -> bool {
        let Matcher {
            groups,
            written,
            has_same_inputs,
            ..
        } = &self.matcher;
        let (work, pairs) = (self.pairing.work, &self.pairing.pairs);
        let is_telling = |it: &Pair| {
            let own = &work[it.dispatch];
            let is_plain = groups[it.found.group].sketch.is_plain;
            it.standing == Standing::Agrees && own.varies && (own.is_last || !is_plain)
        };
        let Some(departure) = departure else {
            return pairs.iter().any(is_telling);
        };
        let is_near = |Pair { found, .. }: &Pair| {
            found.error < MAX_RELATED_ERROR
                || found.difference.share() < 0.5
                || groups[found.group]
                    .sketch
                    .shares_an_extreme(&written[found.written].sketch)
        };
        // With one kernel there is nothing that could have agreed.
        pairs.iter().any(is_telling)
            || *has_same_inputs
            || work.iter().filter(|it| it.computes).count() <= 1
            || self
                .departing_pair(departure.dispatch as usize)
                .is_some_and(is_near)
    }

    fn findings(&self, departure: Option<Departure>) -> Findings {
        let Matcher {
            groups,
            written,
            reference,
            ..
        } = &self.matcher;
        let Pairing {
            work,
            pairs,
            precision,
            ..
        } = &self.pairing;
        let is_related = self.is_related(departure.as_ref());
        let first = departure.as_ref().map(|it| it.dispatch as usize);
        let end = departure
            .as_ref()
            .and_then(|it| it.layer)
            .filter(|_| self.is_in_order);
        let is_open = self.open_groups();

        let mut outcomes = Vec::with_capacity(reference.layers.len());
        let mut by_group = vec![None; groups.len()];
        for pair in pairs
            .iter()
            .filter(|it| it.standing != Standing::Healed && is_related)
        {
            by_group[pair.found.group] = Some(pair);
        }
        for ((group, pair), is_open) in groups.iter().zip(by_group).zip(is_open) {
            let is_before = first.is_none() || !is_open || Some(group.layers[0]) < end;
            let status = match pair.map(|it| it.standing) {
                Some(Standing::Differs) => Status::Departs,
                Some(_) => Status::Agrees,
                None if group.is_input => Status::Input,
                None if is_before && is_related => Status::Hidden,
                None => Status::Unmatched,
            };
            let counterpart = pair.map(|pair| {
                let dtype = written[pair.found.written].ty.dtype();
                let compared = reference.layers[pair.found.layer].ty;
                Counterpart {
                    dispatch: pair.dispatch as u64,
                    difference: pair.found.difference,
                    ty: ShapedType::new(compared.shape(), dtype).unwrap_or(compared.clone()),
                    is_transposed: pair.found.is_transposed,
                    is_ambiguous: pair.is_ambiguous,
                }
            });
            let outcome = |&layer| Outcome {
                layer,
                status,
                counterpart: counterpart.clone(),
            };
            outcomes.extend(group.layers.iter().map(outcome));
        }
        outcomes.sort_by_key(|it| {
            let dispatch = it.counterpart.as_ref().map_or(u64::MAX, |it| it.dispatch);
            ((!self.is_in_order).then_some(dispatch), it.layer)
        });

        let layer = |pair: &Pair| groups[pair.found.group].layers[0];
        let mut earlier = pairs
            .iter()
            .rev()
            .filter(|it| agrees(it) && first.is_none_or(|at| it.dispatch < at));
        let on_the_way = first.and_then(|at| {
            work[at]
                .sources
                .iter()
                .filter_map(|&it| self.reached[it])
                .max()
        });
        let last_agreeing = on_the_way
            .filter(|_| self.is_in_order)
            .or_else(|| earlier.next().map(layer));
        let matched: HashSet<_> = pairs
            .iter()
            .filter(|it| it.standing == Standing::Agrees)
            .map(|it| it.dispatch)
            .collect();
        let is_unchecked = |&at: &usize| {
            !self.is_cleared[at] && !matched.contains(&at) && work[at].computes && work[at].varies
        };
        Findings {
            outcomes,
            is_related,
            last_agreeing: last_agreeing.filter(|_| is_related),
            unchecked: (0..work.len())
                .filter(|_| first.is_none())
                .filter(is_unchecked)
                .count() as u64,
            departure,
            judged_as: Some(*precision).filter(|&it| it != DType::F32),
            failure: None,
        }
    }
}

fn agrees(pair: &Pair) -> bool {
    pair.standing == Standing::Agrees && pair.is_evidence()
}
