//! From the times of two captures to the changes that explain their difference.

use std::cmp::Reverse;

use indexmap::{IndexMap, IndexSet};

use super::changes::{Alteration, Change, Group, ProfileComparison, ProfiledSide, increase};
use super::pairing::{Member, Piece};
use super::samples::{Samples, StepSamples, median_time};
use super::statistics::{self, Kind, Paired, Subject};
use crate::Located;
use crate::diff::SIDE_NAMES;
use crate::{Replayer, plural};

/// Drift of less than this share is not worth a sentence.
const MIN_NOTED_DRIFT: f64 = 0.02;

/// Two captures that have been timed in turns.
pub(super) struct Timed<'r> {
    pub(super) sides: [&'r Replayer; 2],
    pub(super) members: [Vec<Member<'r>>; 2],
    pub(super) samples: [Samples; 2],
}

/// A dispatch of each side, or of one, by index.
type Pair = [Option<usize>; 2];

impl Timed<'_> {
    pub(super) fn explain(&self, pieces: Vec<Piece>) -> ProfileComparison {
        let (compared, one_sided) = self.sort_into_sets(pieces);
        let overheads = [
            (self.samples.each_ref()).map(|side| side.sum(side.transfers())),
            self.samples.each_ref().map(|side| side.gaps.clone()),
        ];
        let whole = self.samples.each_ref().map(|side| {
            let steps = side.sum(side.steps.values());
            Vec::from_iter(steps.iter().zip(&side.gaps).map(|(a, b)| a + b))
        });
        let mut subjects = Vec::from_iter(compared.iter().map(|pieces| self.subject(pieces)));
        subjects.extend(overheads.map(|times| Subject {
            members: vec![times],
            kind: Kind::Overhead,
        }));
        let judged = statistics::judge(&subjects, &whole);
        let without_drift = |[a, b]: [u64; 2]| [a, (b as f64 / judged.drift).round() as u64];

        let mut found = Vec::new();
        for (pieces, changed) in compared.iter().zip(&judged.changed) {
            if is_fused_differently(&pieces[0]) {
                let is_beyond_noise = !changed.is_empty();
                found.push((self.changes(pieces.iter(), without_drift), is_beyond_noise));
            } else if !changed.is_empty() {
                let pieces = changed.iter().map(|&at| &pieces[at]);
                found.push((self.changes(pieces, without_drift), true));
            }
        }
        found.extend(
            (one_sided.iter()).map(|pieces| (self.changes(pieces.iter(), without_drift), true)),
        );
        let (changes, groups) = rank(found);

        let overhead = |index: usize, time: fn(&Samples) -> u64| match judged.changed
            [compared.len() + index][..]
        {
            [] => 0,
            _ => increase(without_drift(self.samples.each_ref().map(time))),
        };
        let transfers = overhead(0, Samples::transfer_time);
        let gaps = overhead(1, |side| median_time(&side.gaps));
        let totals = without_drift(self.samples.each_ref().map(Samples::total));
        let difference = increase(totals);
        let listed: i64 = groups.iter().map(Group::nanoseconds).sum();
        let certain = match judged.is_whole_changed || judged.uniform.is_some() {
            true => difference,
            false => {
                let real = groups.iter().filter(|group| group.is_beyond_noise);
                let real = real.map(Group::nanoseconds).sum::<i64>() + transfers + gaps;
                real.clamp(difference.min(0), difference.max(0))
            }
        };
        ProfileComparison {
            sides: [0, 1].map(|side| ProfiledSide {
                source: self.samples[side].source,
                total_nanoseconds: totals[side],
                recorded_failure: self.sides[side].recorded_failure(),
            }),
            slowdown: certain as f64 / totals[0].max(1) as f64,
            changes,
            transfer_nanoseconds: transfers,
            gap_nanoseconds: gaps,
            noise_nanoseconds: difference - listed - transfers - gaps,
            resolution: judged.resolution,
            notes: self.notes(judged.drift),
            groups,
            uniform: judged.uniform,
            uniform_resolution: judged.uniform_resolution,
            turns: self.samples[0].turns(),
        }
    }

    fn samples_of(&self, side: usize, index: usize) -> Option<&StepSamples> {
        self.samples[side]
            .steps
            .get(&self.members[side][index].step)
    }

    fn time(&self, side: usize, index: usize) -> u64 {
        (self.samples_of(side, index)).map_or(0, |step| median_time(&step.parts))
    }

    /// Sorts the pieces that were timed into sets with the same kernels and alterations. Returns the
    /// sets that both sides have, and the sets that only one side has.
    fn sort_into_sets(&self, pieces: Vec<Piece>) -> (Vec<Vec<Piece>>, Vec<Vec<Piece>>) {
        let mut sets = IndexMap::<_, Vec<Piece>>::new();
        for piece in pieces {
            let is_timed = |side: usize| {
                (piece[side].iter()).all(|&index| self.samples_of(side, index).is_some())
            };
            if is_timed(0) && is_timed(1) {
                let kernels = [0, 1].map(|side| {
                    Vec::from_iter(piece[side].iter().map(|&at| self.members[side][at].kernel))
                });
                let changed = self.alterations(counterparts(&piece), is_fused_differently(&piece));
                sets.entry((kernels, changed)).or_default().push(piece);
            }
        }
        let mut sets = Vec::from_iter(sets.into_values());
        sets.iter_mut().for_each(|set| self.lead_with_longest(set));
        (sets.into_iter()).partition(|set| !counterparts(&set[0]).contains(&None))
    }

    /// Makes the longest dispatch of each side the counterpart. Pairing goes by the tensor that is
    /// written, so it may have paired A's matmul with the dispatch that only unpacks B's matmul.
    fn lead_with_longest(&self, set: &mut [Piece]) {
        for side in [0, 1] {
            let time =
                |&at: &usize| -> u64 { set.iter().map(|it| self.time(side, it[side][at])).sum() };
            if let Some(longest) = (0..set[0][side].len()).max_by_key(time) {
                set.iter_mut().for_each(|it| it[side].swap(0, longest));
            }
        }
    }

    fn alterations(&self, pair: Pair, is_fused_differently: bool) -> Vec<Alteration> {
        let mut found = Vec::new();
        if let [Some(ours), Some(theirs)] =
            [0, 1].map(|side| Some(&self.members[side][pair[side]?]))
            && let (Some(a), Some(b)) = (ours.launched, theirs.launched)
        {
            let is_other_code = a.code != b.code || ours.is_substituted || theirs.is_substituted;
            found.extend(is_other_code.then_some(Alteration::Code));
            found.extend(
                a.differs_in_workgroups(&b)
                    .then_some(Alteration::Workgroups),
            );
        }
        found.extend(is_fused_differently.then_some(Alteration::Fusion));
        found
    }

    fn subject(&self, pieces: &[Piece]) -> Subject {
        let times = |piece: &Piece| -> Paired {
            [0, 1].map(|side| {
                let steps = piece[side]
                    .iter()
                    .filter_map(|&at| self.samples_of(side, at));
                self.samples[side].sum(steps)
            })
        };
        Subject {
            members: pieces.iter().map(times).collect(),
            kind: match self.alterations(counterparts(&pieces[0]), is_fused_differently(&pieces[0]))
                [..]
            {
                [] if self.sides[0].devices() == self.sides[1].devices() => Kind::Same,
                _ => Kind::Altered,
            },
        }
    }

    /// The changes of some pieces of one set: one for their counterparts, and one for each further
    /// kernel, which counts as added or removed.
    fn changes<'p>(
        &self,
        pieces: impl Iterator<Item = &'p Piece>,
        without_drift: impl Fn([u64; 2]) -> [u64; 2],
    ) -> Vec<Change> {
        let (mut by_kernels, mut is_fusion) = (IndexMap::<_, Vec<Pair>>::new(), false);
        for piece in pieces {
            is_fusion = is_fused_differently(piece);
            let removed = piece[0].iter().skip(1).map(|&a| [Some(a), None]);
            let added = piece[1].iter().skip(1).map(|&b| [None, Some(b)]);
            for pair in [counterparts(piece)]
                .into_iter()
                .chain(removed)
                .chain(added)
            {
                let kernels = [0, 1].map(|side| Some(self.members[side][pair[side]?].kernel));
                by_kernels.entry(kernels).or_default().push(pair);
            }
        }
        let time = |pair: &Pair, side: usize| pair[side].map_or(0, |at| self.time(side, at));
        let change = |pairs: Vec<Pair>| {
            let size = |pair: &&Pair| increase(without_drift([time(pair, 0), time(pair, 1)])).abs();
            let most_changed = *pairs.iter().max_by_key(size).expect("a set is not empty");
            let members = [0, 1].map(|side| Some(&self.members[side][most_changed[side]?]));
            let times =
                without_drift([0, 1].map(|side| pairs.iter().map(|it| time(it, side)).sum()));
            Change {
                places: [0, 1].map(|side| {
                    let replayer = self.sides[side];
                    let step = members[side]?.step;
                    let dispatch = replayer.with(|replay| replay.program.dispatch_at(step))?;
                    Some(Located::new(replayer, &dispatch))
                }),
                nanoseconds: increase(times),
                dispatches: pairs.len() as u64,
                changed: self.alterations(most_changed, is_fusion),
                group: 0,
                times,
                workgroups: members.map(|member| member?.launched?.workgroups),
            }
        };
        by_kernels.into_values().map(change).collect()
    }

    fn notes(&self, drift: f64) -> Vec<String> {
        let [a, b] = &self.samples;
        let mut notes: IndexSet<String> = &a.notes | &b.notes;
        if a.source != b.source {
            notes.insert("the two are timed in different ways, which can itself differ".into());
        }
        for (side, name) in SIDE_NAMES.into_iter().enumerate() {
            let untimed = self.members[side].len() - self.samples[side].dispatches().count();
            if untimed > 0 {
                let untimed = plural(untimed, "dispatch");
                notes.insert(format!(
                    "not timed, and so not compared: {untimed} of {name}"
                ));
            }
        }
        if (drift - 1.0).abs() >= MIN_NOTED_DRIFT {
            notes.insert(format!(
                "most kernels took {:.0}% {} time in B; that is within the machine's drift, and is \
                 taken out of B's times",
                100.0 * (drift - 1.0).abs(),
                if drift > 1.0 { "more" } else { "less" }
            ));
        }
        notes.into_iter().collect()
    }
}

/// The first dispatch of each side.
fn counterparts(piece: &Piece) -> Pair {
    piece.each_ref().map(|side| side.first().copied())
}

fn is_fused_differently(piece: &Piece) -> bool {
    piece.iter().any(|side| side.len() > 1)
}

/// Sorts groups of changes, each with whether it is beyond the noise, and sorts their changes.
fn rank(found: Vec<(Vec<Change>, bool)>) -> (Vec<Change>, Vec<Group>) {
    let mut groups = Vec::from_iter(found.into_iter().map(|(changes, is_beyond_noise)| {
        let group = Group {
            changes: Vec::new(),
            times: [0, 1].map(|side| changes.iter().map(|it| it.times[side]).sum()),
            is_beyond_noise,
        };
        (group, changes)
    }));
    groups.sort_by_key(|(group, _)| Reverse(group.nanoseconds().abs()));
    let (mut groups, changes): (Vec<Group>, Vec<Vec<Change>>) = groups.into_iter().unzip();
    let numbered = changes
        .into_iter()
        .enumerate()
        .flat_map(|(group, changes)| {
            (changes.into_iter()).map(move |change| Change { group, ..change })
        });
    let mut changes = Vec::from_iter(numbered);
    changes.sort_by_key(|change| Reverse(change.nanoseconds.abs()));
    for (index, change) in changes.iter().enumerate() {
        groups[change.group].changes.push(index);
    }
    (changes, groups)
}
