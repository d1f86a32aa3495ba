//! A range of one buffer.

use std::fmt;
use std::ops::Range;

/// A range of a buffer. Only in a capture with findings can it lie outside the buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct Span {
    /// The buffer's id, or 0 if nothing is bound.
    pub buffer: u64,
    /// Where the range starts.
    pub offset: u64,
    /// Its length in bytes.
    pub length: u64,
}

impl Span {
    /// The range from `start` to `end` of a buffer.
    pub fn between(buffer: u64, start: u64, end: u64) -> Self {
        Self {
            buffer,
            offset: start,
            length: end - start,
        }
    }

    /// Where the range ends.
    pub fn end(&self) -> u64 {
        self.offset.saturating_add(self.length)
    }

    /// Whether all of `other` lies within it.
    pub fn contains(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.offset <= other.offset && other.end() <= self.end()
    }

    /// Whether the two have a byte in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.intersection(other).is_some()
    }

    /// The bytes that the two have in common, if there are any.
    #[inline]
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        let (start, end) = (self.offset.max(other.offset), self.end().min(other.end()));
        (self.buffer == other.buffer && start < end).then(|| Self::between(self.buffer, start, end))
    }

    /// Where `part`, which must lie within this range, is among this range's bytes.
    pub fn indices_of(&self, part: &Self) -> Range<usize> {
        let start = (part.offset - self.offset) as usize;
        start..start + part.length as usize
    }
}

/// Sorts spans, and joins those of one buffer that are at most `max_gap` bytes apart.
pub fn join_spans(spans: &mut Vec<Span>, max_gap: u64) {
    spans.sort_unstable();
    spans.dedup_by(|next, joined| {
        let is_near =
            next.buffer == joined.buffer && next.offset <= joined.end().saturating_add(max_gap);
        if is_near {
            joined.length = joined.end().max(next.end()) - joined.offset;
        }
        is_near
    });
}

/// `b12[64..640]` is bytes 64 to 640 of buffer 12.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.buffer {
            0 => f.write_str("unbound"),
            buffer => write!(f, "b{buffer}[{}..{}]", self.offset, self.end()),
        }
    }
}
