//! The operations that round, in one floating-point type.
//!
//! Each adds its own rounding to what its operands bring. The value itself is never rounded, so the
//! bounds also hold for a kernel that fuses operations or computes in a wider type.

use halscope_tensor::DType;

use super::{Format, Real, SIGMAS, UNIT_OF_F32};

/// What a division may err by, in units of rounding. Vulkan allows 2.5 in the last place.
const DIVISION: f64 = 5.0;

/// One interpretation of the IR. There are several, since right answers can be too far apart for
/// one bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// As `Stated`, but faster: matrix products use a matrix kernel, and the drift of a sum is not
    /// simulated.
    Quick,
    /// What is too large for its type overflows, and subnormal numbers are kept.
    Stated,
    /// Nothing overflows, as when the kernel computes in a wider type.
    Wide,
    /// What can overflow through its errors, or in some order of summing, does.
    Overflowing,
    /// Subnormal numbers are zero.
    Flushing,
}

/// The arithmetic of one type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Arithmetic {
    pub(crate) format: Format,
    pub(crate) reading: Reading,
    /// See [`Allowances::library`](crate::Allowances::library).
    library: f64,
    spare_bits: u64,
}

impl Arithmetic {
    pub(crate) fn new(format: Format, reading: Reading, library: f64) -> Self {
        Self {
            format,
            reading,
            library,
            spare_bits: format.spare_bits(),
        }
    }

    #[inline]
    pub(crate) fn add(&self, a: Real, b: Real) -> Real {
        let sum = Real {
            value: a.value + b.value,
            worst: a.worst + b.worst,
            variance: a.variance + b.variance,
        };
        match sum.value.is_finite() {
            true => self.rounded(sum, a.value.to_bits() | b.value.to_bits()),
            false => not_finite(sum.value, [a, b], false),
        }
    }

    #[inline]
    pub(crate) fn sub(&self, a: Real, b: Real) -> Real {
        self.add(a, b.negated())
    }

    #[inline]
    pub(crate) fn mul(&self, a: Real, b: Real) -> Real {
        let (x, y) = (a.value.abs(), b.value.abs());
        let product = Real {
            value: a.value * b.value,
            worst: x * b.worst + (y + b.worst) * a.worst,
            variance: x * x * b.variance + (y * y + b.variance) * a.variance,
        };
        match product.value.is_finite() {
            true => self.rounded(product, a.value.to_bits() | b.value.to_bits()),
            false => not_finite(product.value, [a, b], true),
        }
    }

    #[inline]
    pub(crate) fn div(&self, a: Real, b: Real) -> Real {
        let value = a.value / b.value;
        if !value.is_finite() || b.value.is_infinite() {
            return not_finite(value, [a, b], !value.is_finite());
        }
        let (size, divisor) = (value.abs(), b.value.abs());
        // The divisor is taken at its least, since the quotient grows without bound near zero.
        let typically = (divisor - b.typical()).max(0.0);
        let quotient = Real {
            value,
            worst: (a.worst + size * b.worst) / (divisor - b.worst).max(0.0),
            variance: (a.variance + size * size * b.variance) / typically / typically,
        };
        let is_power_of_two = b.worst == 0.0 && b.value.to_bits() << 12 == 0;
        match is_power_of_two {
            true => self.rounded(quotient, a.value.to_bits()),
            false => self.approximated(quotient, DIVISION, 0.0),
        }
    }

    /// A number of another type in this one.
    #[inline]
    pub(crate) fn convert(&self, a: Real) -> Real {
        match a.value.is_finite() {
            true => self.rounded(a, 0),
            false => a.with_value(self.format.round(a.value)),
        }
    }

    /// A constant or a stored number of this type.
    #[inline]
    pub(crate) fn given(&self, value: f64) -> Real {
        let is_flushed = self.flushes() && value.abs() < self.format.least_normal;
        Real::exact(if is_flushed { 0.0 * value } else { value })
    }

    fn flushes(&self) -> bool {
        self.reading == Reading::Flushing && self.format.dtype.bits() >= 16
    }

    /// Adds one rounding, unless the result needs none. That matters where floats compute an index.
    #[inline]
    fn rounded(&self, mut result: Real, operand_bits: u64) -> Real {
        let size = result.value.abs();
        if result.worst == 0.0 && size == 0.0 {
            return Real::exact(result.value);
        }
        if result.worst != 0.0 || (result.value.to_bits() | operand_bits) & self.spare_bits != 0 {
            let own = self.format.unit * size;
            result.worst += own + self.format.unit * result.worst;
            result.variance += 0.25 * own * own;
        }
        self.in_range(result)
    }

    /// Adds the error of a library function, which in `f32` and `f64` is up to `relative` units of
    /// rounding of the result and `absolute` units of rounding of 1.
    #[inline]
    pub(super) fn approximated(&self, mut result: Real, relative: f64, absolute: f64) -> Real {
        let (unit, size) = (self.format.unit, result.value.abs());
        let in_f32 = UNIT_OF_F32 * (relative * size + absolute);
        let beyond_rounding = match self.format.dtype {
            DType::F64 | DType::F32 => unit * ((relative - 1.0) * size + absolute),
            // GPUs have f16 functions, which err by fewer units than those of f32. CPUs call the
            // f32 functions, whose error for a large angle can exceed even that.
            DType::F16 => {
                (unit * ((relative / 2.0).min(32.0) * size + (absolute / 4.0).min(8.0))).max(in_f32)
            }
            // The others are computed in f32, perhaps in two steps.
            _ => unit * size + in_f32,
        };
        let own = unit * size + self.library * beyond_rounding;
        result.worst += own + unit * result.worst;
        // An approximation's error is not random, so all of it is typical, with room for others.
        result.variance += (2.0 / SIGMAS * own).powi(2);
        self.in_range(result)
    }

    /// Applies what happens to numbers that are too large or too small for the type.
    #[inline]
    pub(super) fn in_range(&self, result: Real) -> Real {
        let size = result.value.abs();
        let is_ordinary = size >= self.format.least_normal
            && size + result.worst <= self.format.largest
            && result.variance >= 0.0;
        if is_ordinary {
            result
        } else {
            self.extreme(result)
        }
    }

    #[inline(never)]
    fn extreme(&self, mut result: Real) -> Real {
        // An error is NaN where zero was multiplied by an infinite error.
        for error in [&mut result.worst, &mut result.variance] {
            if error.is_nan() {
                *error = f64::INFINITY;
            }
        }
        let (format, size) = (&self.format, result.value.abs());
        let reach = match self.reading {
            Reading::Wide => 0.0,
            Reading::Overflowing if result.worst < size => size + result.worst,
            _ => size,
        };
        if reach >= format.overflow_threshold() || size.is_infinite() {
            return Real::exact(format.overflow_value().copysign(result.value));
        }
        if size < format.least_normal {
            if self.flushes() {
                result.value *= 0.0;
            }
            result.worst += format.underflow_error();
            result.variance += (format.underflow_error() / 2.0).powi(2);
        }
        result
    }
}

/// The result of an operation that met or made an infinity or NaN. `do_signs_matter` if another
/// sign of an operand, or a zero, would change it.
#[cold]
pub(super) fn not_finite(value: f64, operands: [Real; 2], do_signs_matter: bool) -> Real {
    let any = |test: fn(Real) -> bool| operands.into_iter().any(test);
    if any(Real::is_undefined) {
        Real::UNDEFINED
    } else if any(|a| a.value.is_nan() && a.worst == 0.0) {
        Real::exact(value)
    } else if any(Real::has_no_value) || (do_signs_matter && any(Real::has_unsure_sign)) {
        Real::UNKNOWN
    } else {
        Real::exact(value)
    }
}
