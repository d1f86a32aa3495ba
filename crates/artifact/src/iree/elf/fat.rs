//! FatELF: the same library for several processors, behind a short index.

use crate::iree::{Executable, read_executable};
use crate::{Reader, Result, Tree};

pub(in crate::iree) fn detect(data: &[u8]) -> bool {
    data.starts_with(&0x1f0e_70fa_u32.to_le_bytes())
}

pub(in crate::iree) fn read<'a>(
    file: Reader<'a>,
    into: &mut Vec<Executable<'a>>,
    tree: &mut Tree,
) -> Result<()> {
    tree.hex("magic", file.u32(0)?);
    let version = tree.number("version", file.u16(4)?);
    if version != 1 {
        return Err(file.error(4, format!("FatELF version {version} is not known")));
    }
    let count = tree.number("slice count", file.u8(6)?);
    for (index, record) in file.records("slice list", 8, count.into(), 24)?.enumerate() {
        tree.group(format!("slice {index}"), |tree| -> Result<()> {
            tree.number("machine", record.u16(0)?);
            let at = tree.hex("offset", record.u64(8)?);
            let slice = file.salvage("slice", at, tree.number("size", record.u64(16)?), tree);
            if super::detect(slice.data()) {
                into.extend(read_executable(slice, tree));
            } else {
                tree.report(slice.error(0, "the slice is not a little-endian ELF file"));
            }
            Ok(())
        })?;
    }
    Ok(())
}
