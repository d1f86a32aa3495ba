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
    /// The step that runs in the place of `step`.
    pub fn step_in_place_of(&self, step: u64) -> u64 {
        match *self {
            Self::Recorded => step,
            Self::Serial(unordered, swaps) => unordered.step_in_place_of(step, swaps),
        }
    }
}

/// The groups of steps that lie between two barriers, and a way from their recorded order to its
/// reverse by swaps of neighbours: group by group, each step in turn moves to the front.
///
/// If the reverse gives other results, a binary search along that way ends at one swap, which
/// names the two commands that race.
#[derive(Debug, Default)]
pub struct Unordered {
    /// Each group, with the swaps that come before its first.
    groups: Vec<(Range<u64>, u64)>,
    swaps: u64,
}

impl Unordered {
    /// Adds a group after the others. A lone step makes none.
    pub fn push(&mut self, steps: Range<u64>) {
        if steps.end > steps.start + 1 {
            let swaps = pairs(steps.end - steps.start);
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

    /// Whether a step is in any group.
    pub fn contains(&self, step: u64) -> bool {
        self.group_of(step).is_some()
    }

    fn group_of(&self, step: u64) -> Option<&(Range<u64>, u64)> {
        let next = self.groups.partition_point(|(steps, _)| steps.end <= step);
        self.groups
            .get(next)
            .filter(|group| group.0.contains(&step))
    }

    /// The steps that swap number `swap` exchanges, in their recorded order.
    pub fn pair(&self, swap: u64) -> (u64, u64) {
        let (steps, before) = &self.groups[self.groups.partition_point(|g| g.1 <= swap) - 1];
        let (moving, passed) = progress(swap - before);
        (steps.start + passed, steps.start + moving)
    }

    fn step_in_place_of(&self, step: u64, swaps: u64) -> u64 {
        let Some((steps, before)) = self.group_of(step) else {
            return step;
        };
        let all = pairs(steps.end - steps.start);
        let (moving, passed) = progress(swaps.saturating_sub(*before).min(all));
        let (place, reached) = (step - steps.start, moving - passed);
        steps.start
            + match place {
                _ if place < reached => moving - 1 - place,
                _ if place == reached => moving,
                _ if place <= moving => moving - place,
                _ => place,
            }
    }
}

fn pairs(count: u64) -> u64 {
    count * (count - 1) / 2
}

/// Which step of a group is on its way after so many swaps, and how many it has passed.
fn progress(swaps: u64) -> (u64, u64) {
    let moving = (8 * swaps + 1).isqrt().div_ceil(2);
    (moving, swaps - pairs(moving))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_swap_exchanges_the_neighbours_that_it_names_and_all_of_them_reverse() {
        let mut unordered = Unordered::default();
        for group in [1..3, 3..4, 5..10] {
            unordered.push(group);
        }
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
