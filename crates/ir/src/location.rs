//! Where in the model an operation came from.

use std::fmt;

use crate::{Op, parse};

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// The path as the compiler was given it.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// From 1.
    pub column: u32,
}

/// All that an operation's `loc()` says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Nothing, or nothing that could be read.
    Unknown,
    /// A place, or the start of a range.
    File(Location),
    /// A front end's name for what is at the inner origin.
    Name(String, Box<Origin>),
    /// An operation of a function that was inlined.
    CallSite {
        /// The operation.
        callee: Box<Origin>,
        /// The call.
        caller: Box<Origin>,
    },
    /// Several operations that became one.
    Fused(Vec<Origin>),
}

impl Origin {
    /// The places of the operations themselves. A call stands in for an operation without one.
    pub fn locations(&self) -> Vec<&Location> {
        match self {
            Self::Unknown => Vec::new(),
            Self::File(location) => vec![location],
            Self::Name(_, inner) => inner.locations(),
            Self::CallSite { callee, caller } => match callee.locations() {
                none if none.is_empty() => caller.locations(),
                some => some,
            },
            Self::Fused(parts) => parts.iter().flat_map(Self::locations).collect(),
        }
    }

    /// The first of its [`locations`](Self::locations).
    pub fn location(&self) -> Option<&Location> {
        self.locations().first().copied()
    }

    /// The first name that a front end gave.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Unknown | Self::File(_) => None,
            Self::Name(name, _) => Some(name),
            Self::CallSite { callee, caller } => callee.name().or_else(|| caller.name()),
            Self::Fused(parts) => parts.iter().find_map(Self::name),
        }
    }
}

impl Op<'_> {
    /// Where it came from. This is parsed at each call.
    pub fn origin(self) -> Origin {
        parse::origin(self.module, &self.data().location)
    }

    /// The first place of its [`origin`](Self::origin).
    pub fn location(self) -> Option<Location> {
        self.origin().location().cloned()
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
