//! The chip whose limits apply.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A generation of the Neural Engine, by the compiler's name for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target(u8);

impl Target {
    pub(super) const H13: Self = Self(13);
    pub(super) const H14: Self = Self(14);
    pub(super) const H15: Self = Self(15);
    pub(super) const H16: Self = Self(16);
    const H18: Self = Self(18);
}

/// The oldest, which has the most limits.
impl Default for Target {
    fn default() -> Self {
        Self::H13
    }
}

/// Takes `h13` to `h18`, also with the letter of a variant such as `h16s`.
impl FromStr for Target {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let digits = name.strip_suffix(char::is_alphabetic).unwrap_or(name);
        (digits.strip_prefix(['h', 'H']))
            .and_then(|number| number.parse().map(Self).ok())
            .filter(|target| (Self::H13..=Self::H18).contains(target))
            .ok_or("expected h13 (M1), h14 (M2), h15 (M3), h16 (M4), h17 (M5) or h18")
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "h{}", self.0)
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
