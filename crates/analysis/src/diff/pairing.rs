//! Which step of one capture is which of the other, and so which buffer is which.
//!
//! The work is aligned first, without regard to buffers. Buffers that the same work uses in the
//! same place are then the same buffer, and file reads, allocations and releases follow their
//! buffers.

use std::hash::Hash;

use foldhash::HashMap;

use super::Side;
use super::matcher::{Groups, Matcher};
use super::side::{Detail, NO_BUFFER, Operation, PairedBy};
use crate::align;

/// Stands for the partner of what has none.
const NO_PARTNER: u32 = u32::MAX;

/// A correspondence between two lists, one to one.
#[derive(Debug)]
pub(super) struct Partners([Vec<u32>; 2]);

impl Partners {
    fn new(lengths: [usize; 2]) -> Self {
        Self(lengths.map(|length| vec![NO_PARTNER; length]))
    }

    pub(super) fn of(&self, side: usize, index: usize) -> Option<usize> {
        let partner = *self.0[side].get(index)?;
        (partner != NO_PARTNER).then_some(partner as usize)
    }

    /// Joins the two, unless one of them is taken.
    fn join(&mut self, a: usize, b: usize) {
        if self.0[0][a] == NO_PARTNER && self.0[1][b] == NO_PARTNER {
            (self.0[0][a], self.0[1][b]) = (b as u32, a as u32);
        }
    }
}

/// A number for each operation of each side, which is the same for those that are alike.
type Classes = [Vec<u32>; 2];

#[derive(Debug)]
pub(super) struct Pairing {
    pub(super) steps: Partners,
    buffers: Partners,
    /// Operations that are alike in all but their buffers.
    exact: Classes,
    /// For each step, how much paired work comes before it.
    pub(super) progress: [Vec<u32>; 2],
}

impl Pairing {
    /// `kernels` has each side's kernels as indices into one list of pairs.
    pub(super) fn new(sides: [&Side<'_>; 2], kernels: &[Vec<usize>; 2]) -> Self {
        let kernel = |side: usize, operation: &Operation<'_>| match operation.detail {
            Detail::Launch(launch) => Some(sides[side].kernels.places[&launch.kernel]),
            _ => None,
        };
        let exact = classes(sides, |side, operation| {
            let mut common = operation.clone();
            match (&mut common.detail, kernel(side, operation)) {
                (Detail::Launch(launch), Some(place)) => launch.kernel = kernels[side][place],
                (
                    Detail::Data {
                        fingerprint: Some(_),
                        file,
                        ..
                    },
                    _,
                ) => *file = None,
                _ => {}
            }
            common
        });
        let same_kernel = classes(sides, |side, operation| match kernel(side, operation) {
            Some(place) => (operation.kind, kernels[side][place] as u64),
            None => (operation.kind, operation.ranges.first().map_or(0, |r| r.1)),
        });
        let same_stem = classes(sides, |side, operation| {
            let kernel = kernel(side, operation).map(|place| &sides[side].kernels.list[place]);
            (operation.kind, kernel.map(|kernel| &kernel.stem))
        });

        // Exact matches best tell which of several dispatches of a kernel is the new one. But
        // where offsets have shifted they are chance, and may pair one layer with another.
        let work = sides.map(|side| steps_where(side, PairedBy::Order));
        let mut pairs = Vec::new();
        let lists = [&work[0][..], &work[1][..]];
        refine(
            sides,
            lists,
            &[&exact, &same_kernel, &same_stem],
            &mut pairs,
        );
        if pairs.len() < work[0].len().min(work[1].len()) {
            let mut loose = Vec::new();
            refine(sides, lists, &[&same_kernel, &same_stem], &mut loose);
            if loose.len() > pairs.len() {
                pairs = loose;
            }
        }

        let mut steps = Partners::new(sides.map(|side| side.rows.len()));
        (pairs.iter()).for_each(|&[a, b]| steps.join(a as usize, b as usize));
        let progress = steps.0.each_ref().map(|partners| {
            let before = |count: &mut u32, &partner: &u32| {
                Some(std::mem::replace(
                    count,
                    *count + u32::from(partner != NO_PARTNER),
                ))
            };
            partners.iter().scan(0, before).collect()
        });
        let mut pairing = Self {
            steps,
            buffers: Partners::new(sides.map(|side| side.run.objects.buffers().len())),
            exact,
            progress,
        };
        pairing.pair_buffers(sides, &pairs);
        let loads = pairing.pair_loads(sides);
        pairing.pair_buffers(sides, &loads);
        pairing.pair_lifetimes(sides);
        pairing
    }

    fn pair_buffers(&mut self, sides: [&Side<'_>; 2], steps: &[[u32; 2]]) {
        let lists = sides.map(|side| side.run.objects.buffers());
        // A buffer of another size is a partner only for want of one of the same size.
        for any_size in [false, true] {
            for &[a, b] in steps {
                let used = [sides[0].buffers(a as usize), sides[1].buffers(b as usize)];
                for (&a, &b) in used[0].iter().zip(used[1]) {
                    if let (Some(x), Some(y)) = (lists[0].get(a as usize), lists[1].get(b as usize))
                        && (any_size || x.size == y.size)
                    {
                        self.buffers.join(a as usize, b as usize);
                    }
                }
            }
        }
    }

    fn pair_loads(&mut self, sides: [&Side<'_>; 2]) -> Vec<[u32; 2]> {
        // As the second side has it.
        let buffer = |side: usize, step: usize| match (side, sides[side].buffers(step)[0]) {
            (0, buffer) => self.buffers.of(0, buffer as usize),
            (_, buffer) => Some(buffer as usize),
        };
        let range = |side: usize, step: usize| sides[side].operation(step).ranges[0];
        // What cannot be read is known by its place in its file.
        let data = |side: usize, step: usize| match sides[side].operation(step).detail {
            Detail::Data {
                fingerprint, file, ..
            } => Some((fingerprint.ok_or(file), range(side, step).1)),
            _ => None,
        };
        let loads = sides.map(|side| steps_where(side, PairedBy::Data));
        let mut matcher = Matcher::new(loads.map(|l| l.into_iter().map(|s| s as usize).collect()));
        matcher.pair_by(Groups::Any, |s, l| Some((buffer(s, l)?, data(s, l))));
        matcher.pair_by(Groups::Any, |s, l| Some((buffer(s, l)?, range(s, l))));
        matcher.pair_by(Groups::Any, data);
        matcher.pair_by(Groups::Any, |s, l| Some(range(s, l).1));
        matcher.pair_by(Groups::EqualInSize, buffer);
        matcher.pairs.sort_unstable();
        let join = |[a, b]: [usize; 2]| {
            self.steps.join(a, b);
            [a as u32, b as u32]
        };
        matcher.pairs.into_iter().map(join).collect()
    }

    fn pair_lifetimes(&mut self, sides: [&Side<'_>; 2]) {
        let lists = sides.map(|side| side.run.objects.buffers());
        let unused = [0, 1].map(|side| {
            let alone = (0..lists[side].len()).filter(|&at| self.buffers.of(side, at).is_none());
            alone.collect::<Vec<_>>()
        });
        let [a, b] = [0, 1].map(|side| {
            let sizes = unused[side].iter().map(|&at| lists[side][at].size);
            sizes.collect::<Vec<_>>()
        });
        for (a, b) in align(&a, &b).pairs() {
            self.buffers.join(unused[0][a], unused[1][b]);
        }

        for (at, a) in lists[0].iter().enumerate() {
            if let Some(b) = self.buffers.of(0, at).map(|partner| &lists[1][partner]) {
                self.steps.join(a.allocated as usize, b.allocated as usize);
                if let (Some(a), Some(b)) = (a.released, b.released) {
                    self.steps.join(a as usize, b as usize);
                }
            }
        }
    }

    pub(super) fn same_buffer(&self, a: u32, b: u32) -> bool {
        (a, b) == (NO_BUFFER, NO_BUFFER) || self.buffers.of(0, a as usize) == Some(b as usize)
    }

    pub(super) fn same_operation(&self, a: u32, b: u32) -> bool {
        self.exact[0][a as usize] == self.exact[1][b as usize]
    }
}

fn steps_where(side: &Side<'_>, paired_by: PairedBy) -> Vec<u32> {
    let rows = (0..)
        .zip(&side.rows)
        .filter(|(_, row)| row.paired_by == paired_by);
    rows.map(|(step, _)| step).collect()
}

fn classes<'s, 'a, K: Hash + Eq>(
    sides: [&'s Side<'a>; 2],
    key: impl Fn(usize, &'s Operation<'a>) -> K,
) -> Classes {
    let mut known = HashMap::default();
    [0, 1].map(|side| {
        let class = |operation| {
            let next = known.len() as u32;
            *known.entry(key(side, operation)).or_insert(next)
        };
        sides[side].operations.iter().map(class).collect()
    })
}

/// Aligns two lists of steps by the first of `levels`, and what that leaves by the next.
fn refine(
    sides: [&Side<'_>; 2],
    steps: [&[u32]; 2],
    levels: &[&Classes],
    pairs: &mut Vec<[u32; 2]>,
) {
    let ([level, looser @ ..], [[_, ..], [_, ..]]) = (levels, steps) else {
        return;
    };
    let [a, b] = [0, 1].map(|side| {
        let class = |&step: &u32| level[side][sides[side].rows[step as usize].operation as usize];
        steps[side].iter().map(class).collect::<Vec<_>>()
    });
    let alignment = align(&a, &b);
    let [mut a, mut b] = [0, 0];
    for found in alignment.matches() {
        let gap = [&steps[0][a..found.a], &steps[1][b..found.b]];
        refine(sides, gap, looser, pairs);
        (a, b) = (found.a + found.length, found.b + found.length);
        let both = steps[0][found.a..a].iter().zip(&steps[1][found.b..b]);
        pairs.extend(both.map(|(&a, &b)| [a, b]));
    }
    refine(sides, [&steps[0][a..], &steps[1][b..]], looser, pairs);
}
