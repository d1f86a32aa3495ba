//! `halscope diff`.

mod data;
mod json;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};
use halscope_analysis::diff::{Diff, Side};
use halscope_rewrite::Remap;

use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::term::Out;
use data::Data;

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
    read: ReadOptions,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let paths = [&self.a, &self.b];
        ensure!(
            paths != [Path::new("-"); 2],
            "only one capture can come from standard input"
        );
        let open = |path| CaptureFile::open(path, self.read);
        let (a, b) = rayon::join(|| open(&self.a), || open(&self.b));
        let files = [a?, b?];

        // The two are read side by side, so the longer one tells how far that has come.
        let progress =
            files[usize::from(files[0].input().len() < files[1].input().len())].progress("reading");
        let (a, b) = rayon::join(|| self.read(&files[0]), || self.read(&files[1]));
        let ((a, notes_a), (b, notes_b)) = (a?, b?);
        progress.set_message("aligning");
        let diff = Diff::new([&a, &b]);
        drop(progress);

        let names = files.each_ref().map(|file| file.name());
        let mut notes = Vec::new();
        if !diff.compares_releases() {
            notes.push(format!(
                "{} records no releases, so releases and peak memory are left out",
                ["A", "B"][usize::from(a.memory.records_releases())]
            ));
        }
        for (label, own, other) in [("A", &notes_a, &notes_b), ("B", &notes_b, &notes_a)] {
            notes.extend(own.iter().filter_map(|note| match other.contains(note) {
                true => (label == "A").then(|| format!("in both, {note}")),
                false => Some(format!("in {label}, {note}")),
            }));
        }
        if self.json {
            out.json(&json::Json::new(&diff, &names, &notes))?;
        } else {
            text::print(out, &diff, &names, &notes, self.all)?;
        }

        let mut outcome = Outcome::found_if(!diff.is_empty());
        for (file, side) in files.iter().zip(diff.sides) {
            outcome = outcome.max(file.report_damage(out, side.run.damage.as_ref())?);
        }
        Ok(outcome)
    }

    /// Reads one capture, with what there is to say about its external files.
    fn read<'a>(&self, file: &'a CaptureFile) -> Result<(Side<'a>, Vec<String>)> {
        let mut data = Data::new(file, &self.remap);
        let side = Side::read(&file.capture()?, &mut data).with_context(|| file.name())?;
        Ok((side, data.into_notes()))
    }
}
