//! Looking into the user's flags for the compiler, which are passed on as they are.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;

/// The compiler's flags, with the words of each `@FILE` in its place.
pub(super) struct Flags(Vec<OsString>);

impl Flags {
    pub(super) fn new(flags: &[OsString]) -> Self {
        let expand = |flag: &OsString| {
            let file = flag.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
            match file.and_then(|file| fs::read_to_string(file).ok()) {
                Some(text) => text.split_whitespace().map(OsString::from).collect(),
                None => vec![flag.clone()],
            }
        };
        Self(flags.iter().flat_map(expand).collect())
    }

    /// The last value of a flag. It has one dash or two, and its value follows `=` or a space.
    pub(super) fn value(&self, name: &str) -> Option<&OsStr> {
        self.0.iter().enumerate().rev().find_map(|(index, flag)| {
            match without_dashes(flag)?.strip_prefix(name.as_bytes())? {
                [] => self.0.get(index + 1).map(OsString::as_os_str),
                [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
                _ => None,
            }
        })
    }

    /// Whether the name of some flag starts in this way.
    pub(super) fn any_starts_with(&self, start: &str) -> bool {
        (self.0.iter().filter_map(|flag| without_dashes(flag)))
            .any(|flag| flag.starts_with(start.as_bytes()))
    }
}

fn without_dashes(flag: &OsStr) -> Option<&[u8]> {
    let flag = flag.as_bytes().strip_prefix(b"-")?;
    Some(flag.strip_prefix(b"-").unwrap_or(flag))
}
