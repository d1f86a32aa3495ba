//! `halscope check`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, TypedValueParser};
use halscope_analysis::Code;
use halscope_session::{Check, CheckOptions};

use crate::Outcome;
use crate::files::StepsFlags;
use crate::term::{self, Count, Out, plural};
use crate::view::{Deny, finding_text, one_of};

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
    read: StepsFlags,
}

fn code_parser() -> impl TypedValueParser<Value = Code> {
    let choice = |&code: &Code| (PossibleValue::new(code.name()).help(code.summary()), code);
    one_of(Code::ALL.iter().map(choice))
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let progress = file.progress("checking");
        let check = file.check(&CheckOptions { allow: self.allow })?;
        drop(progress);
        if self.json {
            out.json(&check)?;
        } else {
            print(out, &check)?;
        }
        file.warn_of_damage(out, &check.damage)?;
        if let Some(ir) = check.ir.filter(|ir| ir.covered < ir.kernels) {
            term::note(format_args!(
                "the IR covers {} of {}; the tensors of the rest were not checked",
                Count(ir.covered),
                plural(ir.kernels, "kernel"),
            ));
        }
        Ok(Outcome::found_if(check.fails(self.deny.is_some())))
    }
}

fn print(out: &mut Out, check: &Check) -> io::Result<()> {
    for finding in &check.findings {
        writeln!(out, "{}", finding_text(finding))?;
    }
    for (code, &count) in &check.omitted {
        writeln!(out, "and {code} {} more times", Count(count))?;
    }
    writeln!(
        out,
        "{} and {} in {} and {}",
        plural(check.errors, "error"),
        plural(check.warnings, "warning"),
        plural(check.records, "record"),
        plural(check.steps, "step"),
    )
}
