//! Collecting findings, so that each fault counts once however often it comes up.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::{Code, Finding, Severity};

/// How many findings of one code are kept. A defect in a loop would otherwise drown the rest.
const MAX_KEPT_PER_CODE: usize = 100;

/// How many faults are told apart by their messages. Later ones count once for each record and
/// code, so that memory follows the size of the file and not the number of steps.
const MAX_DISTINCT_MESSAGES: usize = 1 << 20;

/// What was found, in the order of the records.
#[derive(Debug, Default)]
pub struct Findings {
    /// The first hundred of each code. A command that is wrong each time it runs counts once.
    pub kept: Vec<Finding>,
    /// How many more of each code there are.
    pub omitted: BTreeMap<Code, u64>,
    kept_per_code: BTreeMap<Code, usize>,
    /// The hash of each fault so far, and where it is in `kept`.
    seen: HashMap<u64, Option<u32>>,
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

    pub(super) fn add(&mut self, finding: Finding) {
        let hash = |message: &str| {
            FixedState::default().hash_one((finding.code, finding.place.record, message))
        };
        let mut fault = hash(&finding.message);
        if self.seen.len() >= MAX_DISTINCT_MESSAGES && !self.seen.contains_key(&fault) {
            fault = hash("");
        }
        if let Some(&earlier) = self.seen.get(&fault) {
            // A command is checked as it is recorded, and again as a step.
            if let Some(at) = earlier {
                let place = &mut self.kept[at as usize].place;
                place.step = place.step.or(finding.place.step);
            }
            return;
        }
        let kept = self.kept_per_code.entry(finding.code).or_default();
        if *kept < MAX_KEPT_PER_CODE {
            *kept += 1;
            self.seen.insert(fault, Some(self.kept.len() as u32));
            self.kept.push(finding);
        } else {
            self.seen.insert(fault, None);
            *self.omitted.entry(finding.code).or_default() += 1;
        }
    }
}
