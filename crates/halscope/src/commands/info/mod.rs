//! `halscope info`.

mod text;

use std::path::PathBuf;

use anyhow::Result;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::term::Out;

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
    read: StepsFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let progress = file.progress("reading");
        let info = file.info()?;
        drop(progress);
        if self.json {
            out.json(&info)?;
        } else {
            text::print(out, &file.name(), &info)?;
        }
        file.warn_of_damage(out, &info.damage)
    }
}
