//! A finding of the checks, as answers give it.

use std::fmt;

use halscope_analysis::{Code, Place, Severity};
use serde::{Serialize, Serializer};

/// One thing that is wrong with a capture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// Its kind.
    #[serde(serialize_with = "code_name")]
    pub code: Code,
    /// How much it matters.
    #[serde(serialize_with = "severity_name")]
    pub severity: Severity,
    /// Where it shows.
    #[serde(flatten)]
    pub place: Place,
    /// A sentence that says what is wrong. It may quote the file, so escape it.
    pub message: String,
    /// The other side, if two are involved.
    pub other: Option<OtherSide>,
}

/// The second place that a finding involves, such as the release before a use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OtherSide {
    /// Where it is.
    #[serde(flatten)]
    pub place: Place,
    /// What happened there.
    pub message: &'static str,
}

impl From<&halscope_analysis::Finding> for Finding {
    fn from(finding: &halscope_analysis::Finding) -> Self {
        Self {
            code: finding.code,
            severity: finding.code.severity(),
            place: finding.place,
            message: finding.message.clone(),
            other: (finding.other).map(|(place, message)| OtherSide { place, message }),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (code, place) = (self.code.name(), self.place);
        write!(f, "{code} at {place}: {}", self.message)
    }
}

fn code_name<S: Serializer>(code: &Code, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(code.name())
}

fn severity_name<S: Serializer>(severity: &Severity, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(severity.name())
}
