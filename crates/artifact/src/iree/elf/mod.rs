//! Little-endian ELF files: IREE's CPU libraries, AMD's code objects and NVIDIA's cubins.

mod cubin;
pub(super) mod fat;
mod file;
mod hsaco;
mod library;
mod position;

use self::file::Elf;
use super::Executable;
use crate::{Reader, Result, Tree};

const X86_64: u16 = 62;
const AARCH64: u16 = 183;
const CUDA: u16 = 190;
const AMDGPU: u16 = 224;

pub(super) fn detect(data: &[u8]) -> bool {
    matches!(data, [0x7f, b'E', b'L', b'F', 1 | 2, 1, ..])
}

fn is_for(data: &[u8], machine: u16) -> bool {
    detect(data) && data.get(18..20) == Some(&machine.to_le_bytes())
}

pub(super) fn is_hsaco(data: &[u8]) -> bool {
    is_for(data, AMDGPU)
}

pub(super) fn is_cubin(data: &[u8]) -> bool {
    is_for(data, CUDA)
}

pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let (extension, read): (_, fn(&Elf<'a>, &mut _, &mut _) -> _) = match file.data() {
        data if is_hsaco(data) => ("hsaco", hsaco::read),
        data if is_cubin(data) => ("cubin", cubin::read),
        _ => ("so", library::read),
    };
    into.is_code(extension, file.data());
    let elf = Elf::read(file, tree)?;
    into.target = machine_name(elf.machine, elf.word == 8);
    read(&elf, into, tree)
}

fn machine_name(machine: u16, is_64_bit: bool) -> String {
    match machine {
        3 => "x86",
        40 => "arm",
        X86_64 => "x86_64",
        AARCH64 => "aarch64",
        CUDA => "cuda",
        AMDGPU => "amdgpu",
        243 if is_64_bit => "riscv64",
        243 => "riscv32",
        other => return format!("machine {other}"),
    }
    .into()
}
