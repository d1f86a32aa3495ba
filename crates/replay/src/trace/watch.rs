//! What is saved around one dispatch, and which tensors those bytes are.
//!
//! With IR, each written tensor is saved once, after the dispatch. Without IR, all that the dispatch
//! may write is saved both before and after it, and the tensors are guessed from what changed.

use halscope_analysis::{Dispatch, Span, Tensor, Tensors};
use halscope_tensor::ShapedType;

use super::Traced;
use super::cut::Cut;
use super::guard::Guard;
use super::wanted::Wanted;
use crate::tensors::Snapshot;
use crate::{Error, Read, Region, Replay, Result, Values, Write};

pub(super) enum Watch {
    /// The ranges that a dispatch without IR may write.
    Guessed(Vec<Span>),
    Exact(Exact),
}

/// The tensors that are saved of a dispatch with IR. Their ranges are saved in the order of these
/// fields, and [`traced`](Self::traced) takes the bytes back in that order.
#[derive(Default)]
pub(super) struct Exact {
    /// The index tensors that chose the rows, and what the scout found in them. They are saved
    /// again, to make sure that this replay computes the same indices.
    indices: Vec<(Cut, Values)>,
    reads: Option<Vec<(Region, Cut)>>,
    writes: Vec<Target>,
    guard: Guard,
}

/// A tensor that the dispatch writes.
struct Target {
    region: Region,
    cut: Cut,
    /// Whether the dispatch may leave some elements as they were, as in a scatter's whole target.
    is_partly_kept: bool,
}

impl Watch {
    /// Watches the wanted tensors. `indices` are the values of the [`Wanted::indices`].
    pub(super) fn of_tensors(tensors: &Tensors, wanted: Wanted, indices: &[Read]) -> Self {
        let region = |tensor: &Tensor| with_cut(wanted.region(tensor, tensors, indices));
        let target = |tensor: &Tensor| {
            let (region, cut) = region(tensor);
            Target {
                is_partly_kept: tensor.is_partial && region.rows.is_none(),
                region,
                cut,
            }
        };
        Self::Exact(Exact {
            indices: (indices.iter())
                .map(|index| (Cut::of(&index.region), index.values.clone()))
                .collect(),
            reads: (wanted.reads(tensors)).map(|reads| reads.iter().map(region).collect()),
            writes: wanted.writes(tensors).iter().map(target).collect(),
            guard: Guard::default(),
        })
    }

    /// Watches only the [`Wanted::indices`], and gives them as the reads.
    pub(super) fn of_indices(tensors: &Tensors, wanted: Wanted) -> Self {
        Self::Exact(Exact {
            reads: Some(wanted.indices(tensors).into_iter().map(with_cut).collect()),
            ..Exact::default()
        })
    }

    /// Watches `margin` bytes around the results too. Without IR there are no results to go by,
    /// and nothing is watched. `size_of` gives a buffer's length.
    pub(super) fn guarded(mut self, margin: u64, size_of: impl Fn(u64) -> u64) -> Self {
        match &mut self {
            Self::Guessed(ranges) => ranges.clear(),
            Self::Exact(_) if margin == 0 => {}
            Self::Exact(Exact { writes, guard, .. }) => {
                let results = writes.iter().map(|write| (&write.region, &write.cut));
                *guard = Guard::around(&Vec::from_iter(results), margin, size_of);
            }
        }
        self
    }

    /// The ranges whose bytes are needed as they are before the dispatch.
    pub(super) fn before(&self) -> Vec<Span> {
        match self {
            Self::Guessed(ranges) => ranges.clone(),
            Self::Exact(exact) => {
                let kept = exact.writes.iter().filter(|write| write.is_partly_kept);
                let cuts = (exact.indices.iter().map(|(cut, _)| cut))
                    .chain(exact.reads.iter().flatten().map(|(_, cut)| cut))
                    .chain(kept.map(|write| &write.cut));
                let ranges = cuts.flat_map(|cut| &cut.ranges);
                ranges.chain(&exact.guard.ranges).copied().collect()
            }
        }
    }

    /// The ranges whose bytes are needed as they are after the dispatch.
    pub(super) fn after(&self) -> Vec<Span> {
        match self {
            Self::Guessed(ranges) => ranges.clone(),
            Self::Exact(exact) => {
                let ranges = exact.writes.iter().flat_map(|write| &write.cut.ranges);
                ranges.chain(&exact.guard.ranges).copied().collect()
            }
        }
    }

    /// The dispatch's tensors, given the bytes of each range of `before` and of `after`.
    pub(super) fn traced(
        self,
        replay: &Replay<'_>,
        dispatch: Dispatch,
        [before, after]: [&[Values]; 2],
        given: Option<&ShapedType>,
    ) -> Result<Traced> {
        let ranges = match self {
            Self::Exact(exact) => return exact.traced(dispatch, [before, after], given),
            Self::Guessed(ranges) => ranges.into_iter().zip(before.iter().zip(after)),
        };
        let snapshots = Vec::from_iter(ranges.map(|(span, (before, after))| Snapshot {
            span,
            before: before.clone(),
            after: after.clone(),
        }));
        Ok(Traced {
            writes: replay.guesser.writes(&dispatch, &snapshots, given),
            reads: None,
            strays: Vec::new(),
            dispatch,
            snapshots,
        })
    }
}

impl Exact {
    fn traced(
        self,
        dispatch: Dispatch,
        [mut before, mut after]: [&[Values]; 2],
        given: Option<&ShapedType>,
    ) -> Result<Traced> {
        for (cut, scouted) in self.indices {
            if *take(&cut, &mut before) != *scouted {
                return Err(Error::UnsteadyIndices(dispatch.step));
            }
        }
        let read = |(region, cut): (Region, Cut)| Read {
            values: take(&cut, &mut before),
            ty: cut.ty,
            region,
        };
        let reads = (self.reads).map(|reads| reads.into_iter().map(read).collect());
        let write = |target: Target| {
            let kept = (target.is_partly_kept).then(|| take(&target.cut, &mut before));
            Write::exact(target.region, take(&target.cut, &mut after), kept, given)
        };
        let writes = Vec::from_iter(self.writes.into_iter().map(write));
        let results = Vec::from_iter(writes.iter().filter_map(|write| write.region.as_ref()));
        Ok(Traced {
            strays: self.guard.strays(&results, before, after),
            writes,
            reads,
            dispatch,
            snapshots: Vec::new(),
        })
    }
}

fn with_cut(region: Region) -> (Region, Cut) {
    let cut = Cut::of(&region);
    (region, cut)
}

/// Assembles a tensor from the first entries of `saved`, and advances `saved` past them.
fn take(cut: &Cut, saved: &mut &[Values]) -> Values {
    let (own, rest) = saved.split_at(cut.ranges.len());
    *saved = rest;
    cut.assemble(own)
}
