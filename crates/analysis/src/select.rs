//! The one way to choose steps.

use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Action, Step};

/// How many of the innermost open scopes a name is looked for in.
const MAX_SCOPE_DEPTH: usize = 256;

/// Chooses steps. A step must match every list that is not empty, by any of its entries.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    /// Step indices.
    pub steps: Vec<Indices>,
    /// Dispatch indices.
    pub dispatches: Vec<Indices>,
    /// Kernel names.
    pub kernels: Vec<KernelGlob>,
    /// Names of enclosing scopes.
    pub scopes: Vec<String>,
    /// For each step whether it may be chosen, as [`upstream_of`](crate::upstream_of) gives it.
    pub among: Option<Arc<[bool]>>,
}

impl Selector {
    /// Whether it asks for nothing in particular, and so matches every step.
    pub fn is_everything(&self) -> bool {
        self.steps.is_empty()
            && self.dispatches.is_empty()
            && self.kernels.is_empty()
            && self.scopes.is_empty()
            && self.among.is_none()
    }

    /// Whether `step` is chosen.
    pub fn matches(&self, step: &Step<'_, '_>) -> bool {
        fn any<T>(list: &[T], matches: impl Fn(&T) -> bool) -> bool {
            list.is_empty() || list.iter().any(matches)
        }
        let launch = match &step.action {
            Action::Dispatch(launch) => Some(launch),
            _ => None,
        };
        let open = &step.scopes[step.scopes.len().saturating_sub(MAX_SCOPE_DEPTH)..];
        any(&self.steps, |steps| steps.0.contains(&step.index))
            && any(&self.dispatches, |dispatches| {
                launch.is_some_and(|launch| dispatches.0.contains(&launch.index))
            })
            && any(&self.kernels, |glob| {
                launch.is_some_and(|launch| glob.0.matches(&launch.kernel.name))
            })
            && any(&self.scopes, |name| open.contains(&name.as_bytes()))
            && (self.among.as_ref())
                .is_none_or(|among| among.get(step.index as usize) == Some(&true))
    }
}

/// `7`, or a half-open range: `10..20`, `10..`, `..20`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Indices(pub Range<u64>);

impl FromStr for Indices {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str, missing: Option<u64>| {
            let text = text.trim();
            (missing.filter(|_| text.is_empty()).or(text.parse().ok()))
                .ok_or("expected an index such as 7, or a half-open range such as 10..20")
        };
        let range = match text.split_once("..") {
            Some((start, end)) => number(start, Some(0))?..number(end, Some(u64::MAX))?,
            None => number(text, None).map(|index| index..index.saturating_add(1))?,
        };
        if range.is_empty() {
            return Err("the range is empty: it includes its start and excludes its end");
        }
        Ok(Self(range))
    }
}

/// A pattern for a kernel's whole name, with `*`, `?` and `[...]`.
#[derive(Clone, Debug)]
pub struct KernelGlob(glob::Pattern);

impl FromStr for KernelGlob {
    type Err = glob::PatternError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        glob::Pattern::new(text).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_half_open_and_may_lack_an_end() {
        assert_eq!("7".parse(), Ok(Indices(7..8)));
        assert_eq!("10..20".parse(), Ok(Indices(10..20)));
        assert_eq!("..2".parse(), Ok(Indices(0..2)));
        assert_eq!("2..".parse(), Ok(Indices(2..u64::MAX)));
        for bad in ["", "-1", "3..3", "5..2", "1..=2", "1-2"] {
            assert!(bad.parse::<Indices>().is_err(), "{bad}");
        }
    }
}
