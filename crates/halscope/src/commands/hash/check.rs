//! `--check`: whether files have the digests that lists give them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use halscope_session::hashing::{Diagnosis, List, Method};

use super::{flush_if, start_progress};
use crate::Outcome;

use crate::term::style::{self, paint};
use crate::term::{self, Out, Safe, plural};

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
        let failures = check(&mut list, method, out)?;
        total += list.entries.len();
        failed += failures;
        if failures == list.entries.len() {
            out.flush()?;
            if let Some(diagnosis) = method.diagnose(&list, start_progress) {
                print_diagnosis(path, &diagnosis);
            }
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
    let list = List::open(path)?;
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

fn print_diagnosis(list: &Path, diagnosis: &Diagnosis) {
    let list = list.display();
    match diagnosis {
        Diagnosis::Fingerprints => {
            term::warn(format_args!(
                "{list} has fingerprints; check it with --tree"
            ));
        }
        Diagnosis::PlainDigests => {
            term::warn(format_args!(
                "{list} has plain digests; check it without --tree"
            ));
        }
        Diagnosis::OtherHash(hash) => term::warn(format_args!("{list} has {hash}")),
        Diagnosis::OnlyStreams => term::note(format_args!(
            "{list} may be of another hash, such as SHA-256; fingerprints need --tree"
        )),
    }
}

/// Prints a verdict for each entry, and counts those that fail.
fn check(list: &mut List, method: &Method, out: &mut Out) -> io::Result<usize> {
    let on_terminal = io::stdout().is_terminal();
    method.check(list, start_progress, |path, matches| {
        let verdict = match matches {
            Ok(true) => paint(style::GOOD, "OK"),
            Ok(false) => paint(style::ERROR, "FAILED"),
            Err(error) => {
                out.flush()?;
                crate::advice::print(&error.into());
                paint(style::ERROR, "FAILED open or read")
            }
        };
        writeln!(out, "{}: {verdict}", Safe(path.display()))?;
        flush_if(on_terminal, out)
    })
}
