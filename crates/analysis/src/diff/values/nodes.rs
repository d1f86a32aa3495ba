//! Which node of one graph is which of the other.

use std::collections::BTreeSet;
use std::hash::Hash;

use foldhash::{HashMap, HashSet};

use super::graph::{Graph, Node, Position};

/// Indices into each side's nodes, or into its stored tensors.
pub(super) type Both = [Vec<usize>; 2];

/// The nodes that stand for the same operation of the model, even if an edit has replaced that
/// operation, or one before it.
pub(super) fn counterparts(graphs: &[Graph; 2], share_positions: bool) -> Vec<[usize; 2]> {
    let mut left = graphs.each_ref().map(|g| Vec::from_iter(0..g.nodes.len()));
    let mut pairs = pair_by(graphs, &left, share_positions, |node| node.class);
    for (side, left) in left.iter_mut().enumerate() {
        let paired = HashSet::from_iter(pairs.iter().map(|pair| pair[side]));
        left.retain(|node| !paired.contains(node));
    }

    let place = |node: &Node| (node.outline, node.anchor.filter(|_| share_positions));
    let by_outline = pair_by(graphs, &left, share_positions, place);
    // Two operations that both builds apply are different parts of the model, and no edit.
    pairs.extend(by_outline.into_iter().filter(|pair| {
        let [a, b] = [0, 1].map(|side| graphs[side].nodes[pair[side]].class);
        a == b || !graphs[1].classes.contains(&a) || !graphs[0].classes.contains(&b)
    }));
    pairs
}

/// Pairs the `nodes` that have the same key. Both builds compute all of the model, so a key with
/// one node on each side leaves no doubt. Nodes that share their key are told apart by positions.
fn pair_by<K: Hash + Eq>(
    graphs: &[Graph; 2],
    nodes: &Both,
    share_positions: bool,
    key: impl Fn(&Node) -> K,
) -> Vec<[usize; 2]> {
    let node = |side: usize, at: usize| &graphs[side].nodes[at];
    let mut pairs = Vec::new();
    let mut try_to_pair = |group: &Both| {
        let found = unambiguous(group, |side, at| node(side, at).command);
        found.map(|found| pairs.extend(found)).is_some()
    };
    for alike in groups(nodes, |side, at| key(node(side, at))) {
        if try_to_pair(&alike) {
            continue;
        }
        if share_positions {
            for group in groups(&alike, |side, at| node(side, at).anchor) {
                if !try_to_pair(&group) {
                    for at_one_site in groups(&group, |side, at| node(side, at).site) {
                        try_to_pair(&at_one_site);
                    }
                }
            }
            continue;
        }
        // Lines that an edit has moved keep their order.
        let anchors: [Vec<Position>; 2] = [0, 1].map(|side| {
            let anchors = alike[side].iter().map(|&at| node(side, at).anchor);
            BTreeSet::from_iter(anchors).into_iter().collect()
        });
        if anchors[0].len() == anchors[1].len() {
            let rank = |side: usize, at| anchors[side].binary_search(&node(side, at).anchor);
            for group in groups(&alike, rank) {
                try_to_pair(&group);
            }
        }
    }
    pairs
}

/// Sorts the items of both sides by `key`, which is given a side and an item.
pub(super) fn groups<K: Hash + Eq>(items: &Both, key: impl Fn(usize, usize) -> K) -> Vec<Both> {
    let mut groups = HashMap::<K, Both>::default();
    for (side, items) in items.iter().enumerate() {
        for &item in items {
            groups.entry(key(side, item)).or_default()[side].push(item);
        }
    }
    groups.into_values().collect()
}

/// The items of a group in order, if each side has one, or one command that is run equally often.
pub(super) fn unambiguous(
    group: &Both,
    command: impl Fn(usize, usize) -> u64,
) -> Option<Vec<[usize; 2]>> {
    let is_one_command = |side: usize| {
        (group[side].windows(2)).all(|two| command(side, two[0]) == command(side, two[1]))
    };
    let pairs = group[0].iter().zip(&group[1]).map(|(&a, &b)| [a, b]);
    (group[0].len() == group[1].len() && is_one_command(0) && is_one_command(1))
        .then(|| pairs.collect())
}
