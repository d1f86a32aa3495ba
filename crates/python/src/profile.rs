//! Timing a capture, alone or against another.

use halscope_session::profile::{ProfileOptions, Turns};
use pyo3::prelude::*;

use crate::arguments::{SelectorArguments, invalid, positive};
use crate::capture::Capture;
use crate::job;
use crate::replay::Runnable;

fn turns(repeat: Option<i64>, warm: bool) -> PyResult<Turns> {
    let repeat = repeat.map(|it| positive("repeat", it)).transpose()?;
    Ok(Turns { repeat, warm })
}

/// The answer of `profile FILE`.
#[pyfunction]
pub(crate) fn profile(
    py: Python<'_>,
    capture: &Capture,
    selector: SelectorArguments,
    repeat: Option<i64>,
    warm: bool,
    peak_gflops: Option<f64>,
    peak_gbps: Option<f64>,
) -> PyResult<String> {
    for (argument, value) in [("peak_gflops", peak_gflops), ("peak_gbps", peak_gbps)] {
        if value.is_some_and(|value| !value.is_finite() || value <= 0.0) {
            return Err(invalid(argument, "expected a positive number"));
        }
    }
    let (turns, selector) = (turns(repeat, warm)?, selector.parse()?);
    let runnable = Runnable::of(capture);
    job::run(py, move |caller| {
        let replayer = runnable.prepare(caller)?;
        let options = ProfileOptions {
            selector: selector(replayer.session())?,
            turns,
            peak_gflops,
            peak_gbps,
            measure_peaks: true,
        };
        Ok(serde_json::to_string(&replayer.profile(&options)?)?)
    })
}

/// The answer of `profile A B`.
#[pyfunction]
pub(crate) fn profile_against(
    py: Python<'_>,
    a: &Capture,
    b: &Capture,
    repeat: Option<i64>,
    warm: bool,
) -> PyResult<String> {
    let (turns, sides) = (turns(repeat, warm)?, [a, b].map(Runnable::of));
    job::run(py, move |caller| {
        let [a, b] = [sides[0].prepare(caller)?, sides[1].prepare(caller)?];
        Ok(serde_json::to_string(&a.profile_against(&b, turns)?)?)
    })
}
