//! What is wrong with a capture, found without running it.

use std::collections::BTreeMap;

use halscope_analysis::check::{FileCheck, check_with_ir};
use halscope_analysis::{Code, Coverage, FailedCalls, Severity};
use serde::Serialize;

use crate::{Damage, Finding, Result, Session};

/// What to look for. The default is everything.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The codes of findings to leave out.
    pub allow: Vec<Code>,
}

/// The findings about a capture.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// How many errors there are, omitted ones included.
    pub errors: u64,
    /// How many warnings there are, omitted ones included.
    pub warnings: u64,
    /// The first hundred of each code, in the order of the records.
    pub findings: Vec<Finding>,
    /// How many more there are of each code.
    pub omitted: BTreeMap<&'static str, u64>,
    /// The failed call that ended the recording, if one did. It is among the findings too.
    pub recorded_failure: Option<FailedCalls>,
    /// How many of the kernels had their tensors checked, if there is IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ir: Option<Coverage>,
    /// How many records were checked.
    #[serde(skip)]
    pub records: u64,
    /// How many steps they execute.
    #[serde(skip)]
    pub steps: u64,
    /// What is wrong with the file, unless that is allowed. Each is among the findings too.
    #[serde(skip)]
    pub damage: Vec<Damage>,
}

impl Check {
    /// Whether there is an error, or a warning where those are denied.
    pub fn fails(&self, deny_warnings: bool) -> bool {
        self.errors > 0 || (deny_warnings && self.warnings > 0)
    }
}

impl Session {
    /// Checks the capture, and the contents of those external files whose digest it has.
    pub fn check(&self, options: &CheckOptions) -> Result<Check> {
        let ir = self.ir()?;
        let (mut findings, run) =
            check_with_ir(&self.capture()?, ir.as_deref(), FileCheck::Contents);
        self.add_compression_finding(&mut findings, run.records);
        let is_wanted = |code: &Code| !options.allow.contains(code);
        findings.kept.retain(|finding| is_wanted(&finding.code));
        findings.omitted.retain(|code, _| is_wanted(code));
        Ok(Check {
            errors: findings.count(Severity::Error),
            warnings: findings.count(Severity::Warning),
            findings: findings.kept.iter().map(Finding::from).collect(),
            omitted: (findings.omitted.iter())
                .map(|(code, &count)| (code.name(), count))
                .collect(),
            recorded_failure: run.failure(),
            ir: ir.map(|ir| ir.coverage()),
            records: run.records,
            steps: run.steps,
            damage: match is_wanted(&Code::Damaged) {
                true => self.damage(run.damage.as_ref())?,
                false => Vec::new(),
            },
        })
    }
}
