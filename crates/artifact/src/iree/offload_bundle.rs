//! Clang's offload bundles, in which HIP takes code for one or more targets. IREE's
//! `rocm-spirv-fb` wraps its SPIR-V in one.

use super::{Executable, elf, read_executable, spirv};
use crate::{Reader, Result, Tree};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";

/// The size of an entry's offset, size and length of its id.
const ENTRY_FIELDS: u64 = 24;

pub(super) fn detect(data: &[u8]) -> bool {
    data.starts_with(MAGIC)
}

/// Every entry has the same kernels for another target, so the first one describes them.
pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let count_at = MAGIC.len() as u64;
    tree.text("magic", file.text(0, count_at)?);
    let count = tree.number("entry count", file.u64(count_at)?);
    let mut at = count_at + 8;
    for index in 0..count {
        tree.group(format!("entry {index}"), |tree| -> Result<()> {
            let offset = tree.hex("offset", file.u64(at)?);
            let size = tree.number("size", file.u64(at + 8)?);
            let id_length = tree.number("id length", file.u64(at + 16)?);
            let id = tree.text("id", file.text(at + ENTRY_FIELDS, id_length)?);
            at += ENTRY_FIELDS + id_length;
            // The entry for the host is empty.
            if size > 0 {
                read_entry(&id, file.salvage("code", offset, size, tree), into, tree);
            }
            Ok(())
        })?;
    }
    Ok(())
}

fn read_entry<'a>(id: &str, code: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) {
    // Bundles do not nest, which also bounds the recursion.
    let is_known = elf::detect(code.data()) || spirv::detect(code.data());
    let Some(entry) = is_known.then(|| read_executable(code, tree)).flatten() else {
        tree.report(code.error(0, "the entry's code is neither ELF nor SPIR-V"));
        tree.bytes("code", code.range());
        return;
    };
    if into.code.is_empty() {
        // An id is `KIND-TRIPLE--PROCESSOR`, as in `hip-spirv64-amd-amdhsa--amdgcnspirv`.
        let processor = id
            .split_once("--")
            .map(|(_, processor)| processor.to_owned());
        into.target = processor.unwrap_or(entry.target);
        into.kernels = entry.kernels;
    }
    into.code.extend(entry.code);
}
