//! Turning what the replays measured into a [`Comparison`], with its verdict.

use halscope_analysis::Dispatch;
use halscope_replay as replay;
use halscope_replay::cause::Standing;
use halscope_tensor::{DifferenceSummary, Number};

use super::{
    Comparison, Coverage, DataComparison, DispatchPair, Jump, Landmark, ResultPair, Side,
    SideFailure, Verdict,
};
use crate::{Located, Replayer};

impl Comparison {
    pub(super) fn new(
        sides: [&Replayer; 2],
        mut inputs: DataComparison,
        values: replay::Comparison,
    ) -> Self {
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
            obstacles: found.obstacles.clone(),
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
