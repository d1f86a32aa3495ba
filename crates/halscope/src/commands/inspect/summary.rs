//! Lays out a [`Summary`] and a list of [`Finding`]s.

use std::io::{self, Write};

use halscope_artifact::{Block, Cell, Finding, Severity, Summary};

use crate::term::style::{DIM, ERROR, HEADING, NAME, WARNING, paint};
use crate::term::{Count, Float, Safe, Size};

/// A longer cell overflows its column, so that one long name does not widen every row.
const WIDEST_COLUMN: usize = 100;

/// Prints `summary`, indented by `indent` spaces.
pub(crate) fn print(out: &mut impl Write, summary: &Summary, indent: usize) -> io::Result<()> {
    let are_facts = |a: &Block, b: &Block| matches!((a, b), (Block::Fact(..), Block::Fact(..)));
    for blocks in summary.blocks.chunk_by(are_facts) {
        let labels = blocks.iter().map(|block| {
            if let Block::Fact(label, _) = block {
                label
            } else {
                ""
            }
        });
        let width = column_width(labels);
        for block in blocks {
            write!(out, "{:indent$}", "")?;
            match block {
                Block::Fact(label, value) => {
                    writeln!(out, "{:width$}  {}", paint(DIM, Safe(label)), show(value))?;
                }
                Block::Note(text) => writeln!(out, "{}", Safe(text))?,
                Block::Table {
                    title,
                    columns,
                    rows,
                } => {
                    writeln!(out, "{}", paint(HEADING, Safe(title)))?;
                    table(out, columns, rows, indent + 2)?;
                }
                Block::Section(title, inner) => {
                    writeln!(out, "{}", paint(HEADING, Safe(title)))?;
                    print(out, inner, indent + 2)?;
                }
            }
        }
    }
    Ok(())
}

pub(crate) fn print_findings(out: &mut impl Write, findings: &[Finding]) -> io::Result<()> {
    for finding in findings {
        let style = if finding.severity == Severity::Error {
            ERROR
        } else {
            WARNING
        };
        writeln!(
            out,
            "  {}: {}",
            paint(style, finding.severity.name()),
            Safe(finding)
        )?;
    }
    Ok(())
}

struct Column {
    heading: &'static str,
    cells: Vec<String>,
    width: usize,
    is_text: bool,
}

fn table(
    out: &mut impl Write,
    headings: &[&'static str],
    rows: &[Vec<Cell>],
    indent: usize,
) -> io::Result<()> {
    let columns = headings.iter().enumerate().filter_map(|(index, &heading)| {
        let values = || rows.iter().map(|row| &row[index]);
        let cells: Vec<_> = values().map(show).collect();
        let width = column_width(cells.iter().map(String::as_str).chain([heading]));
        let is_text = values().any(|cell| matches!(cell, Cell::Text(_)));
        values().any(|cell| *cell != Cell::Empty).then_some(Column {
            heading,
            cells,
            width,
            is_text,
        })
    });
    let columns: Vec<_> = columns.collect();
    for row in [None].into_iter().chain((0..rows.len()).map(Some)) {
        write!(out, "{:indent$}", "")?;
        for (index, column) in columns.iter().enumerate() {
            let cell = match row {
                None => paint(DIM, column.heading),
                Some(row) if column.heading == "name" => paint(NAME, &*column.cells[row]),
                Some(row) => paint(anstyle::Style::new(), &*column.cells[row]),
            };
            let (gutter, width) = (if index == 0 { "" } else { "  " }, column.width);
            match column.is_text {
                true if index + 1 == columns.len() => write!(out, "{gutter}{cell}")?,
                true => write!(out, "{gutter}{cell:width$}")?,
                false => write!(out, "{gutter}{cell:>width$}")?,
            }
        }
        writeln!(out)?;
    }
    Ok(())
}

fn column_width<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells
        .map(|cell| cell.chars().count())
        .filter(|&width| width <= WIDEST_COLUMN)
        .max()
        .unwrap_or(0)
}

fn show(cell: &Cell) -> String {
    match *cell {
        Cell::Empty => "-".into(),
        Cell::Text(ref text) => Safe(text).to_string(),
        Cell::Number(number) => Count(number).to_string(),
        Cell::Float(value) => Float(value).to_string(),
        Cell::Size(size) => Size(size).to_string(),
        Cell::Hex(number) => format!("{number:#x}"),
    }
}
