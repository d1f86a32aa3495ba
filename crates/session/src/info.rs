//! A capture at a glance.

use std::borrow::Cow;
use std::collections::BTreeMap;

use halscope_analysis::overview::{self, Overview};
use halscope_analysis::{Coverage, FailedCalls, Ir, Objects, Span};
use halscope_capture::{FileReference, FileValidation, Version};
use serde::Serialize;

pub use halscope_analysis::overview::Total;

use crate::{Damage, Result, Session, SourceLine, advice, as_text};

/// How many of the buffers that make the peak are named.
const MAX_PEAK_BUFFERS: usize = 5;

/// What a capture holds and does.
#[derive(Clone, Debug, Serialize)]
pub struct Info {
    /// The version of its format.
    #[serde(serialize_with = "as_text")]
    pub version: Version,
    /// Its size in bytes, decompressed.
    pub size: u64,
    /// How many records are intact.
    pub records: u64,
    /// How many steps they execute.
    pub steps: u64,
    /// How many of those are dispatches.
    pub dispatches: u64,
    /// The ids of its devices.
    pub devices: Vec<u64>,
    /// The executables that it loads.
    pub executables: Vec<Executable>,
    /// Its scopes by name, in order of appearance.
    pub scopes: Vec<Scope>,
    /// The kernels that ran, most dispatched first.
    pub kernels: Vec<Kernel>,
    /// How many of those its IR covers, if it has IR.
    pub ir: Option<Coverage>,
    /// The transfers that devices make, by the name of their kind of step.
    pub transfers: BTreeMap<&'static str, Total>,
    /// The inputs that the host supplies.
    pub inputs: HostAccess,
    /// What the host puts in buffers that are declared constant.
    pub constant_writes: Total,
    /// What the host reads.
    pub host_reads: HostAccess,
    /// The files that it reads or writes.
    pub files: Vec<File>,
    /// An upper bound on the bytes that are allocated at once.
    pub peak_bytes: u64,
    /// The step that reaches the peak.
    pub peak_step: Option<u64>,
    /// How many buffers are live at the peak.
    pub peak_buffer_count: u64,
    /// The largest of them.
    pub peak_buffers: Vec<Buffer>,
    /// Whether any release is recorded. If none is, the peak is the sum of all allocations.
    pub records_releases: bool,
    /// Where the file's bytes go.
    pub bytes: Bytes,
    /// The calls that failed while it was recorded.
    pub failed_calls: Option<FailedCalls>,
    /// Whether there is any `damage`.
    pub damaged: bool,
    /// What is wrong with it as a file.
    #[serde(skip)]
    pub damage: Vec<Damage>,
    /// Whether there are no `obstacles`.
    pub can_replay: bool,
    /// Why IREE's runner would not get through it as it is, on this machine, each with its
    /// way out.
    pub obstacles: Vec<String>,
}

/// An executable that the capture loads.
#[derive(Clone, Debug, Serialize)]
pub struct Executable {
    /// Its id.
    pub id: u64,
    /// The id of the device that loads it.
    pub device: u64,
    /// The name of its format, such as `embedded-elf-x86_64`.
    pub format: String,
    /// Its size in bytes.
    pub size: u64,
}

/// What happens in the scopes of one name, apart from scopes within them.
#[derive(Clone, Debug, Serialize)]
pub struct Scope {
    /// The name.
    pub name: String,
    /// How often one is entered.
    pub count: u64,
    /// The steps.
    pub steps: u64,
    /// The dispatches among them.
    pub dispatches: u64,
}

/// The kernels of one name.
#[derive(Clone, Debug, Serialize)]
pub struct Kernel {
    /// The name.
    pub name: String,
    /// How often they run.
    pub dispatches: u64,
    /// The line that the first was compiled from.
    pub source_line: Option<SourceLine>,
}

/// What the host supplies, or what it reads.
#[derive(Clone, Debug, Serialize)]
pub struct HostAccess {
    /// All of it.
    #[serde(flatten)]
    pub total: Total,
    /// The first distinct ranges.
    pub ranges: Vec<HostRange>,
}

/// A range that the host supplies or reads.
#[derive(Clone, Debug, Serialize)]
pub struct HostRange {
    /// The first step that does so.
    pub step: u64,
    /// The range.
    #[serde(flatten)]
    pub span: Span,
}

/// A file that the capture reads or writes.
#[derive(Clone, Debug, Serialize)]
pub struct File {
    /// Its id.
    pub id: u64,
    /// Its path, if the capture keeps one.
    pub path: Option<String>,
    /// Its size in bytes.
    pub size: u64,
    /// Whether it is embedded or external.
    #[serde(serialize_with = "as_text")]
    pub reference: FileReference,
    /// How the runner checks an external one.
    #[serde(serialize_with = "as_text")]
    pub validation: FileValidation,
}

/// A buffer that is live at the peak.
#[derive(Clone, Debug, Serialize)]
pub struct Buffer {
    /// Its id.
    pub buffer: u64,
    /// Its size in bytes.
    pub size: u64,
    /// The step that allocates it.
    pub step: u64,
}

/// The bytes of a capture, by what they hold.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bytes {
    /// Compiled code.
    pub executables: u64,
    /// What the host wrote, imported or sent as updates.
    pub host_data: u64,
    /// Embedded files and ranges of files.
    pub file_data: u64,
    /// Second copies, and the data of failed calls.
    pub unused_data: u64,
    /// Record headers and the arguments of calls.
    pub records: u64,
    /// What follows the last intact record.
    pub unreadable: u64,
}

impl Session {
    /// Summarises the capture, in one pass that skips the data of its records.
    pub fn info(&self) -> Result<Info> {
        // What only the IR shows to be wrong is no obstacle to replay.
        self.info_from(&self.overview_with(None)?)
    }

    /// [`info`](Self::info) for a caller that needs the [overview](Self::overview) as well.
    pub fn info_from(&self, overview: &Overview<'_>) -> Result<Info> {
        let (run, activity) = (&overview.run, &overview.activity);
        let (objects, memory) = (&run.objects, &activity.memory);
        let (peak_buffer_count, largest) = memory.buffers_at_peak(objects, MAX_PEAK_BUFFERS);
        let ir = self.ir()?;
        let damage = self.damage(run.damage.as_ref())?;
        let obstacles: Vec<_> = (overview.obstacles().into_iter())
            .map(|(kind, message)| message + advice::for_obstacle(kind))
            .collect();
        Ok(Info {
            version: self.capture()?.version(),
            size: self.input().len() as u64,
            records: run.records,
            steps: run.steps,
            dispatches: run.dispatches,
            devices: objects.devices().to_vec(),
            executables: executables(objects),
            scopes: scopes(overview),
            kernels: kernels(overview, ir.as_deref()),
            ir: ir.map(|ir| ir.coverage()),
            transfers: (activity.transfers())
                .map(|(kind, total)| (kind.name(), total))
                .collect(),
            inputs: host_access(&activity.inputs),
            constant_writes: activity.constants,
            host_reads: host_access(&activity.host_reads),
            files: files(objects),
            peak_bytes: memory.peak(),
            peak_step: memory.peak_step(),
            peak_buffer_count,
            peak_buffers: (largest.iter())
                .map(|buffer| Buffer {
                    buffer: buffer.id,
                    size: buffer.size,
                    step: buffer.allocated,
                })
                .collect(),
            records_releases: memory.records_releases(),
            bytes: Bytes {
                executables: run.bytes.executables,
                host_data: run.bytes.host_data,
                file_data: run.bytes.file_data,
                unused_data: run.bytes.unused_data,
                records: run.bytes.records,
                unreadable: overview.unreadable,
            },
            failed_calls: run.failed,
            damaged: !damage.is_empty(),
            damage,
            can_replay: obstacles.is_empty(),
            obstacles,
        })
    }
}

fn executables(objects: &Objects<'_>) -> Vec<Executable> {
    (objects.executables().iter())
        .map(|executable| Executable {
            id: executable.id,
            device: executable.device,
            format: executable.format().into_owned(),
            size: executable.prepare.data.len() as u64,
        })
        .collect()
}

fn scopes(overview: &Overview<'_>) -> Vec<Scope> {
    (overview.activity.scopes.iter())
        .map(|(name, total)| Scope {
            name: String::from_utf8_lossy(name).into_owned(),
            count: total.count,
            steps: total.steps,
            dispatches: total.dispatches,
        })
        .collect()
}

fn kernels(overview: &Overview<'_>, ir: Option<&Ir>) -> Vec<Kernel> {
    (overview.kernels().into_iter())
        .map(|(kernel, dispatches)| Kernel {
            name: kernel.name.to_string(),
            dispatches,
            source_line: SourceLine::of_first_use(kernel, &overview.run.objects, ir),
        })
        .collect()
}

fn host_access(access: &overview::HostAccess) -> HostAccess {
    HostAccess {
        total: access.total,
        ranges: (access.ranges.iter())
            .map(|(&span, &step)| HostRange { step, span })
            .collect(),
    }
}

fn files(objects: &Objects<'_>) -> Vec<File> {
    (objects.files().iter())
        .map(|file| File {
            id: file.id,
            path: file.path().map(Cow::into_owned),
            size: file.object.length,
            reference: file.object.reference_type,
            validation: file.object.validation,
        })
        .collect()
}
