//! Core ML's blob storage (`weight.bin`): a header, then for each tensor a record and its data.
//!
//! A blob has an element type and a size. Its name and shape exist only in the program.

use std::ops::Range;

use halscope_tensor::{DType, ShapedType, Stats, npy};
use serde_json::{Value, json};

use super::stats::{stats_json, stats_table};
use crate::{Cell, Contents, Error, Finding, Format, Parsed, Part, Reader, Result, Summary, Tree};

/// What opens every record.
pub(crate) const MARKER: u32 = 0xDEAD_BEEF;
/// The size of a record, and of the header. coremltools also aligns records and data to it.
pub(super) const RECORD_SIZE: u64 = 64;
/// The part of a record that comes before its reserved bytes.
const FIELDS_SIZE: u64 = 24;
const VERSION: u32 = 2;

/// The element types by their codes, which count from 1.
const DTYPES: [DType; 17] = {
    use DType::*;
    [
        F16, F32, U8, I8, BF16, I16, U16, I4, U1, U2, U4, U3, U6, I32, U32, F8E4M3FN, F8E5M2,
    ]
};

pub(super) const FORMAT: Format = Format {
    id: "blob",
    title: "Core ML weights",
    detect: is_storage,
    parse: read,
};

/// The record of one blob.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    /// Where the record is. MIL names a blob by this.
    pub(crate) offset: u64,
    /// The element type.
    pub dtype: DType,
    /// The size of the data in bytes.
    pub size: u64,
    /// Where the data is.
    pub data_offset: u64,
    /// The bits that a packed type leaves unused at the end.
    pub(crate) padding_bits: u64,
}

/// The record at `offset`, if a valid one is there: a marker, a known type, and data that lies
/// after it and within the file.
pub fn record_at(data: &[u8], offset: usize) -> Option<Record> {
    let file = Reader::new(data);
    Record::read(file, offset as u64)
        .ok()
        .filter(|record| record.fits_in(file))
}

impl Record {
    /// Does not check that the data [`fits_in`](Self::fits_in) the file.
    pub(super) fn read(file: Reader<'_>, offset: u64) -> Result<Self> {
        let record = file.window("blob record", offset, RECORD_SIZE)?;
        let marker = record.u32(0)?.value;
        if marker != MARKER {
            return Err(record.error(
                0,
                format!("a blob record opens with {MARKER:#X}, not {marker:#010X}"),
            ));
        }
        let code = record.u32(4)?.value;
        let dtype = *(DTYPES.get((code as usize).wrapping_sub(1)))
            .ok_or_else(|| record.error(4, format!("no element type has the code {code}")))?;
        let data_offset = record.u64(16)?.value;
        if data_offset < offset + RECORD_SIZE {
            return Err(record.error(
                16,
                format!("the blob's data at {data_offset:#x} does not follow its record"),
            ));
        }
        // Before iOS 18 brought the packed types, this field was reserved and could hold anything.
        let padding_bits = if dtype.is_packed() {
            record.u64(24)?.value
        } else {
            0
        };
        Ok(Self {
            offset,
            dtype,
            size: record.u64(8)?.value,
            data_offset,
            padding_bits,
        })
    }

    pub(super) fn fits_in(&self, file: Reader<'_>) -> bool {
        self.data(file).len() as u64 == self.size && self.data_offset <= file.len()
    }

    /// The data, as far as the file has it.
    pub(super) fn data(&self, file: Reader<'_>) -> Range<usize> {
        file.clamped("blob", self.data_offset, self.size).range()
    }

    /// The whole elements that the file has, as a vector.
    pub(super) fn flat(&self, file: Reader<'_>) -> ShapedType {
        let bytes = &file.data()[self.data(file)];
        let count = (8 * bytes.len() as u64).min(self.bits()) / u64::from(self.dtype.bits());
        ShapedType::new([count], self.dtype).unwrap_or_else(|| ShapedType::flat(self.dtype, bytes))
    }

    fn bits(&self) -> u64 {
        self.size
            .saturating_mul(8)
            .saturating_sub(self.padding_bits)
    }

    fn describe(&self, file: Reader<'_>, tree: &mut Tree) -> Result<()> {
        let record = file.window("blob record", self.offset, RECORD_SIZE)?;
        tree.hex("marker", record.u32(0)?);
        tree.named("dtype", record.u32(4)?, self.dtype.name());
        tree.number("size", record.u64(8)?);
        tree.hex("offset of data", record.u64(16)?);
        tree.number("unused bits", record.u64(24)?);
        tree.bytes("reserved", record.bytes(32, 32)?.range());
        tree.bytes("data", self.data(file));
        if !self.fits_in(file) {
            let Self {
                size, data_offset, ..
            } = self;
            let end = file.len();
            return Err(record.error(
                8,
                format!(
                    "the blob takes {size} bytes at {data_offset:#x}, but the file ends at {end:#x}"
                ),
            ));
        }
        if self.padding_bits >= 8 || !self.bits().is_multiple_of(self.dtype.bits().into()) {
            let Self {
                size,
                padding_bits,
                dtype,
                ..
            } = self;
            let unused = if *padding_bits > 0 {
                format!(" with {padding_bits} unused bits")
            } else {
                String::new()
            };
            return Err(record.error(
                8,
                format!("{size} bytes{unused} are no whole number of {dtype} elements"),
            ));
        }
        Ok(())
    }
}

/// The format has no magic number, so a damaged file is told by whatever is left of its start.
pub(super) fn is_storage(data: &[u8]) -> bool {
    let file = Reader::new(data);
    let word_is = |at, expected| file.u32(at).is_ok_and(|word| word.value == expected);
    let has_marker = word_is(RECORD_SIZE, MARKER);
    let points_at_data = word_is(RECORD_SIZE + 16, 2 * RECORD_SIZE as u32);
    let is_blank = file
        .bytes(8, RECORD_SIZE - 8)
        .is_ok_and(|reserved| reserved.value.iter().all(|&byte| byte == 0));
    if word_is(4, VERSION) {
        has_marker || (is_blank && (points_at_data || file.len() < RECORD_SIZE + 4))
    } else {
        has_marker && is_blank && points_at_data
    }
}

/// Every record of a file, in order. After a bad one, reading resumes at the next valid one.
///
/// This is hard because no record says where the next one is. coremltools pads each blob to 64
/// bytes, but programs that write their own weights pad to other sizes or not at all. Some put a
/// table of all the records before all the data, and may leave out the records' reserved bytes.
pub(super) fn records(file: Reader<'_>, mut report: impl FnMut(Error)) -> Vec<Record> {
    let data = file.data();
    let expected = file.u32(0).map_or(0, |count| count.value as usize);
    let next_valid = |from: u64| {
        let rest = data.get(from as usize..).unwrap_or_default();
        (memchr::memmem::find_iter(rest, &MARKER.to_le_bytes()))
            .map(|index| from + index as u64)
            .find(|&at| record_at(data, at as usize).is_some())
            .unwrap_or(file.len())
    };
    let mut records = Vec::new();
    let mut at = RECORD_SIZE;
    while at < file.len() {
        at = match Record::read(file, at) {
            Ok(record) if record.fits_in(file) => {
                records.push(record);
                let end = record.data_offset + record.size;
                let is_in_table = |&next: &u64| {
                    record.data_offset >= next + RECORD_SIZE
                        && record_at(data, next as usize).is_some_and(|it| it.data_offset >= end)
                };
                let mut places = (at + FIELDS_SIZE..=at + RECORD_SIZE).step_by(8);
                (places.find(is_in_table)).unwrap_or_else(|| after_padding(file, end))
            }
            Ok(record) => {
                records.push(record);
                next_valid(at + RECORD_SIZE)
            }
            Err(error) => {
                // What follows the last record is no concern of this format.
                if records.len() < expected {
                    report(error);
                }
                next_valid(at + 1)
            }
        };
    }
    records
}

/// Where a record should be, after data that ends at `end`: at the first marker that only zeros
/// precede, or else where coremltools would put it.
fn after_padding(file: Reader<'_>, end: u64) -> u64 {
    let rest = &file.data()[end as usize..];
    let zeros = rest.iter().take_while(|&&byte| byte == 0).count();
    if rest[zeros..].starts_with(&MARKER.to_le_bytes()) {
        end + zeros as u64
    } else {
        end.next_multiple_of(RECORD_SIZE)
    }
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let count = tree.group("header", |tree| {
        let count = tree.number("blobs", file.u32(0)?);
        let version = tree.number("version", file.u32(4)?);
        if version != VERSION {
            tree.report(Finding::warning(
                4,
                format!("version {version} is read as version {VERSION}"),
            ));
        }
        tree.bytes("reserved", file.bytes(8, RECORD_SIZE - 8)?.range());
        Ok(count as usize)
    })?;
    let records = records(file, |error| tree.report(error));
    for (index, record) in records.iter().enumerate() {
        let described = tree.group(format!("blob {index}"), |tree| record.describe(file, tree));
        tree.recover(described);
    }
    if records.len() != count {
        let message = format!(
            "the header counts {count} blobs, but the file has {}",
            records.len()
        );
        // Core ML finds a blob by its offset, so files that count too few do work.
        tree.report(if records.len() < count {
            Finding::error(0, message)
        } else {
            Finding::warning(0, message)
        });
    }
    Ok(Box::new(Storage { file, records }))
}

struct Storage<'a> {
    file: Reader<'a>,
    records: Vec<Record>,
}

impl Storage<'_> {
    /// The elements of a blob. Only the last blob can have been cut short. An earlier one that runs
    /// past the end of the file has a wrong size and spans other blobs' bytes, so it gives `None`.
    fn tensor(&self, record: &Record) -> Option<(ShapedType, &[u8])> {
        (record.fits_in(self.file) || self.records.last() == Some(record)).then(|| {
            (
                record.flat(self.file),
                &self.file.data()[record.data(self.file)],
            )
        })
    }

    fn stats(&self, record: &Record) -> Option<Stats> {
        self.tensor(record)
            .map(|(ty, bytes)| Stats::of_tensor(&ty, bytes))
    }
}

impl Contents for Storage<'_> {
    fn summarize(&self, summary: &mut Summary) {
        if self.records.is_empty() {
            summary.fact("blobs", 0_usize);
        }
        let rows = self.records.iter().map(|record| {
            let stats = self.stats(record);
            let cells = [
                Cell::Hex(record.offset),
                record.dtype.name().into(),
                Cell::Size(record.size),
                stats.map(|stats| stats.count).into(),
            ];
            (cells, stats)
        });
        stats_table(
            summary,
            "blobs",
            ["offset", "dtype", "size", "elements"],
            rows,
        );
    }

    fn json(&self) -> Value {
        let blobs = self.records.iter().map(|record| {
            json!({
                "offset": record.offset,
                "dtype": record.dtype.name(),
                "size": record.size,
                "data_offset": record.data_offset,
                "stats": stats_json(self.stats(record)),
            })
        });
        json!({ "blobs": Value::from_iter(blobs) })
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let part = |record: &Record| {
            let (ty, bytes) = self.tensor(record)?;
            let damage = if record.fits_in(self.file) {
                ""
            } else {
                "-truncated"
            };
            let name = format!("blob-{}{damage}", padded_offset(record.offset, self.file));
            Some(Part::new(name, "npy", move |out| {
                npy::write(out, &ty, bytes)
            }))
        };
        self.records.iter().filter_map(part).collect()
    }
}

/// An offset in decimal, as MIL writes it, with the zeros that make names sort in file order.
pub(super) fn padded_offset(offset: u64, file: Reader<'_>) -> String {
    format!("{offset:00$}", file.len().to_string().len())
}
