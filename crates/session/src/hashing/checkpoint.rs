//! The fingerprint of each tensor in a checkpoint, and how those compare with a list of them.
//!
//! A fingerprint is that of the tensor's bytes, little-endian and in row-major order. So it equals
//! that of the same tensor in memory, whichever format holds it. Types and shapes do not count.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;

use halscope_hash::{Backend, Digest, Hasher};
use halscope_tensor::arrays::{self, Array};
use halscope_tensor::irpa::{self, Parameter, Storage};

use super::Entry;
use crate::{Input, OnProgress, Size};

/// How much is hashed at a time. Every splat's pattern divides it.
const PIECE_LEN: usize = 16 << 20;
/// A splat takes no room in its file, so a damaged length could ask for years of hashing.
const MAX_SPLAT_LEN: u64 = 64 << 30;

/// Why the tensors of a file could not be fingerprinted.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each has its message")]
pub enum Error {
    #[error(transparent)]
    Input(#[from] crate::Error),
    #[error("not a .safetensors, .npz, .npy or .irpa file")]
    UnknownFormat,
    #[error(transparent)]
    Arrays(#[from] arrays::Error),
    #[error(transparent)]
    Archive(#[from] irpa::Error),
    #[error("the splat {name} claims {}, and the limit is {}", Size(*.len), Size(MAX_SPLAT_LEN))]
    LongSplat { name: String, len: u64 },
    #[error(transparent)]
    Hash(#[from] halscope_hash::Error),
}

/// A tensor's name, and its fingerprint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// As the file has it.
    pub name: String,
    /// In lower-case hex.
    pub digest: String,
}

/// The fingerprints of a `.safetensors`, `.npz`, `.npy` or `.irpa` file, in the file's order.
pub fn fingerprints(
    path: &Path,
    hasher: &mut Hasher,
    on_progress: OnProgress<'_>,
) -> Result<Vec<Fingerprint>, Error> {
    let input = Input::open(path)?;
    let tensors = list(&input)?;
    let total = tensors.iter().map(Tensor::len).fold(0, u64::saturating_add);
    let (mut done, mut fingerprints) = (0_u64, Vec::new());
    // Tied weights share their bytes, and a stripped archive has the same splat many times.
    let mut known = HashMap::new();
    for tensor in &tensors {
        let key = tensor.content_key();
        let digest = match key.and_then(|key| known.get(&key)) {
            Some(&digest) => digest,
            None => tensor.fingerprint(&input, hasher)?,
        };
        known.extend(key.map(|key| (key, digest)));
        fingerprints.push(Fingerprint {
            name: tensor.name().to_owned(),
            digest: digest.to_string(),
        });
        done = done.saturating_add(tensor.len());
        on_progress(done, total);
    }
    Ok(fingerprints)
}

fn list(file: &[u8]) -> Result<Vec<Tensor<'_>>, Error> {
    if !file.starts_with(irpa::MAGIC) {
        return match arrays::list(file) {
            Err(arrays::Error::UnknownFormat) => Err(Error::UnknownFormat),
            arrays => Ok(arrays?.into_iter().map(Tensor::Array).collect()),
        };
    }
    let parameters = irpa::index(file)?.into_iter();
    let tensors = parameters.map(|parameter| match parameter.storage {
        Storage::Splat(_) if parameter.len > MAX_SPLAT_LEN => Err(Error::LongSplat {
            name: parameter.name.into_owned(),
            len: parameter.len,
        }),
        _ => Ok(Tensor::Parameter(parameter)),
    });
    tensors.collect()
}

enum Tensor<'a> {
    Array(Array<'a>),
    Parameter(Parameter<'a>),
}

/// Tensors with equal keys have equal bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ContentKey<'a> {
    Range { offset: u64, len: u64 },
    Splat { pattern: &'a [u8], len: u64 },
}

impl<'a> Tensor<'a> {
    fn name(&self) -> &str {
        match self {
            Self::Array(array) => &array.name,
            Self::Parameter(parameter) => &parameter.name,
        }
    }

    fn len(&self) -> u64 {
        match self {
            Self::Array(array) => array.byte_len(),
            Self::Parameter(parameter) => parameter.len,
        }
    }

    fn content_key(&self) -> Option<ContentKey<'a>> {
        let &Self::Parameter(Parameter { len, storage, .. }) = self else {
            return None;
        };
        Some(match storage {
            Storage::Data { offset, .. } => ContentKey::Range { offset, len },
            Storage::Splat(pattern) => ContentKey::Splat { pattern, len },
        })
    }

    fn fingerprint(&self, input: &Input, hasher: &mut Hasher) -> Result<Digest, Error> {
        if hasher.backend() == Backend::Cpu {
            let mut tree = hasher.fingerprinter()?;
            self.pieces(input, |piece| tree.update(piece))?;
            return Ok(tree.finish());
        }
        // A GPU takes a whole input at once.
        let mut whole = hasher.allocate(self.len() as usize)?;
        let mut filled = 0;
        self.pieces(input, |piece| {
            whole[filled..][..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        })?;
        Ok(hasher.fingerprint(&whole)?)
    }

    /// Gives all its bytes to `take`, in bounded memory.
    fn pieces(&self, input: &Input, mut take: impl FnMut(&[u8])) -> Result<(), Error> {
        let in_place = match self {
            Self::Array(array) => match array.in_place() {
                Some(bytes) => bytes,
                None => return Ok(array.pieces(take)?),
            },
            Self::Parameter(parameter) => match parameter.storage {
                Storage::Data { bytes, .. } => bytes,
                Storage::Splat(pattern) => {
                    repeat(pattern, parameter.len as usize, take);
                    return Ok(());
                }
            },
        };
        for piece in in_place.chunks(PIECE_LEN) {
            take(piece);
            input.release(piece);
        }
        Ok(())
    }
}

fn repeat(pattern: &[u8], len: usize, mut take: impl FnMut(&[u8])) {
    let piece = pattern.repeat(len.min(PIECE_LEN).div_ceil(pattern.len()));
    for start in (0..len).step_by(PIECE_LEN) {
        take(&piece[..PIECE_LEN.min(len - start)]);
    }
}

/// What [`compare`] says of one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The fingerprints are equal.
    Same,
    /// They are not.
    Differs,
    /// The list has it, and the checkpoint does not.
    OnlyListed,
    /// The checkpoint has it, and the list does not.
    Unlisted,
}

/// The entries of a list as fingerprints of the tensors of `checkpoint`.
pub fn listed(
    entries: impl Iterator<Item = Entry>,
    checkpoint: &[Fingerprint],
) -> Vec<Fingerprint> {
    let names: HashSet<_> = checkpoint.iter().map(|tensor| &*tensor.name).collect();
    Vec::from_iter(entries.map(|mut entry| {
        entry.trim_name(|name| names.contains(&*name.to_string_lossy()));
        Fingerprint {
            name: entry.path.to_string_lossy().into_owned(),
            digest: entry.digest,
        }
    }))
}

/// A verdict on every tensor of a checkpoint, and then on those that only the list has. Tensors
/// that share a name are paired in order.
pub fn compare<'a>(
    checkpoint: &'a [Fingerprint],
    listed: &'a [Fingerprint],
) -> Vec<(&'a str, Verdict)> {
    let mut unpaired: HashMap<&str, VecDeque<usize>> = HashMap::new();
    for (index, entry) in listed.iter().enumerate() {
        unpaired.entry(&entry.name).or_default().push_back(index);
    }
    let mut verdicts = Vec::new();
    for Fingerprint { name, digest } in checkpoint {
        let verdict = match unpaired.get_mut(&**name).and_then(VecDeque::pop_front) {
            Some(index) if listed[index].digest == *digest => Verdict::Same,
            Some(_) => Verdict::Differs,
            None => Verdict::Unlisted,
        };
        verdicts.push((&**name, verdict));
    }
    let mut left = Vec::from_iter(unpaired.into_values().flatten());
    left.sort_unstable();
    verdicts.extend((left.into_iter()).map(|index| (&*listed[index].name, Verdict::OnlyListed)));
    verdicts
}
