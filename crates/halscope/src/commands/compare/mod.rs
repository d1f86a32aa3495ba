//! `halscope compare`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use halscope_session::Place;
use halscope_session::compare::{CompareOptions, Comparison, ResultPair, Side, Verdict};
use halscope_session::diff::SIDE_NAMES;
use halscope_tensor::{DifferenceSummary, ShapedType};

use crate::Outcome;
use crate::files::{OtherIrFlag, StepsFlags};
use crate::replaying::{OtherFlags, RunnerFlags, after_help};
use crate::term::style::{ERROR, GOOD, NAME, WARNING};
use crate::term::{Cell, Count, Float, Out, Section, plural};
use crate::view::{ToleranceFlags, percent, summary_text};

/// The most rows of a section.
const MAX_ROWS: usize = 12;

/// Run two captures of one program, and find the first dispatch whose results differ
///
/// Use it for the CPU against a GPU, two compiler settings, or a capture against itself with one
/// executable substituted. A is the reference. With IR, tensors are paired by data flow, across
/// fusion and tiling; without, dispatches are paired as `diff` pairs them. Exits 1 if inputs, dispatches or results differ.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "compare testdata/captures/mlp.ireereplay testdata/captures/mlp-vmvx.ireereplay"
))]
pub(crate) struct Args {
    /// The reference capture
    a: PathBuf,
    /// The capture to compare with it
    b: PathBuf,
    #[command(flatten)]
    tolerance: ToleranceFlags,
    /// Read what dispatches write, and the results, as this element type
    #[arg(long = "as", value_name = "TYPE")]
    given: Option<ShapedType>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    other_ir: OtherIrFlag,
    #[command(flatten)]
    runner: RunnerFlags,
    #[command(flatten)]
    other: OtherFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file_a = self.read.open(&self.a)?;
        let file_b = self.read.open_other([&self.a, &self.b], &self.other_ir)?;
        let (a, b) = self.runner.prepare_pair(&file_a, &file_b, &self.other)?;
        let options = CompareOptions {
            tolerance: self.tolerance.into(),
            given: self.given,
        };
        let found = a.compare(&b, &options);
        a.clear();
        let found = found?;
        if self.json {
            out.json(&found)?;
        } else {
            for section in [
                coverage, inputs, dispatches, first, growth, unpaired, results,
            ] {
                section(&found).print(out)?;
            }
        }
        let mut outcome = Outcome::found_if(!found.agrees);
        for (side, replay) in Side::BOTH.into_iter().zip([&a, &b]) {
            let death = found.failure.as_ref().filter(|death| death.side == side);
            outcome = outcome.max(replay.finish(out, death.map(|d| d.failure.clone().into()))?);
        }
        ensure!(
            found.verdict != Verdict::NothingCompared,
            "nothing could be compared: no dispatches pair up, and the host reads no result; \
             `halscope diff` shows how the programs differ"
        );
        Ok(outcome)
    }
}

/// `4x8xf32: all 32 elements are equal`.
fn tensor_text(difference: &DifferenceSummary) -> String {
    let extents: String = difference.shape.iter().map(|n| format!("{n}x")).collect();
    format!(
        "{extents}{}: {}",
        difference.dtype,
        summary_text(difference)
    )
}

/// What was not compared comes first, since it limits all that follows.
fn coverage(found: &Comparison) -> Section {
    let mut section = Section::new("Coverage");
    let Some(sentence) = found.unpaired_dispatches() else {
        return section;
    };
    section.row([Cell::new(sentence).style(WARNING)]);
    match &found.coverage {
        Some([a, b]) if a.fused + b.fused > 0 => section.line(format_args!(
            "{} and {} of those are fused on the other side, and checked only through what follows",
            Count(a.fused),
            Count(b.fused)
        )),
        None if found.failure.is_none() => {
            section.line("two captures from `halscope record` pair across fusion and tiling");
        }
        _ => {}
    }
    section
}

fn inputs(found: &Comparison) -> Section {
    let mut section = Section::new("Inputs");
    let data = &found.inputs;
    if !found.input_differences.is_empty() {
        let verdict = "the inputs differ, which can explain any difference below";
        section.row([Cell::new(verdict).style(WARNING)]);
        let differences = found.input_differences.iter();
        section.rows(MAX_ROWS, differences.map(|each| [Cell::new(each)]));
    } else if !data.is_complete() {
        let text = format!(
            "not all compared; {} and {} of weights are equal",
            plural(data.equal_inputs, "input"),
            plural(data.equal_weights, "range")
        );
        section.row([Cell::new(text).style(WARNING)]);
    } else if data.equal_inputs + data.equal_weights > 0 {
        section.line("the same");
    } else {
        section.line("none are recorded");
    }
    (found.uncompared_data().iter()).for_each(|sentence| section.line(sentence));
    section
}

fn dispatches(found: &Comparison) -> Section {
    let mut section = Section::new("Dispatches");
    let [a, b] = [0, 1].map(|side| {
        let count = Count(found.dispatch_counts[side]);
        format!("{count} on {}", found.devices[side].join(" and "))
    });
    let differing = found.pairs.iter().filter(|pair| !pair.agrees).count();
    section.line(format_args!(
        "A has {a}, and B {b}; {} compared, {} beyond the tolerance",
        plural(found.pairs.len(), "pair"),
        Count(differing as u64)
    ));
    let is_complete = (found.dispatch_counts.iter().zip(&found.unpaired))
        .all(|(&count, unpaired)| unpaired.is_empty() && count <= found.pairs.len() as u64);
    let subject = if is_complete { "all" } else { "the pairs" };
    let errors = (found.pairs.iter())
        .filter_map(|pair| Some((pair.difference.as_ref()?.max_error.0, &pair.dispatches[0])));
    match errors.max_by(|a, b| a.0.total_cmp(&b.0)) {
        _ if differing > 0 => {}
        Some((0.0, _)) => section.row([Cell::new(format_args!("{subject} are equal")).style(GOOD)]),
        Some((error, place)) => {
            let (error, index) = (Float(error), place.dispatch.unwrap_or_default());
            let text =
                format!("{subject} agree; the greatest error is {error}, in dispatch {index}");
            section.row([Cell::new(text).style(GOOD)]);
        }
        None => {}
    }
    section
}

fn first(found: &Comparison) -> Section {
    let mut section = Section::new("First");
    if let Some(pair) = found.first_pair()
        && let Some(difference) = &pair.difference
    {
        let [a, b] = pair.dispatches.each_ref().map(Place::to_string);
        section.row([Cell::new(&a).style(ERROR)]);
        if a != b {
            section.line(format_args!("which in B is {b}"));
        }
        section.line(tensor_text(difference));
        for (name, side) in SIDE_NAMES.into_iter().zip(found.coverage.iter().flatten()) {
            let row = |place| {
                [Cell::new(format_args!(
                    "it may also arise in {name}'s unpaired {place}"
                ))]
            };
            section.rows(MAX_ROWS, side.suspects.iter().rev().map(row));
        }
        if pair.may_be_regrouped {
            section.line(
                "the compilers divide the work differently here, which may be all that differs",
            );
        }
    }
    section
}

/// The pairs from the first that differs, evenly thinned out to the last.
fn growth(found: &Comparison) -> Section {
    let mut section = Section::new("Growth");
    let later: Vec<_> = (found.pairs.iter().skip_while(|pair| pair.agrees))
        .filter_map(|pair| Some((&pair.dispatches[0], pair.difference.as_ref()?)))
        .collect();
    if later.len() < 2 {
        return section;
    }
    let headings = ["dispatch", "differing", "max error", "relative"];
    let headings = headings.map(|text| Cell::new(text).right());
    section.row(headings.into_iter().chain([Cell::new("kernel")]));
    let rows = later.len().min(MAX_ROWS);
    for (place, difference) in (0..rows).map(|row| later[row * (later.len() - 1) / (rows - 1)]) {
        section.row([
            Cell::new(place.dispatch.unwrap_or_default()).right(),
            Cell::new(percent(difference.share)).right(),
            Cell::new(format_args!("{:.2e}", difference.max_error.0)).right(),
            Cell::new(format_args!("{:.2e}", difference.relative_error.0)).right(),
            Cell::new(place.kernel.as_deref().unwrap_or_default()).style(NAME),
        ]);
    }
    if rows < later.len() {
        section.line(format_args!(
            "these are {rows} of {}; --json lists all",
            later.len()
        ));
    }
    section
}

fn unpaired(found: &Comparison) -> Section {
    let mut section = Section::new("Unpaired");
    let listed = match &found.coverage {
        Some(both) => both.each_ref().map(|side| &side.unpaired),
        None => found.unpaired.each_ref(),
    };
    for (name, places) in SIDE_NAMES.into_iter().zip(listed) {
        let row = |place| [Cell::new(name), Cell::new(place)];
        section.rows(MAX_ROWS, places.iter().map(row));
    }
    let [a, b] = [0, 1].map(|side| (found.unpaired[side].len() - listed[side].len()) as u64);
    if a + b > 0 {
        section.line(format_args!(
            "{} of A and {} of B that only pack, transpose or copy",
            plural(a, "dispatch"),
            Count(b)
        ));
    }
    section
}

fn results(found: &Comparison) -> Section {
    let mut section = Section::new("Results");
    match found.result_counts {
        [0, 0] => section.line("none: the host reads nothing back"),
        [a, b] if a != b => {
            let results = plural(a, "result");
            let text = format!("A has {results}, and B {b}; they are paired from the last");
            section.row([Cell::new(text).style(WARNING)]);
        }
        _ => {}
    }
    let mut shown: Vec<&ResultPair> = found.results.iter().collect();
    if shown.len() > MAX_ROWS {
        shown.sort_by_key(|result| result.agrees);
    }
    let row = |result: &ResultPair| {
        let text = match (&result.difference, result.lengths) {
            (Some(difference), _) => tensor_text(difference),
            (None, [a, b]) => format!("{} in A and {} in B", plural(a, "byte"), Count(b)),
        };
        let style = if result.agrees { GOOD } else { ERROR };
        let title = Cell::new(format_args!("result {}", result.indices[0]));
        [title, Cell::new(text).style(style)]
    };
    section.rows(MAX_ROWS, shown.into_iter().map(row));
    section
}
