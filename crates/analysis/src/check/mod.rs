//! Finding what is wrong with a capture before anything runs.
//!
//! The interpreter reports what is wrong with one record. The passes here look across several.

mod damage;
mod files;
mod leaks;
mod races;
mod semaphores;

use std::collections::{BTreeMap, HashMap};

use halscope_capture::Capture;

pub use self::damage::Damage;
pub use self::files::FileCheck;
use self::leaks::Leaks;
use self::races::Races;
use self::semaphores::Semaphores;
use crate::{Action, Code, Event, Finding, Objects, Place, Run, Severity, walk};

/// How many findings of one code are kept. A defect in a loop would otherwise drown the rest.
const MOST_OF_A_CODE: usize = 100;

/// Checks a whole capture.
pub fn check<'a>(capture: &Capture<'a>, files: FileCheck) -> (Findings, Run<'a>) {
    let mut checker = Checker::default();
    let run = walk(capture, |event, objects| checker.event(event, objects));
    (checker.finish(capture, &run, files), run)
}

/// The checks, for running beside another consumer of events.
#[derive(Debug, Default)]
pub struct Checker {
    findings: Findings,
    semaphores: Semaphores,
    races: Races,
    leaks: Leaks,
}

impl Checker {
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

/// What was found, in the order of the records.
#[derive(Debug, Default)]
pub struct Findings {
    /// The first hundred of each code. A command that is wrong each time it runs counts once.
    pub kept: Vec<Finding>,
    /// How many more times each code came up.
    pub omitted: BTreeMap<Code, u64>,
    /// Where in `kept` the findings of each code are.
    by_code: HashMap<Code, Vec<usize>>,
}

impl Findings {
    /// The findings that are errors.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        (self.kept.iter()).filter(|finding| finding.code.severity() == Severity::Error)
    }

    /// How many findings have this severity, omitted ones included.
    pub fn count(&self, severity: Severity) -> u64 {
        let kept = self.kept.iter().map(|finding| (finding.code, 1));
        let omitted = self.omitted.iter().map(|(&code, &count)| (code, count));
        (kept.chain(omitted))
            .filter(|(code, _)| code.severity() == severity)
            .map(|(_, count)| count)
            .sum()
    }

    fn add(&mut self, finding: Finding) {
        let same_code = self.by_code.entry(finding.code).or_default();
        let twin = same_code.iter().find(|&&at| {
            let earlier = &self.kept[at];
            earlier.place.record == finding.place.record && earlier.message == finding.message
        });
        if let Some(&at) = twin {
            // A command is checked as it is recorded, and again as a step.
            let earlier = &mut self.kept[at].place;
            earlier.step = earlier.step.or(finding.place.step);
        } else if same_code.len() < MOST_OF_A_CODE {
            same_code.push(self.kept.len());
            self.kept.push(finding);
        } else {
            *self.omitted.entry(finding.code).or_default() += 1;
        }
    }
}
