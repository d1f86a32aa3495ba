//! The runs that a report asks for. One that fails leaves what the others found.

use std::path::Path;

use halscope_analysis::Selector;
use halscope_session::compare::{CompareOptions, Verdict};
use halscope_session::layers::Reference;
use halscope_session::profile::ProfileOptions;
use halscope_session::{Error, ReplayError, Replayer, Result, VerifyOptions};

use super::Measures;

/// What to run a capture for.
pub struct Runs<'r> {
    /// The dispatches that are verified, and whose writes are listed.
    pub selector: &'r Selector,
    /// Judges the dispatches against their IR.
    pub verify: bool,
    /// Times the steps.
    pub time: bool,
    /// Traces what the dispatches write.
    pub values: bool,
    /// A framework's layers to compare with, and the path that they came from.
    pub reference: Option<(&'r Reference, &'r Path)>,
    /// Another capture to compare with.
    pub against: Option<&'r Replayer>,
    /// How values are read and compared.
    pub compare: CompareOptions,
}

impl Measures {
    /// Runs the capture for all that `runs` asks. It fails only if a question is refused. A run
    /// that ends early is noted on the page, and its error is kept in [`stopped`](Self::stopped).
    pub fn of(replayer: &Replayer, runs: &Runs<'_>) -> Result<Self> {
        let mut measures = Self::default();
        // First, since it refuses a capture without IR.
        if runs.verify {
            measures.run_verify(replayer, runs.selector)?;
        }
        if runs.time {
            match replayer.profile(&ProfileOptions::default()) {
                Ok(profile) => measures.add_time(&profile),
                Err(error) => measures.go_without("times", error),
            }
        }
        if runs.values {
            let traced = measures.add_values(replayer, runs.selector, runs.compare.given.clone());
            measures.note_stop(replayer, traced.err());
        }
        if let Some(reference) = runs.reference {
            measures.run_layers(replayer, reference, &runs.compare);
        }
        if let Some(other) = runs.against {
            measures.run_comparison([replayer, other], &runs.compare)?;
        }
        Ok(measures)
    }

    fn run_verify(&mut self, replayer: &Replayer, selector: &Selector) -> Result<()> {
        let mut found = replayer.verify(&VerifyOptions {
            selector: selector.clone(),
            ..VerifyOptions::default()
        })?;
        self.add_verdicts(&found);
        let faults = [
            (found.first.as_ref()).map(|it| format!("a wrong dispatch, first in {}", it.indices())),
            (found.hazards.has_overflow()).then(|| "an overflow".to_owned()),
            (found.has_wild_index()).then(|| "an index out of range".to_owned()),
        ];
        self.faults.extend(faults.into_iter().flatten());
        // As in `verify`, a crash that a finding may explain is a part of that finding.
        let error = found.error.take();
        self.note_stop(replayer, error.filter(|_| !found.may_explain_failure()));
        Ok(())
    }

    fn run_layers(
        &mut self,
        replayer: &Replayer,
        (reference, path): (&Reference, &Path),
        options: &CompareOptions,
    ) {
        let mut found = match replayer.compare_reference(reference, options) {
            Ok(found) => found,
            Err(error) => return self.go_without("layers", error),
        };
        self.add_layers(&found, path);
        self.note_stop(replayer, found.death.take().map(Into::into));
        if found.verdict == Verdict::NothingCompared {
            (self.stopped).get_or_insert(Error::NoLayerCompared(found.summary()));
        } else if !found.agrees {
            self.faults.push(format!("that {}", found.summary()));
        }
    }

    fn run_comparison(&mut self, [a, b]: [&Replayer; 2], options: &CompareOptions) -> Result<()> {
        let found = a.compare(b, options)?;
        self.add_comparison(&found, b, options.tolerance)?;
        let fault = match (found.verdict, &found.cause, &found.first) {
            (Verdict::Agrees, ..) => None,
            (_, Some(cause), _) => Some(format!("a difference, caused in {}", cause.at.a)),
            (_, _, Some(place)) => Some(format!("a difference, first in {place}")),
            (Verdict::Differs, ..) => Some("that the captures do not agree".to_owned()),
            (Verdict::Unfinished, ..) => Some("that the comparison is unfinished".to_owned()),
            (Verdict::NothingCompared, ..) => Some("that nothing could be compared".to_owned()),
        };
        self.faults.extend(fault);
        if let Some(death) = found.failure {
            self.note_stop([a, b][death.side as usize], Some(death.failure.into()));
        }
        Ok(())
    }

    fn note_stop(&mut self, replayer: &Replayer, error: Option<ReplayError>) {
        if let Some(error) = error {
            self.stopped.get_or_insert_with(|| replayer.error(error));
        }
    }

    /// Says on the page why there is no `what`, although it was asked for.
    fn go_without(&mut self, what: &'static str, error: Error) {
        // Errors name paths, which a page that is passed around must not.
        let why = match &error {
            Error::RunnerDied { message, .. } => message,
            _ => "the command that wrote this report says why",
        };
        self.missing.push((what, format!("{why}.")));
        self.stopped.get_or_insert(error);
    }
}
