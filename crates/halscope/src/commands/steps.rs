//! `halscope steps`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_session::StepsOptions;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::term::{self, Out, plural};
use crate::view::{SelectorFlags, step_text};

/// List what executed, in order, a line each
///
/// Command buffers are unrolled and their slots resolved. b12[64..640] is bytes 64 to 640 of
/// buffer 12. The first column is what --step takes, and the number after "dispatch" is what
/// --dispatch takes. The number in a kernel's name is neither.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  halscope steps testdata/captures/mlp.ireereplay --kernel '*matmul*'"
)]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    selector: SelectorFlags,
    /// Steps that involve this buffer, which gives its history: 12 or b12
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = parse_buffer)]
    buffer: Vec<u64>,
}

fn parse_buffer(text: &str) -> Result<u64, &'static str> {
    let id = text.strip_prefix('b').unwrap_or(text);
    id.parse().map_err(|_| "expected a buffer's id, such as 12")
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let options = StepsOptions {
            selector: self.selector.resolve(&file)?,
            buffers: self.buffer,
        };
        let summary = file.for_each_step(&options, |step| {
            match self.json {
                true => out.json_line(&step)?,
                false => writeln!(out, "{}", step_text(&step))?,
            }
            anyhow::Ok(())
        })?;

        let outcome = file.warn_of_damage(out, &summary.damage)?;
        if let Some(error) = summary.first_error {
            term::note(format_args!(
                "{error}; `halscope check` lists all that is wrong"
            ));
        }
        if summary.chosen == 0 {
            term::note(format_args!(
                "no step matches; the capture has {} and {}, and `halscope info` names its kernels \
                 and scopes",
                plural(summary.steps, "step"),
                plural(summary.dispatches, "dispatch"),
            ));
        }
        Ok(outcome)
    }
}
