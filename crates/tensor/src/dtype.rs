//! Element types and their names.

use std::fmt;
use std::str::FromStr;

/// Text that names no type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// The element type is not one of [`DType::ALL`].
    #[error(
        "unknown element type {0:?}; expected one of {all}",
        all = DType::ALL.iter().map(|dtype| dtype.name()).collect::<Vec<_>>().join(", ")
    )]
    ElementType(String),
    /// The shape has more bits than 64-bit numbers can count.
    #[error("the shape {0:?} is too large")]
    TooLarge(String),
}

macro_rules! dtypes {
    ($($(#[$doc:meta])* $variant:ident: $bits:literal, $name:literal $(| $alias:literal)*;)*) => {
        /// The type of a tensor's elements.
        ///
        /// Types of fewer than 8 bits are packed into one stream of bits, lowest first, that
        /// crosses byte boundaries.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum DType {
            $($(#[$doc])* $variant,)*
        }

        impl DType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in MLIR.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// The bits that one element takes in memory.
            pub const fn bits(self) -> u32 {
                match self {
                    $(Self::$variant => $bits,)*
                }
            }

            fn aliases(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &[$($alias),*],)*
                }
            }
        }
    };
}

dtypes! {
    /// IEEE binary64.
    F64: 64, "f64" | "fp64" | "float64" | "double";
    /// IEEE binary32.
    F32: 32, "f32" | "fp32" | "float32" | "float";
    /// IEEE binary16.
    F16: 16, "f16" | "fp16" | "float16" | "half";
    /// The upper half of a binary32.
    BF16: 16, "bf16" | "bfloat16";
    /// 4 exponent and 3 fraction bits, without infinities.
    F8E4M3FN: 8, "f8E4M3FN" | "float8_e4m3fn" | "fp8e4m3fn" | "e4m3fn" | "e4m3";
    /// As `F8E4M3FN`, but biased by 8 and with NaN in place of negative zero.
    F8E4M3FNUZ: 8, "f8E4M3FNUZ" | "float8_e4m3fnuz" | "fp8e4m3fnuz" | "e4m3fnuz";
    /// The upper half of a binary16.
    F8E5M2: 8, "f8E5M2" | "float8_e5m2" | "fp8e5m2" | "e5m2";
    /// As `F8E5M2`, but biased by 16, without infinities and with NaN in place of negative zero.
    F8E5M2FNUZ: 8, "f8E5M2FNUZ" | "float8_e5m2fnuz" | "fp8e5m2fnuz" | "e5m2fnuz";
    /// A power of two: the scale of the microscaling formats.
    F8E8M0FNU: 8, "f8E8M0FNU" | "float8_e8m0fnu" | "e8m0fnu" | "e8m0";
    /// Packed, with 2 exponent and 3 fraction bits, and without infinities or NaN.
    F6E2M3FN: 6, "f6E2M3FN" | "float6_e2m3fn" | "e2m3fn" | "e2m3";
    /// Packed, with 3 exponent and 2 fraction bits, and without infinities or NaN.
    F6E3M2FN: 6, "f6E3M2FN" | "float6_e3m2fn" | "e3m2fn" | "e3m2";
    /// An `F6E2M3FN` in the low bits of a byte of its own.
    UnpackedF6E2M3FN: 8, "unpacked-f6E2M3FN";
    /// An `F6E3M2FN` in the low bits of a byte of its own.
    UnpackedF6E3M2FN: 8, "unpacked-f6E3M2FN";
    /// Packed, with 2 exponent bits and 1 fraction bit, and without infinities or NaN.
    F4E2M1FN: 4, "f4E2M1FN" | "float4_e2m1fn" | "fp4" | "e2m1fn" | "e2m1";
    /// A real and an imaginary `F64`. Where one number must stand for it, that is its magnitude.
    C128: 128, "complex<f64>" | "complex128";
    /// A real and an imaginary `F32`, likewise.
    C64: 64, "complex<f32>" | "complex64";
    /// A signed 64-bit integer.
    I64: 64, "i64" | "si64" | "int64";
    /// A signed 32-bit integer.
    I32: 32, "i32" | "si32" | "int32";
    /// A signed 16-bit integer.
    I16: 16, "i16" | "si16" | "int16";
    /// A signed 8-bit integer.
    I8: 8, "i8" | "si8" | "int8";
    /// An unsigned 64-bit integer.
    U64: 64, "ui64" | "u64" | "uint64";
    /// An unsigned 32-bit integer.
    U32: 32, "ui32" | "u32" | "uint32";
    /// An unsigned 16-bit integer.
    U16: 16, "ui16" | "u16" | "uint16";
    /// An unsigned 8-bit integer.
    U8: 8, "ui8" | "u8" | "uint8";
    /// A truth value in a byte of its own, as IREE and NumPy store it.
    I1: 8, "i1" | "bool";
    /// A truth value in one bit, as IREE stores it with the `packed_storage` encoding.
    PackedI1: 1, "packed-i1";
    /// A packed signed 4-bit integer.
    I4: 4, "i4" | "si4" | "int4";
    /// A packed signed 2-bit integer.
    I2: 2, "i2" | "si2" | "int2";
    /// A packed unsigned 6-bit integer.
    U6: 6, "ui6" | "u6" | "uint6";
    /// A packed unsigned 4-bit integer.
    U4: 4, "ui4" | "u4" | "uint4";
    /// A packed unsigned 3-bit integer.
    U3: 3, "ui3" | "u3" | "uint3";
    /// A packed unsigned 2-bit integer.
    U2: 2, "ui2" | "u2" | "uint2";
    /// A packed single bit.
    U1: 1, "ui1" | "u1" | "uint1";
}

impl DType {
    /// Whether this is a floating-point type, real or complex.
    pub const fn is_float(self) -> bool {
        use DType::*;
        matches!(self, F64 | F32 | F16 | BF16 | C128 | C64)
            || matches!(
                self,
                F8E4M3FN | F8E4M3FNUZ | F8E5M2 | F8E5M2FNUZ | F8E8M0FNU
            )
            || matches!(
                self,
                F6E2M3FN | F6E3M2FN | UnpackedF6E2M3FN | UnpackedF6E3M2FN | F4E2M1FN
            )
    }

    /// Whether this is a floating-point type of fewer than 32 bits.
    pub const fn is_narrow_float(self) -> bool {
        self.is_float() && self.bits() < 32
    }

    /// Whether this is an integer type that models are quantised to.
    pub const fn is_quantised(self) -> bool {
        use DType::*;
        matches!(self, I8 | U8 | U6 | I4 | U4 | U3 | I2 | U2)
    }

    /// Whether its values stand for real numbers, as floats and quantised integers do.
    pub fn stands_for_reals(self) -> bool {
        self.is_float() || self.is_quantised()
    }

    /// The relative error of storing a typical value in this type. An integer type is taken to be
    /// quantised over a range of eight times the typical value.
    pub fn rounding(self) -> f64 {
        match self.part() {
            Self::F64 => f64::EPSILON / 2.0,
            Self::F32 => f64::from(f32::EPSILON) / 2.0,
            Self::F16 => 0.5_f64.powi(11),
            Self::BF16 => 0.5_f64.powi(8),
            dtype => match crate::minifloat::rounding_error(dtype) {
                Some((_, relative)) => relative,
                None => 4.0 * 0.5_f64.powi(dtype.bits() as i32),
            },
        }
    }

    /// Whether an element has a real and an imaginary part.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C128 | Self::C64)
    }

    /// The type of each part of a complex type. Any other type is its own.
    pub const fn part(self) -> Self {
        match self {
            Self::C128 => Self::F64,
            Self::C64 => Self::F32,
            _ => self,
        }
    }

    /// Whether this is a two's complement integer type.
    pub(crate) const fn is_signed_integer(self) -> bool {
        matches!(
            self,
            Self::I64 | Self::I32 | Self::I16 | Self::I8 | Self::I4 | Self::I2
        )
    }

    /// Whether this is an integer type without negative values. `i1` counts as one.
    pub const fn is_unsigned_integer(self) -> bool {
        !self.is_float() && !self.is_signed_integer()
    }

    /// Whether several elements share a byte.
    pub const fn is_packed(self) -> bool {
        self.bits() < 8
    }

    /// The bytes that one element takes, rounded up for the packed types.
    pub const fn size(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// How many whole elements fit in `len` bytes.
    pub const fn count_in(self, len: usize) -> usize {
        (len as u128 * 8 / self.bits() as u128) as usize
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Takes MLIR's names and the usual ones of NumPy and MIL, in either case.
impl FromStr for DType {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let is_text = |name: &&str| name.eq_ignore_ascii_case(text);
        (Self::ALL.iter().copied())
            .find(|dtype| is_text(&dtype.name()) || dtype.aliases().iter().any(is_text))
            .ok_or_else(|| ParseError::ElementType(text.into()))
    }
}
