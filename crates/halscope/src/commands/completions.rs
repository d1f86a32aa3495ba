//! `halscope completions`.

use std::io::Write;

use anyhow::Result;
use clap_complete::Shell;

use crate::term::Out;
use crate::{Outcome, cli};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "Example:\n  halscope completions bash > halscope.bash")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        // The generator panics when a write fails, so it is not given standard output.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli::definition(), "halscope", &mut script);
        out.write_all(&script)?;
        Ok(Outcome::Clean)
    }
}
