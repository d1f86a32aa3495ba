//! `halscope hash`.

mod check;
mod each;
mod list;
mod other_hash;
mod source;
mod striped;
pub(super) mod target;
mod tensors;

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, bail, ensure};
use halscope_hash::{Backend, Fingerprinter, Hasher};
use rayon::prelude::*;

use self::source::Source;
use self::target::Target;
use crate::Outcome;
use crate::files::{Input, OutputFile};
use crate::term::{Out, plural};

/// The bytes in a BLAKE2b-256 digest.
pub(super) const DIGEST_LEN: usize = 32;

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
        let method = match self.tree.then(|| self.hasher()).transpose()? {
            Some(cpu) if cpu.backend() == Backend::Cpu => {
                Method::Tree(Box::new(cpu.fingerprinter()?))
            }
            Some(gpu) => Method::TreeOnGpu(Mutex::new(gpu)),
            None => Method::Whole,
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
                each::hash(&mut hasher, self.threads, path, record_len, &mut file)?;
                file.commit()?;
            }
            None if io::stdout().is_terminal() => {
                bail!(
                    "--each writes raw bytes; name a file with -o, or pipe them to `xxd -p -c 32`"
                )
            }
            None => each::hash(&mut hasher, self.threads, path, record_len, out)?,
        }
        Ok(Outcome::Clean)
    }
}

/// How a file becomes one digest.
enum Method {
    Whole,
    /// An empty fingerprint, to be cloned for each file.
    Tree(Box<Fingerprinter>),
    TreeOnGpu(Mutex<Hasher>),
}

impl Method {
    /// The digest of a file in hex. Only whole-file digests come in lengths other than 32 bytes.
    fn digest(&self, path: &Path, len: usize, show_progress: bool) -> Result<String> {
        const BLOCK_LEN: usize = 16 << 20;
        let source = || Source::open(path, show_progress);
        match self {
            Self::Whole => {
                let mut state = blake2b_simd::Params::new().hash_length(len).to_state();
                source()?.stream(|block| _ = state.update(block))?;
                Ok(state.finalize().to_hex().to_string())
            }
            Self::Tree(empty) => {
                let mut tree = Fingerprinter::clone(empty);
                source()?.blocks(BLOCK_LEN, |block| {
                    tree.update(block);
                    Ok(())
                })?;
                Ok(tree.finish().to_string())
            }
            Self::TreeOnGpu(hasher) => {
                let mut hasher = hasher.lock().unwrap_or_else(PoisonError::into_inner);
                Ok(hasher.fingerprint(&Input::open(path)?)?.to_string())
            }
        }
    }

    /// Calls `report` with the digest of each item's file, in order. `file` gives the path and the
    /// digest's length.
    fn digest_all<T: Sync>(
        &self,
        items: &[T],
        file: impl Fn(&T) -> (&Path, usize) + Sync,
        mut report: impl FnMut(&T, Result<String>) -> Result<()>,
    ) -> Result<()> {
        // A whole-file hash keeps only one core busy, so several files are hashed at once.
        let at_once = match self {
            Self::Whole if items.len() > 1 => 8 * rayon::current_num_threads(),
            _ => 1,
        };
        for batch in items.chunks(at_once) {
            let digest = |item, alone| {
                let (path, len) = file(item);
                self.digest(path, len, alone)
            };
            // Streams are read in the order given, for two names may lead to the same one.
            let is_file = |item| file(item).0 != Path::new("-") && file(item).0.is_file();
            let digests: Vec<_> = match batch.len() > 1 && batch.iter().all(is_file) {
                true => batch.par_iter().map(|item| digest(item, false)).collect(),
                false => batch.iter().map(|item| digest(item, true)).collect(),
            };
            for (item, digest) in batch.iter().zip(digests) {
                report(item, digest)?;
            }
        }
        Ok(())
    }
}

fn print_digests(files: &[PathBuf], method: &Method, out: &mut Out) -> Result<Outcome> {
    let (mut unread, on_terminal) = (0, io::stdout().is_terminal());
    method.digest_all(
        files,
        |path| (path, DIGEST_LEN),
        |path, digest| {
            match digest {
                Ok(digest) => list::write_line(out, &digest, path, on_terminal)?,
                Err(error) if files.len() == 1 => return Err(error),
                Err(error) => {
                    unread += 1;
                    out.flush()?;
                    crate::advice::print(&error);
                }
            }
            Ok(flush_if(on_terminal, out)?)
        },
    )?;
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
