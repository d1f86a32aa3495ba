//! `info --json`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use halscope_analysis::Code;
use halscope_analysis::overview::{HostAccess, Overview, Total};
use halscope_capture::Capture;
use serde::Serialize;

use super::LARGEST_BUFFERS;
use crate::view::{SourceJson, SpanJson};

#[derive(Serialize)]
pub(crate) struct InfoJson<'o> {
    version: String,
    size: usize,
    records: u64,
    steps: u64,
    dispatches: u64,
    devices: &'o [u64],
    executables: Vec<Executable<'o>>,
    scopes: Vec<Scope<'o>>,
    kernels: Vec<Kernel<'o>>,
    transfers: BTreeMap<&'static str, Sum>,
    inputs: Host,
    constant_writes: Sum,
    host_reads: Host,
    files: Vec<File<'o>>,
    peak_bytes: u64,
    peak_step: Option<u64>,
    peak_buffer_count: u64,
    peak_buffers: Vec<Buffer>,
    records_releases: bool,
    bytes: Bytes,
    failed_calls: Option<FailedCalls>,
    damaged: bool,
    can_replay: bool,
    obstacles: Vec<String>,
}

#[derive(Serialize)]
struct Executable<'o> {
    id: u64,
    device: u64,
    format: Cow<'o, str>,
    size: usize,
}

#[derive(Serialize)]
struct Scope<'o> {
    name: Cow<'o, str>,
    count: u64,
    steps: u64,
    dispatches: u64,
}

#[derive(Serialize)]
struct Kernel<'o> {
    name: &'o str,
    dispatches: u64,
    source_line: Option<SourceJson<'o>>,
}

#[derive(Serialize)]
struct Sum {
    count: u64,
    bytes: u64,
}

impl From<Total> for Sum {
    fn from(Total { count, bytes }: Total) -> Self {
        Self { count, bytes }
    }
}

#[derive(Serialize)]
struct Host {
    #[serde(flatten)]
    sum: Sum,
    ranges: Vec<HostRange>,
}

#[derive(Serialize)]
struct HostRange {
    step: u64,
    #[serde(flatten)]
    span: SpanJson,
}

#[derive(Serialize)]
struct File<'o> {
    id: u64,
    path: Option<Cow<'o, str>>,
    size: u64,
    reference: String,
    validation: String,
}

#[derive(Serialize)]
struct Buffer {
    buffer: u64,
    size: u64,
    step: u64,
}

#[derive(Serialize)]
struct Bytes {
    executables: u64,
    host_data: u64,
    file_data: u64,
    unused_data: u64,
    records: u64,
    unreadable: u64,
}

#[derive(Serialize)]
struct FailedCalls {
    count: u64,
    record: u64,
    operation: String,
    status: String,
}

impl<'o> InfoJson<'o> {
    pub(crate) fn new(capture: &Capture<'_>, overview: &'o Overview<'_>) -> Self {
        let (run, activity, bytes) = (&overview.run, &overview.activity, overview.run.bytes);
        let (objects, memory) = (&run.objects, &activity.memory);
        let host = |access: &HostAccess| Host {
            sum: access.total.into(),
            ranges: (access.ranges.iter())
                .map(|(&span, &step)| HostRange {
                    step,
                    span: span.into(),
                })
                .collect(),
        };
        let (peak_buffer_count, largest) = memory.buffers_at_peak(objects, LARGEST_BUFFERS);
        let obstacles: Vec<_> = overview
            .obstacles()
            .iter()
            .map(ToString::to_string)
            .collect();
        Self {
            version: capture.version().to_string(),
            size: capture.bytes().len(),
            records: run.records,
            steps: run.steps,
            dispatches: run.dispatches,
            devices: objects.devices(),
            executables: (objects.executables().iter())
                .map(|executable| Executable {
                    id: executable.id,
                    device: executable.device,
                    format: executable.format(),
                    size: executable.prepare.data.len(),
                })
                .collect(),
            scopes: (activity.scopes.iter())
                .map(|(name, total)| Scope {
                    name: String::from_utf8_lossy(name),
                    count: total.count,
                    steps: total.steps,
                    dispatches: total.dispatches,
                })
                .collect(),
            kernels: (overview.kernels().into_iter())
                .map(|(kernel, dispatches)| Kernel {
                    name: &kernel.name,
                    dispatches,
                    source_line: SourceJson::of(kernel, objects),
                })
                .collect(),
            transfers: (activity.transfers())
                .map(|(kind, total)| (kind.name(), total.into()))
                .collect(),
            inputs: host(&activity.inputs),
            constant_writes: activity.constants.into(),
            host_reads: host(&activity.host_reads),
            files: (objects.files().iter())
                .map(|file| File {
                    id: file.id,
                    path: file.path(),
                    size: file.object.length,
                    reference: file.object.reference_type.to_string(),
                    validation: file.object.validation.to_string(),
                })
                .collect(),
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
                executables: bytes.executables,
                host_data: bytes.host_data,
                file_data: bytes.file_data,
                unused_data: bytes.unused_data,
                records: bytes.records,
                unreadable: overview.unreadable,
            },
            failed_calls: run.failed.map(|failed| FailedCalls {
                count: failed.count,
                record: failed.record,
                operation: failed.operation.to_string(),
                status: failed.status.to_string(),
            }),
            damaged: overview
                .findings
                .errors()
                .any(|error| error.code == Code::Damaged),
            can_replay: obstacles.is_empty(),
            obstacles,
        }
    }
}
