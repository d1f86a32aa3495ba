//! One digest for each file, and whether those are the digests that a list gives.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use halscope_hash::{Backend, Fingerprinter, Hasher};
use rayon::prelude::*;

use super::source::Source;
use super::{DIGEST_LEN, Entry, List, OtherHash, StartProgress};
use crate::{Input, Result};

/// How many files are hashed again to learn why nothing in a list matches.
const MAX_RETRIED: usize = 3;

/// Why no file has the digest that a list gives it.
pub enum Diagnosis {
    /// The list has tree fingerprints, and plain digests were tried.
    Fingerprints,
    /// The list has plain digests, and fingerprints were tried.
    PlainDigests,
    /// Another hash made the list.
    OtherHash(OtherHash),
    /// The list names only streams, which cannot be read again to find out.
    OnlyStreams,
}

/// How a file becomes one digest.
pub enum Method {
    /// Plain BLAKE2b of the whole file.
    Whole,
    /// The tree fingerprint on the CPU. This one is empty, and is cloned for each file.
    Tree(Box<Fingerprinter>),
    /// The tree fingerprint on a GPU.
    TreeOnGpu(Mutex<Hasher>),
}

impl Method {
    /// The tree fingerprint, computed by `hasher`.
    pub fn tree(hasher: Hasher) -> Result<Self> {
        Ok(match hasher.backend() {
            Backend::Cpu => Self::Tree(Box::new(hasher.fingerprinter()?)),
            _ => Self::TreeOnGpu(Mutex::new(hasher)),
        })
    }

    /// Calls `report` with each file and its digest in hex, in order.
    pub fn digest_files<E>(
        &self,
        files: &[PathBuf],
        progress: StartProgress,
        mut report: impl FnMut(&Path, Result<String>) -> Result<(), E>,
    ) -> Result<(), E> {
        let report = |path: &PathBuf, digest| report(path, digest);
        self.digest_all(files, |path| (path, DIGEST_LEN), progress, report)
    }

    /// Calls `report` with each file of a list and whether it has its digest, in order. Returns how
    /// many do not, or cannot be read.
    pub fn check<E>(
        &self,
        list: &mut List,
        progress: StartProgress,
        mut report: impl FnMut(&Path, Result<bool>) -> Result<(), E>,
    ) -> Result<usize, E> {
        for entry in &mut list.entries {
            entry.trim_name(Path::exists);
        }
        let mut failed = 0;
        self.digest_all(&list.entries, Entry::file, progress, |entry, digest| {
            let matches = digest.map(|digest| digest == entry.digest);
            failed += usize::from(!matches!(matches, Ok(true)));
            report(&entry.path, matches)
        })?;
        Ok(failed)
    }

    /// Which other hash made a list in which nothing matches. A line of `sha256sum` looks just
    /// like ours, so the evidence is that hash of the smallest files.
    pub fn diagnose(&self, list: &List, progress: StartProgress) -> Option<Diagnosis> {
        let file_len = |entry: &Entry| {
            let metadata = entry.path.metadata().ok().filter(|_| entry.path != *"-")?;
            metadata.is_file().then_some(metadata.len())
        };
        let mut files: Vec<_> = (list.entries.iter())
            .filter_map(|entry| Some((file_len(entry)?, entry)))
            .collect();
        if files.is_empty() && !list.entries.iter().any(is_missing) {
            return Some(Diagnosis::OnlyStreams);
        }
        files.sort_by_key(|&(len, _)| len);
        (files.iter().take(MAX_RETRIED)).find_map(|(_, entry)| self.retry(entry, progress))
    }

    /// The hash other than this one that gives an entry's digest.
    fn retry(&self, entry: &Entry, progress: StartProgress) -> Option<Diagnosis> {
        let (path, len) = entry.file();
        let matches = |digest: Result<String>| digest.is_ok_and(|digest| digest == entry.digest);
        let (other_method, diagnosis) = match self {
            Self::Whole => (Self::Tree(Box::default()), Diagnosis::Fingerprints),
            Self::Tree(_) | Self::TreeOnGpu(_) => (Self::Whole, Diagnosis::PlainDigests),
        };
        let fits = len == DIGEST_LEN || matches!(other_method, Self::Whole);
        if fits && matches(other_method.digest(path, len, Some(progress))) {
            return Some(diagnosis);
        }
        let mut lookalikes = OtherHash::ALL.into_iter().filter(|hash| hash.len == len);
        let found =
            lookalikes.find(|hash| hash.digest.is_some_and(|of| matches(of(path, progress))));
        found.map(Diagnosis::OtherHash)
    }

    /// The digest of a file in hex. Only whole-file digests come in lengths other than 32 bytes.
    fn digest(&self, path: &Path, len: usize, progress: Option<StartProgress>) -> Result<String> {
        const BLOCK_LEN: usize = 16 << 20;
        let source = || Source::open(path, progress);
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
    fn digest_all<T: Sync, E>(
        &self,
        items: &[T],
        file: impl Fn(&T) -> (&Path, usize) + Sync,
        progress: StartProgress,
        mut report: impl FnMut(&T, Result<String>) -> Result<(), E>,
    ) -> Result<(), E> {
        // A whole-file hash keeps only one core busy, so several files are hashed at once.
        let at_once = match self {
            Self::Whole if items.len() > 1 => 8 * rayon::current_num_threads(),
            _ => 1,
        };
        for batch in items.chunks(at_once) {
            let digest = |item, progress| {
                let (path, len) = file(item);
                self.digest(path, len, progress)
            };
            // Streams are read in the order given, for two names may lead to the same one.
            let is_file = |item| file(item).0 != Path::new("-") && file(item).0.is_file();
            let digests: Vec<_> = match batch.len() > 1 && batch.iter().all(is_file) {
                true => batch.par_iter().map(|item| digest(item, None)).collect(),
                false => batch
                    .iter()
                    .map(|item| digest(item, Some(progress)))
                    .collect(),
            };
            for (item, digest) in batch.iter().zip(digests) {
                report(item, digest)?;
            }
        }
        Ok(())
    }
}

fn is_missing(entry: &Entry) -> bool {
    entry.path != *"-" && !entry.path.exists()
}
