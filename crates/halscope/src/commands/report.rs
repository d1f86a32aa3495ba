//! `halscope report`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ArgGroup;
use halscope_report::page::{self, Measures};
use halscope_session::advice;
use halscope_session::compare::{CompareOptions, Comparison};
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
/// Exits 1 if the report shows an error, a NaN or a difference.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("runs").args(["values", "against"]).multiple(true))]
#[command(group = ArgGroup::new("of_running").multiple(true).requires("runs")
    .args(["given", "device", "timeout", "scratch_limit", "file_remap", "substitution", "runner_flags"]))]
#[command(group = ArgGroup::new("of_comparing").multiple(true).requires("against")
    .args(["atol", "rtol", "device_b", "ir_b"]))]
#[command(after_help = "\
A capture is a program: --values and --against run its machine code with your rights. Use them \
only on captures that you trust. Without them nothing is run.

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
        let replays: Vec<Replaying<'_>> = match &file_b {
            Some(file_b) => {
                let (a, b) = self.runner.prepare_pair(&file, file_b, &self.other)?;
                vec![a, b]
            }
            None if self.values => vec![self.runner.prepare(&file)?],
            None => Vec::new(),
        };
        let inputs = replays
            .iter()
            .flat_map(|replay| replay.inputs())
            .chain([&*self.file]);
        let mut output = file.create_file(&self.out, self.force, &inputs.collect::<Vec<_>>())?;

        // A runner that dies still leaves a report of what came before.
        let selector = self.selector.resolve(&file)?;
        let (mut measures, mut comparison, mut stopped) = (Measures::default(), None, None);
        if let ([a, ..], true) = (&replays[..], self.values) {
            let traced = measures.add_values(a, &selector, self.given.clone());
            stopped = traced.err().map(|error| (a, error));
        }
        if let [a, b] = &replays[..] {
            let options = CompareOptions {
                tolerance: self.tolerance.into(),
                given: self.given,
            };
            let found = comparison.insert(a.compare(b, &options)?);
            measures.add_comparison(found, b, options.tolerance)?;
            let failure = found.failure.take();
            stopped = stopped.or(failure.map(|f| ([a, b][f.side as usize], f.failure.into())));
        }
        replays.iter().for_each(Replaying::clear);

        let progress = file.progress("reading");
        let options = page::Options {
            selector: &selector,
            measures: &measures,
            advise: advice::with_ways_out,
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
        let mut outcome = tell_faults(&summary, comparison.as_ref());
        outcome = outcome.max(file.warn_of_damage(out, &summary.damage)?);
        if let [_, b] = &replays[..] {
            outcome = outcome.max(b.finish(out, None)?);
        }
        stopped.map_or(Ok(outcome), |(replay, error)| Err(replay.explain(error)))
    }
}

/// Says why the exit status is 1, if it is.
fn tell_faults(summary: &page::Summary, comparison: Option<&Comparison>) -> Outcome {
    let (errors, nan) = (summary.errors, summary.first_nan);
    let against = comparison.filter(|comparison| !comparison.agrees);
    let faults = [
        (errors > 0).then(|| plural(errors, "error")),
        (summary.recorded_failure).map(|failure| format!("that {failure}")),
        nan.map(|step| format!("a NaN, first in step {step}")),
        against.map(|against| match (&against.cause, &against.first) {
            (Some(cause), _) => format!("a difference, caused in {}", cause.at.a),
            (None, Some(place)) => format!("a difference, first in step {}", place.step),
            (None, None) => "that the captures do not agree".to_owned(),
        }),
    ];
    for fault in faults.iter().flatten() {
        term::note(format_args!("it shows {fault}"));
    }
    Outcome::found_if(faults.iter().any(Option::is_some))
}
