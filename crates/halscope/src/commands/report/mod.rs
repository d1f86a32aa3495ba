//! `halscope report`.
//!
//! The Rust here gathers the data, within limits that keep the file small. The page in `page/`
//! draws it.

mod cells;
mod data;
mod heat;
mod html;
mod kernels;
mod measures;
mod scopes;

use std::path::{Path, PathBuf};

use anyhow::Result;
use halscope_analysis::overview::Overview;
use halscope_analysis::{Selector, Severity};

use self::data::Data;
use self::measures::Measures;
use crate::Outcome;
use crate::files::{CaptureFile, OutputFile, ReadOptions};
use crate::term::{self, Count, Out, Size, plural};
use crate::view::SelectorFlags;

/// Write a capture's timeline, memory, kernels and findings as one HTML file
///
/// The file opens offline and can be attached to a bug. A capture of more than 20,000 steps is
/// aggregated: its first and last steps stay in full, or those that the selector chooses.
///
/// Exits 1 if the report shows an error, a NaN or a difference.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope report testdata/captures/mlp-task.ireereplay -o report.html"
)]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Where to write the report, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    read: ReadOptions,
    #[command(flatten)]
    selector: SelectorFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
        let capture = file.capture()?;
        let mut output = OutputFile::create(&self.out, self.force, &[&self.file])?;
        let progress = file.progress("reading");
        let overview = Overview::of(&capture);
        drop(progress);

        let measures = Measures::default();

        let (name, selector) = (base_name(&file), Selector::from(self.selector));
        let progress = file.progress("drawing");
        let data = Data::new(&name, &capture, &overview, &selector, &measures)?;
        drop(progress);
        html::write(&mut output, &data)?;
        let size = Size(output.commit()?);

        term::note(format_args!("wrote {} ({size})", self.out.display()));
        let (steps, in_full) = (overview.run.steps, data.steps_in_full());
        if in_full < steps {
            term::note(format_args!(
                "it has {} of the {} in full and aggregates the others; --step chooses which",
                Count(in_full),
                plural(steps, "step"),
            ));
        }
        let errors = overview.findings.count(Severity::Error);
        if errors > 0 {
            term::note(format_args!("it shows {}", plural(errors, "error")));
        }
        let damage = file.report_damage(out, overview.run.damage.as_ref())?;
        Ok(damage.max(Outcome::found_if(errors > 0)))
    }
}

/// A report is passed around, so it does not tell where the capture was kept.
fn base_name(file: &CaptureFile) -> String {
    let name = file.name();
    let base = Path::new(&name).file_name();
    base.map_or_else(|| name.clone(), |base| base.to_string_lossy().into_owned())
}
