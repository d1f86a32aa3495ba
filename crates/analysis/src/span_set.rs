//! A set of bytes of buffers.

use std::ops::Range;

use rangemap::RangeSet;

use crate::Span;

/// A buffer's id and an offset in it. Ranges of two buffers never touch, so they never merge.
type Address = (u64, u64);

/// A set of bytes of buffers. Empty spans are in every set, and change none.
#[derive(Debug, Default)]
pub struct SpanSet(RangeSet<Address>);

fn addresses(span: Span) -> Option<Range<Address>> {
    (span.offset < span.end()).then(|| (span.buffer, span.offset)..(span.buffer, span.end()))
}

fn span_of(range: &Range<Address>) -> Span {
    Span::between(range.start.0, range.start.1, range.end.1)
}

impl SpanSet {
    /// Adds the bytes of `span`.
    pub fn insert(&mut self, span: Span) {
        // Most writes of a loop are in the set already, and looking is cheaper than merging.
        if let Some(range) = addresses(span).filter(|_| !self.contains(span)) {
            self.0.insert(range);
        }
    }

    /// Takes the bytes of `span` out.
    pub fn remove(&mut self, span: Span) {
        if let Some(range) = addresses(span) {
            self.0.remove(range);
        }
    }

    /// Whether all the bytes of `span` are in the set.
    pub fn contains(&self, span: Span) -> bool {
        addresses(span).is_none_or(|range| {
            (self.0.get(&range.start)).is_some_and(|member| range.end <= member.end)
        })
    }

    /// Whether any byte of `span` is in the set.
    pub fn overlaps(&self, span: Span) -> bool {
        addresses(span).is_some_and(|range| self.0.overlaps(&range))
    }

    /// The least range that holds all the bytes of `span` that are in the set.
    pub fn hull_within(&self, span: Span) -> Option<Span> {
        let mut members = self.0.overlapping(addresses(span)?);
        let first = members.next()?;
        let last = members.next_back().unwrap_or(first);
        let (start, end) = (first.start.1.max(span.offset), last.end.1.min(span.end()));
        Some(Span::between(span.buffer, start, end))
    }

    /// The parts of `span` that are not in the set, in order.
    pub fn gaps(&self, span: Span) -> impl Iterator<Item = Span> {
        let members = (addresses(span).into_iter()).flat_map(|range| self.0.overlapping(range));
        let members = members.map(|member| (member.start.1, member.end.1));
        let mut start = span.offset;
        (members.chain([(span.end(), span.end())])).filter_map(move |(gap_end, next_start)| {
            let gap_start = std::mem::replace(&mut start, next_start);
            (gap_start < gap_end).then(|| Span::between(span.buffer, gap_start, gap_end))
        })
    }

    /// Its ranges, by buffer and offset. They neither overlap nor touch.
    pub fn iter(&self) -> impl Iterator<Item = Span> {
        self.0.iter().map(span_of)
    }
}

impl FromIterator<Span> for SpanSet {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        Self(spans.into_iter().filter_map(addresses).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_split_and_keep_to_their_buffer() {
        let of = |start, end| Span::between(1, start, end);
        let spans = [
            of(0, 4),
            of(8, 12),
            of(4, 8),
            of(20, 24),
            Span::between(2, 0, 99),
        ];
        let mut set: SpanSet = spans.into_iter().collect();
        set.remove(of(2, 6));
        set.remove(of(12, 20));
        let members: Vec<Span> = set.iter().collect();
        assert_eq!(members[..3], [of(0, 2), of(6, 12), of(20, 24)]);
        let gaps: Vec<Span> = set.gaps(of(1, 30)).collect();
        assert_eq!(gaps, [of(2, 6), of(12, 20), of(24, 30)]);
        assert_eq!(set.hull_within(of(2, 22)), Some(of(6, 22)));
        assert_eq!(set.hull_within(of(12, 20)), None);
        assert!(set.contains(of(7, 12)) && set.contains(of(15, 15)) && !set.contains(of(0, 7)));
        assert!(set.overlaps(of(11, 13)) && !set.overlaps(of(7, 7)));
    }
}
