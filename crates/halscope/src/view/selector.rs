//! The flags that choose steps.

use halscope_analysis::{Indices, KernelGlob, Selector};
use halscope_session::{Result, Session};

use crate::term;

/// Each flag may be repeated to choose more. Different flags narrow each other.
#[derive(clap::Args)]
#[command(next_help_heading = "Selector", about = None, long_about = None)]
pub(crate) struct SelectorFlags {
    /// Steps by index, from 0: 7, or half-open 10..20, 10.., ..20
    #[arg(long, value_name = "N", value_delimiter = ',')]
    step: Vec<Indices>,
    /// Dispatches by index among the dispatches, from 0, written likewise
    #[arg(long, value_name = "N", value_delimiter = ',')]
    dispatch: Vec<Indices>,
    /// Dispatches of the kernels whose whole name matches, such as '*matmul*'
    #[arg(long, value_name = "GLOB")]
    kernel: Vec<KernelGlob>,
    /// Steps within a scope of this name
    #[arg(long, value_name = "NAME")]
    scope: Vec<String>,
    /// This step and all whose data reaches it (for "dispatch 2 (step 9)", give 9); needs IR
    #[arg(long, value_name = "STEP", value_delimiter = ',')]
    upstream_of: Vec<u64>,
    /// This step and all that its data reaches; needs IR
    #[arg(long, value_name = "STEP", value_delimiter = ',')]
    downstream_of: Vec<u64>,
}

impl SelectorFlags {
    /// The selector for this capture.
    pub(crate) fn resolve(self, session: &Session) -> Result<Selector> {
        let among = session.related_steps(&self.upstream_of, &self.downstream_of)?;
        note_if_dispatch_too(session, "--upstream-of", &self.upstream_of)?;
        note_if_dispatch_too(session, "--downstream-of", &self.downstream_of)?;
        Ok(Selector {
            among,
            steps: self.step,
            dispatches: self.dispatch,
            kernels: self.kernel,
            scopes: self.scope,
        })
    }
}

/// A dispatch's number is a valid step too, and would silently choose something else.
fn note_if_dispatch_too(session: &Session, flag: &str, steps: &[u64]) -> Result<()> {
    if let Some(&number) = steps.first()
        && let Some(step) = session.step_of(number)?.filter(|&step| step != number)
    {
        term::note(format_args!(
            "{flag} {number} means step {number}; for dispatch {number}, give its step, {step}"
        ));
    }
    Ok(())
}
