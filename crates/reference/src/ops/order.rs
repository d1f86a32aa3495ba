//! Ranking the elements of a line by a region that compares two.
//!
//! A library sort will not do: the region is cheap only for many pairs at once, and its answers
//! need not be consistent. So lines are sorted by a network of comparisons. Elements that the
//! region does not tell apart for certain are *rivals*, and each of their places accepts any of
//! them.

use super::prelude::*;

/// How one element stands to another.
#[derive(Clone, Copy)]
struct Standing {
    /// Whether it comes first, and whether the other does. In a tie both or neither do.
    is_first: [bool; 2],
    /// Whether their errors could not change that.
    is_certain: bool,
}

impl Standing {
    fn is_tie(self) -> bool {
        self.is_first[0] == self.is_first[1]
    }

    fn is_clear_lead(self) -> bool {
        self.is_certain && self.is_first == [true, false]
    }
}

/// Some lines, one after another, and the region that orders each.
pub(super) struct Order<'s, 'a> {
    pub(super) op: Op<'a>,
    pub(super) region: &'s Region<'a>,
    /// The operands that are compared. The region takes a left and a right element of each.
    pub(super) keys: &'s [Lanes],
    pub(super) length: usize,
}

impl Order<'_, '_> {
    fn count(&self) -> usize {
        self.keys[0].len()
    }

    fn starts(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.count()).step_by(self.length.max(1))
    }

    fn precedes(&self, left: &[usize], right: &[usize]) -> Result<Vec<Int>> {
        if left.is_empty() {
            return Ok(Vec::new());
        }
        let arguments = (self.keys.iter()).flat_map(|key| [key.take(left), key.take(right)]);
        let answers = yielded(self.op, self.region, left.len(), arguments.collect())?;
        Ok(answers.ints()?.to_vec())
    }

    fn compare(&self, pairs: impl Iterator<Item = (usize, usize)>) -> Result<Vec<Standing>> {
        let (left, right): (Vec<_>, Vec<_>) = pairs.unzip();
        let answers = self.precedes(&left, &right)?.into_iter();
        let standings = answers
            .zip(self.precedes(&right, &left)?)
            .map(|(a, b)| Standing {
                is_first: [a.value != 0, b.value != 0],
                is_certain: a.known().is_some() && b.known().is_some(),
            });
        Ok(standings.collect())
    }

    /// The element in each place after a stable sort, by Batcher's odd-even merges.
    pub(super) fn sorted(&self) -> Result<Vec<usize>> {
        let mut sorted = Vec::from_iter(0..self.count());
        for half in (0..usize::BITS)
            .map(|n| 1_usize << n)
            .take_while(|&n| n < self.length)
        {
            for gap in (0..=half.ilog2()).rev().map(|n| 1_usize << n) {
                let lower = (0..self.length - gap).filter(|&at| {
                    (at & gap == 0) == (gap == half) && at / (2 * half) == (at + gap) / (2 * half)
                });
                let lower = Vec::from_iter(lower.flat_map(|at| self.starts().map(move |s| s + at)));
                let standings =
                    self.compare(lower.iter().map(|&at| (sorted[at], sorted[at + gap])))?;
                for (at, standing) in lower.into_iter().zip(standings) {
                    let stays = match standing.is_tie() {
                        true => sorted[at] < sorted[at + gap],
                        false => standing.is_first[0],
                    };
                    if !stays {
                        sorted.swap(at, at + gap);
                    }
                }
            }
        }
        Ok(sorted)
    }

    /// The values of an element that the region looks at, if they are floats.
    fn floats(&self, element: usize) -> impl Iterator<Item = Real> {
        let is_used = |key: usize| {
            let argument = self.op.body(0).and_then(|body| body.argument(2 * key));
            argument.is_some_and(|argument| argument.uses().len() > 0)
        };
        let used = self
            .keys
            .iter()
            .enumerate()
            .filter(move |key| is_used(key.0));
        used.filter_map(move |(_, key)| match key {
            Lanes::Real(reals) => Some(reals[element]),
            _ => None,
        })
    }

    /// For each place, the end of the range from there on whose elements may come in any order.
    pub(super) fn rivals(&self, sorted: &[usize], is_stable: bool) -> Result<Vec<usize>> {
        let line_of = |at: usize| {
            let start = at - at % self.length;
            start..start + self.length
        };
        let mut rivals = Vec::from_iter(1..=self.count());
        // A NaN ties with everything, which leaves the order of the rest to the algorithm.
        let is_nan = |&at: &usize| self.floats(at).any(|key| key.value.is_nan());
        for line in (0..self.count()).filter(is_nan).map(line_of) {
            rivals[line.start] = line.end;
        }

        // An element with a large error may be a rival of more than its neighbours.
        let unsettled = (0..self.count()).filter(|&at| rivals[line_of(at).start] < line_of(at).end);
        let mut open = Vec::from_iter(unsettled.flat_map(|at| [(at, 1), (at, -1)]));
        while !open.is_empty() {
            let pair = |&(at, distance): &(usize, isize)| {
                let other = at.wrapping_add_signed(distance);
                line_of(at)
                    .contains(&other)
                    .then(|| (at.min(other), at.max(other)))
            };
            open.retain(|each| pair(each).is_some());
            let pairs = Vec::from_iter(open.iter().filter_map(pair));
            let standings = self.compare(pairs.iter().map(|&(a, b)| (sorted[a], sorted[b])))?;
            let mut farther = Vec::new();
            for ((standing, (a, b)), (at, distance)) in standings.into_iter().zip(pairs).zip(open) {
                if !standing.is_certain {
                    farther.push((at, distance + distance.signum()));
                }
                // Whether `<=` keeps equal elements in their order depends on the algorithm.
                let keeps_order =
                    is_stable && standing.is_certain && standing.is_first == [false; 2];
                if !standing.is_clear_lead() && !keeps_order {
                    rivals[a] = rivals[a].max(b + 1);
                }
            }
            open = farther;
        }
        Ok(rivals)
    }

    /// `operand` in the sorted order. Each place is widened to accept the values of its rivals.
    pub(super) fn arranged(
        &self,
        operand: &Lanes,
        sorted: &[usize],
        rivals: &[usize],
    ) -> Result<Lanes> {
        let mut arranged = operand.take(sorted);
        let (mut start, mut end) = (0, 0);
        for (place, &reach) in rivals.iter().enumerate() {
            end = reach.max(end);
            if end > place + 1 {
                continue;
            }
            if end - start > 1 {
                let mut any = arranged.take(&[start]);
                (start..end).try_for_each(|at| any.either(0, &arranged, at))?;
                (start..end).try_for_each(|at| arranged.either(at, &any, 0))?;
            }
            start = end;
        }
        Ok(arranged)
    }

    /// Each operand's element at the winner of each line. Any element that the winner does not
    /// clearly beat is accepted too.
    pub(super) fn best(&self, operands: &[Lanes]) -> Result<Vec<Lanes>> {
        let mut winners = Vec::from_iter(self.starts());
        for position in 1..self.length {
            let next = Vec::from_iter(self.starts().map(|start| start + position));
            for (line, wins) in self.precedes(&next, &winners)?.into_iter().enumerate() {
                if wins.value != 0 {
                    winners[line] = next[line];
                }
            }
        }
        let mut best = Vec::from_iter(operands.iter().map(|operand| operand.take(&winners)));
        let standings =
            self.compare((0..self.count()).map(|at| (winners[at / self.length], at)))?;
        for (at, standing) in standings.into_iter().enumerate() {
            if !standing.is_clear_lead() && at != winners[at / self.length] {
                for (best, operand) in best.iter_mut().zip(operands) {
                    best.either(at / self.length, operand, at)?;
                }
            }
        }
        Ok(best)
    }
}
