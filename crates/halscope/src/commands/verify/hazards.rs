//! The operations whose values do not fit a type, for people.

use std::io::Write;

use anyhow::Result;
use halscope_session::{Fit, Hazard, Hazards};

use crate::term::style::{ERROR, GOOD, WARNING, paint};
use crate::term::{Count, Out, Safe, plural};
use crate::view::place_text;

/// The most hazards of one kind that are shown.
const MAX_SHOWN: usize = 10;

pub(super) fn print(out: &mut Out, answer: &Hazards, all: bool) -> Result<()> {
    let of_kind = |kind| Vec::from_iter(answer.hazards.iter().filter(|it| it.kind == kind));
    let kinds = [Fit::Overflow, Fit::Underflow, Fit::Saturation].map(of_kind);
    let [overflows, underflows, saturations] = kinds.each_ref().map(Vec::len);
    let style = if overflows > 0 { ERROR } else { GOOD };
    let overflows_text = paint(style, plural(overflows, "overflow"));
    match answer.narrow {
        Some(dtype) => {
            write!(
                out,
                "\nIn {}: {overflows_text}, {}",
                dtype.name(),
                plural(underflows, "underflow")
            )?;
            if saturations > 0 {
                write!(out, ", {}", plural(saturations, "harmless saturation"))?;
            }
            if let Some(count @ 1..) = answer.unmeasured {
                let unmeasured = format!("{} could not be evaluated", plural(count, "dispatch"));
                write!(out, "; {}", paint(WARNING, unmeasured))?;
            }
            writeln!(out)?;
        }
        None if overflows > 0 => {
            writeln!(out, "\n{overflows_text} in the types that the IR states")?
        }
        None => return Ok(()),
    }
    for hazards in &kinds {
        let shown = match hazards.first() {
            _ if all => hazards.len(),
            Some(first) if first.kind != Fit::Saturation => hazards.len().min(MAX_SHOWN),
            _ => continue,
        };
        for hazard in &hazards[..shown] {
            print_hazard(out, hazard)?;
        }
        if shown < hazards.len() {
            writeln!(
                out,
                "{} more; --all shows them",
                Count((hazards.len() - shown) as u64)
            )?;
        }
    }
    if let Some(closest) = answer.closest.as_ref().filter(|_| overflows == 0) {
        print_hazard(out, closest)?;
    }
    Ok(())
}

fn print_hazard(out: &mut Out, hazard: &Hazard) -> Result<()> {
    let (place, operation) = (&hazard.place, &hazard.operation);
    let label = match hazard.kind {
        Fit::Overflow => paint(ERROR, "overflow"),
        Fit::Underflow => paint(WARNING, "underflow"),
        Fit::Saturation => paint(GOOD, "saturation"),
        Fit::Fits => paint(GOOD, "closest"),
    };
    writeln!(
        out,
        "{label}  {}  `{}`{}",
        place_text(place, None),
        Safe(&operation.operation),
        Safe(operation.line_text()),
    )?;
    Ok(writeln!(out, "    {}", hazard.reach_text())?)
}
