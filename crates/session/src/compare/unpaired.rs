//! What is known of the dispatches that could not be compared.

use std::cmp::Reverse;

use halscope_analysis::diff::Obstacle;

use super::{Comparison, Coverage, Side};
use crate::diff::SIDE_NAMES;
use crate::{Located, Place};

/// An unpaired dispatch that leads to the cause, so that the error may arise in it instead.
#[derive(Clone, Copy, Debug)]
pub struct Suspect<'c> {
    /// The capture that has it.
    pub side: Side,
    /// The dispatch.
    pub at: &'c Located,
}

impl Comparison {
    /// A clause on why a dispatch of `side` is in no pair, if the IR shows a reason.
    pub fn why_unpaired(&self, side: Side, place: &Place) -> Option<String> {
        let other = SIDE_NAMES[1 - side as usize];
        Some(match self.coverage_of(side)?.obstacle(place)? {
            Obstacle::FusedInOther { dispatch: Some(at) } => {
                format!("{other} keeps this value inside its dispatch {at}")
            }
            Obstacle::FusedInOther { dispatch: None } => {
                format!("{other} keeps this value inside a kernel")
            }
            Obstacle::UnsharedOperation => format!("applies an operation that {other} does not"),
        })
    }

    /// The suspects of the cause on both sides. First come those with an operation that the other
    /// side lacks, then the others that compute, and among equals the nearest to the cause.
    pub fn ranked_suspects(&self) -> Vec<Suspect<'_>> {
        let of_side = |side: Side| {
            let all = self.cause.iter();
            (all.flat_map(move |jump| &jump.suspects[side as usize]))
                .map(move |at| Suspect { side, at })
        };
        let mut suspects = Vec::from_iter(Side::BOTH.into_iter().flat_map(|it| of_side(it).rev()));
        suspects.sort_by_key(|Suspect { side, at }| {
            Reverse(self.coverage_of(*side).map(|coverage| {
                let is_unshared = coverage.obstacle(&at.place) == Some(Obstacle::UnsharedOperation);
                let computing =
                    (coverage.unpaired).binary_search_by_key(&at.place.step, |it| it.step);
                (is_unshared, computing.is_ok())
            }))
        });
        suspects
    }

    fn coverage_of(&self, side: Side) -> Option<&Coverage> {
        Some(&self.coverage.as_ref()?[side as usize])
    }
}

impl Coverage {
    fn obstacle(&self, place: &Place) -> Option<Obstacle> {
        self.obstacles.get(&place.dispatch?).copied()
    }
}
