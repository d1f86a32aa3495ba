//! The structure of an ELF file: its header, segments, sections and symbols.
//!
//! Read here and not by a library because each field's place is wanted, and because a file that
//! has lost its section table (the first thing to go when it is cut short) still has kernels.

use crate::{Error, Reader, Result, Spanned, Tree};

pub(super) const PT_LOAD: u32 = 1;
pub(super) const PT_DYNAMIC: u32 = 2;
pub(super) const PT_NOTE: u32 = 4;
pub(super) const PF_X: u32 = 1;
pub(super) const PF_W: u32 = 2;
const SHT_SYMTAB: u32 = 2;
const SHT_NOBITS: u32 = 8;
const SHT_DYNSYM: u32 = 11;

/// Each address is looked up among the segments, so their number is held far above any linker's.
const MAX_SEGMENTS: u16 = 256;

pub(super) struct Elf<'a> {
    pub(super) file: Reader<'a>,
    /// The size of a pointer: 4 or 8.
    pub(super) word: u64,
    pub(super) machine: u16,
    pub(super) flags: u32,
    pub(super) segments: Vec<Segment<'a>>,
    pub(super) sections: Vec<Section<'a>>,
}

pub(super) struct Segment<'a> {
    pub(super) kind: u32,
    pub(super) flags: u32,
    pub(super) address: u64,
    pub(super) bytes: Reader<'a>,
}

pub(super) struct Section<'a> {
    pub(super) name: String,
    kind: u32,
    link: u32,
    /// Its size in memory, where it may have no bytes in the file.
    pub(super) size: u64,
    pub(super) bytes: Reader<'a>,
}

pub(super) struct Symbol {
    pub(super) name: String,
    pub(super) address: u64,
    pub(super) size: u64,
    pub(super) other: u8,
}

/// Where the header says that a table of segments or sections lies.
struct TablePlace {
    at: u64,
    entry_size: u16,
    count: u16,
}

impl<'a> Elf<'a> {
    pub(super) fn read(file: Reader<'a>, tree: &mut Tree) -> Result<Self> {
        let word = if file.u8(4)?.value == 2 { 8 } else { 4 };
        let (segments, sections) = (Vec::new(), Vec::new());
        let mut elf = Self {
            file,
            word,
            machine: 0,
            flags: 0,
            segments,
            sections,
        };
        let (segments, sections, names) = tree.group("ELF header", |tree| elf.read_header(tree))?;
        let read = elf.read_segments(&segments, tree);
        tree.recover(read);
        let read = elf.read_sections(&sections, names, tree);
        tree.recover(read);
        Ok(elf)
    }

    /// The pointer-sized number at `at`.
    pub(super) fn word(&self, bytes: Reader<'_>, at: u64) -> Result<Spanned<u64>> {
        if self.word == 8 {
            bytes.u64(at)
        } else {
            Ok(bytes.u32(at)?.map(u64::from))
        }
    }

    /// The loaded segment that holds `address`.
    pub(super) fn segment_at(&self, address: u64) -> Option<&Segment<'a>> {
        self.segments.iter().find(|segment| {
            let within = address.checked_sub(segment.address);
            segment.kind == PT_LOAD && within.is_some_and(|at| at < segment.bytes.len())
        })
    }

    /// The bytes from `address` to the end of its segment.
    pub(super) fn at(&self, address: Spanned<u64>) -> Result<Reader<'a>> {
        let Spanned {
            value: address,
            offset,
            ..
        } = address;
        let segment = (self.segment_at(address))
            .ok_or_else(|| Error::at(offset, format!("address {address:#x} is not in the file")))?;
        segment.bytes.rest("segment", address - segment.address)
    }

    /// The dynamic symbols, or the static ones if there are none.
    pub(super) fn symbols(&self, tree: &mut Tree) -> Result<Vec<Symbol>> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind);
        let Some(table) = of_kind(SHT_DYNSYM).or(of_kind(SHT_SYMTAB)) else {
            return Ok(Vec::new());
        };
        let names = (self.sections.get(table.link as usize))
            .ok_or_else(|| table.bytes.error(0, "the symbols have no string table"))?;
        let (size, value, other) = if self.word == 8 {
            (24, 8, 5)
        } else {
            (16, 4, 13)
        };
        let entries = table
            .bytes
            .records("symbol", 0, table.bytes.len() / size, size)?;
        let symbols = entries.map(|entry| {
            Ok(Symbol {
                name: name_at(names.bytes, entry.u32(0)?.value, tree)?,
                address: self.word(entry, value)?.value,
                size: self.word(entry, value + self.word)?.value,
                other: entry.u8(other)?.value,
            })
        });
        symbols.collect()
    }

    /// Returns the segment table, the section table and the index of the section names.
    fn read_header(&mut self, tree: &mut Tree) -> Result<(TablePlace, TablePlace, u16)> {
        let (file, word) = (self.file, self.word);
        tree.hex("magic", file.u32(0)?);
        tree.named(
            "class",
            file.u8(4)?,
            if word == 8 { "64-bit" } else { "32-bit" },
        );
        tree.number("OS ABI", file.u8(7)?);
        tree.number("ABI version", file.u8(8)?);
        tree.number("type", file.u16(16)?);
        let machine = file.u16(18)?;
        self.machine = tree.named(
            "machine",
            machine,
            super::machine_name(machine.value, word == 8),
        );
        tree.hex("entry", self.word(file, 24)?);
        let after = 24 + 3 * word;
        self.flags = tree.hex("flags", file.u32(after)?);
        let mut table = |name, at, sizes| {
            tree.group(name, |tree| -> Result<_> {
                Ok(TablePlace {
                    at: tree.hex("offset", self.word(file, at)?),
                    entry_size: tree.number("entry size", file.u16(sizes)?),
                    count: tree.number("count", file.u16(sizes + 2)?),
                })
            })
        };
        let segments = table("segments", 24 + word, after + 6)?;
        let sections = table("sections", 24 + 2 * word, after + 10)?;
        Ok((
            segments,
            sections,
            tree.number("section of names", file.u16(after + 14)?),
        ))
    }

    fn entries(&self, what: &'static str, table: &TablePlace) -> Result<Vec<Reader<'a>>> {
        let entries =
            self.file
                .records(what, table.at, table.count.into(), table.entry_size.into());
        Ok(entries?.collect())
    }

    fn read_segments(&mut self, table: &TablePlace, tree: &mut Tree) -> Result<()> {
        if table.count > MAX_SEGMENTS {
            let message = format!("{} segments are more than {MAX_SEGMENTS}", table.count);
            return Err(self.file.error(table.at, message));
        }
        let word = self.word;
        for (index, entry) in self
            .entries("segment table", table)?
            .into_iter()
            .enumerate()
        {
            let segment = tree.group(format!("segment {index}"), |tree| -> Result<_> {
                let kind = tree.hex("type", entry.u32(0)?);
                let flags = tree.hex("flags", entry.u32(if word == 8 { 4 } else { 24 })?);
                let at = tree.hex("offset", self.word(entry, word)?);
                let address = tree.hex("address", self.word(entry, 2 * word)?);
                let len = tree.number("size", self.word(entry, 4 * word)?);
                Ok(Segment {
                    kind,
                    flags,
                    address,
                    bytes: self.file.salvage("segment", at, len, tree),
                })
            })?;
            self.segments.push(segment);
        }
        Ok(())
    }

    fn read_sections(&mut self, table: &TablePlace, names: u16, tree: &mut Tree) -> Result<()> {
        let word = self.word;
        let (offset_at, size_at) = (8 + 2 * word, 8 + 3 * word);
        let entries = self.entries("section table", table)?;
        let Some(&names) = entries.get(usize::from(names)) else {
            return Ok(());
        };
        let (at, len) = (
            self.word(names, offset_at)?.value,
            self.word(names, size_at)?.value,
        );
        let names = self.file.window("section of names", at, len)?;
        for entry in entries {
            let name = name_at(names, entry.u32(0)?.value, tree)?;
            let section = tree.group(
                format!("section {name}").trim_end().to_owned(),
                |tree| -> Result<_> {
                    let kind = tree.hex("type", entry.u32(4)?);
                    tree.hex("address", self.word(entry, 8 + word)?);
                    let at = tree.hex("offset", self.word(entry, offset_at)?);
                    let size = tree.number("size", self.word(entry, size_at)?);
                    let bytes = match kind {
                        SHT_NOBITS => self.file.clamped("section", at, 0),
                        _ => self.file.salvage("section", at, size, tree),
                    };
                    tree.bytes("data", bytes.range());
                    Ok(Section {
                        name,
                        kind,
                        link: entry.u32(size_at + word)?.value,
                        size,
                        bytes,
                    })
                },
            )?;
            self.sections.push(section);
        }
        Ok(())
    }
}

/// A name in a string table. C++ names can be very long, so this cuts them and does not fail.
fn name_at(strings: Reader<'_>, at: u32, tree: &mut Tree) -> Result<String> {
    let room = strings.clamped("name", at.into(), Reader::MAX_NAME);
    let name = room.text(0, room.len())?;
    tree.charge(name.offset..name.offset + name.value.len())?;
    Ok(name.value)
}
