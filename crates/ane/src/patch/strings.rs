//! The port's layout string and the catalogue of types.
//!
//! Both are text, so a change can alter the length of the string table. The compiler puts the
//! symbols, their strings and the relocations one after another, and then zeros up to the next
//! page. The tables grow into those zeros, and give them back when they shrink.

use std::ops::Range;

use halscope_artifact::apple::hwx::{Hwx, Port, Symbol, SymbolTable};
use halscope_tensor::DType;

use super::{Change, Editor, Geometry, Result, unsupported};

/// Relocations start on a multiple of this.
const ALIGNMENT: usize = 8;

/// A type in the catalogue.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) number: u32,
    range: &'static str,
    /// Whether the file lacks it.
    pub(super) is_new: bool,
}

/// The entries of compiler 9.
const ENTRIES: [(DType, Entry); 5] = [
    (DType::I8, Entry::new("int8", 2, "r2;0;127")),
    (DType::U8, Entry::new("uint8", 3, "r1;0;255")),
    (DType::F16, Entry::new("float16", 5, "r1;2;0")),
    (DType::F32, Entry::new("float", 6, "r1;4;0")),
    (
        DType::I32,
        Entry::new("int32", 17, "r1;-2147483648;2147483647"),
    ),
];

impl Entry {
    const fn new(name: &'static str, number: u32, range: &'static str) -> Self {
        Self {
            name,
            number,
            range,
            is_new: true,
        }
    }

    fn text(self) -> String {
        format!("{}:t{}={}", self.name, self.number, self.range)
    }
}

/// The file's own entry for `dtype`, or else the one that it can be given.
pub(super) fn catalogue_entry(hwx: &Hwx<'_>, dtype: DType) -> Result<Entry> {
    let catalogue = &table(hwx)?.catalogue;
    let (_, usual) = (ENTRIES.into_iter().find(|&(known, _)| known == dtype))
        .ok_or_else(|| unsupported(format!("a port cannot be patched to {dtype}")))?;
    if let Some((&number, _)) = catalogue.iter().find(|(_, name)| name.parse() == Ok(dtype)) {
        return Ok(Entry {
            number,
            is_new: false,
            ..usual
        });
    }
    match catalogue.get(&usual.number) {
        Some(other) => Err(unsupported(format!(
            "the file's type catalogue lacks {}, and has {other} in its place",
            usual.name
        ))),
        None => Ok(usual),
    }
}

fn table<'a>(hwx: &'a Hwx<'_>) -> Result<&'a SymbolTable> {
    hwx.symbols
        .as_ref()
        .ok_or_else(|| unsupported("the file has no symbol table, and so no type catalogue"))
}

/// Must come after every edit of a symbol's value, as it moves what follows the symbols.
pub(super) fn retype(
    hwx: &Hwx<'_>,
    port: &Port,
    new: Geometry,
    entry: Entry,
    editor: &mut Editor,
) -> Result<()> {
    let table = table(hwx)?;
    let start = table.strings_offset.value as usize;
    let mut rewrite = Rewrite {
        old: start..start + table.strings_size.value as usize,
        edits: Vec::new(),
    };
    if let Some(layout) = &port.layout {
        for (letter, stride) in "NCHW".chars().zip(new.strides) {
            if let Some(axis) = layout.axis(letter) {
                rewrite.replace(
                    format!("layout string: stride of {letter}"),
                    axis.stride.range(),
                    stride.to_string(),
                );
            }
        }
        rewrite.replace(
            "layout string: dtype".into(),
            layout.type_number.range(),
            entry.number.to_string(),
        );
    }

    // The symbols end where the strings begin, so one more or less moves the strings too.
    let mut added_symbol = Vec::new();
    let mut symbols = &table.symbols[..];
    let mut replaced = rewrite.old.clone();
    if let Some(unused) =
        unused_addition(hwx, table, port).filter(|_| entry.number != port.type_number.value)
    {
        rewrite.replace("catalogue entry".into(), unused.name.range(), String::new());
        symbols = &symbols[..symbols.len() - 1];
        replaced.start = unused.name_offset.offset;
    }
    if entry.is_new {
        let end = rewrite.old.end;
        added_symbol.extend(((rewrite.moved(end) - start) as u32).to_le_bytes());
        added_symbol.push(Symbol::TYPE);
        added_symbol.resize(Symbol::SIZE, 0);
        rewrite.replace("catalogue entry".into(), end..end, entry.text() + "\0");
    }
    let count = symbols.len() + usize::from(entry.is_new);
    let symbols_end = table.offset.value as usize + table.symbols.len() * Symbol::SIZE;
    if symbols_end > start || (symbols_end < start && (entry.is_new || count < table.symbols.len()))
    {
        return Err(unsupported("the string table does not follow the symbols"));
    }

    for symbol in symbols {
        let offset = rewrite.moved(symbol.name.offset) - start;
        editor.hex(
            format!("offset of the name {:.24}…", symbol.name.value),
            symbol.name_offset,
            offset as u64,
        )?;
    }
    let new_start = replaced.start + added_symbol.len();
    let strings = rewrite.apply(new_start, editor);
    editor.number("symbol table: count", table.count, count as u64)?;
    editor.hex(
        "symbol table: offset of strings",
        table.strings_offset,
        new_start as u64,
    )?;
    editor.number(
        "symbol table: size of strings",
        table.strings_size,
        strings.len() as u64,
    )?;
    splice(hwx, replaced, [added_symbol, strings].concat(), editor)
}

/// The catalogue entry that an earlier patch added for `port` alone. The compiler writes its entries
/// before the layout strings, so an entry after them is from a patch.
fn unused_addition<'a>(hwx: &Hwx<'_>, table: &'a SymbolTable, port: &Port) -> Option<&'a Symbol> {
    let number = port.type_number.value;
    let (_, entry) = ENTRIES
        .into_iter()
        .find(|(_, entry)| entry.number == number)?;
    let users = hwx
        .ports
        .iter()
        .filter(|other| other.type_number.value == number)
        .count();
    let layout_end = port.layout.as_ref()?.type_number.range().end;
    (table.symbols.last()).filter(|last| {
        users == 1 && last.name.value == entry.text() && last.name.offset > layout_end
    })
}

/// Replacements within the string table.
struct Rewrite {
    old: Range<usize>,
    /// What each is, the bytes of the old file that it replaces, and its text; by offset.
    edits: Vec<(String, Range<usize>, String)>,
}

impl Rewrite {
    fn replace(&mut self, what: String, range: Range<usize>, text: String) {
        self.edits.push((what, range, text));
        self.edits.sort_by_key(|(_, range, _)| range.start);
    }

    /// Where a string that started at `offset` starts after the edits before it.
    fn moved(&self, offset: usize) -> usize {
        let earlier = self
            .edits
            .iter()
            .filter(|(_, range, _)| range.end <= offset);
        earlier.fold(offset, |offset, (_, range, text)| {
            offset + text.len() - range.len()
        })
    }

    /// Returns the new string table, and lists the edits at their offsets once the table is at `start`.
    fn apply(self, start: usize, editor: &mut Editor) -> Vec<u8> {
        let mut strings = Vec::new();
        let mut copied = self.old.start;
        for (what, range, text) in self.edits {
            strings.extend(&editor.bytes[copied..range.start]);
            copied = range.end;
            let [old, new] = [&editor.bytes[range], text.as_bytes()].map(|text| {
                format!(
                    "\"{}\"",
                    String::from_utf8_lossy(text).trim_end_matches('\0')
                )
            });
            let at = start + strings.len();
            editor.record(Change {
                range: at..at + text.len(),
                what,
                old,
                new,
            });
            strings.extend(text.bytes());
        }
        strings.extend(&editor.bytes[copied..self.old.end]);
        strings
    }
}

/// Puts `tables` in the place of `old`, and the relocations that follow at the same distance.
fn splice(
    hwx: &Hwx<'_>,
    old: Range<usize>,
    mut tables: Vec<u8>,
    editor: &mut Editor,
) -> Result<()> {
    let no_room = || unsupported("there is no room after the string table for the longer strings");
    let length = editor.bytes.len();
    let sections = hwx
        .sections()
        .filter_map(|section| Some(section.data.as_ref()?.start));
    let limit = sections
        .filter(|&start| start >= old.end)
        .min()
        .unwrap_or(length);

    let strings_end = old.start + tables.len();
    let [from, to] = [old.end, strings_end].map(|end| end.next_multiple_of(ALIGNMENT));
    let mut followers = Vec::from_iter(
        hwx.sections()
            .filter(|it| (old.end..limit).contains(&it.relocations.start)),
    );
    followers.sort_by_key(|section| section.relocations.start);
    let mut old_end = old.end;
    for section in followers {
        let relocations = section.relocations.clone();
        let start = (relocations.start + to)
            .checked_sub(from)
            .filter(|&start| start >= old.start + tables.len());
        let start = start.ok_or_else(no_room)?;
        editor.hex(
            format!("offset of the relocations of {}", section.name),
            section.relocations_offset,
            start as u64,
        )?;
        old_end = relocations.end;
        tables.resize(start - old.start, 0);
        tables.extend(&editor.bytes[relocations]);
    }

    let new_end = old.start + tables.len();
    if old_end == length {
        editor.bytes.resize(new_end, 0);
    } else if new_end >= limit
        || editor.bytes[old_end..new_end.max(old_end)]
            .iter()
            .any(|&byte| byte != 0)
    {
        return Err(no_room());
    } else {
        editor.bytes[old.start..old_end].fill(0);
    }
    editor.bytes[old.start..new_end].copy_from_slice(&tables);
    editor.record(Change {
        range: old.start..new_end.max(old_end).min(editor.bytes.len()),
        what: "end of the strings; what follows an edit moves".into(),
        old: format!("{:#x}", old.end),
        new: format!("{strings_end:#x}"),
    });
    Ok(())
}
