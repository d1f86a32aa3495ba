//! IREE's profiler: the runner writes a bundle, and `iree-profile` turns that into lines of JSON.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use serde::Deserialize;

use super::TimeSource;
use super::profiler::{Activity, Profiler, QueuePosition, Usable, Work};
use crate::Result;
use crate::runner::{Runner, Supervisor};

const READER: &str = "iree-profile";
const BUNDLE: &str = "times.ireeprof";
/// The runner holds 4,096 events and drops the rest, unless a thread of its own saves them.
const EVENT_CAPACITY: usize = 4096;
const FLUSH_OFTEN: &str = "--device_profiling_flush_interval_ms=1";

pub(super) struct IreeProfiler {
    reader: PathBuf,
    mode: &'static str,
    /// Saving events disturbs the kernels, so it is done only where some would be dropped.
    flushes: bool,
}

impl IreeProfiler {
    /// The kinds of event that time dispatches on the CPU, and on Vulkan.
    pub(super) const ON_HOST: &str = "host-execution";
    pub(super) const ON_DEVICE: &str = "dispatch-events,device-queue-events";

    /// The profiler for a runner that will make up to `events` events, or why there is none.
    pub(super) fn find(runner: &Runner, mode: &'static str, events: usize) -> Usable<Self> {
        let missing = || format!("{READER} is neither beside the runner nor on PATH");
        Ok(Self {
            reader: runner.sibling(READER).ok_or_else(missing)?,
            mode,
            flushes: events > EVENT_CAPACITY,
        })
    }
}

impl Profiler for IreeProfiler {
    fn source(&self) -> TimeSource {
        TimeSource::IreeProfile
    }

    fn attach(&self, runner: &mut Command, folder: &Path) -> io::Result<()> {
        let mut output = std::ffi::OsString::from("--device_profiling_output=");
        output.push(folder.join(BUNDLE));
        runner
            .arg(format!("--device_profiling_mode={}", self.mode))
            .arg(output);
        runner.args(self.flushes.then_some(FLUSH_OFTEN));
        Ok(())
    }

    fn activities(&self, supervisor: &Supervisor) -> Result<Usable<Vec<Activity>>> {
        let mut command = Command::new(&self.reader);
        command.args(["export", "--format=ireeperf-jsonl"]);
        command.arg(supervisor.folder().join(BUNDLE));
        let activities = supervisor.spawn(command).and_then(|output| {
            rustix::io::ioctl_fionbio(&output, false)?;
            read(BufReader::with_capacity(1 << 16, output))
        });
        // An interrupt ends the output too.
        supervisor.ensure_alive()?;
        Ok(activities.map_err(|error| format!("{READER} failed: {error}")))
    }
}

/// The fields that are used of a line of the export. The CPU and Vulkan have different names for the same times.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Row<'r> {
    record_type: &'r str,
    op: &'r str,
    #[serde(borrow)]
    key: Option<Cow<'r, str>>,
    physical_device_ordinal: usize,
    submission_id: usize,
    command_index: Option<u32>,
    payload_length: u64,
    valid: bool,
    #[serde(alias = "start_driver_host_cpu_time_ns")]
    start_host_time_ns: Option<u64>,
    duration_ns: Option<u64>,
}

/// The activities in an export, in the order in which they were issued.
fn read(export: impl BufRead) -> io::Result<Vec<Activity>> {
    let (mut activities, mut names) = (Vec::new(), HashSet::<Arc<str>>::new());
    for line in export.lines() {
        let line = line?;
        // A line that is not JSON is an error message of the reader.
        let row: Row<'_> =
            serde_json::from_str(&line).map_err(|error| match line.starts_with('{') {
                true => io::Error::other(error),
                false => io::Error::other(line.clone()),
            })?;
        let (true, Some(start), Some(duration)) =
            (row.valid, row.start_host_time_ns, row.duration_ns)
        else {
            continue;
        };
        let work = match (row.record_type, row.op, row.key.as_deref()) {
            ("dispatch_event", _, name) | ("host_execution_event", "dispatch", name) => {
                let name = name.unwrap_or_default();
                let shared = names.get(name).cloned().unwrap_or_else(|| name.into());
                names.insert(shared.clone());
                Work::Kernel(shared)
            }
            ("host_execution_event" | "queue_device_event", op, _) => match op {
                "copy" | "fill" | "update" => Work::Transfer(row.payload_length),
                _ => Work::Submission,
            },
            _ => continue,
        };
        activities.push(Activity {
            work,
            start,
            end: start.saturating_add(duration),
            place: Some(QueuePosition {
                device: row.physical_device_ordinal,
                submission: row.submission_id.wrapping_sub(1),
                command: row.command_index.filter(|&index| index != u32::MAX),
            }),
        });
    }

    // Events are written as they end, device by device.
    let submission = |activity: &Activity| activity.place.map(|at| (at.device, at.submission));
    let mut starts = HashMap::new();
    for activity in &activities {
        let start = starts.entry(submission(activity)).or_insert(u64::MAX);
        *start = activity.start.min(*start);
    }
    activities.sort_by_cached_key(|activity| {
        let command = activity.place.and_then(|place| place.command);
        (starts[&submission(activity)], submission(activity), command)
    });
    Ok(activities)
}
