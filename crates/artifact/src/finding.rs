//! What went wrong in a file, and where.

use std::fmt;

/// The result of reading part of a file.
pub type Result<T> = std::result::Result<T, Error>;

/// A place in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// The file or folder as a whole.
    Whole,
    /// A byte offset from the start of the file.
    Offset(usize),
    /// A place in text.
    Text {
        /// Counted from 1.
        line: usize,
        /// In characters, counted from 1.
        column: usize,
    },
}

impl From<usize> for Location {
    fn from(offset: usize) -> Self {
        Self::Offset(offset)
    }
}

/// A reason why reading could not go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    /// Where the bad value is.
    pub location: Location,
    /// What is wrong. May quote the file, so printers escape it.
    pub message: String,
}

impl Error {
    /// An error at a byte offset or another [`Location`].
    pub fn at(location: impl Into<Location>, message: impl Into<String>) -> Self {
        Self {
            location: location.into(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_located(f, self.location, &self.message)
    }
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Unusual, or not understood.
    Warning,
    /// The file is damaged, invalid, or contradicts itself.
    Error,
}

impl Severity {
    /// `warning` or `error`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// Something in an artifact that its user should know about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The member of a bundle that `location` refers to.
    pub file: Option<String>,
    /// Where it is.
    pub location: Location,
    /// What it is. May quote the file, so printers escape it.
    pub message: String,
}

impl Finding {
    /// Damage or a contradiction.
    pub fn error(location: impl Into<Location>, message: impl Into<String>) -> Self {
        Error::at(location, message).into()
    }

    /// Something unusual or not understood.
    pub fn warning(location: impl Into<Location>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(location, message)
        }
    }

    /// The same finding, placed in a member of a bundle.
    pub(crate) fn in_file(self, file: impl Into<String>) -> Self {
        Self {
            file: Some(file.into()),
            ..self
        }
    }
}

impl From<Error> for Finding {
    fn from(Error { location, message }: Error) -> Self {
        Self {
            severity: Severity::Error,
            file: None,
            location,
            message,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{file}: ")?;
        }
        write_located(f, self.location, &self.message)
    }
}

fn write_located(f: &mut fmt::Formatter<'_>, location: Location, message: &str) -> fmt::Result {
    match location {
        Location::Whole => f.write_str(message),
        Location::Offset(offset) => write!(f, "at offset {offset:#x}: {message}"),
        Location::Text { line, column } => write!(f, "line {line}, column {column}: {message}"),
    }
}
