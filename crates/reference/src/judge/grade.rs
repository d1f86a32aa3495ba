//! The verdict on one element.

use crate::{Format, Int, Lanes, Real, Result, Scalar, Unchecked};

/// Room for what the bounds leave out: products of errors, and rounding twice.
const SLACK: f64 = 1.01;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Grade {
    Exact,
    Rounding,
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
    use crate::number::zip;
    Ok(match (expected, actual) {
        (Lanes::Int(expected), Lanes::Int(actual)) => {
            let bits = scalar.bits()?;
            zip(expected, actual, |expected, actual| {
                of_int(expected, actual.value, bits)
            })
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

/// How far off a lane is, for ranking those of one grade, and its worst and typical error.
pub(super) fn excess(expected: &Lanes, actual: &Lanes, lane: usize) -> [f64; 3] {
    let of_real = |expected: Real, actual: Real| {
        let error = (actual.value - expected.value).abs();
        let excess = match error {
            _ if actual.value == expected.value => 0.0,
            error if error.is_nan() => {
                if expected.value.is_nan() && actual.value.is_nan() {
                    0.0
                } else {
                    f64::INFINITY
                }
            }
            error => error / expected.typical().max(f64::from(f32::MIN_POSITIVE)),
        };
        [excess, expected.worst, expected.typical()]
    };
    match (expected, actual) {
        (Lanes::Real(expected), Lanes::Real(actual)) => of_real(expected[lane], actual[lane]),
        (Lanes::Complex(expected), Lanes::Complex(actual)) => {
            let [re, im] = [0, 1].map(|part| of_real(expected[lane][part], actual[lane][part]));
            if re[0] >= im[0] { re } else { im }
        }
        (Lanes::Int(expected), Lanes::Int(actual)) => {
            let Int {
                value,
                low,
                high,
                is_doubtful,
            } = expected[lane];
            let bound = value.abs_diff(low).max(value.abs_diff(high)) as f64;
            [
                value.abs_diff(actual[lane].value) as f64,
                bound,
                if is_doubtful { bound } else { 0.0 },
            ]
        }
        _ => [0.0; 3],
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
    // A sum that cancels has an error beyond its own size, but not beyond that of its neighbours.
    let sizes = expected
        .iter()
        .map(|a| a.value.abs())
        .filter(|size| size.is_finite());
    let usual = (sizes.sum::<f64>() / expected.len() as f64).max(4.0 * format.underflow());
    crate::number::zip(expected, actual, |expected, actual| {
        of_real(format, expected, actual.value, usual)
    })
}

#[inline]
fn of_real(format: &Format, expected: Real, actual: f64, usual: f64) -> Grade {
    let (error, typical) = ((actual - expected.value).abs(), expected.typical());
    if actual == format.round(expected.value) {
        Grade::Exact
    } else if error <= typical * SLACK && error.is_finite() {
        match typical > expected.value.abs().max(usual) {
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
        let is_overflow = |sign: f64| match format.overflow() {
            overflow if overflow.is_nan() => actual.is_nan() || actual == sign * format.largest,
            overflow => actual == sign * overflow,
        };
        [1.0, -1.0]
            .into_iter()
            .any(|sign| is_overflow(sign) && sign * value + error >= format.limit())
    };
    match () {
        _ if expected.is_undefined() => Grade::Undefined,
        _ if expected.has_no_value() => Grade::Unknown,
        _ if actual.is_nan() && format.round(value).is_nan() => Grade::Exact,
        _ if expected.typical().is_infinite() => Grade::Unbounded,
        _ if overflows(expected.typical()) => Grade::Rounding,
        _ if expected.worst.is_infinite() || overflows(expected.worst) => Grade::Suspect,
        _ if (actual - value).abs() <= expected.worst * SLACK => Grade::Suspect,
        _ => Grade::Wrong,
    }
}
