//! `info` for a person.

use std::collections::BTreeMap;
use std::io::{self, Write};

use halscope_analysis::overview::TRANSFERS;
use halscope_capture::{FileReference, FileValidation};
use halscope_session::info::{HostAccess, Info, Total};

use crate::term::style::{DIM, ERROR, GOOD, HEADING, NAME, paint};
use crate::term::{Cell, Count, Out, Safe, Section, Size, plural};

const MAX_KERNELS: usize = 24;
const MAX_ROWS: usize = 6;

pub(super) fn print(out: &mut Out, name: &str, info: &Info) -> io::Result<()> {
    let name = paint(HEADING, Safe(name));
    writeln!(
        out,
        "{name}: IREE capture, format {}, {}",
        info.version,
        Size(info.size)
    )?;
    writeln!(
        out,
        "{} execute {}, with {} of {}\n",
        plural(info.records, "record"),
        plural(info.steps, "step"),
        plural(info.dispatches, "dispatch"),
        plural(info.kernels.len(), "kernel"),
    )?;
    [
        devices(info),
        scopes(info),
        kernels(info),
        ir(info),
        transfers(info),
        host("Inputs", "host write", &info.inputs),
        constants(info.constant_writes),
        host("Host reads", "read", &info.host_reads),
        files(info),
        memory(info),
        bytes(info),
        failed(info),
        replay(info),
    ]
    .iter()
    .try_for_each(|section| section.print(out))
}

fn devices(info: &Info) -> Section {
    let mut section = Section::new("Devices");
    section.rows(
        MAX_ROWS,
        info.devices.iter().map(|&device| {
            let mut formats = BTreeMap::<_, usize>::new();
            for executable in info.executables.iter().filter(|e| e.device == device) {
                *formats.entry(&executable.format).or_default() += 1;
            }
            let loaded = formats
                .iter()
                .take(MAX_ROWS)
                .map(|(format, &count)| format!("{format} ({})", plural(count, "executable")));
            [
                Cell::new(format_args!("device {device}")),
                Cell::new(list(loaded, "no executables")),
            ]
        }),
    );
    section
}

fn scopes(info: &Info) -> Section {
    let mut section = Section::new("Scopes");
    section.rows(
        MAX_ROWS,
        info.scopes.iter().map(|scope| {
            let times = (scope.count > 1).then(|| format!("entered {} times", Count(scope.count)));
            let steps = (scope.steps > 0).then(|| plural(scope.steps, "step"));
            let dispatches = (scope.dispatches > 0).then(|| plural(scope.dispatches, "dispatch"));
            [
                Cell::new(format_args!("{:.60}", scope.name)),
                Cell::new(list(
                    [times, steps, dispatches].into_iter().flatten(),
                    "no steps",
                )),
            ]
        }),
    );
    section
}

fn kernels(info: &Info) -> Section {
    let mut section = Section::new("Kernels");
    section.rows(
        MAX_KERNELS,
        info.kernels.iter().map(|kernel| {
            let source = kernel.source_line.as_ref().map(ToString::to_string);
            [
                Cell::new(format_args!("{}x", Count(kernel.dispatches))).right(),
                Cell::new(&kernel.name).style(NAME),
                Cell::new(source.unwrap_or_default()).style(DIM),
            ]
        }),
    );
    section
}

fn ir(info: &Info) -> Section {
    let mut section = Section::new("IR");
    match info.ir {
        None => section.line("none, so tensors are guessed"),
        Some(ir) => section.line(format_args!(
            "covers {} of {}{}",
            Count(ir.covered),
            plural(ir.kernels, "kernel"),
            if ir.covered < ir.kernels {
                "; the tensors of the rest are guessed"
            } else {
                ""
            },
        )),
    }
    section
}

fn transfers(info: &Info) -> Section {
    let totals = TRANSFERS.iter().filter_map(|kind| {
        let total = info.transfers.get(kind.name())?;
        let noun = kind.name().replace('_', " ");
        Some(format!(
            "{} ({})",
            plural(total.count, &noun),
            Size(total.bytes)
        ))
    });
    let mut section = Section::new("Transfers");
    section.line(list(totals, "none"));
    section
}

fn host(label: &'static str, noun: &str, access: &HostAccess) -> Section {
    let (total, spans) = (access.total, &access.ranges);
    let mut section = Section::new(label);
    if total.count == 0 {
        section.line("none");
        return section;
    }
    let first = spans
        .iter()
        .take(MAX_ROWS)
        .map(|range| range.span.to_string());
    let more = (spans.len() > MAX_ROWS).then(|| "...".to_owned());
    let (count, size) = (plural(total.count, noun), Size(total.bytes));
    section.line(format_args!(
        "{count} ({size}): {}",
        list(first.chain(more), "")
    ));
    section
}

fn constants(total: Total) -> Section {
    let mut section = Section::new("Constants");
    if total.count > 0 {
        let (count, size) = (plural(total.count, "host write"), Size(total.bytes));
        section.line(format_args!("{count} ({size})"));
    }
    section
}

fn files(info: &Info) -> Section {
    let files = &info.files;
    let mut section = Section::new("Files");
    if files.is_empty() {
        section.line("none");
    }
    section.rows(
        MAX_ROWS,
        files.iter().map(|file| {
            let storage = match (file.reference, file.validation) {
                (FileReference::INLINE_BYTES, _) => "embedded".to_owned(),
                (FileReference::CAPTURED_RANGES, _) => "the ranges read are embedded".to_owned(),
                (FileReference::EXTERNAL_PATH, FileValidation::NONE) => {
                    "external, validation none (length only)".to_owned()
                }
                (FileReference::EXTERNAL_PATH, by) => format!("external, validated by {by}"),
                (other, _) => format!("reference type {other}"),
            };
            [
                Cell::new(
                    file.path
                        .clone()
                        .unwrap_or_else(|| format!("file {}", file.id)),
                ),
                Cell::new(Size(file.size)).right(),
                Cell::new(storage),
            ]
        }),
    );
    section
}

fn memory(info: &Info) -> Section {
    let mut section = Section::new("Memory");
    let Some(step) = info.peak_step else {
        section.line("nothing is allocated");
        return section;
    };
    let (peak, buffers) = (
        Size(info.peak_bytes),
        plural(info.peak_buffer_count, "buffer"),
    );
    section.line(format_args!(
        "peak of at most {peak}, at step {step}, in {buffers}"
    ));
    let largest = info
        .peak_buffers
        .iter()
        .map(|buffer| format!("b{} {}", buffer.buffer, Size(buffer.size)));
    section.line(format_args!("largest: {}", list(largest, "")));
    section.line(if info.records_releases {
        "an upper bound: only releases in queue order are recorded"
    } else {
        "a loose upper bound: the capture records no releases, so this sums every allocation"
    });
    section
}

fn bytes(info: &Info) -> Section {
    let bytes = info.bytes;
    let mut shares = [
        (bytes.executables, "executables"),
        (bytes.host_data, "inputs and other host data"),
        (bytes.file_data, "embedded files"),
        (
            bytes.unused_data,
            "second copies and failed calls, which `rewrite --compact` drops",
        ),
        (bytes.records, "record headers and arguments"),
        (bytes.unreadable, "unreadable"),
    ];
    shares.sort_by_key(|&(share, _)| std::cmp::Reverse(share));
    let mut section = Section::new("Bytes");
    for (share, what) in shares.into_iter().filter(|&(share, _)| share > 0) {
        section.row([
            Cell::new(Size(share)).right(),
            Cell::new(format_args!(
                "{:.0}%",
                100.0 * share as f64 / info.size as f64
            ))
            .right(),
            Cell::new(what),
        ]);
    }
    section
}

fn failed(info: &Info) -> Section {
    let mut section = Section::new("Failed");
    if let Some(failed) = info.failed_calls {
        section.line(format_args!(
            "{}, which replay skips: {}{} returned {} at record {}",
            plural(failed.count, "call"),
            if failed.count > 1 { "last, " } else { "" },
            failed.operation,
            failed.status,
            failed.record,
        ));
    }
    section
}

fn replay(info: &Info) -> Section {
    let mut section = Section::new("Replay");
    if info.can_replay {
        let external = (info.files.iter())
            .filter(|file| file.reference == FileReference::EXTERNAL_PATH)
            .count();
        let needs = match external {
            0 => "it is self-contained".to_owned(),
            _ => format!("with {}", plural(external, "external file")),
        };
        let devices = plural(info.devices.len(), "device");
        section.row([
            Cell::new("yes").style(GOOD),
            Cell::new(format_args!("on {devices}; {needs}")),
        ]);
    }
    for (index, obstacle) in info.obstacles.iter().enumerate() {
        let verdict = if index == 0 { "no" } else { "" };
        section.row([Cell::new(verdict).style(ERROR), Cell::new(obstacle)]);
    }
    section
}

fn list(items: impl Iterator<Item = String>, if_empty: &str) -> String {
    let list = items.collect::<Vec<_>>().join(", ");
    if list.is_empty() {
        if_empty.to_owned()
    } else {
        list
    }
}
