//! Running a capture against the named tensors of the framework that its model came from.

mod reference;

use halscope_analysis::FailedCalls;
use halscope_replay::Failure;
pub use halscope_replay::layers::Status;
use halscope_replay::layers::{self as replay, Findings};
use halscope_tensor::{DType, DifferenceSummary};
use serde::Serialize;

pub use self::reference::Reference;
use self::reference::{Arrays, Origin};
use crate::Located;
use crate::compare::{CompareOptions, Verdict};
use crate::{Replayer, Result, RunFailure, plural};

/// How a run compares with the framework's.
#[derive(Clone, Debug, Serialize)]
pub struct LayerComparison {
    /// Whether the verdict is [`Verdict::Agrees`].
    pub agrees: bool,
    /// What it all comes to. Nothing is compared if the reference seems to be of something else.
    pub verdict: Verdict,
    /// The first dispatch that departs.
    pub first: Option<Located>,
    /// The layer that it should have written, if the reference has that.
    pub first_layer: Option<String>,
    /// The last layer that agrees on the way to it, or at all.
    pub last_agreeing: Option<String>,
    /// The dispatches that no layer checks, and where the fault may be instead.
    pub suspects: Vec<Located>,
    /// Sentences on what is not sure, and what was not checked.
    pub doubts: Vec<String>,
    /// Every layer, in the order of execution as far as that is known.
    pub layers: Vec<Layer>,
    /// How many of them no dispatch stores.
    pub hidden: u64,
    /// The narrow type whose rounding was allowed for.
    pub judged_as: Option<DType>,
    /// The death of the runner, if that ended the comparison.
    pub failure: Option<RunFailure>,
    /// The failed call that ended the recording.
    pub recorded_failure: Option<FailedCalls>,
    /// The same death, with what the runner printed.
    #[serde(skip)]
    pub death: Option<Failure>,
}

/// One tensor of the framework's.
#[derive(Clone, Debug, Serialize)]
pub struct Layer {
    /// What the framework calls it.
    pub name: String,
    /// What became of it.
    pub status: Status,
    /// The dispatch that it was compared with, if it agrees or departs.
    pub place: Option<Located>,
    /// How far what that wrote is from it.
    pub difference: Option<DifferenceSummary>,
    /// Whether the dispatch has the elements in another order.
    pub transposed: bool,
    /// Whether its values would fit another dispatch as well, so that it is no evidence.
    pub ambiguous: bool,
}

impl Replayer {
    /// Runs the capture, and finds the first dispatch that departs from `reference`.
    pub fn compare_reference(
        &self,
        reference: &Reference,
        options: &CompareOptions,
    ) -> Result<LayerComparison> {
        let arrays = match &reference.0 {
            Origin::Arrays(arrays) => arrays,
            Origin::Onnx(model, tools) => &Arrays::of_model(model, tools, self)?,
        };
        let reference = replay::Reference {
            layers: arrays.layers(),
            is_ordered: arrays.is_ordered,
            has_same_inputs: matches!(reference.0, Origin::Onnx(..)),
            release: &|index| arrays.release(index),
        };
        let (tolerance, given) = (options.tolerance, options.given.as_ref());
        let found = self.with(|replay| replay.compare_layers(&reference, tolerance, given));
        let found = found.map_err(|error| self.error(error))?;

        let name = |layer: usize| reference.layers[layer].name.to_owned();
        let layers = Vec::from_iter(found.outcomes.iter().map(|outcome| {
            let counterpart = outcome.counterpart.as_ref();
            Layer {
                name: name(outcome.layer),
                status: outcome.status,
                place: counterpart.map(|it| self.located(it.dispatch)),
                difference: counterpart.map(|it| DifferenceSummary::new(&it.difference, &it.ty)),
                transposed: counterpart.is_some_and(|it| it.is_transposed),
                ambiguous: counterpart.is_some_and(|it| it.is_ambiguous),
            }
        }));
        let departure = found.departure.as_ref().filter(|_| found.is_related);
        let recorded_failure = self.recorded_failure();
        let verdict = match departure {
            Some(_) => Verdict::Differs,
            None if found.failure.is_some() || recorded_failure.is_some() => Verdict::Unfinished,
            None if found.is_related => Verdict::Agrees,
            None => Verdict::NothingCompared,
        };
        let suspects = departure.iter().flat_map(|it| &it.suspects);
        Ok(LayerComparison {
            agrees: verdict == Verdict::Agrees,
            verdict,
            first: departure.map(|it| self.located(it.dispatch)),
            first_layer: departure.and_then(|it| it.layer).map(name),
            last_agreeing: found.last_agreeing.map(name),
            suspects: suspects.map(|&index| self.located(index)).collect(),
            doubts: [arrays.notes.clone(), self.doubts(&found)].concat(),
            hidden: layers
                .iter()
                .filter(|it| it.status == Status::Hidden)
                .count() as u64,
            layers,
            judged_as: found.judged_as,
            failure: found.failure.as_ref().map(|it| self.program_failure(it)),
            recorded_failure,
            death: found.failure,
        })
    }

    fn located(&self, index: u64) -> Located {
        let dispatch = self.with(|replay| replay.program.dispatch(index));
        Located::new(self, &dispatch.expect("it was traced"))
    }

    fn doubts(&self, found: &Findings) -> Vec<String> {
        let mut doubts = Vec::new();
        match &found.departure {
            Some(departure) if !found.is_related => doubts.push(format!(
                "if the reference is of this model and these inputs, the fault is at the very start, \
                 likely in dispatch {}; save the inputs among its arrays to settle that",
                departure.dispatch
            )),
            Some(departure) => {
                if departure.is_by_position {
                    doubts.push(
                        "the first dispatch to depart is too far from its layer to be matched by value, and is named by its place \
                         after those that agree".to_owned(),
                    );
                }
                if departure.may_be_input {
                    doubts.push(
                        "it departs straight after the inputs, so the reference may be for other inputs".to_owned(),
                    );
                }
            }
            None if found.is_related => doubts.extend(found.unchecked.first().map(|&first| {
                let (all, first) = (plural(found.unchecked.len(), "dispatch"), self.located(first));
                format!("no layer checks {all}; the first is {first}")
            })),
            None => {}
        }
        doubts.extend(unmatched_text(found));
        if !self.has_ir() {
            doubts.push(
                "the capture has no IR, so types, shapes and data flow are guessed; `halscope record` stores it".to_owned(),
            );
        }
        doubts
    }
}

/// A sentence on the unmatched layers, which a reader could take for layers that fusion hid.
fn unmatched_text(found: &Findings) -> Option<String> {
    let unmatched = found
        .outcomes
        .iter()
        .filter(|it| it.status == Status::Unmatched);
    let count = Some(unmatched.count()).filter(|&count| count > 0 && found.is_related)?;
    let why = match found.departure {
        Some(_) => {
            "after a departure, a layer that is wrong cannot be told from one that no dispatch stores; \
             mend the departure and compare again"
        }
        None => {
            "nothing that the run wrote resembles such a layer, and it may lie beyond the run's end"
        }
    };
    Some(format!(
        "{} unmatched and not compared: {why}",
        plural(count, "layer")
    ))
}

impl LayerComparison {
    /// The layer of this name.
    pub fn layer(&self, name: &str) -> Option<&Layer> {
        self.layers.iter().find(|it| it.name == name)
    }

    /// The verdict in a sentence.
    pub fn summary(&self) -> String {
        let agreeing = self.layers.iter().filter(|it| it.status == Status::Agrees);
        let (agreeing, all) = (agreeing.count(), plural(self.layers.len(), "layer"));
        match (&self.first, &self.first_layer) {
            (Some(first), Some(layer)) => {
                format!("{layer} is the first layer to depart, in {first}")
            }
            (Some(first), None) => format!("the first to depart is {first}"),
            _ if self.verdict == Verdict::NothingCompared => format!(
                "no dispatch agrees with any of the reference's {all}: it seems to be for other inputs or another model"
            ),
            _ if self.agrees => format!("no layer departs; {agreeing} of {all} could be compared"),
            _ => format!(
                "the run did not finish; up to there, {agreeing} of {all} could be compared, and none departs"
            ),
        }
    }
}
