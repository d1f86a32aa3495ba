//! `halscope repair`.

use std::path::PathBuf;

use anyhow::Result;
use halscope_analysis::check::Damage;
use halscope_rewrite::{Repair, repair};

use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::term::{self, Out, Size, plural};

/// Salvage a torn or unclosed capture, so that IREE's tools take it
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope repair testdata/damaged/crash.ireereplay -o repaired.ireereplay"
)]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Where to write the repaired capture; a name that ends in .zst is compressed
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    read: ReadOptions,
}

impl Args {
    pub(crate) fn run(self, _out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let capture = file.capture()?;
        let mut output = file.create_capture(&self.out, self.force, &[])?;
        let progress = file.progress("repairing");
        let repair = repair(&capture, file.input().streaming(&mut output))?;
        drop(progress);
        let length = output.commit()?;

        if let Some(damage) = file.compression_damage() {
            term::warn(format_args!("{}: {damage}", file.name()));
        }
        for damage in &repair.damage {
            term::note(format_args!("{}: {damage}", file.name()));
        }
        report_changes(&repair);
        let dropped = match repair.dropped_bytes {
            _ if repair.damage.is_empty() => "nothing was damaged, and nothing dropped".to_owned(),
            0 => "dropped nothing".to_owned(),
            bytes => format!("dropped the last {}", plural(bytes, "byte")),
        };
        let (out, kept) = (self.out.display(), plural(repair.kept, "record"));
        term::note(format_args!(
            "wrote {out} ({}): kept {kept}; {dropped}",
            Size(length)
        ));
        if repair
            .damage
            .iter()
            .any(|damage| !matches!(damage, Damage::Trailing { .. }))
        {
            term::note(
                "the recorder buffers its output, so the operation that crashed may never have \
                 reached the file",
            );
        }
        if capture.version().major == 1 {
            term::note("today's IREE needs format 2.0, which `halscope rewrite --upgrade` makes");
        }
        Ok(Outcome::Clean)
    }
}

/// Says what was done beyond dropping the damage, and what is still wrong.
pub(super) fn report_changes(repair: &Repair) {
    if repair.stranded > 0 {
        term::note(format_args!(
            "record {} waits for a signal that was lost, and would hang the runner; {} from \
                 there on were dropped too",
            repair.kept,
            plural(repair.stranded, "intact record")
        ));
    }
    if repair.added_device {
        term::note("the capture ends before its first device, so one was added for the runner");
    }
    if let Some(error) = &repair.remaining {
        term::warn(format_args!(
            "the recorded program has an error of its own, which is kept: {error}"
        ));
    }
}
