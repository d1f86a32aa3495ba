//! How steps, findings and the selector look, in text, JSON and flags, for all commands alike.

mod finding;
mod selector;
mod step;
mod values;

pub(crate) use finding::finding_text;
pub(crate) use selector::SelectorFlags;
pub(crate) use step::step_text;
pub(crate) use values::{ToleranceFlags, complex_text, percent, stats_text, summary_text};
