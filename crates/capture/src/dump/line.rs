//! What both formats are printed with. `fmt` is several times too slow for a million lines.

use zerocopy::{Immutable, IntoBytes};

use crate::payload::FileObject;
use crate::{Capture, Operation, Version};

/// No line is longer than this, but for its lists and its name.
const MOST_FIXED: usize = 2048;

/// No byte of a list or a name prints as more characters than this.
const MOST_PER_BYTE: usize = 8;

/// Printed lines. The bytes past `length` are initialised, so that appending is a plain store.
#[derive(Default)]
pub(super) struct Lines {
    bytes: Vec<u8>,
    length: usize,
}

impl Lines {
    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    pub(super) fn clear(&mut self) {
        self.length = 0;
    }

    /// Makes room for a line that spells out this many bytes of lists or names, and has `print` fill it.
    #[inline(always)]
    pub(super) fn push(
        &mut self,
        capture: &Capture<'_>,
        spelt_out: usize,
        print: impl FnOnce(&mut Line<'_>),
    ) {
        let end = self.length + MOST_FIXED + MOST_PER_BYTE * spelt_out;
        if end > self.bytes.len() {
            self.bytes.resize(end, 0);
        }
        let mut line = Line {
            bytes: &mut self.bytes,
            at: self.length,
            file: capture.bytes(),
            version: capture.version(),
        };
        print(&mut line);
        self.length = line.at;
    }
}

/// The line being printed, and what is needed to describe a record of this capture.
pub(super) struct Line<'a> {
    pub(super) bytes: &'a mut [u8],
    pub(super) at: usize,
    file: &'a [u8],
    version: Version,
}

impl Line<'_> {
    /// Stores all of `bytes`, and keeps the first `length`. A copy of a fixed size is cheapest.
    #[inline(always)]
    pub(super) fn put(&mut self, bytes: &[u8], length: usize) {
        self.bytes[self.at..][..bytes.len()].copy_from_slice(bytes);
        self.at += length;
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) {
        self.put(text.as_bytes(), text.len());
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: u64) {
        match SMALL.get(usize::try_from(value).unwrap_or(usize::MAX)) {
            Some(text) => self.put(text, text[3].into()),
            None => self.large_decimal(value),
        }
    }

    #[inline(never)]
    fn large_decimal(&mut self, value: u64) {
        if value < EIGHT_DIGITS {
            let digits = eight_digits(value);
            let zeros = digits.trailing_zeros() / 8;
            self.put(&ascii(digits >> (8 * zeros)), 8 - zeros as usize);
        } else if value == u64::MAX {
            // The usual queue affinity.
            self.text("18446744073709551615");
        } else {
            self.decimal(value / EIGHT_DIGITS);
            self.put(&ascii(eight_digits(value % EIGHT_DIGITS)), 8);
        }
    }

    /// Writes `0x` and every digit of a value that is given big-endian.
    #[inline(always)]
    pub(super) fn hex<const N: usize>(&mut self, value: [u8; N]) {
        self.text("0x");
        let mut pairs = [[0; 2]; N];
        for (pair, byte) in pairs.iter_mut().zip(value) {
            *pair = HEX_PAIRS[usize::from(byte)];
        }
        self.put(pairs.as_flattened(), 2 * N);
    }

    /// The offset and length in the file of something that is borrowed from it.
    #[inline(always)]
    pub(super) fn locate<T: IntoBytes + Immutable>(&self, part: &[T]) -> (u64, u64) {
        let offset = part.as_ptr().addr() - self.file.as_ptr().addr();
        (offset as u64, size_of_val(part) as u64)
    }

    /// Whether this is format 1.0, which says "export" for "function" and stores no names.
    #[inline(always)]
    pub(super) fn says_export(&self) -> bool {
        self.version.major == 1
    }

    /// The name of a code, given its name in format 2.0.
    #[inline(always)]
    pub(super) fn name(&self, name: Option<&'static str>) -> &'static str {
        name.filter(|_| self.version.is_decoded())
            .unwrap_or("unknown")
    }

    #[inline(always)]
    pub(super) fn operation(&self, operation: Operation) -> &'static str {
        match operation {
            _ if !self.says_export() => self.name(operation.name()),
            Operation::EXECUTABLE_FUNCTION_COUNT => "executable.export_count",
            Operation::EXECUTABLE_FUNCTION_INFO => "executable.export_info",
            Operation::EXECUTABLE_FUNCTION_PARAMETERS => "executable.export_parameters",
            Operation::EXECUTABLE_LOOKUP_FUNCTION_BY_NAME => "executable.lookup_export_by_name",
            _ => self.name(operation.name()),
        }
    }
}

/// The length that the preamble shows: of an unclosed capture, that of the file.
pub(super) fn file_length(capture: &Capture<'_>) -> u64 {
    (capture.declared_length()).unwrap_or(capture.bytes().len() as u64)
}

/// The part of a file's digest that is shown, big-endian.
pub(super) fn digest(file: &FileObject<'_>) -> [u8; 8] {
    std::array::from_fn(|i| file.digest[7 - i])
}

const EIGHT_DIGITS: u64 = 100_000_000;

/// The text of each number below 1000, with its length in the last byte.
static SMALL: [[u8; 4]; 1000] = {
    let mut table = [[0; 4]; 1000];
    let mut value = 0;
    while value < 1000 {
        let length = 1 + (value >= 10) as usize + (value >= 100) as usize;
        table[value] = *ascii(eight_digits(value as u64) >> (8 * (8 - length)))
            .first_chunk()
            .unwrap();
        table[value][3] = length as u8;
        value += 1;
    }
    table
};

#[inline(always)]
const fn ascii(digits: u64) -> [u8; 8] {
    (digits | u64::from_ne_bytes([b'0'; 8])).to_le_bytes()
}

/// The decimal digits of a value below 10^8, one a byte, the leading one lowest.
///
/// Each round splits every lane in two, dividing by multiplication with a reciprocal.
#[inline(always)]
const fn eight_digits(value: u64) -> u64 {
    let fours = (value / 10_000) | ((value % 10_000) << 32);
    let high = ((fours * 10_486) >> 20) & 0x0000_007f_0000_007f;
    let twos = high | ((fours - 100 * high) << 16);
    let high = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    high | ((twos - 10 * high) << 8)
}

static HEX_PAIRS: [[u8; 2]; 256] = {
    let digits = b"0123456789abcdef";
    let mut pairs = [[0; 2]; 256];
    let mut byte = 0;
    while byte < 256 {
        pairs[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    pairs
};

/// A value as the format `F` spells it.
pub(super) trait Show<F> {
    fn show(self, line: &mut Line<'_>);
}

macro_rules! decimals {
    ($($int:ty),*) => {$(
        impl<F> Show<F> for $int {
            #[inline(always)]
            fn show(self, line: &mut Line<'_>) {
                line.decimal(self as u64);
            }
        }
    )*};
}

decimals!(u16, u32, u64, usize);

impl<F> Show<F> for [u32; 3] {
    fn show(self, line: &mut Line<'_>) {
        Show::<F>::show(Items(&self), line);
    }
}

/// The place of a list in the file.
pub(super) struct Place<'a, T>(pub(super) &'a [T]);

/// The items of a list.
pub(super) struct Items<'a, T>(pub(super) &'a [T]);

impl<F, T: Show<F> + Copy> Show<F> for Items<'_, T> {
    fn show(self, line: &mut Line<'_>) {
        line.text("[");
        for (i, item) in self.0.iter().enumerate() {
            if i > 0 {
                line.text(",");
            }
            item.show(line);
        }
        line.text("]");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_match_the_standard_library() {
        let edges = (0..20).flat_map(|power| [10u64.pow(power) - 1, 10u64.pow(power)]);
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..20_000).map(|i| rng.u64(..) >> (i % 64));
        for value in (0..10_000).chain(edges).chain(random).chain([u64::MAX]) {
            let mut line = Line {
                bytes: &mut [0; 32],
                at: 0,
                file: &[],
                version: Version::V2,
            };
            line.decimal(value);
            assert_eq!(&line.bytes[..line.at], value.to_string().as_bytes());
        }
    }
}
