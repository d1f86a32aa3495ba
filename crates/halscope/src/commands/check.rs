//! `halscope check`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use halscope_analysis::check::{FileCheck, check};
use halscope_analysis::{Code, Severity};
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::term::{Count, Out, plural};
use crate::view::{FindingJson, finding_text};

/// Find what is wrong with a capture, without running it
///
/// Exits 1 if there is an error. Warnings alone exit 0, unless they are denied.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope check testdata/damaged/use-after-dealloca.ireereplay")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Leave out the findings with this code
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = code_parser())]
    allow: Vec<Code>,
    /// Exit 1 for warnings too
    #[arg(long, value_name = "WHAT")]
    deny: Option<Deny>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Deny {
    Warnings,
}

fn code_parser() -> impl TypedValueParser<Value = Code> {
    let values = Code::ALL
        .iter()
        .map(|code| PossibleValue::new(code.name()).help(code.summary()));
    PossibleValuesParser::new(values).try_map(|name| {
        let code = Code::ALL.iter().find(|code| code.name() == name);
        code.copied().ok_or("no such code")
    })
}

#[derive(Serialize)]
struct Json {
    errors: u64,
    warnings: u64,
    findings: Vec<FindingJson>,
    omitted: BTreeMap<&'static str, u64>,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let progress = file.progress("checking");
        let (mut findings, run) = check(&file.capture()?, FileCheck::Contents);
        drop(progress);

        findings
            .kept
            .retain(|finding| !self.allow.contains(&finding.code));
        findings
            .omitted
            .retain(|code, _| !self.allow.contains(code));
        let (errors, warnings) = (
            findings.count(Severity::Error),
            findings.count(Severity::Warning),
        );
        let omitted = findings
            .omitted
            .iter()
            .map(|(code, &count)| (code.name(), count));
        if self.json {
            out.json(&Json {
                errors,
                warnings,
                findings: findings.kept.iter().map(FindingJson::from).collect(),
                omitted: omitted.collect(),
            })?;
        } else {
            for finding in &findings.kept {
                writeln!(out, "{}", finding_text(&finding.into()))?;
            }
            for (code, count) in omitted {
                writeln!(out, "and {code} {} more times", Count(count))?;
            }
            writeln!(
                out,
                "{} and {} in {} and {}",
                plural(errors, "error"),
                plural(warnings, "warning"),
                plural(run.records, "record"),
                plural(run.steps, "step"),
            )?;
        }

        let outcome = Outcome::found_if(errors > 0 || (warnings > 0 && self.deny.is_some()));
        if self.allow.contains(&Code::Damaged) {
            return Ok(outcome);
        }
        Ok(outcome.max(file.report_damage(out, run.damage.as_ref())?))
    }
}
