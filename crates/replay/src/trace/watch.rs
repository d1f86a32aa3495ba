//! What is saved around one dispatch, and which tensors those bytes are.
//!
//! With IR that is each written tensor, once, after the dispatch. Without, it is all that the
//! dispatch may write, before and after, for a [`Typing`](crate::typing::Typing) to guess from.

use halscope_analysis::{Dispatch, Span, Tensor, Tensors};
use halscope_tensor::ShapedType;

use super::cut::Cut;
use super::guard::Guard;
use super::{Read, Traced};
use crate::tensors::Snapshot;
use crate::{Error, Region, Replay, Result, Values, Write};

/// An indexed tensor up to this size is taken whole: that costs less than a replay for its indices.
const MAX_WHOLE_BYTES: u64 = 256 << 10;

/// Which of a dispatch's tensors are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Writes,
    WritesAndReads,
    /// The operands, and of an indexed one only the rows that are read, however small it is.
    Rows,
    /// The index tensors that a trace of the other scope needs.
    IndicesOf(&'static Scope),
}

impl Scope {
    pub(super) fn for_indices(self) -> Self {
        Self::IndicesOf(match self {
            Self::Writes => &Self::Writes,
            Self::WritesAndReads => &Self::WritesAndReads,
            Self::Rows | Self::IndicesOf(_) => &Self::Rows,
        })
    }

    pub(super) fn has_writes(self) -> bool {
        matches!(self, Self::Writes | Self::WritesAndReads)
    }

    pub(super) fn needs_indices(self, tensors: &Tensors) -> bool {
        !self.indices(tensors).is_empty()
    }

    /// The wanted reads and writes.
    fn choose(self, tensors: &Tensors) -> [&[Tensor]; 2] {
        match self {
            Self::Writes => [&[], &tensors.writes],
            Self::WritesAndReads => [&tensors.reads, &tensors.writes],
            Self::Rows => [&tensors.reads, &[]],
            Self::IndicesOf(_) => [&[], &[]],
        }
    }

    fn wants_rows_of(self, tensor: &Tensor) -> bool {
        self == Self::Rows || tensor.view.ty().byte_len() > MAX_WHOLE_BYTES
    }

    /// As much of a tensor as is wanted, given the values of the index tensors that this needs.
    pub(super) fn region(self, tensor: &Tensor, all: &Tensors, indices: &[Read]) -> Region {
        match self.wants_rows_of(tensor) {
            true => Region::rows_of(tensor, all, indices),
            false => Region::whole(tensor),
        }
    }

    fn indices(self, tensors: &Tensors) -> Vec<Region> {
        let wanted = self.choose(tensors).into_iter().flatten();
        let mut regions = Vec::new();
        for region in (wanted.filter(|tensor| self.wants_rows_of(tensor)))
            .filter_map(|tensor| Region::indices_of(tensor, tensors))
        {
            if !regions.contains(&region) {
                regions.push(region);
            }
        }
        regions
    }
}

pub(super) enum Watch {
    /// The ranges that it may write.
    Guessed(Vec<Span>),
    Exact {
        reads: Option<Vec<(Region, Cut)>>,
        writes: Vec<Target>,
        /// The indices that chose the rows, and what the scout found in them.
        indices: Vec<(Cut, Values)>,
        guard: Guard,
    },
}

pub(super) struct Target {
    region: Region,
    cut: Cut,
    /// Whether the dispatch may leave some elements as they were, as in a scatter's whole target.
    is_partly_kept: bool,
}

impl Watch {
    /// `indices` are the values of the index tensors that `scope` needs.
    pub(super) fn new(
        replay: &Replay<'_>,
        dispatch: &Dispatch,
        tensors: Option<&Tensors>,
        scope: Scope,
        indices: &[Read],
    ) -> Self {
        let Some(tensors) = tensors else {
            return Self::Guessed(replay.typing.written_ranges(&replay.program, dispatch));
        };
        let with_cut = |region: Region| {
            let cut = Cut::of(&region);
            (region, cut)
        };
        let region = |tensor: &Tensor| with_cut(scope.region(tensor, tensors, indices));
        let target = |tensor: &Tensor| {
            let (region, cut) = region(tensor);
            Target {
                is_partly_kept: tensor.is_partial && region.rows.is_none(),
                region,
                cut,
            }
        };
        let [reads, writes] = scope.choose(tensors);
        Self::Exact {
            reads: match scope {
                Scope::Writes => None,
                Scope::IndicesOf(other) => {
                    Some(other.indices(tensors).into_iter().map(with_cut).collect())
                }
                _ => Some(reads.iter().map(region).collect()),
            },
            writes: writes.iter().map(target).collect(),
            indices: (indices.iter())
                .map(|index| (Cut::of(&index.region), index.values.clone()))
                .collect(),
            guard: Guard::default(),
        }
    }

    /// Watches `margin` bytes around the results too. Without IR there are no results to go by,
    /// and nothing is watched.
    pub(super) fn guarded(mut self, margin: u64, size_of: impl Fn(u64) -> u64) -> Self {
        match &mut self {
            Self::Guessed(ranges) => ranges.clear(),
            Self::Exact { .. } if margin == 0 => {}
            Self::Exact { writes, guard, .. } => {
                let results = writes.iter().map(|write| (&write.region, &write.cut));
                *guard = Guard::around(&Vec::from_iter(results), margin, size_of);
            }
        }
        self
    }

    /// The ranges whose bytes are needed as they are before the dispatch.
    pub(super) fn before(&self) -> impl Iterator<Item = Span> + use<> {
        match self {
            Self::Guessed(ranges) => ranges.clone(),
            Self::Exact {
                reads,
                writes,
                indices,
                guard,
            } => {
                let kept = writes.iter().filter(|write| write.is_partly_kept);
                let cuts = (indices.iter().map(|(cut, _)| cut))
                    .chain(reads.iter().flatten().map(|(_, cut)| cut))
                    .chain(kept.map(|write| &write.cut));
                let ranges = cuts.flat_map(|cut| &cut.ranges);
                ranges.chain(&guard.ranges).copied().collect()
            }
        }
        .into_iter()
    }

    /// The ranges whose bytes are needed as they are after it.
    pub(super) fn after(&self) -> impl Iterator<Item = Span> + use<> {
        match self {
            Self::Guessed(ranges) => ranges.clone(),
            Self::Exact { writes, guard, .. } => {
                let ranges = writes.iter().flat_map(|write| &write.cut.ranges);
                ranges.chain(&guard.ranges).copied().collect()
            }
        }
        .into_iter()
    }

    /// The dispatch's tensors, given the bytes of each range of `before` and of `after`.
    pub(super) fn traced(
        self,
        replay: &Replay<'_>,
        dispatch: Dispatch,
        [mut before, mut after]: [&[Values]; 2],
        given: Option<&ShapedType>,
    ) -> Result<Traced> {
        let (reads, writes, indices, guard) = match self {
            Self::Exact {
                reads,
                writes,
                indices,
                guard,
            } => (reads, writes, indices, guard),
            Self::Guessed(ranges) => {
                let snapshot = |(span, (before, after)): (Span, (&Values, &Values))| Snapshot {
                    span,
                    before: before.clone(),
                    after: after.clone(),
                };
                let ranges = ranges.into_iter().zip(before.iter().zip(after));
                let snapshots: Vec<Snapshot> = ranges.map(snapshot).collect();
                return Ok(Traced {
                    writes: replay.typing.writes(&dispatch, &snapshots, given),
                    reads: None,
                    strays: Vec::new(),
                    dispatch,
                    snapshots,
                });
            }
        };
        for (cut, scouted) in indices {
            if *take(&cut, &mut before) != *scouted {
                return Err(Error::UnsteadyIndices(dispatch.step));
            }
        }
        let read = |(region, cut): (Region, Cut)| Read {
            values: take(&cut, &mut before),
            ty: cut.ty,
            region,
        };
        let reads = reads.map(|reads| reads.into_iter().map(read).collect());
        let write = |target: Target| {
            let kept = (target.is_partly_kept).then(|| take(&target.cut, &mut before));
            Write::exact(target.region, take(&target.cut, &mut after), kept, given)
        };
        let writes = Vec::from_iter(writes.into_iter().map(write));
        let results = Vec::from_iter(writes.iter().filter_map(|write| write.region.as_ref()));
        Ok(Traced {
            strays: guard.strays(&results, before, after),
            writes,
            reads,
            dispatch,
            snapshots: Vec::new(),
        })
    }
}

/// Assembles a tensor from the first of `saved`, and leaves the rest there.
fn take(cut: &Cut, saved: &mut &[Values]) -> Values {
    let (own, rest) = saved.split_at(cut.ranges.len());
    *saved = rest;
    cut.assemble(own)
}
