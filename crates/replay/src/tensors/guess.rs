//! Telling an element type from the values.

use halscope_tensor::DType;

/// A type that comes later among the candidates must be more plausible by this much.
const MARGIN: f64 = 0.05;
const SAMPLES: usize = 16;
const SAMPLE_LENGTH: usize = 512;

/// The types that are tried when nothing is known.
pub(super) const ANY: [DType; 7] = [
    DType::F32,
    DType::I64,
    DType::I32,
    DType::BF16,
    DType::F16,
    DType::F64,
    DType::I8,
];

/// The first of the candidates whose values look about as natural as those of any other.
pub(super) fn likeliest(
    candidates: impl IntoIterator<Item = DType>,
    bytes: &[u8],
) -> Option<DType> {
    let mut best: Option<(DType, f64)> = None;
    for dtype in candidates {
        let score = plausibility(dtype, bytes);
        if best.is_none_or(|(_, best)| score > best + MARGIN) {
            best = Some((dtype, score));
        }
    }
    best.map(|(dtype, _)| dtype)
}

/// The share of the non-zero values that are of a size that programs work with.
pub(super) fn plausibility(dtype: DType, bytes: &[u8]) -> f64 {
    let usual = match dtype {
        DType::F64 | DType::F32 => 1e-12..1e12,
        DType::F16 => 1e-4..2e3,
        DType::BF16 => 1e-6..1e4,
        DType::I64 | DType::I32 => 1.0..1e6,
        DType::I16 => 1.0..1e3,
        // Every value of a narrower type is as natural as any other.
        _ => return 0.5,
    };
    let values = samples(bytes).flat_map(|sample| dtype.values(sample));
    let (mut natural, mut all) = (0, 0);
    for value in values.filter(|&value| value != 0.0 && value.is_finite()) {
        natural += u32::from(usual.contains(&value.abs()));
        all += 1;
    }
    match all {
        0 => 1.0,
        _ => f64::from(natural) / f64::from(all),
    }
}

/// The integer type that these floats more likely are, as when a cast is fused into a kernel
/// that is named for its floats.
///
/// Small positive integers read as subnormal floats, and small negative ones as NaNs with the
/// sign and a payload. Hardware makes NaNs without a payload, or without the sign.
pub(super) fn disguised_integers(dtype: DType, bytes: &[u8]) -> Option<DType> {
    let (integer, fraction_bits) = match dtype {
        DType::F64 => (DType::I64, 52),
        DType::F32 => (DType::I32, 23),
        DType::F16 => (DType::I16, 10),
        DType::BF16 => (DType::I16, 7),
        _ => return None,
    };
    let small = 2_f64.powi(fraction_bits);
    let (mut negative, mut subnormal, mut floats) = (0, 0, 0);
    for value in samples(bytes).flat_map(|sample| integer.values(sample)) {
        match value {
            0.0 => {}
            _ if value <= -small || value >= small || value == -small / 2.0 => floats += 1,
            ..0.0 => negative += 1,
            _ => subnormal += 1,
        }
    }
    // Subnormals are common enough among 16-bit floats.
    let telling = negative > 0 || (subnormal > 0 && dtype.size() > 2);
    (telling && floats * 4 <= negative + subnormal).then_some(integer)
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
    fn values_tell_their_type() {
        for dtype in [DType::F32, DType::F64, DType::F16, DType::I32, DType::I64] {
            let text = |n: i32| match dtype.is_float() {
                true => (f64::from(n).sin() / 7.0).to_string(),
                false => (n * 37 - 500).to_string(),
            };
            let bytes: Vec<u8> = (1..65)
                .flat_map(|n| dtype.encode(&text(n)).unwrap())
                .collect();
            assert_eq!(likeliest(ANY, &bytes), Some(dtype));
        }
    }
}
