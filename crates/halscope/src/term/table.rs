//! Text in columns.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::Style;

use super::Safe;
use super::style::{HEADING, paint};

/// Rows under a label in the margin, as in a summary:
///
/// ```text
/// Kernels    12  softmax  model.mlir:3
///             1  add      model.mlir:9
/// ```
///
/// Every cell is escaped. A row's last cell is not padded and widens no column, so a row of one
/// cell can be a sentence.
pub(crate) struct Section {
    label: &'static str,
    rows: Vec<Vec<Cell>>,
}

pub(crate) struct Cell {
    text: String,
    style: Style,
    right: bool,
}

impl Cell {
    pub(crate) fn new(text: impl Display) -> Self {
        Self {
            text: Safe(text).to_string(),
            style: Style::new(),
            right: false,
        }
    }

    pub(crate) fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Aligns it to the right, as numbers are.
    pub(crate) fn right(self) -> Self {
        Self {
            right: true,
            ..self
        }
    }
}

impl Section {
    /// The width of the margin.
    const MARGIN: usize = 11;

    /// A cell longer than this overflows its column instead of widening it.
    const WIDEST: usize = 100;

    pub(crate) fn new(label: &'static str) -> Self {
        Self {
            label,
            rows: Vec::new(),
        }
    }

    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub(crate) fn line(&mut self, text: impl Display) {
        self.row([Cell::new(text)]);
    }

    /// Adds rows for the first `most` items, and a line that counts the rest.
    pub(crate) fn rows<R: IntoIterator<Item = Cell>>(
        &mut self,
        most: usize,
        rows: impl ExactSizeIterator<Item = R>,
    ) {
        let rest = rows.len().saturating_sub(most);
        rows.take(most).for_each(|row| self.row(row));
        if rest > 0 {
            self.line(format_args!(
                "and {} more; --json lists them",
                super::Count(rest as u64)
            ));
        }
    }

    /// Prints the section, which is nothing if it has no rows.
    pub(crate) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let mut widths = Vec::new();
        for row in &self.rows {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(&row[..row.len().saturating_sub(1)]) {
                *width = cell.text.chars().count().min(Self::WIDEST).max(*width);
            }
        }
        for (index, row) in self.rows.iter().enumerate() {
            let cells = fmt::from_fn(|f| {
                row.iter().zip(&widths).try_for_each(|(cell, &width)| {
                    let text = paint(cell.style, &cell.text);
                    match cell.right {
                        true => write!(f, "{text:>width$}  "),
                        false if cell.text.is_empty() => write!(f, "{:width$}  ", ""),
                        false => write!(
                            f,
                            "{text}{:1$}  ",
                            "",
                            width.saturating_sub(cell.text.chars().count())
                        ),
                    }
                })
            });
            let label = paint(HEADING, if index == 0 { self.label } else { "" });
            writeln!(
                out,
                "{label:0$} {1}",
                Self::MARGIN - 1,
                cells.to_string().trim_end()
            )?;
        }
        Ok(())
    }
}
