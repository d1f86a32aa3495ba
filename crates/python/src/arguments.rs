//! Python's arguments as the library's options. The package passes each group as a `dict`.

use std::ffi::OsString;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use halscope_analysis::Selector;
use halscope_session::{Remap, ReplayOptions, Session};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::tools::tools;

/// Refuses the value of an argument.
pub(crate) fn invalid(argument: &str, why: impl Display) -> PyErr {
    PyValueError::new_err(format!("invalid value for {argument}: {why}"))
}

/// A count that must be at least 1.
pub(crate) fn positive(argument: &str, count: i64) -> PyResult<NonZeroUsize> {
    (usize::try_from(count).ok().and_then(NonZeroUsize::new))
        .ok_or_else(|| invalid(argument, "expected a positive number"))
}

fn parse_each<T: FromStr<Err: Display>>(argument: &str, texts: &[String]) -> PyResult<Vec<T>> {
    let parse = |text: &String| {
        (text.parse()).map_err(|why| invalid(argument, format_args!("{text:?}: {why}")))
    };
    texts.iter().map(parse).collect()
}

/// The selector, spelt as its flags are.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct SelectorArguments {
    step: Vec<String>,
    dispatch: Vec<String>,
    kernel: Vec<String>,
    scope: Vec<String>,
    upstream_of: Vec<String>,
    downstream_of: Vec<String>,
}

impl SelectorArguments {
    /// Checks the spelling now. What it returns follows the data flow, which takes a pass.
    pub(crate) fn parse(
        self,
    ) -> PyResult<impl FnOnce(&Session) -> halscope_session::Result<Selector>> {
        let upstream = parse_each("upstream_of", &self.upstream_of)?;
        let downstream = parse_each("downstream_of", &self.downstream_of)?;
        let selector = Selector {
            steps: parse_each("step", &self.step)?,
            dispatches: parse_each("dispatch", &self.dispatch)?,
            kernels: parse_each("kernel", &self.kernel)?,
            scopes: self.scope,
            among: None,
        };
        Ok(move |session: &Session| {
            let among = session.related_steps(&upstream, &downstream)?;
            Ok(Selector { among, ..selector })
        })
    }
}

/// How a capture is run.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct RunnerArguments {
    device: Vec<String>,
    timeout: Option<f64>,
    scratch_limit: Option<u64>,
    remap: Vec<OsString>,
}

impl RunnerArguments {
    pub(crate) fn parse(self) -> PyResult<ReplayOptions> {
        let duration = |seconds| {
            (Duration::try_from_secs_f64(seconds).ok())
                .filter(|duration| !duration.is_zero())
                .ok_or_else(|| invalid("timeout", "expected a positive number of seconds"))
        };
        let remap = |text| Remap::parse(text).map_err(|why| invalid("remap", why));
        let defaults = ReplayOptions::default();
        Ok(ReplayOptions {
            devices: self.device,
            timeout: self.timeout.map(duration).transpose()?,
            scratch_limit: self.scratch_limit.unwrap_or(defaults.scratch_limit),
            remaps: self.remap.into_iter().map(remap).collect::<PyResult<_>>()?,
            ..defaults
        })
    }
}

/// The options, with the runner that the environment names now.
pub(crate) fn with_runner(options: &ReplayOptions) -> ReplayOptions {
    ReplayOptions {
        runner: tools().runner,
        ..options.clone()
    }
}
