//! The verdict on one element.

use crate::number::{MARGIN, wrap, zip};
use crate::{Format, Int, Lanes, Real, Result, Scalar, Unchecked};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Exact,
    Rounding,
    /// The IR allows any value.
    Undefined,
    /// It is within a bound that is as large as the values are.
    Unbounded,
    /// The reference has no value for it.
    Unknown,
    Suspect,
    Wrong,
}

/// The grade of each lane.
pub(super) fn grades(scalar: Scalar, expected: &Lanes, actual: &Lanes) -> Result<Vec<Grade>> {
    Ok(match (expected, actual) {
        (Lanes::Int(expected), Lanes::Int(actual)) => {
            let bits = scalar.bits()?;
            let grades = zip(expected, actual, |expected, actual| {
                of_int(expected, actual.value, bits)
            });
            // Only IR whose types disagree asks for an integer that is wider than its place.
            let is_too_wide = |(expected, &grade): (&Int, &Grade)| {
                grade >= Grade::Suspect && wrap(expected.value, bits) != expected.value
            };
            if expected.iter().zip(&grades).any(is_too_wide) {
                return Err(Unchecked::Mismatch);
            }
            grades
        }
        (Lanes::Real(expected), Lanes::Real(actual)) => {
            of_reals(&scalar.format()?, expected, actual)
        }
        (Lanes::Complex(expected), Lanes::Complex(actual)) => {
            let parts = of_reals(
                &scalar.format()?,
                expected.as_flattened(),
                actual.as_flattened(),
            );
            parts
                .chunks(2)
                .map(|parts| parts[0].max(parts[1]))
                .collect()
        }
        _ => return Err(Unchecked::Mismatch),
    })
}

/// How far off one element is, and how far it may be.
#[derive(Default)]
pub(super) struct Error {
    /// A measure of its error that ranks the elements of one grade.
    pub(super) excess: f64,
    pub(super) bound: f64,
    pub(super) typical: f64,
}

pub(super) fn error(expected: &Lanes, actual: &Lanes, lane: usize) -> Error {
    let of_real = |expected: Real, actual: Real| {
        let error = (actual.value - expected.value).abs();
        let excess = match error {
            _ if actual.value == expected.value => 0.0,
            _ if actual.value.is_nan() && expected.value.is_nan() => 0.0,
            error if error.is_nan() => f64::INFINITY,
            error => error / expected.typical().max(f64::from(f32::MIN_POSITIVE)),
        };
        Error {
            excess,
            bound: expected.worst,
            typical: expected.typical(),
        }
    };
    match (expected, actual) {
        (Lanes::Real(expected), Lanes::Real(actual)) => of_real(expected[lane], actual[lane]),
        (Lanes::Complex(expected), Lanes::Complex(actual)) => {
            let [re, im] = [0, 1].map(|part| of_real(expected[lane][part], actual[lane][part]));
            if re.excess >= im.excess { re } else { im }
        }
        (Lanes::Int(expected), Lanes::Int(actual)) => {
            let Int {
                value,
                low,
                high,
                is_doubtful,
            } = expected[lane];
            let bound = value.abs_diff(low).max(value.abs_diff(high)) as f64;
            Error {
                excess: value.abs_diff(actual[lane].value) as f64,
                bound,
                typical: if is_doubtful { bound } else { 0.0 },
            }
        }
        _ => Error::default(),
    }
}

#[inline]
fn of_int(expected: Int, actual: i64, bits: u32) -> Grade {
    let is_any = expected.count() > u64::MAX >> (64 - bits) || expected.count() == u64::MAX;
    match expected {
        _ if expected.known() == Some(actual) => Grade::Exact,
        _ if expected.is_undefined() => Grade::Undefined,
        Int::UNKNOWN => Grade::Unknown,
        _ if expected.value == actual => Grade::Exact,
        _ if !(expected.low..=expected.high).contains(&actual) => Grade::Wrong,
        _ if !expected.is_doubtful => Grade::Suspect,
        _ if is_any && bits > 1 => Grade::Unbounded,
        _ => Grade::Rounding,
    }
}

fn of_reals(format: &Format, expected: &[Real], actual: &[Real]) -> Vec<Grade> {
    // A sum that cancels can have a bound beyond its own size, and still be well checked. So a
    // bound counts as useless only if it also exceeds the mean size of the elements around it.
    let sizes = expected
        .iter()
        .map(|a| a.value.abs())
        .filter(|size| size.is_finite());
    let mean_size =
        (sizes.sum::<f64>() / expected.len() as f64).max(4.0 * format.underflow_error());
    zip(expected, actual, |expected, actual| {
        of_real(format, expected, actual.value, mean_size)
    })
}

#[inline]
fn of_real(format: &Format, expected: Real, actual: f64, mean_size: f64) -> Grade {
    let (error, typical) = ((actual - expected.value).abs(), expected.typical());
    if actual == format.round(expected.value) {
        Grade::Exact
    } else if error <= typical * MARGIN && error.is_finite() {
        match typical > expected.value.abs().max(mean_size) {
            true => Grade::Unbounded,
            false => Grade::Rounding,
        }
    } else {
        beyond_typical(format, expected, actual)
    }
}

#[cold]
fn beyond_typical(format: &Format, expected: Real, actual: f64) -> Grade {
    let value = expected.value;
    let overflows = |error: f64| {
        let is_overflow = |sign: f64| match format.overflow_value() {
            overflow if overflow.is_nan() => actual.is_nan() || actual == sign * format.largest,
            overflow => actual == sign * overflow,
        };
        [1.0, -1.0]
            .into_iter()
            .any(|sign| is_overflow(sign) && sign * value + error >= format.overflow_threshold())
    };
    match () {
        _ if expected.is_undefined() => Grade::Undefined,
        _ if expected.has_no_value() => Grade::Unknown,
        _ if actual.is_nan() && format.round(value).is_nan() => Grade::Exact,
        _ if expected.typical().is_infinite() => Grade::Unbounded,
        _ if overflows(expected.typical()) => Grade::Rounding,
        _ if expected.worst.is_infinite() || overflows(expected.worst) => Grade::Suspect,
        _ if (actual - value).abs() <= expected.worst * MARGIN => Grade::Suspect,
        _ => Grade::Wrong,
    }
}
