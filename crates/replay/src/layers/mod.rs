//! The dispatches of one replay against the named tensors of a framework, called layers here.
//!
//! This is hard because nothing says which dispatch computes which layer, and only values can show
//! it. But a layer after the fault no longer equals its dispatch, while a layer that fusion hid,
//! such as a product before its bias, resembles a dispatch without being it. The first must be
//! blamed, and the second only counted.
//!
//! The work has five stages:
//!
//! 1. As the trace streams past, each written tensor gets a `sketch` that no transposition changes.
//!    The sketch shortlists layers, a few samples find the layout (`trial`), and only the best
//!    candidates are compared in full (`matching`).
//! 2. `pairing` keeps the matches that both the layer and the tensor prefer. It dismisses those
//!    that `fusion` explains, and those whose error does not show in the values computed from them.
//! 3. The rule of [`crate::cause`] judges the remaining pairs, which make the `case`.
//! 4. A faulty result may resemble no layer at all. It is then found by its `position` between the
//!    layers that agree and those that depart. `blame` chooses between this answer and the rule's.
//! 5. `findings` gives each layer its status.

mod blame;
mod case;
mod findings;
mod fusion;
mod group;
mod matching;
mod pairing;
mod position;
mod sketch;
#[cfg(test)]
mod tests;
mod trial;
mod work;

use halscope_analysis::Selector;
use halscope_tensor::{DType, Difference, ShapedType, Tolerance};

use self::matching::Matcher;
use self::work::Work;
use crate::compare::precision::narrowest_type;
use crate::{Error, Failure, Replay, Result};

/// A tensor of the framework's.
#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    /// What the framework calls it.
    pub name: &'a str,
    /// Its type.
    pub ty: &'a ShapedType,
    /// Its elements, in row-major order.
    pub bytes: &'a [u8],
}

/// All that a replay is compared with.
pub struct Reference<'a> {
    /// In the order in which they were most likely computed.
    pub layers: Vec<Layer<'a>>,
    /// Whether that is the framework's own order, and not that of the names.
    pub is_ordered: bool,
    /// Whether they are known to come from the capture's inputs.
    pub has_same_inputs: bool,
    /// Lets the pages of the layer with this index leave resident memory.
    pub release: &'a dyn Fn(usize),
}

/// What became of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A dispatch wrote it.
    Agrees,
    /// A dispatch wrote something else in its place.
    Departs,
    /// No dispatch stores it, as when it is fused into a kernel.
    Hidden,
    /// It was not compared, and it is not known whether a dispatch stores it. After a fault, or after
    /// the end of the run, values cannot show that.
    Unmatched,
    /// It is one of the capture's inputs.
    Input,
}

/// A layer against the tensor that a dispatch wrote.
#[derive(Clone, Debug)]
pub struct Counterpart {
    /// The dispatch's index.
    pub dispatch: u64,
    /// How far they are apart.
    pub difference: Difference,
    /// The layer's shape, with the element type that the dispatch wrote.
    pub ty: ShapedType,
    /// Whether the elements are in another order.
    pub is_transposed: bool,
    /// Whether the values would fit another dispatch as well.
    pub is_ambiguous: bool,
}

/// One layer's outcome.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Its index in the reference.
    pub layer: usize,
    /// What became of it.
    pub status: Status,
    /// What it was compared with, if it agrees or departs.
    pub counterpart: Option<Counterpart>,
}

/// The dispatch where the replay departs from the reference.
#[derive(Clone, Debug)]
pub struct Departure {
    /// Its index.
    pub dispatch: u64,
    /// The layer that it should have written, if the reference seems to have that.
    pub layer: Option<usize>,
    /// Whether only its place pairs it with that layer, since their values have nothing in common.
    pub is_by_position: bool,
    /// Whether it reads an input that the reference is not known to share.
    pub may_be_input: bool,
    /// The other dispatches between it and the layers that agree, where the fault may be instead.
    pub suspects: Vec<u64>,
}

/// What a replay and a reference have in common, and what not.
#[derive(Debug)]
pub struct Findings {
    /// Of every layer, in the order of execution as far as that is known.
    pub outcomes: Vec<Outcome>,
    /// Whether anything shows that the reference is of this model and these inputs.
    pub is_related: bool,
    /// Where the replay departs. If the two are not related, this is only a guess.
    pub departure: Option<Departure>,
    /// The last layer that agrees on the way there, or at all.
    pub last_agreeing: Option<usize>,
    /// If nothing departs, the dispatches that compute something which reaches no layer.
    pub unchecked: Vec<u64>,
    /// The narrow type whose rounding was allowed for.
    pub judged_as: Option<DType>,
    /// The death of the runner, if that ended the comparison.
    pub failure: Option<Failure>,
}

impl Replay<'_> {
    /// Runs the capture, and finds the first dispatch that departs from `reference`. `given`
    /// overrides the types of what dispatches write.
    pub fn compare_layers(
        &self,
        reference: &Reference<'_>,
        tolerance: Tolerance,
        given: Option<&ShapedType>,
    ) -> Result<Findings> {
        let mut work = Work::of(self);
        let inputs = Vec::from_iter(self.inputs().into_iter().map(|(bytes, _)| bytes));
        let mut matcher = Matcher::new(reference, &inputs, tolerance);
        let (mut failure, mut traced_count) = (None, 0);
        for traced in self.trace(&Selector::default(), given.cloned()) {
            match traced {
                Ok(traced) => {
                    for write in &traced.writes {
                        matcher.add(traced_count, &work[traced_count], &write.ty, &write.values);
                        write.values.release();
                    }
                    traced_count += 1;
                }
                Err(Error::Failed(death)) => failure = Some(death),
                Err(error) => return Err(error),
            }
        }
        work.truncate(traced_count);

        let mut written_again = |dispatch: usize| {
            let chosen = Vec::from_iter((0..=dispatch).map(|index| index == dispatch));
            let mut tracer = crate::Tracer::of_chosen(chosen).with_given(given.cloned());
            let writes = tracer
                .next(self)
                .transpose()?
                .into_iter()
                .flat_map(|it| it.writes);
            Ok(Vec::from_iter(writes.map(|write| (write.ty, write.values))))
        };
        let narrow = narrowest_type(&self.program);
        let is_finished = failure.is_none() && self.program.run.failure().is_none();
        let findings = blame::judge(matcher, &work, narrow, is_finished, &mut written_again)?;
        Ok(Findings {
            failure,
            ..findings
        })
    }
}
