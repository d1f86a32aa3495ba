//! `halscope shake`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_replay::BugKind;
use halscope_session::{Replayer, Shake};

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{RunnerFlags, after_help};
use crate::term::style::{ERROR, GOOD, paint};
use crate::term::{self, Out, Safe, plural};

/// Prove what a lucky run hides: nondeterminism, uninitialised memory, missing barriers
///
/// Replays under changes that must not matter: again as it is, with new allocations filled with
/// different patterns, and with the commands that no barrier orders in reverse. Exits 1 if the
/// results change.
#[derive(clap::Args)]
#[command(after_help = after_help("shake testdata/damaged/barrier-removed.ireereplay"))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    /// How often to run the capture as it is; rare nondeterminism takes more
    #[arg(long, value_name = "N", default_value_t = 3)]
    repeat: u32,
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
        let shaken = match replay.shake(self.repeat) {
            Ok(shaken) => shaken,
            Err(error) => return replay.finish(out, Some(error)),
        };
        replay.clear();
        if shaken.watched_last_dispatch {
            term::note(
                "the host reads nothing back, so the last dispatch's writes are the results",
            );
        }
        match self.json {
            true => out.json(&shaken)?,
            false => print(out, &shaken, &replay)?,
        }
        let found = Outcome::found_if(!shaken.findings.is_empty());
        Ok(replay.finish(out, None)?.max(found))
    }
}

fn print(out: &mut Out, shaken: &Shake, replayer: &Replayer) -> Result<()> {
    for finding in &shaken.findings {
        let code = paint(ERROR, finding.code);
        writeln!(out, "{code}: {}", Safe(&finding.message))?;
        if let BugKind::Race(first, second) = finding.kind {
            let [first, second] = [first, second].map(|step| Safe(replayer.step_text(step)));
            writeln!(out, "    a barrier is missing after {first}")?;
            writeln!(out, "    and before {second}")?;
        }
        let first = match (&finding.first, finding.kind) {
            (Some(place), _) => place.to_string(),
            (None, BugKind::Nondeterminism) => "unknown; it does not show when stepping".to_owned(),
            (None, _) => "no dispatch; copies alone carry it to the result".to_owned(),
        };
        writeln!(out, "    first affected: {}", Safe(first))?;
    }
    if shaken.result_count == 0 {
        writeln!(
            out,
            "The capture has no results, so only a crash could show."
        )?;
    } else if shaken.findings.is_empty() {
        writeln!(
            out,
            "{} {} stayed the same when run again, in differently filled memory, and with {} of \
             unordered commands reversed.",
            paint(GOOD, "Nothing found:"),
            plural(shaken.result_count, "result"),
            plural(shaken.unordered_groups, "group"),
        )?;
    }
    Ok(())
}
