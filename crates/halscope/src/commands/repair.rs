//! `halscope repair`.

use std::path::PathBuf;

use anyhow::Result;
use halscope_session::Salvage;

use crate::Outcome;
use crate::files::{CaptureFile, ReadFlags};
use crate::term::{self, Size, plural};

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
    read: ReadFlags,
}

impl Args {
    pub(crate) fn run(self) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let progress = file.progress("repairing");
        let repaired = file.repair(&self.out, self.force)?;
        drop(progress);

        let salvage = &repaired.salvage;
        for damage in &salvage.damage {
            term::note(format_args!("{}: {damage}", file.name()));
        }
        report_changes(salvage);
        if let Some(why) = &repaired.ir_damage {
            term::warn(format_args!(
                "its IR is damaged ({why}) and stays so; `halscope rewrite --attach-ir` replaces it"
            ));
        }

        let dropped = match salvage.dropped_bytes {
            _ if repaired.was_undamaged() => "nothing was damaged, and nothing dropped".to_owned(),
            0 => "dropped nothing".to_owned(),
            bytes => format!("dropped the last {}", plural(bytes, "byte")),
        };
        let (out, kept) = (self.out.display(), plural(salvage.kept_records, "record"));
        term::note(format_args!(
            "wrote {out} ({}): kept {kept}; {dropped}",
            Size(repaired.size)
        ));
        if salvage.stops_short() {
            term::note(
                "the recorder buffers its output, so the operation that crashed may never have \
                 reached the file",
            );
        }
        if repaired.version.major == 1 {
            term::note("today's IREE needs format 2.0, which `halscope rewrite --upgrade` makes");
        }
        Ok(Outcome::Clean)
    }
}

/// Says what was done beyond dropping the damage, and what is still wrong.
pub(super) fn report_changes(salvage: &Salvage) {
    if salvage.stranded_records > 0 {
        term::note(format_args!(
            "record {} waits for a signal that was lost, and would hang the runner; {} from \
                 there on were dropped too",
            salvage.kept_records,
            plural(salvage.stranded_records, "intact record")
        ));
    }
    if salvage.is_unverified() {
        term::warn(
            "no checksum vouches for what was decompressed, so values in the records that were \
             kept may be wrong; get another copy of the capture if you can",
        );
    }
    if salvage.added_device {
        term::note("the capture ends before its first device, so one was added for the runner");
    }
    if let Some(error) = &salvage.remaining_error {
        term::warn(format_args!(
            "the recorded program has an error of its own, which is kept: {error}"
        ));
    }
}
