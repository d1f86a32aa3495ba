//! Lays out a [`Summary`] and a list of [`Finding`]s.

use std::io::{self, Write};

use halscope_artifact::{Block, Cell, Finding, Severity, Summary};

use crate::term::style::{DIM, ERROR, HEADING, NAME, WARNING, paint};
use crate::term::{self, Count, Float, Safe, Size};

/// Prints `summary`, indented by `indent` spaces.
pub(crate) fn print(out: &mut impl Write, summary: &Summary, indent: usize) -> io::Result<()> {
    let are_facts = |a: &Block, b: &Block| matches!((a, b), (Block::Fact(..), Block::Fact(..)));
    for blocks in summary.blocks.chunk_by(are_facts) {
        let mut facts = Vec::new();
        for block in blocks {
            match block {
                Block::Fact(label, value) => {
                    facts.push(vec![term::Cell::new(label).style(DIM), show(value)])
                }
                Block::Note(text) => writeln!(out, "{:indent$}{}", "", Safe(text))?,
                Block::Table {
                    title,
                    columns,
                    rows,
                } => {
                    writeln!(out, "{:indent$}{}", "", paint(HEADING, Safe(title)))?;
                    print_rows(out, &table(columns, rows), indent + 2)?;
                }
                Block::Section(title, inner) => {
                    writeln!(out, "{:indent$}{}", "", paint(HEADING, Safe(title)))?;
                    print(out, inner, indent + 2)?;
                }
            }
        }
        print_rows(out, &facts, indent)?;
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

fn print_rows(out: &mut impl Write, rows: &[Vec<term::Cell>], indent: usize) -> io::Result<()> {
    term::columns(rows).try_for_each(|line| writeln!(out, "{:indent$}{line}", ""))
}

/// The headings and the rows, without empty columns, and with those of numbers aligned right.
fn table(headings: &[&'static str], rows: &[Vec<Cell>]) -> Vec<Vec<term::Cell>> {
    let mut table = Vec::from_iter((0..=rows.len()).map(|_| Vec::new()));
    for (index, &heading) in headings.iter().enumerate() {
        let values = rows.iter().map(|row| &row[index]);
        if values.clone().all(|value| *value == Cell::Empty) {
            continue;
        }
        let is_text = values.clone().any(|value| matches!(value, Cell::Text(_)));
        let style = if heading == "name" {
            NAME
        } else {
            anstyle::Style::new()
        };
        let cells = [term::Cell::new(heading).style(DIM)]
            .into_iter()
            .chain(values.map(|value| show(value).style(style)));
        for (row, cell) in table.iter_mut().zip(cells) {
            row.push(if is_text { cell } else { cell.right() });
        }
    }
    table
}

fn show(cell: &Cell) -> term::Cell {
    match *cell {
        Cell::Empty => term::Cell::new("-"),
        Cell::Text(ref text) => term::Cell::new(text),
        Cell::Number(number) => term::Cell::new(Count(number)),
        Cell::Float(value) => term::Cell::new(Float(value)),
        Cell::Size(size) => term::Cell::new(Size(size)),
        Cell::Hex(number) => term::Cell::new(format_args!("{number:#x}")),
    }
}
