//! Errors as exceptions, and warnings as Python's, both in the command line's words.

use std::fmt::{self, Display};
use std::io;

use halscope_session::Error;
use halscope_session::advice::describe;
use pyo3::prelude::*;

/// The module that defines the exceptions and the warning.
const ERRORS: &str = "halscope._errors";

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a call failed. It can be made without the interpreter, and `?` raises it.
#[derive(Debug)]
pub(crate) struct Failure {
    /// The exception's name in [`ERRORS`].
    class: &'static str,
    message: String,
    /// All that one of IREE's programs printed.
    log: String,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            class: "Error",
            message: message.to_string(),
            log: String::new(),
        }
    }

    pub(crate) fn with_log(self, log: &str) -> Self {
        let log = log.to_owned();
        Self { log, ..self }
    }
}

/// For a failure that is only worth a warning.
impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.message, self.log)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let class = match &error {
            Error::Open { source, .. } if source.kind() == io::ErrorKind::NotFound => "NoSuchFile",
            Error::OutputExists(_) => "OutputExists",
            _ => "Error",
        };
        Self {
            class,
            message: describe(&error),
            log: error.log().to_owned(),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Error::from(error).into()
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| {
            let arguments = (failure.class, failure.message, failure.log);
            let made = (py.import(ERRORS)).and_then(|it| it.call_method1("exception", arguments));
            made.map_or_else(|error| error, Self::from_value)
        })
    }
}

/// Gives a warning at the user's line. It fails if warnings are set to be errors.
pub(crate) fn warn(py: Python<'_>, message: &str) -> PyResult<()> {
    py.import(ERRORS)?.call_method1("warn", (message,))?;
    Ok(())
}
