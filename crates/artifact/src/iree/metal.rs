//! Metal Shading Language source, as SPIRV-Cross writes it for IREE.

use memchr::memmem;

use super::{Executable, Kernel};
use crate::{Reader, Result, Tree};

pub(super) fn detect(data: &[u8]) -> bool {
    let head = &data[..data.len().min(4096)];
    let mut lines = head.split(|&byte| byte == b'\n');
    !head.contains(&0) && lines.any(|line| line.starts_with(b"#include <metal_stdlib>"))
}

pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    const KERNEL: &[u8] = b"kernel void ";
    let text = file.data();
    into.target = "metal".into();
    into.is_code("metal", text);
    tree.bytes("source", file.range());
    for start in memmem::find_iter(text, KERNEL) {
        let name = text[start + KERNEL.len()..].trim_ascii_start().iter();
        let name = name.take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_');
        let name = name.map(|&byte| char::from(byte)).collect();
        into.kernels.push(Kernel {
            name,
            ..Kernel::default()
        });
    }
    if let [only] = &mut into.kernels[..] {
        only.code = Some(text.into());
    }
    Ok(())
}
