//! `halscope isolate`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use halscope_session::DispatchChoice;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::{self, Out, Size, plural};

/// Write a small capture of one dispatch, with its real input data
///
/// The new capture needs no other file. iree-run-replay and iree-benchmark-replay take it, and the
/// dispatch is alone in a scope named `execute`. Its results are what the dispatch wrote in the
/// full run. A dispatch that crashes can be isolated too.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "isolate testdata/captures/nan.ireereplay --dispatch 2 -o reproducer.ireereplay"
))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// The dispatch, by its index among the dispatches, from 0
    #[arg(long, value_name = "N", required_unless_present = "step")]
    dispatch: Option<u64>,
    /// The dispatch, by its index among the steps
    #[arg(long, value_name = "N", conflicts_with = "dispatch")]
    step: Option<u64>,
    /// Where to write the new capture; a name that ends in .zst is compressed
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
        let choice =
            (self.dispatch.map(DispatchChoice::Index)).or(self.step.map(DispatchChoice::Step));
        let Some(dispatch) = choice.and_then(|choice| replay.dispatch(choice)) else {
            bail!(
                "{}: there is no such dispatch; it has {}, counted from 0, and `halscope steps` \
                 lists them",
                file.name(),
                plural(replay.dispatch_count(), "dispatch")
            );
        };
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
        if let Some(failure) = reproducer.failure {
            let message = failure.message;
            term::note(format_args!(
                "{message}, so expect the same of the new capture"
            ));
        }
        if self.runner.substitutes() {
            term::note("the new capture holds the recorded executable; the same flag replaces it");
        }
        replay.finish(out, None)
    }
}
