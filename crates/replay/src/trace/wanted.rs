//! Which of a dispatch's tensors a trace gives, and how much of each.

use halscope_analysis::{Tensor, Tensors};

use crate::{Read, Region};

/// An indexed tensor up to this size is taken whole: that costs less than a replay for its indices.
const MAX_WHOLE_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Writes,
    ReadsAndWrites,
    /// Of an indexed operand, this gives only the rows that are read, however small it is.
    Reads,
}

impl Wanted {
    pub(super) fn reads(self, tensors: &Tensors) -> Option<&[Tensor]> {
        (self != Self::Writes).then_some(&tensors.reads)
    }

    pub(super) fn writes(self, tensors: &Tensors) -> &[Tensor] {
        match self {
            Self::Writes | Self::ReadsAndWrites => &tensors.writes,
            Self::Reads => &[],
        }
    }

    /// As much of a tensor as is wanted, given the values of the [index tensors](Self::indices).
    pub(super) fn region(self, tensor: &Tensor, all: &Tensors, indices: &[Read]) -> Region {
        match self.wants_rows_of(tensor) {
            true => Region::rows_of(tensor, all, indices),
            false => Region::whole(tensor),
        }
    }

    /// The index tensors whose values say which rows of the wanted tensors to save.
    pub(super) fn indices(self, tensors: &Tensors) -> Vec<Region> {
        let reads = self.reads(tensors).unwrap_or_default();
        let indexed =
            (reads.iter().chain(self.writes(tensors))).filter(|tensor| self.wants_rows_of(tensor));
        let mut regions = Vec::new();
        for region in indexed.filter_map(|tensor| Region::indices_of(tensor, tensors)) {
            if !regions.contains(&region) {
                regions.push(region);
            }
        }
        regions
    }

    pub(super) fn needs_indices(self, tensors: &Tensors) -> bool {
        !self.indices(tensors).is_empty()
    }

    fn wants_rows_of(self, tensor: &Tensor) -> bool {
        self == Self::Reads || tensor.view.ty().byte_len() > MAX_WHOLE_BYTES
    }
}
