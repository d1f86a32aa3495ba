//! The `--range` flag.

use halscope_session::inspect::{ByteRange, End, Offset};

use crate::term::parse_size;

pub(super) fn parse_range(text: &str) -> Result<ByteRange, &'static str> {
    let range = parse(text)
        .ok_or("expected START..END or START+LENGTH, such as 0x100..0x200, 256+64 or -64..")?;
    match (range.start, range.end) {
        (Offset::FromStart(start), End::At(Offset::FromStart(end))) if end < start => {
            Err("the range ends before it starts; START+LENGTH gives a length")
        }
        _ => Ok(range),
    }
}

fn parse(text: &str) -> Option<ByteRange> {
    let number = |text: &str| match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => parse_size(text).ok(),
    };
    let place = |text: &str, default| match text.strip_prefix('-') {
        _ if text.is_empty() => Some(default),
        Some(back) => number(back).map(Offset::FromEnd),
        None => number(text).map(Offset::FromStart),
    };
    let (start, end) = match text.split_once("..").or(text.split_once(':')) {
        Some((start, end)) => (start, End::At(place(end, Offset::FromEnd(0))?)),
        None => text
            .split_once('+')
            .and_then(|(start, len)| Some((start, End::After(number(len)?))))?,
    };
    Some(ByteRange {
        start: place(start, Offset::FromStart(0))?,
        end,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_clipped_to_the_file() {
        let within = |text: &str| parse_range(text).map(|range| range.within(2000)).ok();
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
