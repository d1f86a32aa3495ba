//! The symbol table. Besides addresses it holds, in the syntax of stabs, the file's catalogue of
//! element types and a layout string for each port.

use std::collections::BTreeMap;
use std::str::FromStr;

use crate::{Finding, Reader, Result, Spanned, Tree, Value};

/// The types that compiler 9 numbers from 1. Earlier compilers stop at the 10th or the 15th, and
/// give the numbers after that to their tensors.
const USUAL_TYPES: [&str; 23] = [
    "void", "int8", "uint8", "int16", "float16", "float", "raw10", "lut", "uint4", "uint6",
    "uint1", "uint2", "packed10", "y10", "uint16", "e4m3", "int32", "uint32", "int64", "uint64",
    "raw12", "y12", "int4",
];

/// The symbols, and what their names define.
#[derive(Debug, Clone)]
pub struct SymbolTable {
    /// The file offset of the entries.
    pub offset: Spanned<u32>,
    /// How many entries the file claims.
    pub count: Spanned<u32>,
    /// The file offset of the names.
    pub strings_offset: Spanned<u32>,
    /// The size of the names.
    pub strings_size: Spanned<u32>,
    /// The entries that could be read.
    pub symbols: Vec<Symbol>,
    /// The names of the element types, by number.
    pub catalogue: BTreeMap<u32, String>,
    pub(super) layouts: Vec<Layout>,
}

/// One entry of the symbol table.
#[derive(Debug, Clone)]
pub struct Symbol {
    /// Its name, which for most kinds is a definition.
    pub name: Spanned<String>,
    /// Where the name is among the strings.
    pub name_offset: Spanned<u32>,
    /// The Mach-O symbol type.
    pub(crate) kind: u8,
    /// Its section, counted from 1, or 0 for none.
    pub(crate) section: u8,
    /// Its address, if it has a section.
    pub value: Spanned<u64>,
}

impl Symbol {
    /// The size of an entry.
    pub const SIZE: usize = 16;
    /// The kind of a catalogue entry, and of a debug build's internal tensor.
    pub const TYPE: u8 = 0x80;
    const LAYOUT: u8 = 0x20;

    pub(super) fn kind_name(&self) -> &'static str {
        match self.kind {
            Self::TYPE if self.catalogue_entry().is_some() => "type",
            Self::TYPE => "internal tensor",
            Self::LAYOUT => "layout",
            0x0E | 0x0F => "address",
            _ => "unknown",
        }
    }

    /// `float16:t5=r1;2;0` is type 5. What follows `=` is too irregular to mean anything.
    pub(super) fn catalogue_entry(&self) -> Option<(u32, &str)> {
        let (name, number, body) = definition(&self.name.value)?;
        (self.kind == Self::TYPE && !body.starts_with("ar")).then_some((number, name))
    }

    fn read(entry: Reader<'_>, strings: Reader<'_>, tree: &mut Tree) -> Result<Self> {
        let name_offset = entry.u32(0)?;
        tree.hex("offset of name", name_offset);
        let kind = tree.hex("type", entry.u8(4)?);
        let section = tree.number("section", entry.u8(5)?);
        tree.number("description", entry.u16(6)?);
        let value = entry.u64(8)?;
        tree.hex("value", value);
        let name = strings.c_string(name_offset.value.into())?;
        tree.add("name", name.range(), Value::Text(name.value.clone()));
        Ok(Self {
            name,
            name_offset,
            kind,
            section,
            value,
        })
    }
}

/// A port's layout string, such as `x:t11=ar1;0;1;12=s192n:ar1;0;3;13=s64c:…;15=s2w:5`.
#[derive(Debug, Clone)]
pub struct Layout {
    /// The port's name.
    pub(crate) port: String,
    /// The axes, outermost first.
    pub(crate) axes: Vec<Axis>,
    /// The element type; its span is the digits that end the string.
    pub type_number: Spanned<u32>,
}

/// One axis of a [`Layout`]. The spans are digits.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    /// `n`, `c`, `h` or `w`.
    pub(crate) letter: char,
    /// The number of elements.
    pub(crate) extent: Spanned<u64>,
    /// The stride in bytes.
    pub stride: Spanned<u64>,
}

impl Layout {
    fn parse(symbol: &Spanned<String>) -> Option<Self> {
        let (port, _, body) = definition(&symbol.value)?;
        // Measured from the end, as broken UTF-8 in the name changes its length.
        let mut text = Cursor {
            rest: body,
            end: symbol.range().end - 1,
        };
        let mut axes = Vec::new();
        while text.skip("ar1;0;").is_some() {
            let extent = text.number()?;
            text.skip(";")?;
            text.number::<u64>()?;
            text.skip("=s")?;
            let stride = text.number()?;
            let letter = text.rest.chars().next().filter(char::is_ascii_alphabetic)?;
            text.skip(&format!("{letter}:"))?;
            axes.push(Axis {
                letter,
                extent,
                stride,
            });
        }
        let type_number = text.number()?;
        text.rest.is_empty().then(|| Self {
            port: port.to_owned(),
            axes,
            type_number,
        })
    }

    /// The axis that a port record calls `letter`, in either case.
    pub fn axis(&self, letter: char) -> Option<&Axis> {
        self.axes
            .iter()
            .find(|axis| axis.letter.eq_ignore_ascii_case(&letter))
    }
}

/// The unread tail of a string that ends at the file offset `end`.
struct Cursor<'a> {
    rest: &'a str,
    end: usize,
}

impl Cursor<'_> {
    fn skip(&mut self, prefix: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(prefix)?;
        Some(())
    }

    fn number<T: FromStr>(&mut self) -> Option<Spanned<T>> {
        let offset = self.end.checked_sub(self.rest.len())?;
        let len = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.rest.split_at(len);
        self.rest = rest;
        Some(Spanned {
            value: digits.parse().ok()?,
            offset,
            len,
        })
    }
}

/// Splits `<name>:t<number>=<body>`. The name may itself hold colons.
fn definition(text: &str) -> Option<(&str, u32, &str)> {
    let (name, rest) = text.rsplit_once(":t")?;
    let (number, body) = rest.split_once('=')?;
    Some((name, number.parse().ok()?, body))
}

/// The name of a type number. Only a file that has lost its catalogue gets the usual names.
pub(super) fn type_name(symbols: Option<&SymbolTable>, number: u32) -> Option<&str> {
    match symbols.filter(|table| !table.catalogue.is_empty()) {
        Some(table) => table.catalogue.get(&number).map(String::as_str),
        None => USUAL_TYPES.get((number as usize).checked_sub(1)?).copied(),
    }
}

impl SymbolTable {
    pub(super) fn read(command: Reader<'_>, file: Reader<'_>, tree: &mut Tree) -> Result<Self> {
        let mut table = Self {
            offset: command.u32(8)?,
            count: command.u32(0x0C)?,
            strings_offset: command.u32(0x10)?,
            strings_size: command.u32(0x14)?,
            symbols: Vec::new(),
            catalogue: BTreeMap::new(),
            layouts: Vec::new(),
        };
        let offset = tree.hex("offset", table.offset).into();
        let count = tree.number("count", table.count).into();
        let strings_offset = tree.hex("offset of strings", table.strings_offset).into();
        let strings_size = tree.number("size of strings", table.strings_size).into();
        tree.recover(file.window("string table", strings_offset, strings_size));
        let strings = file.clamped("string table", strings_offset, strings_size);

        let entries = file.records("symbol table", offset, count, Symbol::SIZE as u64)?;
        // Symbols may share a name, but not so often that the names outgrow the file.
        let mut budget = file.len() as usize;
        for (index, entry) in entries.enumerate() {
            let symbol = tree.group(format!("symbol {index}"), |tree| {
                Symbol::read(entry, strings, tree)
            });
            let Some(symbol) = tree.recover(symbol) else {
                break;
            };
            let Some(left) = budget.checked_sub(symbol.name.len) else {
                tree.report(
                    entry.error(0, "the symbols' names add up to more than the whole file"),
                );
                break;
            };
            budget = left;
            table.add(symbol, tree);
        }
        Ok(table)
    }

    fn add(&mut self, symbol: Symbol, tree: &mut Tree) {
        if let Some((number, name)) = symbol.catalogue_entry() {
            self.catalogue.insert(number, name.to_owned());
        } else if symbol.kind == Symbol::LAYOUT {
            match Layout::parse(&symbol.name) {
                Some(layout) => self.layouts.push(layout),
                None => tree.report(Finding::warning(
                    symbol.name.offset,
                    format!(
                        "the layout string `{}` is not understood",
                        symbol.name.value
                    ),
                )),
            }
        }
        self.symbols.push(symbol);
    }
}
