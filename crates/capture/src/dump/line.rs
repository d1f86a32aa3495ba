//! What both formats are printed with. `fmt` is several times too slow for a million lines.

use zerocopy::{Immutable, IntoBytes};

use crate::payload::FileObject;
use crate::{Capture, Operation, Version};

/// The output so far, and what is needed to describe a record of this capture.
pub(super) struct Line<'a> {
    pub(super) bytes: &'a mut Vec<u8>,
    file: &'a [u8],
    version: Version,
}

impl<'a> Line<'a> {
    pub(super) fn new(bytes: &'a mut Vec<u8>, capture: &Capture<'a>) -> Self {
        Self {
            bytes,
            file: capture.bytes(),
            version: capture.version(),
        }
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub(super) fn decimal(&mut self, value: u64) {
        match value {
            0..10 => self.bytes.push(b'0' + value as u8),
            10..EIGHT_DIGITS => self.short_decimal(value),
            // The usual queue affinity.
            u64::MAX => self.text("18446744073709551615"),
            _ => self.long_decimal(value),
        }
    }

    /// Stores all eight digits without the leading zeros, then takes back the excess: no branches.
    #[inline(always)]
    fn short_decimal(&mut self, value: u64) {
        let digits = eight_digits(value);
        let zeros = digits.trailing_zeros() / 8;
        let end = self.bytes.len() + 8 - zeros as usize;
        self.ascii(digits >> (8 * zeros));
        self.bytes.truncate(end);
    }

    fn long_decimal(&mut self, value: u64) {
        self.decimal(value / EIGHT_DIGITS);
        self.ascii(eight_digits(value % EIGHT_DIGITS));
    }

    #[inline(always)]
    fn ascii(&mut self, digits: u64) {
        let text = digits | u64::from_ne_bytes([b'0'; 8]);
        self.bytes.extend_from_slice(&text.to_le_bytes());
    }

    /// Writes `0x` and every digit of a value that is given big-endian.
    #[inline(always)]
    pub(super) fn hex<const N: usize>(&mut self, value: [u8; N]) {
        self.text("0x");
        let pairs = value.map(|byte| HEX_PAIRS[usize::from(byte)]);
        self.bytes.extend_from_slice(pairs.as_flattened());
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

/// The decimal digits of a value below 10^8, one a byte, the leading one lowest.
///
/// Each round splits every lane in two, dividing by multiplication with a reciprocal.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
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
    #[inline]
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
                bytes: &mut Vec::new(),
                file: &[],
                version: Version::V2,
            };
            line.decimal(value);
            assert_eq!(line.bytes, value.to_string().as_bytes());
        }
    }
}
