//! `halscope export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use halscope_report::perfetto;
use halscope_session::profile::ProfileOptions;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::RunnerFlags;
use crate::term::{self, Out, Size, plural};

/// Convert a capture's steps for a trace viewer
///
/// Devices become tracks, scopes and steps slices, semaphores flows, and live bytes a counter.
/// Captures hold no time, so without --time the axis is step order: step N starts at N
/// microseconds.
#[derive(clap::Args)]
#[command(group = ArgGroup::new("of_running").multiple(true).requires("time").args(RunnerFlags::OF_RUNNING))]
#[command(after_help = "\
A capture is a program: --time runs its machine code with your rights. Use it only on captures \
that you trust. Without it nothing is run.

Example:
  halscope export testdata/captures/twodev.ireereplay --format perfetto -o twodev.pftrace")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// What to convert it to
    #[arg(long, default_value = "perfetto")]
    format: Format,
    /// Where to write the trace, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    /// Run the capture, as `profile` does, and give each step its real start and length
    #[arg(long)]
    time: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Perfetto's protobuf trace, for ui.perfetto.dev and its trace processor
    Perfetto,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let replay = self.time.then(|| self.runner.prepare(&file)).transpose()?;
        let inputs = Vec::from_iter(replay.iter().flat_map(|replay| replay.inputs()));
        let mut output = file.create_file(&self.out, self.force, &inputs)?;
        let profile = (replay.as_ref())
            .map(|replay| replay.settle(replay.profile(&ProfileOptions::default())))
            .transpose()?;
        let progress = file.progress("exporting");
        let summary = match self.format {
            Format::Perfetto => perfetto::write(&file, profile.as_ref(), &mut output)?,
        };
        drop(progress);
        let size = Size(output.commit()?);
        let axis = match profile {
            Some(_) => "at the times that were measured",
            None => "each drawn as 1 µs, because captures hold no time",
        };
        term::note(format_args!(
            "wrote {} ({size}): {}, {axis}",
            self.out.display(),
            plural(summary.steps, "step"),
        ));
        (profile.iter().flat_map(|it| &it.notes)).for_each(term::note);
        file.warn_of_damage(out, &summary.damage)
    }
}
