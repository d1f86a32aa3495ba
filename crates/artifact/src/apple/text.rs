//! Text in the encodings that editors save, and positions within it.

use std::borrow::Cow;
use std::ops::Range;

use crate::Location;

/// Reads a code unit of UTF-16.
type ReadUnit = fn([u8; 2]) -> u16;

/// The text of a file as one byte per code unit, so that one lexer serves UTF-8 and UTF-16.
pub(super) struct Source<'a> {
    /// The file after its byte-order mark.
    body: &'a [u8],
    bom_size: usize,
    /// `None` for UTF-8.
    wide: Option<ReadUnit>,
    units: Cow<'a, [u8]>,
}

impl<'a> Source<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        let (bom_size, wide): (_, Option<ReadUnit>) = match file {
            [0xEF, 0xBB, 0xBF, ..] => (3, None),
            [0xFF, 0xFE, ..] => (2, Some(u16::from_le_bytes)),
            [0xFE, 0xFF, ..] => (2, Some(u16::from_be_bytes)),
            _ => (0, None),
        };
        let body = &file[bom_size..];
        let units = match wide {
            None => Cow::Borrowed(body),
            Some(unit) => body
                .as_chunks()
                .0
                .iter()
                .map(|&pair| narrow(unit(pair)))
                .collect(),
        };
        Self {
            body,
            bom_size,
            wide,
            units,
        }
    }

    pub(super) fn units(&self) -> &[u8] {
        &self.units
    }

    /// The characters of a range of units.
    pub(super) fn text(&self, units: Range<usize>) -> Cow<'a, str> {
        let Some(unit) = self.wide else {
            return String::from_utf8_lossy(&self.body[units]);
        };
        let pairs = &self.body.as_chunks().0[units];
        char::decode_utf16(pairs.iter().map(|&pair| unit(pair)))
            .map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect()
    }

    /// Where a range of units lies in the file.
    pub(super) fn file_range(&self, units: Range<usize>) -> Range<usize> {
        let width = if self.wide.is_some() { 2 } else { 1 };
        self.bom_size + units.start * width..self.bom_size + units.end * width
    }
}

/// Stands a UTF-8 lead or continuation byte in for a UTF-16 unit outside ASCII, which keeps
/// the count of characters.
fn narrow(unit: u16) -> u8 {
    match unit {
        0..0x80 => unit as u8,
        0xDC00..0xE000 => 0x80,
        _ => 0xC0,
    }
}

/// Turns indices into lines and columns. LF, CRLF and a lone CR each end a line. It resumes from
/// its last answer, so asking in file order takes linear time in all.
pub(super) struct Locator {
    index: usize,
    line: usize,
    column: usize,
}

impl Locator {
    pub(super) fn new() -> Self {
        Self {
            index: 0,
            line: 1,
            column: 1,
        }
    }

    pub(super) fn locate(&mut self, units: &[u8], index: usize) -> Location {
        if index < self.index {
            *self = Self::new();
        }
        for at in self.index..index {
            match units[at] {
                b'\r' if units.get(at + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => (self.line, self.column) = (self.line + 1, 1),
                0x80..0xC0 => {}
                _ => self.column += 1,
            }
        }
        self.index = index;
        Location::Text {
            line: self.line,
            column: self.column,
        }
    }
}

/// The text of a file as UTF-8 without a byte-order mark.
pub fn to_utf8(file: &[u8]) -> Cow<'_, str> {
    let source = Source::new(file);
    source.text(0..source.units().len())
}

/// The start of a file, enough to tell its format by.
pub(super) fn head(file: &[u8]) -> &[u8] {
    const SIZE: usize = 64 << 10;
    &file[..file.len().min(SIZE)]
}
