//! The profile of one capture, as text.

use std::io;

use halscope_session::Replayer;
use halscope_session::profile::{Bound, KernelTime, Profile, TimeSource, TimedDispatch};

use super::{MAX_ROWS, rounded, source_text, time};
use crate::term::style::{DIM, NAME, WARNING};
use crate::term::{Cell, Count, Out, Section, plural};
use crate::view::percent;

/// The most rows of the sections that follow the kernels.
const MAX_DETAILS: usize = 5;

/// With a selector, the dispatches themselves are what was asked for.
pub(super) fn print(
    out: &mut Out,
    found: &Profile,
    replayer: &Replayer,
    has_selector: bool,
) -> io::Result<()> {
    let max_rows = if has_selector { MAX_ROWS } else { MAX_DETAILS };
    let sections = [
        total(found, has_selector),
        kernels(found),
        lines(found),
        dispatches(found, max_rows),
        source(found, replayer),
    ];
    sections.iter().try_for_each(|section| section.print(out))
}

fn right(text: impl std::fmt::Display) -> Cell {
    Cell::new(text).right()
}

/// Headings over columns of numbers, and then over columns of text.
fn headings(numbers: &[&str], texts: &[&str]) -> Vec<Cell> {
    let cells = numbers.iter().map(right).chain(texts.iter().map(Cell::new));
    cells.map(|cell| cell.style(DIM)).collect()
}

fn total(found: &Profile, has_selector: bool) -> Section {
    let mut section = Section::new("Time");
    let total = time(found.total_nanoseconds);
    let share = |part: u64| percent(found.share(part));
    section.line(match found.source {
        TimeSource::Repeated => format!("{total} in dispatches; transfers and gaps are unknown"),
        _ => format!(
            "{total}: dispatches {}, transfers {}, gaps {}",
            share(found.dispatch_nanoseconds),
            share(found.transfer_nanoseconds),
            share(found.gap_nanoseconds)
        ),
    });
    if has_selector {
        let share = percent(found.share_of_chosen());
        let chosen = plural(found.dispatches.len(), "dispatch");
        section.line(format_args!("{share} of it is in the {chosen} chosen"));
    }
    if let Some(first) = found.untimed.first() {
        let untimed = plural(found.untimed.len(), "dispatch");
        let text = format!("not timed: {untimed}, from step {} on", first.step);
        section.row([Cell::new(text).style(WARNING)]);
    }
    section
}

fn kernels(found: &Profile) -> Section {
    let mut section = Section::new("Kernels");
    if found.kernels.is_empty() {
        return section;
    }
    let has_rates = found.kernels.iter().any(|it| it.gflops.is_some());
    let mut numbers = vec!["share", "time", "count", "spread"];
    numbers.extend(["GFLOP/s", "GB/s"].iter().filter(|_| has_rates));
    let texts = &["bound", "kernel"][usize::from(found.peaks.is_none())..];
    section.row(headings(&numbers, texts));
    let row = |kernel: &KernelTime| {
        let mut cells = vec![
            right(percent(kernel.share)),
            right(time(kernel.nanoseconds)),
            right(Count(kernel.dispatches)),
            right(percent(kernel.spread)),
        ];
        if has_rates {
            let rates = [kernel.gflops, kernel.gbps].map(|rate| rate.map(rounded));
            cells.extend(rates.map(|rate| right(rate.unwrap_or_default())));
        }
        cells.extend((found.peaks).map(|_| Cell::new(bound(kernel).unwrap_or_default())));
        cells.push(Cell::new(&kernel.name).style(NAME));
        cells
    };
    section.rows(MAX_ROWS, found.kernels.iter().map(row));
    section
}

/// `compute 62%`.
fn bound(kernel: &KernelTime) -> Option<String> {
    let name = match kernel.bound_by? {
        Bound::Compute => "compute",
        Bound::Memory => "memory",
    };
    Some(format!("{name:7} {:>5}", percent(kernel.share_of_peak?)))
}

fn lines(found: &Profile) -> Section {
    let mut section = Section::new("Lines");
    if !found.lines.is_empty() {
        section.row(headings(&["share", "time", "count"], &["line"]));
    }
    let rows = found.lines.iter().map(|line| {
        [
            right(percent(line.share)),
            right(time(line.nanoseconds)),
            right(Count(line.dispatches)),
            Cell::new(&line.source_line),
        ]
    });
    section.rows(MAX_DETAILS, rows);
    section
}

fn dispatches(found: &Profile, max_rows: usize) -> Section {
    let mut section = Section::new("Longest");
    if !found.dispatches.is_empty() {
        section.row(headings(&["time", "spread"], &[]));
    }

    let row = |dispatch: &TimedDispatch| {
        [
            right(time(dispatch.nanoseconds)),
            right(percent(dispatch.spread)),
            Cell::new(&dispatch.at),
        ]
    };
    section.rows(max_rows, found.longest_first().into_iter().map(row));
    section
}

fn source(found: &Profile, replayer: &Replayer) -> Section {
    let mut section = Section::new("Source");
    let source = source_text(found.source, replayer.devices());
    let turns = plural(found.turns, "turn");
    section.line(format_args!(
        "{source}; medians of {turns}, after a warm-up"
    ));
    if let Some(peaks) = found.peaks {
        let [gflops, gbps] = [peaks.gflops, peaks.gbps].map(rounded);
        section.line(format_args!(
            "a bound is the nearer of the peaks, {gflops} GFLOP/s and {gbps} GB/s, with the share reached"
        ));
        if found.kernels.iter().any(KernelTime::exceeds_peak) {
            section
                .line("over 100% is possible with tensors that are cached, or narrower than f32");
        }
    } else if !replayer.has_ir() {
        section.line("a capture from `halscope record` also gives GFLOP/s and GB/s");
    } else if found.kernels.iter().any(|it| it.gflops.is_some()) {
        section.line("with --peak-gflops and --peak-gbps, each kernel is given its bound");
    }
    found.notes.iter().for_each(|note| section.line(note));
    section
}
