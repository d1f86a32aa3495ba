//! The verdicts, for people: the counts, and then each kernel that did not pass.

use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use halscope_replay::HeatMap;
use halscope_session::{Verdict, Verification, VerifiedDispatch, mismatch_lines};
use indexmap::IndexMap;

use crate::term::style::{DIM, ERROR, GOOD, WARNING, paint};
use crate::term::{Count, Out, Safe, plural};
use crate::view::place_text;

/// The most findings that are shown in full, and the most dispatches that one of them lists.
const MAX_SHOWN: usize = 10;
/// The most lines of a heat map.
const MAX_MAP_LINES: usize = 8;
/// For a cell of a heat map in which none, few, many or most elements are marked.
const SHADES: [char; 4] = ['.', ':', '+', '#'];

pub(super) fn print(out: &mut Out, verification: &Verification, all: bool) -> Result<()> {
    print_counts(out, verification)?;
    if all {
        writeln!(out)?;
        for dispatch in &verification.dispatches {
            print_heading(out, dispatch)?;
            print_grounds(out, dispatch)?;
        }
    } else {
        for verdict in [Verdict::Wrong, Verdict::Suspect, Verdict::Unchecked] {
            print_findings(out, &verification.dispatches, verdict)?;
        }
    }
    super::hazards::print(out, &verification.hazards, all)?;
    if let Some(wrong) = verification.first_wrong() {
        let index = wrong.place.dispatch.unwrap_or_default();
        let command = format!("halscope isolate FILE --dispatch {index} --mlir -o DIR");
        writeln!(out, "\n`{command}` writes a bug report")?;
    }
    Ok(())
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Exact | Verdict::Rounding => GOOD,
        Verdict::Unchecked | Verdict::Suspect => WARNING,
        Verdict::Wrong => ERROR,
    }
}

fn print_counts(out: &mut Out, verification: &Verification) -> Result<()> {
    let counts = verification.counts;
    let counts = [
        (counts.wrong, Verdict::Wrong),
        (counts.suspect, Verdict::Suspect),
        (counts.unchecked, Verdict::Unchecked),
        (counts.rounding, Verdict::Rounding),
        (counts.exact, Verdict::Exact),
    ];
    let counts = counts.map(|(count, verdict)| {
        let style = if count > 0 { style(verdict) } else { DIM };
        paint(style, format!("{} {verdict}", Count(count))).to_string()
    });
    let dispatches = plural(verification.dispatches.len(), "dispatch");
    let incomplete = match verification.is_complete() {
        true => "",
        false => " of an incomplete run",
    };
    let incomplete = paint(WARNING, incomplete);
    writeln!(out, "{dispatches}{incomplete}: {}", counts.join(", "))?;
    if verification.unbounded_elements > 0 {
        let count = plural(verification.unbounded_elements, "element");
        writeln!(
            out,
            "In those that pass, the error bound of {count} is too wide to check anything."
        )?;
    }
    if let Some(count) = verification.sample {
        let count = plural(count, "element");
        writeln!(
            out,
            "Only {count} of each result, and its edges, were checked."
        )?;
    }
    Ok(())
}

/// One finding for each kernel that is wrong or suspect, and for each reason not to check.
fn print_findings(out: &mut Out, all: &[VerifiedDispatch], verdict: Verdict) -> Result<()> {
    let mut groups: IndexMap<_, Vec<&VerifiedDispatch>> = IndexMap::new();
    for dispatch in all.iter().filter(|it| it.judged.verdict == verdict) {
        let key = match verdict {
            Verdict::Unchecked => &dispatch.judged.reason,
            _ => &dispatch.place.kernel,
        };
        groups.entry(key).or_default().push(dispatch);
    }
    for group in groups.values().take(MAX_SHOWN) {
        writeln!(out)?;
        print_heading(out, group[0])?;
        print_grounds(out, group[0])?;
        if let [_, others @ ..] = &group[..]
            && !others.is_empty()
        {
            let listed = others.iter().take(MAX_SHOWN);
            let listed = listed.map(|it| it.place.dispatch.unwrap_or_default().to_string());
            let more = if others.len() > MAX_SHOWN {
                ", …"
            } else {
                ""
            };
            let why = match verdict {
                Verdict::Unchecked => "for the same reason",
                _ => "of this kernel",
            };
            writeln!(
                out,
                "    also {verdict}: {} {why}: dispatch {}{more}",
                plural(others.len(), "dispatch"),
                Vec::from_iter(listed).join(", ")
            )?;
        }
    }
    let hidden: usize = groups.values().skip(MAX_SHOWN).map(Vec::len).sum();
    if hidden > 0 {
        let hidden = Count(hidden as u64);
        writeln!(out, "\n{hidden} more {verdict}; --all shows them")?;
    }
    Ok(())
}

fn print_heading(out: &mut Out, dispatch: &VerifiedDispatch) -> Result<()> {
    let verdict = dispatch.judged.verdict;
    let place = place_text(&dispatch.place, dispatch.source_line.as_ref());
    let verdict = paint(style(verdict), verdict);
    Ok(writeln!(out, "{verdict}  {place}")?)
}

fn print_grounds(out: &mut Out, dispatch: &VerifiedDispatch) -> Result<()> {
    for mismatch in &dispatch.judged.mismatches {
        for line in mismatch_lines(mismatch) {
            writeln!(out, "    {line}")?;
        }
        if mismatch.pattern.is_vague && mismatch.checked == mismatch.shape.iter().product::<u64>() {
            print_map(out, &mismatch.pattern.map)?;
        }
    }
    for remark in dispatch.remarks() {
        writeln!(out, "    {}", Safe(remark))?;
    }
    Ok(())
}

fn print_map(out: &mut Out, map: &HeatMap) -> Result<()> {
    let rows_in_line = (map.counts.len() / map.columns).div_ceil(MAX_MAP_LINES);
    for rows in map.counts.chunks(rows_in_line * map.columns) {
        let elements = (rows.len() / map.columns) as u64 * map.cell[0] * map.cell[1];
        let shade = |column| {
            let cells = rows.iter().skip(column).step_by(map.columns);
            let marked: u64 = cells.map(|&count| u64::from(count)).sum();
            SHADES[(marked * (SHADES.len() as u64 - 1)).div_ceil(elements) as usize]
        };
        let line = String::from_iter((0..map.columns).map(shade));
        writeln!(out, "        {}", paint(DIM, line))?;
    }
    Ok(())
}
