//! JSON that is written one file at a time, since a search can have more matches than fit in memory.

use std::io::{self, Write};

use serde::Serialize;

use crate::term::Out;

/// Writes `{"files": [...], ...}` one file at a time.
pub(super) struct Files<'a> {
    out: &'a mut Out,
    count: usize,
}

impl<'a> Files<'a> {
    const OPENING: &'static str = "{\n  \"files\": [";

    pub(super) fn new(out: &'a mut Out) -> Self {
        Self { out, count: 0 }
    }

    pub(super) fn add(&mut self, file: &impl Serialize) -> io::Result<()> {
        write!(
            self.out,
            "{}\n    ",
            if self.count == 0 { Self::OPENING } else { "," }
        )?;
        self.count += 1;
        Ok(serde_json::to_writer_pretty(
            Indented(self.out, b"    "),
            file,
        )?)
    }

    /// Ends the document with one more key.
    pub(super) fn finish(&mut self, key: &'static str, value: &impl Serialize) -> io::Result<()> {
        write!(
            self.out,
            "{}],\n  \"{key}\": ",
            if self.count == 0 {
                Self::OPENING
            } else {
                "\n  "
            }
        )?;
        serde_json::to_writer_pretty(Indented(self.out, b"  "), value)?;
        writeln!(self.out, "\n}}")
    }
}

/// Indents each new line. JSON strings hold no raw newlines.
struct Indented<'a>(&'a mut Out, &'static [u8]);

impl Write for Indented<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write_all(bytes)?;
        if bytes.ends_with(b"\n") {
            self.0.write_all(self.1)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
