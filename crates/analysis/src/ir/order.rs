//! The order in which a program can run its execution regions.
//!
//! Two regions can hold equal commands, as two layers do that a loop or a barrier keeps apart. Only
//! the host's control flow then says which of them a command buffer was recorded from.

use foldhash::{HashMap, HashSet};

/// The most nodes and candidates that are visited. What is undecided by then stays undecided.
const MAX_WORK: usize = 1 << 26;

/// The control flow of the host's code. It allows every path that the program can take, and more.
#[derive(Debug)]
pub(super) struct Graph {
    nodes: Vec<Node>,
}

#[derive(Debug, Default)]
struct Node {
    next: Vec<usize>,
    is_region: bool,
}

impl Graph {
    /// The node from which the module is loaded.
    pub(super) const START: usize = 0;

    pub(super) fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
        }
    }

    /// Adds a place that control passes without submitting a dispatch.
    pub(super) fn add_point(&mut self) -> usize {
        self.nodes.push(Node::default());
        self.nodes.len() - 1
    }

    /// Adds an execution region that runs after the node `before`.
    pub(super) fn add_region(&mut self, before: usize) -> usize {
        let node = self.add_point();
        self.nodes[node].is_region = true;
        self.link(before, node);
        node
    }

    pub(super) fn link(&mut self, from: usize, to: usize) {
        self.nodes[from].next.push(to);
    }

    /// Narrows each command buffer's candidate regions to those that fit the order of submission.
    ///
    /// `candidates` has the nodes for each command buffer, and `submitted` the command buffer of
    /// each submission. A command buffer without candidates says nothing about its neighbours. None
    /// if the program cannot run in this order at all, as when threads call it side by side.
    pub(super) fn narrow(
        &self,
        mut candidates: Vec<Vec<usize>>,
        submitted: &[usize],
    ) -> Option<Vec<Vec<usize>>> {
        let start = candidates.len();
        candidates.push(vec![Self::START]);
        let mut seen = HashSet::default();
        let previous = std::iter::once(&start).chain(submitted);
        let mut pairs: Vec<(usize, usize)> = (previous.zip(submitted))
            .map(|(&first, &second)| (first, second))
            .filter(|&(first, second)| {
                !candidates[first].is_empty()
                    && !candidates[second].is_empty()
                    && seen.insert((first, second))
            })
            .collect();

        let (mut successors, mut work, mut has_changed) = (HashMap::default(), 0, true);
        while std::mem::take(&mut has_changed) {
            for &(first, second) in &pairs {
                let (mut firsts, mut seconds) = (Vec::new(), Vec::new());
                for &node in &candidates[first] {
                    let after: &HashSet<usize> = (successors.entry(node))
                        .or_insert_with(|| self.regions_after(node, &mut work));
                    // Where a command buffer follows itself, so does its region.
                    let follows = |next: &&usize| {
                        after.contains(*next) && (first != second || **next == node)
                    };
                    let found = seconds.len();
                    seconds.extend(candidates[second].iter().filter(follows));
                    firsts.extend((seconds.len() > found).then_some(node));
                    work += candidates[second].len();
                    if work > MAX_WORK {
                        return Some(candidates);
                    }
                }
                if firsts.is_empty() {
                    return None;
                }
                seconds.sort_unstable();
                seconds.dedup();
                has_changed |= firsts.len() < candidates[first].len()
                    || seconds.len() < candidates[second].len();
                (candidates[first], candidates[second]) = (firsts, seconds);
            }
            // What a late submission rules out has to travel back.
            pairs.reverse();
        }
        Some(candidates)
    }

    /// The regions that can be the next to run after `node`.
    fn regions_after(&self, node: usize, work: &mut usize) -> HashSet<usize> {
        let mut reached = HashSet::default();
        let mut pending = self.nodes[node].next.clone();
        while let Some(next) = pending.pop() {
            *work += 1;
            if reached.insert(next) && !self.nodes[next].is_region {
                pending.extend(&self.nodes[next].next);
            }
        }
        reached.retain(|&next| self.nodes[next].is_region);
        reached
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `first`, then `body` any number of times, then `left` or `right`.
    fn loop_and_branch() -> (Graph, [usize; 4]) {
        let mut graph = Graph::new();
        let first = graph.add_region(Graph::START);
        let head = graph.add_point();
        graph.link(first, head);
        let [body, left, right] = [(); 3].map(|()| graph.add_region(head));
        graph.link(body, head);
        (graph, [first, body, left, right])
    }

    #[test]
    fn equal_regions_are_told_apart_where_the_order_decides() {
        let (graph, all @ [first, body, left, right]) = loop_and_branch();
        let narrowed = graph.narrow(vec![all.to_vec(); 4], &[0, 1, 2, 3]).unwrap();
        let expected = [vec![first], vec![body], vec![body], vec![body, left, right]];
        assert_eq!(narrowed[..4], expected);
    }

    #[test]
    fn a_command_buffer_that_is_submitted_again_keeps_its_region() {
        let (graph, all @ [_, body, ..]) = loop_and_branch();
        let narrowed = graph.narrow(vec![all.to_vec(); 2], &[0, 1, 1]).unwrap();
        assert_eq!(narrowed[1], [body]);
    }

    #[test]
    fn an_impossible_order_decides_nothing() {
        let (graph, [first, _, left, _]) = loop_and_branch();
        assert_eq!(graph.narrow(vec![vec![left], vec![first]], &[0, 1]), None);
    }
}
