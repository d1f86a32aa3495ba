//! Library functions: how each passes on its operand's error, and what it may add.
//!
//! The allowances cover what Vulkan's specification permits or, where that would check next to
//! nothing, what IREE's polynomials and common drivers do.

use std::f64::consts::{FRAC_2_SQRT_PI, LN_2, PI};

use super::arithmetic::not_finite;
use super::{Arithmetic, Real, SIGMAS};

/// A function of one real number.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    value: fn(f64) -> f64,
    /// Given an argument, its result and the argument's error: the most that the result can move.
    /// If this is None, the function is evaluated at both ends of the error.
    propagated: Option<fn(f64, f64, f64) -> f64>,
    /// From an argument and its result: the relative and the absolute allowance.
    allowance: fn(f64, f64) -> (f64, f64),
}

impl Function {
    pub(crate) const EXP: Self = Self {
        value: f64::exp,
        propagated: Some(|x, y, by| {
            if by < 0.01 {
                y * by * 1.01
            } else {
                (x + by).exp() - y
            }
        }),
        allowance: |x, _| (exponential_allowance(x), 0.0),
    };

    /// By its name in the `math` dialect.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let new = |value, propagated, allowance| Self {
            value,
            propagated,
            allowance,
        };
        let monotone = |value, allowance| new(value, None, allowance);
        Some(match name {
            "exp" => Self::EXP,
            "exp2" => monotone(f64::exp2, |x, _| (exponential_allowance(x), 0.0)),
            "expm1" => monotone(f64::exp_m1, |x, _| (exponential_allowance(x.max(0.0)), 8.0)),
            "sinh" => monotone(f64::sinh, |x, _| (exponential_allowance(x), 8.0)),
            "cosh" => monotone(f64::cosh, |x, _| (exponential_allowance(x), 0.0)),
            "log" => monotone(f64::ln, |_, _| (8.0, 8.0)),
            "log2" => monotone(f64::log2, |_, _| (8.0, 8.0)),
            "log10" => monotone(f64::log10, |_, _| (8.0, 8.0)),
            "log1p" => monotone(f64::ln_1p, |_, _| (8.0, 8.0)),
            "sqrt" => monotone(f64::sqrt, |_, _| (6.0, 0.0)),
            "rsqrt" => monotone(|x| x.sqrt().recip(), |_, _| (6.0, 0.0)),
            "cbrt" => monotone(f64::cbrt, |_, _| (32.0, 0.0)),
            "erf" => new(libm::erf, Some(erf_propagated), |_, _| (8.0, 4.0)),
            "erfc" => new(libm::erfc, Some(erf_propagated), |_, _| (16.0, 8.0)),
            "tanh" => new(f64::tanh, Some(tanh_propagated), |_, _| (8.0, 8.0)),
            "sin" => new(
                f64::sin,
                Some(|_, _, by| by.min(2.0)),
                trigonometric_allowance,
            ),
            "cos" => new(
                f64::cos,
                Some(|_, _, by| by.min(2.0)),
                trigonometric_allowance,
            ),
            "tan" => new(f64::tan, Some(tan_propagated), |x, y| {
                (8.0, trigonometric_allowance(x, y).1 * 2.0 * (1.0 + y * y))
            }),
            "atan" => monotone(f64::atan, |_, _| (256.0, 256.0)),
            "asin" => monotone(f64::asin, |_, _| (8192.0, 8192.0)),
            "acos" => monotone(f64::acos, |_, _| (8192.0, 8192.0)),
            // Vulkan defines it as the logarithm of x + sqrt(x² + 1), which cancels below zero.
            "asinh" => monotone(f64::asinh, |x, _| (16.0, 16.0 * (1.0 + x.min(0.0).powi(2)))),
            "acosh" => monotone(f64::acosh, |_, y| (16.0, 16.0 + 2.0 / y.max(1e-4))),
            "atanh" => monotone(f64::atanh, |_, _| (16.0, 16.0)),
            _ => return None,
        })
    }
}

/// The argument is scaled before its power of two is taken, and that rounding grows with it.
fn exponential_allowance(x: f64) -> f64 {
    8.0 + 4.0 * x.abs().min(1000.0)
}

/// Reducing the argument to one period loses more the larger it is, but in `f32` the result must
/// stay within about 2 of the right one.
fn trigonometric_allowance(x: f64, _: f64) -> (f64, f64) {
    (
        2.0,
        (128.0 + 4.0 * x.abs()).min(4.0 / f64::from(f32::EPSILON)),
    )
}

/// The error times the steepest slope within it. A partial series, which is below the exponential
/// in the slope's divisor, keeps this an upper bound at little cost.
fn erf_propagated(x: f64, _: f64, by: f64) -> f64 {
    let t = (x.abs() - by).max(0.0).powi(2);
    let below_exp = 1.0 + t * (1.0 + t * (0.5 + t / 6.0));
    (by * FRAC_2_SQRT_PI / below_exp).min(2.0)
}

/// As for `erf`, with a partial series of `cosh`.
fn tanh_propagated(x: f64, _: f64, by: f64) -> f64 {
    let t = (x.abs() - by).max(0.0).powi(2);
    let below_cosh = 1.0 + t * (0.5 + t / 24.0);
    (by / (below_cosh * below_cosh)).min(2.0)
}

fn tan_propagated(_: f64, y: f64, by: f64) -> f64 {
    match y.abs().atan() + by {
        angle if angle < PI / 2.0 => (angle.tan() - y.abs()).max(by * (1.0 + y * y)),
        _ => f64::INFINITY,
    }
}

/// The largest distance of `others` from `value`. It is infinite if one is NaN.
fn farthest<const N: usize>(value: f64, others: [f64; N]) -> f64 {
    let distances = others.map(|other| (other - value).abs());
    match distances.iter().any(|distance| distance.is_nan()) {
        true => f64::INFINITY,
        false => distances.into_iter().fold(0.0, f64::max),
    }
}

/// `value` with the errors that `propagated` gives for the operands' worst and typical errors.
#[inline]
fn with_errors(value: f64, propagated: impl Fn(fn(Real) -> f64) -> f64) -> Real {
    Real {
        value,
        worst: propagated(|a| a.worst),
        variance: (propagated(Real::typical) / SIGMAS).powi(2),
    }
}

impl Arithmetic {
    #[inline]
    pub(crate) fn apply(&self, function: &Function, a: Real) -> Real {
        let (x, f) = (a.value, function.value);
        let y = f(x);
        if !y.is_finite() || !x.is_finite() {
            let is_same = |other: f64| other == y || (other.is_nan() && y.is_nan());
            let is_sure = is_same(f(x - a.worst)) && is_same(f(x + a.worst));
            return match not_finite(y, [a, a], false) {
                result if result.has_no_value() => result,
                _ if y.is_finite() => self.approximated(Real::exact(y), 4.0, 0.0),
                result if is_sure => result,
                _ => Real::UNKNOWN,
            };
        }
        let result = match function.propagated {
            _ if a.worst == 0.0 => Real::exact(y),
            Some(propagated) => with_errors(y, |error| propagated(x, y, error(a))),
            None => with_errors(y, |error| farthest(y, [f(x - error(a)), f(x + error(a))])),
        };
        let (relative, absolute) = (function.allowance)(x, y);
        self.approximated(result, relative, absolute)
    }

    #[inline]
    pub(crate) fn exp(&self, a: Real) -> Real {
        self.apply(&Function::EXP, a)
    }

    /// Targets take it as 2 to the power of `b` times the logarithm of `a`.
    pub(crate) fn pow(&self, a: Real, b: Real) -> Real {
        let logarithm = (a.value.abs().ln() / LN_2).abs();
        let relative = 16.0 + 8.0 * b.value.abs() * (1.0 + logarithm.min(1100.0));
        let mut result = self.apply_binary(f64::powf, a, b, relative, 0.0);
        if a.has_unsure_sign() && b.value - b.worst < 0.0 {
            result = Real::UNKNOWN;
        }
        result
    }

    /// The angle of the point (`x`, `y`). Targets may take a `y` of -0 for 0, which turns -π into
    /// π.
    pub(crate) fn atan2(&self, y: Real, x: Real) -> Real {
        let angle = self.apply_binary(f64::atan2, y, x, 256.0, 256.0);
        match y.value == 0.0 && angle.value < 0.0 {
            true => angle.or(angle.negated(), true),
            false => angle,
        }
    }

    /// The length of the vector (`a`, `b`).
    pub(crate) fn hypot(&self, a: Real, b: Real) -> Real {
        self.apply_binary(f64::hypot, a, b, 16.0, 0.0)
    }

    /// The remainder of `a` over `b`. GPUs take it from the rounded quotient, so next to a multiple
    /// of `b` it may be off by all of `b`.
    pub(crate) fn rem(&self, a: Real, b: Real) -> Real {
        let value = a.value % b.value;
        if !value.is_finite() || b.value.is_infinite() {
            return not_finite(value, [a, b], true).or(a.with_value(value), true);
        }
        let whole = self.div(a, b).stepped(f64::trunc);
        self.sub(a, self.mul(whole, b)).with_value(value)
    }

    /// A function whose extremes over a small box are at its corners.
    fn apply_binary(
        &self,
        f: fn(f64, f64) -> f64,
        a: Real,
        b: Real,
        relative: f64,
        absolute: f64,
    ) -> Real {
        let (x, y) = (a.value, b.value);
        let value = f(x, y);
        if !(value.is_finite() && x.is_finite() && y.is_finite()) {
            return match not_finite(value, [a, b], true) {
                result if result.value.is_finite() => self.approximated(result, 4.0, absolute),
                result => result,
            };
        }
        if a.worst + b.worst == 0.0 {
            return self.approximated(Real::exact(value), relative, absolute);
        }
        let result = with_errors(value, |error| {
            let (dx, dy) = (error(a), error(b));
            let corners = [(dx, dy), (dx, -dy), (-dx, dy), (-dx, -dy)];
            farthest(value, corners.map(|(dx, dy)| f(x + dx, y + dy)))
        });
        self.approximated(result, relative, absolute)
    }
}
