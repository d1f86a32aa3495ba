//! AMD's code objects, whose kernels are described by MessagePack in an ELF note.

use std::collections::HashMap;

use rmpv::ValueRef;

use super::file::{Elf, PT_NOTE};
use crate::iree::{Executable, Kernel};
use crate::{Reader, Result, Spanned, Tree};

const NT_AMDGPU_METADATA: u32 = 32;
const MAX_DEPTH: usize = 32;

pub(super) fn read<'a>(elf: &Elf<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let note = find_metadata(elf, tree)?;
    tree.bytes("kernel metadata", note.range());
    let metadata = rmpv::decode::read_value_ref_with_max_depth(&mut note.data(), MAX_DEPTH)
        .map_err(|error| note.error(0, format!("the kernel metadata is damaged: {error}")))?;
    if let Some(triple) = text(&metadata, "amdhsa.target") {
        into.target = triple[triple.find("gfx").unwrap_or(0)..].into();
    }
    let symbols = elf.symbols(tree);
    let symbols = tree.recover(symbols).unwrap_or_default();
    let symbols: HashMap<_, _> = symbols
        .iter()
        .map(|symbol| (&*symbol.name, symbol))
        .collect();
    for entry in list(&metadata, "amdhsa.kernels") {
        into.read_kernel(tree, |kernel, tree| {
            *kernel = describe(entry);
            if let Some(symbol) = symbols.get(&*kernel.name) {
                let address = Spanned {
                    value: symbol.address,
                    offset: note.offset(0),
                    len: 0,
                };
                let code = elf.at(address)?.bytes(0, symbol.size)?;
                tree.bytes("code", code.range());
                kernel.code = Some(code.value.into());
            }
            Ok(())
        });
    }
    Ok(())
}

fn find_metadata<'a>(elf: &Elf<'a>, tree: &mut Tree) -> Result<Reader<'a>> {
    for notes in elf
        .segments
        .iter()
        .filter(|s| s.kind == PT_NOTE)
        .map(|segment| segment.bytes)
    {
        tree.charge(notes.range())?;
        let mut at = 0;
        while at < notes.len() {
            let name_len = u64::from(notes.u32(at)?.value).next_multiple_of(4);
            let len = u64::from(notes.u32(at + 4)?.value);
            if notes.u32(at + 8)?.value == NT_AMDGPU_METADATA {
                return notes.window("note", at + 12 + name_len, len);
            }
            at += 12 + name_len + len.next_multiple_of(4);
        }
    }
    Err(elf
        .file
        .error(0, "the code object has no note of kernel metadata"))
}

fn describe<'a>(entry: &ValueRef<'_>) -> Kernel<'a> {
    let size = |key| get(entry, key)?.as_u64();
    let count = |key| u32::try_from(size(key)?).ok();
    let of_kind = |kind| {
        list(entry, ".args")
            .iter()
            .filter(move |arg| text(arg, ".value_kind") == Some(kind))
    };
    let access = |arg| text(arg, ".actual_access").map(|access| access == "read_only");
    let extents: Option<Vec<_>> = list(entry, ".reqd_workgroup_size")
        .iter()
        .map(|n| n.as_u64()?.try_into().ok())
        .collect();
    Kernel {
        name: text(entry, ".name").unwrap_or_default().into(),
        workgroup_size: extents.and_then(|extents| extents.try_into().ok()),
        bindings: Some(of_kind("global_buffer").map(access).collect()),
        constant_count: of_kind("by_value").count().try_into().ok(),
        registers: count(".vgpr_count"),
        scalar_registers: count(".sgpr_count"),
        shared_memory: size(".group_segment_fixed_size"),
        private_memory: size(".private_segment_fixed_size"),
        ..Kernel::default()
    }
}

fn get<'v>(map: &'v ValueRef<'v>, key: &str) -> Option<&'v ValueRef<'v>> {
    let ValueRef::Map(entries) = map else {
        return None;
    };
    entries
        .iter()
        .find(|(name, _)| as_text(name) == Some(key))
        .map(|(_, value)| value)
}

fn as_text<'v>(value: &'v ValueRef<'v>) -> Option<&'v str> {
    if let ValueRef::String(text) = value {
        text.as_str()
    } else {
        None
    }
}

fn text<'v>(map: &'v ValueRef<'v>, key: &str) -> Option<&'v str> {
    as_text(get(map, key)?)
}

fn list<'v>(map: &'v ValueRef<'v>, key: &str) -> &'v [ValueRef<'v>] {
    get(map, key)
        .and_then(ValueRef::as_array)
        .map_or(&[], Vec::as_slice)
}
