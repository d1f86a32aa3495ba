//! Bytes to numbers, and a number back to bytes.

use std::borrow::Cow;

use half::{bf16, f16};

use crate::{DType, minifloat};

/// How many elements are decoded at a time: few enough to stay in the first-level cache, and a
/// multiple of 8 so that a block of a packed type starts on a byte.
pub(crate) const BLOCK: usize = 1024;

/// A floating-point type that elements are decoded to.
pub(crate) trait Float: Copy + PartialOrd + Into<f64> + From<f32> {
    fn from_f64(value: f64) -> Self;
}

impl Float for f32 {
    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

impl DType {
    /// Decodes as many elements from the start of `bytes` as both slices hold, and returns how
    /// many. Integers beyond 2^53 are rounded, and a complex number gives its magnitude.
    pub fn decode(self, bytes: &[u8], out: &mut [f64]) -> usize {
        self.decode_to(bytes, out)
    }

    /// Every whole element of `bytes`. [`decode`](Self::decode) is faster in bulk.
    pub fn values(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks(self.block_len()).flat_map(move |block| {
            let mut values = vec![0.0; self.count_in(block.len())];
            self.decode(block, &mut values);
            values
        })
    }

    /// The element at `index`, if `bytes` reaches that far.
    pub fn get(self, bytes: &[u8], index: usize) -> Option<f64> {
        // Every eighth element starts on a byte, whatever the type.
        let group = bytes.get((index / 8).checked_mul(self.bits() as usize)?..)?;
        let mut values = [0.0; 8];
        let count = self.decode(group, &mut values);
        values[..count].get(index % 8).copied()
    }

    /// The bytes of the element that `text` spells: decimal, or `0x` hex for an integer. Floats
    /// round to the nearest. `None` for a packed or complex type, or a value outside the type's
    /// range.
    pub fn encode(self, text: &str) -> Option<Vec<u8>> {
        let bytes = if self.is_packed() || self.is_complex() {
            return None;
        } else if self.is_float() {
            self.encode_float(text.parse().ok()?)?
        } else {
            self.encode_integer(text)?
        };
        Some(bytes.to_le_bytes()[..self.size()].to_vec())
    }

    fn encode_float(self, value: f64) -> Option<u64> {
        let code = match self {
            Self::F64 => value.to_bits(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::BF16 => bf16::from_f64(value).to_bits().into(),
            _ => nearest(minifloat::table(self)?, value)?,
        };
        let decoded = self.get(&code.to_le_bytes(), 0)?;
        (decoded.is_finite() == value.is_finite()).then_some(code)
    }

    fn encode_integer(self, text: &str) -> Option<u64> {
        let (value, is_bit_pattern) = match text.strip_prefix("0x") {
            Some(digits) => (i128::from_str_radix(digits, 16).ok()?, true),
            None => (text.parse().ok()?, false),
        };
        let span = if self == Self::I1 {
            2
        } else {
            1 << self.bits()
        };
        let least = if self.is_signed_integer() && !is_bit_pattern {
            -span / 2
        } else {
            0
        };
        (least..least + span)
            .contains(&value)
            .then_some(value as u64)
    }

    /// The bytes that [`BLOCK`] elements take.
    pub(crate) fn block_len(self) -> usize {
        BLOCK / 8 * self.bits() as usize
    }

    /// Inlined so that it is vectorised for the instruction set of its caller.
    #[inline(always)]
    pub(crate) fn decode_to<T: Float>(self, bytes: &[u8], out: &mut [T]) -> usize {
        let count = out.len().min(self.count_in(bytes.len()));
        let out = &mut out[..count];
        match self {
            Self::F64 => each(bytes, out, |b| T::from_f64(f64::from_le_bytes(b))),
            Self::F32 => each(bytes, out, |b| f32::from_le_bytes(b).into()),
            Self::F16 => each(bytes, out, |b| widen_half(u16::from_le_bytes(b)).into()),
            Self::BF16 => {
                each(bytes, out, |b| {
                    f32::from_bits(u32::from(u16::from_le_bytes(b)) << 16).into()
                });
            }
            Self::I64 => each(bytes, out, |b| T::from_f64(i64::from_le_bytes(b) as f64)),
            Self::U64 => each(bytes, out, |b| T::from_f64(u64::from_le_bytes(b) as f64)),
            Self::I32 => each(bytes, out, |b| T::from_f64(i32::from_le_bytes(b).into())),
            Self::U32 => each(bytes, out, |b| T::from_f64(u32::from_le_bytes(b).into())),
            Self::I16 => each(bytes, out, |b| f32::from(i16::from_le_bytes(b)).into()),
            Self::U16 => each(bytes, out, |b| f32::from(u16::from_le_bytes(b)).into()),
            Self::I8 => each(bytes, out, |b| f32::from(i8::from_le_bytes(b)).into()),
            Self::U8 => each(bytes, out, |[byte]| f32::from(byte).into()),
            Self::I1 => each(bytes, out, |[byte]| f32::from(byte != 0).into()),
            Self::C128 => each(bytes, out, |b: [u8; 16]| {
                let parts = b.as_chunks().0;
                T::from_f64(magnitude([0, 1].map(|at| f64::from_le_bytes(parts[at]))))
            }),
            Self::C64 => each(bytes, out, |b: [u8; 8]| {
                let parts = b.as_chunks().0;
                T::from_f64(magnitude(
                    [0, 1].map(|at| f32::from_le_bytes(parts[at]).into()),
                ))
            }),
            _ => match minifloat::table(self).filter(|_| !self.is_packed()) {
                Some(table) => each(bytes, out, |[code]| table[usize::from(code)].into()),
                None => self.unpack(bytes, out),
            },
        }
        count
    }

    fn unpack<T: Float>(self, bytes: &[u8], out: &mut [T]) {
        let bits = self.bits() as usize;
        let table = minifloat::table(self);
        let sign = if self.is_signed_integer() {
            1 << (bits - 1)
        } else {
            0
        };
        for (group, out) in bytes.chunks(bits).zip(out.chunks_mut(8)) {
            let word = group
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u64::from(byte));
            for (index, value) in out.iter_mut().enumerate() {
                let code = (word >> (index * bits)) as i16 & ((1 << bits) - 1);
                *value = match table {
                    Some(table) => table[code as usize].into(),
                    None => f32::from((code ^ sign) - sign).into(),
                };
            }
        }
    }

    /// Packs elements that lie in the low bits of a byte each, as the `ml_dtypes` package keeps
    /// them. Elements of a type that is not packed are borrowed as they are.
    pub fn pack(self, elements: &[u8]) -> Cow<'_, [u8]> {
        if !self.is_packed() {
            return elements.into();
        }
        let bits = self.bits() as usize;
        let groups = elements.chunks(8).flat_map(|group| {
            let codes = group
                .iter()
                .map(|&byte| u64::from(byte) & ((1 << bits) - 1));
            let word = codes.rev().fold(0, |word, code| word << bits | code);
            (word.to_le_bytes().into_iter()).take((group.len() * bits).div_ceil(8))
        });
        groups.collect()
    }
}

/// The magnitude of a complex number, which is NaN if either part is, unlike `hypot`'s.
pub(crate) fn magnitude([real, imaginary]: [f64; 2]) -> f64 {
    match real.is_nan() || imaginary.is_nan() {
        true => f64::NAN,
        false => real.hypot(imaginary),
    }
}

#[inline(always)]
fn each<T, const N: usize>(bytes: &[u8], out: &mut [T], decode: impl Fn([u8; N]) -> T) {
    for (value, element) in out.iter_mut().zip(bytes.as_chunks().0) {
        *value = decode(*element);
    }
}

/// Widens an `f16` without a call or a branch, so that a loop over it is vectorised.
#[inline(always)]
fn widen_half(code: u16) -> f32 {
    /// One step of the exponent of an `f32`, and the steps between its bias and that of an `f16`.
    const STEP: u32 = 1 << 23;
    const REBIAS: u32 = (127 - 15) * STEP;
    let shifted = u32::from(code & 0x7fff) << 13;
    // A subnormal is read as if it had the leading 1 of the least normal, which is then taken off.
    let subnormal = f32::from_bits(shifted + REBIAS + STEP) - f32::from_bits(REBIAS + STEP);
    let normal = shifted
        + if shifted >= 31 * STEP {
            2 * REBIAS
        } else {
            REBIAS
        };
    let magnitude = if shifted < STEP {
        subnormal.to_bits()
    } else {
        normal
    };
    f32::from_bits(magnitude | u32::from(code & 0x8000) << 16)
}

/// The code whose value is nearest, the even one in a tie.
fn nearest(table: &[f32; 256], value: f64) -> Option<u64> {
    let codes = || (0..).zip(table.iter().map(|&entry| f64::from(entry)));
    let is_same =
        |entry: f64| entry.to_bits() == value.to_bits() || entry.is_nan() && value.is_nan();
    if let Some((code, _)) = codes().find(|&(_, entry)| is_same(entry)) {
        return Some(code);
    }
    let finite = || codes().filter(|(_, entry)| entry.is_finite());
    finite().find(|&(_, entry)| entry >= value.abs())?;
    // Distances are not negative, so their bits sort as they do.
    let nearest = finite().min_by_key(|&(code, entry)| ((entry - value).abs().to_bits(), code % 2));
    nearest.map(|(code, _)| code)
}
