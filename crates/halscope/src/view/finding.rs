//! A finding of `check`.

use std::fmt::{self, Display};

use halscope_analysis::{Code, Severity};
use halscope_session::Finding;
use halscope_session::advice;

use crate::term::Safe;
use crate::term::style::{DIM, ERROR, WARNING, paint};

/// A heading line, the message, and the other side if there is one.
pub(crate) fn finding_text(finding: &Finding) -> impl Display {
    fmt::from_fn(move |f| {
        let severity = finding.severity;
        let style = match severity {
            Severity::Warning => WARNING,
            Severity::Error => ERROR,
        };
        let title = format!("{}[{}]", severity.name(), finding.code.name());
        let (place, message) = (finding.place, Safe(&finding.message));
        write!(f, "{} {place}: {message}", paint(style, title))?;
        if matches!(finding.code, Code::MissingFile | Code::ChangedFile) {
            f.write_str(advice::FOR_MOVED_FILE)?;
        }
        finding.other.as_ref().map_or(Ok(()), |other| {
            let (place, role) = (other.place, other.message);
            write!(f, "\n    {}", paint(DIM, format_args!("{role} at {place}")))
        })
    })
}
