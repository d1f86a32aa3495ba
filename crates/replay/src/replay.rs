//! A capture together with all that running it takes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use halscope_analysis::{Finding, Ir, Program};
use halscope_capture::Capture;
use halscope_rewrite::{Locator, Order, Unordered};

use crate::execute::Executor;
use crate::plan::Variant;
use crate::returned::Returned;
use crate::runner::{ExternalFiles, Runner};
use crate::tensors::Guesser;
use crate::{Error, OnSignal, Result, devices, timing};

/// The least number of steps between two checkpoints.
const MIN_CHECKPOINT_SPACING: u64 = 256;

/// Is called with each step that a runner is seen to reach. Every window starts again from 0.
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// How to run a capture.
#[derive(Clone)]
pub struct Options {
    /// IREE's `iree-run-replay`, or its folder. By default it is beside this program or on `PATH`.
    pub runner: Option<PathBuf>,
    /// Further arguments for the runner.
    pub runner_arguments: Vec<OsString>,
    /// A device for each of the capture's, or one for all, or none to go by its executables.
    pub devices: Vec<String>,
    /// The compiler's IR, if there is any.
    pub ir: Option<Arc<Ir>>,
    /// Where external files are.
    pub locator: Locator,
    /// A file that has exactly the capture's bytes, if there is one.
    pub original: Option<PathBuf>,
    /// How long one execution of the runner may take.
    pub timeout: Option<Duration>,
    /// Where private scratch folders are made.
    pub scratch: PathBuf,
    /// The most bytes of values that one execution may save.
    pub scratch_limit: u64,
    /// Follows the runner.
    pub progress: Progress,
    /// Lets the capture's pages leave resident memory, while much of it is being copied.
    pub release: Arc<dyn Fn() + Send + Sync>,
    /// Registers what must be cleaned up before a signal ends this process.
    pub on_signal: OnSignal,
}

/// A way in which a replay departs from the capture.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Caveat {
    /// This file has the recorded length, but is a copy or has been changed.
    #[error(
        "{} has been copied or changed since it was recorded; it has the same length, and is used \
         as it is",
        .0.display()
    )]
    FileUnverified(PathBuf),
    /// Writes to this file go to a scratch copy.
    #[error("the capture writes to {}; those writes go to a scratch copy", .0.display())]
    FileNotWritten(PathBuf),
    /// An operation that signals nothing waits for a value that no earlier record signals.
    #[error(
        "the wait at {} holds work back; a plain replay does that work late or never, and stepping does it \
         in file order",
        .0.place
    )]
    UnmetWait(Box<Finding>),
}

/// A capture that has passed the checks, and whose files and devices are known.
pub struct Replay<'a> {
    /// What it runs.
    pub program: Program<'a>,
    /// The devices that it runs on.
    pub devices: Vec<String>,
    /// What the user should be told.
    pub caveats: Vec<Caveat>,
    pub(crate) capture: Capture<'a>,
    /// A file that has the capture's bytes.
    pub(crate) original: Option<PathBuf>,
    pub(crate) release: Arc<dyn Fn() + Send + Sync>,
    pub(crate) files: ExternalFiles,
    pub(crate) scratch_limit: u64,
    /// Steps outside command buffers, far apart, at which a probe shows progress at little cost.
    pub(crate) checkpoints: Vec<u64>,
    /// Made on first use: it can grow with the steps, and only shaking needs it.
    pub(crate) unordered: OnceLock<Unordered>,
    /// Made on first use: it takes a pass over the capture, which a trace does not need.
    pub(crate) returned: OnceLock<Returned>,
    /// Chosen by the first timing, so that all times of one replay can be compared.
    pub(crate) timing_method: OnceLock<timing::Method>,
    pub(crate) executor: Box<dyn Executor>,
    pub(crate) guesser: Guesser,
}

impl<'a> Replay<'a> {
    /// Checks the capture, finds its files and the runner, and chooses devices. Nothing runs yet.
    pub fn new(capture: Capture<'a>, options: Options) -> Result<Self> {
        let program = Program::with_ir(&capture, options.ir.clone());
        let objects = &program.run.objects;
        let devices = devices::choose(&options.devices, objects)?;
        let runner = Runner::new(options.clone(), objects.devices(), &devices)?;
        if let Some(finding) = &program.blocker {
            return Err(Error::Unfit(Box::new(finding.clone())));
        }
        let mut caveats = Vec::from_iter(check_unmet_waits(&capture, &program, &devices)?);
        Ok(Self {
            files: ExternalFiles::locate(&program, &options.locator, &mut caveats)?,
            devices,
            caveats,
            capture,
            original: options.original,
            release: options.release,
            scratch_limit: options.scratch_limit,
            checkpoints: checkpoints(&program),
            unordered: OnceLock::new(),
            returned: OnceLock::new(),
            timing_method: OnceLock::new(),
            executor: Box::new(runner),
            guesser: Guesser::new(&program),
            program,
        })
    }

    /// The capture.
    pub fn capture(&self) -> &Capture<'a> {
        &self.capture
    }

    /// The external files that it reads.
    pub fn external_files(&self) -> impl Iterator<Item = &Path> {
        self.files.read_only.values().map(PathBuf::as_path)
    }

    pub(crate) fn unordered(&self) -> &Unordered {
        (self.unordered).get_or_init(|| self.program.unordered_groups().collect())
    }

    pub(crate) fn order(&self, variant: Variant) -> Order<'_> {
        let serial = |swaps| Order::Serial(self.unordered(), swaps);
        variant.swaps.map_or(Order::Recorded, serial)
    }
}

/// A wait that no earlier record meets is an error on a device that blocks on it. Elsewhere, the
/// first one that holds back a step is a caveat.
fn check_unmet_waits(
    capture: &Capture<'_>,
    program: &Program<'_>,
    names: &[String],
) -> Result<Option<Caveat>> {
    let mut caveat = None;
    for finding in &program.unmet_waits {
        let record = (capture.records().map_while(Result::ok))
            .find(|record| record.index() == finding.place.record);
        let id = record.map(|record| record.header().device);
        let blocking = (program.run.objects.devices().iter().zip(names))
            .find(|&(&other, name)| Some(other) == id && name.starts_with(devices::LOCAL_SYNC));
        let finding = Box::new(finding.clone());
        if let Some((_, device)) = blocking {
            let device = device.clone();
            return Err(Error::HangsOn { device, finding });
        } else if finding.place.step.is_some() {
            caveat.get_or_insert(Caveat::UnmetWait(finding));
        }
    }
    Ok(caveat)
}

fn checkpoints(program: &Program<'_>) -> Vec<u64> {
    let mut checkpoints = Vec::new();
    for step in program.standalone_steps() {
        if step >= checkpoints.last().unwrap_or(&0) + MIN_CHECKPOINT_SPACING {
            checkpoints.push(step);
        }
    }
    checkpoints
}
