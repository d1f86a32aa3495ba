//! The line of text that a finding points into.

use halscope_artifact::apple::mil::token_length;
use serde::Serialize;

/// The most bytes that are kept on each side of the place. Generated MIL has very long lines.
const MAX_CONTEXT: usize = 72;

/// A line, in three parts. A part that was cut short has `…` at that end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Excerpt {
    /// What precedes the place, without the indentation.
    pub before: String,
    /// The token at the place.
    pub marked: String,
    /// What follows it.
    pub after: String,
}

impl Excerpt {
    pub(super) fn at(text: &str, index: usize) -> Self {
        const LINE_ENDS: [char; 2] = ['\n', '\r'];
        let start = text.ceil_char_boundary(index.saturating_sub(MAX_CONTEXT));
        let end = text.floor_char_boundary(index + MAX_CONTEXT);
        let before = match text[start..index].rsplit_once(LINE_ENDS) {
            Some((_, line)) => line.trim_start().to_owned(),
            None if start == 0 => text[..index].trim_start().to_owned(),
            None => format!("…{}", &text[start..index]),
        };
        let (rest, ellipsis) = match text[index..end].split_once(LINE_ENDS) {
            Some((line, _)) => (line, ""),
            None => (&text[index..end], if end < text.len() { "…" } else { "" }),
        };
        let (marked, after) = rest.split_at(token_length(rest));
        Self {
            before,
            marked: marked.into(),
            after: format!("{}{ellipsis}", after.trim_end()),
        }
    }
}
