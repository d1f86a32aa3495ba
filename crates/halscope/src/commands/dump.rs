//! `halscope dump`.

use anyhow::{Result, bail};

use crate::Outcome;
use crate::term::Out;

/// Print every record, exactly as iree-dump-replay does
#[derive(clap::Args)]
pub(crate) struct Args {}

impl Args {
    pub(crate) fn run(self, _out: &mut Out) -> Result<Outcome> {
        bail!("this build reads no captures")
    }
}
