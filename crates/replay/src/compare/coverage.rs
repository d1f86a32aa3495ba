//! What a comparison along the data flow left out, and how much that matters.

use std::collections::{BTreeMap, BTreeSet};

use halscope_analysis::diff::{Obstacle, Work};

use super::{Comparison, Pair, Side};
use crate::Dispatch;

/// How much was compared of one side's dispatches that do more than pack, transpose or copy.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// How many there are.
    pub computing: u64,
    /// Those that are in no pair.
    pub unpaired: Vec<Dispatch>,
    /// How many of those write only values that the other side keeps inside its kernels.
    pub fused: u64,
    /// By dispatch index, why they are in no pair, where the IR shows a reason.
    pub obstacles: BTreeMap<u64, Obstacle>,
    /// The unpaired dispatches, computing or not, that lie between the first pair that differs and
    /// the pairs before it. The difference may arise in any of them.
    pub suspects: Vec<Dispatch>,
    /// The same for the pair at which the error jumps most.
    pub suspects_of_jump: Vec<Dispatch>,
}

/// Lists one side's unpaired dispatches in `comparison`, and returns that side's coverage.
pub(super) fn account(
    comparison: &mut Comparison,
    side: usize,
    replay: &dyn Side,
    work: &[Work],
) -> Coverage {
    let mut is_paired = vec![false; work.len()];
    for pair in &comparison.pairs {
        is_paired[pair.dispatches[side].index as usize] = true;
    }
    let suspects_of = |pair: Option<&Pair>| {
        let mut pending = Vec::from_iter(pair.map(|pair| pair.dispatches[side].index));
        let mut suspects = BTreeSet::new();
        while let Some(index) = pending.pop() {
            let sources = work[index as usize].sources.iter();
            pending.extend(sources.filter(|&&at| !is_paired[at as usize] && suspects.insert(at)));
        }
        suspects
    };
    let suspects = suspects_of(comparison.pairs.iter().find(|pair| !pair.agrees()));
    let suspects_of_jump = suspects_of(comparison.jump.map(|jump| &comparison.pairs[jump.node]));

    let mut coverage = Coverage::default();
    for ((dispatch, work), is_paired) in replay.dispatches().zip(work).zip(is_paired) {
        coverage.computing += u64::from(work.computes);
        if is_paired {
            continue;
        }
        coverage.fused += u64::from(work.is_fused_in_other());
        (coverage.obstacles).extend(work.obstacle.map(|obstacle| (dispatch.index, obstacle)));
        if work.computes {
            coverage.unpaired.push(dispatch.clone());
        }
        if suspects.contains(&dispatch.index) {
            coverage.suspects.push(dispatch.clone());
        }
        if suspects_of_jump.contains(&dispatch.index) {
            coverage.suspects_of_jump.push(dispatch.clone());
        }
        comparison.unpaired[side].push(dispatch);
    }
    coverage
}
