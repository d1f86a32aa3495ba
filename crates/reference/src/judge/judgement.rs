//! The verdict on one result.

use std::fmt;

use serde::Serialize;

use super::grade::Grade;
use crate::sample::Chosen;
use crate::{Number, Unchecked};

/// A result is unchecked if more than one element in so many is.
const ELEMENTS_PER_UNCHECKED: u64 = 4;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Equal to the reference, rounded.
    Exact,
    /// Within the typical error.
    Rounding,
    /// There is no reference, or its bounds check nothing.
    Unchecked,
    /// Far beyond the typical error, but some order of evaluation allows it.
    Suspect,
    /// Beyond the worst case.
    Wrong,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Exact => "exact",
            Self::Rounding => "rounding",
            Self::Unchecked => "unchecked",
            Self::Suspect => "suspect",
            Self::Wrong => "wrong",
        })
    }
}

/// How many elements have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// See [`Verdict::Exact`].
    pub exact: u64,
    /// See [`Verdict::Rounding`].
    pub rounding: u64,
    /// The IR allows any value.
    pub undefined: u64,
    /// See [`Verdict::Unchecked`].
    pub unchecked: u64,
    /// See [`Verdict::Suspect`].
    pub suspect: u64,
    /// See [`Verdict::Wrong`].
    pub wrong: u64,
}

impl Counts {
    /// How many were looked at.
    pub fn total(&self) -> u64 {
        self.exact + self.rounding + self.undefined + self.unchecked + self.suspect + self.wrong
    }
}

/// One element beside the reference.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Finding {
    /// Flat, in the whole shape of the access.
    pub index: usize,
    /// What the kernel wrote.
    pub actual: Number,
    /// What exact arithmetic gives.
    pub expected: Number,
    /// The largest error in any order of evaluation.
    pub bound: f64,
    /// The largest error that is still typical.
    pub typical: f64,
}

/// How one result compares with the reference.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    /// That of the whole.
    pub verdict: Verdict,
    /// Why, if that is [`Verdict::Unchecked`].
    pub reason: Option<Unchecked>,
    /// Those of its elements.
    pub counts: Counts,
    /// The element that is farthest off, unless all are exact.
    pub worst: Option<Finding>,
    chosen: Chosen,
    grades: Vec<Grade>,
}

impl Judgement {
    pub(super) fn new(
        chosen: Chosen,
        grades: Vec<Grade>,
        worst: Option<Finding>,
        out_of_range: Option<Unchecked>,
    ) -> Self {
        let mut tally = [0; Grade::Wrong as usize + 1];
        grades.iter().for_each(|&grade| tally[grade as usize] += 1);
        let count = |grade: Grade| tally[grade as usize];
        let unknown = count(Grade::Unknown);
        let counts = Counts {
            exact: count(Grade::Exact),
            rounding: count(Grade::Rounding),
            undefined: count(Grade::Undefined),
            unchecked: count(Grade::Unbounded) + unknown,
            suspect: count(Grade::Suspect),
            wrong: count(Grade::Wrong),
        };
        let defined = counts.total() - counts.undefined;
        let reason = match out_of_range {
            _ if counts.wrong + counts.suspect > 0 => None,
            Some(reason) if unknown > 0 => Some(reason),
            _ if defined == 0 && counts.undefined > 0 => Some(Unchecked::Undefined),
            _ => (counts.unchecked * ELEMENTS_PER_UNCHECKED > defined).then_some(
                Unchecked::Unbounded {
                    elements: counts.unchecked,
                    of: defined,
                },
            ),
        };
        let verdict = match counts {
            Counts { wrong: 1.., .. } => Verdict::Wrong,
            Counts { suspect: 1.., .. } => Verdict::Suspect,
            _ if reason.is_some() => Verdict::Unchecked,
            _ if counts.exact == defined => Verdict::Exact,
            _ => Verdict::Rounding,
        };
        Self {
            verdict,
            reason,
            counts,
            worst,
            chosen,
            grades,
        }
    }

    /// The flat indices of the suspect and the wrong elements, in ascending order.
    pub fn alarms(&self) -> impl Iterator<Item = (usize, Verdict)> + '_ {
        self.grades
            .iter()
            .enumerate()
            .filter_map(|(place, grade)| match grade {
                Grade::Suspect => Some((self.chosen.get(place), Verdict::Suspect)),
                Grade::Wrong => Some((self.chosen.get(place), Verdict::Wrong)),
                _ => None,
            })
    }
}
