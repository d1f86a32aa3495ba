//! `halscope report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgGroup;
use halscope_report::page::{self, Measures, Runs};

use halscope_session::compare::CompareOptions;
use halscope_session::layers::Reference;
use halscope_tensor::ShapedType;

use crate::Outcome;
use crate::files::{OtherIrFlag, StepsFlags};
use crate::replaying::{OtherFlags, Replaying, RunnerFlags};
use crate::term::{self, Count, Out, Size, plural};
use crate::view::{SelectorFlags, ToleranceFlags};

/// Write a capture's timeline, memory, kernels and findings as one HTML file
///
/// The file opens offline and can be attached to a bug. A capture of more than 20,000 steps is
/// aggregated: its first and last steps stay in full, or those that the selector chooses.
/// Exits 1 if the report shows an error, a NaN, a difference or a wrong dispatch.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("runs").multiple(true)
    .args(["values", "against", "time", "verify", "reference"]))]
#[command(group = ArgGroup::new("of_running").multiple(true).requires("runs")
    .args(RunnerFlags::OF_RUNNING).arg("given"))]
#[command(group = ArgGroup::new("compares").multiple(true).args(["against", "reference"]))]
#[command(group = ArgGroup::new("of_comparing").multiple(true).requires("compares").args(["atol", "rtol"]))]
#[command(group = ArgGroup::new("of_other").multiple(true).requires("against").args(["device_b", "ir_b"]))]
#[command(after_help = "\
A capture is a program: --values, --against, --time, --verify and --reference run its machine code \
with your rights. Use them only on captures that you trust. Without them nothing is run.

Example:
  halscope report testdata/captures/mlp-task.ireereplay -o report.html")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Where to write the report, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// Run the capture, and add each dispatch's range of values, the first NaN and heat maps
    #[arg(long)]
    values: bool,
    /// Run the capture and this one, as `compare` does, and plot each dispatch's error
    #[arg(long, value_name = "B")]
    against: Option<PathBuf>,
    /// Run the capture, as `profile` does, and add the time of each dispatch
    #[arg(long)]
    time: bool,
    /// Run the capture, as `verify` does, and add the verdicts on the chosen dispatches
    #[arg(long)]
    verify: bool,
    /// Run the capture, as `compare --reference` does, and add the framework's layers and errors
    #[arg(long, value_name = "PATH")]
    reference: Option<PathBuf>,
    /// Read what dispatches write as this element type
    #[arg(long = "as", value_name = "TYPE")]
    given: Option<ShapedType>,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    other_ir: OtherIrFlag,
    #[command(flatten)]
    selector: SelectorFlags,
    #[command(flatten)]
    runner: RunnerFlags,
    #[command(flatten)]
    other: OtherFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let open_b = |b: &Path| self.read.open_other([&self.file, b], &self.other_ir);
        let (file, file_b) = (
            self.read.open(&self.file)?,
            self.against.as_deref().map(open_b).transpose()?,
        );
        let open_reference = |path: &Path| Reference::open(path, &self.read.tools());
        let reference = self.reference.as_deref().map(open_reference).transpose()?;
        let is_run = self.values || self.time || self.verify || reference.is_some();
        let replays: Vec<Replaying> = match &file_b {
            Some(file_b) => {
                let (a, b) = self.runner.prepare_pair(&file, file_b, &self.other)?;
                vec![a, b]
            }
            None if is_run => vec![self.runner.prepare(&file)?],
            None => Vec::new(),
        };
        let inputs = replays
            .iter()
            .flat_map(|replay| replay.inputs())
            .chain([&*self.file])
            .chain(self.reference.as_deref());
        let mut output = file.create_file(&self.out, self.force, &inputs.collect::<Vec<_>>())?;

        let selector = self.selector.resolve(&file)?;
        let runs = Runs {
            selector: &selector,
            verify: self.verify,
            time: self.time,
            values: self.values,
            reference: reference.as_ref().zip(self.reference.as_deref()),
            against: replays.get(1).map(|b| &**b),
            compare: CompareOptions {
                tolerance: self.tolerance.into(),
                given: self.given,
            },
        };
        let measures = match replays.first() {
            Some(a) => a.settle(Measures::of(a, &runs))?,
            None => Measures::default(),
        };

        let progress = file.progress("reading");
        let options = page::Options {
            selector: &selector,
            measures: &measures,
        };
        let summary = page::write(&file, options, &mut output)?;
        drop(progress);
        let size = Size(output.commit()?);

        term::note(format_args!("wrote {} ({size})", self.out.display()));
        let (steps, in_full) = (summary.steps, summary.steps_in_full);
        if in_full < steps {
            term::note(format_args!(
                "it has {} of the {} in full and aggregates the others; --step chooses which",
                Count(in_full),
                plural(steps, "step"),
            ));
        }
        for fault in &summary.faults {
            term::note(format_args!("it shows {fault}"));
        }
        let mut outcome = Outcome::found_if(!summary.faults.is_empty());
        outcome = outcome.max(file.warn_of_damage(out, &summary.damage)?);
        if let [_, b] = &replays[..] {
            outcome = outcome.max(b.finish(out, None)?);
        }
        measures
            .stopped
            .map_or(Ok(outcome), |error| Err(error.into()))
    }
}
