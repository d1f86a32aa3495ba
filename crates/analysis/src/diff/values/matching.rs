//! From two graphs to pairs of tensors, by the strongest evidence first.

use std::collections::BTreeMap;

use super::graph::{Class, Graph, Stored};
use super::nodes::{self, Both, groups, unambiguous};
use super::obstacles::Obstacles;
use super::{Likeness, TensorId, TensorPair, ValuePairing};

/// How many possible counterparts a tensor is tried against, for each kind of evidence.
const MAX_CANDIDATES: usize = 4;
/// How many copies of one value are searched for the best counterpart.
const MAX_COPIES: usize = 16;

struct Matching<'g> {
    graphs: &'g [Graph; 2],
    found: BTreeMap<[TensorId; 2], Likeness>,
    /// For each side's tensors, whether it is in a pair that is sure.
    is_settled: [Vec<bool>; 2],
}

pub(super) fn pair(
    graphs: &[Graph; 2],
    share_positions: bool,
    aligned: &[[u64; 2]],
) -> ValuePairing {
    let mut matching = Matching {
        graphs,
        found: BTreeMap::new(),
        is_settled: graphs.each_ref().map(|g| vec![false; g.stored.len()]),
    };
    let mut work = graphs.each_ref().map(|graph| graph.work.clone());
    let is_in_step = matching.are_in_step();
    if is_in_step {
        (0..graphs[0].stored.len()).for_each(|at| matching.add([at, at], true));
    } else {
        let counterparts = nodes::counterparts(graphs, share_positions);
        matching.pair_holders(&counterparts);
        matching.pair_changed_kernels(share_positions);
        matching.add_candidates(aligned);
        for (side, work) in work.iter_mut().enumerate() {
            let is_settled = &matching.is_settled;
            let obstacles = Obstacles::new(graphs, side, &counterparts, is_settled);
            for (index, work) in (0..).zip(work).filter(|(_, work)| work.computes) {
                work.obstacle = obstacles.of(index);
            }
        }
    }
    let pairs = matching.found.into_iter();
    ValuePairing {
        pairs: (pairs.map(|(tensors, likeness)| TensorPair { tensors, likeness })).collect(),
        work,
        is_in_step,
    }
}

impl<'g> Matching<'g> {
    fn stored(&self, side: usize, at: usize) -> &'g Stored {
        &self.graphs[side].stored[at]
    }

    fn class(&self, side: usize, at: usize) -> Option<Class> {
        self.graphs[side].class(self.stored(side, at))
    }

    fn unsettled(&self) -> Both {
        (self.is_settled.each_ref())
            .map(|is_settled| Vec::from_iter((0..is_settled.len()).filter(|&at| !is_settled[at])))
    }

    fn add(&mut self, tensors: [usize; 2], is_sure: bool) {
        let [a, b] = [0, 1].map(|side| self.stored(side, tensors[side]));
        let [ours, theirs] = [a, b].map(|stored| stored.ty.dtype());
        if a.ty.count() != b.ty.count() || !(ours == theirs || ours.is_float() && theirs.is_float())
        {
            return;
        }
        let likeness = match is_sure {
            false => Likeness::Possible,
            true if a.layout == b.layout => Likeness::SameOrder,
            true => Likeness::SameValue,
        };
        let known = self.found.entry([a.id, b.id]).or_insert(likeness);
        *known = likeness.max(*known);
        for side in [0, 1] {
            self.is_settled[side][tensors[side]] |= is_sure;
        }
    }

    /// Whether the two differ only below the IR, as for another device.
    fn are_in_step(&self) -> bool {
        let [a, b] = self.graphs.each_ref().map(|graph| {
            let all = graph.stored.iter();
            all.map(move |each| (each.id, each.site, each.layout, graph.class(each)))
        });
        a.eq(b)
    }

    /// Pairs each tensor that holds one of the `nodes` with the best that holds its counterpart.
    fn pair_holders(&mut self, nodes: &[[usize; 2]]) {
        let holders = self.graphs.each_ref().map(Graph::holders);
        for &[a, b] in nodes {
            let (Some(ours), Some(theirs)) = (holders[0].get(&a), holders[1].get(&b)) else {
                continue;
            };
            let for_ours = (ours.iter())
                .map(|&a| self.best_pair(theirs.iter().take(MAX_COPIES).map(|&b| [a, b])));
            let for_theirs = (theirs.iter())
                .map(|&b| self.best_pair(ours.iter().take(MAX_COPIES).map(|&a| [a, b])));
            for tensors in Vec::from_iter(for_ours.chain(for_theirs).flatten()) {
                self.add(tensors, self.hold_the_same(tensors));
            }
        }
    }

    fn best_pair(&self, pairs: impl Iterator<Item = [usize; 2]>) -> Option<[usize; 2]> {
        let both = |[a, b]: [usize; 2]| (self.stored(0, a), self.stored(1, b));
        let fitting = pairs.filter(|&pair| both(pair).0.ty.count() == both(pair).1.ty.count());
        fitting.min_by_key(|&pair| {
            let (a, b) = both(pair);
            let is_cast = a.ty.dtype() != b.ty.dtype();
            (!self.hold_the_same(pair), is_cast, a.layout != b.layout)
        })
    }

    /// Whether two tensors of one node hold the same elements of it, as exactly as their types allow.
    fn hold_the_same(&self, [a, b]: [usize; 2]) -> bool {
        let (a, b) = (self.stored(0, a), self.stored(1, b));
        a.value.zip(b.value).is_some_and(|(ours, theirs)| {
            let is_coarse = [a, b].iter().any(|each| each.ty.dtype().bits() <= 16);
            ours.is_whole && theirs.is_whole && (ours.roundings == theirs.roundings || is_coarse)
        })
    }

    /// Pairs tensors that kernels with the same loops write in the same place of the data flow,
    /// although the graphs do not match there: an operation was changed, or no input leads to them.
    fn pair_changed_kernels(&mut self, share_positions: bool) {
        let mut left = self.unsettled();
        for (side, left) in left.iter_mut().enumerate() {
            // The other side has this value too, so what differs is where its kernels stop.
            let others = &self.graphs[1 - side].classes;
            left.retain(|&at| !(self.class(side, at)).is_some_and(|class| others.contains(&class)));
        }
        let place = |side, at| {
            let stored = self.stored(side, at);
            let site = stored.site.filter(|_| share_positions);
            (stored.layout, site, stored.value.is_some())
        };
        for group in groups(&left, place) {
            let pairs = unambiguous(&group, |side, at| self.stored(side, at).command);
            for tensors in pairs.into_iter().flatten() {
                // Kernels that work on weights alone are told apart by nothing but their site.
                let is_sure = share_positions || self.class(0, tensors[0]).is_some();
                self.add(tensors, is_sure);
            }
        }
    }

    /// For what is left, adds the tensors of the same class or site, and those that `diff` aligns.
    fn add_candidates(&mut self, aligned: &[[u64; 2]]) {
        let left = self.unsettled();
        let count = |side, at| self.stored(side, at).ty.count();
        let mut by_class = groups(&left, |side, at| (self.class(side, at), count(side, at)));
        by_class.retain(|group| (group[0].iter()).any(|&at| self.class(0, at).is_some()));
        let by_site = groups(&left, |s, at| (self.stored(s, at).site, count(s, at)));
        let by_alignment = aligned.iter().map(|dispatches| {
            [0, 1].map(|side| {
                let stored = self.graphs[side].stored_by(dispatches[side]);
                Vec::from_iter(stored.filter(|&at| !self.is_settled[side][at]))
            })
        });
        let all = Vec::from_iter(by_alignment.chain(by_class).chain(by_site));
        for [ours, theirs] in all {
            for (place, &a) in ours.iter().enumerate() {
                let start = (place * theirs.len() / ours.len()).saturating_sub(MAX_CANDIDATES / 2);
                for &b in theirs[start..].iter().take(MAX_CANDIDATES) {
                    self.add([a, b], false);
                }
            }
        }
    }
}
