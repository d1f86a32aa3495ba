//! What a patch changed, in the shape of its JSON.

use halscope_tensor::DType;
use serde::Serialize;

use super::Patched;

const NEVER_RUN: &str =
    "No patched program is known to have run on a Neural Engine; docs/ane.md has the evidence.";

/// The changes to one port.
#[derive(Debug, Serialize)]
pub struct Listing<'a> {
    /// The port's name in the file.
    pub port: &'a str,
    /// The name of the type that it had.
    pub from: &'a str,
    /// The name of its new type.
    pub to: &'static str,
    /// In the order of their offsets.
    pub changes: Vec<ListedChange<'a>>,
    /// What was left unchanged, and how far a patch can be trusted.
    pub notes: Vec<&'a str>,
}

/// One [`Change`](super::Change).
#[derive(Debug, Serialize)]
pub struct ListedChange<'a> {
    /// Where its bytes start in the new file.
    pub offset: usize,
    /// How many they are.
    pub size: usize,
    /// What they are.
    pub what: &'a str,
    /// The value before.
    pub old: &'a str,
    /// The value after.
    pub new: &'a str,
}

impl Patched {
    /// Lists the changes. `to` is the type that was asked for.
    pub fn listing(&self, to: DType) -> Listing<'_> {
        let changes = self.changes.iter().map(|change| ListedChange {
            offset: change.range.start,
            size: change.range.len(),
            what: &change.what,
            old: &change.old,
            new: &change.new,
        });
        Listing {
            port: &self.port,
            from: &self.from,
            to: to.name(),
            changes: changes.collect(),
            notes: Vec::from_iter(self.caveats.iter().map(String::as_str).chain([NEVER_RUN])),
        }
    }
}
