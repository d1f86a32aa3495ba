//! The terminal: results on stdout, messages and progress on stderr.

mod out;
pub(crate) mod progress;
pub(crate) mod style;
mod table;
mod text;

use std::fmt::Display;
use std::io::Write;

pub(crate) use halscope_session::{Count, Float, Size, plural};
pub(crate) use out::Out;
pub(crate) use table::{Cell, Section, columns};
pub(crate) use text::{Safe, parse_size};

/// Tells the user something that is no fault.
pub(crate) fn note(message: impl Display) {
    say(style::NOTE, "note", &message);
}

/// Tells the user of a fault that does not stop the job.
pub(crate) fn warn(message: impl Display) {
    say(style::WARNING, "warning", &message);
}

/// Tells the user why a job, or a part of one, could not be done.
pub(crate) fn error(message: impl Display) {
    say(style::ERROR, "error", &message);
}

/// Passes on all that another program printed, line for line.
pub(crate) fn pass_on(log: &str) {
    let escape = |line: &str| format!("{}\n", Safe(line.replace('\t', " ")));
    let _ = anstream::stderr().write_all(String::from_iter(log.lines().map(escape)).as_bytes());
}

/// Messages quote files, so the whole of each is escaped here.
fn say(style: anstyle::Style, label: &str, message: &dyn Display) {
    let line = format!("{style}{label}:{style:#} {}\n", Safe(message));
    // There is nowhere left to report a failure to write to stderr.
    let _ = anstream::stderr().write_all(line.as_bytes());
}
