//! A diff for people: the summary first, and only as many steps as can be taken in.

use std::cmp::Reverse;
use std::fmt::{self, Display};
use std::io::{self, Write};

use halscope_session::diff::{
    ChangeKind, DataChange, Diff, Field, KernelChange, SIDE_NAMES, StepChange, StepOutline, Value,
};
use halscope_session::hex;

use crate::term::style::{DIM, ERROR, GOOD, NAME, WARNING};
use crate::term::{Cell, Count, Out, Section, Size, plural};

/// How many rows a list has, unless all are asked for.
const MAX_ROWS: usize = 12;

/// How many fields a row has, likewise.
const MAX_FIELDS: usize = 3;

pub(super) fn print(out: &mut Out, diff: &Diff, all: bool) -> io::Result<()> {
    for (label, side) in SIDE_NAMES.into_iter().zip(&diff.sides) {
        let mut section = Section::new(label);
        section.line(format_args!(
            "{}: {}, {}",
            side.path,
            plural(side.steps, "step"),
            plural(side.dispatches, "dispatch")
        ));
        section.print(out)?;
    }
    writeln!(out)?;
    let unread = diff.sides.each_ref().map(|side| side.unread_weights);
    if !diff.equal {
        let text = Text { diff, all };
        let sections = [text.kernels(), text.data(), text.steps()];
        (totals(diff).iter().chain(&sections)).try_for_each(|section| section.print(out))?;
    } else if diff.is_complete() {
        writeln!(out, "The captures are equal in meaning.")?;
    } else {
        writeln!(out, "Nothing differs in what could be compared.")?;
    }
    let mut section = Section::new("Note");
    diff.notes.iter().for_each(|note| section.line(note));
    if !diff.is_complete() {
        section.line(format_args!(
            "the weights of {} in A and {} in B could not be read; --remap OLD=NEW finds a file \
             that has moved",
            plural(unread[0], "step"),
            Count(unread[1])
        ));
    }
    section.print(out)
}

/// `3 -> 6`.
fn arrow<T: Display>([a, b]: [T; 2]) -> String {
    format!("{a} -> {b}")
}

/// Two sizes, in bytes where rounding would hide that they differ.
fn sizes(sizes: [u64; 2]) -> String {
    match sizes.map(|size| Size(size).to_string()) {
        [a, b] if a == b => arrow(sizes.map(|size| format!("{} B", Count(size)))),
        rounded => arrow(rounded),
    }
}

fn totals(diff: &Diff) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut add = |label, text: String| {
        let mut section = Section::new(label);
        section.line(text);
        sections.push(section);
    };
    let sides = diff.sides.each_ref();
    let targets = sides.map(|side| side.formats.join(", "));
    if targets[0] != targets[1] && !targets.contains(&String::new()) {
        add("Target", arrow(targets));
    }
    match sides.map(|side| side.dispatches) {
        [a, b] if a == b => add("Dispatches", format!("{} in both", Count(a))),
        counts => add("Dispatches", arrow(counts.map(Count))),
    }
    if let [Some(a), Some(b)] = sides.map(|side| side.peak_bytes) {
        let change = match a == b {
            true => format!("{} in both", Size(a)),
            false => sizes([a, b]),
        };
        let caveat = match sides[0].records_releases {
            true => "",
            false => " (every allocation, as neither records releases)",
        };
        add("Memory", format!("peak of {change}{caveat}"));
    }
    let faults = sides.map(|side| side.faults);
    if faults[0] != faults[1] {
        let counts = arrow(faults.map(Count));
        add("Faults", format!("{counts}; `halscope check` explains"));
    }
    sections
}

fn sign(change: ChangeKind) -> Cell {
    match change {
        ChangeKind::Added => Cell::new("+").style(GOOD),
        ChangeKind::Removed => Cell::new("-").style(ERROR),
        ChangeKind::Changed => Cell::new("~").style(WARNING),
    }
}

/// `2 added, 1 changed`, without the counts that are 0.
fn tally<const N: usize>(counts: [(usize, &str); N]) -> String {
    let some = counts.iter().filter(|(count, _)| *count > 0);
    let some = some.map(|&(count, what)| format!("{} {what}", Count(count as u64)));
    some.collect::<Vec<_>>().join(", ")
}

struct Text<'d> {
    diff: &'d Diff,
    all: bool,
}

impl Text<'_> {
    /// Adds the first few of `count` rows, and a line that counts the rest.
    fn list(&self, section: &mut Section, count: usize, rows: impl Iterator<Item = Vec<Cell>>) {
        // A line that counts one more row takes as much room as that row.
        let shown = match self.all || count <= MAX_ROWS + 1 {
            true => count,
            false => MAX_ROWS,
        };
        rows.take(shown).for_each(|row| section.row(row));
        if shown < count {
            let rest = Count((count - shown) as u64);
            section.line(format_args!("and {rest} more; --all lists them"));
        }
    }

    fn kernels(&self) -> Section {
        let mut section = Section::new("Kernels");
        let mut kernels: Vec<&KernelChange> = self.diff.kernels.iter().collect();
        if kernels.is_empty() {
            if self.diff.executables_differ {
                section.line(
                    "the same code, but their executables differ elsewhere: in constants, \
                     helpers or debug information",
                );
            }
            return section;
        }
        let count = |test: fn(&KernelChange) -> bool| kernels.iter().filter(|k| test(k)).count();
        section.line(tally([
            (count(|kernel| kernel.change == ChangeKind::Added), "added"),
            (
                count(|kernel| kernel.change == ChangeKind::Removed),
                "removed",
            ),
            (count(|kernel| kernel.code_changed), "changed in code"),
            (count(|kernel| kernel.renamed), "renamed"),
            (
                count(KernelChange::dispatch_count_changed),
                "dispatched more or less often",
            ),
        ]));
        if !self.all && self.diff.sides[0].formats != self.diff.sides[1].formats {
            // That code differs between targets is no news.
            kernels.retain(|kernel| kernel.dispatches()[0] != kernel.dispatches()[1]);
        }
        // What shifts the most dispatches comes first.
        kernels.sort_by_key(|kernel| {
            let [a, b] = kernel.dispatches();
            Reverse(a.abs_diff(b))
        });
        self.list(
            &mut section,
            kernels.len(),
            kernels.into_iter().map(kernel_row),
        );
        section
    }

    fn data(&self) -> Section {
        let mut section = Section::new("Data");
        let data = &self.diff.data;
        self.list(&mut section, data.len(), data.iter().map(data_row));
        section
    }

    fn steps(&self) -> Section {
        let mut section = Section::new("Steps");
        let changes = &self.diff.steps;
        let distinct = (!self.all).then(|| changes.distinct());
        let listed = || -> Box<dyn Iterator<Item = (StepChange, u64)>> {
            match &distinct {
                Some(distinct) => Box::new(distinct.iter().cloned()),
                None => Box::new(changes.iter().map(|change| (change, 1))),
            }
        };
        let (mut rows, mut added, mut removed, mut changed) = (0, 0, 0, 0);
        for (step, times) in listed() {
            rows += 1;
            *match step.change {
                ChangeKind::Added => &mut added,
                ChangeKind::Removed => &mut removed,
                ChangeKind::Changed => &mut changed,
            } += times as usize;
        }
        let counted = added + removed + changed;
        if counted > 1 {
            section.line(tally([
                (added, "added"),
                (removed, "removed"),
                (changed, "changed"),
            ]));
        }
        self.list(
            &mut section,
            rows,
            listed().map(|(step, times)| self.step_row(&step, times)),
        );
        let folded = changes.count() - counted;
        if folded > 0 {
            section.line(format_args!(
                "memory is laid out differently in {}; --all shows how",
                plural(folded, "other step")
            ));
        }
        section
    }

    fn step_row(&self, change: &StepChange, times: u64) -> Vec<Cell> {
        let (sides, fields) = (&change.sides, &change.fields);
        let Some(step) = sides.iter().flatten().last() else {
            return Vec::new();
        };
        let (kind, mut text) = match &step.kernel {
            Some(kernel) => (
                format!("dispatch {}", both(sides, |s| s.dispatch.unwrap_or(0))),
                format!("kernel {kernel}"),
            ),
            None => (
                step.kind.name().to_owned(),
                step.span.unwrap_or_default().to_string(),
            ),
        };
        let max_fields = if self.all { usize::MAX } else { MAX_FIELDS };
        let mut shown: Vec<_> = fields.iter().collect();
        shown.sort_by_key(|field| field.layout);
        for (index, field) in shown.into_iter().take(max_fields).enumerate() {
            text += if index == 0 { ": " } else { ", " };
            text += &field_text(field);
        }
        if fields.len() > max_fields {
            text += &format!(" and {} more", fields.len() - max_fields);
        }
        if times > 1 {
            text += &format!("  (and {} like it)", Count(times - 1));
        }
        vec![
            sign(change.change),
            Cell::new(both(sides, |step| step.step)).right(),
            Cell::new(kind),
            Cell::new(text),
        ]
    }
}

fn kernel_row(change: &KernelChange) -> Vec<Cell> {
    let Some(kernel) = change.sides.iter().flatten().last() else {
        return Vec::new();
    };
    let mut facts = Vec::new();
    if change.code_changed {
        facts.push(
            match change.sides.each_ref().map(|side| side.as_ref()?.code_size) {
                [Some(a), Some(b)] if a == b => "code changed".to_owned(),
                [Some(a), Some(b)] => format!("code {}", sizes([a, b])),
                _ => "its executable changed".to_owned(),
            },
        );
    }
    if change.dispatch_count_changed() {
        facts.push(arrow(change.dispatches().map(Count)) + " dispatches");
    }
    match &change.sides {
        [Some(a), Some(_)] if change.renamed => facts.push(format!("was {}", a.name)),
        [Some(_), Some(_)] => {}
        _ => facts.push(plural(kernel.dispatches, "dispatch")),
    }
    let source = kernel.source_line.as_ref().map(ToString::to_string);
    vec![
        sign(change.change),
        Cell::new(&kernel.name).style(NAME),
        Cell::new(facts.join(", ")),
        Cell::new(source.unwrap_or_default()).style(DIM),
    ]
}

fn data_row(data: &DataChange) -> Vec<Cell> {
    let size = both(&data.sides, |step| Size(step.span.map_or(0, |s| s.length)));
    let fingerprint = both(&data.sides, |step| match step.fingerprint {
        Some(fingerprint) => format!("{fingerprint:.16}"),
        None => "unread".to_owned(),
    });
    vec![
        sign(data.change),
        Cell::new(data.kind.map_or("", |role| role.name())),
        Cell::new(format_args!("at step {}", both(&data.sides, |s| s.step))),
        Cell::new(size).right(),
        Cell::new(fingerprint),
    ]
}

/// Something of a step on each side that has it: `7`, or `7 -> 9` where they differ.
fn both<T: Display>(sides: &[Option<StepOutline>; 2], show: impl Fn(&StepOutline) -> T) -> String {
    let mut shown: Vec<_> = (sides.iter().flatten().map(|s| show(s).to_string())).collect();
    shown.dedup();
    shown.join(" -> ")
}

fn field_text(field: &Field) -> String {
    let name = field.name.replace('_', " ");
    let index = field.index.map_or(String::new(), |i| format!(" {i}"));
    match &field.values {
        [Value::Step(_), _] => "moved".to_owned(),
        [Value::Flag(_), Value::Flag(true)] => format!("{name} in B only"),
        [Value::Flag(true), Value::Flag(_)] => format!("{name} in A only"),
        &[Value::Size(a), Value::Size(b)] => format!("{name} {}", sizes([a, b])),
        // Ids mean nothing across captures, so the same id can be another buffer.
        [Value::Span(a), Value::Span(b)] if a == b => format!("{name}{index} is another buffer"),
        [a, b] => format!("{name}{index} {}", arrow([value_text(a), value_text(b)])),
    }
}

fn value_text(value: &Value) -> impl Display {
    fmt::from_fn(move |f| match value {
        Value::Absent => f.write_str("none"),
        Value::Flag(flag) => flag.fmt(f),
        Value::Number(number) | Value::Step(number) => number.fmt(f),
        Value::Size(size) => Size(*size).fmt(f),
        Value::Extent([x, y, z]) => write!(f, "{x}x{y}x{z}"),
        Value::Span(span) => span.fmt(f),
        Value::Name(name) => name.fmt(f),
        Value::MemoryType(memory) => memory.names().collect::<Vec<_>>().join("+").fmt(f),
        Value::Pattern(pattern) => hex(pattern).fmt(f),
        Value::FileDigest(digest) => write!(f, "{digest:016x}"),
        Value::Fingerprint(fingerprint) => write!(f, "{fingerprint:.16}"),
    })
}
