//! Running commands that no barrier orders in another order.

use std::ops::Range;

/// The order in which the commands of each command buffer run.
#[derive(Clone, Copy, Debug)]
pub enum Order<'g> {
    /// As recorded, and side by side where the device likes.
    Recorded,
    /// One at a time, after this many [swaps](Unordered::swaps).
    Serial(&'g Unordered, u64),
}

impl Order<'_> {
    /// Whether some of `steps` must be kept from running side by side.
    pub(crate) fn serialises(&self, steps: Range<u64>) -> bool {
        let Self::Serial(unordered, _) = *self else {
            return false;
        };
        (unordered.group_from(steps.start)).is_some_and(|(group, _)| group.start < steps.end)
    }

    /// The step that runs in the place of `step`.
    pub fn step_in_place_of(&self, step: u64) -> u64 {
        match *self {
            Self::Recorded => step,
            Self::Serial(unordered, swaps) => unordered.step_in_place_of(step, swaps),
        }
    }
}

/// The groups of steps that lie between two barriers, and a sequence of swaps of neighbours that
/// reverses them all: group by group, each step in turn moves to the front.
///
/// If the reverse order gives other results, a binary search over that sequence ends at one swap,
/// which names the two commands that race.
#[derive(Debug, Default)]
pub struct Unordered {
    /// Each group, with the swaps that come before its first.
    groups: Vec<(Range<u64>, u64)>,
    swaps: u64,
}

impl FromIterator<Range<u64>> for Unordered {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(groups: I) -> Self {
        let mut unordered = Self::default();
        groups.into_iter().for_each(|group| unordered.push(group));
        unordered
    }
}

impl Unordered {
    /// Adds a group after the others. A lone step makes none.
    fn push(&mut self, steps: Range<u64>) {
        if steps.end > steps.start + 1 {
            let swaps = pair_count(steps.end - steps.start);
            self.groups.push((steps, self.swaps));
            self.swaps += swaps;
        }
    }

    /// How many groups there are.
    pub fn groups(&self) -> usize {
        self.groups.len()
    }

    /// How many swaps reverse every group.
    pub fn swaps(&self) -> u64 {
        self.swaps
    }

    /// The group that holds `step`, or else the next one.
    fn group_from(&self, step: u64) -> Option<&(Range<u64>, u64)> {
        let next = self.groups.partition_point(|(steps, _)| steps.end <= step);
        self.groups.get(next)
    }

    /// The steps that swap number `swap` exchanges, in their recorded order.
    pub fn pair(&self, swap: u64) -> (u64, u64) {
        let (steps, before) = &self.groups[self.groups.partition_point(|g| g.1 <= swap) - 1];
        let (moving, passed) = moving_and_passed(swap - before);
        (steps.start + passed, steps.start + moving)
    }

    fn step_in_place_of(&self, step: u64, swaps: u64) -> u64 {
        let group = self
            .group_from(step)
            .filter(|group| group.0.contains(&step));
        let Some((steps, before)) = group else {
            return step;
        };
        let all = pair_count(steps.end - steps.start);
        let (moving, passed) = moving_and_passed(swaps.saturating_sub(*before).min(all));
        let (place, reached) = (step - steps.start, moving - passed);
        // The steps before the moving one are reversed already, and those after it are untouched.
        steps.start
            + match place {
                _ if place < reached => moving - 1 - place,
                _ if place == reached => moving,
                _ if place <= moving => moving - place,
                _ => place,
            }
    }
}

fn pair_count(count: u64) -> u64 {
    count * (count - 1) / 2
}

/// After so many swaps in a group: which of its steps is moving to the front, and how many steps
/// that one has passed.
fn moving_and_passed(swaps: u64) -> (u64, u64) {
    let moving = (8 * swaps + 1).isqrt().div_ceil(2);
    (moving, swaps - pair_count(moving))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_swap_exchanges_the_neighbours_that_it_names_and_all_of_them_reverse() {
        let unordered = Unordered::from_iter([1..3, 3..4, 5..10]);
        let after = |swaps| -> Vec<u64> {
            let order = Order::Serial(&unordered, swaps);
            (0..11).map(|step| order.step_in_place_of(step)).collect()
        };
        let mut expected: Vec<u64> = (0..11).collect();
        for swap in 0..unordered.swaps() {
            assert_eq!(after(swap), expected);
            let (first, second) = unordered.pair(swap);
            let at = expected.iter().position(|&step| step == first).unwrap();
            assert_eq!(expected[at + 1], second);
            expected.swap(at, at + 1);
        }
        assert_eq!(after(unordered.swaps()), [0, 2, 1, 3, 4, 9, 8, 7, 6, 5, 10]);
    }
}
