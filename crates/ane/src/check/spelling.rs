//! Names in messages, and the known name that a wrong one was meant to be.

/// The most of a name that a message shows, or that is compared for its spelling.
const MAX_NAME: usize = 120;

/// The start of a name. Many findings can quote one name, so a long one would multiply the output.
pub(super) fn short(name: &str) -> &str {
    &name[..name.floor_char_boundary(MAX_NAME)]
}

/// The candidate that is fewest edits from `name`, unless that is over a third of its letters.
pub(super) fn nearest<'a>(
    name: &str,
    candidates: impl Iterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = short(name).to_lowercase();
    // At least one letter must stay, or every name of one letter would be near every other.
    let max_edits = name.len().div_ceil(3).min(name.len().saturating_sub(1));
    candidates
        .map(short)
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= max_edits)
        .map(|candidate| {
            (
                strsim::osa_distance(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(edits, _)| edits <= max_edits)
        .min()
        .map(|(_, candidate)| candidate)
}

/// `a, b or c`
pub(super) fn alternatives(names: &[&str]) -> String {
    match names {
        [first @ .., last] if !first.is_empty() => format!("{} or {last}", first.join(", ")),
        _ => names.concat(),
    }
}
