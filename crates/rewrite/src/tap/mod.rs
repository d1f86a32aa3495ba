//! Rewriting a capture so that the stock runner saves ranges of buffers, and shows how far it got.
//!
//! This is hard because the runner only executes records: it has no hook, and a command buffer
//! cannot write to a file. So a submission with a probe inside it is split there, and queue
//! operations that write to a file go between the pieces. None of that may change what the program
//! computes, and on Vulkan the device cannot use files at all.
//!
//! Everything goes to one file. Its first bytes are marks, one for each [`Probe`]: the runner
//! sets a mark to 1 once that probe's ranges are in the file.
//!
//! `rewriter` goes through the records. `keep` adapts the capture's own, `probe` adds those that
//! save values, and `repeat` those that run work again for timing.

mod keep;
mod probe;
mod repeat;
mod rewriter;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use halscope_analysis::Span;

pub use self::repeat::{Bursts, Repeat};
use crate::Order;

/// A point in the execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Just before this step.
    Before(u64),
    /// Just after this step.
    After(u64),
}

impl Moment {
    /// The step that it is next to.
    pub fn step(self) -> u64 {
        let (Self::Before(step) | Self::After(step)) = self;
        step
    }
}

/// What to save at one moment.
#[derive(Clone, Debug)]
pub struct Probe {
    /// When.
    pub moment: Moment,
    /// The ranges, each with its offset in the file, counted from [`Tap::values_start`].
    pub saves: Vec<(Span, u64)>,
}

/// Where the runner is to find an external file.
#[derive(Clone, Debug)]
pub struct Redirect {
    /// The path, which the runner is told not to validate.
    pub path: PathBuf,
    /// Whether it may be opened for writing.
    pub writable: bool,
}

/// One rewriting of a capture that passes `check`.
#[derive(Clone, Copy, Debug)]
pub struct Tap<'t> {
    /// The capture's devices.
    pub devices: &'t [u64],
    /// The devices that can neither read nor write files. What they read is embedded. To save their
    /// values, the runner needs one more device, which is on the CPU and writes for them.
    pub without_files: &'t [u64],
    /// The devices on the host's CPU, which take commands straight from the queue.
    pub local: &'t [u64],
    /// The greatest id in the capture.
    pub last_id: u64,
    /// How many records to keep.
    pub records: u64,
    /// The external files, by id.
    pub files: &'t HashMap<u64, Redirect>,
    /// A file that has the capture's bytes. With one, embedded weights are read from there, and
    /// need not be copied.
    pub original: Option<&'t Path>,
    /// The probes, in execution order.
    pub probes: &'t [Probe],
    /// Whether to drop what follows the last probe.
    pub stop_early: bool,
    /// The order of commands. Those around a probe run one at a time in any case.
    pub order: Order<'t>,
    /// A byte, and the buffers that are filled with it when they are allocated.
    pub poison: Option<(u8, &'t HashSet<u64>)>,
    /// The bytes by which those buffers are longer than recorded. If it is not 0, each buffer is
    /// filled with a byte of its own, a little above the given one.
    pub slack: u64,
    /// The work that runs more than once.
    pub repeat: Repeat<'t>,
    /// The file for marks and values.
    pub file: &'t Path,
    /// Where in it the values start.
    pub values_start: u64,
    /// Its length.
    pub file_length: u64,
}
