//! A finding of `check`.

use std::fmt::{self, Display};

use halscope_analysis::{Finding, Severity};
use serde::Serialize;

use crate::term::Safe;
use crate::term::style::{DIM, ERROR, WARNING, paint};

/// A heading line, the message, and the other side if there is one.
pub(crate) fn finding_text(finding: &Finding) -> impl Display {
    fmt::from_fn(move |f| {
        let severity = finding.code.severity();
        let style = match severity {
            Severity::Warning => WARNING,
            Severity::Error => ERROR,
        };
        let title = format!("{}[{}]", severity.name(), finding.code.name());
        let (place, message) = (finding.place, Safe(&finding.message));
        write!(f, "{} {place}: {message}", paint(style, title))?;
        finding.other.map_or(Ok(()), |(place, role)| {
            write!(f, "\n    {}", paint(DIM, format_args!("{role} at {place}")))
        })
    })
}

#[derive(Serialize)]
pub(crate) struct FindingJson<'a> {
    code: &'static str,
    severity: &'static str,
    record: u64,
    step: Option<u64>,
    message: &'a str,
    other: Option<OtherJson>,
}

#[derive(Serialize)]
struct OtherJson {
    record: u64,
    step: Option<u64>,
    message: &'static str,
}

impl<'a> From<&'a Finding> for FindingJson<'a> {
    fn from(finding: &'a Finding) -> Self {
        Self {
            code: finding.code.name(),
            severity: finding.code.severity().name(),
            record: finding.place.record,
            step: finding.place.step,
            message: &finding.message,
            other: finding.other.map(|(place, message)| OtherJson {
                record: place.record,
                step: place.step,
                message,
            }),
        }
    }
}
