//! The questions that run a capture and have one answer.

use std::path::PathBuf;

use halscope_session::{
    DispatchChoice, Hazards, ReplayOptions, Replayer, RunError, RunOptions, Sample, Session,
    Verdict, VerifyOptions,
};
use pyo3::prelude::*;

use crate::arguments::{SelectorArguments, invalid, positive, with_runner};
use crate::capture::Capture;
use crate::elements::Elements;
use crate::error::{Failure, Result};
use crate::job::{self, Caller};

/// What a job needs to run a capture.
pub(crate) struct Runnable {
    session: Session,
    pub(crate) options: ReplayOptions,
}

impl Runnable {
    pub(crate) fn of(capture: &Capture) -> Self {
        Self {
            session: capture.session.clone(),
            options: with_runner(&capture.options),
        }
    }

    /// Checks the capture and its files as they are now, and warns of what is wrong with them.
    pub(crate) fn prepare<T>(&self, caller: &Caller<T>) -> Result<Replayer> {
        let replayer = self.session.replay(&self.options)?;
        replayer.caveats().iter().for_each(|it| caller.warn(it));
        replayer.warnings()?.iter().for_each(|it| caller.warn(it));
        Ok(replayer)
    }
}

/// The answer of `run`, and the elements of each result.
#[pyfunction]
pub(crate) fn run(py: Python<'_>, capture: &Capture) -> PyResult<(String, Vec<Elements>)> {
    let runnable = Runnable::of(capture);
    job::run(py, move |caller| {
        let replayer = runnable.prepare(caller)?;
        let options = RunOptions {
            keep_values: true,
            ..RunOptions::default()
        };
        let mut run = replayer.run(&options).map_err(|error| match error {
            RunError::Session(error) => error.into(),
            error => Failure::new(error),
        })?;
        if let Some(error) = run.error.take() {
            return Err(replayer.error(error).into());
        }
        let json = serde_json::to_string(&run)?;
        let elements = run.results.into_iter().filter_map(|result| {
            let (values, ty) = (result.values?, result.ty);
            Some(Elements { values, ty })
        });
        Ok((json, elements.collect()))
    })
}

/// The answer of `verify`.
#[pyfunction]
pub(crate) fn verify(
    py: Python<'_>,
    capture: &Capture,
    selector: SelectorArguments,
    deny: Vec<String>,
    narrow: Option<&str>,
    sample: Option<i64>,
) -> PyResult<String> {
    let denied = |name: &String| match name.as_str() {
        "suspect" => Ok(Verdict::Suspect),
        "unchecked" => Ok(Verdict::Unchecked),
        _ => Err(invalid("deny", "expected 'suspect' or 'unchecked'")),
    };
    let sample_of = |count: i64| {
        PyResult::Ok(Sample {
            count: positive("sample", count)?.get(),
            seed: 0,
        })
    };
    let mut options = VerifyOptions {
        deny: deny.iter().map(denied).collect::<PyResult<_>>()?,
        narrow: (narrow.map(Hazards::parse_narrow).transpose())
            .map_err(|why| invalid("narrow", why))?,
        sample: sample.map(sample_of).transpose()?,
        ..VerifyOptions::default()
    };
    let (runnable, select) = (Runnable::of(capture), selector.parse()?);
    job::run(py, move |caller| {
        let replayer = runnable.prepare(caller)?;
        options.selector = select(replayer.session())?;
        let mut answer = replayer.verify(&options)?;

        if let Some(error) = answer.error.take() {
            let failure = Failure::from(replayer.error(error));
            if !answer.may_explain_failure() {
                return Err(failure);
            }
            caller.warn(failure);
        }
        Ok(serde_json::to_string(&answer)?)
    })
}

/// Writes a capture of one dispatch.
#[pyfunction]
pub(crate) fn isolate(
    py: Python<'_>,
    capture: &Capture,
    dispatch: u64,
    out: PathBuf,
    force: bool,
) -> PyResult<()> {
    let runnable = Runnable::of(capture);
    job::run(py, move |caller| {
        let replayer = runnable.prepare(caller)?;
        let dispatch = replayer.dispatch(DispatchChoice::Index(dispatch))?;
        let mut output = (replayer.session()).create_capture(&out, force, &replayer.inputs())?;
        let isolated = replayer.isolate(&dispatch, &mut output);
        let reproducer = isolated.map_err(|error| replayer.error(error))?;
        output.commit()?;
        reproducer.warning().inspect(|it| caller.warn(it));
        Ok(())
    })
}
