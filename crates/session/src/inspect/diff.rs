//! The fields and the unclaimed bytes that differ between two files or two folders.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use halscope_artifact::diff::{self, Change, Side, Subject};
use halscope_artifact::{FieldMap, Finding};
use serde::{Serialize, Serializer};

use super::Skipped;
use super::report::{Decoded, Hex, Lazy};
use super::subject::File;
use super::walk::{Kind, walk};
use crate::{Error, Result};

/// The path of one file on each side. A folder may lack it.
pub type Pair = [Option<PathBuf>; 2];

/// The files to compare.
#[derive(Debug)]
pub struct Pairing {
    /// In the order of their names.
    pairs: Vec<Pair>,
    /// What was passed over in the folders.
    pub skipped: Vec<Skipped>,
}

/// Pairs two files, or the files of two folders by their paths within them.
pub fn pair(a: &Path, b: &Path) -> Result<Pairing> {
    let mut skipped = Vec::new();
    let pairs = match (a.is_dir(), b.is_dir()) {
        (true, true) => pair_members([a, b], &mut skipped),
        (false, false) => vec![[Some(a.to_owned()), Some(b.to_owned())]],
        _ => return Err(Error::FileAgainstFolder),
    };
    Ok(Pairing { pairs, skipped })
}

fn pair_members(roots: [&Path; 2], skipped: &mut Vec<Skipped>) -> Vec<Pair> {
    let mut pairs: BTreeMap<PathBuf, Pair> = BTreeMap::new();
    for (side, root) in roots.into_iter().enumerate() {
        for entry in walk(root) {
            match entry.kind {
                Kind::Folder => {}
                Kind::Unreadable(error) => skipped.push(Skipped::unreadable(&entry.path, &error)),
                Kind::Skipped(reason) => skipped.push(Skipped::new(&entry.path, reason)),
                Kind::File { .. } => {
                    let member = entry.path.strip_prefix(root).unwrap_or(&entry.path);
                    let pair = pairs.entry(member.to_owned()).or_default();
                    pair[side] = Some(entry.path);
                }
            }
        }
    }
    pairs.into_values().collect()
}

/// How the two files of a pair differ.
pub struct Comparison<'a> {
    /// Their paths.
    pub pair: &'a Pair,
    /// Whether they have the same bytes, and neither failed to decompress.
    pub identical: bool,
    /// Whether their formats differ, so that only bytes were compared.
    pub formats_differ: bool,
    /// What is wrong with each.
    pub findings: [&'a [Finding]; 2],
    /// The fields and gaps that differ.
    pub changes: &'a [Change<'a>],
    /// How many runs of differing bytes are listed for each change.
    pub max_listed: usize,
}

impl Pairing {
    /// Hands the comparison of each pair to `take`, and returns whether all are identical.
    pub fn compare(
        &self,
        max_listed: usize,
        max_decompressed: u64,
        mut take: impl FnMut(&Comparison<'_>) -> io::Result<()>,
    ) -> Result<bool> {
        let mut are_identical = true;
        for pair in &self.pairs {
            are_identical &= compare(pair, max_listed, max_decompressed, &mut take)?;
        }
        Ok(are_identical)
    }
}

/// Hands the comparison of `pair` to `take`, and returns whether the files are identical.
fn compare(
    pair: &Pair,
    max_listed: usize,
    max_decompressed: u64,
    take: impl FnOnce(&Comparison<'_>) -> io::Result<()>,
) -> Result<bool> {
    let mut comparison = Comparison {
        pair,
        identical: false,
        formats_differ: false,
        findings: [&[], &[]],
        changes: &[],
        max_listed,
    };
    let [Some(a), Some(b)] = pair else {
        take(&comparison)?;
        return Ok(false);
    };
    let files = [
        File::open(a, max_decompressed)?,
        File::open(b, max_decompressed)?,
    ];
    if *files[0].data == *files[1].data && files.iter().all(|file| file.damage.is_none()) {
        comparison.identical = true;
        take(&comparison)?;
        return Ok(true);
    }

    let mut artifacts = files.each_ref().map(File::parse);
    let formats = (artifacts.each_ref()).map(|artifact| artifact.as_ref().map(|it| it.format));
    let formats_differ = formats[0] != formats[1];
    if formats_differ {
        artifacts = [None, None];
    }
    let maps = [0, 1].map(|side| {
        let fields = artifacts[side].as_ref().map_or(&[][..], |it| &it.fields);
        FieldMap::new(fields, files[side].data.len())
    });
    let [a, b] = [0, 1].map(|side| diff::File {
        data: &files[side].data,
        map: &maps[side],
    });
    take(&Comparison {
        formats_differ,
        findings: (artifacts.each_ref()).map(|it| it.as_ref().map_or(&[][..], |it| &it.findings)),
        changes: &diff::changes(a, b),
        ..comparison
    })?;
    Ok(false)
}

impl Serialize for Comparison<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let [a, b] = (self.pair.each_ref()).map(|path| Some(path.as_ref()?.display().to_string()));
        let changes = || (self.changes.iter()).map(|change| report(change, self.max_listed));
        let report = PairReport {
            a,
            b,
            identical: self.identical,
            changes: Lazy::new(changes),
        };
        report.serialize(serializer)
    }
}

#[derive(Serialize)]
struct PairReport<'a> {
    a: Option<String>,
    b: Option<String>,
    identical: bool,
    changes: Lazy<'a, ChangeReport<'a>>,
}

#[derive(Serialize)]
struct ChangeReport<'a> {
    field: Option<&'a str>,
    after: Option<&'a str>,
    a: Option<SideReport<'a>>,
    b: Option<SideReport<'a>>,
    changed_bytes: usize,
    runs: Lazy<'a, RunReport<'a>>,
}

#[derive(Serialize)]
struct SideReport<'a> {
    offset: usize,
    size: usize,
    #[serde(flatten)]
    decoded: Decoded<'a>,
}

#[derive(Serialize)]
struct RunReport<'a> {
    offset: usize,
    offset_b: usize,
    size: usize,
    a: Hex<'a>,
    b: Hex<'a>,
}

fn report<'a>(change: &'a Change<'_>, max_listed: usize) -> ChangeReport<'a> {
    let side = |side: &'a Side<'a>| SideReport {
        offset: side.offset,
        size: side.bytes.len(),
        decoded: side.value.map(Decoded::from).unwrap_or_default(),
    };
    let run = move |run: Range<usize>| {
        let (a, b) = change.a.as_ref().zip(change.b.as_ref())?;
        Some(RunReport {
            offset: a.offset + run.start,
            offset_b: b.offset + run.start,
            size: run.len(),
            a: Hex(&a.bytes[run.clone()], ""),
            b: Hex(&b.bytes[run], ""),
        })
    };
    let (field, after) = match change.subject {
        Subject::Field(path) => (Some(path), None),
        Subject::Gap { after } => (None, after),
    };
    ChangeReport {
        field,
        after,
        a: change.a.as_ref().map(side),
        b: change.b.as_ref().map(side),
        changed_bytes: change.differing_bytes(),
        runs: Lazy::new(move || change.runs().take(max_listed).filter_map(run)),
    }
}
