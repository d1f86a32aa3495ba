//! `halscope compare`.

mod cause;
mod layers;

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use halscope_session::Place;
use halscope_session::compare::{CompareOptions, Comparison, ResultPair, Side, Verdict};
use halscope_session::diff::SIDE_NAMES;
use halscope_tensor::{DifferenceSummary, ShapedType};

use crate::Outcome;
use crate::files::{OtherIrFlag, StepsFlags};
use crate::replaying::{OtherFlags, RunnerFlags, after_help};
use crate::term::style::{ERROR, GOOD, WARNING};
use crate::term::{Cell, Count, Float, Out, Section, plural};
use crate::view::{ToleranceFlags, summary_text, worst_text};

/// The most rows of a section.
const MAX_ROWS: usize = 12;

/// Run two captures of one program, and find the dispatch that makes them differ
///
/// Use it for the CPU against a GPU, two compiler settings, or a capture against itself with one
/// executable substituted. A is the reference. With IR, tensors are paired by data flow, across
/// fusion and tiling; without, dispatches are paired as `diff` pairs them. A run in a narrower type,
/// such as f16 or int8, is judged by its noise unless a tolerance is given. Exits 1 if inputs,
/// dispatches or results differ.
#[derive(clap::Args)]
#[command(after_help = after_help(
    "compare testdata/captures/mlp.ireereplay testdata/captures/mlp-vmvx.ireereplay"
))]
pub(crate) struct Args {
    /// The capture that B is held against, or with --reference the only one
    a: PathBuf,
    /// The capture to compare with it
    #[arg(required_unless_present = "reference")]
    b: Option<PathBuf>,
    /// Compare A with a framework's named tensors: a .npz or .safetensors file, a folder of .npy
    /// files, or a .onnx model that ONNX Runtime runs on A's inputs
    #[arg(long, value_name = "PATH", conflicts_with_all = ["b", "ir_b", "device_b"])]
    reference: Option<PathBuf>,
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
        if let Some(reference) = &self.reference {
            return layers::run(&self, reference, out);
        }
        let b = self.b.as_ref().expect("clap requires one of the two");
        let file_a = self.read.open(&self.a)?;
        let file_b = self.read.open_other([&self.a, b], &self.other_ir)?;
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
            let mut sections = [
                cause::cause,
                cause::suspects,
                coverage,
                inputs,
                dispatches,
                cause::high_noise,
                cause::equality,
                cause::first,
                cause::healed,
                cause::growth,
                unpaired,
                results,
            ];
            // Other inputs are a better answer than any dispatch, so the cause then follows them.
            if !found.input_differences.is_empty() {
                sections[..4].rotate_left(2);
            }
            for section in sections {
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
            halscope_session::advice::NOTHING_COMPARED
        );
        Ok(outcome)
    }
}

/// `4x8xf32: all 32 elements are equal`. Where no tolerance decides, it counts no elements.
fn tensor_text(found: &Comparison, difference: &DifferenceSummary, agrees: bool) -> String {
    let extents: String = difference.shape.iter().map(|n| format!("{n}x")).collect();
    let likeness = format!(
        "cosine {:.6}, SNR {:.1} dB",
        difference.cosine.0, difference.snr.0
    );
    let text = match &difference.worst {
        Some(worst) if found.judged_as.is_some() && !agrees => {
            format!("{likeness}; {}", worst_text(worst, difference.dtype))
        }
        Some(_) if found.judged_as.is_some() => likeness,
        Some(_) if agrees && !difference.agrees() => format!("equal but for rounding; {likeness}"),
        Some(_) if !difference.agrees() => format!("{}; {likeness}", summary_text(difference)),
        _ => summary_text(difference),
    };
    format!("{extents}{}: {text}", difference.dtype)
}

/// What was not compared comes early, since it limits all that follows.
fn coverage(found: &Comparison) -> Section {
    let mut section = Section::new("Coverage");
    let Some(sentence) = found.unpaired_dispatches() else {
        return section;
    };
    section.row([Cell::new(sentence).style(WARNING)]);
    match &found.coverage {
        Some([a, b]) if a.fused + b.fused > 0 => section.line(format_args!(
            "for {} of A's and {} of B's, the other side's kernels end at other operations, so only what follows checks them",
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
    } else if data.equal_inputs + data.equal_weights + data.converted_inputs > 0 {
        section.line("the same");
    } else {
        section.line("none are recorded");
    }
    if data.converted_inputs > 0 {
        let inputs = plural(data.converted_inputs, "input");
        section.line(format_args!("the same numbers in another type: {inputs}"));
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
        "A has {a}, and B {b}; {} compared, {} beyond {}",
        plural(found.pairs.len(), "pair"),
        Count(differing as u64),
        found
            .judged_as
            .map_or("the tolerance".into(), |dtype| format!(
                "the noise of {dtype}"
            ))
    ));
    if let Some(dtype) = found.judged_as {
        section.line(format_args!(
            "the sides differ in their use of {dtype}, so each error is held against its operands' and not against a tolerance"
        ));
    }
    let has_healed = found.pairs.iter().any(|pair| pair.healed);
    let subject = if has_healed {
        "but for what heals, the pairs"
    } else if found.is_complete() {
        "all"
    } else {
        "the pairs"
    };
    match found.greatest_error() {
        _ if differing > 0 => {}
        Some(_) if found.judged_as.is_some() => {
            let lowest = found.lowest_snr();
            let text = format!("{subject} agree; the lowest SNR is {lowest:.1} dB");
            section.row([Cell::new(text).style(GOOD)]);
        }
        Some((_, 0.0)) => section.row([Cell::new(format_args!("{subject} are equal")).style(GOOD)]),
        Some((place, error)) => {
            let (error, dispatch) = (Float(error), place.indices());
            let text = format!("{subject} agree; the greatest error is {error}, in {dispatch}");
            section.row([Cell::new(text).style(GOOD)]);
        }
        None => {}
    }
    section
}

/// `A`, the dispatch at `place` as `shown`, and why it is in no pair if that is known.
fn unpaired_row(found: &Comparison, side: Side, shown: impl Display, place: &Place) -> Vec<Cell> {
    let mut cells = vec![Cell::new(SIDE_NAMES[side as usize]), Cell::new(shown)];
    cells.extend(found.why_unpaired(side, place).map(Cell::new));
    cells
}

fn unpaired(found: &Comparison) -> Section {
    let mut section = Section::new("Unpaired");
    let listed = match &found.coverage {
        Some(both) => both.each_ref().map(|side| &side.unpaired),
        None => found.unpaired.each_ref(),
    };
    for (side, places) in Side::BOTH.into_iter().zip(listed) {
        let row = |place| unpaired_row(found, side, place, place);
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
            (Some(difference), _) => tensor_text(found, difference, result.agrees),
            (None, [a, b]) => format!("{} in A and {} in B", plural(a, "byte"), Count(b)),
        };
        let style = if result.agrees { GOOD } else { ERROR };
        let title = Cell::new(format_args!("result {}", result.indices[0]));
        [title, Cell::new(text).style(style)]
    };
    section.rows(MAX_ROWS, shown.into_iter().map(row));
    section
}
