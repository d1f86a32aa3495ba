//! Which tensor of one build of a model is which of another, going by the compiler's IR.
//!
//! This is hard because two builds share little but the model. They cut it into other kernels, so
//! a kernel's name or its line says where a dispatch's work is centred and not where it stops: one
//! product ends with its scale and mask, and the other leaves those to the softmax. Equal kernels
//! are merged, so the lines inside them are another layer's. Weights are repacked or folded, so
//! they cannot be recognised. And the two may differ by the very fault that is sought.
//!
//! So each side is first turned back into the model: a graph of scalar operations that knows no
//! kernels, layouts or weights (`recipe`, `graph`). Nodes that apply the same operations to the
//! same inputs share a class, and source positions tell the nodes of one class apart, such as the
//! projections of keys and of values (`nodes`). Tensors that hold matched nodes are the same
//! value (`matching`). Where that cannot be shown, a pair is only [`Likeness::Possible`], and
//! `obstacles` says what is known of the dispatches that are left.

mod graph;
mod matching;
mod nodes;
mod obstacles;
mod recipe;
mod resolve;
#[cfg(test)]
mod tests;

use halscope_capture::Capture;

use self::graph::{Graph, Launch};
use crate::Program;

/// A tensor that a dispatch writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId {
    /// The dispatch's index.
    pub dispatch: u64,
    /// Its place among that dispatch's writes.
    pub write: usize,
}

/// What is known of two tensors before their values are, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// They may be the same value of the model. That they differ means nothing.
    Possible,
    /// The IR shows nothing, but samples of their values rise and fall together.
    Correlated,
    /// They are the same value, though one may be transposed.
    SameValue,
    /// They are the same value, with the elements in the same logical order.
    SameOrder,
}

/// A tensor of each side. They have equally many elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorPair {
    /// A's tensor and B's.
    pub tensors: [TensorId; 2],
    /// How sure it is that they correspond.
    pub likeness: Likeness,
}

/// What a dispatch is to the model.
#[derive(Clone, Debug, Default)]
pub struct Work {
    /// Whether it does more than pack, unpack, transpose or copy. One without IR may.
    pub computes: bool,
    /// Why none of its results has a sure counterpart, if it computes and the IR shows a reason.
    pub obstacle: Option<Obstacle>,
    /// The indices of the dispatches that wrote what it reads.
    pub sources: Vec<u64>,
}

impl Work {
    /// Whether the other build keeps all of this dispatch's results inside kernels.
    pub fn is_fused_in_other(&self) -> bool {
        matches!(self.obstacle, Some(Obstacle::FusedInOther { .. }))
    }
}

/// Why the other build stores nothing that a dispatch's results could be compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The other build computes them, but goes on to further operations in the same kernel.
    FusedInOther {
        /// The index of the other build's dispatch that does so, if that is certain.
        dispatch: Option<u64>,
    },
    /// Both builds have the dispatch's operands, but it applies an operation that the other does not.
    UnsharedOperation,
}

/// The tensors of two programs that correspond.
#[derive(Debug)]
pub struct ValuePairing {
    /// In the order of the first side, and then of the second. A tensor can be in several pairs,
    /// as when the other side also has a packed copy.
    pub pairs: Vec<TensorPair>,
    /// For each side, by dispatch index.
    pub work: [Vec<Work>; 2],
    /// Whether the two divide the model into the same kernels.
    pub is_in_step: bool,
}

impl ValuePairing {
    /// Pairs the tensors of two programs, or gives `None` unless both have IR. `aligned` are the
    /// [dispatch pairs](super::Diff::dispatch_pairs), whose tensors are tried where nothing better is known.
    pub fn new<'a, 'b>(
        a: (&Program<'a>, &Capture<'a>),
        b: (&Program<'b>, &Capture<'b>),
        aligned: &[[u64; 2]],
    ) -> Option<Self> {
        a.0.ir().and(b.0.ir())?;
        let inputs_match = resolve::input_count(a.0) == resolve::input_count(b.0);
        let launches = [
            resolve::launches(a, inputs_match),
            resolve::launches(b, inputs_match),
        ];
        Some(Self::of(&launches, aligned))
    }

    fn of(launches: &[Vec<Launch>; 2], aligned: &[[u64; 2]]) -> Self {
        let share_positions = graph::share_positions(launches);
        let graphs = Graph::both(launches, share_positions);
        matching::pair(&graphs, share_positions, aligned)
    }
}
