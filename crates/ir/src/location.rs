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

impl Op<'_> {
    /// Where it came from: the first place in its `loc()`, which is parsed at each call. Of an
    /// operation that was inlined, that is its own place, or else that of the call.
    pub fn location(self) -> Option<Location> {
        parse::location(self.module, &self.data().location)
    }

    /// Its location, or else that of the nearest operation around it that has one.
    pub fn nearest_location(self) -> Option<Location> {
        (self.location()).or_else(|| self.ancestors().find_map(Op::location))
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
