//! `halscope diff`.

mod text;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use halscope_rewrite::Remap;

use crate::Outcome;
use crate::files::{OtherIrFlag, StepsFlags};
use crate::term::Out;

/// Say what changed in meaning between two captures, without running them
///
/// Ids, padding, file identities, the CPU driver and the numbers in kernel names do not count.
/// Exits 1 if the captures differ.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope diff testdata/captures/mlp.ireereplay testdata/captures/mlp-dt.ireereplay"
)]
pub(crate) struct Args {
    /// The first capture, or - for standard input
    a: PathBuf,
    /// The second capture
    b: PathBuf,
    /// List every difference, and fold none
    #[arg(long)]
    all: bool,
    /// Read an external file, or a folder of them, from where it has moved
    #[arg(long, value_name = "OLD=NEW")]
    #[arg(value_parser = OsStringValueParser::new().try_map(Remap::parse))]
    remap: Vec<Remap>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    other_ir: OtherIrFlag,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let paths = [&self.a, &self.b];
        ensure!(
            paths != [Path::new("-"); 2],
            "only one capture can come from standard input; name the other's file"
        );
        let open_b = || self.read.open_other([&self.a, &self.b], &self.other_ir);
        let (a, b) = rayon::join(|| self.read.open(&self.a), open_b);
        let files = [a?, b?];

        // The two are read side by side, so the longer one tells how far that has come.
        let progress =
            files[usize::from(files[0].input().len() < files[1].input().len())].progress("reading");
        let diff = files[0].diff(&files[1], &self.remap)?;
        drop(progress);
        match self.json {
            true => out.json(&diff)?,
            false => text::print(out, &diff, self.all)?,
        }

        let mut outcome = Outcome::found_if(!diff.equal);
        for (file, side) in files.iter().zip(&diff.sides) {
            outcome = outcome.max(file.warn_of_damage(out, &side.damage)?);
        }
        Ok(outcome)
    }
}
