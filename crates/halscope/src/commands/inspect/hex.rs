//! Offset, hex and ASCII side by side, with the fields labelled.

use std::fmt::Display;
use std::io::{self, Write};
use std::ops::Range;

use anstyle::{AnsiColor, Style};
use halscope_artifact::{Claim, Evidence, FieldMap, Value};
use halscope_session::inspect::report::Hex;

use crate::term::style::{self, DIM, paint};
use crate::term::{Safe, plural};

const ROW: usize = 16;
/// The width of a row without its offset: three columns a byte in hex and one in ASCII, and gutters.
const ROW_WIDTH: usize = 4 * ROW + 6;
/// Neighbouring fields take these in turn.
const COLOURS: [AnsiColor; 5] = [
    AnsiColor::Cyan,
    AnsiColor::Yellow,
    AnsiColor::Green,
    AnsiColor::Magenta,
    AnsiColor::Blue,
];

pub(super) fn printable(byte: u8) -> u8 {
    if matches!(byte, b' '..=b'~') {
        byte
    } else {
        b'.'
    }
}

/// A field's value on one line, cut short if it is long.
pub(super) fn brief(value: impl Display) -> String {
    const MAX_CHARACTERS: usize = 160;
    let text = value.to_string();
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}...", Safe(&text[..end])),
        None => Safe(text).to_string(),
    }
}

/// Prints `range` of `data`. A run of equal rows in which no field starts becomes one line.
pub(super) fn dump(
    out: &mut impl Write,
    data: &[u8],
    range: Range<usize>,
    map: &FieldMap<'_>,
) -> io::Result<()> {
    let dump = Dump {
        data,
        range,
        map,
        offset_width: format!("{:x}", data.len()).len().max(8),
    };
    let Range { start, end } = dump.range;
    let claims = map.claims();
    let mut next_claim = claims.partition_point(|claim| claim.field.range.start < start);
    // A field that the range starts in the middle of is labelled too.
    let mut straddler =
        (map.spans_from(start).first().and_then(|span| span.owner)).filter(|&i| i < next_claim);
    let (mut at, mut line) = (start - start % ROW, Vec::new());
    while at.max(start) < end {
        let row_end = end.min(at + ROW);
        let starting = claims[next_claim..]
            .iter()
            .take_while(|c| c.field.range.start < row_end)
            .count();
        line.clear();
        dump.row(&mut line, at)?;
        for (position, index) in straddler
            .take()
            .into_iter()
            .chain(next_claim..next_claim + starting)
            .enumerate()
        {
            if position > 0 {
                write!(line, "\n{:1$}", "", 2 + dump.offset_width + ROW_WIDTH)?;
            }
            write!(
                line,
                "  {}",
                paint(colour(Some(index)), label(&claims[index], at.max(start)))
            )?;
        }
        line.push(b'\n');
        out.write_all(&line)?;
        next_claim += starting;

        // The last row always shows, so that the dump says where it ends.
        let stop = claims
            .get(next_claim)
            .map_or(end - 1, |claim| claim.field.range.start.min(end - 1));
        let following = data
            .get(at + ROW..stop)
            .filter(|_| at >= start)
            .unwrap_or_default();
        let repeats = following
            .chunks_exact(ROW)
            .take_while(|row| *row == &data[at..at + ROW])
            .count();
        if repeats > 1 {
            writeln!(
                out,
                "  {}",
                paint(DIM, format_args!("* {}", plural(repeats, "equal row")))
            )?;
            at += repeats * ROW;
        }
        at += ROW;
    }
    Ok(())
}

struct Dump<'a> {
    data: &'a [u8],
    range: Range<usize>,
    map: &'a FieldMap<'a>,
    offset_width: usize,
}

impl Dump<'_> {
    fn row(&self, line: &mut Vec<u8>, at: usize) -> io::Result<()> {
        write!(line, "  {:01$x} ", at, self.offset_width)?;
        for offset in at..at + ROW {
            line.extend_from_slice(if offset == at + ROW / 2 { b"  " } else { b" " });
            self.cell(line, offset, Hex::digits)?;
        }
        line.extend_from_slice(b"  |");
        for offset in at..at + ROW {
            self.cell(line, offset, |byte| [printable(byte)])?;
        }
        line.push(b'|');
        Ok(())
    }

    fn cell<const N: usize>(
        &self,
        line: &mut Vec<u8>,
        offset: usize,
        show: fn(u8) -> [u8; N],
    ) -> io::Result<()> {
        if !self.range.contains(&offset) {
            line.extend([b' '; N]);
        } else if !style::is_coloured() {
            line.extend(show(self.data[offset]));
        } else {
            let style = match self
                .map
                .spans_from(offset)
                .first()
                .and_then(|span| span.owner)
            {
                None if self.data[offset] == 0 => DIM,
                owner => colour(owner),
            };
            write!(
                line,
                "{style}{}{style:#}",
                String::from_utf8_lossy(&show(self.data[offset]))
            )?;
        }
        Ok(())
    }
}

fn colour(claim: Option<usize>) -> Style {
    claim.map_or(Style::new(), |index| {
        COLOURS[index % COLOURS.len()].on_default()
    })
}

/// `+4 header / count = 7`, where 4 is the field's column.
fn label(claim: &Claim<'_>, row_start: usize) -> String {
    let (field, path) = (claim.field, Safe(&claim.path));
    let column = match field.range.start {
        start if start < row_start => "..".into(),
        start => format!("+{:x}", start % ROW),
    };
    let evidence = if field.evidence == Evidence::Reported {
        " (reported)"
    } else {
        ""
    };
    match &field.value {
        Value::Bytes => format!(
            "{column} {path}: {}{evidence}",
            plural(field.range.len(), "byte")
        ),
        value => format!("{column} {path} = {}{evidence}", brief(value)),
    }
}
