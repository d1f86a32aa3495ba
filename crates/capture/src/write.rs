//! Writing a capture.

use std::io::{self, Seek, SeekFrom, Write};
use std::mem::offset_of;

use zerocopy::IntoBytes;

use crate::error::Fault;
use crate::header::{MAGIC, RawFileHeader, RawRecordHeader};
use crate::wire::narrow;
use crate::{Capture, Payload, Record, RecordHeader, Version};

/// Writes records, numbering them as it goes. It makes many small writes, so buffer a file.
///
/// Until [`finish`](Self::finish), what has been written reads as a capture that was never closed.
/// That is the only step that needs to seek.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    version: Version,
    records: u64,
    length: u64,
}

impl<W: Write> Writer<W> {
    /// Starts a capture of format 1.0 or 2.0.
    ///
    /// # Errors
    ///
    /// Those of `out`, and [`InvalidInput`](io::ErrorKind::InvalidInput) for another version.
    pub fn new(out: W, version: Version) -> io::Result<Self> {
        Self::start(out, version, &[])
    }

    /// Starts a capture with the file header of another. [Copying](Self::copy) every record then
    /// gives the same bytes, but for padding.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn like(out: W, capture: &Capture<'_>) -> io::Result<Self> {
        let extension = &capture.bytes()[size_of::<RawFileHeader>()..capture.start()];
        Self::start(out, capture.version(), extension)
    }

    fn start(mut out: W, version: Version, extension: &[u8]) -> io::Result<Self> {
        if !version.is_decoded() {
            return Err(invalid(format!("format {version} cannot be written")));
        }
        let length: u32 = narrow(size_of::<RawFileHeader>() + extension.len())?;
        let header = RawFileHeader {
            magic: MAGIC,
            major: version.major.into(),
            minor: version.minor.into(),
            header_length: length.into(),
            flags: 0.into(),
            file_length: 0.into(),
        };
        out.write_all(header.as_bytes())?;
        out.write_all(extension)?;
        Ok(Self {
            out,
            version,
            records: 0,
            length: length.into(),
        })
    }

    /// Appends a record.
    ///
    /// # Errors
    ///
    /// Those of the writer, and [`InvalidInput`](io::ErrorKind::InvalidInput), with nothing
    /// written, for a record that could not be read back.
    pub fn write(&mut self, header: &RecordHeader, payload: &Payload<'_>) -> io::Result<()> {
        self.append(header, &[], payload)
    }

    /// Appends a record of another capture, under the next number.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write).
    pub fn copy(&mut self, record: &Record<'_>) -> io::Result<()> {
        let header_length = record.raw.header_length.get() as usize;
        let extension = &record.bytes()[size_of::<RawRecordHeader>()..header_length];
        self.append(&record.header(), extension, &record.payload())
    }

    fn append(
        &mut self,
        header: &RecordHeader,
        extension: &[u8],
        payload: &Payload<'_>,
    ) -> io::Result<()> {
        self.check(header, payload)
            .map_err(|fault| invalid(format!("record {}: {fault}", self.records)))?;
        let mut payload_length = Counter(0);
        payload.encode(&mut payload_length)?;
        let header_length: u32 = narrow(size_of::<RawRecordHeader>() + extension.len())?;
        let length = u64::from(header_length) + payload_length.0;
        let raw = RawRecordHeader {
            index: self.records.into(),
            record_length: length.into(),
            header_length: header_length.into(),
            payload_length: payload_length.0.into(),
            ..header.encode(payload.payload_type())
        };
        self.out.write_all(raw.as_bytes())?;
        self.out.write_all(extension)?;
        payload.encode(&mut self.out)?;
        self.records += 1;
        self.length += length;
        Ok(())
    }

    fn check(&self, header: &RecordHeader, payload: &Payload<'_>) -> Result<(), Fault> {
        if !header.is_readable() {
            return Err(Fault::UnknownType(header.kind));
        }
        match *payload {
            Payload::Other(code, bytes) => Payload::check(code, bytes, self.version),
            _ => payload.validate(self.version),
        }
        .map_err(|fault| Fault::Payload(payload.payload_type(), fault))
    }

    /// How many records have been written, which is the index of the next.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Closes the capture by putting its length in the header, flushes, and returns the writer.
    ///
    /// # Errors
    ///
    /// Those of the writer.
    pub fn finish(mut self) -> io::Result<W>
    where
        W: Seek,
    {
        let end = self.out.stream_position()?;
        let start = end.saturating_sub(self.length);
        let field = offset_of!(RawFileHeader, file_length) as u64;
        self.out.seek(SeekFrom::Start(start + field))?;
        self.out.write_all(&self.length.to_le_bytes())?;
        self.out.seek(SeekFrom::Start(end))?;
        self.out.flush()?;
        Ok(self.out)
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// Measures a payload without reading its data.
struct Counter(u64);

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
