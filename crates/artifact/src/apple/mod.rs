//! What Apple's Core ML and Neural Engine compilers read and write.

mod aimodel;
pub mod blob;
pub mod bundle;
mod espresso;
pub mod hwx;
mod member;
pub mod mil;
mod mlirbc;
pub mod mlmodel;
mod netplist;
mod protobuf;
mod sidecar;
mod stats;
pub mod store;
pub mod text;
mod weights;

use std::collections::BTreeMap;
use std::fmt::Display;

use crate::{Bundle, Cell, Format, Reader, Summary};

/// The file formats of this family, in the order in which they are tried.
pub(crate) static FORMATS: &[Format] = &[
    hwx::FORMAT,
    blob::FORMAT,
    mil::FORMAT,
    mlmodel::FORMAT,
    netplist::FORMAT,
    sidecar::MANIFEST,
    sidecar::METADATA,
    aimodel::METADATA,
    mlirbc::FORMAT,
    espresso::NET,
    espresso::WEIGHTS,
];

/// The formats of this family that are folders.
pub(crate) static BUNDLES: &[Bundle] = &[bundle::MLPACKAGE, bundle::MLMODELC, aimodel::BUNDLE];

/// How deep MIL text, a Core ML protobuf or a property list may nest.
const MAX_DEPTH: usize = 64;

/// The most of a name that is kept. A name is copied wherever it is mentioned, so a long one that
/// is mentioned often would otherwise take memory by the square of the file's size.
fn clipped(name: &str) -> &str {
    &name[..name.floor_char_boundary(Reader::MAX_NAME as usize)]
}

fn join(items: impl IntoIterator<Item: Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

/// Adds a table whose rows can run to thousands, of which a person wants only the first.
fn abridged_table<const N: usize>(
    summary: &mut Summary,
    title: &str,
    columns: [&'static str; N],
    mut rows: impl Iterator<Item = [Cell; N]>,
) {
    const MAX_ROWS: usize = 32;
    let shown = Vec::from_iter(rows.by_ref().take(MAX_ROWS));
    match rows.count() {
        0 => summary.table(title, columns, shown),
        more => summary.table(
            format!(
                "{title} (the first {MAX_ROWS} of {}; the JSON has all)",
                MAX_ROWS + more
            ),
            columns,
            shown,
        ),
    }
}

/// How often each kind of operation occurs, the most frequent first.
struct Histogram<'a>(Vec<(&'a str, usize)>);

impl<'a> Histogram<'a> {
    fn of(kinds: impl IntoIterator<Item = &'a str>) -> Self {
        let mut counts = BTreeMap::new();
        for kind in kinds {
            *counts.entry(kind).or_default() += 1;
        }
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        Self(counts)
    }

    fn json(&self) -> serde_json::Value {
        self.0.iter().copied().collect()
    }
}

/// `3 (const 2, add 1)`
impl Display for Histogram<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0.iter().map(|(_, count)| count).sum::<usize>() {
            0 => f.write_str("0"),
            total => write!(
                f,
                "{total} ({})",
                join(
                    self.0.iter().map(|(kind, count)| format!("{kind} {count}")),
                    ", "
                )
            ),
        }
    }
}
