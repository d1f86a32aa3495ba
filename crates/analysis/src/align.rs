//! Pairs the equal items of two sequences, in order.
//!
//! Myers' algorithm finds the most pairs, but its time is the product of length and edits. Long
//! sequences are therefore cut at the items that occur once in each, and what lies between those is
//! aligned a window at a time. That keeps the time linear, whatever the input.

use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use similar::algorithms::{Capture, diff_slices};
use similar::{Algorithm, DiffOp};

/// The most items, on both sides together, for which the alignment is optimal.
const MAX_EXACT_ITEMS: usize = 8192;

/// The items in a window, on both sides together.
const WINDOW: usize = 512;

/// A stretch in which `a[self.a + i] == b[self.b + i]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Match {
    /// Where it starts in the first sequence.
    pub a: usize,
    /// Where it starts in the second.
    pub b: usize,
    /// How many items it has.
    pub length: usize,
}

/// Which items of two sequences are paired.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    matches: Vec<Match>,
    lengths: (usize, usize),
}

impl Alignment {
    /// The stretches of pairs, in order. None is empty, and none continues the one before.
    pub fn matches(&self) -> &[Match] {
        &self.matches
    }

    /// The indices of each pair, rising on both sides.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        (self.matches.iter()).flat_map(|m| (m.a..m.a + m.length).zip(m.b..))
    }

    /// What is left between the pairs. One range of a gap may be empty.
    pub fn gaps(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> + '_ {
        let ends = (self.matches.iter()).map(|m| (m.a + m.length, m.b + m.length));
        let starts = self.matches.iter().map(|m| (m.a, m.b));
        (std::iter::once((0, 0)).chain(ends))
            .zip(starts.chain([self.lengths]))
            .map(|(from, to)| (from.0..to.0, from.1..to.1))
            .filter(|(a, b)| !a.is_empty() || !b.is_empty())
    }

    fn push(&mut self, a: usize, b: usize, length: usize) {
        match self.matches.last_mut() {
            Some(last) if (last.a + last.length, last.b + last.length) == (a, b) => {
                last.length += length;
            }
            _ if length > 0 => self.matches.push(Match { a, b, length }),
            _ => {}
        }
    }
}

/// Pairs as many equal items as it can find in linear time, keeping their order.
pub fn align<T: Hash + Eq>(a: &[T], b: &[T]) -> Alignment {
    let mut alignment = Alignment {
        matches: Vec::new(),
        lengths: (a.len(), b.len()),
    };
    let head = common_prefix(a.iter(), b.iter());
    let (a, b) = (&a[head..], &b[head..]);
    let tail = common_prefix(a.iter().rev(), b.iter().rev());
    let (a, b) = (&a[..a.len() - tail], &b[..b.len() - tail]);

    alignment.push(0, 0, head);
    if !a.is_empty() && !b.is_empty() {
        let shared = Shared::of([a, b]);
        let [in_a, in_b] = &shared.indices;
        shared.align(&mut |a, b| alignment.push(head + in_a[a], head + in_b[b], 1));
    }
    alignment.push(head + a.len(), head + b.len(), tail);
    alignment
}

fn common_prefix<T: Eq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).count()
}

/// The items that occur in both sequences, as small numbers.
struct Shared {
    tokens: [Vec<usize>; 2],
    /// Where each came from.
    indices: [Vec<usize>; 2],
    /// How often each token occurs on each side.
    counts: Vec<[usize; 2]>,
}

impl Shared {
    fn of<T: Hash + Eq>(sides: [&[T]; 2]) -> Self {
        let mut known = HashMap::default();
        let mut counts = Vec::new();
        let mut tokens = [0, 1].map(|side| {
            let intern = |item| {
                let token = *known.entry(item).or_insert_with(|| {
                    counts.push([0, 0]);
                    counts.len() - 1
                });
                counts[token][side] += 1;
                token
            };
            sides[side].iter().map(intern).collect::<Vec<_>>()
        });
        let is_shared = |token: usize| !counts[token].contains(&0);
        let indices = tokens.each_mut().map(|tokens| {
            let kept = (0..tokens.len()).filter(|&index| is_shared(tokens[index]));
            let kept = kept.collect();
            tokens.retain(|&token| is_shared(token));
            kept
        });
        Self {
            tokens,
            indices,
            counts,
        }
    }

    fn align(&self, pair: &mut impl FnMut(usize, usize)) {
        let [a, b] = &self.tokens;
        if a.len() + b.len() <= MAX_EXACT_ITEMS {
            return myers(a, b).for_each(|(a, b)| pair(a, b));
        }
        let mut from = (0, 0);
        for to in self.anchors().into_iter().chain([(a.len(), b.len())]) {
            let mut pair_within = |a, b| pair(from.0 + a, from.1 + b);
            by_windows(&a[from.0..to.0], &b[from.1..to.1], &mut pair_within);
            if to.0 < a.len() {
                pair(to.0, to.1);
            }
            from = (to.0 + 1, to.1 + 1);
        }
    }

    /// The longest chain of items that occur once on each side, and in the same order. An item
    /// whose neighbours both differ has more likely moved than stayed, and is no anchor.
    fn anchors(&self) -> Vec<(usize, usize)> {
        let [a, b] = &self.tokens;
        let mut in_b = vec![0; self.counts.len()];
        for (index, &token) in b.iter().enumerate() {
            in_b[token] = index;
        }
        let agree = |i: usize, j: usize| a.get(i) == b.get(j);
        let unique: Vec<_> = (0..a.len())
            .filter(|&i| self.counts[a[i]] == [1, 1])
            .map(|i| (i, in_b[a[i]]))
            .filter(|&(i, j)| agree(i.wrapping_sub(1), j.wrapping_sub(1)) || agree(i + 1, j + 1))
            .collect();

        // Patience sorting: `tops[n]` ends the best chain of n + 1 items.
        let mut tops = Vec::<usize>::new();
        let mut previous = Vec::with_capacity(unique.len());
        for (index, &(_, j)) in unique.iter().enumerate() {
            let pile = tops.partition_point(|&top| unique[top].1 < j);
            previous.push(pile.checked_sub(1).map(|below| tops[below]));
            match tops.get_mut(pile) {
                Some(top) => *top = index,
                None => tops.push(index),
            }
        }
        let chain = std::iter::successors(tops.last().copied(), |&index| previous[index]);
        let mut chain: Vec<_> = chain.map(|index| unique[index]).collect();
        chain.reverse();
        chain
    }
}

/// Aligns a window, keeps the first half of the result, and moves on from there.
fn by_windows(a: &[usize], b: &[usize], pair: &mut impl FnMut(usize, usize)) {
    let tail = common_prefix(a.iter().rev(), b.iter().rev());
    let (a, b) = (&a[..a.len() - tail], &b[..b.len() - tail]);
    let (mut i, mut j) = (0, 0);
    while i < a.len() && j < b.len() {
        if a[i] == b[j] {
            pair(i, j);
            (i, j) = (i + 1, j + 1);
            continue;
        }
        // Windows in proportion to what is left hold as many rounds of a loop on each side, even
        // where one side's rounds are longer.
        let left = a.len() - i + b.len() - j;
        let share = |rest: usize| (rest * WINDOW).div_ceil(left).max(WINDOW / 8).min(rest);
        let (n, m) = (share(a.len() - i), share(b.len() - j));
        let keep = if n + m == left { left } else { (n + m) / 2 };
        let mut next = (i + n.div_ceil(2), j + m.div_ceil(2));
        for (x, y) in myers(&a[i..i + n], &b[j..j + m]) {
            if x + y >= keep {
                next = (i + x, j + y);
                break;
            }
            pair(i + x, j + y);
            next = (next.0.max(i + x + 1), next.1.max(j + y + 1));
        }
        (i, j) = next;
    }
    (0..tail).for_each(|k| pair(a.len() + k, b.len() + k));
}

fn myers(a: &[usize], b: &[usize]) -> impl Iterator<Item = (usize, usize)> + use<> {
    let mut edits = Capture::new();
    let Ok(()) = diff_slices(Algorithm::RawMyers, &mut edits, a, b);
    (edits.into_ops().into_iter())
        .filter(|edit| matches!(edit, DiffOp::Equal { .. }))
        .flat_map(|edit| edit.old_range().zip(edit.new_range()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many pairs there are, having checked that they are an alignment.
    fn paired<T: Hash + Eq>(a: &[T], b: &[T]) -> usize {
        let alignment = align(a, b);
        let pairs: Vec<_> = alignment.pairs().collect();
        assert!(pairs.iter().all(|&(i, j)| a[i] == b[j]));
        assert!(pairs.is_sorted_by(|p, q| p.0 < q.0 && p.1 < q.1));
        let left = (alignment.gaps()).fold((0, 0), |n, (a, b)| (n.0 + a.len(), n.1 + b.len()));
        assert_eq!(left, (a.len() - pairs.len(), b.len() - pairs.len()));
        pairs.len()
    }

    fn noise(seed: u64, length: usize, kinds: u64) -> Vec<u64> {
        let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005) + 1);
        let states = std::iter::successors(Some(seed), next).skip(2);
        states.map(|n| (n >> 33) % kinds).take(length).collect()
    }

    #[test]
    fn short_sequences_get_their_longest_common_subsequence() {
        assert_eq!(paired(b"abcabba", b"cbabac"), 4);
        assert_eq!(paired(b"", b"abc"), 0);
        assert_eq!(paired(b"abc", b"xyz"), 0);
        let gaps: Vec<_> = align(b"abcd", b"abxcd").gaps().collect();
        assert_eq!(gaps, [(2..2, 2..3)]);
    }

    #[test]
    fn a_loop_with_a_longer_body_keeps_every_round() {
        let (a, b) = (b"abcde".repeat(4000), b"abacde".repeat(4000));
        assert_eq!(paired(&a, &b), a.len());
        assert_eq!(paired(&b, &a), a.len());
    }

    #[test]
    fn scattered_edits_in_a_long_loop_cost_only_themselves() {
        let a = b"abcde".repeat(40_000);
        let mut b = a.clone();
        b.insert(150_001, b'c');
        b.remove(90_000);
        b[7] = b'a';
        assert_eq!(paired(&a, &b), a.len() - 2);
    }

    #[test]
    fn an_insertion_longer_than_a_window_is_bridged() {
        let a = noise(1, 20_000, 30_000);
        let b = [&a[1..5000], &a[12_000..15_000], &a[5000..19_999]].concat();
        assert_eq!(paired(&a, &b), a.len() - 2);
    }

    #[test]
    fn unrelated_sequences_still_get_an_alignment() {
        assert!(paired(&noise(1, 9000, 8), &noise(2, 6000, 8)) > 2000);
    }
}
