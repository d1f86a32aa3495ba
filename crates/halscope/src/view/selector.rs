//! The flags that choose steps.

use halscope_analysis::{Indices, KernelGlob, Selector};
use halscope_session::{Result, Session};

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
    /// Step N and the steps whose data reaches it; this takes IR
    #[arg(long, value_name = "N", value_delimiter = ',')]
    upstream_of: Vec<u64>,
    /// Step N and the steps that its data reaches; this takes IR
    #[arg(long, value_name = "N", value_delimiter = ',')]
    downstream_of: Vec<u64>,
}

impl SelectorFlags {
    /// The selector for this capture.
    pub(crate) fn resolve(self, session: &Session) -> Result<Selector> {
        Ok(Selector {
            among: session.related_steps(&self.upstream_of, &self.downstream_of)?,
            steps: self.step,
            dispatches: self.dispatch,
            kernels: self.kernel,
            scopes: self.scope,
        })
    }
}
