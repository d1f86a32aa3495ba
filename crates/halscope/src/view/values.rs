//! Tensors, their statistics and their differences.

use std::fmt::{self, Display};

use halscope_tensor::{DType, DifferenceSummary, Number, Stats, WorstElement};

use super::{complex_text, element_text, percent};
use crate::term::style::{ERROR, WARNING, paint};
use crate::term::{Count, Float};

/// `min -1.5  max 2  mean 0.25  NaN 0  inf 0  zero 3`. Integers have no NaN or infinity to count.
pub(crate) fn stats_text(stats: Stats, dtype: DType) -> impl Display {
    fmt::from_fn(move |f| {
        if let (Some(min), Some(max), Some(mean)) = (stats.min(), stats.max(), stats.mean()) {
            let [min, max, mean] = [min, max, mean].map(Float);
            if dtype.is_complex() {
                f.write_str("magnitude ")?;
            }
            write!(f, "min {min}  max {max}  mean {mean}  ")?;
        }
        for (name, count, style) in [("NaN", stats.nan, ERROR), ("inf", stats.inf, WARNING)] {
            match count {
                _ if !dtype.is_float() => {}
                0 => write!(f, "{name} 0  ")?,
                _ => write!(f, "{}  ", paint(style, format!("{name} {}", Count(count))))?,
            }
        }
        write!(f, "zero {}", Count(stats.zero))
    })
}

/// `3 of 64 elements differ (4.7%); the worst, at [5, 0], is 2 where the reference has 1`.
pub(crate) fn summary_text(difference: &DifferenceSummary) -> String {
    let (differing, count) = (Count(difference.differing), Count(difference.count));
    let Some(worst) = &difference.worst else {
        return format!("all {count} elements are equal");
    };
    if difference.agrees() {
        let error = Float(difference.max_error.0);
        return format!("all {count} elements agree; the greatest error is {error}");
    }
    let (share, worst) = (
        percent(difference.share),
        worst_text(worst, difference.dtype),
    );
    format!("{differing} of {count} elements differ ({share}); {worst}")
}

/// `the worst, at [3, 7], is 0.5 where the reference has 0.25`.
pub(crate) fn worst_text(worst: &WorstElement, dtype: DType) -> String {
    let exact = |Number(value)| element_text(value, dtype);
    let element = |real, imaginary: Option<Number>| match imaginary {
        Some(imaginary) => complex_text(&exact(real), &exact(imaginary)),
        None => exact(real),
    };
    format!(
        "the worst, at {:?}, is {} where the reference has {}",
        worst.index,
        element(worst.value, worst.value_imag),
        element(worst.reference, worst.reference_imag),
    )
}

/// How far values may be apart.
#[derive(clap::Args, Clone, Copy)]
#[command(about = None, long_about = None)]
pub(crate) struct ToleranceFlags {
    /// The absolute tolerance [default: 1e-4; 1e-2 for floats of 16 bits or fewer; 0 for integers]
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    atol: Option<f64>,
    /// The tolerance relative to the reference's value, which adds to that [default: the same]
    #[arg(long, value_name = "X", value_parser = parse_tolerance)]
    rtol: Option<f64>,
}

pub(crate) fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|x: &f64| x.is_finite() && *x >= 0.0);
    number.ok_or("expected a number that is not negative, such as 1e-5")
}

impl From<ToleranceFlags> for halscope_replay::Tolerance {
    fn from(ToleranceFlags { atol, rtol }: ToleranceFlags) -> Self {
        Self { atol, rtol }
    }
}
