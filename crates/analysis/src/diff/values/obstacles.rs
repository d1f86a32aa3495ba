//! Why a dispatch has no counterpart, where the graphs show a reason.

use foldhash::{HashMap, HashSet};

use super::Obstacle;
use super::graph::{Class, Graph, Stored};

/// What one side's dispatches are checked against.
pub(super) struct Obstacles<'g> {
    ours: &'g Graph,
    theirs: &'g Graph,
    /// For each of our tensors, whether it is in a pair that is sure.
    is_settled: &'g [bool],
    /// Their node for each of ours that has one.
    counterparts: HashMap<usize, usize>,
    /// Each node of theirs that is stored, with the element count of a tensor that holds it.
    stored_nodes: HashSet<(usize, u64)>,
    /// The classes in which they have a node that has no counterpart and is never stored.
    inner_classes: HashSet<Class>,
    /// The class and the element count of each tensor of theirs that is in no sure pair.
    unsettled: HashSet<(Class, u64)>,
}

impl<'g> Obstacles<'g> {
    pub(super) fn new(
        graphs: &'g [Graph; 2],
        side: usize,
        counterparts: &[[usize; 2]],
        is_settled: &'g [Vec<bool>; 2],
    ) -> Self {
        let (other, theirs) = (1 - side, &graphs[1 - side]);
        let stored = theirs.stored.iter();
        let stored_nodes =
            HashSet::from_iter(stored.filter_map(|it| Some((it.value?.node, it.ty.count()))));
        let mut is_inner = vec![true; theirs.nodes.len()];
        let paired = counterparts.iter().map(|pair| pair[other]);
        for node in paired.chain(stored_nodes.iter().map(|&(node, _)| node)) {
            is_inner[node] = false;
        }
        let inner = theirs.nodes.iter().zip(is_inner).filter(|&(_, is)| is);
        let unsettled = (theirs.stored.iter().zip(&is_settled[other])).filter(|&(_, &is)| !is);
        Self {
            ours: &graphs[side],
            theirs,
            is_settled: &is_settled[side],
            counterparts: counterparts
                .iter()
                .map(|it| (it[side], it[other]))
                .collect(),
            stored_nodes,
            inner_classes: inner.map(|(node, _)| node.class).collect(),
            unsettled: unsettled
                .filter_map(|(it, _)| Some((theirs.class(it)?, it.ty.count())))
                .collect(),
        }
    }

    /// The obstacle of the dispatch with this index.
    pub(super) fn of(&self, dispatch: u64) -> Option<Obstacle> {
        let range = self.ours.stored_by(dispatch);
        if self.is_settled[range.clone()].contains(&true) {
            return None;
        }
        let results = &self.ours.stored[range];
        let sources = self.ours.work[dispatch as usize].sources.iter();
        let mut operands = sources.flat_map(|&at| &self.ours.stored[self.ours.stored_by(at)]);
        if results.iter().any(|it| self.is_unshared(it)) {
            return (!operands.any(|it| self.is_unshared(it)))
                .then_some(Obstacle::UnsharedOperation);
        }
        let fusions: Option<Vec<_>> = results.iter().map(|it| self.fusion(it)).collect();
        fusions?.first().copied()
    }

    /// Whether the other build nowhere computes a value in the way that `tensor` is computed.
    fn is_unshared(&self, tensor: &Stored) -> bool {
        (self.ours.class(tensor)).is_some_and(|class| !self.theirs.classes.contains(&class))
    }

    /// The obstacle of a tensor whose value the other build computes and does not store.
    fn fusion(&self, tensor: &Stored) -> Option<Obstacle> {
        let (node, count) = (tensor.value?.node, tensor.ty.count());
        if let Some(&counterpart) = self.counterparts.get(&node) {
            let dispatch = Some(self.theirs.nodes[counterpart].dispatch);
            return (!self.stored_nodes.contains(&(counterpart, count)))
                .then_some(Obstacle::FusedInOther { dispatch });
        }
        // An operation that is repeated in each of its readers has no single counterpart.
        let class = self.ours.nodes[node].class;
        (self.inner_classes.contains(&class) && !self.unsettled.contains(&(class, count)))
            .then_some(Obstacle::FusedInOther { dispatch: None })
    }
}
