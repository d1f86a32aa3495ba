//! Reading a capture's records from a slice.

use std::fmt;
use std::iter::{self, FusedIterator};
use std::mem::offset_of;
use std::ops::Range;

use zerocopy::FromBytes;

use crate::error::Fault;
use crate::header::{MAGIC, OPTIONAL, RawFileHeader, RawRecordHeader};
use crate::{Error, Payload, PayloadType, RecordHeader, Version};

/// How many bytes are passed between two calls of the [`Capture::on_progress`] callback.
const PROGRESS_STEP: usize = 4 << 20;

/// How many bytes [`Capture::guess_record`] tries.
const GUESS_WITHIN: usize = 16 << 10;

/// A capture whose file header has been checked.
#[derive(Clone, Copy)]
pub struct Capture<'a> {
    bytes: &'a [u8],
    pub(crate) header: &'a RawFileHeader,
    progress: Option<&'a (dyn Fn(Range<usize>) + Sync)>,
}

impl<'a> Capture<'a> {
    /// Reads the file header.
    ///
    /// # Errors
    ///
    /// If `bytes` is no capture, or its header is damaged. A file that is shorter than its header
    /// says is no error here: [`records`](Self::records) reports where it ends.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let fail = |offset, fault| Err(Error::new(offset, None, fault));
        if !bytes.starts_with(&MAGIC) {
            return fail(0, Fault::Magic);
        }
        let Ok((header, _)) = RawFileHeader::ref_from_prefix(bytes) else {
            return fail(0, cut::<RawFileHeader>("file header", bytes));
        };
        let capture = Self {
            bytes,
            header,
            progress: None,
        };
        let impossible = |offset, field, found| fail(offset, Fault::Impossible { field, found });
        let start = capture.start();
        if !(size_of::<RawFileHeader>()..=bytes.len()).contains(&start) {
            let offset = offset_of!(RawFileHeader, header_length);
            return impossible(offset, "header length", start as u64);
        }
        if header.flags != 0 && capture.version().is_decoded() {
            let offset = offset_of!(RawFileHeader, flags);
            return impossible(offset, "flags value", header.flags.get().into());
        }
        match capture.declared_length() {
            Some(length) if length < start as u64 => {
                let offset = offset_of!(RawFileHeader, file_length);
                impossible(offset, "file length", length)
            }
            _ => Ok(capture),
        }
    }

    /// Has every pass over the records call `passed` with each few megabytes of the file that it
    /// leaves behind. That is the moment to move a progress bar, or to give back mapped pages.
    /// [`dump`](crate::dump()) reads several parts of a file at once, on a thread each.
    #[must_use]
    pub fn on_progress(mut self, passed: &'a (dyn Fn(Range<usize>) + Sync)) -> Self {
        self.progress = Some(passed);
        self
    }

    /// The whole file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The version of its format.
    #[inline]
    pub fn version(&self) -> Version {
        Version {
            major: self.header.major.get(),
            minor: self.header.minor.get(),
        }
    }

    /// The length that the header gives, or `None` if the recorder never closed the file.
    /// Any bytes past that length are no part of the capture.
    pub fn declared_length(&self) -> Option<u64> {
        Some(self.header.file_length.get()).filter(|&length| length != 0)
    }

    /// The records in order, up to and including the first error.
    pub fn records(&self) -> Records<'a> {
        let (offset, index) = (self.start(), 0);
        Records {
            reported: 0,
            ..self.records_from(Position { offset, index })
        }
    }

    /// The records from one on.
    pub(crate) fn records_from(&self, Position { offset, index }: Position) -> Records<'a> {
        Records {
            capture: *self,
            rest: &self.bytes[offset..self.end()],
            offset,
            index,
            reported: offset,
            done: false,
        }
    }

    /// What looks like a record, at `offset` or soon after. It may be only the data of another.
    pub(crate) fn guess_record(&self, offset: usize) -> Option<Position> {
        (offset..self.end()).take(GUESS_WITHIN).find_map(|offset| {
            let rest = &self.bytes[offset..self.end()];
            let index = RawRecordHeader::ref_from_prefix(rest).ok()?.0.index.get();
            // No file has more records than bytes, and the index must have room to grow.
            (index < offset as u64 && frame(rest, index).is_ok())
                .then_some(Position { offset, index })
        })
    }

    /// The records in a range of the file that [`records`](Self::records) has been through.
    pub(crate) fn checked_records(&self, range: &Range<usize>) -> impl Iterator<Item = Record<'a>> {
        let (mut rest, end, version) = (&self.bytes[range.clone()], range.end, self.version());
        iter::from_fn(move || {
            let (raw, _) = RawRecordHeader::ref_from_prefix(rest).ok()?;
            Some(Record {
                raw,
                offset: end - rest.len(),
                bytes: rest.split_off(..raw.record_length.get() as usize)?,
                version,
            })
        })
    }

    /// Reports that a pass has reached `offset`, if that is far enough past `reported`.
    #[inline(always)]
    pub(crate) fn report_progress(&self, reported: &mut usize, offset: usize) {
        if offset - *reported >= PROGRESS_STEP {
            if let Some(passed) = self.progress {
                passed(*reported..offset);
            }
            *reported = offset;
        }
    }

    /// Where the first record starts.
    pub(crate) fn start(&self) -> usize {
        self.header.header_length.get() as usize
    }

    fn end(&self) -> usize {
        let length = self.declared_length().unwrap_or(u64::MAX);
        length.min(self.bytes.len() as u64) as usize
    }
}

impl fmt::Debug for Capture<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Capture")
            .field("version", &self.version())
            .field("length", &self.bytes.len())
            .finish_non_exhaustive()
    }
}

/// One record, whose payload has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub(crate) raw: &'a RawRecordHeader,
    bytes: &'a [u8],
    offset: usize,
    version: Version,
}

impl<'a> Record<'a> {
    /// Its place among the records, from 0.
    #[inline]
    pub fn index(&self) -> u64 {
        self.raw.index.get()
    }

    /// Where it starts in the file.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.offset as u64
    }

    /// Its bytes in the file, header included.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// What it says besides its payload.
    #[inline]
    pub fn header(&self) -> RecordHeader {
        RecordHeader::decode(self.raw)
    }

    /// Its payload.
    #[inline(always)]
    pub fn payload(&self) -> Payload<'a> {
        // Decoding again where it is used costs less than carrying the result around.
        Payload::decode(self.payload_type(), self.payload_bytes(), self.version)
    }

    #[inline]
    pub(crate) fn payload_type(&self) -> PayloadType {
        PayloadType(self.raw.payload_type.get())
    }

    #[inline]
    pub(crate) fn payload_bytes(&self) -> &'a [u8] {
        &self.bytes[self.raw.header_length.get() as usize..]
    }
}

/// The records of a capture. A clone resumes from the same place.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    capture: Capture<'a>,
    rest: &'a [u8],
    offset: usize,
    index: u64,
    /// How far progress has been reported.
    reported: usize,
    done: bool,
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Error>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rest.is_empty() {
            return self.finish().map(Err);
        }
        self.capture
            .report_progress(&mut self.reported, self.offset);
        let version = self.capture.version();
        let (raw, bytes) = match check(self.rest, self.index, version) {
            Ok(framed) => framed,
            Err(fault) => return Some(Err(self.fail(fault))),
        };
        let offset = self.offset;
        self.rest = &self.rest[bytes.len()..];
        self.offset += bytes.len();
        self.index += 1;
        Some(Ok(Record {
            raw,
            bytes,
            offset,
            version,
        }))
    }
}

impl FusedIterator for Records<'_> {}

/// Where a record starts, and its number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Position {
    pub(crate) offset: usize,
    index: u64,
}

impl Records<'_> {
    pub(crate) fn next_position(&self) -> Position {
        let Self { offset, index, .. } = *self;
        Position { offset, index }
    }

    #[cold]
    fn fail(&mut self, fault: Fault) -> Error {
        self.rest = &[];
        self.done = true;
        Error::new(self.offset, Some(self.index), fault)
    }

    #[cold]
    fn finish(&mut self) -> Option<Error> {
        let declared = self.capture.declared_length()?;
        (!self.done && declared > self.offset as u64).then(|| self.fail(Fault::EndsEarly(declared)))
    }
}

/// Splits off the record at the front of `rest`, and checks as much of it as its version allows.
#[inline(always)]
fn check(rest: &[u8], index: u64, version: Version) -> Result<(&RawRecordHeader, &[u8]), Fault> {
    let (raw, bytes) = frame(rest, index)?;
    if version.is_decoded() {
        check_header(raw)?;
        let code = PayloadType(raw.payload_type.get());
        Payload::check(code, &bytes[raw.header_length.get() as usize..], version)
            .map_err(|fault| Fault::Payload(code, fault))?;
    }
    Ok((raw, bytes))
}

/// Finds where the record at the front of `rest` ends. This much is the same in every version.
#[inline(always)]
fn frame(rest: &[u8], index: u64) -> Result<(&RawRecordHeader, &[u8]), Fault> {
    let Ok((raw, _)) = RawRecordHeader::ref_from_prefix(rest) else {
        return Err(cut::<RawRecordHeader>("record's header", rest));
    };
    let length = raw.record_length.get();
    let header_length = u64::from(raw.header_length.get());
    if header_length < size_of::<RawRecordHeader>() as u64 {
        return Err(Fault::Impossible {
            field: "header length",
            found: header_length,
        });
    }
    expect("number", raw.index.get(), index)?;
    let parts = header_length.saturating_add(raw.payload_length.get());
    expect("length", length, parts)?;
    if length > rest.len() as u64 {
        return Err(Fault::Cut {
            what: "record",
            needs: length,
            left: rest.len(),
        });
    }
    Ok((raw, &rest[..length as usize]))
}

#[inline(always)]
fn check_header(raw: &RawRecordHeader) -> Result<(), Fault> {
    let header = RecordHeader::decode(raw);
    if !header.is_readable() {
        return Err(Fault::UnknownType(header.kind));
    }
    let flags = u64::from(raw.flags.get());
    expect("flags value", flags, flags & u64::from(OPTIONAL))?;
    expect("first reserved field", raw.reserved0.get().into(), 0)?;
    expect("second reserved field", raw.reserved1.get(), 0)
}

#[inline(always)]
fn expect(field: &'static str, found: u64, expected: u64) -> Result<(), Fault> {
    if found == expected {
        return Ok(());
    }
    Err(Fault::Mismatch {
        field,
        found,
        expected,
    })
}

fn cut<Header>(what: &'static str, left: &[u8]) -> Fault {
    Fault::Cut {
        what,
        needs: size_of::<Header>() as u64,
        left: left.len(),
    }
}
