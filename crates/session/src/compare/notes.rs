//! Sentences on a comparison, for every front end.

use super::{Comparison, SideFailure};
use crate::Size;
use crate::diff::SIDE_NAMES;

impl Comparison {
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

    /// Sentences on all that is not plain agreement, apart from the pairs and results that differ.
    /// There are at most `max_on_inputs` on inputs.
    pub fn notes(&self, max_on_inputs: usize) -> Vec<String> {
        let inputs = self.input_differences.iter().take(max_on_inputs);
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
        notes
    }
}
