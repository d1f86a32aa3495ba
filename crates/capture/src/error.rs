//! What can be wrong with a capture, and where.

use std::fmt;

use crate::{PayloadType, RecordType};

/// Damage in a capture: its place, and the value that is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Located>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Located {
    offset: u64,
    record: Option<u64>,
    fault: Fault,
}

impl Error {
    #[cold]
    pub(crate) fn new(offset: usize, record: Option<u64>, fault: Fault) -> Self {
        Self(Box::new(Located {
            offset: offset as u64,
            record,
            fault,
        }))
    }

    /// The offset of the damaged record, or of the bad field of the file header.
    pub fn offset(&self) -> u64 {
        self.0.offset
    }

    /// The index of the damaged record, or `None` if the file header is damaged.
    pub fn record(&self) -> Option<u64> {
        self.0.record
    }

    /// What is wrong, without the place.
    pub fn reason(&self) -> impl fmt::Display {
        &self.0.fault
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at byte {}", self.0.offset)?;
        if let Some(record) = self.0.record {
            write!(f, ", record {record}")?;
        }
        write!(f, ": {}", self.0.fault)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    #[error("the file does not start with `IRRP`")]
    Magic,
    #[error("the {what} needs {needs} bytes and only {left} are left")]
    Cut {
        what: &'static str,
        needs: u64,
        left: usize,
    },
    #[error("the file ends here, though its header gives a length of {0} bytes")]
    EndsEarly(u64),
    #[error("its {field} is {found}, not {expected}")]
    Mismatch {
        field: &'static str,
        found: u64,
        expected: u64,
    },
    #[error("its {field} of {found} is impossible")]
    Impossible { field: &'static str, found: u64 },
    #[error("its type is {0} and it is not marked optional")]
    UnknownType(RecordType),
    #[error("its {0} payload {1}")]
    Payload(PayloadType, PayloadFault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PayloadFault {
    #[error("is too short for its fixed fields")]
    Short,
    #[error("gives `{list}` a length of {count}, more than the payload holds")]
    List { list: &'static str, count: u64 },
    #[error("has {0} bytes more than its fields account for")]
    Excess(usize),
    #[error("has a reserved field that is not zero")]
    Reserved,
    #[error("has an empty name")]
    EmptyName,
}
