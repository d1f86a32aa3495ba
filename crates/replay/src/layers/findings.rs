//! What the evidence comes to, for each layer and for the whole.

use std::collections::HashSet;

use halscope_tensor::{DType, ShapedType};

use super::blame::{Case, agrees};
use super::matching::Matcher;
use super::pairing::{Pair, Pairing};
use super::{Counterpart, Departure, Findings, Outcome, Status};
use crate::cause::Standing;

/// Tensors from different inputs are never this close.
const MAX_RELATED_ERROR: f64 = 0.05;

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

    pub(super) fn findings(&self, departure: Option<Departure>) -> Findings {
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

        let latest = self.reached.iter().copied().max().flatten();

        let mut outcomes = Vec::with_capacity(reference.layers.len());
        let mut by_group = vec![None; groups.len()];
        for pair in pairs
            .iter()
            .filter(|it| it.standing != Standing::Healed && is_related)
        {
            by_group[pair.found.group] = Some(pair);
        }
        for ((group, pair), is_open) in groups.iter().zip(by_group).zip(is_open) {
            let is_before = !is_open
                || match first {
                    Some(_) => Some(group.layers[0]) < end,
                    None => !self.is_in_order || Some(group.layers[0]) < latest,
                };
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
