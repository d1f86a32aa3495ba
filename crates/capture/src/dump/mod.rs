//! The output of `iree-dump-replay`.
//!
//! The summary comes first, so there are two passes. The first counts, finds any damage, and cuts
//! the records into batches. The second prints batches on several threads and writes them in order.

mod jsonl;
mod line;
mod summary;
mod text;

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::mpsc;
use std::thread;

use self::line::{Line, Lines};
use self::summary::Summary;
use crate::{Capture, Error, PayloadType, Record, Records};

/// A batch ends after this much of the file, so that its output stays within a core's cache.
const BATCH_BYTES: usize = 128 << 10;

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
    mut out: &mut dyn Write,
) -> io::Result<Option<Error>> {
    let (summary, batches, damage) = survey(capture);
    let summary = capture.version().is_decoded().then_some(&summary);
    match format {
        DumpFormat::Text => text::preamble(&mut out, capture, summary)?,
        DumpFormat::Jsonl => jsonl::preamble(&mut out, capture, summary)?,
    }
    let record = match format {
        DumpFormat::Text => text::record,
        DumpFormat::Jsonl => jsonl::record,
    };
    let print = |batch: &Batch<'_>, lines: &mut Lines| batch.print(capture, record, lines);
    write_in_order(&batches, print, &mut out)?;
    Ok(damage)
}

/// A run of intact records.
struct Batch<'a> {
    records: Records<'a>,
    count: usize,
}

impl Batch<'_> {
    fn print(
        &self,
        capture: &Capture<'_>,
        print: fn(&mut Line<'_>, &Record<'_>),
        lines: &mut Lines,
    ) {
        lines.clear();
        for record in self.records.clone().take(self.count).map_while(Result::ok) {
            let spelt_out = match record.payload_type() {
                PayloadType::SCOPE | PayloadType::QUEUE_EXECUTE => record.bytes().len(),
                _ => 0,
            };
            lines.push(capture, spelt_out, |line| print(line, &record));
        }
    }
}

fn survey<'a>(capture: &Capture<'a>) -> (Summary, Vec<Batch<'a>>, Option<Error>) {
    let (mut summary, mut batches) = (Summary::default(), Vec::new());
    let mut records = capture.records();
    loop {
        let mut batch = Batch {
            records: records.clone(),
            count: 0,
        };
        let end = records.offset() + BATCH_BYTES;
        while records.offset() < end {
            match &records.next() {
                Some(Ok(record)) => summary.add(record),
                last => {
                    batches.push(batch);
                    return (summary, batches, last.clone().and_then(Result::err));
                }
            }
            batch.count += 1;
        }
        batches.push(batch);
    }
}

/// Deals the batches round to threads, and writes what each prints in turn.
fn write_in_order<T: Sync>(
    batches: &[T],
    print: impl Fn(&T, &mut Lines) + Sync,
    out: &mut impl Write,
) -> io::Result<()> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let threads = cores.min(MOST_THREADS).min(batches.len());
    thread::scope(|scope| {
        // The first share is this thread's, as is any for which no thread could be started.
        let mut helpers = vec![None];
        helpers.extend((1..threads).map(|first| {
            let (send_full, full) = mpsc::channel();
            let (send_empty, empty) = mpsc::channel();
            let print = &print;
            let work = move || {
                let buffers = <[Lines; 3]>::default().into_iter().chain(empty);
                for (batch, mut buffer) in batches[first..].iter().step_by(threads).zip(buffers) {
                    print(batch, &mut buffer);
                    if send_full.send(buffer).is_err() {
                        break;
                    }
                }
            };
            let started = thread::Builder::new().spawn_scoped(scope, work);
            started.ok().map(|_| (full, send_empty))
        }));
        let mut own = Lines::default();
        for (batch, helper) in batches.iter().zip(helpers.iter().cycle()) {
            if let Some((full, send_empty)) = helper {
                let buffer = full.recv().map_err(io::Error::other)?;
                out.write_all(buffer.as_bytes())?;
                // A helper that has printed its last batch takes no more buffers.
                let _ = send_empty.send(buffer);
            } else {
                print(batch, &mut own);
                out.write_all(own.as_bytes())?;
            }
        }
        Ok(())
    })
}
