//! `--tensors`: a fingerprint for each tensor of a checkpoint.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use halscope_hash::Hasher;
use halscope_session::hashing::checkpoint::{self, Fingerprint, Verdict};

use super::{check, write_line};
use crate::Outcome;
use crate::files::Input;
use crate::term::style::{self, paint};
use crate::term::{self, Out, Safe, plural, progress};

/// Several files are the shards of one checkpoint.
fn fingerprints(shards: &[PathBuf], hasher: &mut Hasher) -> Result<Vec<Fingerprint>> {
    let mut all = Vec::new();
    for path in shards {
        let bar = progress::bytes("hashing", 0);
        let on_progress = |done, total| {
            bar.set_length(total);
            bar.set_position(done);
        };
        all.extend(match checkpoint::fingerprints(path, hasher, &on_progress) {
            Err(checkpoint::Error::Input(error)) => return Err(error.into()),
            shard => shard.with_context(|| Input::name(path))?,
        });
    }
    Ok(all)
}

pub(super) fn print(shards: &[PathBuf], hasher: &mut Hasher, out: &mut Out) -> Result<Outcome> {
    let on_terminal = io::stdout().is_terminal();
    for Fingerprint { name, digest } in fingerprints(shards, hasher)? {
        write_line(out, &digest, Path::new(&name), on_terminal)?;
    }
    Ok(Outcome::Clean)
}

/// Several lists are the parts of one.
pub(super) fn check(
    shards: &[PathBuf],
    lists: &[PathBuf],
    hasher: &mut Hasher,
    out: &mut Out,
) -> Result<Outcome> {
    let lists = lists.iter().map(|path| check::read(path));
    let lists = lists.collect::<Result<Vec<_>>>()?;
    let any_malformed = lists.iter().any(|list| list.malformed > 0);
    let tensors = fingerprints(shards, hasher)?;

    let entries = lists.into_iter().flat_map(|list| list.entries);
    let listed = checkpoint::listed(entries, &tensors);

    let (verdicts, mut failed) = (checkpoint::compare(&tensors, &listed), 0);
    for &(name, verdict) in &verdicts {
        let text = match verdict {
            Verdict::Same => paint(style::GOOD, "OK"),
            Verdict::Differs => paint(style::ERROR, "FAILED"),
            Verdict::OnlyListed => paint(style::ERROR, "FAILED not in the checkpoint"),
            Verdict::Unlisted => paint(style::ERROR, "FAILED not in the list"),
        };
        failed += usize::from(verdict != Verdict::Same);
        writeln!(out, "{}: {text}", Safe(name))?;
    }
    out.flush()?;
    if failed > 0 {
        let tensors = plural(verdicts.len(), "tensor");
        term::warn(format_args!("{failed} of {tensors} did not match"));
    }
    Ok(Outcome::found_if(failed > 0 || any_malformed))
}
