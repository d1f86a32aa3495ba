//! NVIDIA's cubins, which IREE stores in place of PTX when it is told to run `ptxas`.
//!
//! NVIDIA does not document the format. What is read here agrees with what `ptxas -v` prints.

use std::collections::HashMap;

use super::file::Elf;
use crate::iree::Executable;
use crate::{Reader, Result, Spanned, Tree};

/// Marks a kernel in a symbol's `st_other`.
const ENTRY: u8 = 0x10;
/// The kinds of record in `.nv.info`.
const FRAME_SIZE: u8 = 0x11;
const REGISTER_COUNT: u8 = 0x2f;

pub(super) fn read<'a>(elf: &Elf<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let abi_version = elf.file.u8(8)?.value;
    into.target = format!(
        "sm_{}",
        elf.flags.to_le_bytes()[usize::from(abi_version >= 8)]
    );
    let sections: HashMap<_, _> = elf.sections.iter().map(|s| (&*s.name, s)).collect();
    let info = sections
        .get(".nv.info")
        .map(|info| read_info(info.bytes))
        .transpose();
    let info = tree.recover(info).flatten().unwrap_or_default();
    for (index, symbol) in (0..).zip(elf.symbols(tree)?) {
        if symbol.other & ENTRY == 0 {
            continue;
        }
        into.read_kernel(tree, |kernel, tree| {
            let section = |prefix| sections.get(&*format!("{prefix}.{}", symbol.name));
            let mut record = |name, kind| info.get(&(kind, index)).map(|&n| tree.number(name, n));
            kernel.registers = record("registers", REGISTER_COUNT);
            kernel.private_memory = record("frame size", FRAME_SIZE).map(u64::from);
            kernel.shared_memory = Some(section(".nv.shared").map_or(0, |shared| shared.size));
            if let Some(code) = section(".text").map(|text| text.bytes) {
                tree.charge(code.range())?;
                kernel.code = Some(code.data().into());
            }
            kernel.name = symbol.name;
            Ok(())
        });
    }
    Ok(())
}

/// The records that hold a symbol's index and one number, by their kind and that index.
fn read_info(info: Reader<'_>) -> Result<HashMap<(u8, u32), Spanned<u32>>> {
    const HAS_PAYLOAD: u8 = 4;
    let (mut records, mut at) = (HashMap::new(), 0);
    while at < info.len() {
        let [form, kind, low, high] = info.array(at)?.value;
        let len = if form == HAS_PAYLOAD {
            u16::from_le_bytes([low, high])
        } else {
            0
        };
        if len == 8 {
            records.insert((kind, info.u32(at + 4)?.value), info.u32(at + 8)?);
        }
        at += 4 + u64::from(len);
    }
    Ok(records)
}
