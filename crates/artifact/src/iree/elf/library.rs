//! The export table of an IREE CPU library (`executable_library.h` in IREE's runtime).
//!
//! The runtime calls a function that returns the table's address. We may not run it, and its code
//! differs by processor, so we look for the table by its shape among the relocated pointers.

use std::collections::HashMap;

use memchr::memmem;

use super::file::{Elf, PF_W, PF_X, PT_DYNAMIC, PT_LOAD};
use super::position;
use crate::iree::{Executable, Kernel, SourceLine};
use crate::{Finding, Reader, Result, Spanned, Tree, Value};

const QUERY: &str = "iree_hal_executable_library_query";
const LOCAL_MEMORY_PAGE: u64 = 4096;

const DT_STRTAB: u64 = 5;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_STRSZ: u64 = 10;

/// Places in the library structure, in pointers from its start, that all versions share.
const HEADER: u64 = 0;
const EXPORT_COUNT: u64 = 3;
const FUNCTIONS: u64 = 4;
const ATTRIBUTES: u64 = 5;

/// What differs between versions of the library structure.
struct Layout {
    version: u32,
    /// The places of the names and of the source locations, in pointers.
    names: u64,
    sources: u64,
    /// In bytes: the size of one kernel's attributes, and the places within them of its three
    /// counts and of its workgroup size.
    attributes_size: u64,
    counts: u64,
    workgroup_size: Option<u64>,
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        version: 5,
        names: 6,
        sources: 8,
        attributes_size: 72,
        counts: 0,
        workgroup_size: None,
    },
    Layout {
        version: 6,
        names: 8,
        sources: 11,
        attributes_size: 64,
        counts: 8,
        workgroup_size: Some(12),
    },
];

/// A library as the loader would see it at address 0.
struct Image<'e, 'a> {
    elf: &'e Elf<'a>,
    /// Pointers whose value is in a relocation and not in place, by their offset in the file.
    relocated: HashMap<usize, u64>,
}

pub(super) fn read<'a>(elf: &Elf<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let Some(image) = Image::load(elf)? else {
        return Ok(());
    };
    let library = (image.find_library()).ok_or_else(|| {
        elf.file
            .error(0, "the library's table of kernels was not found")
    })?;
    let header = elf.at(image.pointer(library, HEADER)?)?;
    let version = tree.number("library version", header.u32(0)?);
    into.name = Some(image.string(header, 1, "library name", tree)?);
    let Some(layout) = LAYOUTS.iter().find(|layout| layout.version == version) else {
        tree.report(Finding::warning(
            header.offset(0),
            format!("library version {version} is not known"),
        ));
        return Ok(());
    };

    let count = tree.number("kernel count", library.u32(EXPORT_COUNT * elf.word)?);
    let functions = elf.at(image.pointer(library, FUNCTIONS)?)?;
    let functions = (functions.records("table of kernels", 0, count.into(), elf.word)?)
        .map(|slot| image.pointer(slot, 0))
        .collect::<Result<Vec<_>>>()?;
    // Kernels have no symbols, so each is taken to end where the next known function starts.
    let symbols = elf.symbols(tree);
    let symbols = tree.recover(symbols).unwrap_or_default();
    let mut starts: Vec<_> = functions.iter().map(|function| function.value).collect();
    starts.extend(symbols.iter().map(|symbol| symbol.address));
    starts.sort_unstable();

    for (ordinal, function) in (0..).zip(functions) {
        into.read_kernel(tree, |kernel, tree| {
            image.describe(library, layout, ordinal, kernel, tree)?;
            let next = starts.get(starts.partition_point(|&start| start <= function.value));
            let len = next.map_or(u64::MAX, |next| next - function.value);
            let code = elf.at(function)?.clamped("kernel", 0, len);
            tree.charge(code.range())?;
            tree.bytes("code", code.range());
            kernel.code = Some(position::independent(elf, function.value, code.data()));
            Ok(())
        });
    }
    Ok(())
}

impl<'e, 'a> Image<'e, 'a> {
    /// `None` if the file is not one of IREE's libraries.
    fn load(elf: &'e Elf<'a>) -> Result<Option<Self>> {
        let word = elf.word;
        let mut dynamic = HashMap::new();
        if let Some(segment) = elf
            .segments
            .iter()
            .find(|segment| segment.kind == PT_DYNAMIC)
        {
            for entry in
                segment
                    .bytes
                    .records("entry", 0, segment.bytes.len() / (2 * word), 2 * word)?
            {
                dynamic.insert(elf.word(entry, 0)?.value, elf.word(entry, word)?);
            }
        }
        let table = |address, size| -> Result<Reader<'a>> {
            match (dynamic.get(&address), dynamic.get(&size)) {
                (Some(&address), Some(size)) if size.value > 0 => {
                    elf.at(address)?.window("dynamic table", 0, size.value)
                }
                _ => elf.file.window("dynamic table", 0, 0),
            }
        };
        if memmem::find(table(DT_STRTAB, DT_STRSZ)?.data(), QUERY.as_bytes()).is_none() {
            return Ok(None);
        }

        // The other kinds of relocation table leave a pointer's value in place.
        let relocations = table(DT_RELA, DT_RELASZ)?;
        let mut relocated = HashMap::new();
        for entry in
            relocations.records("relocation", 0, relocations.len() / (3 * word), 3 * word)?
        {
            if let Ok(place) = elf.at(elf.word(entry, 0)?) {
                relocated.insert(place.offset(0), elf.word(entry, 2 * word)?.value);
            }
        }
        Ok(Some(Self { elf, relocated }))
    }

    /// The pointer that is `index` pointers into `bytes`.
    fn pointer(&self, bytes: Reader<'a>, index: u64) -> Result<Spanned<u64>> {
        let stored = self.elf.word(bytes, index * self.elf.word)?;
        Ok(stored.map(|value| self.relocated.get(&stored.offset).copied().unwrap_or(value)))
    }

    /// What that pointer points to, unless it is null.
    fn follow(&self, bytes: Reader<'a>, index: u64) -> Result<Option<Reader<'a>>> {
        let pointer = self.pointer(bytes, index)?;
        (pointer.value != 0)
            .then(|| self.elf.at(pointer))
            .transpose()
    }

    /// Records the string that the pointer points to. A null one is empty.
    fn string(
        &self,
        bytes: Reader<'a>,
        index: u64,
        name: &'static str,
        tree: &mut Tree,
    ) -> Result<String> {
        let Some(string) = self.follow(bytes, index)? else {
            return Ok(String::new());
        };
        let string = string.c_string(0)?;
        tree.charge(string.range())?;
        Ok(tree.text(name, string))
    }

    fn find_library(&self) -> Option<Reader<'a>> {
        let mut data = self
            .elf
            .segments
            .iter()
            .filter(|s| s.kind == PT_LOAD && s.flags & PF_W != 0);
        data.by_ref().take(4).find_map(|segment| {
            (0..segment.bytes.len())
                .step_by(self.elf.word as usize)
                .map(|at| segment.bytes.clamped("library", at, u64::MAX))
                .find(|&candidate| self.is_library(candidate) == Some(true))
        })
    }

    /// A library starts with a pointer to a small version number and a name, and its table of
    /// kernels starts with a pointer to code.
    fn is_library(&self, candidate: Reader<'a>) -> Option<bool> {
        let header = self.follow(candidate, HEADER).ok()??;
        self.follow(header, 1).ok()??;
        let count = candidate.u32(EXPORT_COUNT * self.elf.word).ok()?.value;
        let first = self
            .pointer(self.follow(candidate, FUNCTIONS).ok()??, 0)
            .ok()?
            .value;
        let is_code = self.elf.segment_at(first)?.flags & PF_X != 0;
        Some((1..256).contains(&header.u32(0).ok()?.value) && count > 0 && is_code)
    }

    fn describe(
        &self,
        library: Reader<'a>,
        layout: &Layout,
        ordinal: u64,
        kernel: &mut Kernel<'a>,
        tree: &mut Tree,
    ) -> Result<()> {
        if let Some(names) = self.follow(library, layout.names)? {
            kernel.name = self.string(names, ordinal, "name", tree)?;
        }
        if let Some(all) = self.follow(library, ATTRIBUTES)? {
            let size = layout.attributes_size;
            read_attributes(
                all.window("attributes", ordinal * size, size)?,
                layout,
                kernel,
                tree,
            )?;
        }
        if let Some(all) = self.follow(library, layout.sources)? {
            let size = 8 + self.elf.word;
            let source = all.window("source location", ordinal * size, size)?;
            let line = tree.number("source line", source.u32(0)?);
            let file = self.string(source.rest("pointer", 8)?, 0, "source file", tree)?;
            kernel.source = SourceLine::new(file, line);
        }
        Ok(())
    }
}

fn read_attributes(
    bytes: Reader<'_>,
    layout: &Layout,
    kernel: &mut Kernel<'_>,
    tree: &mut Tree,
) -> Result<()> {
    let at = layout.counts;
    let pages = tree.number("local memory pages", bytes.u16(at)?);
    kernel.shared_memory = Some(u64::from(pages) * LOCAL_MEMORY_PAGE);
    kernel.constant_count = Some(tree.number("constant count", bytes.u8(at + 2)?).into());
    kernel.bindings = Some(vec![
        None;
        tree.number("binding count", bytes.u8(at + 3)?).into()
    ]);
    if let Some(at) = layout.workgroup_size {
        let (x, y, z) = (
            bytes.u32(at)?.value,
            bytes.u32(at + 4)?.value,
            bytes.u16(at + 8)?.value,
        );
        tree.add(
            "workgroup size",
            bytes.bytes(at, 10)?.range(),
            Value::Text(format!("{x}x{y}x{z}")),
        );
        kernel.workgroup_size = (x > 0).then_some([x, y, z.into()]);
    }
    Ok(())
}
