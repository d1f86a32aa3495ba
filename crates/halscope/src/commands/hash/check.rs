//! `--check`: whether files have the digests that lists give them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::list::{self, Entry, List};
use super::other_hash::OtherHash;
use super::{DIGEST_LEN, Method, flush_if};
use crate::Outcome;
use crate::files::Input;
use crate::term::style::{self, paint};
use crate::term::{self, Out, Safe, plural};

/// How many files are hashed again to learn why nothing in a list matches.
const MAX_RETRIED: usize = 3;

pub(super) fn lists(paths: &[PathBuf], method: &Method, out: &mut Out) -> Result<Outcome> {
    let (mut total, mut failed, mut unread, mut outcome) = (0, 0, 0, Outcome::Clean);
    for path in paths {
        let mut list = match read(path) {
            Ok(list) => list,
            Err(error) if paths.len() == 1 => return Err(error),
            Err(error) => {
                unread += 1;
                out.flush()?;
                crate::advice::print(&error);
                continue;
            }
        };
        outcome = outcome.max(Outcome::found_if(list.malformed > 0));
        for entry in &mut list.entries {
            entry.trim_name(Path::exists);
        }
        let failures = check(&list.entries, method, out)?;
        total += list.entries.len();
        failed += failures;
        if failures == list.entries.len() {
            out.flush()?;
            explain_failure(path, &list.entries, method);
        }
    }
    out.flush()?;
    if failed > 0 {
        let files = plural(total, "file");
        term::warn(format_args!("{failed} of {files} did not match"));
    }
    if unread > 0 {
        bail!(
            "{unread} of {} could not be read",
            plural(paths.len(), "list")
        );
    }
    Ok(outcome.max(Outcome::found_if(failed > 0)))
}

/// Reads a list that has at least one entry, and warns of its malformed lines.
pub(super) fn read(path: &Path) -> Result<List> {
    let name = path.display();
    let list =
        list::read(&Input::open(path)?[..]).with_context(|| format!("cannot read {name}"))?;
    if list.entries.is_empty() {
        match list.other_hash {
            Some(hash) => bail!("{name} has {hash}"),
            None => bail!(
                "{name} has no line of the form `DIGEST  FILE` with a digest of 256 to 512 bits; \
                 `halscope hash FILE...` writes them"
            ),
        }
    }
    ensure!(
        path != "-" || list.entries.iter().all(|entry| entry.path != path),
        "a list on standard input cannot name standard input"
    );
    if let Some(first) = list.first_malformed {
        let lines = plural(list.malformed, "malformed line");
        let cause = list.other_hash.map(|hash| format!(": it has {hash}"));
        let cause = cause.unwrap_or_default();
        term::warn(format_args!(
            "{name} has {lines}, starting with line {first}{cause}"
        ));
    }
    Ok(list)
}

/// Says which other hash made a list in which nothing matches. A line of `sha256sum` looks just
/// like ours, so the evidence is that hash of the smallest files.
fn explain_failure(list: &Path, entries: &[Entry], method: &Method) {
    let file_len = |entry: &Entry| {
        let metadata = entry.path.metadata().ok().filter(|_| entry.path != *"-")?;
        metadata.is_file().then_some(metadata.len())
    };
    let mut files: Vec<_> = (entries.iter())
        .filter_map(|entry| Some((file_len(entry)?, entry)))
        .collect();
    files.sort_by_key(|&(len, _)| len);
    let mut retried = files.iter().take(MAX_RETRIED);
    let list = list.display();
    match retried.find_map(|(_, entry)| true_hash(entry, method)) {
        Some(cause) => term::warn(format_args!("{list} has {cause}")),
        // A stream cannot be read again.
        None if files.is_empty() && entries.iter().all(|entry| !is_missing(entry)) => {
            term::note(format_args!(
                "{list} may be of another hash, such as SHA-256; fingerprints need --tree"
            ));
        }
        None => {}
    }
}

fn is_missing(entry: &Entry) -> bool {
    entry.path != *"-" && !entry.path.exists()
}

/// The hash other than `tried` that gives an entry's digest, and the way to check it.
fn true_hash(entry: &Entry, tried: &Method) -> Option<String> {
    let (path, len) = entry.file();
    let matches = |digest: Result<String>| digest.is_ok_and(|digest| digest == entry.digest);
    let (ours, advice) = match tried {
        Method::Whole => (
            Method::Tree(Box::default()),
            "fingerprints; check it with --tree",
        ),
        Method::Tree(_) | Method::TreeOnGpu(_) => {
            (Method::Whole, "plain digests; check it without --tree")
        }
    };
    let fits = len == DIGEST_LEN || matches!(ours, Method::Whole);
    if fits && matches(ours.digest(path, len, true)) {
        return Some(advice.to_owned());
    }
    let mut lookalikes = OtherHash::ALL.into_iter().filter(|hash| hash.len == len);
    let found = lookalikes.find(|hash| hash.digest.is_some_and(|digest| matches(digest(path))));
    found.map(|hash| hash.to_string())
}

/// Prints a verdict for each entry, and counts those that fail.
fn check(entries: &[Entry], method: &Method, out: &mut Out) -> Result<usize> {
    let (mut failed, on_terminal) = (0, io::stdout().is_terminal());
    method.digest_all(entries, Entry::file, |entry, digest| {
        let (style, verdict) = match digest {
            Ok(digest) if digest == entry.digest => (style::GOOD, "OK"),
            Ok(_) => (style::ERROR, "FAILED"),
            Err(error) => {
                out.flush()?;
                crate::advice::print(&error);
                (style::ERROR, "FAILED open or read")
            }
        };
        failed += usize::from(verdict != "OK");
        let name = Safe(entry.path.display());
        writeln!(out, "{name}: {}", paint(style, verdict))?;
        Ok(flush_if(on_terminal, out)?)
    })?;
    Ok(failed)
}
