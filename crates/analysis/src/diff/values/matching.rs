//! From two graphs to pairs of tensors, by the strongest evidence first.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use foldhash::HashMap;

use super::graph::{Class, Graph, Position, Stored};
use super::{Likeness, TensorId, TensorPair, ValuePairing};

/// How many possible counterparts a tensor is tried against, for each kind of evidence.
const MAX_CANDIDATES: usize = 4;
/// How many copies of one value are looked through for the likest.
const MAX_COPIES: usize = 16;

/// Indices into each side's nodes, or into its stored tensors.
type Both = [Vec<usize>; 2];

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
    let is_in_step = matching.run_in_step();
    if is_in_step {
        (0..graphs[0].stored.len()).for_each(|at| matching.add([at, at], true));
    } else {
        matching.pair_same_nodes(&same_nodes(graphs, share_positions));
        matching.pair_changed_kernels(share_positions);
        matching.add_candidates(aligned);
        for (side, work) in work.iter_mut().enumerate() {
            for (index, work) in (0..).zip(work) {
                work.is_fused_in_other = work.computes && matching.is_fused_in_other(side, index);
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

/// Sorts the items of both sides by `key`, which is given a side and an item.
fn groups<K: Hash + Eq>(items: &Both, key: impl Fn(usize, usize) -> K) -> Vec<Both> {
    let mut groups = HashMap::<K, Both>::default();
    for (side, items) in items.iter().enumerate() {
        for &item in items {
            groups.entry(key(side, item)).or_default()[side].push(item);
        }
    }
    groups.into_values().collect()
}

/// The items of a group in order, if each side has one, or one command that is run equally often.
fn unambiguous(group: &Both, command: impl Fn(usize, usize) -> u64) -> Option<Vec<[usize; 2]>> {
    let is_one_command = |side: usize| {
        (group[side].windows(2)).all(|two| command(side, two[0]) == command(side, two[1]))
    };
    let pairs = group[0].iter().zip(&group[1]).map(|(&a, &b)| [a, b]);
    (group[0].len() == group[1].len() && is_one_command(0) && is_one_command(1))
        .then(|| pairs.collect())
}

/// The nodes that are the same operation of the model. Both builds compute all of the model, so a
/// class with one node on each side leaves no doubt. A larger one is divided by positions.
fn same_nodes(graphs: &[Graph; 2], share_positions: bool) -> Vec<[usize; 2]> {
    let node = |side: usize, at: usize| &graphs[side].nodes[at];
    let mut pairs = Vec::new();
    let mut settle = |group: &Both| {
        let found = unambiguous(group, |side, at| node(side, at).command);
        found.map(|found| pairs.extend(found)).is_some()
    };
    let all = graphs.each_ref().map(|g| Vec::from_iter(0..g.nodes.len()));
    for class in groups(&all, |side, at| node(side, at).class) {
        if settle(&class) {
            continue;
        }
        if share_positions {
            for group in groups(&class, |side, at| node(side, at).anchor) {
                if !settle(&group) {
                    for at_one_site in groups(&group, |side, at| node(side, at).site) {
                        settle(&at_one_site);
                    }
                }
            }
            continue;
        }
        // Lines that an edit has moved keep their order.
        let anchors: [Vec<Position>; 2] = [0, 1].map(|side| {
            let anchors = class[side].iter().map(|&at| node(side, at).anchor);
            BTreeSet::from_iter(anchors).into_iter().collect()
        });
        if anchors[0].len() == anchors[1].len() {
            let rank = |side: usize, at| anchors[side].binary_search(&node(side, at).anchor);
            for group in groups(&class, rank) {
                settle(&group);
            }
        }
    }
    pairs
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
    fn run_in_step(&self) -> bool {
        let [a, b] = self.graphs.each_ref().map(|graph| {
            let all = graph.stored.iter();
            all.map(move |each| (each.id, each.site, each.layout, graph.class(each)))
        });
        a.eq(b)
    }

    /// Gives each tensor that holds a matched node the likest of those that hold its counterpart.
    fn pair_same_nodes(&mut self, nodes: &[[usize; 2]]) {
        let holders = self.graphs.each_ref().map(|graph| {
            let mut holders = HashMap::<usize, Vec<usize>>::default();
            for (at, stored) in graph.stored.iter().enumerate() {
                if let Some(value) = stored.value {
                    holders.entry(value.node).or_default().push(at);
                }
            }
            holders
        });
        for &[a, b] in nodes {
            let (Some(ours), Some(theirs)) = (holders[0].get(&a), holders[1].get(&b)) else {
                continue;
            };
            let for_ours = (ours.iter())
                .map(|&a| self.likest(theirs.iter().take(MAX_COPIES).map(|&b| [a, b])));
            let for_theirs = (theirs.iter())
                .map(|&b| self.likest(ours.iter().take(MAX_COPIES).map(|&a| [a, b])));
            for tensors in Vec::from_iter(for_ours.chain(for_theirs).flatten()) {
                self.add(tensors, self.hold_the_same(tensors));
            }
        }
    }

    fn likest(&self, pairs: impl Iterator<Item = [usize; 2]>) -> Option<[usize; 2]> {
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

    fn is_fused_in_other(&self, side: usize, dispatch: u64) -> bool {
        let mut stored = self.graphs[side].stored_by(dispatch);
        let other = &self.graphs[1 - side];
        !stored.is_empty()
            && stored.all(|at| {
                let class = self.class(side, at).filter(|_| !self.is_settled[side][at]);
                class.is_some_and(|class| other.classes.contains(&class))
            })
    }
}
