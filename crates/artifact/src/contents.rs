//! What a format has to say about a file: a summary, JSON, and parts to extract.

use std::io::{self, Write};

/// The keys that a format adds to a file's JSON object.
pub type Json = serde_json::Map<String, serde_json::Value>;

/// What a format's parser understood.
///
/// Each view is made only when it is asked for, so costly work such as statistics belongs here
/// and not in the parser.
pub trait Contents {
    /// Describes the file for a person.
    fn summarize(&self, summary: &mut Summary);

    /// An object whose keys join `path`, `size`, `format` and `findings`.
    fn json(&self) -> serde_json::Value;

    /// The files that `inspect --extract` writes.
    fn parts(&self) -> Vec<Part<'_>> {
        Vec::new()
    }
}

/// A description of a file, free of layout. Its printer aligns, colours and escapes it.
#[derive(Debug, Default)]
pub struct Summary {
    /// In reading order.
    pub blocks: Vec<Block>,
}

/// One piece of a [`Summary`].
#[derive(Debug)]
pub enum Block {
    /// A label and its value. Neighbouring facts are aligned.
    Fact(String, Cell),
    /// Rows under a title.
    Table {
        /// What the rows are.
        title: String,
        /// The column headings. A column with no values is left out.
        columns: Vec<&'static str>,
        /// One cell for each column.
        rows: Vec<Vec<Cell>>,
    },
    /// A sentence on how to read the rest.
    Note(String),
    /// Something inside the file, with a summary of its own.
    Section(String, Summary),
}

/// One value in a [`Summary`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// No value.
    Empty,
    /// Text, aligned left.
    Text(String),
    /// A count, aligned right.
    Number(u64),
    /// A measured value, shown to a few digits.
    Float(f64),
    /// A size in bytes, shown as `2.9 MiB`.
    Size(u64),
    /// An offset or address, shown in hex.
    Hex(u64),
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Cell {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<usize> for Cell {
    fn from(number: usize) -> Self {
        Self::Number(number as u64)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

impl Summary {
    /// Adds a labelled value, unless it is [`Cell::Empty`].
    pub(crate) fn fact(&mut self, label: impl Into<String>, value: impl Into<Cell>) {
        match value.into() {
            Cell::Empty => {}
            value => self.blocks.push(Block::Fact(label.into(), value)),
        }
    }

    /// Adds a table, unless it has no rows.
    pub fn table<const N: usize>(
        &mut self,
        title: impl Into<String>,
        columns: [&'static str; N],
        rows: impl IntoIterator<Item = [Cell; N]>,
    ) {
        let rows = rows.into_iter().map(Vec::from).collect();
        self.add_table(title.into(), columns.into(), rows);
    }

    /// As [`table`](Self::table). Each row must have a cell for each column.
    pub(crate) fn add_table(
        &mut self,
        title: String,
        columns: Vec<&'static str>,
        rows: Vec<Vec<Cell>>,
    ) {
        if !rows.is_empty() {
            self.blocks.push(Block::Table {
                title,
                columns,
                rows,
            });
        }
    }

    /// Adds a sentence.
    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    /// Adds an indented summary under a title.
    pub(crate) fn section(&mut self, title: impl Into<String>, fill: impl FnOnce(&mut Summary)) {
        let mut inner = Summary::default();
        fill(&mut inner);
        self.blocks.push(Block::Section(title.into(), inner));
    }
}

type WritePart<'a> = Box<dyn Fn(&mut dyn Write) -> io::Result<()> + 'a>;

/// A file that can be extracted from an artifact.
pub struct Part<'a> {
    /// A name for it, without extension. It may come from the file and need not be unique: the
    /// caller makes a safe path of it.
    pub name: String,
    /// The extension that other tools expect, without the dot.
    pub extension: &'static str,
    write: WritePart<'a>,
}

impl<'a> Part<'a> {
    /// A part that `write` produces on demand.
    pub(crate) fn new(
        name: impl Into<String>,
        extension: &'static str,
        write: impl Fn(&mut dyn Write) -> io::Result<()> + 'a,
    ) -> Self {
        Self {
            name: name.into(),
            extension,
            write: Box::new(write),
        }
    }

    /// A part that is these bytes.
    pub(crate) fn bytes(name: impl Into<String>, extension: &'static str, bytes: &'a [u8]) -> Self {
        Self::new(name, extension, |out| out.write_all(bytes))
    }

    /// Writes the part's content.
    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.write)(out)
    }
}
