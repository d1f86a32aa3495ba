//! The fingerprint: BLAKE2b in its standard tree mode, two levels deep.

use std::io;

use crate::cpu::{LEAF_LEN, Leaves, MAX_LANES, Workers};
use crate::digest::Digest;

/// Enough leaves to fill the widest vector.
const GROUP_LEN: usize = MAX_LANES * LEAF_LEN;
/// The most input whose leaf digests are held at once.
const WINDOW_LEN: usize = 4096 * LEAF_LEN;

/// The fingerprint of `data`: BLAKE2b tree hashing with digest and inner size
/// 32, fanout 0, depth 2 and 16,384-byte leaves. Empty input is one empty leaf.
///
/// Large inputs are hashed on all cores. One of up to a leaf costs no thread
/// and no allocation.
///
/// ```
/// let digest = halscope_hash::fingerprint(b"abc");
/// assert_eq!(format!("{digest:.16}"), "d65157a68735eab9");
/// ```
pub fn fingerprint(data: &[u8]) -> Digest {
    fingerprint_on(Workers::fastest(), data)
}

pub(crate) fn fingerprint_on(workers: Workers, data: &[u8]) -> Digest {
    Tree::new(workers).finish(data)
}

/// Computes a [`fingerprint`] piece by piece. Pieces of a few MiB or more keep
/// every core busy.
///
/// ```
/// use halscope_hash::{Fingerprinter, fingerprint};
///
/// let mut pieces = Fingerprinter::new();
/// pieces.update(b"a");
/// pieces.update(b"bc");
/// assert_eq!(pieces.finish(), fingerprint(b"abc"));
/// ```
#[derive(Clone, Debug)]
pub struct Fingerprinter {
    tree: Tree,
    /// The end of the input so far. The last leaf is hashed differently, so
    /// bytes stay here until more are known to follow.
    pending: Vec<u8>,
}

impl Fingerprinter {
    /// Starts a fingerprint on the best instruction set and all cores.
    pub fn new() -> Self {
        Self::on(Workers::fastest())
    }

    pub(crate) fn on(workers: Workers) -> Self {
        Self {
            tree: Tree::new(workers),
            pending: Vec::new(),
        }
    }

    /// Appends `data` to the input.
    pub fn update(&mut self, mut data: &[u8]) {
        if !self.pending.is_empty() {
            let (head, rest) = data.split_at(data.len().min(GROUP_LEN - self.pending.len()));
            self.pending.extend_from_slice(head);
            if rest.is_empty() {
                return;
            }
            self.tree.add_leaves(&self.pending, false);
            self.pending.clear();
            data = rest;
        }
        let (groups, rest) = data.split_at(data.len().saturating_sub(1) / GROUP_LEN * GROUP_LEN);
        self.tree.add_leaves(groups, false);
        self.pending.extend_from_slice(rest);
    }

    /// The fingerprint of everything appended.
    #[must_use]
    pub fn finish(self) -> Digest {
        self.tree.finish(&self.pending)
    }
}

impl Default for Fingerprinter {
    fn default() -> Self {
        Self::new()
    }
}

impl io::Write for Fingerprinter {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.update(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A fingerprint in progress on the CPU: the root, and how many leaves it has taken in.
#[derive(Clone, Debug)]
struct Tree {
    workers: Workers,
    root: Root,
    leaves: u64,
}

impl Tree {
    fn new(workers: Workers) -> Self {
        Self {
            workers,
            root: Root::new(),
            leaves: 0,
        }
    }

    /// Takes in whole leaves. With `ends`, the last of them ends the input.
    fn add_leaves(&mut self, data: &[u8], ends: bool) {
        let last = ends.then(|| self.leaves + (data.len() / LEAF_LEN) as u64 - 1);
        let mut digests = Vec::new();
        for window in data.chunks(WINDOW_LEN) {
            digests.resize(window.len() / LEAF_LEN, [0; 32]);
            let first = self.leaves;
            self.workers
                .hash_leaves(Leaves { first, last }, window, &mut digests);
            self.root.add_leaves(&digests);
            self.leaves += digests.len() as u64;
        }
    }

    /// Takes in the rest of the input, which is empty only if all of it is.
    fn finish(mut self, rest: &[u8]) -> Digest {
        if rest.len() > LEAF_LEN && rest.len().is_multiple_of(LEAF_LEN) {
            self.add_leaves(rest, true);
        } else {
            let (whole, last) = rest.split_at(rest.len().saturating_sub(1) / LEAF_LEN * LEAF_LEN);
            self.add_leaves(whole, false);
            let leaf = last_node().node_offset(self.leaves).hash(last);
            self.root.add_leaves(leaf.as_bytes().as_chunks().0);
        }
        self.root.finish()
    }
}

/// The node that takes in the digests of the leaves, in order.
#[derive(Clone, Debug)]
pub(crate) struct Root(blake2b_simd::State);

impl Root {
    pub(crate) fn new() -> Self {
        Self(last_node().node_depth(1).to_state())
    }

    pub(crate) fn add_leaves(&mut self, digests: &[[u8; 32]]) {
        self.0.update(digests.as_flattened());
    }

    pub(crate) fn finish(&self) -> Digest {
        let mut digest = [0; 32];
        digest.copy_from_slice(self.0.finalize().as_bytes());
        digest.into()
    }
}

/// The digest of one leaf by `blake2b_simd`, which shares no code with our kernels.
pub(crate) fn reference_leaf(index: usize, leaf: &[u8], is_last: bool) -> [u8; 32] {
    let mut params = last_node();
    let hash = params
        .node_offset(index as u64)
        .last_node(is_last)
        .hash(leaf);
    hash.as_bytes().as_chunks().0[0]
}

/// The parameters of the node that ends its level.
fn last_node() -> blake2b_simd::Params {
    let mut params = blake2b_simd::Params::new();
    params
        .hash_length(32)
        .inner_hash_length(32)
        .fanout(0)
        .max_depth(2)
        .max_leaf_length(LEAF_LEN as u32)
        .last_node(true);
    params
}
