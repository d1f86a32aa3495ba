//! `halscope ane`: programs for the Apple Neural Engine.

mod check;
mod compile;
mod matmul;
mod patch;

use anyhow::Result;

use crate::Outcome;
use crate::term::Out;

/// Check, write, compile and patch programs for the Apple Neural Engine
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope ane matmul --ic 8 --oc 8 --seq 8 -o matmul")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Matmul(matmul::Args),
    Compile(compile::Args),
    Patch(patch::Args),
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        match self.command {
            Command::Check(args) => args.run(out),
            Command::Matmul(args) => args.run(out),
            Command::Compile(args) => args.run(out),
            Command::Patch(args) => args.run(out),
        }
    }
}
