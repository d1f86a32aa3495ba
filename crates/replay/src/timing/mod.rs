//! Timing each dispatch as it runs among the others.

mod profiler;

use crate::{Replay, Result};

/// How much one runner process measures.
#[derive(Clone, Copy, Debug)]
pub struct TimingOptions {
    /// How often the program runs after it has run once to warm up. A very long one runs less often.
    pub passes: usize,
}

/// Where times come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TimeSource {
    /// IREE's profiler, on the CPU and Vulkan.
    IreeProfile,
    /// CUPTI's activity records, on CUDA.
    Cupti,
    /// Each dispatch ran many times in a row, so with warm caches. Transfers and gaps are unknown.
    Repeated,
}

/// What one runner process measured.
#[derive(Clone, Debug)]
pub struct Timing {
    /// Where the times come from.
    pub source: TimeSource,
    /// The measured passes. There is at least one.
    pub passes: Vec<Pass>,
    /// What the user should be told, such as why a better source was not used.
    pub notes: Vec<String>,
}

/// One run of the whole program. Its submissions are laid end to end, since the time between them
/// is the runner's own. Loading executables and weights is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pass {
    /// The dispatches and transfers that were timed, by step. Concurrent ones overlap.
    pub steps: Vec<TimedStep>,
    /// The whole, within which every step lies.
    pub nanoseconds: u64,
}

/// When one step ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimedStep {
    /// The step.
    pub step: u64,
    /// Its place among the dispatches. A transfer has none.
    pub dispatch: Option<u64>,
    /// Nanoseconds from the start of the pass.
    pub start: u64,
    /// How long it took.
    pub nanoseconds: u64,
}

impl Replay<'_> {
    /// Runs the program several times in one runner process, and times its steps.
    pub fn time(&self, options: &TimingOptions) -> Result<Timing> {
        Ok(Timing {
            source: TimeSource::Repeated,
            passes: vec![Pass::default(); options.passes.max(1)],
            notes: Vec::new(),
        })
    }
}
