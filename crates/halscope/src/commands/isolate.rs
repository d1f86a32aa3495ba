//! `halscope isolate`.

use std::path::PathBuf;

use anyhow::Result;
use halscope_replay::Dispatch;
use halscope_session::ToolPaths;

use crate::Outcome;
use crate::files::{OutputFolder, StepsFlags};
use crate::replaying::{DispatchFlags, Replaying, RunnerFlags, after_help};
use crate::term::{self, Out, Size, plural};

/// Write a small capture or MLIR function of one dispatch, with its real input data
///
/// The new capture needs no other file. iree-run-replay and iree-benchmark-replay take it, and the
/// dispatch is alone in a scope named `execute`. Its results are what the dispatch wrote in the
/// full run. A dispatch that crashes can be isolated too.
///
/// With --mlir, OUT is a folder for a bug report: dispatch.mlir, inN.npy, expectedN.npy and
/// README.md. If IREE's compiler is at hand, the report says whether the fault shows there.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "isolate testdata/captures/nan.ireereplay --dispatch 2 -o reproducer.ireereplay"
))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    dispatch: DispatchFlags,
    /// Write a folder that iree-compile and iree-run-module take, in place of a capture; needs IR
    #[arg(long)]
    mlir: bool,
    /// Where to write the new capture, or the folder of --mlir; a name that ends in .zst is
    /// compressed
    #[arg(short, long, value_name = "OUT")]
    out: PathBuf,
    /// Replace OUT if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let replay = self.runner.prepare(&file)?;
        let dispatch = self.dispatch.resolve(&replay)?;
        if self.mlir {
            return self.write_bug_report(out, &replay, &dispatch);
        }
        let mut output = file.create_capture(&self.out, self.force, &replay.inputs())?;
        let reproducer = match replay.isolate(&dispatch, &mut output) {
            Ok(reproducer) => reproducer,
            Err(error) => return replay.finish(out, Some(error)),
        };
        replay.clear();
        let length = output.commit()?;

        term::note(format_args!(
            "wrote {} ({}): {}, with {} of {}",
            self.out.display(),
            Size(length),
            reproducer.place,
            plural(reproducer.results.len(), "result"),
            Size(reproducer.results.iter().map(|span| span.length).sum()),
        ));
        reproducer.warning().into_iter().for_each(term::note);
        if self.runner.substitutes() {
            term::note("the new capture holds the recorded executable; the same flag replaces it");
        }
        replay.finish(out, None)
    }

    fn write_bug_report(
        &self,
        out: &mut Out,
        replay: &Replaying,
        dispatch: &Dispatch,
    ) -> Result<Outcome> {
        let tools = ToolPaths {
            runner: self.runner.path(),
            ..self.read.tools()
        };
        let mut folder = OutputFolder::create(&self.out, self.force, &replay.inputs())?;
        let report = replay.settle(replay.bug_report(dispatch, &tools, &mut folder))?;
        folder.commit()?;

        let (original, path) = (&report.original, self.out.display());
        let (place, verdict) = (&original.place, original.judged.verdict);
        term::note(format_args!("wrote {path}: {place}"));
        term::note(format_args!("in the capture, its verdict is `{verdict}`"));
        report.overflow_text().into_iter().for_each(term::note);
        if let Some(failure) = &report.failure {
            term::note(&failure.message);
        }
        if let Some(reason) = &report.why_no_expected {
            term::note(format_args!("there are no expected results: {reason}"));
        }
        term::note(report.conclusion());
        replay.finish(out, None)
    }
}
