//! `halscope run`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use halscope_replay::Basis;
use halscope_session::{RunError, RunOptions, RunResult, advice};
use halscope_tensor::ShapedType;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::style::{DIM, ERROR, GOOD, HEADING, paint};
use crate::term::{self, Float, Out, Safe, Size, plural};
use crate::view::{ToleranceFlags, complex_text, stats_text, summary_text};

/// Of more results than this, only the last ones are printed.
const MAX_SHOWN: usize = 32;

/// Replay a capture and show the program's results
///
/// A result is what the host reads back. Its type comes from the IR, or from --as or --expect;
/// failing those it is guessed from the kernel that wrote it. Exits 1 if --expect is not met.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "run testdata/captures/mlp.ireereplay --expect testdata/captures/mlp.out0.npy"
))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// Save each result in this folder: as result-N.npy if its type is known, else as result-N.bin
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace files that are in DIR already
    #[arg(long)]
    force: bool,
    /// The result that --as and --expect are about, from 0 [default: the last, or the one that the
    /// expected array fits]
    #[arg(long, value_name = "N")]
    output: Option<usize>,
    /// That result's type, such as 4x8xf32, or just its element type
    #[arg(long = "as", value_name = "TYPE")]
    given: Option<ShapedType>,
    /// Compare with a .npy, .npz or .safetensors file; of several arrays, each with its own result
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let replay = self.runner.prepare(&file)?;
        let options = RunOptions {
            result: self.output,
            given: self.given,
            expected: self.expect,
            tolerance: self.tolerance.into(),
            save: self.out,
            replace: self.force,
            keep_values: false,
            only_last: (!self.json).then_some(MAX_SHOWN),
        };
        let run = replay.run(&options);
        replay.clear();
        let run = run.map_err(|error| with_way_out(error, &options))?;

        let count = replay.results().len();
        if self.json {
            out.json(&run)?;
        } else if count == 0 && run.error.is_none() {
            writeln!(
                out,
                "Ran {}. The host reads nothing back, so there are no results; `halscope trace` \
                 shows what the dispatches write.",
                plural(replay.dispatch_count(), "dispatch")
            )?;
        } else {
            if count > MAX_SHOWN {
                let earlier = plural(count - MAX_SHOWN, "earlier result");
                writeln!(out, "({earlier} left out; --json lists all)")?;
            }
            (run.results.iter()).try_for_each(|result| print(out, result))?;
        }
        if run.results.iter().any(|result| result.is_compared_as_bytes) {
            term::note("the array does not say what its bytes are; --as does");
        }
        let verdict = Outcome::found_if(run.differs());
        Ok(replay.finish(out, run.error)?.max(verdict))
    }
}

fn with_way_out(error: RunError, options: &RunOptions) -> anyhow::Error {
    match (advice::for_run(&error, options), error) {
        (_, RunError::Session(error)) => error.into(),
        (Some(way_out), error) => anyhow!("{:#}; {way_out}", anyhow!(error)),
        (None, error) => error.into(),
    }
}

fn print(out: &mut Out, result: &RunResult) -> Result<()> {
    let RunResult { summary, ty, .. } = result;
    let title = paint(HEADING, format!("result {}", result.index));
    let likely = if matches!(result.basis, Basis::Given | Basis::Ir) {
        ""
    } else {
        "likely "
    };
    let origin = paint(
        DIM,
        format!("({}, read at step {})", summary.span, result.step),
    );
    writeln!(
        out,
        "{title}  {}  {likely}{ty}  {origin}",
        Size(summary.span.length)
    )?;
    writeln!(out, "    {}", stats_text(result.stats, ty.dtype()))?;

    let parts = Vec::from_iter(result.preview.iter().map(|&part| Float(part).to_string()));
    let first = match ty.dtype().is_complex() {
        true => Vec::from_iter(parts.chunks(2).map(|pair| complex_text(&pair[0], &pair[1]))),
        false => parts,
    };
    let more = if ty.count() > first.len() as u64 {
        ", …"
    } else {
        ""
    };
    writeln!(out, "    [{}{more}]", first.join(", "))?;
    if let Some(path) = &summary.path {
        writeln!(out, "    saved as {}", Safe(path))?;
    }
    if let Some(difference) = &result.expected {
        let verdict = match difference.agrees() {
            true => paint(GOOD, "as expected"),
            false => paint(ERROR, "not as expected"),
        };
        let array = result.expected_array.as_ref();
        let array = array.map_or(String::new(), |name| format!(" (array {})", Safe(name)));
        writeln!(out, "    {verdict}{array}: {}", summary_text(difference))?;
    }
    Ok(())
}
