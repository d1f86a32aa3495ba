//! `halscope shake`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_replay::{Bug, BugKind, Shaken};
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::replaying::{DispatchJson, FailureJson, Replaying, RunnerFlags, after_help};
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
    read: ReadOptions,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = CaptureFile::open(&self.file, self.read)?;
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
        if self.json {
            let findings = shaken.bugs.iter().map(|bug| BugJson::new(bug, &replay));
            out.json(&ShakeJson {
                findings: findings.collect(),
                result_count: shaken.results,
                unordered_groups: shaken.unordered_groups,
            })?;
        } else {
            print(out, &shaken, &replay)?;
        }
        let found = Outcome::found_if(!shaken.bugs.is_empty());
        Ok(replay.finish(out, None)?.max(found))
    }
}

fn kind_name(kind: BugKind) -> &'static str {
    match kind {
        BugKind::Nondeterminism => "nondeterminism",
        BugKind::Uninitialised(_) => "uninitialised-memory",
        BugKind::Race(..) => "race",
    }
}

fn message(bug: &Bug, replay: &Replaying<'_>) -> String {
    let effect = match &bug.effect {
        Ok(index) => format!("result {index} changes"),
        Err(failure) => replay.failure_text(failure),
    };
    match bug.kind {
        BugKind::Nondeterminism => format!("{effect} from one run to the next"),
        BugKind::Uninitialised(byte) => {
            format!("{effect} when new allocations are filled with {byte:#04x}")
        }
        BugKind::Race(..) => {
            format!("{effect} when two commands with no barrier between them swap")
        }
    }
}

fn print(out: &mut Out, shaken: &Shaken, replay: &Replaying<'_>) -> Result<()> {
    for bug in &shaken.bugs {
        let kind = paint(ERROR, kind_name(bug.kind));
        writeln!(out, "{kind}: {}", Safe(message(bug, replay)))?;
        if let BugKind::Race(first, second) = bug.kind {
            writeln!(
                out,
                "    a barrier is missing after {}",
                Safe(replay.step_text(first))
            )?;
            writeln!(out, "    and before {}", Safe(replay.step_text(second)))?;
        }
        let first = match (bug.first.as_ref(), bug.kind) {
            (Some(dispatch), _) => replay.step_text(dispatch.step),
            (None, BugKind::Nondeterminism) => "unknown; it does not show when stepping".to_owned(),
            (None, _) => "no dispatch; copies alone carry it to the result".to_owned(),
        };
        writeln!(out, "    first affected: {}", Safe(first))?;
    }
    if shaken.results == 0 {
        writeln!(
            out,
            "The capture has no results, so only a crash could show."
        )?;
    } else if shaken.bugs.is_empty() {
        writeln!(
            out,
            "{} {} stayed the same when run again, in differently filled memory, and with {} of \
             unordered commands reversed.",
            paint(GOOD, "Nothing found:"),
            plural(shaken.results, "result"),
            plural(shaken.unordered_groups, "group"),
        )?;
    }
    Ok(())
}

#[derive(Serialize)]
struct ShakeJson<'r> {
    findings: Vec<BugJson<'r>>,
    result_count: usize,
    unordered_groups: usize,
}

#[derive(Serialize)]
struct BugJson<'r> {
    code: &'static str,
    message: String,
    first: Option<DispatchJson<'r>>,
    pair: Option<[DispatchJson<'r>; 2]>,
    result: Option<usize>,
    failure: Option<FailureJson<'r>>,
}

impl<'r> BugJson<'r> {
    fn new(bug: &Bug, replay: &'r Replaying<'_>) -> Self {
        Self {
            code: kind_name(bug.kind),
            message: message(bug, replay),
            first: bug
                .first
                .as_ref()
                .map(|dispatch| replay.dispatch_json(dispatch)),
            pair: match bug.kind {
                BugKind::Race(a, b) => Some([a, b].map(|step| replay.step_json(step))),
                _ => None,
            },
            result: bug.effect.as_ref().ok().copied(),
            failure: bug
                .effect
                .as_ref()
                .err()
                .map(|how| replay.failure_json(how)),
        }
    }
}
