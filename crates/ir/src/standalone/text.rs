//! The text of operations in the generic form: the names of their values, and copies with changes.

use std::collections::HashMap;

use crate::Op;
use crate::parse::{bracketed_len, is_name_byte};

/// The only encoding that stays, since the compiler would not choose it.
pub(super) const PACKED: &str = "#iree_encoding.packed_storage";

/// Each `%name`, without the number of a result.
pub(super) fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices('%').map(|(start, _)| {
        let name = text[start + 1..].bytes();
        let len = name.take_while(|&b| is_name_byte(b) || b == b'-').count();
        &text[start..=start + len]
    })
}

/// The name of the only result.
pub(super) fn result_name(op: Op<'_>) -> &str {
    names_in(op.text()).next().unwrap_or_default()
}

/// `%name` or `%name#1`.
pub(super) fn operand_name(op: Op<'_>, position: usize) -> &str {
    let list = op.text().split(['(', ')']).nth(1).unwrap_or_default();
    list.split(',').nth(position).unwrap_or_default().trim()
}

/// The text of `op`, without locations, layouts or indentation. `replaced` has new text for some
/// operations by their index, which may be `op` or be inside it.
pub(super) fn rewritten(op: Op, replaced: &HashMap<usize, String>) -> String {
    if let Some(new) = replaced.get(&op.index()) {
        return new.clone();
    }
    let (all, whole) = (op.module.text(), &op.data().text);
    let (mut text, mut copied) = (String::new(), whole.start);
    for inner in op.nested() {
        if let Some(new) = replaced.get(&inner.index())
            && let Some(before) = all.get(copied..inner.data().text.start)
        {
            text.extend([before, new]);
            copied = inner.data().text.end;
        }
    }
    text += &all[copied..whole.end];
    let indent = all[..whole.start].bytes().rev().take_while(|&b| b == b' ');
    tidied(&text).replace(&format!("\n{}", " ".repeat(indent.count())), "\n")
}

/// The text without its `loc()`s, and without the encodings of its tensor types but for [`PACKED`].
fn tidied(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some(at) = rest.find(['"', '(', '<']) {
        let (before, bracket) = rest.split_at(at);
        let whole = || &bracket[..bracketed_len(bracket).unwrap_or(1)];
        let passed = if let Some(before) = before.strip_suffix(" loc") {
            text += before;
            whole()
        } else if before.ends_with("tensor") && bracket.starts_with('<') {
            let plain = whole()
                .split_once(',')
                .filter(|(_, it)| !it.contains(PACKED));
            text.extend(plain.map_or([before, whole(), ""], |(ty, _)| [before, ty, ">"]));
            whole()
        } else {
            let kept = if bracket.starts_with('"') {
                whole()
            } else {
                &bracket[..1]
            };
            text.extend([before, kept]);
            kept
        };
        rest = &bracket[passed.len()..];
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn locations_and_layouts_go_and_strings_stay() {
        let text = r#""a"(%0) {b = " loc(x)"} : (tensor<2xf32, #e<[1, 2]>>) -> () loc("f)":1:2)"#;
        assert_eq!(
            tidied(text),
            r#""a"(%0) {b = " loc(x)"} : (tensor<2xf32>) -> ()"#
        );
        let packed = format!("tensor<8xi1, {PACKED}>");
        assert_eq!(tidied(&packed), packed);
    }
}
