//! The marked elements projected onto one dimension, and the regularity that they show there.

use std::ops::Range;

use super::MIN_DENSITY;

/// The most coordinates along one dimension that are listed.
const MAX_LISTED: usize = 4;

/// A dimension of more than one element, and which of its coordinates are marked.
pub(super) struct Axis {
    pub(super) dimension: usize,
    pub(super) extent: u64,
    /// One bit for each coordinate.
    pub(super) bits: Vec<u64>,
}

/// The marked coordinates of an [`Axis`].
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Spread {
    /// All, or most without any regularity.
    All,
    Run(Range<u64>),
    /// Runs of `length` that start `period` apart, from `start` to the dimension's end.
    Periodic {
        start: u64,
        length: u64,
        period: u64,
    },
    Listed(Vec<u64>),
    Irregular,
}

impl Axis {
    pub(super) fn mark(&mut self, at: u64) {
        self.bits[(at / 64) as usize] |= 1 << (at % 64);
    }

    pub(super) fn marked(&self) -> impl Iterator<Item = u64> {
        let words = (0..)
            .step_by(64)
            .zip(&self.bits)
            .filter(|(_, word)| **word != 0);
        words.flat_map(|(base, word)| {
            let bits = (0..64).filter(move |bit| word >> bit & 1 == 1);
            bits.map(move |bit| base + bit)
        })
    }

    pub(super) fn count(&self) -> u64 {
        self.bits.iter().map(|it| u64::from(it.count_ones())).sum()
    }

    pub(super) fn hull(&self) -> Range<u64> {
        self.marked().next().unwrap_or(0)..self.marked().last().map_or(0, |last| last + 1)
    }

    /// The simplest description of the marked coordinates.
    pub(super) fn spread(&self) -> Spread {
        let (count, hull) = (self.count(), self.hull());
        if count == self.extent {
            return Spread::All;
        } else if count == hull.end - hull.start {
            return Spread::Run(hull);
        }
        let start = hull.start;
        let in_first_run = (start..).zip(self.marked()).take_while(|(a, b)| a == b);
        let length = in_first_run.count() as u64;
        let period = self.marked().nth(length as usize).unwrap_or(hull.end) - start;
        let periodic = (start..self.extent).filter(|at| (at - start) % period < length);
        // Any two runs have a period, so it takes a third, or two that divide the dimension evenly.
        let repeats = count > 2 * length || start < period && self.extent == 2 * period;
        if repeats && periodic.eq(self.marked()) {
            Spread::Periodic {
                start,
                length,
                period,
            }
        } else if count <= MAX_LISTED as u64 {
            Spread::Listed(self.marked().collect())
        } else if count as f64 > self.extent as f64 * MIN_DENSITY {
            Spread::All
        } else {
            Spread::Irregular
        }
    }

    /// The smallest run, or set of evenly spaced coordinates, that holds all the marked ones, and how
    /// many coordinates that has.
    pub(super) fn cover(&self) -> (Spread, u64) {
        let hull = self.hull();
        let period = self
            .marked()
            .fold(0, |divisor, at| gcd(divisor, at - hull.start))
            .max(1);
        let (start, length) = (hull.start % period, 1);
        let (in_period, in_run) = (
            (self.extent - start).div_ceil(period),
            hull.end - hull.start,
        );
        if self.count() <= 2 || in_run <= in_period {
            return (Spread::Run(hull), in_run);
        }
        let periodic = Spread::Periodic {
            start,
            length,
            period,
        };
        (periodic, in_period)
    }
}

impl Spread {
    pub(super) fn words(&self, noun: &str, axis: &Axis) -> Option<String> {
        Some(match *self {
            Self::All => return None,
            Self::Run(Range { start, end }) => match (end - start, start, axis.extent - end) {
                (1, 0, _) => format!("the first {noun}"),
                (1, _, 0) => format!("the last {noun}"),
                (1, ..) => format!("{noun} {start}"),
                (count, 0, _) => format!("the first {count} {noun}s"),
                (count, _, 0) => format!("the last {count} {noun}s"),
                _ => format!("{noun}s {start}..{end}"),
            },
            Self::Periodic {
                start,
                length,
                period,
            } => match (length, period) {
                (1, 2) => format!("every other {noun} from {start}"),
                _ => format!("{length} of every {period} {noun}s from {start}"),
            },
            Self::Listed(ref listed) => format!("{noun}s {listed:?}"),
            Self::Irregular => format!("{} {noun}s within {:?}", axis.count(), axis.hull()),
        })
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
