//! The operations whose values do not fit a type, for people.

use std::io::Write;

use anyhow::Result;
use halscope_session::{Fit, Hazard, Hazards};

use crate::term::style::{ERROR, GOOD, WARNING, paint};
use crate::term::{Count, Float, Out, Safe, plural};
use crate::view::{percent, place_text};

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
    Ok(writeln!(out, "    {}", reach_text(hazard))?)
}

/// An overflow in one line, for where its dispatch is shown already.
pub(super) fn overflow_text(hazard: &Hazard) -> String {
    let (name, line) = (&hazard.operation.operation, hazard.operation.line_text());
    format!("overflow in `{name}`{line}: {}", reach_text(hazard))
}

fn reach_text(hazard: &Hazard) -> String {
    let (largest, limit, margin) = (
        Float(hazard.largest.0),
        Float(hazard.limit.0),
        hazard.margin.0,
    );
    let (dtype, share) = (hazard.dtype.name(), percent(hazard.share));
    let what = if hazard.of_operand {
        "an operand"
    } else {
        "it"
    };
    let times = |factor: f64| Float(format!("{factor:.2e}").parse().unwrap_or(factor));
    match hazard.kind {
        Fit::Fits => format!(
            "{what} reaches {largest}, and could grow {} times",
            times(margin)
        ),
        Fit::Underflow => format!(
            "{what} is {largest} or less in {share} of its values that are not zero; {dtype} has none under {limit}"
        ),
        Fit::Overflow | Fit::Saturation => format!(
            "{what} reaches {largest}, {} times {dtype}'s largest value of {limit}; {share} of its values overflow",
            times(margin.recip())
        ),
    }
}
