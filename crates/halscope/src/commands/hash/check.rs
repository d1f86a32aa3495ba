//! `--check`: whether files have the digests that lists give them.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::list::{self, Entry, List};
use super::{Method, flush_if};
use crate::Outcome;
use crate::files::Input;
use crate::term::style::{self, paint};
use crate::term::{self, Out, Safe, plural};

pub(super) fn lists(paths: &[PathBuf], method: &Method, out: &mut Out) -> Result<Outcome> {
    let (mut total, mut failed, mut unread, mut outcome) = (0, 0, 0, Outcome::Clean);
    for path in paths {
        let list = match read(path) {
            Ok(list) => list,
            Err(error) if paths.len() == 1 => return Err(error),
            Err(error) => {
                unread += 1;
                out.flush()?;
                term::error(crate::advice::explain(&error));
                continue;
            }
        };
        if let Some(first) = list.first_malformed {
            outcome = Outcome::Found;
            let lines = plural(list.malformed, "malformed line");
            term::warn(format_args!(
                "{} has {lines}, starting with line {first}",
                path.display()
            ));
        }
        total += list.entries.len();
        failed += check(&list.entries, method, out)?;
    }
    out.flush()?;
    if failed > 0 {
        let hint = match method {
            Method::Whole if failed == total => "; a list of fingerprints needs --tree",
            _ => "",
        };
        let files = plural(total, "file");
        term::warn(format_args!("{failed} of {files} did not match{hint}"));
    }
    if unread > 0 {
        bail!(
            "{unread} of {} could not be read",
            plural(paths.len(), "list")
        );
    }
    Ok(outcome.max(Outcome::found_if(failed > 0)))
}

fn read(path: &Path) -> Result<List> {
    let list = list::parse(&Input::open(path)?);
    ensure!(
        !list.entries.is_empty(),
        "{} has no line of the form `DIGEST  FILE` with a digest of 256 to 512 bits; \
         `halscope hash FILE...` writes them",
        path.display()
    );
    ensure!(
        path != "-" || list.entries.iter().all(|entry| entry.path != path),
        "a list on standard input cannot name standard input"
    );
    Ok(list)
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
                term::error(crate::advice::explain(&error));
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
