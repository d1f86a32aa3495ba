//! `halscope info`.

mod json;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use halscope_analysis::overview::Overview;

pub(crate) use self::json::InfoJson;
use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::term::Out;

/// How many of the buffers that make the peak are named.
const LARGEST_BUFFERS: usize = 5;

/// Summarise a capture on one screen
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope info testdata/captures/mlp-task.ireereplay")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadOptions,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let capture = file.capture()?;
        let progress = file.progress("reading");
        let overview = Overview::of(&capture);
        drop(progress);
        if self.json {
            out.json(&InfoJson::new(&capture, &overview))?;
        } else {
            text::print(out, &file.name(), &capture, &overview)?;
        }
        file.report_damage(out, overview.run.damage.as_ref())
    }
}
