//! The text and the flags that several commands share.

mod choices;
mod finding;
mod operations;
mod selector;
mod step;
mod values;

pub(crate) use choices::{Deny, one_of};
pub(crate) use finding::finding_text;
pub(crate) use halscope_session::{complex_text, element_text, percent};
pub(crate) use operations::{cause_text, short_number};
pub(crate) use selector::SelectorFlags;
pub(crate) use step::{place_text, step_text};
pub(crate) use values::{ToleranceFlags, parse_tolerance, stats_text, summary_text, worst_text};
