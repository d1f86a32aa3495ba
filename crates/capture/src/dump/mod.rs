//! The output of `iree-dump-replay`.
//!
//! The summary comes first, so there are two passes. The first counts, finds any damage, and cuts
//! the records into batches. The second prints batches on several threads and writes them in order.

mod jsonl;
mod output;
mod printer;
mod summary;
mod text;

use std::io::{self, Write};
use std::num::NonZero;
use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use self::printer::Printer;
use self::summary::Summary;
use crate::{Capture, Error};

/// A batch ends after this much of the file, so that its output stays within a core's cache.
const BATCH_BYTES: usize = 128 << 10;

/// How many batches a thread may print before the first of them is written.
const BATCHES_AHEAD: usize = 4;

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
    let (summary, batches, damage) = survey(capture);
    let summary = capture.version().is_decoded().then_some(&summary);
    match format {
        DumpFormat::Text => text::preamble(out, capture, summary)?,
        DumpFormat::Jsonl => jsonl::preamble(out, capture, summary)?,
    }
    let record = match format {
        DumpFormat::Text => text::record,
        DumpFormat::Jsonl => jsonl::record,
    };
    let print = |batch: &Batch, printer: &mut Printer<'_>| {
        for each in capture.checked_records(batch) {
            printer.make_room();
            record(printer, &each);
        }
    };
    write_in_order(capture, &batches, &print, out)?;
    Ok(damage)
}

/// Where a run of intact records is in the file.
type Batch = Range<usize>;

fn survey(capture: &Capture<'_>) -> (Summary, Vec<Batch>, Option<Error>) {
    let (mut summary, mut batches, mut damage) = (Summary::default(), Vec::new(), None);
    let mut batch = capture.start()..capture.start();
    for record in capture.records() {
        match record {
            Ok(record) => {
                summary.add(&record);
                batch.end += record.bytes().len();
                if batch.len() >= BATCH_BYTES {
                    batches.push(batch.clone());
                    batch.start = batch.end;
                }
            }
            Err(error) => damage = Some(error),
        }
    }
    batches.push(batch);
    (summary, batches, damage)
}

/// Deals the batches round to threads, and writes what each prints in turn.
fn write_in_order(
    capture: &Capture<'_>,
    batches: &[Batch],
    print: &(impl Fn(&Batch, &mut Printer<'_>) + Sync),
    out: &mut dyn Write,
) -> io::Result<()> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(batches.len());
    thread::scope(|scope| {
        // The first share is this thread's, as is any for which no thread could be started.
        let mut helpers = vec![None];
        helpers.extend((1..threads).map(|first| {
            let (send_full, full) = mpsc::channel();
            let (send_empty, empty) = mpsc::channel();
            let work = move || {
                let printers = (0..BATCHES_AHEAD)
                    .map(|_| Printer::new(capture))
                    .chain(empty);
                for (batch, mut printer) in batches[first..].iter().step_by(threads).zip(printers) {
                    print(batch, &mut printer);
                    if send_full.send(printer).is_err() {
                        break;
                    }
                }
            };
            let started = thread::Builder::new().spawn_scoped(scope, work);
            started.ok().map(|_| (full, send_empty))
        }));
        let mut own = Printer::new(capture);
        let mut reported = 0;
        for (batch, helper) in batches.iter().zip(helpers.iter().cycle()) {
            if let Some((full, send_empty)) = helper {
                let mut printer = full.recv().map_err(io::Error::other)?;
                printer.drain(out)?;
                // A helper that has printed its last batch takes no more printers.
                let _ = send_empty.send(printer);
            } else {
                print(batch, &mut own);
                own.drain(out)?;
            }
            capture.report_progress(&mut reported, batch.end);
        }
        Ok(())
    })
}
