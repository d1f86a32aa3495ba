//! Where lines are printed to. `fmt` and `Vec` are several times too slow for a million of them.

use std::io::{self, Write};
use std::mem;

/// The most that one [`Output::put`] may store.
const LONGEST_PUT: usize = 512;

/// What may be printed between two calls of [`Output::make_room`].
const ROOM: u16 = 4096;

/// Any 16-bit position and any one put fit in a page, so a put needs no bounds check.
type Page = Box<[u8; (1 << 16) + LONGEST_PUT]>;

fn blank_page() -> Page {
    let bytes = vec![0; (1 << 16) + LONGEST_PUT];
    bytes.try_into().expect("the lengths are equal")
}

/// Printed text, in pages that are used again once they are written.
pub(super) struct Output {
    page: Page,
    at: u16,
    full: Vec<(Page, u16)>,
    spare: Vec<Page>,
}

/// A place in an [`Output`].
#[derive(Clone, Copy)]
pub(super) struct Mark {
    page: usize,
    at: u16,
}

impl Default for Output {
    fn default() -> Self {
        Self {
            page: blank_page(),
            at: 0,
            full: Vec::new(),
            spare: Vec::new(),
        }
    }
}

impl Output {
    /// Writes out everything, and starts again.
    pub(super) fn drain(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.turn_page();
        for (page, length) in self.full.drain(..) {
            out.write_all(&page[..length.into()])?;
            self.spare.push(page);
        }
        Ok(())
    }

    /// Makes room for the fixed fields of a line, or for one item of a list.
    #[inline(always)]
    pub(super) fn make_room(&mut self) {
        if self.at > u16::MAX - ROOM {
            self.turn_page();
        }
    }

    #[cold]
    fn turn_page(&mut self) {
        let blank = self.spare.pop().unwrap_or_else(blank_page);
        self.full
            .push((mem::replace(&mut self.page, blank), mem::take(&mut self.at)));
    }

    /// Stores all of `bytes`, and keeps the first `length`: a copy of a fixed size is cheapest.
    #[inline(always)]
    pub(super) fn put(&mut self, bytes: &[u8], length: usize) {
        self.page[self.at.into()..][..bytes.len()].copy_from_slice(bytes);
        self.at += length as u16;
    }

    /// Prints one of our own, short texts.
    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) {
        self.put(text.as_bytes(), text.len());
    }

    /// Prints a text of any length.
    pub(super) fn long_text(&mut self, text: &str) {
        for piece in text.as_bytes().chunks(LONGEST_PUT) {
            self.make_room();
            self.put(piece, piece.len());
        }
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: u64) {
        if value < 1000 {
            self.leading_digits(value);
        } else {
            self.large_decimal(value);
        }
    }

    #[inline(never)]
    fn large_decimal(&mut self, value: u64) {
        let (thousands, millions) = (value / 1000, value / 1_000_000);
        if millions == 0 {
            self.leading_digits(thousands);
        } else if value == u64::MAX {
            // The usual queue affinity.
            return self.text("18446744073709551615");
        } else {
            self.decimal(millions);
            self.put(&DIGITS[(thousands % 1000) as usize].padded, 3);
        }
        self.put(&DIGITS[(value % 1000) as usize].padded, 3);
    }

    #[inline(always)]
    fn leading_digits(&mut self, value: u64) {
        let trimmed = &DIGITS[value as usize].trimmed;
        self.put(trimmed, trimmed[3].into());
    }

    /// Prints `0x` and every digit of a value that is given big-endian.
    #[inline(always)]
    pub(super) fn hex<const N: usize>(&mut self, value: [u8; N]) {
        self.text("0x");
        let mut pairs = [[b'0'; 2]; N];
        if value != [0; N] {
            for (pair, byte) in pairs.iter_mut().zip(value) {
                *pair = HEX_PAIRS[usize::from(byte)];
            }
        }
        self.put(pairs.as_flattened(), 2 * N);
    }

    /// Where the next byte goes.
    #[inline(always)]
    pub(super) fn mark(&self) -> Mark {
        Mark {
            page: self.full.len(),
            at: self.at,
        }
    }

    /// What has been printed since `mark`, with no call of [`make_room`](Self::make_room) between.
    pub(super) fn since(&self, mark: Mark) -> &[u8] {
        &self.page[mark.at.into()..self.at.into()]
    }

    /// Changes a byte that has been printed.
    #[inline(always)]
    pub(super) fn replace(&mut self, mark: Mark, byte: u8) {
        let page = self
            .full
            .get_mut(mark.page)
            .map_or(&mut self.page, |(page, _)| page);
        page[usize::from(mark.at)] = byte;
    }
}

#[derive(Clone, Copy)]
struct Digits {
    /// Three digits.
    padded: [u8; 4],
    /// The digits without leading zeros, and in the last byte how many there are.
    trimmed: [u8; 4],
}

static DIGITS: [Digits; 1000] = {
    let mut table = [Digits {
        padded: [0; 4],
        trimmed: [0; 4],
    }; 1000];
    let mut value = 0;
    while value < 1000 {
        let (a, b, c) = (
            digit(value / 100),
            digit(value / 10 % 10),
            digit(value % 10),
        );
        table[value].padded = [a, b, c, 0];
        table[value].trimmed = match value {
            0..10 => [c, 0, 0, 1],
            10..100 => [b, c, 0, 2],
            _ => [a, b, c, 3],
        };
        value += 1;
    }
    table
};

static HEX_PAIRS: [[u8; 2]; 256] = {
    let mut pairs = [[0; 2]; 256];
    let mut byte = 0;
    while byte < 256 {
        pairs[byte] = [digit(byte >> 4), digit(byte & 15)];
        byte += 1;
    }
    pairs
};

const fn digit(value: usize) -> u8 {
    b"0123456789abcdef"[value]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_match_the_standard_library_across_pages() {
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..20_000).map(|i| rng.u64(..) >> (i % 64));
        let (mut output, mut expected) = (Output::default(), String::new());
        for value in (0..10_000).chain(edges).chain(random).chain([u64::MAX]) {
            output.make_room();
            output.decimal(value);
            expected += &value.to_string();
        }
        let mut printed = Vec::new();
        output.drain(&mut printed).unwrap();
        assert!(printed == expected.as_bytes());
    }
}
