//! What the evidence comes to, for each layer and for the whole.

use std::collections::HashSet;

use halscope_tensor::{DType, ShapedType};

use super::case::Case;
use super::matching::Matcher;
use super::pairing::Pair;
use super::position::MIN_GROSS_ERROR;
use super::{Counterpart, Departure, Findings, Outcome, Status};
use crate::cause::Standing;

/// Tensors from different inputs are never this close.
const MAX_RELATED_ERROR: f64 = 0.05;
/// Nor do they have fewer than this share of their elements beyond the tolerance.
const MAX_RELATED_SHARE: f64 = 0.5;

impl Case<'_> {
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
            it.standing == Standing::Agrees
                && own.depends_on_inputs
                && (own.writes_result || !is_plain)
        };
        let Some(departure) = departure else {
            return pairs.iter().any(is_telling);
        };
        let is_near = |Pair { found, .. }: &Pair| {
            found.error < MAX_RELATED_ERROR
                || found.difference.share() < MAX_RELATED_SHARE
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

    pub(super) fn findings(&self, departure: Option<Departure>, is_finished: bool) -> Findings {
        let is_related = self.is_related(departure.as_ref());
        let first = departure.as_ref().map(|it| it.dispatch as usize);
        let is_hidden = self.hidden_groups(departure.as_ref(), is_finished);
        Findings {
            outcomes: self.outcomes(is_related, &is_hidden),
            is_related,
            last_agreeing: self.last_agreeing(first).filter(|_| is_related),
            unchecked: first.map_or_else(|| self.unchecked(), |_| Vec::new()),
            departure,
            judged_as: Some(self.pairing.precision).filter(|&it| it != DType::F32),
            failure: None,
        }
    }

    /// For each group, whether its being in no pair shows that no dispatch stores it. It shows
    /// nothing if the group's dispatch may have been spoilt by the fault, or may never have run.
    fn hidden_groups(&self, departure: Option<&Departure>, is_finished: bool) -> Vec<bool> {
        let (groups, pairs) = (&self.matcher.groups, &self.pairing.pairs);
        // The run is known to be right up to this layer.
        let end_of_agreement = match departure {
            // A layer that only its place names is a guess, and shows nothing of those before it.
            Some(departure) if departure.is_by_position => {
                self.reached[departure.dispatch as usize]
            }
            Some(departure) => departure.layer,
            None => self.latest_agreeing(),
        };
        let last_paired = pairs.iter().filter(|it| !it.is_dismissed());
        let last_paired = last_paired.map(|it| groups[it.found.group].layers[0]).max();
        let unidentified = self.unidentified_counts();
        let groups = groups.iter().zip(self.open_groups());
        Vec::from_iter(groups.map(|(group, is_open)| {
            let layer = Some(group.layers[0]);
            let has_no_candidate = departure.is_none() || !unidentified.contains(&group.count);
            !is_open
                || (self.is_in_order && layer < end_of_agreement)
                || (is_finished && has_no_candidate && (!self.is_in_order || layer < last_paired))
        }))
    }

    /// The element counts of the written tensors that could still be any layer of their size: those
    /// that are not cleared, and are not close to a layer or a copy of a tensor that is.
    fn unidentified_counts(&self) -> HashSet<usize> {
        let written = &self.matcher.written;
        let close = self
            .pairing
            .pairs
            .iter()
            .filter(|it| it.found.error < MIN_GROSS_ERROR);
        let close: HashSet<_> = close
            .map(|it| written[it.found.written].sketch.digest)
            .collect();
        let unidentified = written
            .iter()
            .filter(|it| !self.is_cleared[it.dispatch] && !close.contains(&it.sketch.digest));
        unidentified.map(|it| it.ty.count() as usize).collect()
    }

    fn outcomes(&self, is_related: bool, is_hidden: &[bool]) -> Vec<Outcome> {
        let groups = &self.matcher.groups;
        let mut by_group = vec![None; groups.len()];
        for pair in self
            .pairing
            .pairs
            .iter()
            .filter(|it| is_related && !it.is_dismissed())
        {
            by_group[pair.found.group] = Some(pair);
        }
        let mut outcomes = Vec::with_capacity(self.matcher.reference.layers.len());
        for ((group, pair), &is_hidden) in groups.iter().zip(by_group).zip(is_hidden) {
            let status = match pair.map(|it| it.standing) {
                Some(Standing::Differs) => Status::Departs,
                Some(_) => Status::Agrees,
                None if group.is_input => Status::Input,
                None if is_hidden && is_related => Status::Hidden,
                None => Status::Unmatched,
            };
            let counterpart = pair.map(|pair| self.counterpart(pair));
            outcomes.extend(group.layers.iter().map(|&layer| Outcome {
                layer,
                status,
                counterpart: counterpart.clone(),
            }));
        }
        outcomes.sort_by_key(|it| {
            let dispatch = it.counterpart.as_ref().map_or(u64::MAX, |it| it.dispatch);
            ((!self.is_in_order).then_some(dispatch), it.layer)
        });
        outcomes
    }

    fn counterpart(&self, pair: &Pair) -> Counterpart {
        let dtype = self.matcher.written[pair.found.written].ty.dtype();
        let compared = self.matcher.reference.layers[pair.found.layer].ty;
        Counterpart {
            dispatch: pair.dispatch as u64,
            difference: pair.found.difference,
            ty: ShapedType::new(compared.shape(), dtype).unwrap_or(compared.clone()),
            is_transposed: pair.found.is_transposed,
            is_ambiguous: pair.is_ambiguous,
        }
    }

    /// The last layer that agrees on the way to the dispatch `first`, or at all.
    fn last_agreeing(&self, first: Option<usize>) -> Option<usize> {
        let sources = first
            .into_iter()
            .flat_map(|at| &self.pairing.work[at].sources);
        let on_the_way = sources.filter_map(|&it| self.reached[it]).max();
        on_the_way.filter(|_| self.is_in_order).or_else(|| {
            let is_earlier = |it: &&Pair| first.is_none_or(|at| it.dispatch < at);
            let mut earlier = self.pairing.pairs.iter().filter(is_earlier);
            let pair = earlier.rfind(|it| it.is_sure_agreement())?;
            Some(self.matcher.groups[pair.found.group].layers[0])
        })
    }

    /// The dispatches that compute something from the inputs which reaches no layer.
    fn unchecked(&self) -> Vec<u64> {
        let agreeing = (self.pairing.pairs.iter()).filter(|it| it.standing == Standing::Agrees);
        // A cast can equal a layer that is already paired with the cast's operand.
        let equal = (self.matcher.matches.iter()).filter(|it| it.difference.worst.is_none());
        let equal = equal.map(|it| self.matcher.written[it.written].dispatch);
        let checked: HashSet<_> = agreeing.map(|it| it.dispatch).chain(equal).collect();
        let unchecked = self.pairing.work.iter().enumerate().filter(|(at, work)| {
            work.computes
                && work.depends_on_inputs
                && !self.is_cleared[*at]
                && !checked.contains(at)
        });
        unchecked.map(|(at, _)| at as u64).collect()
    }
}
