//! The list of commands, and the way from arguments to one of them.

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::term::Out;
use crate::{Outcome, commands, flag_tips, help};

/// Shows what an accelerator was asked to do and checks what it did.
#[derive(Parser)]
#[command(name = "halscope", version, max_term_width = 100)]
#[command(
    after_help = "Example:\n  halscope info testdata/captures/mlp.ireereplay\n  halscope help diff"
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Record(commands::record::Args),
    Info(commands::info::Args),
    Steps(commands::steps::Args),
    Report(commands::report::Args),
    Export(commands::export::Args),
    Dump(commands::dump::Args),
    Inspect(commands::inspect::Args),
    Check(commands::check::Args),
    Run(commands::run::Args),
    Verify(commands::verify::Args),
    Trace(commands::trace::Args),
    Explain(commands::explain::Args),
    Compare(commands::compare::Args),
    Profile(commands::profile::Args),
    Isolate(commands::isolate::Args),
    Shake(commands::shake::Args),
    Rewrite(commands::rewrite::Args),
    Diff(commands::diff::Args),
    Extract(commands::extract::Args),
    Repair(commands::repair::Args),
    Ane(commands::ane::Args),
    Hash(commands::hash::Args),
    HashBench(commands::hash_bench::Args),
    Completions(commands::completions::Args),
    Man(commands::man::Args),
}

impl Command {
    fn uses_every_core(&self) -> bool {
        use Command::*;
        !matches!(
            self,
            Record(_) | Info(_) | Steps(_) | Dump(_) | Check(_) | Completions(_) | Man(_)
        )
    }
}

/// The one definition from which parsing, help, completions and man pages come.
pub(crate) fn definition() -> clap::Command {
    help::lay_out(Cli::command())
}

/// Runs the command that the process's arguments name.
pub(crate) fn run(out: &mut Out) -> Result<Outcome> {
    let mut args: Vec<OsString> = env::args_os().collect();
    let program = args.first().map(Path::new).and_then(Path::file_name);
    if program.is_some_and(|name| name == "iree-dump-replay") {
        args.splice(..1, ["halscope".into(), "dump".into()]);
    }
    if args.get(1).is_some_and(|command| command == "dump") {
        args = commands::dump::expand_flagfiles(args)?;
    }
    let matches = definition().try_get_matches_from(&args);
    let cli = match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => {
            let command = args.get(1).and_then(|it| it.to_str()).unwrap_or_default();
            flag_tips::with_tip(usage, &definition(), command).exit()
        }
        Err(help) => {
            write!(out, "{}", help.render())?;
            return Ok(Outcome::Clean);
        }
    };
    if cli.command.uses_every_core() {
        // Rayon would start its pool on first use, and panic there if a thread cannot be made.
        (rayon::ThreadPoolBuilder::new().build_global())
            .context("cannot start a thread for each core; RAYON_NUM_THREADS sets fewer")?;
    }
    match cli.command {
        Command::Record(args) => args.run(),
        Command::Info(args) => args.run(out),
        Command::Steps(args) => args.run(out),
        Command::Report(args) => args.run(out),
        Command::Export(args) => args.run(out),
        Command::Dump(args) => args.run(out),
        Command::Inspect(args) => args.run(out),
        Command::Check(args) => args.run(out.outlive_reader()),
        Command::Run(args) => args.run(out.outlive_reader()),
        Command::Verify(args) => args.run(out.outlive_reader()),
        Command::Trace(args) => args.run(out),
        Command::Explain(args) => args.run(out),
        Command::Compare(args) => args.run(out.outlive_reader()),
        Command::Profile(args) => args.run(out.outlive_reader()),
        Command::Isolate(args) => args.run(out),
        Command::Shake(args) => args.run(out.outlive_reader()),
        Command::Rewrite(args) => args.run(out),
        Command::Diff(args) => args.run(out.outlive_reader()),
        Command::Extract(args) => args.run(out.outlive_reader()),
        Command::Repair(args) => args.run(),
        Command::Ane(args) => args.run(out.outlive_reader()),
        Command::Hash(args) => args.run(out),
        Command::HashBench(args) => args.run(out.outlive_reader()),
        Command::Completions(args) => args.run(out),
        Command::Man(args) => args.run(),
    }
}
