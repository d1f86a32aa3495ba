//! Where lines are printed to. `fmt` and `Vec` are several times too slow for a million of them.

use std::io::{self, Write};
use std::mem;

/// The most that one [`Output::put`] may store.
const LONGEST_PUT: usize = 512;

/// What may be printed between two calls of [`Output::make_room`].
const ROOM: usize = 4096;

/// Any 16-bit position and any one put fit in a page, so a put needs no bounds check.
type Page = Box<[u8; (1 << 16) + LONGEST_PUT]>;

fn blank_page() -> Page {
    let bytes = vec![0; (1 << 16) + LONGEST_PUT];
    bytes.try_into().expect("the lengths are equal")
}

/// Printed text, in pages that are used again once they are written.
pub(super) struct Output {
    page: Page,
    /// Below 2^16. A whole word is quicker to store and load again.
    at: usize,
    full: Vec<(Page, usize)>,
    spare: Vec<Page>,
}

/// A place in an [`Output`].
#[derive(Clone, Copy)]
pub(super) struct Mark {
    page: usize,
    at: usize,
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
            out.write_all(&page[..length])?;
            self.spare.push(page);
        }
        Ok(())
    }

    /// Makes room for the fixed fields of a line, or for one item of a list.
    #[inline(always)]
    pub(super) fn make_room(&mut self) {
        if self.at > usize::from(u16::MAX) - ROOM {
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
        self.page[usize::from(self.at as u16)..][..bytes.len()].copy_from_slice(bytes);
        self.at += length;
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
        if value < 10 {
            self.put(&[digit(value as usize)], 1);
        } else if value < EIGHT_DIGITS {
            self.trimmed_digits(value);
        } else if value == u64::MAX {
            // The usual queue affinity.
            self.text("18446744073709551615");
        } else {
            self.long_decimal(value);
        }
    }

    #[inline(never)]
    fn long_decimal(&mut self, value: u64) {
        self.decimal(value / EIGHT_DIGITS);
        self.put(&eight_digits(value % EIGHT_DIGITS).to_le_bytes(), 8);
    }

    /// Prints a value of one to eight digits that is not 0.
    #[inline(always)]
    fn trimmed_digits(&mut self, value: u64) {
        let digits = eight_digits(value);
        let zeros = (digits ^ u64::from_le_bytes([b'0'; 8])).trailing_zeros() / 8;
        self.put(&(digits >> (8 * zeros)).to_le_bytes(), 8 - zeros as usize);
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
        &self.page[mark.at..self.at]
    }

    /// Changes a byte that has been printed.
    #[inline(always)]
    pub(super) fn replace(&mut self, mark: Mark, byte: u8) {
        let page = self
            .full
            .get_mut(mark.page)
            .map_or(&mut self.page, |(page, _)| page);
        page[mark.at] = byte;
    }
}

const EIGHT_DIGITS: u64 = 100_000_000;

/// A value below [`EIGHT_DIGITS`] with its leading zeros, the first digit in the lowest byte.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let four = |value: u32| u64::from(u32::from_le_bytes(FOUR_DIGITS[value as usize]));
    four(value as u32 / 10_000) | four(value as u32 % 10_000) << 32
}

static FOUR_DIGITS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut value = 0;
    while value < table.len() {
        table[value] = [
            digit(value / 1000),
            digit(value / 100 % 10),
            digit(value / 10 % 10),
            digit(value % 10),
        ];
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
