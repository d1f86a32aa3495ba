//! The output of `iree-dump-replay`.
//!
//! The summary comes first, so there are two passes. The first counts, finds any damage, and cuts
//! the records into batches. The second prints the batches. Both run on several threads.

mod jsonl;
mod output;
mod printer;
mod relay;
mod summary;
mod survey;
mod text;

use std::io::{self, Write};
use std::num::NonZero;
use std::thread;

use self::printer::Printer;
use self::relay::relay;
use self::survey::Survey;
use crate::{Capture, Error};

/// One writer cannot keep up with more printers than this.
const MOST_THREADS: usize = 4;

/// The two formats of [`dump()`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DumpFormat {
    /// A summary, then a line for each record.
    #[default]
    Text,
    /// The same as one JSON object a line.
    Jsonl,
}

/// Writes what IREE's dumper of the capture's format version writes, byte for byte.
///
/// The exception is a scope's name with control characters or broken UTF-8, which is escaped. Of a
/// version that is not [decoded](crate::Version::is_decoded), the records are listed with raw codes
/// and no summary.
///
/// A damaged capture is dumped up to the damage, which is returned. Output comes in large pieces,
/// so `out` needs no buffer; it is not flushed.
///
/// # Errors
///
/// Those of `out`.
pub fn dump(
    capture: &Capture<'_>,
    format: DumpFormat,
    mut out: impl Write,
) -> io::Result<Option<Error>> {
    // Not generic, so that the printers are compiled once, here.
    dump_to(capture, format, &mut out)
}

fn dump_to(
    capture: &Capture<'_>,
    format: DumpFormat,
    out: &mut dyn Write,
) -> io::Result<Option<Error>> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS);
    let survey = Survey::of(capture, threads);
    let summary = capture.version().is_decoded().then_some(&survey.summary);
    match format {
        DumpFormat::Text => text::preamble(out, capture, summary)?,
        DumpFormat::Jsonl => jsonl::preamble(out, capture, summary)?,
    }
    let (batches, mut reported) = (&survey.batches, 0);
    let print = |batch: usize, printer: &mut Printer<'_>| {
        let records = capture.checked_records(&batches[batch]);
        match format {
            DumpFormat::Text => records.for_each(|record| text::record(printer, &record)),
            DumpFormat::Jsonl => records.for_each(|record| jsonl::record(printer, &record)),
        }
    };
    let write = |batch: usize, printer: &mut Printer<'_>| {
        capture.report_progress(&mut reported, batches[batch].end);
        printer.drain(out)
    };
    let blank = || Printer::new(capture);
    relay(batches.len(), threads, blank, print, write)?;
    Ok(survey.damage)
}
