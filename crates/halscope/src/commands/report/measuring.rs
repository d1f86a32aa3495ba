//! The runs that a report's flags ask for. One that fails leaves what the others found.

use std::path::Path;

use anyhow::{Error, Result, anyhow};
use halscope_analysis::Selector;
use halscope_report::page::Measures;
use halscope_session::compare::{CompareOptions, Verdict};
use halscope_session::layers::Reference;
use halscope_session::profile::ProfileOptions;
use halscope_session::{ReplayError, VerifyOptions};
use halscope_tensor::ShapedType;

use crate::commands::verify::WORDING;
use crate::replaying::Replaying;

#[derive(Default)]
pub(super) struct Measuring {
    pub measures: Measures,
    /// What makes the exit status 1, each to follow "it shows".
    pub faults: Vec<String>,
    /// The first failure, which ends the command once the report is written.
    pub stopped: Option<Error>,
}

impl Measuring {
    pub(super) fn verdicts(&mut self, replay: &Replaying<'_>, selector: &Selector) -> Result<()> {
        let mut found = replay.verify(&VerifyOptions {
            selector: selector.clone(),
            ..VerifyOptions::default()
        })?;
        self.measures.add_verdicts(&found, WORDING);
        let faults = [
            (found.first.as_ref()).map(|it| format!("a wrong dispatch, first in {}", it.indices())),
            (found.hazards.has_overflow()).then(|| "an overflow".to_owned()),
            (found.has_wild_index()).then(|| "an index out of range".to_owned()),
        ];
        self.faults.extend(faults.into_iter().flatten());
        // As in `verify`, a crash that a finding may explain is a part of that finding.
        let error = found.error.take();
        self.stop_replay(replay, error.filter(|_| !found.may_explain_failure()));
        Ok(())
    }

    pub(super) fn time(&mut self, replay: &Replaying<'_>) {
        match replay.profile(&ProfileOptions::default()) {
            Ok(profile) => self.measures.add_time(&profile),
            Err(error) => self.go_without(replay, "times", error),
        }
    }

    pub(super) fn values(
        &mut self,
        replay: &Replaying<'_>,
        selector: &Selector,
        given: Option<ShapedType>,
    ) {
        let traced = self.measures.add_values(replay, selector, given);
        self.stop_replay(replay, traced.err());
    }

    pub(super) fn layers(
        &mut self,
        replay: &Replaying<'_>,
        reference: &Reference,
        path: &Path,
        options: &CompareOptions,
    ) {
        let mut found = match replay.compare_reference(reference, options) {
            Ok(found) => found,
            Err(error) => return self.go_without(replay, "layers", error),
        };
        self.measures.add_layers(&found, path);
        self.stop_replay(replay, found.death.take().map(Into::into));
        if found.verdict == Verdict::NothingCompared {
            self.stopped.get_or_insert(anyhow!(found.summary()));
        } else if !found.agrees {
            self.faults.push(format!("that {}", found.summary()));
        }
    }

    pub(super) fn comparison(
        &mut self,
        [a, b]: [&Replaying<'_>; 2],
        options: &CompareOptions,
    ) -> Result<()> {
        let found = a.compare(b, options)?;
        self.measures.add_comparison(&found, b, options.tolerance)?;
        if !found.agrees {
            self.faults.push(match (&found.cause, &found.first) {
                (Some(cause), _) => format!("a difference, caused in {}", cause.at.a),
                (None, Some(place)) => format!("a difference, first in {place}"),
                (None, None) => "that the captures do not agree".to_owned(),
            });
        }
        if let Some(death) = found.failure {
            self.stop_replay([a, b][death.side as usize], Some(death.failure.into()));
        }
        Ok(())
    }

    fn stop_replay(&mut self, replay: &Replaying<'_>, error: Option<ReplayError>) {
        if let Some(error) = error {
            self.stopped.get_or_insert_with(|| replay.explain(error));
        }
    }

    fn go_without(
        &mut self,
        replay: &Replaying<'_>,
        what: &'static str,
        error: halscope_session::Error,
    ) {
        // Errors name paths, which a page that is passed around must not.
        let why = match &error {
            halscope_session::Error::RunnerDied { message, .. } => message,
            _ => "the command that wrote this report says why",
        };
        self.measures.add_missing(what, format!("{why}."));
        if self.stopped.is_none() {
            self.stopped = replay.settle::<()>(Err(error)).err();
        }
    }
}
