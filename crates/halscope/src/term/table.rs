//! Text in columns.

use std::fmt::Display;
use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::Safe;
use super::style::{HEADING, paint};

/// Rows under a label in the margin, as in a summary:
///
/// ```text
/// Kernels    12  softmax  model.mlir:3
///             1  add      model.mlir:9
/// ```
pub(crate) struct Section {
    label: &'static str,
    rows: Vec<Vec<Cell>>,
}

/// Escaped text, with how to show it.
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

    /// The terminal's columns that it takes: two for max_rows of CJK, none for a combining mark.
    fn width(&self) -> usize {
        self.text.width()
    }

    /// The cell in a column of `width`, and the gutter. Only the text is painted, so that spaces
    /// at the end of a line can be trimmed.
    fn padded(&self, width: usize) -> String {
        let gap = width.saturating_sub(self.width());
        let (before, after) = if self.right { (gap, 0) } else { (0, gap) };
        let style = if self.text.is_empty() {
            Style::new()
        } else {
            self.style
        };
        format!("{:before$}{}{:after$}  ", "", paint(style, &self.text), "")
    }
}

impl Section {
    /// The width of the margin.
    const MARGIN: usize = 11;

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

    /// Adds rows for the first `max_rows` items, and a line that counts the rest.
    pub(crate) fn rows<R: IntoIterator<Item = Cell>>(
        &mut self,
        max_rows: usize,
        rows: impl ExactSizeIterator<Item = R>,
    ) {
        let rest = rows.len().saturating_sub(max_rows);
        rows.take(max_rows).for_each(|row| self.row(row));
        if rest > 0 {
            self.line(format_args!(
                "and {} more; --json lists them",
                super::Count(rest as u64)
            ));
        }
    }

    /// Prints the section, which is nothing if it has no rows.
    pub(crate) fn print(&self, out: &mut impl Write) -> io::Result<()> {
        for (index, line) in columns(&self.rows).enumerate() {
            let label = paint(HEADING, if index == 0 { self.label } else { "" });
            writeln!(out, "{label:0$} {line}", Self::MARGIN - 1)?;
        }
        Ok(())
    }
}

/// A line for each row, with the cells in columns. Text that ends a row widens no column, so a row
/// of one cell can be a sentence.
pub(crate) fn columns(rows: &[Vec<Cell>]) -> impl Iterator<Item = String> {
    /// A longer cell overflows its column, so that one long name does not widen every row.
    const MAX_COLUMN_WIDTH: usize = 100;

    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        for (index, cell) in row.iter().enumerate() {
            if (cell.right || index + 1 < row.len()) && cell.width() <= MAX_COLUMN_WIDTH {
                widths[index] = cell.width().max(widths[index]);
            }
        }
    }
    rows.iter().map(move |row| {
        let mut line: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| cell.padded(width))
            .collect();
        line.truncate(line.trim_end().len());
        line
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_display_width() {
        let rows = ["行列", "e\u{301}", "abcd"].map(|name| vec![Cell::new(name), Cell::new(1)]);
        let lines = Vec::from_iter(columns(&rows));
        assert_eq!(lines, ["行列  1", "e\u{301}     1", "abcd  1"]);
    }

    #[test]
    fn sentences_and_overlong_cells_widen_no_column() {
        let long = "n".repeat(101);
        let rows = [
            vec![Cell::new("é"), Cell::new(1).right()],
            vec![Cell::new("abc"), Cell::new(100).right()],
            vec![Cell::new("a whole sentence")],
            vec![Cell::new(&long), Cell::new(2).right()],
        ];
        assert_eq!(
            Vec::from_iter(columns(&rows)),
            [
                "é      1",
                "abc  100",
                "a whole sentence",
                &format!("{long}    2")
            ]
        );
    }
}
