//! `halscope dump`, which is also what the binary is when it is named `iree-dump-replay`.

mod flagfile;

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_capture::{DumpFormat, dump};

pub(crate) use self::flagfile::expand_flagfiles;
use crate::Outcome;
use crate::files::{CaptureFile, ReadFlags};
use crate::term::{self, Out};

/// Print every record, exactly as iree-dump-replay does
///
/// Through a link named iree-dump-replay, halscope is this command.
#[derive(clap::Args)]
#[command(args_override_self = true)]
#[command(after_help = "Example:\n  halscope dump --format=jsonl testdata/captures/mlp.ireereplay")]
pub(crate) struct Args {
    /// The capture, or - for standard input
    #[arg(required_unless_present = "agents_md")]
    file: Option<PathBuf>,
    /// The output format; the last one given wins
    #[arg(long, default_value = "text")]
    format: Format,
    /// Read more flags from a file, one a line
    #[arg(long, value_name = "FILE")]
    flagfile: Option<PathBuf>,
    /// Print a short guide in Markdown instead
    #[arg(long = "agents_md", value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    agents_md: Option<bool>,
    #[command(flatten)]
    read: ReadFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Jsonl,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let Some(path) = self.file.filter(|_| self.agents_md != Some(true)) else {
            out.write_all(include_bytes!("guide.md"))?;
            return Ok(Outcome::Clean);
        };
        let format = match self.format {
            Format::Text => DumpFormat::Text,
            Format::Jsonl => DumpFormat::Jsonl,
        };
        let file = CaptureFile::open(&path, self.read)?;
        let capture = file.capture_of_any_version()?;
        let damage = dump(&capture, format, &mut *out)?;
        let outcome = file.report_damage(out, damage.as_ref())?;
        if capture.version().is_decoded() {
            return Ok(outcome);
        }
        let foreign = file
            .capture()
            .err()
            .map(|error| error.to_string())
            .unwrap_or_default();
        term::warn(format_args!(
            "{foreign}; its records are listed with raw codes"
        ));
        Ok(Outcome::Found)
    }
}
