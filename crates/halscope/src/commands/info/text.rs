//! `info` for a person.

use std::collections::BTreeMap;
use std::io::{self, Write};

use halscope_analysis::Span;
use halscope_analysis::overview::{HostAccess, Obstacle, Overview, Total};
use halscope_capture::{Capture, FileReference, FileValidation};

use super::LARGEST_BUFFERS;
use crate::term::style::{DIM, ERROR, GOOD, HEADING, NAME, paint};
use crate::term::{Cell, Count, Out, Safe, Section, Size, plural};
use crate::view::source_line;

const MOST_KERNELS: usize = 24;
const MOST_ROWS: usize = 6;

pub(super) fn print(
    out: &mut Out,
    name: &str,
    capture: &Capture<'_>,
    overview: &Overview<'_>,
) -> io::Result<()> {
    let (run, activity) = (&overview.run, &overview.activity);
    let size = capture.bytes().len() as u64;
    let name = paint(HEADING, Safe(name));
    writeln!(
        out,
        "{name}: IREE capture, format {}, {}",
        capture.version(),
        Size(size)
    )?;
    writeln!(
        out,
        "{} execute {}, with {} of {}\n",
        plural(run.records, "record"),
        plural(run.steps, "step"),
        plural(run.dispatches, "dispatch"),
        plural(overview.kernels().len(), "kernel"),
    )?;
    [
        devices(overview),
        scopes(overview),
        kernels(overview),
        transfers(overview),
        host("Inputs", "host write", &activity.inputs),
        constants(activity.constants),
        host("Host reads", "read", &activity.host_reads),
        files(overview),
        memory(overview),
        bytes(overview, size),
        failed(overview),
        replay(overview),
    ]
    .iter()
    .try_for_each(|section| section.print(out))
}

fn devices(overview: &Overview<'_>) -> Section {
    let objects = &overview.run.objects;
    let mut section = Section::new("Devices");
    section.rows(
        MOST_ROWS,
        objects.devices().iter().map(|&device| {
            let mut formats = BTreeMap::<_, usize>::new();
            for executable in objects.executables().iter().filter(|e| e.device == device) {
                *formats.entry(executable.format()).or_default() += 1;
            }
            let loaded = formats
                .iter()
                .take(MOST_ROWS)
                .map(|(format, &count)| format!("{format} ({})", plural(count, "executable")));
            [
                Cell::new(format_args!("device {device}")),
                Cell::new(list(loaded, "no executables")),
            ]
        }),
    );
    section
}

fn scopes(overview: &Overview<'_>) -> Section {
    let mut section = Section::new("Scopes");
    section.rows(
        MOST_ROWS,
        overview.activity.scopes.iter().map(|(name, total)| {
            let times = (total.count > 1).then(|| format!("entered {} times", Count(total.count)));
            let steps = (total.steps > 0).then(|| plural(total.steps, "step"));
            let dispatches = (total.dispatches > 0).then(|| plural(total.dispatches, "dispatch"));
            [
                Cell::new(format_args!("{:.60}", String::from_utf8_lossy(name))),
                Cell::new(list(
                    [times, steps, dispatches].into_iter().flatten(),
                    "no steps",
                )),
            ]
        }),
    );
    section
}

fn kernels(overview: &Overview<'_>) -> Section {
    let mut section = Section::new("Kernels");
    section.rows(
        MOST_KERNELS,
        overview.kernels().into_iter().map(|(kernel, dispatches)| {
            let source = source_line(kernel, &overview.run.objects);
            [
                Cell::new(format_args!("{}x", Count(dispatches))).right(),
                Cell::new(&kernel.name).style(NAME),
                Cell::new(source.unwrap_or_default()).style(DIM),
            ]
        }),
    );
    section
}

fn transfers(overview: &Overview<'_>) -> Section {
    let totals = overview.activity.transfers().map(|(kind, total)| {
        let noun = kind.name().replace('_', " ");
        format!("{} ({})", plural(total.count, &noun), Size(total.bytes))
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
    let first = spans.keys().take(MOST_ROWS).map(Span::to_string);
    let more = (spans.len() > MOST_ROWS).then(|| "...".to_owned());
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

fn files(overview: &Overview<'_>) -> Section {
    let files = overview.run.objects.files();
    let mut section = Section::new("Files");
    if files.is_empty() {
        section.line("none");
    }
    section.rows(
        MOST_ROWS,
        files.iter().map(|file| {
            let storage = match (file.object.reference_type, file.object.validation) {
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
                    file.path()
                        .unwrap_or_else(|| format!("file {}", file.id).into()),
                ),
                Cell::new(Size(file.object.length)).right(),
                Cell::new(storage),
            ]
        }),
    );
    section
}

fn memory(overview: &Overview<'_>) -> Section {
    let memory = &overview.activity.memory;
    let mut section = Section::new("Memory");
    let Some(step) = memory.peak_step() else {
        section.line("nothing is allocated");
        return section;
    };
    let (count, largest) = memory.buffers_at_peak(&overview.run.objects, LARGEST_BUFFERS);
    let (peak, buffers) = (Size(memory.peak()), plural(count, "buffer"));
    section.line(format_args!(
        "peak of at most {peak}, at step {step}, in {buffers}"
    ));
    let largest = largest
        .iter()
        .map(|buffer| format!("b{} {}", buffer.id, Size(buffer.size)));
    section.line(format_args!("largest: {}", list(largest, "")));
    section.line(if memory.records_releases() {
        "an upper bound: only releases in queue order are recorded"
    } else {
        "a loose upper bound: the capture records no releases, so this sums every allocation"
    });
    section
}

fn bytes(overview: &Overview<'_>, size: u64) -> Section {
    let bytes = overview.run.bytes;
    let mut shares = [
        (bytes.executables, "executables"),
        (bytes.host_data, "inputs and other host data"),
        (bytes.file_data, "embedded files"),
        (
            bytes.unused_data,
            "second copies and failed calls, which `rewrite --compact` drops",
        ),
        (bytes.records, "record headers and arguments"),
        (overview.unreadable, "unreadable"),
    ];
    shares.sort_by_key(|&(share, _)| std::cmp::Reverse(share));
    let mut section = Section::new("Bytes");
    for (share, what) in shares.into_iter().filter(|&(share, _)| share > 0) {
        section.row([
            Cell::new(Size(share)).right(),
            Cell::new(format_args!("{:.0}%", 100.0 * share as f64 / size as f64)).right(),
            Cell::new(what),
        ]);
    }
    section
}

fn failed(overview: &Overview<'_>) -> Section {
    let mut section = Section::new("Failed");
    if let Some(failed) = overview.run.failed {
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

fn replay(overview: &Overview<'_>) -> Section {
    let mut section = Section::new("Replay");
    let obstacles: Vec<Obstacle<'_>> = overview.obstacles();
    if obstacles.is_empty() {
        let objects = &overview.run.objects;
        let external = objects
            .files()
            .iter()
            .filter(|file| file.is_external())
            .count();
        let needs = match external {
            0 => "it is self-contained".to_owned(),
            _ => format!("with {}", plural(external, "external file")),
        };
        let devices = plural(objects.devices().len(), "device");
        section.row([
            Cell::new("yes").style(GOOD),
            Cell::new(format_args!("on {devices}; {needs}")),
        ]);
    }
    for (index, obstacle) in obstacles.iter().enumerate() {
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
