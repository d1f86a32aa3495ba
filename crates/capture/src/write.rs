//! Writing a capture.

use std::io::{self, Seek, SeekFrom, Write};
use std::mem::offset_of;

use zerocopy::IntoBytes;

use crate::error::Fault;
use crate::header::{MAGIC, RawFileHeader, RawRecordHeader};
use crate::wire::{Layout, narrow};
use crate::{Capture, Payload, Record, RecordHeader, Version};

/// Writes records, numbering them as it goes. It makes many small writes, so buffer a file.
///
/// Until [`finish`](Self::finish), what has been written reads as a capture that was never closed.
/// That is the only step that needs to seek. For a pipe or a compressor, write the records to
/// [`io::sink`] first, and then to [`with_length_of`](Self::with_length_of) that writer.
#[derive(Debug)]
pub struct Writer<W> {
    out: W,
    version: Version,
    /// What follows the fields of the file header.
    extension: Vec<u8>,
    records: u64,
    length: u64,
    /// The length in the file header, or 0 while it is not known.
    declared_length: u64,
}

impl<W: Write> Writer<W> {
    /// Starts a capture of format 1.0 or 2.0.
    ///
    /// # Errors
    ///
    /// Those of `out`, and [`InvalidInput`](io::ErrorKind::InvalidInput) for another version.
    pub fn new(out: W, version: Version) -> io::Result<Self> {
        Self::start(out, version, &[], 0)
    }

    /// Starts a capture with the file header of another. [Copying](Self::copy) every record then
    /// gives the same bytes, but for padding.
    ///
    /// # Errors
    ///
    /// As for [`new`](Self::new).
    pub fn like(out: W, capture: &Capture<'_>) -> io::Result<Self> {
        let extension = &capture.bytes()[size_of::<RawFileHeader>()..capture.start()];
        Self::start(out, capture.version(), extension, 0)
    }

    /// Starts a capture that is to have the file header and the records that `measured` has been
    /// given. Its length is then known from the start, so [`finish_stream`](Self::finish_stream)
    /// need not seek.
    ///
    /// # Errors
    ///
    /// Those of `out`.
    pub fn with_length_of<M>(out: W, measured: &Writer<M>) -> io::Result<Self> {
        Self::start(out, measured.version, &measured.extension, measured.length)
    }

    fn start(
        mut out: W,
        version: Version,
        extension: &[u8],
        declared_length: u64,
    ) -> io::Result<Self> {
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
            file_length: declared_length.into(),
        };
        out.write_all(header.as_bytes())?;
        out.write_all(extension)?;
        Ok(Self {
            out,
            version,
            extension: extension.to_vec(),
            records: 0,
            length: length.into(),
            declared_length,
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

    /// Appends a record whose data is too large to hold in memory: the `data` of a
    /// [`QueueRead`](Payload::QueueRead), or the `reference` of a
    /// [`FileObject`](Payload::FileObject). That field is left empty, and `write_data` writes its
    /// `length` bytes.
    ///
    /// # Errors
    ///
    /// As for [`write`](Self::write), and those of `write_data`. Any other payload is
    /// [`InvalidInput`](io::ErrorKind::InvalidInput), and so is data of another length, after
    /// which the output is of no use.
    pub fn write_streamed(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'_>,
        length: u64,
        write_data: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let index = self.records;
        let refuse = |why: &str| Err(invalid(format!("record {index}: {why}")));
        let lengths = |streamed: &'static str| {
            move |list: &str, items: usize| {
                if list == streamed {
                    length
                } else {
                    items as u64
                }
            }
        };
        let mut fields = Vec::new();
        match payload {
            Payload::QueueRead(read) if read.data.is_empty() => {
                read.encode_with_lengths(&mut fields, lengths("data"))?;
            }
            Payload::FileObject(file) if file.reference.is_empty() => {
                file.encode_with_lengths(&mut fields, lengths("reference"))?;
            }
            _ => return refuse("the payload does not end in empty data"),
        }
        let Some(payload_length) = length.checked_add(fields.len() as u64) else {
            return refuse("the data is too long");
        };
        self.begin_record(header, &[], payload, payload_length)?;
        self.out.write_all(&fields)?;
        let mut data = Counted::new(&mut self.out);
        write_data(&mut data)?;
        match data.bytes {
            found if found == length => Ok(()),
            found => refuse(&format!("the data has {found} bytes, not {length}")),
        }
    }

    fn append(
        &mut self,
        header: &RecordHeader,
        extension: &[u8],
        payload: &Payload<'_>,
    ) -> io::Result<()> {
        let mut measured = Counted::new(io::sink());
        payload.encode(&mut measured)?;
        self.begin_record(header, extension, payload, measured.bytes)?;
        payload.encode(&mut self.out)
    }

    /// Writes a record's header, and counts the payload that must follow.
    #[inline]
    fn begin_record(
        &mut self,
        header: &RecordHeader,
        extension: &[u8],
        payload: &Payload<'_>,
        payload_length: u64,
    ) -> io::Result<()> {
        self.check(header, payload)
            .map_err(|fault| invalid(format!("record {}: {fault}", self.records)))?;
        let header_length: u32 = narrow(size_of::<RawRecordHeader>() + extension.len())?;
        let length = payload_length.saturating_add(header_length.into());
        let Some(file_length) = self.length.checked_add(length) else {
            return Err(invalid(format!("record {} is too long", self.records)));
        };
        let raw = RawRecordHeader {
            index: self.records.into(),
            record_length: length.into(),
            header_length: header_length.into(),
            payload_length: payload_length.into(),
            ..header.encode(payload.payload_type())
        };
        self.out.write_all(raw.as_bytes())?;
        self.out.write_all(extension)?;
        self.records += 1;
        self.length = file_length;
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

    /// Closes a capture that was started by [`with_length_of`](Self::with_length_of), flushes, and
    /// returns the writer.
    ///
    /// # Errors
    ///
    /// Those of the writer, and [`InvalidInput`](io::ErrorKind::InvalidInput) if the capture does
    /// not have the length that its header gives.
    pub fn finish_stream(mut self) -> io::Result<W> {
        let (length, declared) = (self.length, self.declared_length);
        if length != declared {
            return Err(invalid(format!(
                "the capture has {length} bytes, but its header says {declared}"
            )));
        }
        self.out.flush()?;
        Ok(self.out)
    }
}

fn invalid(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

/// Counts the bytes that pass to `out`.
struct Counted<W> {
    out: W,
    bytes: u64,
}

impl<W> Counted<W> {
    fn new(out: W) -> Self {
        Self { out, bytes: 0 }
    }
}

impl<W: Write> Write for Counted<W> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.out.write(bytes)?;
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
