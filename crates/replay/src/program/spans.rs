//! A set of bytes of buffers.

use std::collections::BTreeMap;

use halscope_analysis::Span;

/// Ranges that neither overlap nor touch: their ends, by buffer and start.
#[derive(Debug, Default)]
pub(crate) struct SpanSet(BTreeMap<(u64, u64), u64>);

/// The span from `start` to `end` of a buffer.
pub(crate) fn between(buffer: u64, start: u64, end: u64) -> Span {
    Span {
        buffer,
        offset: start,
        length: end - start,
    }
}

impl SpanSet {
    pub(crate) fn insert(&mut self, span: Span) {
        if span.length == 0 {
            return;
        }
        let (mut start, mut end) = (span.offset, span.end());
        for member in self.touching(span) {
            self.0.remove(&(span.buffer, member.offset));
            (start, end) = (start.min(member.offset), end.max(member.end()));
        }
        self.0.insert((span.buffer, start), end);
    }

    pub(crate) fn remove(&mut self, span: Span) {
        for member in self.touching(span) {
            self.0.remove(&(span.buffer, member.offset));
            if member.offset < span.offset {
                self.0.insert((span.buffer, member.offset), span.offset);
            }
            if span.end() < member.end() {
                self.0.insert((span.buffer, span.end()), member.end());
            }
        }
    }

    /// The least range that holds all the bytes of `span` that are in the set.
    pub(crate) fn hull_within(&self, span: Span) -> Option<Span> {
        let mut members = self.touching(span);
        members.retain(|member| member.overlaps(&span));
        let start = members.first()?.offset.max(span.offset);
        let end = members.last()?.end().min(span.end());
        Some(between(span.buffer, start, end))
    }

    /// The parts of `span` that are not in the set.
    pub(crate) fn gaps(&self, span: Span) -> Vec<Span> {
        let (mut gaps, mut at) = (Vec::new(), span.offset);
        for member in self.touching(span) {
            if at < member.offset {
                gaps.push(between(span.buffer, at, member.offset));
            }
            at = member.end();
        }
        if at < span.end() {
            gaps.push(between(span.buffer, at, span.end()));
        }
        gaps
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Span> {
        (self.0.iter()).map(|(&(buffer, start), &end)| between(buffer, start, end))
    }

    /// The members that overlap `span` or lie against it, in order.
    fn touching(&self, span: Span) -> Vec<Span> {
        let earlier = self.0.range((span.buffer, 0)..=(span.buffer, span.end()));
        let mut members: Vec<Span> = (earlier.rev())
            .take_while(|&(_, &end)| end >= span.offset)
            .map(|(&(buffer, start), &end)| between(buffer, start, end))
            .collect();
        members.reverse();
        members
    }
}

impl FromIterator<Span> for SpanSet {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut set = Self::default();
        spans.into_iter().for_each(|span| set.insert(span));
        set
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_merge_split_and_keep_to_their_buffer() {
        let of = |start, end| between(1, start, end);
        let spans = [of(0, 4), of(8, 12), of(4, 8), of(20, 24), between(2, 0, 99)];
        let mut set: SpanSet = spans.into_iter().collect();
        set.remove(of(2, 6));
        set.remove(of(12, 20));
        let members: Vec<Span> = set.iter().collect();
        assert_eq!(members[..3], [of(0, 2), of(6, 12), of(20, 24)]);
        assert_eq!(set.gaps(of(1, 30)), [of(2, 6), of(12, 20), of(24, 30)]);
        assert_eq!(set.hull_within(of(2, 22)), Some(of(6, 22)));
        assert_eq!(set.hull_within(of(12, 20)), None);
    }
}
