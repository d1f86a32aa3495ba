//! The answer of a check.

use std::collections::{BTreeMap, BTreeSet};

use halscope_artifact::apple::text::Locator;
use serde::Serialize;

use super::spelling::short;
use super::walk::{RunTimeOperation, Walked};
use super::{Certainty, Class, Code, Evidence, Excerpt, Severity, Target};

/// All that a check found. Having no findings is no promise that the program compiles.
#[derive(Debug, Clone, Serialize)]
pub struct Report {
    /// The chip whose limits were applied.
    pub target: Target,
    /// How many findings are errors.
    pub errors: u64,
    /// How many are warnings.
    pub warnings: u64,
    /// In the order of their places.
    pub findings: Vec<Finding>,
    /// What was learnt of each function.
    pub functions: Vec<Function>,
    /// What could not be looked at, and why.
    pub unchecked: Vec<String>,
}

/// One thing that is wrong, or may be.
#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// The class of its kind.
    pub class: Class,
    /// Whether the program is refused for it.
    pub severity: Severity,
    /// Counted from 1; `None` in a protobuf.
    pub line: Option<usize>,
    /// In characters, counted from 1.
    pub column: Option<usize>,
    /// The member of a bundle that it is in.
    pub file: Option<String>,
    /// The function that it is in.
    pub function: Option<String>,
    /// The name of its operation's first result, or of the input or output that it concerns.
    pub operation: Option<String>,
    /// What is wrong. May quote the program, so printers escape it.
    pub message: String,
    /// The way out.
    pub help: String,
    /// What the rule rests on, unless the program is invalid.
    pub evidence: Option<Evidence>,
    /// The offending line.
    pub excerpt: Option<Excerpt>,
}

/// What was learnt of one function.
#[derive(Debug, Clone, Serialize)]
pub struct Function {
    /// Its name.
    pub name: String,
    /// The member of a bundle that it is in.
    pub file: Option<String>,
    /// All its operations, constants and those of nested blocks included.
    pub operations: u64,
    /// The operations whose declared results were taken on trust, counted by kind.
    pub not_inferred: BTreeMap<String, u64>,
    /// `None` if the function is invalid.
    pub placement: Option<Placement>,
}

/// Where a function's operations could run.
#[derive(Debug, Clone, Serialize)]
pub struct Placement {
    /// The operations that are computed at run time: all but constants and what follows from them.
    pub operations: u64,
    /// Those that no rule keeps off the Neural Engine.
    pub on_ane: u64,
    /// Their share, from 0 to 1.
    pub share: f64,
    /// The others, in the order of the program.
    pub detours: Vec<Detour>,
}

/// Consecutive operations that are kept off the Neural Engine.
#[derive(Debug, Clone, Serialize)]
pub struct Detour {
    /// The first of them.
    pub leaves: Place,
    /// The operation after the last; `None` if the function ends off the Neural Engine.
    pub returns: Option<Place>,
    /// How many there are.
    pub operations: u64,
    /// The rules that apply to them.
    pub codes: BTreeSet<Code>,
}

/// An operation.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    /// The name of its first result.
    pub operation: String,
    /// `None` in a protobuf.
    pub line: Option<usize>,
}

impl Report {
    /// Whether there is an error, or a warning where those are denied.
    pub fn fails(&self, deny_warnings: bool) -> bool {
        self.errors > 0 || (deny_warnings && self.warnings > 0)
    }

    pub(super) fn new(target: Target) -> Self {
        Self {
            target,
            errors: 0,
            warnings: 0,
            findings: Vec::new(),
            functions: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    pub(super) fn pass_over_stage(&mut self, stage: &str) {
        self.unchecked
            .push(format!("the stage {stage}, which holds no ML program"));
    }

    /// Adds what was found in one file, whose `text` is `None` if it is a protobuf.
    pub(super) fn add(
        &mut self,
        mut walked: Walked<'_>,
        text: Option<&str>,
        file: Option<&str>,
        has_fallback: bool,
    ) {
        walked.faults.sort_by_key(|(fault, _)| fault.at);
        let mut locator = text.map(Locator::new);
        for (fault, owner) in walked.faults {
            let (class, evidence) = (fault.code.class(), fault.code.evidence());
            let is_refused = evidence.is_some_and(|it| it.certainty == Certainty::Recorded);
            let severity = if class == Class::Invalid || (is_refused && !has_fallback) {
                self.errors += 1;
                Severity::Error
            } else {
                self.warnings += 1;
                Severity::Warning
            };
            let (line, column) = locator
                .as_mut()
                .map(|it| it.line_and_column(fault.at))
                .unzip();
            self.findings.push(Finding {
                code: fault.code,
                class,
                severity,
                line,
                column,
                file: file.map(Into::into),
                function: owner.function.map(|name| short(name).into()),
                operation: owner.operation.map(|name| short(name).into()),
                message: fault.message,
                help: fault.help,
                evidence,
                excerpt: text.map(|text| Excerpt::at(text, fault.at)),
            });
        }

        let mut locator = text.map(Locator::new);
        for function in walked.functions {
            let not_inferred = function.not_inferred.into_iter();
            self.functions.push(Function {
                name: function.name.into(),
                file: file.map(Into::into),
                operations: function.operations,
                not_inferred: not_inferred
                    .map(|(kind, count)| (kind.into(), count))
                    .collect(),
                placement: function
                    .is_valid
                    .then(|| Placement::of(&function.at_run_time, &mut locator)),
            });
        }
    }
}

impl Placement {
    fn of(at_run_time: &[RunTimeOperation<'_>], locator: &mut Option<Locator<'_>>) -> Self {
        let mut place = |RunTimeOperation { operation, .. }: &RunTimeOperation<'_>| Place {
            operation: operation.name().into(),
            line: locator
                .as_mut()
                .map(|it| it.line_and_column(operation.at).0),
        };
        let mut detours = Vec::<Detour>::new();
        for run in at_run_time.chunk_by(|a, b| a.kept_off_by.is_some() == b.kept_off_by.is_some()) {
            if run[0].kept_off_by.is_some() {
                detours.push(Detour {
                    leaves: place(&run[0]),
                    returns: None,
                    operations: run.len() as u64,
                    codes: run.iter().filter_map(|it| it.kept_off_by).collect(),
                });
            } else if let Some(detour) = detours.last_mut() {
                detour.returns = Some(place(&run[0]));
            }
        }
        let operations = at_run_time.len() as u64;
        let on_ane = operations - detours.iter().map(|it| it.operations).sum::<u64>();
        Self {
            operations,
            on_ane,
            share: if operations == 0 {
                1.0
            } else {
                on_ane as f64 / operations as f64
            },
            detours,
        }
    }
}
