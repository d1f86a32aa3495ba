//! `halscope explain`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use halscope_session::{ExplainOptions, ExplainedElement, OperandElement, Term};
use halscope_tensor::ShapedType;

use crate::Outcome;
use crate::files::StepsFlags;
use crate::replaying::{DispatchFlags, RunnerFlags, after_help};
use crate::term::{Count, Out, Safe};
use crate::view::{element_text, place_text, short_number};

/// Wider cells stick out, so that one long operation does not push all lines apart.
const MAX_COLUMN_WIDTH: usize = 48;

/// Show how one element of a dispatch's result came about
///
/// Evaluates the kernel's IR on the operands that the dispatch really got. Shows each operation
/// with its value and line, the largest terms of each sum, and the step that wrote each operand.
#[derive(clap::Args)]
#[command(after_help = after_help("explain testdata/ir/norm-f16.ireereplay --dispatch 1 --element 1,0 --follow"))]
pub(crate) struct Args {
    /// The capture, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    dispatch: DispatchFlags,
    /// The coordinates, such as 5,0 [default: the first NaN, or the largest element]
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    element: Option<Vec<u64>>,
    /// Which of the dispatch's results, from 0; JSON has it as `write`
    #[arg(long, value_name = "N", default_value_t = 0)]
    result: usize,
    /// Go on upstream along the NaN, or the largest term
    #[arg(long)]
    follow: bool,
    /// The most dispatches that --follow goes through; each takes a replay
    #[arg(long, value_name = "N", default_value_t = 32, requires = "follow")]
    depth: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: StepsFlags,
    #[command(flatten)]
    runner: RunnerFlags,
}

impl Args {
    pub(crate) fn run(self, out: &mut Out) -> Result<Outcome> {
        let file = self.read.open(&self.file)?;
        let replay = self.runner.prepare(&file)?;
        let dispatch = self.dispatch.resolve(&replay)?;
        let options = ExplainOptions {
            write: self.result,
            element: self.element,
            follow: if self.follow { self.depth } else { 0 },
        };
        let explanation = replay.settle(replay.explain_element(&dispatch, &options))?;
        if self.json {
            out.json(&explanation)?;
            return replay.finish(out, None);
        }
        for (number, element) in explanation.elements.iter().enumerate() {
            if number > 0 {
                writeln!(out)?;
            }
            print(out, element, self.follow)?;
        }
        if let Some(end) = &explanation.end {
            writeln!(out, "\nThe trail ends: {}.", Safe(end))?;
        }
        replay.finish(out, None)
    }
}

fn print(out: &mut Out, element: &ExplainedElement, marks_lead: bool) -> Result<()> {
    let line = element.source_line.as_ref();
    writeln!(out, "{}", place_text(&element.place, line))?;
    let ty = ShapedType::new(&element.shape[..], element.dtype).expect("it was a tensor's");
    let value = (element.value).map_or_else(String::new, |it| {
        format!(" is {}", element_text(it.0, element.dtype))
    });
    let bound = match element.bound.0 {
        bound if bound > 0.0 && bound.is_finite() => format!(" ± {bound:.1e}"),
        _ => String::new(),
    };
    let expected = match element.expected.is_nan() && element.bound.0 > 0.0 {
        true => "no definite value".to_owned(),
        false => short_number(element.expected),
    };
    writeln!(
        out,
        "    {:?} of {ty}{value}; the IR gives {expected}{bound}",
        element.element
    )?;

    let rows = Vec::from_iter(rows(&element.values));
    let width = |column: usize| {
        let widths = rows.iter().map(|(_, cells)| cells[column].len());
        widths
            .filter(|&width| width <= MAX_COLUMN_WIDTH)
            .max()
            .unwrap_or(0)
    };
    let [name_width, value_width, how_width] = [0, 1, 2].map(width);
    for (index, [name, value, how, place]) in &rows {
        let mark = if marks_lead && element.lead == Some(*index) {
            '>'
        } else {
            ' '
        };
        let line = format!(
            "  {mark} {name:>name_width$} = {value:value_width$}  {how:how_width$}  {place}"
        );
        writeln!(out, "{}", Safe(line.trim_end()))?;
    }
    Ok(())
}

/// The index and the cells of each value that gets a row. Constants get none: they appear as
/// numbers among the operands.
fn rows(values: &[Term]) -> impl Iterator<Item = (usize, [String; 4])> {
    let is_constant =
        |term: &Term| term.operation.is_none() && term.read.is_none() && !term.omitted;
    let mut names = (0..).map(|number| format!("%{number}"));
    let names = Vec::from_iter(values.iter().map(|term| match is_constant(term) {
        true => short_number(term.value),
        false => names.next().unwrap_or_default(),
    }));
    let shown = (values.iter().enumerate()).filter(move |(_, term)| !is_constant(term));
    shown.map(move |(index, term)| {
        let operands = Vec::from_iter(term.operands.iter().map(|&it| &*names[it])).join(", ");
        let (how, place) = match (&term.operation, &term.read) {
            (Some(it), _) => {
                let how = match term.terms.filter(|&terms| terms > term.operands.len()) {
                    Some(terms) => format!(
                        "{} of {} terms: {operands}, …",
                        it.operation,
                        Count(terms as u64)
                    ),
                    None => format!("{} {operands}", it.operation),
                };
                (
                    how,
                    it.source_line
                        .as_ref()
                        .map(ToString::to_string)
                        .unwrap_or_default(),
                )
            }
            (None, Some(it)) => (
                format!("operand {} at {:?}", it.read, it.element),
                supplier_text(it),
            ),
            (None, None) => ("…".to_owned(), String::new()),
        };
        (
            index,
            [names[index].clone(), short_number(term.value), how, place],
        )
    })
}

fn supplier_text(read: &OperandElement) -> String {
    let Some(from) = &read.from else {
        return "which no step wrote".to_owned();
    };
    let indices = from.place.indices();
    let what = match (from.place.dispatch, &from.parameter) {
        (Some(_), _) => indices.to_string(),
        (None, Some(parameter)) => format!("{parameter} ({indices})"),
        (None, None) => format!("{} ({indices})", from.kind.name()),
    };
    let copied =
        (from.copies.first()).map_or_else(String::new, |step| format!(", copied by step {step}"));
    format!("from {what}{copied}")
}
