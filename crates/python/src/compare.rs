//! Comparing a capture with another, or with a framework's tensors.

use std::path::PathBuf;

use halscope_session::advice::NOTHING_COMPARED;
use halscope_session::compare::{CompareOptions, Verdict};
use halscope_session::layers::Reference;
use halscope_tensor::Tolerance;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::invalid;
use crate::capture::Capture;
use crate::elements::array_type;
use crate::error::{Failure, Result};
use crate::job::{self, Caller};
use crate::replay::Runnable;
use crate::tools::tools;

fn options(atol: Option<f64>, rtol: Option<f64>) -> PyResult<CompareOptions> {
    for (argument, value) in [("atol", atol), ("rtol", rtol)] {
        if value.is_some_and(|value| !value.is_finite() || value < 0.0) {
            return Err(invalid(argument, "expected a number that is not negative"));
        }
    }
    Ok(CompareOptions {
        tolerance: Tolerance { atol, rtol },
        ..CompareOptions::default()
    })
}

/// The answer of `compare A B`.
#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    a: &Capture,
    b: &Capture,
    atol: Option<f64>,
    rtol: Option<f64>,
) -> PyResult<String> {
    let options = options(atol, rtol)?;
    let mut sides = [a, b].map(Runnable::of);
    for side in &mut sides {
        side.options.scratch_limit /= 2;
    }
    job::run(py, move |caller| {
        let sides = [sides[0].prepare(caller)?, sides[1].prepare(caller)?];
        let found = sides[0].compare(&sides[1], &options)?;
        if let Some(death) = &found.failure {
            let error = sides[death.side as usize].error(death.failure.clone().into());
            report_death(caller, error.into(), found.verdict)?;
        }
        if found.verdict == Verdict::NothingCompared {
            return Err(Failure::new(NOTHING_COMPARED));
        }
        Ok(serde_json::to_string(&found)?)
    })
}

/// The answer of `compare A --reference`, given a path or each array's name, type, shape and bytes.
#[pyfunction]
pub(crate) fn compare_reference(
    py: Python<'_>,
    capture: &Capture,
    reference: &Bound<'_, PyAny>,
    atol: Option<f64>,
    rtol: Option<f64>,
) -> PyResult<String> {
    let (options, runnable, tools) = (options(atol, rtol)?, Runnable::of(capture), tools());
    let (mut path, mut arrays) = (None, Vec::new());
    if reference.is_instance_of::<PyString>() {
        path = Some(reference.extract::<PathBuf>()?);
    } else {
        for array in reference.try_iter()? {
            let (name, dtype, shape, bytes): (String, String, _, Bound<'_, PyBytes>) =
                array?.extract()?;
            let ty = array_type(&format!("reference[{name:?}]"), &dtype, shape)?;
            arrays.push((name, ty, bytes.as_bytes().to_vec()));
        }
    }
    job::run(py, move |caller| {
        let reference = match path {
            Some(path) => Reference::open(&path, &tools)?,
            None => Reference::from_arrays(arrays)?,
        };
        let replayer = runnable.prepare(caller)?;
        let found = replayer.compare_reference(&reference, &options)?;
        if let Some(death) = found.death.clone() {
            report_death(caller, replayer.error(death.into()).into(), found.verdict)?;
        }
        if found.verdict == Verdict::NothingCompared {
            let doubts = found.doubts.join("\n");
            return Err(Failure::new(found.summary()).with_log(&doubts));
        }
        Ok(serde_json::to_string(&found)?)
    })
}

/// A difference that came before a runner's death is still the answer.
fn report_death(caller: &Caller<String>, death: Failure, verdict: Verdict) -> Result<()> {
    if verdict != Verdict::Differs {
        return Err(death);
    }
    caller.warn(death);
    Ok(())
}
