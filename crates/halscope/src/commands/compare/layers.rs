//! `halscope compare --reference`.

use std::path::Path;

use anyhow::{Result, ensure};
use halscope_session::Located;
use halscope_session::SourceLine;
use halscope_session::compare::{CompareOptions, Verdict};
use halscope_session::layers::{Layer, LayerComparison, Reference, Status};

use super::{Args, MAX_ROWS};
use crate::Outcome;
use crate::term::style::{ERROR, GOOD, NAME, WARNING};
use crate::term::{Cell, Count, Out, Section, plural};
use crate::view::worst_text;

pub(super) fn run(args: &Args, reference: &Path, out: &mut Out) -> Result<Outcome> {
    let file = args.read.open(&args.a)?;
    let reference = Reference::open(reference, &args.read.tools())?;
    let replay = args.runner.prepare(&file)?;
    let options = CompareOptions {
        tolerance: args.tolerance.into(),
        given: args.given.clone(),
    };
    let found = replay.compare_reference(&reference, &options);
    replay.clear();
    let found = found?;
    if args.json {
        out.json(&found)?;
    } else {
        for section in [table, counts, last_agreeing, first, suspects, doubts] {
            section(&found).print(out)?;
        }
    }
    let finished = replay.finish(out, found.death.clone().map(Into::into))?;
    ensure!(found.verdict != Verdict::NothingCompared, found.summary());
    Ok(Outcome::found_if(!found.agrees).max(finished))
}

/// `model.mlir:31`.
fn line_text(line: &SourceLine) -> String {
    format!("{}:{}", line.file, line.line)
}

fn table(found: &LayerComparison) -> Section {
    let mut section = Section::new("Layers");
    let row = |layer: &Layer| {
        let (Located { place, source_line }, difference) =
            layer.place.as_ref().zip(layer.difference.as_ref())?;
        let notes = [
            (layer.status == Status::Departs, "departs"),
            (layer.transposed, "transposed"),
            (layer.ambiguous, "ambiguous"),
        ];
        let notes = Vec::from_iter(notes.iter().filter(|(is, _)| *is).map(|(_, note)| *note));
        let style = if layer.status == Status::Departs {
            ERROR
        } else {
            WARNING
        };
        let mut cells = vec![
            Cell::new(&layer.name).style(NAME),
            Cell::new(place.dispatch.unwrap_or_default()).right(),
            Cell::new(source_line.as_ref().map(line_text).unwrap_or_default()),
            Cell::new(format_args!("{:.1e}", difference.max_error.0)).right(),
            Cell::new(format_args!("{:.6}", difference.cosine.0)).right(),
            Cell::new(format_args!("{:.1}", difference.snr.0)).right(),
        ];
        cells.extend((!notes.is_empty()).then(|| Cell::new(notes.join(", ")).style(style)));
        Some(cells)
    };
    let rows = Vec::from_iter(found.layers.iter().filter_map(row));
    if !rows.is_empty() {
        let [dispatch, error, cosine, snr] =
            ["dispatch", "max error", "cosine", "SNR dB"].map(|it| Cell::new(it).right());
        section.row([
            Cell::new("layer"),
            dispatch,
            Cell::new("line"),
            error,
            cosine,
            snr,
        ]);
    }
    rows.into_iter().for_each(|cells| section.row(cells));
    section
}

fn counts(found: &LayerComparison) -> Section {
    let mut section = Section::new("Count");
    let kinds = [
        (Status::Agrees, "agreeing"),
        (Status::Departs, "departing"),
        (Status::Hidden, "hidden (stored by no dispatch)"),
        (Status::Unmatched, "unmatched (not compared)"),
        (Status::Input, "equal to an input"),
    ];
    let parts = kinds.into_iter().filter_map(|(status, words)| {
        let count = found.layers.iter().filter(|it| it.status == status).count();
        (count > 0).then(|| format!("{} {words}", Count(count as u64)))
    });
    let all = plural(found.layers.len(), "layer");
    section.line(format_args!("{all}: {}", Vec::from_iter(parts).join(", ")));
    if let Some(dtype) = found.judged_as {
        section.line(format_args!("the rounding of {dtype} is allowed for"));
    }
    if found.agrees {
        section.row([Cell::new("no layer departs").style(GOOD)]);
    }
    section
}

fn last_agreeing(found: &LayerComparison) -> Section {
    let mut section = Section::new("Agrees");
    if let Some(layer) = found
        .last_agreeing
        .as_ref()
        .and_then(|name| found.layer(name))
    {
        section.line(format_args!("last at {}", layer.name));
        (layer.place.iter()).for_each(|place| section.line(place));
    }
    section
}

fn first(found: &LayerComparison) -> Section {
    let mut section = Section::new("Departs");
    let Some(place) = &found.first else {
        return section;
    };
    let layer = found
        .first_layer
        .as_ref()
        .and_then(|name| found.layer(name));
    let name = layer.map_or("a value that the reference lacks", |it| &it.name);
    section.row([Cell::new(format_args!("first at {name}")).style(ERROR)]);
    section.line(place);
    if let Some(difference) = layer.and_then(|it| it.difference.as_ref())
        && let Some(worst) = &difference.worst
    {
        section.line(worst_text(worst, difference.dtype));
    }
    section
}

fn suspects(found: &LayerComparison) -> Section {
    let mut section = Section::new("Suspects");
    if !found.suspects.is_empty() {
        section.line("no layer clears these, so the fault may be in one of them instead");
    }
    section.rows(MAX_ROWS, found.suspects.iter().map(|it| [Cell::new(it)]));
    section
}

fn doubts(found: &LayerComparison) -> Section {
    let mut section = Section::new("Doubts");
    (found.doubts.iter()).for_each(|doubt| section.row([Cell::new(doubt).style(WARNING)]));
    section
}
