//! The `--range` flag.

use std::ops::Range;
use std::str::FromStr;

use crate::term::parse_size;

/// Bytes of a file whose length is not yet known.
#[derive(Clone, Copy, Debug)]
pub(super) struct ByteRange {
    start: Place,
    end: End,
}

#[derive(Clone, Copy, Debug)]
enum Place {
    FromStart(u64),
    FromEnd(u64),
}

#[derive(Clone, Copy, Debug)]
enum End {
    At(Place),
    After(u64),
}

impl ByteRange {
    /// The part of the range that a file of `len` bytes has.
    pub(super) fn within(self, len: usize) -> Range<usize> {
        let len = len as u64;
        let resolve = |place| match place {
            Place::FromStart(offset) => offset.min(len),
            Place::FromEnd(back) => len.saturating_sub(back),
        };
        let start = resolve(self.start);
        let end = match self.end {
            End::At(place) => resolve(place).max(start),
            End::After(count) => start.saturating_add(count).min(len),
        };
        start as usize..end as usize
    }
}

impl FromStr for ByteRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = parse(text)
            .ok_or("expected START..END or START+LENGTH, such as 0x100..0x200, 256+64 or -64..")?;
        match (range.start, range.end) {
            (Place::FromStart(start), End::At(Place::FromStart(end))) if end < start => {
                Err("the range ends before it starts; START+LENGTH gives a length")
            }
            _ => Ok(range),
        }
    }
}

fn parse(text: &str) -> Option<ByteRange> {
    let number = |text: &str| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => parse_size(text).ok(),
    };
    let place = |text: &str, default| match text.strip_prefix('-') {
        _ if text.is_empty() => Some(default),
        Some(back) => number(back).map(Place::FromEnd),
        None => number(text).map(Place::FromStart),
    };
    let (start, end) = match text.split_once("..").or(text.split_once(':')) {
        Some((start, end)) => (start, End::At(place(end, Place::FromEnd(0))?)),
        None => text
            .split_once('+')
            .and_then(|(start, len)| Some((start, End::After(number(len)?))))?,
    };
    Some(ByteRange {
        start: place(start, Place::FromStart(0))?,
        end,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_clipped_to_the_file() {
        let within = |text: &str| text.parse().map(|range: ByteRange| range.within(2000)).ok();
        assert_eq!(within("0x10..0x20"), Some(16..32));
        assert_eq!(within("1k+1MiB"), Some(1024..2000));
        assert_eq!(within("-64.."), Some(1936..2000));
        assert_eq!(within("..-3000"), Some(0..0));
        assert_eq!(within("5000.."), Some(2000..2000));
        for bad in ["", "16", "9..3", "a..b", "4+"] {
            assert_eq!(within(bad), None, "{bad}");
        }
    }
}
