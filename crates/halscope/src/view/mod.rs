//! How steps, findings and the selector look, in text, JSON and flags, for all commands alike.

mod finding;
mod operations;
mod selector;
mod step;
mod values;

pub(crate) use finding::finding_text;
pub(crate) use operations::{cause_text, out_of_range_text, short_number};
pub(crate) use selector::SelectorFlags;
pub(crate) use step::{place_text, step_text};
pub(crate) use values::{
    ToleranceFlags, complex_text, element_text, parse_tolerance, percent, stats_text, summary_text,
    worst_text,
};
