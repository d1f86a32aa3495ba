//! The sections that say where a difference comes from.

use std::collections::BTreeSet;

use halscope_session::Located;
use halscope_session::compare::{Comparison, DispatchPair, Jump, Landmark, Suspect};

use super::{MAX_ROWS, tensor_text, unpaired_row};
use crate::term::style::{ERROR, NAME, WARNING};
use crate::term::{Cell, Section, plural};
use crate::view::percent;

/// How many suspects, and how many healed pairs, are named.
const MAX_NAMED: usize = 6;

fn located(pair: &DispatchPair) -> Located {
    Located {
        place: pair.dispatches[0].clone(),
        source_line: pair.source_line.clone(),
    }
}

fn jump_text(jump: &Jump) -> String {
    let (before, after) = (jump.noise_before.0, jump.noise.0);
    match before {
        0.0 => format!("the noise is {after:.1e}, and no pair that leads here has any"),
        _ => {
            format!("the noise rises to {after:.1e}, from {before:.1e} in the pairs that lead here")
        }
    }
}

fn tensor_line(section: &mut Section, found: &Comparison, pair: &DispatchPair) {
    if let Some(difference) = &pair.difference {
        section.line(tensor_text(found, difference, false));
    }
}

pub(super) fn cause(found: &Comparison) -> Section {
    let mut section = Section::new("Cause");
    let Some(jump) = &found.cause else {
        let differs = found
            .results
            .iter()
            .any(|it| !it.agrees && it.difference.is_some());
        if differs && found.input_differences.is_empty() {
            let text = "not found: the results differ, and no pair of dispatches accounts for it";
            section.row([Cell::new(text).style(WARNING)]);
        }
        return section;
    };
    let Landmark { a, b, pair } = &jump.at;
    section.row([Cell::new(a).style(ERROR)]);
    if a.place != b.place
        || a.source_line.as_ref().map(|it| it.line) != b.source_line.as_ref().map(|it| it.line)
    {
        section.line(format_args!("in B, {b}"));
    }
    section.line(format_args!(
        "the error jumps most here: {} (0 is equal, 0.6 unrelated)",
        jump_text(jump)
    ));
    let pair = &found.pairs[*pair];
    tensor_line(&mut section, found, pair);
    if found.coverage.is_none() {
        section.line(
            "without IR the data flow is unknown, so all earlier pairs count as leading here",
        );
    }
    if pair.may_be_regrouped {
        section
            .line("the compilers divide the work differently here, which may be all that differs");
    }
    section
}

pub(super) fn suspects(found: &Comparison) -> Section {
    let mut section = Section::new("Suspects");
    let suspects = found.ranked_suspects();
    if !suspects.is_empty() {
        let text = "these lead to it and could not be compared, so the error may arise in one of them instead";
        section.row([Cell::new(text).style(WARNING)]);
    }
    let row = |&Suspect { side, at }: &Suspect<'_>| unpaired_row(found, side, at, &at.place);
    section.rows(MAX_NAMED, suspects.iter().map(row));
    section
}

/// Agreement says little where the narrow type alone does as much harm as a fault.
pub(super) fn high_noise(found: &Comparison) -> Section {
    let mut section = Section::new("Noise");
    if let Some(dtype) = found.judged_as
        && let Some(pair) = found.first_noisy_pair()
    {
        let text = format!("{dtype} costs so much accuracy that a fault could hide in it, from");
        section.row([Cell::new(text).style(WARNING)]);
        section.line(located(pair));
    }
    section
}

pub(super) fn equality(found: &Comparison) -> Section {
    let mut section = Section::new("Equality");
    if let Some(Landmark { a, pair, .. }) = &found.first_unequal {
        match pair {
            0 => section.line(format_args!("bit-equality ends at once, at {a}")),
            _ => section.line(format_args!(
                "bit-equality ends after {}, at {a}",
                plural(*pair, "pair")
            )),
        }
    }
    if let Some(jump) = (found.harmless_jump.as_ref()).filter(|it| it.noise.0 > it.noise_before.0) {
        section.line(format_args!("the error jumps most at {}", jump.at.a));
        section.line(jump_text(jump));
    }
    section
}

/// The first pair that differs, if that is not the cause.
pub(super) fn first(found: &Comparison) -> Section {
    let mut section = Section::new("First");
    let at = found.pairs.iter().position(|pair| !pair.agrees);
    if let Some(at) = at.filter(|&at| found.cause.as_ref().is_none_or(|it| it.at.pair != at)) {
        section.line(format_args!(
            "the first to differ is {}",
            located(&found.pairs[at])
        ));
        tensor_line(&mut section, found, &found.pairs[at]);
    }
    section
}

pub(super) fn healed(found: &Comparison) -> Section {
    let mut section = Section::new("Healed");
    let healed = Vec::from_iter(found.pairs.iter().filter(|pair| pair.healed));
    if !healed.is_empty() {
        section.line("these differ, but what is computed from them does not, as when one side adds a mask later");
        section.rows(
            MAX_NAMED,
            healed.iter().map(|pair| [Cell::new(located(pair))]),
        );
    }
    section
}

/// A table of the pairs from where equality ends. Rows are left out evenly, but never one that
/// another section names.
pub(super) fn growth(found: &Comparison) -> Section {
    let mut section = Section::new("Growth");
    let first = found.pairs.iter().position(|pair| !pair.agrees);
    let cause = found.cause.as_ref().map(|jump| jump.at.pair);
    let unequal = found.first_unequal.as_ref().map(|it| it.pair);
    let marks = [(cause, "cause"), (first, "first"), (unequal, "unequal")];
    let Some(start) = marks.iter().filter_map(|mark| mark.0).min() else {
        return section;
    };
    let later = found.pairs.len() - start;
    if later < 2 || cause.or(first).is_none() {
        return section;
    }
    let rows = later.min(MAX_ROWS);
    let even = (0..rows).map(|row| start + row * (later - 1) / (rows - 1));
    let before_cause = cause
        .and_then(|at| at.checked_sub(1))
        .filter(|&at| at >= start);
    let named = marks.iter().filter_map(|mark| mark.0).chain(before_cause);
    let shown = BTreeSet::from_iter(even.chain(named));

    let has_tolerance = found.judged_as.is_none();
    let figure = if has_tolerance {
        "differing"
    } else {
        "max error"
    };
    let headings =
        ["", "dispatch", "noise", "SNR dB", "cosine", figure].map(|it| Cell::new(it).right());
    section.row(
        headings
            .into_iter()
            .chain(["kernel", "line"].map(Cell::new)),
    );
    for &at in &shown {
        let pair = &found.pairs[at];
        let (place, Some(difference)) = (&pair.dispatches[0], &pair.difference) else {
            continue;
        };
        let mark = marks
            .iter()
            .find(|mark| mark.0 == Some(at))
            .map(|mark| mark.1);
        let figure = match has_tolerance {
            true => percent(difference.share).to_string(),
            false => format!("{:.1e}", difference.max_error.0),
        };
        section.row([
            match mark.or(pair.healed.then_some("healed")).unwrap_or_default() {
                mark if cause == Some(at) => Cell::new(mark).style(ERROR),
                mark => Cell::new(mark),
            },
            Cell::new(place.dispatch.unwrap_or_default()).right(),
            Cell::new(format_args!("{:.1e}", pair.noise.0)).right(),
            Cell::new(format_args!("{:.1}", difference.snr.0)).right(),
            Cell::new(format_args!("{:.6}", difference.cosine.0)).right(),
            Cell::new(figure).right(),
            Cell::new(place.kernel.as_deref().unwrap_or_default()).style(NAME),
            Cell::new(
                pair.source_line
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            ),
        ]);
    }
    if shown.len() < later {
        section.line(format_args!(
            "these are {} of {later}; --json lists all",
            shown.len()
        ));
    }
    section
}
