//! Finding what is wrong with a capture before anything runs.
//!
//! The interpreter reports what is wrong with one record. The passes here look across several.

mod damage;
mod files;
mod findings;
mod leaks;
mod races;
mod semaphores;
mod tensors;

use halscope_capture::Capture;

pub use self::damage::Damage;
pub use self::files::FileCheck;
pub use self::findings::Findings;
use self::leaks::Leaks;
use self::races::Races;
use self::semaphores::Semaphores;
use self::tensors::TensorChecks;
use crate::{Action, Code, Event, Finding, Ir, Objects, Place, Run, walk};

/// Checks a whole capture.
pub fn check<'a>(capture: &Capture<'a>, files: FileCheck) -> (Findings, Run<'a>) {
    check_with_ir(capture, None, files)
}

/// Checks a whole capture, and with its IR the tensors of its dispatches too.
pub fn check_with_ir<'a>(
    capture: &Capture<'a>,
    ir: Option<&Ir>,
    files: FileCheck,
) -> (Findings, Run<'a>) {
    let mut checker = Checker::with_ir(ir);
    let run = walk(capture, |event, objects| checker.event(event, objects));
    (checker.finish(capture, &run, files), run)
}

/// The checks, for running beside another consumer of events.
#[derive(Debug, Default)]
pub struct Checker<'i> {
    findings: Findings,
    semaphores: Semaphores,
    races: Races,
    leaks: Leaks,
    tensors: Option<TensorChecks<'i>>,
}

impl<'i> Checker<'i> {
    /// The checks, with those of tensors if there is IR.
    pub fn with_ir(ir: Option<&'i Ir>) -> Self {
        Self {
            tensors: ir.map(TensorChecks::new),
            ..Self::default()
        }
    }

    /// Takes the next event into account.
    #[inline]
    pub fn event(&mut self, event: Event<'_, '_>, objects: &Objects<'_>) {
        let findings = &mut self.findings;
        self.leaks.event(event);
        match event {
            Event::Finding(finding) => findings.add(finding.clone()),
            Event::Submit(submission) => self.semaphores.submit(submission, objects, findings),
            Event::Barrier | Event::Complete(_) => self.races.barrier(findings),
            Event::Step(step) => {
                self.races.step(step);
                if let Some(checks) = &mut self.tensors
                    && let Some(tensors) = checks.step(step, objects, findings)
                {
                    self.races.dispatch(step.place(), tensors);
                }
                if let Action::FileWrite { file, .. } = step.action {
                    files::check_write(step, objects.file(file), findings);
                }
            }
            Event::ScopeBegin(_) | Event::ScopeEnd(_) => {}
        }
    }

    /// Adds what shows only at the end.
    pub fn finish(mut self, capture: &Capture<'_>, run: &Run<'_>, files: FileCheck) -> Findings {
        let findings = &mut self.findings;
        self.semaphores.finish(findings);
        self.leaks.finish(&run.objects, findings);
        files::check_external(run.objects.files(), files, findings);
        if let Some(failure) = run.failure() {
            let message = format!(
                "the recorded run failed with {} in {}; the runner passes over that call, so a \
                 replay ends early without an error",
                failure.status, failure.operation
            );
            findings.add(Finding::new(
                Code::FailedCall,
                Place::record(failure.record),
                message,
            ));
        }
        for damage in Damage::of(capture, run.damage.as_ref()) {
            let place = Place::record(run.records);
            findings
                .kept
                .push(Finding::new(Code::Damaged, place, damage.to_string()));
        }
        self.findings.kept.sort_by_key(|finding| finding.place);
        self.findings
    }
}
