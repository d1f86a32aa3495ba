//! The flags that choose steps.

use halscope_analysis::{Indices, KernelGlob, Selector};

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
}

impl From<SelectorFlags> for Selector {
    fn from(flags: SelectorFlags) -> Self {
        Self {
            steps: flags.step,
            dispatches: flags.dispatch,
            kernels: flags.kernel,
            scopes: flags.scope,
        }
    }
}
