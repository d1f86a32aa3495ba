//! `halscope export`.

use std::path::PathBuf;

use anyhow::Result;
use halscope_report::perfetto;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::term::{self, Out, Size, plural};

/// Convert a capture's steps for a trace viewer
///
/// Devices become tracks, scopes and steps slices, semaphores flows, and live bytes a counter.
/// Captures hold no time, so the axis is step order: step N starts at N microseconds.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope export testdata/captures/twodev.ireereplay --format perfetto -o twodev.pftrace"
)]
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
    #[command(flatten)]
    read: StepsFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Perfetto's protobuf trace, for ui.perfetto.dev and its trace processor
    Perfetto,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let mut output = file.create_file(&self.out, self.force, &[])?;
        let progress = file.progress("exporting");
        let summary = match self.format {
            Format::Perfetto => perfetto::write(&file, &mut output)?,
        };
        drop(progress);
        let size = Size(output.commit()?);
        term::note(format_args!(
            "wrote {} ({size}): {}, each drawn as 1 µs, because captures hold no time",
            self.out.display(),
            plural(summary.steps, "step"),
        ));
        file.warn_of_damage(out, &summary.damage)
    }
}
