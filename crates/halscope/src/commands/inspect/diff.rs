//! `--diff`: the fields and the unclaimed bytes that differ between two files or two folders.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use halscope_artifact::diff::{self, Change, Side, Subject};
use halscope_artifact::{Artifact, FieldMap};
use serde::Serialize;
use serde_json::{Value, json};

use super::Args;
use super::hex::{Hex, brief};
use super::json::{self, Files, Lazy};
use super::subject::File;
use super::walk::{Kind, walk};
use crate::Outcome;
use crate::term::style::{DIM, HEADING, NAME, paint};
use crate::term::{self, Out, Safe, plural};

/// The most bytes of one run that the text shows.
const SHOWN: usize = 16;

/// The same file on both sides. A folder may lack it.
type Pair = [Option<PathBuf>; 2];

/// The result for one pair.
struct Comparison<'a> {
    pair: &'a Pair,
    identical: bool,
    changes: &'a [Change<'a>],
    limit: usize,
}

pub(super) fn run(a: &Path, b: &Path, args: &Args, out: &mut Out) -> Result<Outcome> {
    let pairs = match (a.is_dir(), b.is_dir()) {
        (true, true) => pair_members([a, b]),
        (false, false) => vec![[Some(a.to_owned()), Some(b.to_owned())]],
        _ => bail!("--diff compares two files or two folders, not one of each"),
    };
    let mut identical = true;
    if args.json {
        let mut files = Files::new(out);
        for pair in &pairs {
            identical &= compare(pair, args, |comparison| files.add(&comparison.json()))?;
        }
        files.finish("identical", &json!(identical))?;
    } else {
        for pair in &pairs {
            identical &= compare(pair, args, |comparison| comparison.print(out))?;
        }
        if identical {
            writeln!(
                out,
                "{} and {} are identical",
                Safe(a.display()),
                Safe(b.display())
            )?;
        }
    }
    Ok(Outcome::found_if(!identical))
}

/// Pairs the files of two folders by their paths within them.
fn pair_members(roots: [&Path; 2]) -> Vec<Pair> {
    let mut pairs: BTreeMap<PathBuf, Pair> = BTreeMap::new();
    for (side, root) in roots.into_iter().enumerate() {
        for entry in walk(root) {
            let path = entry.path.display();
            match entry.kind {
                Kind::Folder => {}
                Kind::Unreadable(error) => {
                    term::warn(format_args!("{path}: cannot be read: {error}"))
                }
                Kind::Skipped(reason) => term::warn(format_args!("{path}: {reason}")),
                Kind::File { .. } => {
                    let member = entry
                        .path
                        .strip_prefix(root)
                        .unwrap_or(&entry.path)
                        .to_owned();
                    pairs.entry(member).or_default()[side] = Some(entry.path);
                }
            }
        }
    }
    pairs.into_values().collect()
}

/// Hands the comparison of `pair` to `show`, and returns whether the files are identical.
fn compare(
    pair: &Pair,
    args: &Args,
    show: impl FnOnce(&Comparison<'_>) -> io::Result<()>,
) -> Result<bool> {
    let mut comparison = Comparison {
        pair,
        identical: false,
        changes: &[],
        limit: args.limit(),
    };
    let [Some(a), Some(b)] = pair else {
        return Ok(show(&comparison).map(|()| false)?);
    };
    let files = [File::open(a, args)?, File::open(b, args)?];
    if *files[0].data == *files[1].data {
        comparison.identical = true;
        return Ok(show(&comparison).map(|()| true)?);
    }

    let mut artifacts = files.each_ref().map(File::parse);
    let formats = artifacts
        .each_ref()
        .map(|artifact| artifact.as_ref().map(|a| a.format));
    if formats[0] != formats[1] {
        term::note(format_args!(
            "{} and {} differ in format, so only bytes are compared",
            a.display(),
            b.display()
        ));
        artifacts = [None, None];
    }
    for (path, artifact) in [a, b].into_iter().zip(&artifacts) {
        for finding in artifact.iter().flat_map(|artifact| &artifact.findings) {
            term::warn(format_args!("{}: {finding}", path.display()));
        }
    }
    let maps = [0, 1].map(|side| field_map(artifacts[side].as_ref(), &files[side]));
    let [a, b] = [0, 1].map(|side| diff::File {
        data: &files[side].data,
        map: &maps[side],
    });
    show(&Comparison {
        changes: &diff::changes(a, b),
        ..comparison
    })?;
    Ok(false)
}

fn field_map<'a>(artifact: Option<&'a Artifact<'_>>, file: &File) -> FieldMap<'a> {
    FieldMap::new(
        artifact.map_or(&[], |artifact| &artifact.fields),
        file.data.len(),
    )
}

impl<'a> Comparison<'a> {
    fn print(&self, out: &mut Out) -> io::Result<()> {
        let [a, b] = match self
            .pair
            .each_ref()
            .map(|path| path.as_ref().map(|p| Safe(p.display())))
        {
            _ if self.identical => return Ok(()),
            [Some(a), Some(b)] => [a, b],
            [Some(only), None] | [None, Some(only)] => {
                return writeln!(out, "{}: only on this side", paint(HEADING, only));
            }
            [None, None] => return Ok(()),
        };
        let heading = format!("{a} -> {b}");
        match self.changes.len() {
            0 => writeln!(
                out,
                "{}: the same fields, with other padding or in another order",
                paint(HEADING, heading)
            )?,
            count => writeln!(
                out,
                "{}: {}",
                paint(HEADING, heading),
                plural(count, "change")
            )?,
        }
        self.changes
            .iter()
            .try_for_each(|change| self.print_change(change, out))
    }

    fn print_change(&self, change: &Change<'_>, out: &mut Out) -> io::Result<()> {
        let subject = match change.subject {
            Subject::Field(path) => paint(NAME, Safe(path)).to_string(),
            Subject::Gap { after: None } => "unclaimed bytes".into(),
            Subject::Gap { after: Some(path) } => format!("unclaimed bytes after {}", Safe(path)),
        };
        let (a, b) = match (&change.a, &change.b) {
            (Some(a), Some(b)) => (a, b),
            (Some(a), None) => {
                return writeln!(
                    out,
                    "  {:#010x}  {subject}: removed: {}",
                    a.offset,
                    describe(a)
                );
            }
            (None, Some(b)) => {
                return writeln!(
                    out,
                    "  {:#010x}  {subject}: added: {}",
                    b.offset,
                    describe(b)
                );
            }
            (None, None) => return Ok(()),
        };
        let moved = |by: usize| match a.offset == b.offset {
            true => String::new(),
            false => paint(DIM, format_args!("  (now at {:#x})", b.offset + by)).to_string(),
        };
        write!(out, "  {:#010x}  {subject}: ", a.offset)?;
        if let (Some(old), Some(new)) = (a.value, b.value)
            && old != new
        {
            let [old, new] = from_first_difference([old.to_string(), new.to_string()]);
            return writeln!(out, "{} -> {}{}", brief(old), brief(new), moved(0));
        }
        if a.bytes.len() != b.bytes.len() {
            write!(
                out,
                "{} -> {}, ",
                plural(a.bytes.len(), "byte"),
                plural(b.bytes.len(), "byte")
            )?;
        }
        writeln!(out, "{} changed", plural(change.differing_bytes(), "byte"))?;
        for (index, run) in change.runs().enumerate() {
            if index == self.limit {
                return writeln!(out, "    ... more; --limit 0 lists all");
            }
            let (old, new) = (
                excerpt(&a.bytes[run.clone()]),
                excerpt(&b.bytes[run.clone()]),
            );
            writeln!(
                out,
                "    {:#010x}  {old} -> {new}{}",
                a.offset + run.start,
                moved(run.start)
            )?;
        }
        Ok(())
    }

    fn json(&self) -> PairJson<'a> {
        let [a, b] = self
            .pair
            .each_ref()
            .map(|path| Some(path.as_ref()?.display().to_string()));
        let (changes, limit) = (self.changes, self.limit);
        let changes =
            Lazy::new(move || changes.iter().map(move |change| change_json(change, limit)));
        PairJson {
            a,
            b,
            identical: self.identical,
            changes,
        }
    }
}

/// Drops the start that two long texts share, so that their difference is not cut off.
fn from_first_difference(texts: [String; 2]) -> [String; 2] {
    const KEPT: usize = 40;
    let shared = (texts[0].chars().zip(texts[1].chars()))
        .take_while(|(a, b)| a == b)
        .count();
    if shared < 2 * KEPT {
        return texts;
    }
    texts.map(|text| {
        "..."
            .chars()
            .chain(text.chars().skip(shared - KEPT))
            .collect()
    })
}

fn describe(side: &Side<'_>) -> String {
    side.value.map_or_else(|| excerpt(side.bytes), brief)
}

fn excerpt(bytes: &[u8]) -> String {
    match bytes.split_at_checked(SHOWN) {
        Some((shown, [_, ..])) => {
            format!("{} ... ({})", Hex(shown, " "), plural(bytes.len(), "byte"))
        }
        _ => Hex(bytes, " ").to_string(),
    }
}

#[derive(Serialize)]
struct PairJson<'a> {
    a: Option<String>,
    b: Option<String>,
    identical: bool,
    changes: Lazy<'a, ChangeJson<'a>>,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    field: Option<&'a str>,
    after: Option<&'a str>,
    a: Option<Value>,
    b: Option<Value>,
    changed_bytes: usize,
    runs: Lazy<'a, RunJson<'a>>,
}

#[derive(Serialize)]
struct RunJson<'a> {
    offset: usize,
    offset_b: usize,
    size: usize,
    a: Hex<'a>,
    b: Hex<'a>,
}

fn change_json<'a>(change: &'a Change<'_>, limit: usize) -> ChangeJson<'a> {
    let side = |side: &Side<'_>| {
        json!({
            "offset": side.offset,
            "size": side.bytes.len(),
            "value": side.value.map(json::value),
            "meaning": side.value.and_then(json::meaning),
        })
    };
    let run = move |run: Range<usize>| {
        let (a, b) = change.a.as_ref().zip(change.b.as_ref())?;
        Some(RunJson {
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
    ChangeJson {
        field,
        after,
        a: change.a.as_ref().map(side),
        b: change.b.as_ref().map(side),
        changed_bytes: change.differing_bytes(),
        runs: Lazy::new(move || change.runs().take(limit).filter_map(run)),
    }
}
