//! The values of the floating-point types of 8 bits or fewer, as tables.

use crate::DType;

/// Which codes are not finite numbers.
#[derive(Clone, Copy)]
enum Special {
    /// The highest exponent holds the infinities and NaNs.
    Ieee,
    /// NaN has all exponent and fraction bits set.
    AllOnes,
    /// NaN takes the place of negative zero.
    NegativeZero,
    /// Every code is a finite number.
    None,
}

static E4M3FN: [f32; 256] = signed(8, 3, 7, Special::AllOnes);
static E4M3FNUZ: [f32; 256] = signed(8, 3, 8, Special::NegativeZero);
static E5M2: [f32; 256] = signed(8, 2, 15, Special::Ieee);
static E5M2FNUZ: [f32; 256] = signed(8, 2, 16, Special::NegativeZero);
static E2M3FN: [f32; 256] = signed(6, 3, 1, Special::None);
static E3M2FN: [f32; 256] = signed(6, 2, 3, Special::None);
static E2M1FN: [f32; 256] = signed(4, 1, 1, Special::None);
static E8M0FNU: [f32; 256] = {
    let mut table = [f32::NAN; 256];
    let mut code = 0;
    while code < 255 {
        table[code] = power_of_two(code as i32 - 127) as f32;
        code += 1;
    }
    table
};

/// The value of each code, if `dtype` is such a type. The codes past its last are NaN.
pub(crate) fn table(dtype: DType) -> Option<&'static [f32; 256]> {
    Some(match dtype {
        DType::F8E4M3FN => &E4M3FN,
        DType::F8E4M3FNUZ => &E4M3FNUZ,
        DType::F8E5M2 => &E5M2,
        DType::F8E5M2FNUZ => &E5M2FNUZ,
        DType::F8E8M0FNU => &E8M0FNU,
        DType::F6E2M3FN | DType::UnpackedF6E2M3FN => &E2M3FN,
        DType::F6E3M2FN | DType::UnpackedF6E3M2FN => &E3M2FN,
        DType::F4E2M1FN => &E2M1FN,
        _ => return None,
    })
}

/// The most that rounding to such a type changes a number: absolutely among the subnormal
/// numbers, and relatively among the others.
pub(crate) fn rounding_error(dtype: DType) -> Option<(f64, f64)> {
    let table = table(dtype)?;
    let one = table.iter().position(|&value| value == 1.0)?;
    let half_step = |code: usize| f64::from(table[code + 1] - table[code]) / 2.0;
    Some((half_step(0), half_step(one)))
}

const fn signed(bits: i32, fraction_bits: i32, bias: i32, special: Special) -> [f32; 256] {
    let mut table = [f32::NAN; 256];
    let sign = 1 << (bits - 1);
    let one = 1 << fraction_bits;
    let mut code = 0;
    while code < sign {
        let (exponent, fraction) = (code / one, code % one);
        let (significand, scale) = if exponent == 0 {
            (fraction, 1)
        } else {
            (one + fraction, exponent)
        };
        let magnitude = match special {
            Special::Ieee if code == sign - one => f32::INFINITY,
            Special::Ieee if code > sign - one => f32::NAN,
            Special::AllOnes if code == sign - 1 => f32::NAN,
            _ => (significand as f64 * power_of_two(scale - bias - fraction_bits)) as f32,
        };
        table[code as usize] = magnitude;
        table[(code + sign) as usize] = -magnitude;
        code += 1;
    }
    if matches!(special, Special::NegativeZero) {
        table[sign as usize] = f32::NAN;
    }
    table
}

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
