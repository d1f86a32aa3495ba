//! Telling an element type from the values.

use std::collections::HashSet;

use halscope_tensor::DType;

use super::UNWRITTEN;

/// A type that comes later among the candidates must be more plausible by this much.
const MARGIN: f64 = 0.05;
/// The [`pair_evidence`] that is enough where only a 16-bit type fits the named shape.
pub(super) const POSSIBLE_PAIRS: f64 = 1.0;
/// The [`pair_evidence`] that is enough where the kernel's name mentions a 16-bit float.
pub(super) const LIKELY_PAIRS: f64 = 4.0;
/// The [`pair_evidence`] that is enough by itself.
pub(super) const CERTAIN_PAIRS: f64 = 9.0;
/// Of a long tensor, only this many evenly spaced samples of [`SAMPLE_LENGTH`] bytes are looked at.
const SAMPLES: usize = 16;
const SAMPLE_LENGTH: usize = 512;

/// The types that are tried when nothing is known.
pub(super) const COMMON_TYPES: [DType; 7] = [
    DType::F32,
    DType::I64,
    DType::I32,
    DType::BF16,
    DType::F16,
    DType::F64,
    DType::I8,
];

/// The type in which `bytes` are most plausible. Near ties go to the earlier candidate.
pub(super) fn likeliest(
    candidates: impl IntoIterator<Item = DType>,
    bytes: &[u8],
) -> Option<DType> {
    best(candidates, |&dtype| plausibility(dtype, bytes))
}

/// The most plausible candidate. Near ties go to the earlier one.
pub(super) fn best<T>(
    candidates: impl IntoIterator<Item = T>,
    plausibility: impl Fn(&T) -> f64,
) -> Option<T> {
    let scored = candidates
        .into_iter()
        .map(|each| (plausibility(&each), each));
    let best = scored.reduce(|best, next| if next.0 > best.0 + MARGIN { next } else { best });
    best.map(|(_, each)| each)
}

/// A score from 0 to about 1: the share of the non-zero values whose magnitude is usual for `dtype`.
pub(super) fn plausibility(dtype: DType, bytes: &[u8]) -> f64 {
    let usual = match dtype {
        DType::F64 | DType::F32 => 1e-12..1e12,
        DType::F16 => 1e-4..2e3,
        DType::BF16 => 1e-6..1e4,
        DType::I64 | DType::I32 => 1.0..1e6,
        DType::I16 => 1.0..1e3,
        DType::I1 => return f64::from(u8::from(samples(bytes).flatten().all(|&byte| byte <= 1))),
        // Every value of a narrower type is as plausible as any other.
        _ => return 0.5,
    };
    let (mut plausible, mut all) = (0.0, 0);
    for (value, element) in sampled_elements(dtype, bytes).filter(|&(value, _)| value != 0.0) {
        all += 1;
        plausible += match dtype {
            // A NaN or infinity that matches in all 64 bits wins a tie with two integers.
            DType::F64 if is_hardware_special(dtype, element) => 1.0 + 2.0 * MARGIN,
            _ if usual.contains(&value.abs()) || is_hardware_special(dtype, element) => 1.0,
            // The range of `f16` is so small that faulty programs reach both of its ends.
            DType::F16 if value.is_finite() => 0.6,
            _ => 0.0,
        };
    }
    match all {
        0 => 1.0,
        _ if dtype == DType::F32 && pair_evidence(bytes) > LIKELY_PAIRS => {
            plausible / f64::from(2 * all)
        }
        _ => plausible / f64::from(all),
    }
}

/// Whether most of the finite values have an unusual magnitude, as when the type is wrong.
pub(crate) fn is_noise(dtype: DType, bytes: &[u8]) -> bool {
    let finite = sampled_elements(dtype, bytes).filter(|(value, _)| value.is_finite());
    let finite: Vec<u8> = finite.flat_map(|(_, element)| element).copied().collect();
    dtype.size() > 1 && plausibility(dtype, &finite) < 0.5
}

/// Whether every byte is 0 or 1, with a 1 in the top byte of some word. Small 32-bit integers have
/// none there.
pub(super) fn are_booleans(bytes: &[u8]) -> bool {
    let mut tops = samples(bytes).flat_map(|sample| sample.iter().skip(3).step_by(4));
    plausibility(DType::I1, bytes) == 1.0 && tops.any(|&byte| byte == 1)
}

/// Whether bytes that are named as `integer` are plausible only as `f32`. That takes several
/// distinct values, since one repeated integer can look like a float.
pub(super) fn are_floats(integer: DType, bytes: &[u8]) -> bool {
    let values = samples(bytes).flat_map(|sample| DType::F32.values(sample));
    let finite = values.filter(|&value| value != 0.0 && value.is_finite());
    plausibility(integer, bytes) < 0.1
        && plausibility(DType::F32, bytes) > 0.9
        && finite.map(f64::to_bits).collect::<HashSet<_>>().len() >= 3
}

/// The integer type of a float's width, and the bits in its fraction.
fn integer_and_fraction_bits(dtype: DType) -> Option<(DType, i32)> {
    match dtype {
        DType::F64 => Some((DType::I64, 52)),
        DType::F32 => Some((DType::I32, 23)),
        DType::F16 => Some((DType::I16, 10)),
        DType::BF16 => Some((DType::I16, 7)),
        _ => None,
    }
}

/// Whether an element is an infinity, or a NaN as hardware makes them: with only the first bit of
/// the fraction set or, on NVIDIA's GPUs, with all bits but the sign. IREE's own conversion to
/// `f16`, for CPUs that have none, sets the sign too.
pub(crate) fn is_hardware_special(dtype: DType, element: &[u8]) -> bool {
    let Some((_, fraction_bits)) = integer_and_fraction_bits(dtype) else {
        return false;
    };
    let bits = (element.iter().rev()).fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let unsigned = u64::MAX >> (65 - dtype.bits());
    let infinity = unsigned >> fraction_bits << fraction_bits;
    let quiet = 1 << (fraction_bits - 1);
    bits == unsigned
        || (dtype, bits) == (DType::F16, 0xffff)
        || bits & unsigned & !quiet == infinity
}

/// How much likelier the bytes are 16-bit floats than 32-bit ones, as the logarithm of the odds.
///
/// Read in pairs, 16-bit floats make quite plausible 32-bit ones. But the lower half of a true `f32`
/// is noise or zero, while in a pair it is a number of about the size of the upper.
pub(super) fn pair_evidence(bytes: &[u8]) -> f64 {
    // A word that repeats a half of an earlier one adds no evidence. `seen` has a bit for each value
    // of the lower half, and of the upper.
    let mut seen = [[0_u64; 1 << 10]; 2];
    let mut is_new = |side: usize, half: u16| {
        let (word, bit) = (&mut seen[side][usize::from(half >> 6)], 1 << (half & 63));
        std::mem::replace(word, *word | bit) & bit == 0
    };
    let is_special = |half: u16| {
        let is_of = |dtype| is_hardware_special(dtype, &half.to_le_bytes());
        is_of(DType::F16) || is_of(DType::BF16)
    };
    // The exponent, and perhaps the first bits of the fraction.
    let magnitude = |half: u16| half >> 8 & 0x7f;
    let words = samples(bytes).flat_map(|sample| sample.as_chunks().0);
    let halves = words.map(|&[a, b, c, d]| [[a, b], [c, d]].map(u16::from_le_bytes));
    let evidence = halves
        .filter(|&[low, high]| (high == 0 || is_new(1, high)) && (low == 0 || is_new(0, low)))
        .map(|pair| match pair {
            // A usual 16-bit float beside a zero would be a subnormal `f32`.
            [low, 0] if (0x30..0x60).contains(&magnitude(low)) => 0.7,
            // Zeros and small integers say nothing.
            [_, 0 | 0xffff] => 0.0,
            // A round `f32` has zeros in its lower half.
            [0, _] => -0.7,
            // Two equal halves are a constant 16-bit tensor.
            [low, high] if low == high && low.to_le_bytes() != [UNWRITTEN; 2] => 10.0,
            // NVIDIA's `f32` NaN has all bits set in its lower half.
            [0xffff, _] => 0.0,
            [low, _] if is_special(low) => 5.0,
            // Neighbours in one tensor have similar exponents, and the noise of a fraction does not.
            [low, high] if magnitude(low).abs_diff(magnitude(high)) <= 12 => 1.4,
            _ => -1.4,
        });
    evidence.sum()
}

/// The integer type that these floats more likely are, as when a cast is fused into a kernel
/// that is named for its floats.
///
/// Small positive integers read as subnormal floats, and small negative ones as NaNs with the
/// sign and a payload. Hardware makes NaNs without a payload, or without the sign.
pub(super) fn disguised_integers(dtype: DType, bytes: &[u8]) -> Option<DType> {
    let (integer, fraction_bits) = integer_and_fraction_bits(dtype)?;
    let small = 2_f64.powi(fraction_bits);
    let (mut negative, mut subnormal, mut floats, mut ambiguous) = (0, 0, 0, 0);
    for value in samples(bytes).flat_map(|sample| integer.values(sample)) {
        match value {
            0.0 => {}
            // All bits set is also the NaN of IREE's own conversion to `f16`.
            -1.0 if dtype == DType::F16 => ambiguous += 1,
            // `-small / 2` has the bits of the quiet NaN with a sign.
            _ if value <= -small || value >= small || value == -small / 2.0 => floats += 1,
            ..0.0 => negative += 1,
            _ => subnormal += 1,
        }
    }
    // Subnormals are common enough among 16-bit floats.
    let telling = negative > 0 || (subnormal > 0 && (dtype.size() > 2 || ambiguous > 0));
    let are_small = telling && floats * 4 <= negative + subnormal;
    (are_small || dtype == DType::F32 && are_large_integers(bytes)).then_some(integer)
}

/// Whether all words are integers below 2^28, which read as floats below 1e-29 or, with the sign,
/// beyond 1e28. A mask of huge negative floats has no positive word among them.
fn are_large_integers(bytes: &[u8]) -> bool {
    let words = || samples(bytes).flat_map(|sample| sample.as_chunks().0);
    words().all(|word| {
        i32::from_le_bytes(*word).unsigned_abs() < 1 << 28 && !is_hardware_special(DType::F32, word)
    }) && words().any(|&word| i32::from_le_bytes(word) > 0)
}

/// Whether the bytes of a NaN spell a small negative integer. -1 is left out, since that is also
/// the negation of the NaN that NVIDIA's GPUs make.
pub(crate) fn is_integer_nan(dtype: DType, element: &[u8]) -> bool {
    disguised_integers(dtype, element).is_some() && element.iter().any(|&byte| byte != 0xff)
}

fn samples(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let stride = (bytes.len() / SAMPLES).next_multiple_of(SAMPLE_LENGTH);
    (bytes.chunks(stride.max(SAMPLE_LENGTH))).map(|part| &part[..part.len().min(SAMPLE_LENGTH)])
}

/// The value and the bytes of each element in the samples.
fn sampled_elements(dtype: DType, bytes: &[u8]) -> impl Iterator<Item = (f64, &[u8])> {
    samples(bytes).flat_map(move |sample| dtype.values(sample).zip(sample.chunks(dtype.size())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn the_nans_of_hardware_are_not_taken_for_integers() {
        let disguised = |values: &[u32]| disguised_integers(DType::F32, &words(values));
        let (one, minus_eight) = (1_f32.to_bits(), (-8_i32).cast_unsigned());
        assert_eq!(disguised(&[minus_eight; 4]), Some(DType::I32));
        assert_eq!(disguised(&[minus_eight, 3, 0, u32::MAX]), Some(DType::I32));
        for nan in [0x7fc0_0000, 0xffc0_0000, 0x7fff_ffff] {
            assert_eq!(disguised(&[nan; 4]), None);
        }
        assert_eq!(disguised(&[u32::MAX, one, one, one]), None);
        assert_eq!(disguised(&[0; 4]), None);
    }

    #[test]
    fn pairs_of_narrow_floats_are_told_from_wide_ones() {
        let evidence = |dtype: DType, value: &dyn Fn(f64) -> f64| {
            let encoded = (1..65).map(|n| dtype.encode(&value(n.into()).to_string()));
            pair_evidence(&encoded.flat_map(Option::unwrap).collect::<Vec<_>>())
        };
        let series: [&dyn Fn(f64) -> f64; 7] = [
            &|n| (n * n).sin(),
            &|n| (n * n).sin().max(0.0) * 300.0,
            &|n| 1.0017 + n * 1e-5,
            &|n| n,
            &|n| n + 63.15,
            &|_| 0.0335,
            &|_| f64::INFINITY,
        ];
        for (index, value) in series.into_iter().enumerate() {
            assert!(evidence(DType::F32, value) < LIKELY_PAIRS, "{index}");
            assert!(evidence(DType::F16, value) > LIKELY_PAIRS, "{index}");
            assert!(evidence(DType::BF16, value) > LIKELY_PAIRS, "{index}");
        }
    }

    #[test]
    fn values_tell_their_type() {
        for dtype in [DType::F32, DType::F64, DType::F16, DType::I32, DType::I64] {
            let text = |n: i32| match dtype.is_float() {
                true => (f64::from(n).sin() / 7.0).to_string(),
                false => (n * 37 - 500).to_string(),
            };
            let bytes: Vec<u8> = (1..65)
                .flat_map(|n| dtype.encode(&text(n)).unwrap())
                .collect();
            assert_eq!(likeliest(COMMON_TYPES, &bytes), Some(dtype));
        }
    }
}
