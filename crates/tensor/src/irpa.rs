//! The index of an IREE parameter archive (`.irpa`).
//!
//! A file is a chain of headers. Each has a table of entries, a segment of names and a segment of
//! data, at offsets from the header. A parameter is bytes: the format gives it no type or shape.

use std::borrow::Cow;

/// The bytes that an archive starts with.
pub const MAGIC: &[u8] = b"IRPA";

const HEADER_LEN: u64 = 88;
const ENTRY_ALIGNMENT: usize = 16;
const MAX_PATTERN_LEN: usize = 16;

/// The types of entry that IREE reads.
const ERASED: u32 = 0;
const SPLAT: u32 = 1;
const DATA: u32 = 2;

/// Why an archive could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the .irpa archive at byte {offset}: {fault}")]
pub struct Error {
    /// Where the header or entry starts.
    pub offset: u64,
    /// What is wrong with it.
    pub fault: String,
}

/// One named range of bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter<'a> {
    /// Its key, with anything that is not UTF-8 replaced.
    pub name: Cow<'a, str>,
    /// The bytes that it takes when it is loaded.
    pub len: u64,
    /// Where those come from.
    pub storage: Storage<'a>,
}

/// Where a parameter's bytes come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage<'a> {
    /// They are in the file. Several parameters may share them.
    Data {
        /// From the start of the file, or 0 if there are no bytes.
        offset: u64,
        /// All of them.
        bytes: &'a [u8],
    },
    /// They are this pattern of 1, 2, 4, 8 or 16 bytes, repeated. The file's size does not bound
    /// their length.
    Splat(&'a [u8]),
}

/// The parameters of an archive, in the order of its index. Their data is not touched.
pub fn index(file: &[u8]) -> Result<Vec<Parameter<'_>>, Error> {
    let mut reader = Reader {
        file,
        unread: file.len(),
        parameters: Vec::new(),
    };
    let mut start = 0_u64;
    loop {
        let header = Header::read(file, start).map_err(at(start))?;
        reader.read_table(&header)?;
        match header.next {
            0 => return Ok(reader.parameters),
            // Links lead only forwards, so the chain ends.
            next => start = start.saturating_add(next),
        }
    }
}

fn at(offset: u64) -> impl Fn(String) -> Error {
    move |fault| Error { offset, fault }
}

/// A part of the file.
#[derive(Clone, Copy, Default)]
struct Span<'a> {
    offset: u64,
    bytes: &'a [u8],
}

impl Span<'_> {
    /// An empty part may claim any offset, as it may in IREE.
    fn part(self, offset: u64, len: u64) -> Option<Self> {
        if len == 0 {
            return Some(Self::default());
        }
        let rest = self.bytes.get(usize::try_from(offset).ok()?..)?;
        Some(Self {
            bytes: rest.get(..usize::try_from(len).ok()?)?,
            offset: self.offset + offset,
        })
    }
}

/// Packed little-endian fields, read in order.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes<const N: usize>(&mut self) -> Result<&'a [u8; N], String> {
        let (field, rest) = self.0.split_first_chunk().ok_or("it is cut short")?;
        self.0 = rest;
        Ok(field)
    }

    fn u64(&mut self) -> Result<u64, String> {
        self.bytes().copied().map(u64::from_le_bytes)
    }

    /// An offset and a length, which name a part of `whole`.
    fn range(&mut self, what: &str, whole: Span<'a>) -> Result<Span<'a>, String> {
        let (offset, len) = (self.u64()?, self.u64()?);
        whole.part(offset, len).ok_or_else(|| {
            let room = whole.bytes.len();
            format!("its {what} is {len} bytes at {offset}, but only {room} bytes are there")
        })
    }
}

struct Header<'a> {
    /// The distance to the next header, or 0.
    next: u64,
    entry_count: u64,
    table: Span<'a>,
    names: Span<'a>,
    data: Span<'a>,
}

impl<'a> Header<'a> {
    fn read(file: &'a [u8], offset: u64) -> Result<Self, String> {
        let bytes = usize::try_from(offset).ok().and_then(|at| file.get(at..));
        let bytes = bytes.ok_or("the file ends before this linked header")?;
        let mut fields = Fields(bytes);
        if fields.bytes::<4>()? != MAGIC {
            return Err("the header does not start with IRPA".to_owned());
        }
        let major = u16::from_le_bytes(*fields.bytes()?);
        let minor = u16::from_le_bytes(*fields.bytes()?);
        if (major, minor) != (0, 0) {
            return Err(format!("it is version {major}.{minor}; only 0.0 is known"));
        }
        let (len, next, _flags) = (fields.u64()?, fields.u64()?, fields.u64()?);
        if len != HEADER_LEN {
            return Err(format!("the header is {len} bytes, not {HEADER_LEN}"));
        }
        let rest = Span { offset, bytes };
        Ok(Self {
            next,
            entry_count: fields.u64()?,
            table: fields.range("table of entries", rest)?,
            names: fields.range("segment of names", rest)?,
            data: fields.range("segment of data", rest)?,
        })
    }
}

struct Reader<'a> {
    file: &'a [u8],
    /// What the entries and names may still take. Without this, headers that share one table, or
    /// entries that share one name, would cost the square of the file's size.
    unread: usize,
    parameters: Vec<Parameter<'a>>,
}

impl<'a> Reader<'a> {
    fn read_table(&mut self, header: &Header<'a>) -> Result<(), Error> {
        let mut done = 0;
        for _ in 0..header.entry_count {
            let rest = header.table.bytes.get(done..).unwrap_or_default();
            let offset = header.table.offset + done as u64;
            let len = self.read_entry(header, rest).map_err(at(offset))?;
            done += len.next_multiple_of(ENTRY_ALIGNMENT);
        }
        Ok(())
    }

    /// Reads the entry at the start of `table`, and returns its length.
    fn read_entry(&mut self, header: &Header<'a>, table: &'a [u8]) -> Result<usize, String> {
        let len = usize::try_from(Fields(table).u64()?).ok();
        let entry = len.and_then(|len| table.get(..len));
        let entry = entry.ok_or("the entry runs past the end of its table")?;
        let mut fields = Fields(entry);
        let (_len, kind) = (fields.u64()?, u32::from_le_bytes(*fields.bytes()?));
        self.spend(entry.len())?;
        if kind == ERASED {
            return Ok(entry.len());
        }
        let _flags = fields.u64()?;
        let name = fields.range("name", header.names)?.bytes;
        self.spend(name.len())?;
        let (_metadata, _alignment) = (fields.range("metadata", header.names)?, fields.u64()?);
        let (len, storage) = match kind {
            SPLAT => read_splat(fields)?,
            DATA => {
                let Span { offset, bytes } = fields.range("data", header.data)?;
                (bytes.len() as u64, Storage::Data { offset, bytes })
            }
            _ => return Err(format!("the entry's type {kind} is not data or a splat")),
        };
        let name = String::from_utf8_lossy(name);
        self.parameters.push(Parameter { name, len, storage });
        Ok(entry.len())
    }

    fn spend(&mut self, len: usize) -> Result<(), String> {
        let size = self.file.len();
        let overlap = || format!("its entries and names take more than the file's {size} bytes");
        self.unread = self.unread.checked_sub(len).ok_or_else(overlap)?;
        Ok(())
    }
}

fn read_splat(mut fields: Fields<'_>) -> Result<(u64, Storage<'_>), String> {
    let (len, room) = (fields.u64()?, fields.bytes::<MAX_PATTERN_LEN>()?);
    let &[pattern_len] = fields.bytes()?;
    match room.get(..pattern_len.into()) {
        Some(pattern) if pattern_len.is_power_of_two() => Ok((len, Storage::Splat(pattern))),
        _ => Err(format!("the splat has a pattern of {pattern_len} bytes")),
    }
}
