//! A trace, which works a little ahead of the loop that takes its dispatches.

use std::ops::Range;
use std::sync::{Mutex, OnceLock, PoisonError};

use halscope_analysis::{Indices, Selector};
use halscope_replay::Special;
use halscope_session::{self as session, Replayer, TraceOptions, TracedDispatch};
use pyo3::prelude::*;

use crate::arguments::{SelectorArguments, invalid};
use crate::capture::Capture;
use crate::elements::Elements;
use crate::error::Result;
use crate::job::{self, Caller, Feed};
use crate::replay::Runnable;

/// The trace does not work further ahead of a dispatch whose tensors have more bytes than this.
const MAX_QUEUED_BYTES: usize = 1 << 20;

/// A dispatch's JSON, and the elements of its reads and of its writes.
type Item = (String, Vec<Elements>, Vec<Elements>);

/// Nothing runs until the first item is asked for. Dropping it ends the runner.
#[pyclass(frozen, module = "halscope._native")]
pub(crate) struct Trace {
    /// How many dispatches are chosen.
    #[pyo3(get)]
    chosen: usize,
    unstarted: Mutex<Option<Work>>,
    feed: OnceLock<Feed<Item>>,
}

struct Work {
    trace: session::Trace,
    replayer: Replayer,
}

#[pymethods]
impl Trace {
    /// `within` is a range of steps, for a replay that takes up a part of an earlier trace.
    #[new]
    fn new(
        py: Python<'_>,
        capture: &Capture,
        selector: SelectorArguments,
        reads: bool,
        stop_at: Vec<String>,
        within: Option<(u64, u64)>,
    ) -> PyResult<Self> {
        let sought = |name: &String| match name.to_lowercase().as_str() {
            "nan" => Ok(Special::Nan),
            "inf" => Ok(Special::Inf),
            "+inf" => Ok(Special::PositiveInf),
            _ => Err(invalid("stop_at", "expected 'nan', 'inf' or '+inf'")),
        };
        let stop_at: Vec<_> = stop_at.iter().map(sought).collect::<PyResult<_>>()?;
        let (runnable, select) = (Runnable::of(capture), selector.parse()?);
        job::run(py, move |caller| {
            let replayer = runnable.prepare(caller)?;
            if reads {
                replayer.ensure_operands_known()?;
            }
            let mut options = TraceOptions {
                selector: select(replayer.session())?,
                given: None,
                reads,
                stop_at,
            };
            if let Some((start, end)) = within {
                narrow(&mut options.selector, start..end);
            }
            let trace = replayer.trace(&options);
            let chosen = trace.remaining();
            if within.is_none() {
                replayer.ensure_chosen(chosen, &options.selector)?;
            }
            let work = Work { trace, replayer };
            Ok(Self {
                chosen,
                unstarted: Some(work).into(),
                feed: OnceLock::new(),
            })
        })
    }

    fn next(&self, py: Python<'_>) -> PyResult<Option<Item>> {
        let unstarted = (self
            .unstarted
            .lock()
            .unwrap_or_else(PoisonError::into_inner))
        .take();
        if let Some(work) = unstarted {
            let _ = self.feed.set(Feed::start(|caller| work.run(caller))?);
        }
        self.feed.get().map_or(Ok(None), |feed| feed.next(py))
    }
}

fn narrow(selector: &mut Selector, within: Range<u64>) {
    if selector.steps.is_empty() {
        selector.steps.push(Indices(within.clone()));
    }
    for Indices(steps) in &mut selector.steps {
        *steps = steps.start.max(within.start)..steps.end.min(within.end);
    }
}

impl Work {
    fn run(mut self, caller: &Caller<Item>) -> Result<()> {
        for traced in &mut self.trace {
            let traced = traced.map_err(|error| self.replayer.error(error))?;

            let item = item(&traced)?;
            let tensors = item.1.iter().chain(&item.2);
            match tensors.map(|it| it.values.len()).sum::<usize>() {
                ..=MAX_QUEUED_BYTES => caller.give(item),
                _ => caller.give_and_wait(item),
            }
        }
        self.trace
            .guesses()
            .warnings()
            .for_each(|it| caller.warn(it));
        Ok(())
    }
}

fn item(traced: &TracedDispatch) -> Result<Item> {
    let reads = traced.reads.iter().flatten().map(|read| Elements {
        values: read.tensor.values.clone(),
        ty: read.tensor.ty.clone(),
    });
    let writes = traced.writes.iter().map(|write| {
        let (values, ty) = write.tensor.elements();
        Elements { values, ty }
    });
    let json = serde_json::to_string(traced)?;
    Ok((json, reads.collect(), writes.collect()))
}
