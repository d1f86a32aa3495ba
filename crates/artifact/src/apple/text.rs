//! Text in the encodings that editors save, and positions within it.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

use crate::Location;

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark.
pub fn to_utf8(file: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(file).0
}

/// The start of a file, enough to tell its format by.
pub(super) fn head(file: &[u8]) -> &[u8] {
    const MAX_SIZE: usize = 64 << 10;
    &file[..file.len().min(MAX_SIZE)]
}

/// Turns indices into the `text` of `file` into offsets in the file. Ask in rising order.
pub(super) fn file_offsets<'a>(file: &'a [u8], text: &'a str) -> impl FnMut(usize) -> usize + 'a {
    let (encoding, mut offset) = Encoding::for_bom(file).unwrap_or((UTF_8, 0));
    let is_unchanged = text.as_bytes() == &file[offset..];
    let mut reached = 0;
    move |index| {
        let passed = &text[std::mem::replace(&mut reached, index)..index];
        if is_unchanged {
            offset += passed.len();
        } else if encoding != UTF_8 {
            offset += 2 * passed.encode_utf16().count();
        } else {
            for char in passed.chars() {
                // A replacement character stands for as many bytes as were invalid.
                let next = &file[offset..file.len().min(offset + char.len_utf8())];
                let invalid = next.utf8_chunks().next().filter(|it| it.valid().is_empty());
                offset += invalid.map_or(next.len(), |chunk| chunk.invalid().len());
            }
        }
        offset.min(file.len())
    }
}

/// Turns indices into lines and columns. LF, CRLF and a lone CR each end a line. It resumes from
/// its last answer, so asking in file order takes linear time in all.
pub struct Locator<'a> {
    text: &'a [u8],
    index: usize,
    line: usize,
    column: usize,
}

impl<'a> Locator<'a> {
    /// A locator at the start of `text`.
    pub fn new(text: &'a str) -> Self {
        Self {
            text: text.as_bytes(),
            index: 0,
            line: 1,
            column: 1,
        }
    }

    /// The line and the column in characters, both counted from 1.
    pub fn line_and_column(&mut self, index: usize) -> (usize, usize) {
        if index < self.index {
            (self.index, self.line, self.column) = (0, 1, 1);
        }
        for at in self.index..index {
            match self.text[at] {
                b'\r' if self.text.get(at + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => (self.line, self.column) = (self.line + 1, 1),
                0x80..0xC0 => {}
                _ => self.column += 1,
            }
        }
        self.index = index;
        (self.line, self.column)
    }

    pub(super) fn locate(&mut self, index: usize) -> Location {
        let (line, column) = self.line_and_column(index);
        Location::Text { line, column }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_leads_back_to_its_byte_in_every_encoding() {
        let wide = "\u{feff}é😀x".encode_utf16().flat_map(u16::to_le_bytes);
        for (file, offset) in [
            (Vec::from("é😀x"), 6),
            (Vec::from("\u{feff}é😀x"), 9),
            (Vec::from_iter(wide), 8),
            (b"\xe9 \xf0\x9f \xef\xbf\xbdx".into(), 8),
        ] {
            let text = to_utf8(&file);
            assert_eq!(file_offsets(&file, &text)(text.find('x').unwrap()), offset);
        }
    }
}
