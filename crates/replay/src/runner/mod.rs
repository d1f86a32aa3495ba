//! The executor that rewrites the capture and has IREE's `iree-run-replay` run it.

mod execution;
mod files;
pub(crate) mod find;
mod machine;
mod process;
mod timed;

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::process::Command;

use halscope_rewrite::{Repeat, Tap};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::Errno;

use self::execution::RunnerExecution;
pub(crate) use self::files::ExternalFiles;
pub use self::find::set_own_folders;
pub(crate) use self::process::Supervisor;
use self::process::create_private;
pub use self::process::{Cleanup, OnSignal};
pub(crate) use self::timed::{Sighting, TimedOutcome, TimedRun};
use crate::devices::{LOCAL, LOCAL_SYNC, VULKAN};
use crate::execute::{Execution, Executor};
use crate::plan::{Plan, Until};
use crate::values::Streaming;
use crate::{Error, Options, Replay, Result, Values};

const CAPTURE_NAME: &str = "tapped.ireereplay";
const VALUES_NAME: &str = "values";
/// The values start at a multiple of this, after the marks.
const PAGE: u64 = 4096;

pub(crate) struct Runner {
    program: PathBuf,
    devices: Vec<String>,
    options: Options,
    /// The ids of the devices that can neither read nor write files.
    without_files: Vec<u64>,
    /// The ids of the devices that run on the host's CPU.
    local: Vec<u64>,
}

impl Runner {
    /// `devices` has the name of the device for each of `ids`.
    pub(crate) fn new(options: Options, ids: &[u64], devices: &[String]) -> Result<Self> {
        let of_driver = |driver| -> Vec<u64> {
            (ids.iter().zip(devices))
                .filter_map(|(&id, device)| device.starts_with(driver).then_some(id))
                .collect()
        };
        Ok(Self {
            program: find::runner(options.runner.as_deref())?,
            devices: devices.to_vec(),
            options,
            without_files: of_driver(VULKAN),
            local: of_driver(LOCAL),
        })
    }

    /// The command that runs `plan`. The caller adds the capture's path.
    fn command(&self, plan: &Plan) -> Command {
        // A further device on the CPU saves the values of those that cannot write files.
        let needs_helper = !self.without_files.is_empty() && !plan.probes.is_empty();
        let devices = self.devices.iter().map(String::as_str);
        let devices = devices.chain(needs_helper.then_some(LOCAL_SYNC));
        let mut command = Command::new(&self.program);
        command.args(devices.map(|device| format!("--device={device}")));
        command.args(&self.options.runner_arguments);
        command
    }

    /// Writes the rewritten capture, and returns the file for its marks and values.
    fn prepare(
        &self,
        replay: &Replay<'_>,
        plan: &Plan,
        repeat: Repeat<'_>,
        folder: &Path,
    ) -> Result<(File, Values)> {
        let program = &replay.program;
        let values_start = (plan.probes.len() as u64 + 1).next_multiple_of(PAGE);
        let file_length = values_start + plan.saved_bytes;
        let write = || {
            let path = folder.join(VALUES_NAME);
            let file = create_private(&path)?;
            reserve(&file, file_length)?;
            let tap = Tap {
                devices: program.run.objects.devices(),
                without_files: &self.without_files,
                local: &self.local,
                last_id: program.last_id,
                records: program.records,
                files: &replay.files.prepare(folder)?,
                original: self.options.original.as_deref(),
                probes: &plan.probes,
                stop_early: plan.until == Until::LastProbe,
                order: replay.order(plan.variant),
                poison: (plan.variant.poison).map(|byte| (byte, &program.uninitialised)),
                slack: plan.variant.slack,
                repeat,
                file: &path,
                values_start,
                file_length,
            };
            let out = create_private(&folder.join(CAPTURE_NAME))?;
            let out = BufWriter::with_capacity(256 << 10, out);
            tap.write(&replay.capture, Streaming::new(out, &*replay.release))?;
            let values = Values::map(&file)?.slice(values_start as usize..file_length as usize);
            Ok((file, values))
        };
        write().map_err(|error| self.scratch_error(error))
    }

    fn scratch_error(&self, error: io::Error) -> Error {
        Error::Scratch {
            folder: self.options.scratch.clone(),
            error,
        }
    }
}

impl Executor for Runner {
    fn start(&self, replay: &Replay<'_>, plan: &Plan) -> Result<Box<dyn Execution>> {
        let supervisor = Supervisor::new(&self.options.scratch, self.options.on_signal)?;
        let (marks, values) = self.prepare(replay, plan, Repeat::Nothing, supervisor.folder())?;
        let mut command = self.command(plan);
        command.arg(supervisor.folder().join(CAPTURE_NAME));
        let execution =
            RunnerExecution::start(supervisor, command, marks, values, plan, &self.options);
        Ok(Box::new(execution?))
    }

    fn runner(&self) -> Option<&Runner> {
        Some(self)
    }
}

/// Gives a file its length and its blocks, so that a full disk shows now and not as a failed step.
fn reserve(file: &File, length: u64) -> io::Result<()> {
    match fallocate(file, FallocateFlags::empty(), 0, length) {
        Err(errno @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) => Err(errno.into()),
        // Not every file system can reserve blocks.
        _ => file.set_len(length),
    }
}
