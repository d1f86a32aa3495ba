//! A part of a file, counted from either end.

use std::ops::Range;

/// Bytes of a file whose length is not yet known.
#[derive(Clone, Copy, Debug)]
pub struct ByteRange {
    /// Where it starts.
    pub start: Offset,
    /// Where it ends, which is not included.
    pub end: End,
}

/// A place in a file.
#[derive(Clone, Copy, Debug)]
pub enum Offset {
    /// So many bytes after its start.
    FromStart(u64),
    /// So many bytes before its end.
    FromEnd(u64),
}

/// The end of a range.
#[derive(Clone, Copy, Debug)]
pub enum End {
    /// At this place.
    At(Offset),
    /// So many bytes after the start of the range.
    After(u64),
}

impl ByteRange {
    /// The part of the range that a file of `len` bytes has.
    pub fn within(self, len: usize) -> Range<usize> {
        let len = len as u64;
        let resolve = |place| match place {
            Offset::FromStart(offset) => offset.min(len),
            Offset::FromEnd(back) => len.saturating_sub(back),
        };
        let start = resolve(self.start);
        let end = match self.end {
            End::At(place) => resolve(place).max(start),
            End::After(count) => start.saturating_add(count).min(len),
        };
        start as usize..end as usize
    }
}
