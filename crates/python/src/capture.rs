//! An open capture, and the questions that do not run it.

use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use halscope_analysis::{Indices, Selector};
use halscope_report::page;
use halscope_session::{
    CheckOptions, Damage, Error, OpenOptions, ReplayOptions, Session, Steps, StepsOptions,
};
use pyo3::prelude::*;

use crate::arguments::RunnerArguments;
use crate::job::{self, Caller};
use crate::tools::tools;

/// A session, and how to run it.
#[pyclass(frozen, module = "halscope._native")]
pub(crate) struct Capture {
    pub(crate) session: Session,
    pub(crate) options: ReplayOptions,
}

#[pymethods]
impl Capture {
    #[new]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        ir: Option<PathBuf>,
        max_decompressed: Option<u64>,
        runner: RunnerArguments,
    ) -> PyResult<Self> {
        let options = runner.parse()?;
        let opening = OpenOptions {
            max_decompressed: max_decompressed.unwrap_or(OpenOptions::default().max_decompressed),
            on_progress: Some(Arc::new(|_| job::checkpoint())),
            ir,
            tools: tools(),
        };
        job::run(py, move |caller| {
            let session = Session::open(path, &opening)?;
            session.capture()?;
            session.ir()?;
            session.ir_warning().inspect(|it| caller.warn(it));
            Ok(Self { session, options })
        })
    }

    #[getter]
    fn has_ir(&self) -> bool {
        matches!(self.session.ir(), Ok(Some(_)))
    }

    fn dispatch_count(&self, py: Python<'_>) -> PyResult<u64> {
        let session = self.session.clone();
        job::run(py, move |caller| {
            let none = dispatches_from(u64::MAX);
            let summary = session.for_each_step(&none, |_| Ok::<_, Error>(()))?;
            warn_of_damage(caller, &session, &summary.damage);
            Ok(summary.dispatches)
        })
    }

    fn dispatches(&self, start: u64) -> crate::error::Result<Cursor> {
        let steps = self.session.steps(&dispatches_from(start))?;
        Ok(Cursor {
            session: self.session.clone(),
            steps: Arc::new(steps.into()),
        })
    }

    fn check(&self, py: Python<'_>) -> PyResult<String> {
        let session = self.session.clone();
        job::run(py, move |_| {
            let check = session.check(&CheckOptions::default())?;
            Ok(serde_json::to_string(&check)?)
        })
    }

    fn report(&self, py: Python<'_>) -> PyResult<String> {
        let session = self.session.clone();
        job::run(py, move |_| {
            let options = page::Options {
                selector: &Selector::default(),
                measures: &page::Measures::default(),
            };
            let mut html = Vec::new();
            page::write(&session, options, &mut html)?;
            Ok(String::from_utf8_lossy(&html).into_owned())
        })
    }

    fn save(&self, py: Python<'_>, out: PathBuf, force: bool) -> PyResult<()> {
        let session = self.session.clone();
        job::run(py, move |_| {
            let mut output = session.create_capture(&out, force, &[])?;
            (session.input().streaming(&mut output)).write_all(session.input())?;
            output.commit()?;
            Ok(())
        })
    }
}

fn dispatches_from(start: u64) -> StepsOptions {
    let mut options = StepsOptions::default();
    options.selector.dispatches.push(Indices(start..u64::MAX));
    options
}

pub(crate) fn warn_of_damage<T>(caller: &Caller<T>, session: &Session, damage: &[Damage]) {
    for damage in damage {
        caller.warn(format_args!("{}: {damage}", session.name()));
    }
}

/// A place among a capture's dispatches, from which they are read in order.
#[pyclass(frozen, module = "halscope._native")]
pub(crate) struct Cursor {
    session: Session,
    steps: Arc<Mutex<Steps>>,
}

#[pymethods]
impl Cursor {
    /// The next `count` dispatches, or all that are left.
    fn take(&self, py: Python<'_>, count: usize) -> PyResult<Vec<String>> {
        let (session, steps) = (self.session.clone(), self.steps.clone());
        job::run(py, move |caller| {
            let mut steps = steps.lock().unwrap_or_else(PoisonError::into_inner);
            let taken = steps.by_ref().take(count);
            let taken: Result<_, _> = taken.map(|step| serde_json::to_string(&step)).collect();
            if let Some(summary) = steps.summary() {
                warn_of_damage(caller, &session, &summary.damage);
            }
            Ok(taken?)
        })
    }
}
