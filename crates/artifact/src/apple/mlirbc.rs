//! MLIR bytecode, in which Core AI keeps a program. Only the header and the sections are read:
//! what is inside them belongs to dialects that Apple has not published.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Cell, Contents, Format, Parsed, Reader, Result, Summary, Tree};

const MAGIC: &[u8] = b"ML\xefR";
/// Set in a section's id if its data is aligned.
const ALIGNED: u8 = 0x80;
/// The sections by id. Each occurs at most once.
const SECTIONS: [&str; 9] = [
    "strings",
    "dialects",
    "attributes and types",
    "attribute and type offsets",
    "operations",
    "resources",
    "resource offsets",
    "dialect versions",
    "properties",
];

pub(super) const FORMAT: Format = Format {
    id: "mlir-bytecode",
    title: "MLIR bytecode",
    detect: |data| data.starts_with(MAGIC),
    parse: read,
};

#[derive(Serialize)]
struct Bytecode {
    version: u64,
    producer: String,
    sections: Vec<Section>,
}

#[derive(Serialize)]
struct Section {
    name: &'static str,
    offset: u64,
    size: u64,
}

fn read<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let mut at = MAGIC.len() as u64;
    let version = varint(file, &mut at)?;
    let rest = file.rest("producer", at)?.data();
    let length =
        memchr::memchr(0, rest).ok_or_else(|| file.error(at, "the producer's name has no end"))?;
    let producer = super::clipped(&String::from_utf8_lossy(&rest[..length])).to_owned();
    at += length as u64 + 1;
    tree.bytes("header", 0..at as usize);

    let mut sections = Vec::new();
    while at < file.len() {
        let Some(section) = tree.recover(read_section(file, at, &sections)) else {
            break;
        };
        at = section.offset + section.size;
        tree.bytes(section.name, section.offset as usize..at as usize);
        sections.push(section);
    }
    Ok(Box::new(Bytecode {
        version,
        producer,
        sections,
    }))
}

fn read_section(file: Reader<'_>, start: u64, earlier: &[Section]) -> Result<Section> {
    let id = file.u8(start)?.value;
    let name = *(SECTIONS.get(usize::from(id & !ALIGNED)))
        .filter(|&&name| earlier.iter().all(|section| section.name != name))
        .ok_or_else(|| file.error(start, format!("the section id {id} is unknown or repeated")))?;
    let mut offset = start + 1;
    let size = varint(file, &mut offset)?;
    if id & ALIGNED != 0 {
        let alignment = varint(file, &mut offset)?;
        offset = (offset.checked_next_multiple_of(alignment)).ok_or_else(|| {
            file.error(start, format!("a section cannot be aligned to {alignment}"))
        })?;
    }
    file.window("section", offset, size)?;
    Ok(Section { name, offset, size })
}

/// The trailing zeros of the first byte count the bytes that follow it.
fn varint(file: Reader<'_>, at: &mut u64) -> Result<u64> {
    let more = file.u8(*at)?.value.trailing_zeros();
    let bytes = file.bytes(*at, u64::from(more) + 1)?.value;
    *at += bytes.len() as u64;
    let bits = bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u128::from(byte));
    Ok((bits >> (more + 1).min(8)) as u64)
}

impl Contents for Bytecode {
    fn summarize(&self, summary: &mut Summary) {
        summary.fact("version", self.version.to_string());
        summary.fact("producer", self.producer.as_str());
        let rows = (self.sections.iter()).map(|section| {
            [
                section.name.into(),
                Cell::Hex(section.offset),
                Cell::Size(section.size),
            ]
        });
        summary.table("sections", ["name", "offset", "size"], rows);
    }

    fn json(&self) -> Value {
        json!(self)
    }
}
