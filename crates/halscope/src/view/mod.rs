//! How steps, findings and the selector look, in text, JSON and flags, for all commands alike.

mod finding;
mod selector;
mod step;
mod values;

pub(crate) use finding::finding_text;
pub(crate) use halscope_session::{
    SourceLine as SourceJson, Span as SpanJson, hex, memory_type_names,
};
pub(crate) use selector::SelectorFlags;
pub(crate) use step::step_text;
pub(crate) use values::{ToleranceFlags, complex_text, percent, stats_text, summary_text};
