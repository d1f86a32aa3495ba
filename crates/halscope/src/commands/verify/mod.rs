//! `halscope verify`.

mod hazards;
mod text;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use halscope_session::{Allowances, Hazards, Sample, Verdict, VerifyOptions};
use halscope_tensor::DType;

use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::{Out, parse_size};
use crate::view::{SelectorFlags, parse_tolerance};
use crate::{Outcome, advice};

/// Say which dispatch does not compute what its IR says
///
/// Evaluates each kernel's IR in high precision, on the operands that the dispatch really got, so
/// one fault blames one kernel. The verdicts are exact, rounding (within the typical error),
/// suspect (far beyond that, but some order of evaluation allows it), wrong (beyond the worst case,
/// or it wrote outside its results) and unchecked. Exits 1 if a dispatch is wrong, a value
/// overflows or an index is out of range.
#[derive(clap::Args)]
#[command(after_help = after_help("verify testdata/ir/cache.ireereplay"))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Exit 1 for this verdict too
    #[arg(
        long,
        value_name = "VERDICT",
        value_delimiter = ',',
        ignore_case = true
    )]
    deny: Vec<Denied>,
    /// Say which operations would overflow or vanish in this type, such as f16, bf16 or f8E4M3FN
    #[arg(long, value_name = "TYPE", value_parser = Hazards::parse_narrow)]
    narrow: Option<DType>,
    /// Check only N elements of each result, and its edges
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroUsize>,
    /// Chooses the elements of --sample
    #[arg(long, value_name = "N", default_value_t = 0, requires = "sample")]
    seed: u64,
    /// Scale the errors allowed to exp, tanh and the like; 0 asks for correct rounding
    #[arg(long, value_name = "FACTOR", default_value = "1", value_parser = parse_tolerance)]
    library_allowance: f64,
    /// Hold products of f32 on CUDA to f32, and not to TF32
    #[arg(long)]
    no_tf32: bool,
    /// The bytes on either side of each result that must not change
    #[arg(long, value_name = "SIZE", default_value = "4KiB", value_parser = parse_size)]
    guard: u64,
    /// List every dispatch, and show every finding in full
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    selector: SelectorFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Denied {
    Suspect,
    Unchecked,
}

impl From<Denied> for Verdict {
    fn from(denied: Denied) -> Self {
        match denied {
            Denied::Suspect => Self::Suspect,
            Denied::Unchecked => Self::Unchecked,
        }
    }
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let (replay, on_progress) = self.runner.prepare_followed(&file, "verifying step")?;
        let options = VerifyOptions {
            selector: self.selector.resolve(&file)?,
            deny: self.deny.into_iter().map(Verdict::from).collect(),
            sample: self.sample.map(|count| Sample {
                count: count.get(),
                seed: self.seed,
            }),
            allowances: Allowances {
                library: self.library_allowance,
                tf32: !self.no_tf32,
            },
            guard: self.guard,
            narrow: self.narrow,
            on_progress: Some(on_progress),
        };
        let mut verification = replay.settle(replay.verify(&options))?;

        match self.json {
            true => out.json(&verification)?,
            false => text::print(out, &verification, self.all)?,
        }
        let found = Outcome::found_if(verification.has_finding());
        match replay.finish(out, verification.error.take()) {
            Err(error) if verification.may_explain_failure() => {
                advice::print(&error);
                Ok(found)
            }
            outcome => Ok(outcome?.max(found)),
        }
    }
}
