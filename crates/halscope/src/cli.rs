//! The list of commands, and the way from arguments to one of them.

use std::io::Write;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::term::Out;
use crate::{Outcome, commands};

/// Shows what an accelerator was asked to do and checks what it did.
#[derive(Parser)]
#[command(name = "halscope", version, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Dump(commands::dump::Args),
    Inspect(commands::inspect::Args),
}

/// Runs the command that the process's arguments name.
pub(crate) fn run(out: &mut Out) -> Result<Outcome> {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) if usage.use_stderr() => usage.exit(),
        Err(help) => {
            write!(out, "{}", help.render())?;
            return Ok(Outcome::Clean);
        }
    };
    match cli.command {
        Command::Dump(args) => args.run(out),
        Command::Inspect(args) => args.run(out),
    }
}
