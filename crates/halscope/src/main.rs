//! The `halscope` binary: flags and printers over the workspace's libraries.

mod advice;
mod cli;
mod commands;
mod files;
mod flag_tips;
mod help;
mod interrupt;
mod replaying;
mod term;
mod view;

use std::io::{self, Write};
use std::process::ExitCode;

use term::Out;

/// How a command that did its job ends. A job that could not be done is an error, and exit 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// Nothing was found.
    Clean = 0,
    /// Something was found: damage, an error finding, a difference, a NaN.
    Found = 1,
}

impl Outcome {
    fn found_if(found: bool) -> Self {
        if found { Self::Found } else { Self::Clean }
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            advice::print(&error);
            ExitCode::from(2)
        }
    }
}

fn run() -> anyhow::Result<Outcome> {
    interrupt::survive_file_size_limit()?;
    halscope_session::cleanup::set_watcher(interrupt::watch_signals);
    let mut out = Out::open()?;
    let outcome = cli::run(&mut out);
    let flushed = out.flush();
    let outcome = outcome?;
    flushed?;
    Ok(outcome)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| match cause.downcast_ref() {
            Some(halscope_session::Error::Io(error)) => Some(error),
            _ => cause.downcast_ref::<io::Error>(),
        })
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
