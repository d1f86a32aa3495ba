//! Segments and sections, laid out as in any 64-bit Mach-O.

use std::ops::Range;

use crate::{Reader, Result, Spanned, Tree, Value};

const SEGMENT_SIZE: u64 = 72;
const SECTION_SIZE: u64 = 80;
const RELOCATION_SIZE: u64 = 8;

/// A range of the program's address space.
#[derive(Debug, Clone)]
pub struct Segment {
    /// Such as `__TEXT`. Each port has a `__FVMLIB` of its own.
    pub name: String,
    /// Its first address.
    pub address: Spanned<u64>,
    /// Its size in memory, in whole pages.
    pub size: Spanned<u64>,
    /// Its sections.
    pub sections: Vec<Section>,
}

/// A part of a segment.
#[derive(Debug, Clone)]
pub struct Section {
    /// `segment,section`, such as `__TEXT,__text`.
    pub name: String,
    /// Its first address.
    pub address: Spanned<u64>,
    /// Its size in memory.
    pub size: Spanned<u64>,
    /// Its Mach-O flags, whose low byte is its type.
    pub(crate) flags: u32,
    /// Where the file says that its bytes are.
    pub(super) offset: Option<u64>,
    /// Its bytes, as far as the file has them. Ports and scratch have none.
    pub data: Option<Range<usize>>,
    /// Where the file says that its relocations are.
    pub relocations_offset: Spanned<u32>,
    /// Its relocations, as far as the file has them.
    pub relocations: Range<usize>,
}

impl Segment {
    pub(super) fn read(command: Reader<'_>, file: Reader<'_>, tree: &mut Tree) -> Result<Self> {
        let name = tree.text("name", command.text(8, 16)?);
        let (address, size) = (command.u64(0x18)?, command.u64(0x20)?);
        tree.hex("address", address);
        tree.number("size", size);
        let offset = tree.hex("file offset", command.u64(0x28)?);
        let file_size = tree.number("size in file", command.u64(0x30)?);
        if file_size > 0 {
            tree.recover(file.window("segment", offset, file_size));
        }
        tree.hex("maximum protection", command.u32(0x38)?);
        tree.hex("protection", command.u32(0x3C)?);
        let count = tree.number("sections", command.u32(0x40)?);
        tree.hex("flags", command.u32(0x44)?);
        let sections =
            (command.records("list of sections", SEGMENT_SIZE, count.into(), SECTION_SIZE)?)
                .map(|record| {
                    let name = record.text(0, 16)?.value;
                    tree.group(format!("section {name}"), |tree| {
                        Section::read(record, file, tree)
                    })
                })
                .collect::<Result<_>>()?;
        Ok(Self {
            name,
            address,
            size,
            sections,
        })
    }
}

impl Section {
    fn read(record: Reader<'_>, file: Reader<'_>, tree: &mut Tree) -> Result<Self> {
        let name = tree.text("name", record.text(0, 16)?);
        let segment = tree.text("segment", record.text(0x10, 16)?);
        let (address, size) = (record.u64(0x20)?, record.u64(0x28)?);
        tree.hex("address", address);
        tree.number("size", size);
        let offset = tree.hex("file offset", record.u32(0x30)?);
        tree.number("alignment (log2)", record.u32(0x34)?);
        let relocations_offset = record.u32(0x38)?;
        tree.hex("offset of relocations", relocations_offset);
        let count = tree.number("relocation count", record.u32(0x3C)?);
        let flags = tree.hex("flags", record.u32(0x40)?);

        let mut present = |what, offset: u32, size| {
            tree.recover(file.window(what, offset.into(), size));
            file.clamped(what, offset.into(), size).range()
        };
        let data = (offset != 0).then(|| present("section", offset, size.value));
        let relocations = match count {
            0 => 0..0,
            _ => present(
                "list of relocations",
                relocations_offset.value,
                u64::from(count) * RELOCATION_SIZE,
            ),
        };
        let name = format!("{segment},{name}");
        let section = Self {
            name,
            address,
            size,
            flags,
            offset: (offset != 0).then_some(offset.into()),
            data,
            relocations_offset,
            relocations,
        };
        if count > 0 {
            tree.add(
                "relocations",
                section.relocations.clone(),
                Value::Text(format!("{count} of (offset, info)")),
            );
        }
        // The tasks claim their own bytes.
        if let Some(data) = section.data.clone().filter(|_| !section.holds_tasks()) {
            tree.bytes("data", data);
        }
        Ok(section)
    }

    pub(super) fn holds_tasks(&self) -> bool {
        self.name.ends_with(",__text")
    }

    pub(super) fn relocation_count(&self) -> usize {
        self.relocations.len() / RELOCATION_SIZE as usize
    }

    /// What it holds, in a few words.
    pub fn purpose(&self) -> Option<&'static str> {
        Some(match self.flags & 0xFF {
            0x21 => "input",
            0x23 => "output",
            0x25 => "scratch",
            0x26 => "constants",
            0x28 => "tasks",
            0x32 => "debug data",
            _ if self.name == "__RUNTIME,__runtime" => "procedure table",
            _ => return None,
        })
    }
}
