//! Watching the bytes around a dispatch's results, which it must leave as they are.
//!
//! Those bytes are often a neighbour's: the next tensor in a scratch buffer, or the columns that
//! another dispatch fills at the same time. A trace runs one dispatch at a time, so whatever
//! changes between the probes around one is its own doing. The padding of a tiled result belongs
//! to the result, since kernels store whole tiles.

use std::iter::Peekable;
use std::ops::Range;

use halscope_analysis::Span;
use halscope_tensor::View;
use serde::Serialize;

use super::cut::{Cut, RANGE_COST};
use crate::region::joined_spans;
use crate::{Region, Values};

/// Bytes of one buffer that a dispatch changed, though none of its results lies there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stray {
    /// From the first of them to the last.
    #[serde(flatten)]
    pub span: Span,
    /// How many bytes changed.
    pub changed: u64,
    /// The index of the write that is nearest to the first.
    pub write: usize,
    /// Where the first is, seen from that write.
    pub side: Side,
    /// How many bytes are between the two.
    pub distance: u64,
}

/// Where a byte is that belongs to no element of a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// Before its first element.
    Before,
    /// In a gap between its rows.
    Between,
    /// After its last element.
    After,
}

/// The ranges that are saved both before and after a dispatch, by buffer and offset.
#[derive(Default)]
pub(super) struct Guard {
    pub(super) ranges: Vec<Span>,
}

impl Guard {
    /// Covers up to `margin` bytes on either side of each saved range of the results, and the gaps
    /// inside those ranges. `size_of` gives a buffer's length.
    pub(super) fn around(
        results: &[(&Region, &Cut)],
        margin: u64,
        size_of: impl Fn(u64) -> u64,
    ) -> Self {
        let mut buffers = Vec::from_iter(results.iter().map(|(region, _)| region.buffer));
        buffers.sort_unstable();
        buffers.dedup();
        let of_buffer = |buffer| {
            let mut wanted = Vec::new();
            for (region, cut) in results.iter().filter(|(region, _)| region.buffer == buffer) {
                for range in &cut.ranges {
                    let start = range.offset.saturating_sub(margin);
                    let end = range.end().saturating_add(margin).min(size_of(buffer));
                    match region.rows.is_none() && region.view.range_count() == 1 {
                        true => wanted.extend([start..range.offset, range.end()..end]),
                        false => wanted.push(start..end),
                    }
                }
            }
            joined_spans(buffer, wanted.into_iter(), RANGE_COST)
        };
        Self {
            ranges: buffers.into_iter().flat_map(of_buffer).collect(),
        }
    }

    /// What changed outside `results`, given the bytes of each range.
    pub(super) fn strays(
        &self,
        results: &[&Region],
        before: &[Values],
        after: &[Values],
    ) -> Vec<Stray> {
        let saved = Vec::from_iter(self.ranges.iter().zip(before.iter().zip(after)));
        let of_buffer = |saved: &[(&Span, (&Values, &Values))]| {
            let buffer = saved[0].0.buffer;
            let own = results.iter().filter(|region| region.buffer == buffer);
            let views = Vec::from_iter(own.map(|region| region.views()));
            let ranges = (views.iter()).map(|views| views.iter().flat_map(View::ranges).peekable());
            let mut written = ResultRanges(ranges.collect());
            let (mut changed, mut first, mut last) = (0, None, 0);
            for (range, (before, after)) in saved {
                let mut at = range.offset;
                while let Some(gap) = written.first_gap(at..range.end()) {
                    let part = range.indices_of(&Span::between(buffer, gap.start, gap.end));
                    let (old, new) = (&before[part.clone()], &after[part]);
                    if old != new {
                        let bytes = (gap.start..).zip(old.iter().zip(new));
                        for (offset, _) in bytes.filter(|(_, (old, new))| old != new) {
                            (changed, first, last) = (changed + 1, first.or(Some(offset)), offset);
                        }
                    }
                    at = gap.end;
                }
            }
            Stray::new(Span::between(buffer, first?, last + 1), changed, results)
        };
        (saved.chunk_by(|a, b| a.0.buffer == b.0.buffer))
            .filter_map(of_buffer)
            .collect()
    }
}

/// For each result in a buffer, its ranges in ascending order. There may be millions, so they are
/// walked once and never listed.
struct ResultRanges<I: Iterator>(Vec<Peekable<I>>);

impl<I: Iterator<Item = Range<u64>>> ResultRanges<I> {
    /// The first stretch of `within` that no result holds. Each call must start beyond the last.
    fn first_gap(&mut self, mut within: Range<u64>) -> Option<Range<u64>> {
        while !within.is_empty() {
            let ahead = self.0.iter_mut().filter_map(|ranges| {
                while ranges.next_if(|range| range.end <= within.start).is_some() {}
                ranges.peek().cloned()
            });
            match ahead.min_by_key(|range| range.start) {
                Some(next) if next.start <= within.start => within.start = next.end,
                Some(next) => return Some(within.start..within.end.min(next.start)),
                None => return Some(within),
            }
        }
        None
    }
}

impl Stray {
    fn new(span: Span, changed: u64, results: &[&Region]) -> Option<Self> {
        let seen_from = |(write, region): (usize, &&Region)| {
            let hull = region.hull();
            let (side, distance) = match span.offset {
                at if at < hull.offset => (Side::Before, hull.offset - at - 1),
                at if at < hull.end() => (Side::Between, 0),
                at => (Side::After, at - hull.end()),
            };
            (hull.buffer == span.buffer).then_some(Self {
                span,
                changed,
                write,
                side,
                distance,
            })
        };
        (results.iter().enumerate().filter_map(seen_from)).min_by_key(|stray| stray.distance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: u64 = 1 << 20;

    fn region(view: View) -> Region {
        Region {
            binding: 0,
            buffer: 1,
            view,
            rows: None,
        }
    }

    fn dense(ty: &str, offset: u64) -> View {
        View::dense(ty.parse().unwrap(), offset).unwrap()
    }

    /// What is seen of a dispatch that changes all of its results, and these bytes too.
    fn seen(results: &[Region], others: &[u64]) -> Vec<(Range<u64>, u64, usize, Side)> {
        let mut memory = vec![0; SIZE as usize];
        let own = results.iter().flat_map(|region| region.view.ranges());
        for offset in own.flatten().chain(others.iter().copied()) {
            memory[offset as usize] = 1;
        }
        let cuts = Vec::from_iter(results.iter().map(Cut::of));
        let guard = Guard::around(&Vec::from_iter(results.iter().zip(&cuts)), 64, |_| SIZE);
        let save = |memory: &[u8]| {
            let bytes = |range: &Span| memory[range.offset as usize..range.end() as usize].to_vec();
            Vec::from_iter(guard.ranges.iter().map(|range| Values::from(bytes(range))))
        };
        let (before, after) = (save(&vec![0; SIZE as usize]), save(&memory));
        let strays = guard.strays(&Vec::from_iter(results), &before, &after);
        let parts = |it: Stray| (it.span.offset..it.span.end(), it.changed, it.write, it.side);
        strays.into_iter().map(parts).collect()
    }

    #[test]
    fn bytes_beside_a_result_are_seen_as_far_as_the_margin() {
        for (ty, end) in [("4xf32", 144), ("65536xf32", 262_272)] {
            let results = [region(dense(ty, 128))];
            assert_eq!(seen(&results, &[]), []);
            assert_eq!(seen(&results, &[63, end + 64]), []);
            assert_eq!(seen(&results, &[64]), [(64..65, 1, 0, Side::Before)]);
            let past = seen(&results, &[end, end + 63]);
            assert_eq!(past, [(end..end + 64, 2, 0, Side::After)]);
        }
        assert_eq!(seen(&[region(dense("4xf32", SIZE - 16))], &[]), []);
    }

    #[test]
    fn results_that_share_rows_do_not_stray_into_each_other() {
        let columns = |first, count| {
            let view = dense("4x8xf32", 0).slice(&[0, first], &[4, count], &[1, 1]);
            region(view.unwrap())
        };
        let results = [columns(0, 3), columns(3, 4)];
        assert_eq!(seen(&results, &[]), []);
        assert_eq!(seen(&results, &[60]), [(60..61, 1, 0, Side::Between)]);
        assert_eq!(seen(&results, &[124]), [(124..125, 1, 1, Side::After)]);
    }
}
