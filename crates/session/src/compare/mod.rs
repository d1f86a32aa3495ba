//! Running two captures of one program, and judging whether they compute the same.
//!
//! In every `[T; 2]` the reference, A, comes first.

mod cause;
mod notes;

use halscope_analysis::diff::as_a_and_b;
pub use halscope_analysis::diff::{DataComparison, DataDifference};
use halscope_analysis::{Dispatch, FailedCalls};
use halscope_replay::cause::Standing;
use halscope_replay::{self as replay, Failure, Tolerance};
use halscope_tensor::{DType, DifferenceSummary, Number, ShapedType};
use serde::{Serialize, Serializer};

pub use self::cause::{Jump, Landmark};
use crate::diff::{FileFingerprints, align};
use crate::{Error, Located, Place, Replayer, Result, RunFailure, SourceLine};

/// Wrong padding in a convolution makes about twice this noise.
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
    /// The two.
    #[serde(flatten, serialize_with = "as_a_and_b")]
    pub dispatches: [Place; 2],
    /// Whether nothing that they wrote differs for good.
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
                Some(_) => diff
                    .compare_data_across_types(Some(&replay::conversions(&a.program, &b.program))),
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

    fn new(sides: [&Replayer; 2], mut inputs: DataComparison, values: replay::Comparison) -> Self {
        let summary = |tensor: &Option<replay::TensorDifference>| {
            (tensor.as_ref()).map(|tensor| DifferenceSummary::new(&tensor.difference, &tensor.ty))
        };
        let pairs = values.pairs.iter().map(|pair| DispatchPair {
            dispatches: [0, 1].map(|side| sides[side].place(pair.dispatches[side].step)),
            agrees: pair.agrees(),
            healed: pair.standing == Standing::Healed,
            noise: Number(
                (pair.worst.as_ref()).map_or(0.0, |tensor| tensor.difference.noise_level()),
            ),
            source_line: sides[0].source_line(&pair.dispatches[0]),
            difference: summary(&pair.worst),
            transposed: (pair.worst.as_ref()).is_some_and(|tensor| tensor.is_transposed),
            may_be_regrouped: pair.may_be_regrouped,
        });
        let results = values.outputs.iter().map(|output| ResultPair {
            indices: output.indices,
            lengths: output.lengths,
            agrees: output.agrees,
            difference: summary(&output.tensor),
        });
        let places = |side: usize, dispatches: &[Dispatch]| {
            Vec::from_iter(dispatches.iter().map(|each| sides[side].place(each.step)))
        };
        let coverage = |side: usize, found: &replay::Coverage| Coverage {
            computing: found.computing,
            unpaired: places(side, &found.unpaired),
            fused: found.fused,
            suspects: places(side, &found.suspects),
        };
        let landmark = |pair: usize| {
            let [a, b] =
                [0, 1].map(|side| Located::new(sides[side], &values.pairs[pair].dispatches[side]));
            Landmark { a, b, pair }
        };
        let jump = values.jump.map(|jump| Jump {
            at: landmark(jump.node),
            noise: Number(jump.after),
            noise_before: Number(jump.before),
            suspects: [0, 1].map(|side| {
                let all = values
                    .coverage
                    .iter()
                    .flat_map(|both| &both[side].suspects_of_jump);
                all.map(|each| Located::new(sides[side], each)).collect()
            }),
        });
        let mut comparison = Self {
            agrees: false,
            verdict: Verdict::NothingCompared,
            input_differences: std::mem::take(&mut inputs.differences),
            inputs,
            first: None,
            cause: jump.clone().filter(|_| values.has_cause),
            harmless_jump: jump.filter(|_| !values.has_cause),
            first_unequal: values.first_unequal.map(landmark),
            judged_as: values.judged_as,
            pairs: pairs.collect(),
            unpaired: [0, 1].map(|side| places(side, &values.unpaired[side])),
            coverage: (values.coverage).map(|both| [0, 1].map(|side| coverage(side, &both[side]))),
            results: results.collect(),
            devices: sides.map(|side| side.devices().to_vec()),
            failure: values.failure.map(|(side, failure)| SideFailure {
                side: Side::BOTH[side],
                summary: sides[side].program_failure(&failure),
                failure,
            }),
            recorded_failure: sides.map(Replayer::recorded_failure),
            dispatch_counts: sides.map(Replayer::dispatch_count),
            result_counts: sides.map(|side| side.results().len()),
        };
        comparison.first = (comparison.first_pair()).map(|pair| pair.dispatches[0].clone());
        comparison.verdict = comparison.judge();
        comparison.agrees = comparison.verdict == Verdict::Agrees;
        comparison
    }

    fn judge(&self) -> Verdict {
        let values_differ = !self.input_differences.is_empty()
            || self.first.is_some()
            || self.results.iter().any(|result| !result.agrees);
        let has_evidence =
            !self.results.is_empty() || self.pairs.iter().any(|pair| pair.difference.is_some());
        if values_differ {
            Verdict::Differs
        } else if self.failure.is_some() || self.recorded_failure.iter().any(Option::is_some) {
            Verdict::Unfinished
        } else if self.result_counts[0] != self.result_counts[1] {
            Verdict::Differs
        } else if has_evidence || self.unpaired.iter().all(Vec::is_empty) {
            Verdict::Agrees
        } else {
            Verdict::NothingCompared
        }
    }
}
