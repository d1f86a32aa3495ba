//! Pairing things whose order says little: by one key, and what that leaves by the next.

use std::collections::VecDeque;
use std::hash::Hash;

use foldhash::HashMap;

/// Indices into two lists, as they find partners.
pub(super) struct Matcher {
    /// Those that have none yet, in order.
    pub(super) unpaired: [Vec<usize>; 2],
    pub(super) pairs: Vec<[usize; 2]>,
}

/// Which groups with the same key are paired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Groups {
    Any,
    EqualInSize,
}

impl Matcher {
    pub(super) fn new(unpaired: [Vec<usize>; 2]) -> Self {
        let pairs = Vec::new();
        Self { unpaired, pairs }
    }

    /// Pairs, in order, the unpaired items that have the same key. `key` is given a side and an
    /// index. An item for which it returns `None` stays unpaired.
    pub(super) fn pair_by<K: Hash + Eq>(
        &mut self,
        which: Groups,
        key: impl Fn(usize, usize) -> Option<K>,
    ) {
        let mut groups = HashMap::<K, [VecDeque<usize>; 2]>::default();
        for side in [0, 1] {
            self.unpaired[side].retain(|&index| {
                let group = key(side, index).map(|key| groups.entry(key).or_default());
                group.map(|group| group[side].push_back(index)).is_none()
            });
        }
        for [mut a, mut b] in groups.into_values() {
            if which == Groups::Any || a.len() == b.len() {
                let both = ..a.len().min(b.len());
                (self.pairs).extend(a.drain(both).zip(b.drain(both)).map(<[usize; 2]>::from));
            }
            self.unpaired[0].extend(a);
            self.unpaired[1].extend(b);
        }
        self.unpaired
            .iter_mut()
            .for_each(|left| left.sort_unstable());
    }
}
