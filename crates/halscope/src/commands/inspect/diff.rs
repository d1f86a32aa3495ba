//! `--diff`: the fields and the unclaimed bytes that differ between two files or two folders.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use halscope_artifact::diff::{Change, Side, Subject};
use halscope_session::inspect::diff::{self, Comparison};
use halscope_session::inspect::report::Hex;

use super::hex::brief;
use super::json::Files;
use super::{Args, warn_of_skipped};
use crate::Outcome;
use crate::term::style::{DIM, HEADING, NAME, paint};
use crate::term::{self, Out, Safe, plural};

/// The most bytes of one run that the text shows.
const MAX_SHOWN: usize = 16;

pub(super) fn run(a: &Path, b: &Path, args: &Args, out: &mut Out) -> Result<Outcome> {
    let pairing = diff::pair(a, b)?;
    pairing.skipped.iter().for_each(warn_of_skipped);
    let compare_all = |show: &mut dyn FnMut(&Comparison<'_>) -> io::Result<()>| {
        pairing.compare(
            args.max_listed(),
            args.read.max_decompressed,
            |comparison| {
                warn(comparison);
                show(comparison)
            },
        )
    };

    let identical;
    if args.json {
        let mut files = Files::new(out);
        identical = compare_all(&mut |comparison| files.add(comparison))?;
        files.finish("identical", &identical)?;
    } else {
        identical = compare_all(&mut |comparison| print(comparison, out))?;
        if identical {
            let (a, b) = (Safe(a.display()), Safe(b.display()));
            writeln!(out, "{a} and {b} are identical")?;
        }
    }
    Ok(Outcome::found_if(!identical))
}

fn warn(comparison: &Comparison<'_>) {
    let [Some(a), Some(b)] = comparison.pair else {
        return;
    };
    let (a, b) = (a.display(), b.display());
    if comparison.formats_differ {
        term::note(format_args!(
            "{a} and {b} differ in format, so only bytes are compared"
        ));
    }
    for (path, findings) in [a, b].into_iter().zip(comparison.findings) {
        for finding in findings {
            term::warn(format_args!("{path}: {finding}"));
        }
    }
}

fn print(comparison: &Comparison<'_>, out: &mut Out) -> io::Result<()> {
    let [a, b] = match comparison
        .pair
        .each_ref()
        .map(|path| path.as_ref().map(|p| Safe(p.display())))
    {
        _ if comparison.identical => return Ok(()),
        [Some(a), Some(b)] => [a, b],
        [Some(only), None] | [None, Some(only)] => {
            return writeln!(out, "{}: only on this side", paint(HEADING, only));
        }
        [None, None] => return Ok(()),
    };
    let heading = format!("{a} -> {b}");
    match comparison.changes.len() {
        0 if comparison
            .findings
            .iter()
            .any(|findings| !findings.is_empty()) =>
        {
            writeln!(
                out,
                "{}: no field that could be read differs",
                paint(HEADING, heading)
            )?
        }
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
    comparison
        .changes
        .iter()
        .try_for_each(|change| print_change(change, comparison.max_listed, out))
}

fn print_change(change: &Change<'_>, max_listed: usize, out: &mut Out) -> io::Result<()> {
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
        if index == max_listed {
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

/// Drops the start that two long texts share, so that their difference is not cut off.
fn from_first_difference(texts: [String; 2]) -> [String; 2] {
    const CONTEXT_CHARACTERS: usize = 40;
    let shared = (texts[0].chars().zip(texts[1].chars()))
        .take_while(|(a, b)| a == b)
        .count();
    if shared < 2 * CONTEXT_CHARACTERS {
        return texts;
    }
    texts.map(|text| {
        "..."
            .chars()
            .chain(text.chars().skip(shared - CONTEXT_CHARACTERS))
            .collect()
    })
}

fn describe(side: &Side<'_>) -> String {
    side.value.map_or_else(|| excerpt(side.bytes), brief)
}

fn excerpt(bytes: &[u8]) -> String {
    match bytes.split_at_checked(MAX_SHOWN) {
        Some((shown, [_, ..])) => {
            format!("{} ... ({})", Hex(shown, " "), plural(bytes.len(), "byte"))
        }
        _ => Hex(bytes, " ").to_string(),
    }
}
