//! The types of scalars, and the precision and range of each floating-point one.

use halscope_ir::Type;
use halscope_tensor::DType;

use crate::Unchecked;

/// The [unit of rounding](Format::unit) of `f32`.
pub(crate) const UNIT_OF_F32: f64 = f32::EPSILON as f64 / 2.0;

/// The relative error of a product in TF32, where each factor may be cut to 10 fraction bits.
pub(crate) const TF32_PRODUCT_ERROR: f64 = 2.0 / 1024.0;

/// The type of a scalar, or of a tensor's elements.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// A floating-point number.
    Float(Format),
    /// An integer of 1 to 64 bits. `index` has 64.
    Int(u32),
    /// Two floating-point numbers.
    Complex(Format),
}

impl Scalar {
    /// That of a scalar type, or of the elements of a tensor type.
    pub fn of(ty: &Type) -> Result<Self, Unchecked> {
        let ty = ty.as_tensor().map_or(ty, |tensor| &tensor.element);
        let scalar = match ty.integer_bits() {
            Some(bits) => (1..=64).contains(&bits).then_some(Self::Int(bits)),
            None => ty.dtype().map(Self::stored_as),
        };
        scalar.ok_or_else(|| Unchecked::Type(ty.scalar_name().unwrap_or("no number".into())))
    }

    pub(crate) fn stored_as(dtype: DType) -> Self {
        match Format::of(dtype.part()) {
            Some(format) if dtype.is_complex() => Self::Complex(format),
            Some(format) => Self::Float(format),
            None if dtype == DType::I1 => Self::Int(1),
            None => Self::Int(dtype.bits()),
        }
    }

    /// The format of a float, or of the parts of a complex number.
    pub(crate) fn format(self) -> Result<Format, Unchecked> {
        match self {
            Self::Float(format) | Self::Complex(format) => Ok(format),
            Self::Int(_) => Err(Unchecked::Mismatch),
        }
    }

    /// The width of an integer.
    pub(crate) fn bits(self) -> Result<u32, Unchecked> {
        match self {
            Self::Int(bits) => Ok(bits),
            _ => Err(Unchecked::Mismatch),
        }
    }
}

/// A floating-point type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    /// Which it is.
    pub dtype: DType,
    /// The unit of rounding: the most that rounding changes a normal number, relative to it.
    pub unit: f64,
    /// The largest finite number.
    pub largest: f64,
    /// Below this, numbers lose precision.
    pub least_normal: f64,
    fraction_bits: i32,
}

impl Format {
    /// None unless `dtype` is a real floating-point type.
    pub fn of(dtype: DType) -> Option<Self> {
        use DType::*;
        let (fraction_bits, least_exponent, largest) = match dtype {
            F64 => (52, -1022, f64::MAX),
            F32 => (23, -126, f32::MAX.into()),
            F16 => (10, -14, 65504.0),
            BF16 => (7, -126, f32::from_bits(0x7f7f_0000).into()),
            F8E4M3FN => (3, -6, 448.0),
            F8E4M3FNUZ => (3, -7, 240.0),
            F8E5M2 => (2, -14, 57344.0),
            F8E5M2FNUZ => (2, -15, 57344.0),
            F8E8M0FNU => (0, -127, power_of_two(127)),
            F6E2M3FN | UnpackedF6E2M3FN => (3, 0, 7.5),
            F6E3M2FN | UnpackedF6E3M2FN => (2, -2, 28.0),
            F4E2M1FN => (1, 0, 6.0),
            _ => return None,
        };
        // The unit is doubled for f64, where the reference rounds as much as the kernel does, and
        // for the scales of E8M0, which need not be rounded to the nearest.
        let is_doubled = matches!(dtype, F64 | F8E8M0FNU);
        Some(Self {
            dtype,
            unit: power_of_two(i32::from(is_doubled) - fraction_bits - 1),
            largest,
            least_normal: power_of_two(least_exponent),
            fraction_bits,
        })
    }

    /// The nearest number of this type, the even one in a tie.
    #[inline]
    pub fn round(&self, value: f64) -> f64 {
        match self.dtype {
            DType::F64 => value,
            DType::F32 => (value as f32).into(),
            _ => self.round_narrow(value),
        }
    }

    fn round_narrow(&self, value: f64) -> f64 {
        let size = value.abs().clamp(self.least_normal, self.largest);
        let step = binade(size) * power_of_two(-self.fraction_bits);
        let rounded = (value / step).round_ties_even() * step;
        match rounded.abs() > self.largest {
            true => self.overflow_value().copysign(value),
            false => rounded,
        }
    }

    /// What a positive number becomes if it is too large: infinity, NaN or the largest number.
    pub(crate) fn overflow_value(&self) -> f64 {
        use DType::*;
        match self.dtype {
            F64 | F32 | F16 | BF16 | F8E5M2 => f64::INFINITY,
            F8E4M3FN | F8E4M3FNUZ | F8E5M2FNUZ | F8E8M0FNU => f64::NAN,
            _ => self.largest,
        }
    }

    /// The least number that rounds to more than the largest.
    pub(crate) fn overflow_threshold(&self) -> f64 {
        self.largest + binade(self.largest) * power_of_two(-self.fraction_bits - 1)
    }

    /// The most that a result below the normal numbers can lose. With the exponents of `f32` that
    /// is all of it: targets commonly flush such numbers, and they are too small to hide a fault.
    pub(crate) fn underflow_error(&self) -> f64 {
        match self.least_normal < 1e-30 {
            true => self.least_normal,
            false => self.least_normal * self.unit,
        }
    }

    /// A mask of the low bits of an `f64`. If they are zero in the operands and the result of a sum
    /// or a product, it was not rounded in this type. For `f64` itself the mask covers over half of
    /// the fraction, so that a product of two such numbers fits in the whole.
    pub(crate) fn spare_bits(&self) -> u64 {
        (1 << (52 - self.fraction_bits.min(25))) - 1
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The largest power of two that is no more than the positive, normal `size`.
fn binade(size: f64) -> f64 {
    f64::from_bits(size.to_bits() & f64::INFINITY.to_bits())
}
