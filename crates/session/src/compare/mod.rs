//! Running two captures of one program, and judging whether they compute the same.
//!
//! In every `[T; 2]` the reference, A, comes first.

mod assembly;
mod cause;
mod notes;
mod unpaired;

use std::collections::BTreeMap;

use halscope_analysis::FailedCalls;
pub use halscope_analysis::diff::{DataComparison, DataDifference};
use halscope_analysis::diff::{Obstacle, as_a_and_b};
use halscope_replay::{self as replay, Failure, Tolerance};
use halscope_tensor::{DType, DifferenceSummary, Number, ShapedType};
use serde::{Serialize, Serializer};

pub use self::cause::{Jump, Landmark};
pub use self::unpaired::Suspect;
use crate::diff::{FileFingerprints, align};
use crate::{Error, Place, Replayer, Result, RunFailure, SourceLine};

/// From this noise on, a fault can hide in it. Wrong padding in a convolution makes about twice as much.
const HIGH_NOISE: f64 = 0.12;

/// How to compare values.
#[derive(Clone, Debug, Default)]
pub struct CompareOptions {
    /// How far values may be apart. Unless it is given, runs in different types are judged by noise.
    pub tolerance: Tolerance,
    /// The type to read what dispatches write, and the results, as. By default it is the IR's, or guessed.
    pub given: Option<ShapedType>,
}

/// What two runs have in common, and what not.
#[derive(Clone, Debug, Serialize)]
pub struct Comparison {
    /// Whether the verdict is [`Verdict::Agrees`].
    pub agrees: bool,
    /// What it all comes to.
    pub verdict: Verdict,
    /// The ways in which the inputs and weights differ.
    #[serde(serialize_with = "as_sentences")]
    pub input_differences: Vec<DataDifference>,
    /// How much of the inputs and weights was found equal, and how much was not compared.
    pub inputs: DataComparison,
    /// In A, the first pair that differs.
    pub first: Option<Place>,
    /// Where the difference comes from, if a pair differs or leads to a result that does.
    pub cause: Option<Jump>,
    /// Where the error jumps most, if nothing differs.
    #[serde(skip)]
    pub harmless_jump: Option<Jump>,
    /// The first pair that is not equal, and has not healed.
    pub first_unequal: Option<Landmark>,
    /// The narrow type that only one side has, if values were judged by its rounding and no tolerance.
    pub judged_as: Option<DType>,
    /// The dispatches that were compared, in order.
    pub pairs: Vec<DispatchPair>,
    /// The dispatches that have no counterpart, or whose tensors are laid out differently from it.
    #[serde(serialize_with = "as_a_and_b")]
    pub unpaired: [Vec<Place>; 2],
    /// If both have IR, how much was compared of the dispatches that compute.
    #[serde(serialize_with = "as_a_and_b_or_null")]
    pub coverage: Option<[Coverage; 2]>,
    /// The results, paired from the last.
    pub results: Vec<ResultPair>,
    /// The devices that each ran on.
    #[serde(serialize_with = "as_a_and_b")]
    pub devices: [Vec<String>; 2],
    /// The death of a runner that ended the comparison.
    pub failure: Option<SideFailure>,
    /// The failed call that ended each recording.
    #[serde(serialize_with = "as_a_and_b")]
    pub recorded_failure: [Option<FailedCalls>; 2],
    /// How many dispatches each has.
    #[serde(skip)]
    pub dispatch_counts: [u64; 2],
    /// How many results each has.
    #[serde(skip)]
    pub result_counts: [usize; 2],
}

fn as_sentences<S: Serializer>(all: &[DataDifference], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(all.iter().map(ToString::to_string))
}

fn as_a_and_b_or_null<S: Serializer>(
    both: &Option<[Coverage; 2]>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match both {
        Some(both) => as_a_and_b(both, serializer),
        None => serializer.serialize_none(),
    }
}

/// How much was compared of one side's dispatches that do more than pack, transpose or copy.
#[derive(Clone, Debug, Serialize)]
pub struct Coverage {
    /// How many there are.
    pub computing: u64,
    /// Those that are in no pair.
    pub unpaired: Vec<Place>,
    /// How many of those write only values that the other side keeps inside its kernels.
    pub fused: u64,
    /// By dispatch index, why they are in no pair, where the IR shows a reason.
    #[serde(skip)]
    obstacles: BTreeMap<u64, Obstacle>,
    /// The unpaired dispatches, computing or not, that lie between the first pair that differs and
    /// the pairs before it. The difference may arise in any of them.
    pub suspects: Vec<Place>,
}

/// What a comparison comes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Both ran to their ends, and all that could be compared agrees.
    Agrees,
    /// Inputs, weights, a pair of dispatches or the results differ.
    Differs,
    /// A runner died or a recorded run failed, and nothing differs up to there.
    Unfinished,
    /// There are dispatches, but no value of one capture could be compared with the other.
    NothingCompared,
}

/// A dispatch of A and its counterpart in B.
#[derive(Clone, Debug, Serialize)]
pub struct DispatchPair {
    /// A's and B's.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub dispatches: [Place; 2],
    /// Whether all that they wrote agrees, or heals.
    pub agrees: bool,
    /// Whether they differ, but what is computed from them does not.
    pub healed: bool,
    /// The [noise](halscope_tensor::Difference::noise_level) of the tensor that differs most.
    pub noise: Number,
    /// A's line, if the capture tells.
    #[serde(skip)]
    pub source_line: Option<SourceLine>,
    /// The tensor that differs most, or `None` if neither changed anything.
    pub difference: Option<DifferenceSummary>,
    /// Whether B's tensor was transposed to match A's.
    pub transposed: bool,
    /// Whether there are signs that the compilers divided the work around them differently.
    #[serde(skip)]
    pub may_be_regrouped: bool,
}

/// A result of A and its counterpart in B.
#[derive(Clone, Debug, Serialize)]
pub struct ResultPair {
    /// Their places among the results.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub indices: [usize; 2],
    /// Their lengths in bytes.
    #[serde(skip)]
    pub lengths: [u64; 2],
    /// Whether they are of one size and do not differ.
    pub agrees: bool,
    /// `None` if they have different numbers of elements.
    pub difference: Option<DifferenceSummary>,
}

/// One of the two captures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// The reference.
    A,
    /// The capture that is compared with it.
    B,
}

impl Side {
    /// Both, in order.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];
}

/// The death of one side's runner.
#[derive(Clone, Debug, Serialize)]
pub struct SideFailure {
    /// Whose runner it was.
    pub side: Side,
    /// How and where it died.
    #[serde(flatten)]
    pub summary: RunFailure,
    /// The same, with what the runner printed.
    #[serde(skip)]
    pub failure: Failure,
}

impl Replayer {
    /// Runs this capture and `other` side by side, with this one as the reference.
    pub fn compare(&self, other: &Self, options: &CompareOptions) -> Result<Comparison> {
        let sides = [self, other];
        let mut files =
            sides.map(|side| FileFingerprints::new(side.session(), side.locator().clone()));
        let diff = align(sides.map(Self::session), &mut files)?;
        let paired = Vec::from_iter(diff.dispatch_pairs());
        let inputs = self.with(|a| {
            other.with(|b| match replay::narrower_type(&a.program, &b.program) {
                Some(_) => diff.compare_data_across_types(Some(&replay::converted_inputs(
                    &a.program, &b.program,
                ))),
                None => diff.compare_data(),
            })
        });
        drop(diff);

        let (tolerance, given) = (options.tolerance, options.given.as_ref());
        let values =
            self.with(|a| other.with(|b| replay::compare(a, b, &paired, tolerance, given)));
        let values = values.map_err(|error| Error::Replay {
            name: format!("{} and {}", self.session().name(), other.session().name()),
            error: Box::new(error),
        })?;
        Ok(Comparison::new(sides, inputs, values))
    }
}

impl Comparison {
    /// The first pair that differs.
    pub fn first_pair(&self) -> Option<&DispatchPair> {
        self.pairs.iter().find(|pair| !pair.agrees)
    }

    /// If all agrees, the first pair in which a narrow type alone does as much harm as a fault.
    /// Agreement says little from there on.
    pub fn first_noisy_pair(&self) -> Option<&DispatchPair> {
        self.judged_as.filter(|_| self.agrees)?;
        (self.pairs.iter()).find(|pair| pair.noise.0 >= HIGH_NOISE && !pair.healed)
    }

    /// Of the pairs that have not healed, A's dispatch with the greatest error, and that error.
    pub fn greatest_error(&self) -> Option<(&Place, f64)> {
        let errors = (self.lasting_differences()).map(|(place, it)| (place, it.max_error.0));
        errors.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// The lowest signal-to-noise ratio of those pairs, in dB.
    pub fn lowest_snr(&self) -> f64 {
        let ratios = self.lasting_differences().map(|(_, it)| it.snr.0);
        ratios.fold(f64::INFINITY, f64::min)
    }

    fn lasting_differences(&self) -> impl Iterator<Item = (&Place, &DifferenceSummary)> {
        let lasting = self.pairs.iter().filter(|pair| !pair.healed);
        lasting.filter_map(|pair| Some((&pair.dispatches[0], pair.difference.as_ref()?)))
    }

    /// Whether every dispatch of both captures was compared.
    pub fn is_complete(&self) -> bool {
        (self.dispatch_counts.iter().zip(&self.unpaired))
            .all(|(&count, unpaired)| unpaired.is_empty() && count <= self.pairs.len() as u64)
    }
}
