//! The values of the 8-bit floating-point types, as tables.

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
}

static E4M3FN: [f32; 256] = signed(3, 7, Special::AllOnes);
static E4M3FNUZ: [f32; 256] = signed(3, 8, Special::NegativeZero);
static E5M2: [f32; 256] = signed(2, 15, Special::Ieee);
static E5M2FNUZ: [f32; 256] = signed(2, 16, Special::NegativeZero);
static E8M0FNU: [f32; 256] = {
    let mut table = [f32::NAN; 256];
    let mut code = 0;
    while code < 255 {
        table[code] = power_of_two(code as i32 - 127) as f32;
        code += 1;
    }
    table
};

/// The value of each code, if `dtype` is an 8-bit float.
pub(crate) fn table(dtype: DType) -> Option<&'static [f32; 256]> {
    Some(match dtype {
        DType::F8E4M3FN => &E4M3FN,
        DType::F8E4M3FNUZ => &E4M3FNUZ,
        DType::F8E5M2 => &E5M2,
        DType::F8E5M2FNUZ => &E5M2FNUZ,
        DType::F8E8M0FNU => &E8M0FNU,
        _ => return None,
    })
}

const fn signed(fraction_bits: i32, bias: i32, special: Special) -> [f32; 256] {
    let mut table = [0.0; 256];
    let one = 1 << fraction_bits;
    let mut code = 0;
    while code < 128 {
        let (exponent, fraction) = (code / one, code % one);
        let (significand, scale) = if exponent == 0 {
            (fraction, 1)
        } else {
            (one + fraction, exponent)
        };
        let magnitude = match special {
            Special::Ieee if code == 128 - one => f32::INFINITY,
            Special::Ieee if code > 128 - one => f32::NAN,
            Special::AllOnes if code == 127 => f32::NAN,
            _ => (significand as f64 * power_of_two(scale - bias - fraction_bits)) as f32,
        };
        table[code as usize] = magnitude;
        table[code as usize + 128] = -magnitude;
        code += 1;
    }
    if matches!(special, Special::NegativeZero) {
        table[128] = f32::NAN;
    }
    table
}

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}
