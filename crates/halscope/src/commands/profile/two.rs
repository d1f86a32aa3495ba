//! The difference in time between two captures, as text.

use std::io;

use halscope_session::Replayer;
use halscope_session::profile::{Alteration, Change, Group, ProfileComparison};

use super::{MAX_ROWS, source_text, time};
use crate::term::style::{DIM, ERROR, GOOD};
use crate::term::{Cell, Out, Section, plural};
use crate::view::percent;

/// The most changes that are shown of one group.
const MAX_MEMBERS: usize = 4;

pub(super) fn print(
    out: &mut Out,
    found: &ProfileComparison,
    sides: [&Replayer; 2],
) -> io::Result<()> {
    let sections = [
        total(found),
        changes(found),
        noise(found),
        source(found, sides),
    ];
    sections.iter().try_for_each(|section| section.print(out))
}

/// `+1.20 ms`.
fn signed(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { '-' } else { '+' };
    format!("{sign}{}", time(nanoseconds.unsigned_abs()))
}

/// `30% slower`, or `2.5 times as fast`.
pub(super) fn slower_or_faster(share: f64) -> String {
    match share {
        1.0.. => format!("{:.1} times as slow", 1.0 + share),
        0.0.. => format!("{} slower", percent(share)),
        -1.0..-0.5 if share > -1.0 => format!("{:.1} times as fast", 1.0 / (1.0 + share)),
        _ => format!("{} faster", percent(-share)),
    }
}

fn total(found: &ProfileComparison) -> Section {
    let mut section = Section::new("Time");
    let [a, b] = found.sides.each_ref().map(|side| side.total_nanoseconds);
    let difference = signed(found.nanoseconds());
    section.line(format_args!("A {}, B {}: {difference}", time(a), time(b)));
    let verdict = match found.slowdown {
        0.0 if found.changes.is_empty() => Cell::new("no change beyond the noise"),
        0.0 => Cell::new("the whole has not changed beyond the noise"),
        share => Cell::new(format_args!("B is {}", slower_or_faster(share))),
    };
    section.row([verdict.style(if found.slowdown > 0.0 { ERROR } else { GOOD })]);
    if let Some(share) = found.uniform {
        let by = slower_or_faster(share);
        section.line(format_args!(
            "kernels have changed together, and the typical one is {by}: look for a common cause"
        ));
    }
    section
}

/// Each figure in the first column is a part of the difference, and together they are all of it.
fn changes(found: &ProfileComparison) -> Section {
    let mut section = Section::new("Changes");
    let (real, within_noise): (Vec<&Group>, _) =
        found.groups.iter().partition(|it| it.is_beyond_noise);
    let (shown, hidden) = real.split_at(real.len().min(MAX_ROWS));
    for group in shown {
        add_group(&mut section, group, &found.changes);
    }
    let sum = |groups: &[&Group]| groups.iter().map(|it| it.nanoseconds()).sum::<i64>();
    let mut add = |nanoseconds, text: &str| {
        section.row([Cell::new(signed(nanoseconds)).right(), Cell::new(text)]);
    };
    if !hidden.is_empty() {
        let more = plural(hidden.len(), "smaller change");
        add(sum(hidden), &format!("{more}; --json lists them"));
    }
    if !within_noise.is_empty() {
        let groups = plural(within_noise.len(), "group");
        let text = format!("{groups} fused differently, within the noise; --json lists them");
        add(sum(&within_noise), &text);
    }
    let overheads = [
        (found.transfer_nanoseconds, "transfers"),
        (found.gap_nanoseconds, "gaps"),
    ];
    let overheads = Vec::from_iter(overheads.into_iter().filter(|&(change, _)| change != 0));
    overheads
        .iter()
        .for_each(|&(change, name)| add(change, name));
    if !(found.groups.is_empty() && overheads.is_empty()) {
        add(
            found.noise_nanoseconds,
            "the rest, each part within the noise",
        );
    }
    section
}

fn add_group(section: &mut Section, group: &Group, changes: &[Change]) {
    let style = if group.nanoseconds() > 0 { ERROR } else { GOOD };
    let figure = Cell::new(signed(group.nanoseconds())).right().style(style);
    let below = |section: &mut Section, cell: Cell| section.row([Cell::new(""), cell]);
    if let [only] = group.changes[..] {
        let change = &changes[only];
        section.row([figure, Cell::new(subject(change))]);
        return below(section, Cell::new(explanation(change)));
    }
    let text = format!("fusion has changed: {}", times(group.times));
    section.row([figure, Cell::new(text)]);
    for change in group
        .changes
        .iter()
        .take(MAX_MEMBERS)
        .map(|&at| &changes[at])
    {
        below(section, Cell::new(format_args!("  {}", subject(change))));
        let text = format!("    {}", explanation(change));
        below(section, Cell::new(text).style(DIM));
    }
    if let Some(rest @ 1..) = group.changes.len().checked_sub(MAX_MEMBERS) {
        below(section, Cell::new(format_args!("  and {rest} more")));
    }
}

/// The dispatch in B, or else in A.
fn subject(change: &Change) -> String {
    match &change.places {
        [_, Some(b)] => format!("B's {b}"),
        [Some(a), None] => format!("A's {a}"),
        [None, None] => String::new(),
    }
}

/// `1.00 ms -> 1.30 ms, 30% slower`.
fn times([a, b]: [u64; 2]) -> String {
    let share = b as f64 / a.max(1) as f64 - 1.0;
    format!("{} -> {}, {}", time(a), time(b), slower_or_faster(share))
}

fn explanation(change: &Change) -> String {
    let count = plural(change.dispatches, "dispatch");
    let (a, b) = match &change.places {
        [Some(a), Some(b)] => (&a.place, &b.place),
        [None, _] => return format!("added: {count}, {}", time(change.times[1])),
        [_, None] => return format!("removed: {count}, {}", time(change.times[0])),
    };
    let mut parts = vec![format!("{count}: {}", times(change.times))];
    parts.extend(
        change
            .changed
            .iter()
            .filter_map(|it| match (it, change.workgroups) {
                (Alteration::Code, _) => Some("other code".into()),
                (Alteration::Workgroups, [Some(a), Some(b)]) if a != b => {
                    let [a, b] = [a, b].map(|[x, y, z]| format!("{x}x{y}x{z}"));
                    Some(format!("workgroups {a} -> {b}"))
                }
                (Alteration::Workgroups, _) => Some("other workgroups".into()),
                (Alteration::Fusion, _) => None,
            }),
    );
    if change.changed.is_empty() {
        parts.push("the same code and workgroups".into());
    }
    if a.kernel != b.kernel {
        parts.extend(
            a.kernel
                .iter()
                .map(|kernel| format!("A's kernel is {kernel}")),
        );
    }
    parts.join("; ")
}

fn noise(found: &ProfileComparison) -> Section {
    let mut section = Section::new("Noise");
    section.line(format_args!(
        "{} each may miss a change of up to {} in a typical kernel, or {} in all together",
        plural(found.turns, "turn"),
        percent(found.resolution),
        percent(found.uniform_resolution),
    ));
    section.line(format_args!(
        "--repeat {} finds smaller ones",
        found.turns * 4
    ));
    section
}

fn source(found: &ProfileComparison, sides: [&Replayer; 2]) -> Section {
    let mut section = Section::new("Source");
    match [0, 1].map(|side| source_text(found.sides[side].source, sides[side].devices())) {
        [a, b] if a == b => section.line(a),
        [a, b] => section.line(format_args!("A: {a}; B: {b}")),
    }
    found.notes.iter().for_each(|note| section.line(note));
    section
}
