//! A diff for people: the summary first, and only as many steps as can be taken in.

use std::fmt::{self, Display};
use std::io::{self, Write};

use halscope_analysis::diff::{Brief, Change, Diff, Field, KernelPair, Value};

use crate::term::style::{DIM, ERROR, GOOD, NAME, WARNING};
use crate::term::{Cell, Count, Out, Section, Size, plural};
use crate::view::{hex, memory_type_names, source_line};

/// How many rows a list has, unless all are asked for.
const MOST_ROWS: usize = 12;

/// How many fields a row has, likewise.
const MOST_FIELDS: usize = 3;

pub(super) fn print(
    out: &mut Out,
    diff: &Diff<'_, '_>,
    names: &[String; 2],
    notes: &[String],
    all: bool,
) -> io::Result<()> {
    for ((label, name), side) in ["A", "B"].into_iter().zip(names).zip(diff.sides) {
        let mut section = Section::new(label);
        let (steps, dispatches) = (side.run.steps, side.run.dispatches);
        section.line(format_args!(
            "{name}: {}, {}",
            plural(steps, "step"),
            plural(dispatches, "dispatch")
        ));
        section.print(out)?;
    }
    writeln!(out)?;
    if diff.is_empty() {
        writeln!(out, "The captures are equal in meaning.")?;
    } else {
        let text = Text { diff, all };
        let sections = [text.kernels(), text.data(), text.steps()];
        (totals(diff).iter().chain(&sections)).try_for_each(|section| section.print(out))?;
    }
    let mut section = Section::new("Note");
    notes.iter().for_each(|note| section.line(note));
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

fn totals(diff: &Diff<'_, '_>) -> Vec<Section> {
    let mut sections = Vec::new();
    let mut add = |label, text: String| {
        let mut section = Section::new(label);
        section.line(text);
        sections.push(section);
    };
    let targets = diff.sides.map(|side| side.targets().join(", "));
    if targets[0] != targets[1] && !targets.contains(&String::new()) {
        add("Target", arrow(targets));
    }
    match diff.sides.map(|side| side.run.dispatches) {
        [a, b] if a == b => add("Dispatches", format!("{} in both", Count(a))),
        counts => add("Dispatches", arrow(counts.map(Count))),
    }
    if let Some(peaks @ [a, b]) = diff.peak_memory() {
        let change = match a == b {
            true => format!("{} in both", Size(a)),
            false => sizes(peaks),
        };
        let caveat = match diff.sides[0].memory.records_releases() {
            true => "",
            false => " (every allocation, as neither records releases)",
        };
        add("Memory", format!("peak of {change}{caveat}"));
    }
    let faults = diff.sides.map(|side| side.faults);
    if faults[0] != faults[1] {
        let counts = arrow(faults.map(Count));
        add("Faults", format!("{counts}; `halscope check` explains"));
    }
    sections
}

/// The mark of what is on these sides.
fn mark<T>(sides: &[Option<T>; 2]) -> Cell {
    match sides {
        [None, _] => Cell::new("+").style(GOOD),
        [_, None] => Cell::new("-").style(ERROR),
        _ => Cell::new("~").style(WARNING),
    }
}

/// `2 added, 1 changed`, without the counts that are 0.
fn tally<const N: usize>(counts: [(usize, &str); N]) -> String {
    let some = counts.iter().filter(|(count, _)| *count > 0);
    let some = some.map(|&(count, what)| format!("{} {what}", Count(count as u64)));
    some.collect::<Vec<_>>().join(", ")
}

struct Text<'d, 's, 'a> {
    diff: &'d Diff<'s, 'a>,
    all: bool,
}

impl Text<'_, '_, '_> {
    /// Adds a row for the first few items, and a line that counts the rest.
    fn list<T>(&self, section: &mut Section, items: &[T], row: impl Fn(&T) -> Vec<Cell>) {
        // A line that counts one more row takes as much room as that row.
        let shown = match self.all || items.len() <= MOST_ROWS + 1 {
            true => items.len(),
            false => MOST_ROWS,
        };
        items[..shown].iter().for_each(|i| section.row(row(i)));
        if shown < items.len() {
            let rest = Count((items.len() - shown) as u64);
            section.line(format_args!("and {rest} more; --all lists them"));
        }
    }

    fn kernels(&self) -> Section {
        let mut section = Section::new("Kernels");
        let mut pairs = self.diff.kernels.clone();
        if pairs.is_empty() {
            if self.diff.executables_differ() {
                section.line(
                    "the same code, but their executables differ elsewhere: in constants, \
                     helpers or debug information",
                );
            }
            return section;
        }
        let count = |test: fn(&KernelPair<'_>) -> bool| pairs.iter().filter(|p| test(p)).count();
        section.line(tally([
            (count(|pair| pair.0[0].is_none()), "added"),
            (count(|pair| pair.0[1].is_none()), "removed"),
            (count(|pair| pair.code_differs()), "changed in code"),
            (count(|pair| pair.is_renamed()), "renamed"),
            (count(is_recounted), "dispatched more or less often"),
        ]));
        if !self.all && self.diff.sides[0].targets() != self.diff.sides[1].targets() {
            // That code differs between targets is no news.
            pairs.retain(|pair| pair.dispatches()[0] != pair.dispatches()[1]);
        }
        // What shifts the most dispatches comes first.
        pairs.sort_by_key(|pair| {
            let [a, b] = pair.dispatches();
            std::cmp::Reverse(a.abs_diff(b))
        });
        self.list(&mut section, &pairs, |pair| self.kernel(pair));
        section
    }

    fn kernel(&self, pair: &KernelPair<'_>) -> Vec<Cell> {
        let side = usize::from(pair.0[1].is_some());
        let Some(kernel) = pair.0[side] else {
            return Vec::new();
        };
        let mut facts = Vec::new();
        if pair.code_differs() {
            facts.push(match pair.0.map(|kernel| kernel?.code_size) {
                [Some(a), Some(b)] if a == b => "code changed".to_owned(),
                [Some(a), Some(b)] => format!("code {}", sizes([a, b])),
                _ => "its executable changed".to_owned(),
            });
        }
        if is_recounted(pair) {
            facts.push(arrow(pair.dispatches().map(Count)) + " dispatches");
        }
        match pair.0 {
            [Some(a), Some(_)] if pair.is_renamed() => facts.push(format!("was {}", a.name)),
            [Some(_), Some(_)] => {}
            _ => facts.push(plural(kernel.dispatches, "dispatch")),
        }
        let objects = &self.diff.sides[side].run.objects;
        let source = source_line(&objects.kernels()[kernel.index], objects);
        vec![
            mark(&pair.0),
            Cell::new(&kernel.name).style(NAME),
            Cell::new(facts.join(", ")),
            Cell::new(source.unwrap_or_default()).style(DIM),
        ]
    }

    fn data(&self) -> Section {
        let mut section = Section::new("Data");
        self.list(&mut section, &self.diff.data(), |change| {
            let briefs = self.diff.briefs(change);
            let role = briefs.iter().flatten().find_map(|brief| brief.data);
            let size = both(&briefs, |brief| Size(brief.span.map_or(0, |s| s.length)));
            let fingerprint = both(&briefs, |brief| match brief.data {
                Some((_, Some(fingerprint))) => format!("{fingerprint:.16}"),
                _ => "unread".to_owned(),
            });
            vec![
                mark(&briefs),
                Cell::new(role.map_or("", |(role, _)| role.name())),
                Cell::new(format_args!("at step {}", both(&briefs, |b| b.step))),
                Cell::new(size).right(),
                Cell::new(fingerprint),
            ]
        });
        section
    }

    fn steps(&self) -> Section {
        let mut section = Section::new("Steps");
        let changes = &self.diff.steps;
        let listed: Vec<_> = match self.all {
            true => changes.iter().map(|&change| (change, 1)).collect(),
            false => self.diff.distinct(),
        };
        let count = |sides: [bool; 2]| {
            let is_on = |change| self.diff.briefs(change).map(|brief| brief.is_some());
            let matching = listed.iter().filter(|(change, _)| is_on(change) == sides);
            matching.map(|&(_, times)| times as usize).sum()
        };
        let counts = [[false, true], [true, false], [true, true]].map(count);
        if listed.len() > 1 || listed.iter().any(|&(_, times)| times > 1) {
            let [added, removed, changed] = counts;
            section.line(tally([
                (added, "added"),
                (removed, "removed"),
                (changed, "changed"),
            ]));
        }
        self.list(&mut section, &listed, |(change, n)| self.step(change, *n));
        let folded = changes.len() - counts.iter().sum::<usize>();
        if folded > 0 {
            section.line(format_args!(
                "memory is laid out differently in {}; --all shows how",
                plural(folded, "other step")
            ));
        }
        section
    }

    fn step(&self, change: &Change, times: u64) -> Vec<Cell> {
        let briefs = self.diff.briefs(change);
        let Some(brief) = briefs[1].or(briefs[0]) else {
            return Vec::new();
        };
        let fields = self.diff.fields(change);
        let mut text = match (brief.dispatch, brief.span) {
            (Some((_, kernel)), _) => {
                let index = |brief: &Brief<'_>| brief.dispatch.map_or(0, |(index, _)| index);
                format!("#{} {}", both(&briefs, index), kernel.name)
            }
            (None, span) => span.unwrap_or_default().to_string(),
        };
        let most = if self.all { usize::MAX } else { MOST_FIELDS };
        let mut shown: Vec<_> = fields.iter().collect();
        shown.sort_by_key(|field| field.layout);
        for (index, field) in shown.into_iter().take(most).enumerate() {
            text += if index == 0 { ": " } else { ", " };
            text += &field_text(field);
        }
        if fields.len() > most {
            text += &format!(" and {} more", fields.len() - most);
        }
        if times > 1 {
            text += &format!("  (and {} like it)", Count(times - 1));
        }
        vec![
            mark(&briefs),
            Cell::new(both(&briefs, |brief| brief.step)).right(),
            Cell::new(brief.kind.name()),
            Cell::new(text),
        ]
    }
}

fn is_recounted(pair: &KernelPair<'_>) -> bool {
    matches!(pair.0, [Some(a), Some(b)] if a.dispatches != b.dispatches)
}

/// Something of a step on each side that has it: `7`, or `7 -> 9` where they differ.
fn both<T: Display>(briefs: &[Option<Brief<'_>>; 2], show: impl Fn(&Brief<'_>) -> T) -> String {
    let mut shown: Vec<_> = (briefs.iter().flatten().map(|b| show(b).to_string())).collect();
    shown.dedup();
    shown.join(" -> ")
}

fn field_text(field: &Field<'_>) -> String {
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

fn value_text(value: &Value<'_>) -> impl Display {
    fmt::from_fn(move |f| match value {
        Value::Absent => f.write_str("none"),
        Value::Flag(flag) => flag.fmt(f),
        Value::Number(number) | Value::Step(number) => number.fmt(f),
        Value::Size(size) => Size(*size).fmt(f),
        Value::Extent([x, y, z]) => write!(f, "{x}x{y}x{z}"),
        Value::Span(span) => span.fmt(f),
        Value::Name(name) => name.fmt(f),
        Value::MemoryType(bits) => (memory_type_names(*bits).collect::<Vec<_>>().join("+")).fmt(f),
        Value::Pattern(pattern) => hex(pattern).fmt(f),
        Value::FileDigest(digest) => write!(f, "{digest:016x}"),
        Value::Fingerprint(fingerprint) => write!(f, "{fingerprint:.16}"),
    })
}
