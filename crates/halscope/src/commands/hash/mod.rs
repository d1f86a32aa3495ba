//! `halscope hash`.

mod check;
pub(super) mod target;
mod tensors;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use halscope_hash::{Backend, Hasher};
use halscope_session::hashing::{Method, hash_each, list_line};

use self::target::Target;
use crate::Outcome;
use crate::files::OutputFile;
use crate::term::{Out, Safe, plural, progress};

/// Hash files with BLAKE2b-256: whole, record by record, or as a tree
///
/// With no flags, prints what `b2sum -l 256` prints.
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("lanes").args(["each", "tree"]),
    after_help = "Example:\n  halscope hash --tree testdata/captures/mlp.ireereplay"
)]
pub(crate) struct Args {
    /// The files; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// Read the files as lists of digests, and check each; exit 1 if any fails
    #[arg(short, long, conflicts_with = "each")]
    check: bool,

    /// Use the tree fingerprint that other commands show, which runs on every core
    #[arg(long)]
    tree: bool,

    /// Fingerprint each tensor of a .safetensors, .npz, .npy or .irpa file, or of its shards;
    /// with --check, compare them with the list
    #[arg(long, value_name = "CHECKPOINT", num_args = 1.., requires = "tree", conflicts_with = "each")]
    tensors: Vec<PathBuf>,

    /// Hash each N-byte record of one file, and write the raw 32-byte digests
    #[arg(long, value_name = "N", value_parser = target::record_len)]
    each: Option<usize>,

    /// Write the digests of --each here instead of to standard output
    #[arg(short, long, value_name = "FILE", requires = "each", conflicts_with_all = ["tree", "check"])]
    out: Option<PathBuf>,

    /// Replace the output if it exists
    #[arg(long, requires = "out")]
    force: bool,

    /// Where --each or --tree runs; an instruction set forces that path of the CPU [default: cpu]
    #[arg(long, value_parser = Target::parser(), requires = "lanes")]
    backend: Option<Target>,

    /// The CPU threads for --each or --tree [default: one for each core]
    #[arg(long, value_name = "N", value_parser = target::threads, requires = "lanes")]
    threads: Option<NonZeroUsize>,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        if let Some(record_len) = self.each {
            return self.hash_each(record_len, out);
        }
        if !self.tensors.is_empty() {
            return self.hash_tensors(out);
        }
        let method = match self.tree {
            true => Method::tree(self.hasher()?)?,
            false => Method::Whole,
        };
        match self.check {
            true => check::lists(&self.files, &method, out.outlive_reader()),
            false => print_digests(&self.files, &method, out),
        }
    }

    fn hasher(&self) -> Result<Hasher> {
        let mut hasher = Hasher::new(self.backend.map_or(Backend::Cpu, |target| target.backend))?;
        if let Some(variant) = self.backend.and_then(|target| target.variant) {
            hasher.set_variant(variant)?;
        }
        if let Some(threads) = self.threads {
            hasher.set_threads(threads)?;
        }
        Ok(hasher)
    }

    fn hash_tensors(&self, out: &mut Out) -> Result<Outcome> {
        let (shards, mut hasher) = (&self.tensors, self.hasher()?);
        if self.check {
            return tensors::check(shards, &self.files, &mut hasher, out.outlive_reader());
        }
        ensure!(
            self.files == [Path::new("-")],
            "name every file of the checkpoint after --tensors, or a list of digests with --check"
        );
        tensors::print(shards, &mut hasher, out)
    }

    fn hash_each(&self, record_len: usize, out: &mut Out) -> Result<Outcome> {
        let [path] = &self.files[..] else {
            bail!("--each takes one file, not {}", self.files.len());
        };
        let mut hasher = self.hasher()?;
        match self
            .out
            .as_deref()
            .filter(|&output| output != Path::new("-"))
        {
            Some(output) => {
                let mut file = OutputFile::create(output, self.force, &[path])?;
                hash_each(
                    &mut hasher,
                    self.threads,
                    path,
                    record_len,
                    &mut file,
                    start_progress,
                )?;
                file.commit()?;
            }
            None if io::stdout().is_terminal() => {
                bail!(
                    "--each writes raw bytes; name a file with -o, or pipe them to `xxd -p -c 32`"
                )
            }
            None => hash_each(
                &mut hasher,
                self.threads,
                path,
                record_len,
                out,
                start_progress,
            )?,
        }
        Ok(Outcome::Clean)
    }
}

fn print_digests(files: &[PathBuf], method: &Method, out: &mut Out) -> Result<Outcome> {
    let (mut unread, on_terminal) = (0, io::stdout().is_terminal());
    method.digest_files(files, start_progress, |path, digest| -> Result<()> {
        match digest {
            Ok(digest) => write_line(out, &digest, path, on_terminal)?,
            Err(error) if files.len() == 1 => return Err(error.into()),
            Err(error) => {
                unread += 1;
                out.flush()?;
                crate::advice::print(&error.into());
            }
        }
        Ok(flush_if(on_terminal, out)?)
    })?;
    if unread > 0 {
        out.flush()?;
        bail!(
            "{unread} of {} could not be read",
            plural(files.len(), "file")
        );
    }
    Ok(Outcome::Clean)
}

/// Someone who is watching sees each line as it comes.
fn flush_if(on_terminal: bool, out: &mut Out) -> io::Result<()> {
    if on_terminal { out.flush() } else { Ok(()) }
}

fn start_progress(len: u64) -> Box<dyn Fn(u64) + Sync> {
    let bar = progress::bytes("hashing", len);
    Box::new(move |hashed| bar.inc(hashed))
}

/// Writes one line of a list. Only for a terminal are all control characters escaped.
fn write_line(
    out: &mut impl Write,
    digest: &str,
    path: &Path,
    on_terminal: bool,
) -> io::Result<()> {
    let line = list_line(digest, path);
    match on_terminal {
        true => write!(out, "{}", Safe(String::from_utf8_lossy(&line)))?,
        false => out.write_all(&line)?,
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_control_characters() {
        let mut line = Vec::new();
        write_line(&mut line, "00", Path::new("a\u{1b}[2J"), true).unwrap();
        assert_eq!(line, b"00  a\\u{1b}[2J\n");
    }
}
