//! A capture together with all that running it takes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use halscope_analysis::Objects;
use halscope_capture::Capture;
use halscope_rewrite::{Locator, Order, Unordered};

use crate::process::ExternalFiles;
use crate::tensors::{Hint, UNWRITTEN};
use crate::values::Streaming;
use crate::{Error, Program, Result, Runner};

/// The driver for executables that run on the CPU.
const CPU: &str = "local-task";

/// The least number of steps between two checkpoints.
const CHECKPOINT_SPACING: u64 = 256;

/// How to run captures.
#[derive(Clone, Debug)]
pub struct Options {
    /// The program that does it.
    pub runner: Runner,
    /// A device for each of the capture's, or one for all, or none to go by its executables.
    pub devices: Vec<String>,
    /// Further flags for the runner.
    pub flags: Vec<OsString>,
    /// Where external files are.
    pub locator: Locator,
    /// A file that has exactly the capture's bytes, if there is one.
    pub original: Option<PathBuf>,
    /// How long one execution of the runner may take.
    pub timeout: Option<Duration>,
    /// A folder for scratch files.
    pub scratch: PathBuf,
    /// The most bytes of values that may be in it at once.
    pub scratch_limit: u64,
}

/// A way in which a replay departs from the capture.
#[derive(Clone, Debug)]
pub enum Caveat {
    /// This file has the recorded length, but is a copy or has been changed.
    FileUnverified(PathBuf),
    /// Writes to this file go to a scratch copy.
    FileNotWritten(PathBuf),
}

/// A capture that has passed `check`, and whose files and devices are known.
pub struct Replay<'a> {
    /// Its outline.
    pub program: Program<'a>,
    /// The devices that it runs on.
    pub devices: Vec<String>,
    /// What the user should be told.
    pub caveats: Vec<Caveat>,
    /// Hears of each step that a runner is seen to reach. Every window starts again from 0.
    pub progress: Box<dyn Fn(u64) + 'a>,
    /// Lets the capture's pages leave resident memory, while much of it is being copied.
    pub release: Box<dyn Fn() + 'a>,
    pub(crate) capture: Capture<'a>,
    pub(crate) options: Options,
    pub(crate) files: ExternalFiles,
    /// The ids of the devices that cannot write files.
    pub(crate) staged: Vec<u64>,
    /// Steps outside command buffers, far apart, at which the runner can report progress.
    pub(crate) checkpoints: Vec<u64>,
    /// What each kernel's name hints at, by index.
    hints: Vec<Hint>,
    unordered: OnceLock<Unordered>,
}

/// Changes to a replay that must not change a correct program's results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Variant {
    /// The byte that new allocations are filled with.
    pub(crate) poison: Option<u8>,
    /// Commands run one at a time, after this many swaps of unordered ones.
    pub(crate) swaps: Option<u64>,
}

impl Variant {
    /// The capture as it is.
    pub(crate) const RECORDED: Self = Self {
        poison: None,
        swaps: None,
    };
    /// With memory that nothing has written recognisable as such.
    pub(crate) const MARKED: Self = Self {
        poison: Some(UNWRITTEN),
        swaps: None,
    };
}

impl<'a> Replay<'a> {
    /// Checks the capture, finds its files and chooses its devices. Nothing runs yet.
    pub fn new(capture: Capture<'a>, options: Options) -> Result<Self> {
        let program = Program::of(&capture);
        if let Some(finding) = &program.blocker {
            return Err(Error::Unfit(Box::new(finding.clone())));
        }
        let mut caveats = Vec::new();
        let files = ExternalFiles::locate(&program, &options.locator, &mut caveats)?;
        let objects = &program.run.objects;
        let ids = objects.devices();
        let devices: Vec<String> = match &options.devices[..] {
            [] => ids.iter().map(|&id| driver(id, objects).into()).collect(),
            [one] => vec![one.clone(); ids.len()],
            each if each.len() == ids.len() => each.to_vec(),
            each => {
                let (given, needed) = (each.len(), ids.len());
                return Err(Error::Devices { given, needed });
            }
        };
        let staged = (ids.iter().zip(&devices))
            .filter_map(|(&id, device)| device.starts_with("vulkan").then_some(id))
            .collect();
        let mut checkpoints = Vec::new();
        for step in program.standalone_steps() {
            if step >= checkpoints.last().unwrap_or(&0) + CHECKPOINT_SPACING {
                checkpoints.push(step);
            }
        }
        Ok(Self {
            checkpoints,
            hints: objects
                .kernels()
                .iter()
                .map(|kernel| Hint::of(&kernel.name))
                .collect(),
            unordered: OnceLock::new(),
            program,
            devices,
            caveats,
            progress: Box::new(|_| {}),
            release: Box::new(|| {}),
            capture,
            options,
            files,
            staged,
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

    pub(crate) fn hint(&self, kernel: usize) -> &Hint {
        &self.hints[kernel]
    }

    /// The groups that reordering works on. They grow with the steps, so they are made on demand.
    pub(crate) fn unordered(&self) -> &Unordered {
        self.unordered.get_or_init(|| {
            let mut unordered = Unordered::default();
            (self.program.unordered_groups()).for_each(|group| unordered.push(group));
            unordered
        })
    }

    pub(crate) fn order(&self, variant: Variant) -> Order<'_> {
        let serial = |swaps| Order::Serial(self.unordered(), swaps);
        variant.swaps.map_or(Order::Recorded, serial)
    }

    pub(crate) fn arguments(&self) -> Vec<OsString> {
        let helper = (!self.staged.is_empty()).then_some("local-sync");
        let devices = self.devices.iter().map(String::as_str).chain(helper);
        (devices.map(|device| format!("--device={device}").into()))
            .chain(self.options.flags.iter().cloned())
            .collect()
    }

    /// Wraps `out` so that the capture's weights pass through without piling up in memory.
    pub(crate) fn streaming<W>(&self, out: W) -> Streaming<'_, W> {
        Streaming::new(out, &*self.release)
    }
}

/// The driver for a device's executables, or for any in the capture if it loads none.
fn driver(device: u64, objects: &Objects<'_>) -> &'static str {
    let all = objects.executables();
    let executable = all.iter().find(|e| e.device == device).or(all.first());
    executable.and_then(|e| e.gpu_driver()).unwrap_or(CPU)
}
