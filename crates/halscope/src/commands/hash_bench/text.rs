//! The results for people.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};

use halscope_hash::{Backend, Device};
use halscope_session::hashing::bench::{Measurement, Memory, Shape, best, fastest, group_by};

use crate::term::style::{DIM, ERROR, GOOD, HEADING, NAME, paint};
use crate::term::{Count, Safe, plural};

/// How many settings have their wrong digests shown.
const MAX_SHOWN: usize = 3;

pub(super) fn print_devices(
    out: &mut impl Write,
    devices: &[(Backend, Device)],
    shape: Shape,
    seed: u64,
) -> io::Result<()> {
    for (backend, device) in devices {
        write!(out, "{}: {}", paint(HEADING, backend), Safe(&device.name))?;
        if let Some(cores) = device.cores {
            let noun = if *backend == Backend::Cpu {
                "thread"
            } else {
                "multiprocessor"
            };
            write!(out, ", {}", plural(cores, noun))?;
        }
        write!(out, ", execution width {}", device.execution_width)?;
        if let Some(max) = device.max_width {
            write!(out, ", largest group {max}")?;
        }
        writeln!(out)?;
    }
    let written = match shape {
        Shape::MESSAGES => "as much again is written",
        Shape::Records(_) => "32 bytes are written for each",
        Shape::Tree => "the time includes the root, which one core hashes",
    };
    let items = shape.items();
    writeln!(
        out,
        "\nBLAKE2b-256 of {shape} from seed {seed}. A rate is the median of the runs after a warm-up,\n\
         and the spread is their interquartile range. GB/s counts the {items}; {written}."
    )
}

/// A table for each kind of memory, with a row for each variant and count.
pub(super) fn print_tables(out: &mut impl Write, results: &[Measurement]) -> io::Result<()> {
    for mut table in group_by(results, |result| result.setting.memory) {
        let (backend, memory) = (table[0].backend, table[0].setting.memory);
        let title = format!("{backend}, {}", memory.name());
        writeln!(
            out,
            "\n{}: {}",
            paint(HEADING, title),
            what_is_timed(backend, memory, table[0].shape)
        )?;

        let width = width_name(backend);
        let mut widths: BTreeSet<_> = table.iter().map(|result| result.setting.width).collect();
        let mut heading = format!(
            "  variant  {:>11} {width:>7} {:>9} {:>7} {:>7}  check",
            "count", "MH/s", "GB/s", "spread"
        );
        if widths.len() == 1 {
            widths.clear();
        }
        for (i, width) in widths.iter().enumerate() {
            heading += &match i {
                0 => format!("{:>13}", format!("MH/s at {width}")),
                _ => format!("{width:>8}"),
            };
        }
        writeln!(out, "{}", paint(DIM, heading))?;

        table = group_by(table, |result| result.setting.variant).concat();
        for row in group_by(table, |result| (result.setting.variant, result.count)) {
            print_row(out, &row, &widths)?;
        }
    }
    Ok(())
}

/// The fastest of a row's widths, then the rate at each of `widths`.
fn print_row(out: &mut impl Write, row: &[&Measurement], widths: &BTreeSet<u32>) -> io::Result<()> {
    let Some(best) = fastest(row.iter().copied()) else {
        return Ok(());
    };
    let check = match row.iter().all(|result| result.is_right()) {
        true => paint(GOOD, "ok"),
        false => paint(ERROR, "WRONG"),
    };
    write!(
        out,
        "  {:8} {:>11} {:>7} {:>9.1} {:>7.2} {:>6.1}%  {check:>5}",
        paint(NAME, best.setting.variant),
        show_count(best.count),
        best.setting.width,
        millions(best),
        gigabytes(best),
        100.0 * best.spread,
    )?;
    for (i, &width) in widths.iter().enumerate() {
        let result = row.iter().find(|result| result.setting.width == width);
        let rate = result.map_or("-".to_owned(), |result| format!("{:.1}", millions(result)));
        write!(out, "{rate:>room$}", room = if i == 0 { 13 } else { 8 })?;
    }
    writeln!(out)
}

/// The wrong digests if there are any, and last the best setting.
pub(super) fn print_verdict(
    out: &mut impl Write,
    shape: Shape,
    results: &[Measurement],
) -> io::Result<()> {
    writeln!(out)?;
    let wrong: Vec<_> = results.iter().filter(|result| !result.is_right()).collect();
    for result in wrong.iter().take(MAX_SHOWN) {
        let count = plural(result.mismatches.count, "wrong digest");
        writeln!(out, "{} from {}", paint(ERROR, count), flags(result))?;
        for mismatch in &result.mismatches.first {
            writeln!(out, "  message {}", mismatch.index)?;
            writeln!(
                out,
                "    expected {}\n    got      {}",
                mismatch.expected, mismatch.actual
            )?;
        }
    }
    let settings = plural(results.len(), "setting");
    match wrong.len() {
        0 => writeln!(
            out,
            "Every digest of {settings} matches {}.",
            shape.reference()
        )?,
        wrong => writeln!(out, "{wrong} of {settings} gave wrong digests.")?,
    }
    if let Some(best) = best(results) {
        let rate = format!("Best: {:.1} MH/s", millions(best));
        writeln!(
            out,
            "{} ({:.2} GB/s) with {}",
            paint(HEADING, rate),
            gigabytes(best),
            flags(best)
        )?;
    }
    Ok(())
}

/// The flags that measure this setting alone.
fn flags(result: &Measurement) -> String {
    let Measurement {
        backend,
        setting,
        count,
        shape,
        ..
    } = result;
    let count = show_count(*count).to_string().replace(',', "");
    let has_choice = *backend == Backend::Cpu || *shape == Shape::MESSAGES;
    let flags = [
        shape_flag(*shape),
        Some(format!("--backend {backend}")),
        has_choice.then(|| format!("--variant {}", setting.variant)),
        Some(format!(
            "--memory {} --count {count}",
            setting.memory.name()
        )),
        has_choice.then(|| format!("--{} {}", width_name(*backend), setting.width)),
    ];
    Vec::from_iter(flags.into_iter().flatten()).join(" ")
}

/// A count as people say it: `2^20`, or else `1,000`.
pub(super) fn show_count(count: usize) -> impl fmt::Display {
    fmt::from_fn(move |f| match count {
        1024.. if count.is_power_of_two() => f.pad(&format!("2^{}", count.ilog2())),
        _ => fmt::Display::fmt(&Count(count as u64), f),
    })
}

/// The flag that asks for a shape, unless it is the default.
pub(super) fn shape_flag(shape: Shape) -> Option<String> {
    match shape {
        Shape::MESSAGES => None,
        Shape::Records(len) => Some(format!("--record-size {len}")),
        Shape::Tree => Some("--tree".to_owned()),
    }
}

fn width_name(backend: Backend) -> &'static str {
    if backend == Backend::Cpu {
        "threads"
    } else {
        "width"
    }
}

fn what_is_timed(backend: Backend, memory: Memory, shape: Shape) -> &'static str {
    match (backend, memory) {
        (Backend::Cpu, _) => "times the whole call, from handing out the work to the last digest",
        (_, Memory::Device) if shape == Shape::Tree => {
            "times the first launch to the root's digest; only the leaves' digests go to the host"
        }
        (_, Memory::Device) => "times launch to completion; nothing is copied to or from the host",
        (_, Memory::Shared) => {
            "times launch to completion, reading and writing host memory in place"
        }
        (_, Memory::Staged) => {
            "times the first copy in to the last copy out, overlapped with the kernels"
        }
    }
}

fn millions(result: &Measurement) -> f64 {
    result.hashes_per_second() / 1e6
}

fn gigabytes(result: &Measurement) -> f64 {
    result.bytes_per_second() / 1e9
}
