//! Running two captures of one program, and judging whether they compute the same.
//!
//! In every `[T; 2]` the reference, A, comes first.

use halscope_analysis::diff::as_a_and_b;
pub use halscope_analysis::diff::{DataComparison, DataDifference};
use halscope_analysis::{Dispatch, FailedCalls};
use halscope_replay::{self as replay, Failure, Tolerance};
use halscope_tensor::{DifferenceSummary, ShapedType};
use serde::{Serialize, Serializer};

use crate::diff::{FileFingerprints, SIDE_NAMES, align};
use crate::{Error, Place, Replayer, Result, RunFailure, Size};

/// How to compare values.
#[derive(Clone, Debug, Default)]
pub struct CompareOptions {
    /// How far values may be apart.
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
    /// Whether all that they wrote is within the tolerance.
    pub agrees: bool,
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
    /// Whether they are of one size and within the tolerance.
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
        let (inputs, paired) = (diff.compare_data(), Vec::from_iter(diff.dispatch_pairs()));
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

    fn new(sides: [&Replayer; 2], mut inputs: DataComparison, values: replay::Comparison) -> Self {
        let summary = |tensor: &Option<replay::TensorDifference>| {
            (tensor.as_ref()).map(|tensor| DifferenceSummary::new(&tensor.difference, &tensor.ty))
        };
        let pairs = values.pairs.iter().map(|pair| DispatchPair {
            dispatches: [0, 1].map(|side| sides[side].place(pair.dispatches[side].step)),
            agrees: pair.agrees(),
            difference: summary(&pair.worst),
            transposed: (pair.worst.as_ref()).is_some_and(|tensor| tensor.is_transposed),
            may_be_regrouped: pair.may_be_regrouped,
        });
        let results = values.outputs.iter().map(|output| ResultPair {
            indices: output.indices,
            lengths: output.lengths,
            agrees: output.agrees(),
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
        let mut comparison = Self {
            agrees: false,
            verdict: Verdict::NothingCompared,
            input_differences: std::mem::take(&mut inputs.differences),
            inputs,
            first: None,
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

    /// A sentence on how many dispatches are in no pair, if any are. With IR, it leaves out those
    /// that only move data.
    pub fn unpaired_dispatches(&self) -> Option<String> {
        let ([a, b], [all_a, all_b], kind) = match &self.coverage {
            Some(both) => (
                both.each_ref().map(|side| side.unpaired.len()),
                both.each_ref().map(|side| side.computing),
                "computing ",
            ),
            None => (
                self.unpaired.each_ref().map(Vec::len),
                self.dispatch_counts,
                "",
            ),
        };
        let noun = if all_a == 1 { "dispatch" } else { "dispatches" };
        (a + b > 0).then(|| {
            format!("{a} of A's {all_a} {kind}{noun} and {b} of B's {all_b} could not be paired")
        })
    }

    /// A sentence for each kind of data of which some was not compared.
    pub fn uncompared_data(&self) -> Vec<String> {
        let kinds = [
            (
                "inputs",
                self.inputs.uncompared_inputs,
                "the other side has no such writes",
            ),
            (
                "weights",
                self.inputs.uncompared_weights,
                "the other side has no equal bytes, as with another type or layout",
            ),
        ];
        let sentences = kinds.into_iter().filter_map(|(what, totals, why)| {
            let [a, b] = totals.map(|total| match total.count {
                0 => "none".to_owned(),
                1 => format!("1 range ({})", Size(total.bytes)),
                count => format!("{count} ranges ({})", Size(total.bytes)),
            });
            (totals.iter().any(|total| total.count > 0))
                .then(|| format!("{what} not compared: {a} in A and {b} in B; {why}"))
        });
        sentences.collect()
    }

    /// Sentences on all that is not plain agreement, apart from the pairs that differ. There are at
    /// most `max_of_a_kind` on inputs, and as many on results.
    pub fn notes(&self, max_of_a_kind: usize) -> Vec<String> {
        let inputs = self.input_differences.iter().take(max_of_a_kind);
        let mut notes: Vec<_> = inputs
            .map(|how| format!("the inputs differ: {how}."))
            .collect();
        notes.extend(
            self.uncompared_data()
                .into_iter()
                .map(|sentence| sentence + "."),
        );
        for (name, failure) in SIDE_NAMES.iter().zip(&self.recorded_failure) {
            notes.extend(failure.map(|failure| format!("in {name}, {failure}.")));
        }
        if let Some(SideFailure { side, summary, .. }) = &self.failure {
            let name = SIDE_NAMES[*side as usize];
            notes.push(format!("{} of {name}, which ended it.", summary.message));
        }
        notes.extend(self.unpaired_dispatches().map(|sentence| sentence + "."));
        let [a, b] = self.result_counts;
        if a != b {
            let noun = if a == 1 { "result" } else { "results" };
            notes.push(format!("A has {a} {noun}, and B {b}."));
        }
        for result in self
            .results
            .iter()
            .filter(|r| !r.agrees)
            .take(max_of_a_kind)
        {
            let how = match (&result.difference, result.lengths) {
                (Some(found), _) => {
                    format!("{} of {} elements differ", found.differing, found.count)
                }
                (None, [a, b]) => format!("{a} bytes in A and {b} in B"),
            };
            notes.push(format!("result {}: {how}.", result.indices[0]));
        }
        notes
    }
}
