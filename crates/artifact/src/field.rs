//! Named byte ranges with values: what the annotated hex and the difference of two files read.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// How well a field's meaning is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Evidence {
    /// Specified by its maker, or checked against real files.
    #[default]
    Confirmed,
    /// Taken from public reverse engineering and not checked.
    Reported,
}

impl Evidence {
    /// `confirmed` or `reported`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::Reported => "reported",
        }
    }
}

/// What a field's bytes mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// Nothing of its own: the field only holds others, and claims no bytes.
    Group,
    /// Bytes that are not decoded further, such as code or weights.
    Bytes,
    /// A count or size.
    Number(u64),
    /// An address, offset or set of bits.
    Hex(u64),
    /// A code and what it stands for.
    Named(u64, Cow<'static, str>),
    /// Text from the file, or a description. Printers escape it.
    Text(String),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group | Self::Bytes => Ok(()),
            Self::Number(number) => write!(f, "{number}"),
            Self::Hex(number) => write!(f, "{number:#x}"),
            Self::Named(code @ ..=0xff, name) => write!(f, "{name} ({code})"),
            Self::Named(code, name) => write!(f, "{name} ({code:#x})"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

/// A named range of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name within its parent. Two files are compared by these names, so a name should say
    /// what the field is (`port x`), not where it lies.
    pub name: Cow<'static, str>,
    /// Its bytes. A group spans its children, which need not be adjacent.
    pub range: Range<usize>,
    /// What the bytes mean.
    pub value: Value,
    /// How well that is known.
    pub evidence: Evidence,
    /// The fields of a group.
    pub children: Vec<Field>,
}
