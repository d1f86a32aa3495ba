//! `halscope compare`.

use std::path::PathBuf;

use anyhow::Result;
use halscope_replay::{Comparison, Dispatch, InputDifference, Mismatch, OutputPair, Pair, compare};
use halscope_session::{Place, RunFailure};
use halscope_tensor::ShapedType;
use serde::Serialize;

use crate::Outcome;
use crate::files::{CaptureFile, ReadOptions};
use crate::replaying::{OtherFlags, Replaying, RunnerFlags, after_help};
use crate::term::style::{ERROR, GOOD, NAME, WARNING};
use crate::term::{Cell, Count, Float, Out, Section, plural};
use crate::view::{DifferenceJson, ToleranceFlags, difference_text, percent};

const SIDES: [&str; 2] = ["A", "B"];
/// The most rows of a section.
const ROWS: usize = 12;

/// Run two captures of one program, and find the first dispatch whose results differ
///
/// Use it for the CPU against a GPU, two compiler settings, or a capture against itself with one
/// executable substituted. A is the reference. Dispatches are paired by their kernels' names, so
/// buffer ids and offsets need not match. Exits 1 if inputs, dispatches or results differ.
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
    read: ReadOptions,
    #[command(flatten)]
    runner: RunnerFlags,
    #[command(flatten)]
    other: OtherFlags,
}

type Sides<'r, 'a> = [&'r Replaying<'a>; 2];

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file_a = CaptureFile::open(&self.a, self.read)?;
        let file_b = CaptureFile::open(&self.b, self.read)?;
        let (a, b) = self.runner.prepare_pair(&file_a, &file_b, &self.other)?;
        let found =
            a.with(|a| b.with(|b| compare(a, b, self.tolerance.into(), self.given.as_ref())));
        a.clear();
        let (found, sides) = (found?, [&a, &b]);
        if self.json {
            out.json(&CompareJson::new(&found, sides))?;
        } else {
            let sections = [inputs, dispatches, first, growth, unpaired, outputs];
            for section in sections {
                section(&found, sides).print(out)?;
            }
        }
        let mut outcome = Outcome::found_if(!agrees(&found, sides));
        for (side, replay) in sides.into_iter().enumerate() {
            let failure = found.failure.clone().filter(|(failed, _)| *failed == side);
            outcome = outcome.max(replay.finish(out, failure.map(|(_, how)| how.into()))?);
        }
        Ok(outcome)
    }
}

/// Whether both ran to their ends, and the inputs, every pair of dispatches and the results agree.
pub(super) fn agrees(found: &Comparison, [a, b]: Sides<'_, '_>) -> bool {
    found.failure.is_none()
        && found.inputs.is_empty()
        && found.first().is_none()
        && found.outputs.iter().all(OutputPair::agrees)
        && a.results().len() == b.results().len()
}

fn lengths_text([a, b]: [u64; 2]) -> String {
    format!("{} in A and {} in B", plural(a, "byte"), Count(b))
}

pub(super) fn output_text(output: &OutputPair) -> String {
    match (&output.mismatch, output.lengths) {
        (Some(Mismatch { ty, difference }), _) => {
            format!("{ty}: {}", difference_text(difference, ty))
        }
        (None, lengths) => lengths_text(lengths),
    }
}

pub(super) fn input_text(difference: &InputDifference) -> String {
    match *difference {
        InputDifference::Host {
            index,
            steps: [a, b],
            lengths: [ours, theirs],
        } => {
            let how = match ours == theirs {
                true => "has other values".to_owned(),
                false => format!("has {}", lengths_text([ours, theirs])),
            };
            format!("input {index} {how} (step {a} of A, {b} of B)")
        }
        InputDifference::Count([a, b]) => format!("A has {}, and B {b}", plural(a, "input")),
        InputDifference::Weights { step } => {
            format!("the parameters have other values, first those that step {step} of A loads")
        }
    }
}

fn inputs(found: &Comparison, _: Sides<'_, '_>) -> Section {
    let mut section = Section::new("Inputs");
    if found.inputs.is_empty() {
        section.line("the same");
    } else {
        let verdict = "the inputs differ, which can explain any difference below";
        section.row([Cell::new(verdict).style(WARNING)]);
        section.rows(
            ROWS,
            found
                .inputs
                .iter()
                .map(|each| [Cell::new(input_text(each))]),
        );
    }
    section
}

fn dispatches(found: &Comparison, sides: Sides<'_, '_>) -> Section {
    let mut section = Section::new("Dispatches");
    let [a, b] = sides.map(|side| {
        let count = Count(side.dispatch_count());
        format!("{count} on {}", side.devices().join(" and "))
    });
    let differing = found.pairs.iter().filter(|pair| !pair.agrees()).count();
    section.line(format_args!(
        "A has {a}, and B {b}; {} compared, {} beyond the tolerance",
        plural(found.pairs.len(), "pair"),
        Count(differing as u64)
    ));
    let errors = found.pairs.iter().filter_map(|pair| {
        Some((
            pair.mismatch.as_ref()?.difference.max_error,
            &pair.dispatches[0],
        ))
    });
    match errors.max_by(|a, b| a.0.total_cmp(&b.0)) {
        _ if differing > 0 => {}
        Some((0.0, _)) => section.row([Cell::new("all are equal").style(GOOD)]),
        Some((error, dispatch)) => {
            let (error, index) = (Float(error), dispatch.index);
            let text = format!("all agree; the greatest error is {error}, in dispatch {index}");
            section.row([Cell::new(text).style(GOOD)]);
        }
        None => {}
    }
    section
}

fn first(found: &Comparison, [a, b]: Sides<'_, '_>) -> Section {
    let mut section = Section::new("First");
    if let Some(Pair {
        dispatches: [ours, theirs],
        mismatch: Some(Mismatch { ty, difference }),
        may_be_regrouped,
    }) = found.first()
    {
        let (ours, theirs) = (a.step_text(ours.step), b.step_text(theirs.step));
        section.row([Cell::new(&ours).style(ERROR)]);
        if ours != theirs {
            section.line(format_args!("which in B is {theirs}"));
        }
        section.line(format_args!("{ty}: {}", difference_text(difference, ty)));
        if *may_be_regrouped {
            section.line(
                "the compilers divide the work differently here, which may be all that differs",
            );
        }
    }
    section
}

/// The pairs from the first that differs, evenly thinned out to the last.
fn growth(found: &Comparison, [a, _]: Sides<'_, '_>) -> Section {
    let mut section = Section::new("Growth");
    let later: Vec<(&Dispatch, &Mismatch)> = (found.pairs.iter().skip_while(|pair| pair.agrees()))
        .filter_map(|pair| Some((&pair.dispatches[0], pair.mismatch.as_ref()?)))
        .collect();
    if later.len() < 2 {
        return section;
    }
    let headings = ["dispatch", "differing", "max error", "relative"];
    section.row(
        headings
            .map(|text| Cell::new(text).right())
            .into_iter()
            .chain([Cell::new("kernel")]),
    );
    let rows = later.len().min(ROWS);
    for (dispatch, mismatch) in (0..rows).map(|row| later[row * (later.len() - 1) / (rows - 1)]) {
        let difference = &mismatch.difference;
        section.row([
            Cell::new(dispatch.index).right(),
            Cell::new(percent(difference.share())).right(),
            Cell::new(format_args!("{:.2e}", difference.max_error)).right(),
            Cell::new(format_args!("{:.2e}", difference.relative_error())).right(),
            Cell::new(a.place(dispatch.step).kernel.unwrap_or_default()).style(NAME),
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

fn unpaired(found: &Comparison, sides: Sides<'_, '_>) -> Section {
    let mut section = Section::new("Unpaired");
    if found.unpaired.iter().any(|side| !side.is_empty()) {
        section.line("these could not be paired: the other side is fused or laid out differently");
    }
    for ((name, replay), dispatches) in SIDES.into_iter().zip(sides).zip(&found.unpaired) {
        let row =
            |dispatch: &Dispatch| [Cell::new(name), Cell::new(replay.step_text(dispatch.step))];
        section.rows(ROWS, dispatches.iter().map(row));
    }
    section
}

fn outputs(found: &Comparison, sides: Sides<'_, '_>) -> Section {
    let mut section = Section::new("Results");
    match sides.map(|side| side.results().len()) {
        [0, 0] => section.line("none: the host reads nothing back"),
        [a, b] if a != b => {
            let results = plural(a, "result");
            let text = format!("A has {results}, and B {b}; they are paired from the last");
            section.row([Cell::new(text).style(WARNING)]);
        }
        _ => {}
    }
    let mut shown: Vec<&OutputPair> = found.outputs.iter().collect();
    if shown.len() > ROWS {
        shown.sort_by_key(|output| output.agrees());
    }
    let row = |output: &OutputPair| {
        let style = if output.agrees() { GOOD } else { ERROR };
        let title = Cell::new(format_args!("result {}", output.indices[0]));
        [title, Cell::new(output_text(output)).style(style)]
    };
    section.rows(ROWS, shown.into_iter().map(row));
    section
}

#[derive(Serialize)]
struct CompareJson<'r> {
    agrees: bool,
    input_differences: Vec<String>,
    first: Option<Place>,
    pairs: Vec<PairJson>,
    unpaired: BothJson<Vec<Place>>,
    results: Vec<OutputJson>,
    devices: BothJson<&'r [String]>,
    failure: Option<SideFailureJson>,
}

#[derive(Serialize)]
struct BothJson<T> {
    a: T,
    b: T,
}

impl<T> BothJson<T> {
    fn from_fn(side: impl FnMut(usize) -> T) -> Self {
        let [a, b] = [0, 1].map(side);
        Self { a, b }
    }
}

#[derive(Serialize)]
struct PairJson {
    #[serde(flatten)]
    dispatches: BothJson<Place>,
    agrees: bool,
    difference: Option<DifferenceJson>,
}

#[derive(Serialize)]
struct OutputJson {
    #[serde(flatten)]
    indices: BothJson<usize>,
    agrees: bool,
    difference: Option<DifferenceJson>,
}

#[derive(Serialize)]
struct SideFailureJson {
    side: &'static str,
    #[serde(flatten)]
    failure: RunFailure,
}

impl<'r> CompareJson<'r> {
    fn new(found: &Comparison, sides: Sides<'r, '_>) -> Self {
        let difference = |mismatch: &Option<Mismatch>| {
            (mismatch.as_ref()).map(|found| DifferenceJson::new(&found.difference, &found.ty))
        };
        let pair = |pair: &Pair| PairJson {
            dispatches: BothJson::from_fn(|side| sides[side].place(pair.dispatches[side].step)),
            agrees: pair.agrees(),
            difference: difference(&pair.mismatch),
        };
        let output = |output: &OutputPair| OutputJson {
            indices: BothJson::from_fn(|side| output.indices[side]),
            agrees: output.agrees(),
            difference: difference(&output.mismatch),
        };
        Self {
            agrees: agrees(found, sides),
            input_differences: found.inputs.iter().map(input_text).collect(),
            first: (found.first()).map(|pair| sides[0].place(pair.dispatches[0].step)),
            pairs: found.pairs.iter().map(pair).collect(),
            unpaired: BothJson::from_fn(|side| {
                let dispatches = found.unpaired[side].iter();
                dispatches
                    .map(|each| sides[side].place(each.step))
                    .collect()
            }),
            results: found.outputs.iter().map(output).collect(),
            devices: BothJson::from_fn(|side| sides[side].devices()),
            failure: found
                .failure
                .as_ref()
                .map(|(side, failure)| SideFailureJson {
                    side: ["a", "b"][*side],
                    failure: sides[*side].program_failure(failure),
                }),
        }
    }
}
