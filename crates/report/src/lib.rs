//! Internal: a capture as an HTML page or a Perfetto trace, drawn from a session's answers.

pub mod page;
pub mod perfetto;
mod timed;
