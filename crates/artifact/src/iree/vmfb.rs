//! IREE's bytecode modules: a whole compiled program, or the VMVX executable inside one.
//!
//! A module is a size-prefixed FlatBuffer (`bytecode_module_def.fbs`) followed by its larger
//! constants, executables among them. The ZIP headers that usually surround these are only a
//! courtesy to other tools: like IREE's runtime, we skip the first and follow the FlatBuffer.

use std::collections::HashMap;

use super::flatbuffer::{Table, Tables};
use super::kernel::checked_binding_count;
use super::{Executable, Executables, FORMATS, Kernel, SourceLine};
use crate::{Reader, Result, Tree};

/// The calling convention of a VMVX kernel.
const KERNEL_SIGNATURE: &str = "0rrriiiiiiiii_v";

/// The host program of a `.vmfb`.
#[derive(Debug)]
pub(super) struct Module {
    pub(super) name: String,
    pub(super) exports: Vec<String>,
}

pub(super) fn detect(data: &[u8]) -> bool {
    let file = Reader::new(data);
    let is_named_module = file
        .bytes(30, 9)
        .is_ok_and(|name| name.value == b"module.fb");
    match zip_header_len(file) {
        Ok(0) => file
            .array(5)
            .is_ok_and(|bytes| bytes.value == *b"\0\0\0IREE"),
        Ok(_) => is_named_module,
        Err(_) => false,
    }
}

/// The functions that a module exports, or `None` if `data` is no readable `.vmfb`.
pub fn exported_functions(data: &[u8]) -> Option<Vec<String>> {
    let module = Tree::default().limited(data.len(), |tree| {
        read_module(open(Reader::new(data), tree)?.0, tree)
    });
    Some(module.ok()?.exports)
}

/// Where a module's name is, or `None` if `data` is no readable `.vmfb`.
pub fn module_name_range(data: &[u8]) -> Option<std::ops::Range<usize>> {
    let name = Tree::default().limited(data.len(), |tree| {
        open(Reader::new(data), tree)?.0.vector(tree, 0, 1)
    });
    Some(name.ok()?.range())
}

fn zip_header_len(file: Reader<'_>) -> Result<u64> {
    if !file.data().starts_with(b"PK\x03\x04") {
        return Ok(0);
    }
    Ok(30 + u64::from(file.u16(26)?.value) + u64::from(file.u16(28)?.value))
}

/// Returns the root table, and the position from which external constants are counted.
fn open<'a>(file: Reader<'a>, tree: &mut Tree) -> Result<(Table<'a>, u64)> {
    let start = zip_header_len(file)?;
    tree.bytes("ZIP header", file.bytes(0, start)?.range());
    let size = u64::from(tree.number("FlatBuffer size", file.u32(start)?));
    let buffer = file.salvage("FlatBuffer", start + 4, size, tree);
    if tree.text("magic", buffer.text(4, 4)?) != "IREE" {
        return Err(buffer.error(4, "the FlatBuffer is not an IREE module"));
    }
    Ok((
        Table::pointed_to(buffer, 0)?,
        (start + 4 + size).next_multiple_of(64),
    ))
}

/// Reads a whole `.vmfb` file.
pub(super) fn read<'a>(
    file: Reader<'a>,
    into: &mut Executables<'a>,
    tree: &mut Tree,
) -> Result<()> {
    if is_vmvx(file) {
        into.add(file, tree);
        return Ok(());
    }
    let (root, constants_start) = open(file, tree)?;
    let module = read_module(root, tree);
    into.module = tree.recover(module);
    for (index, segment) in root.tables(tree, 9)?.iter().enumerate() {
        let read = segment.and_then(|segment| {
            let bytes = tree.group(format!("constant {index}"), |tree| {
                let (offset, len) = (
                    segment.u64(tree, "offset", 3)?,
                    segment.u64(tree, "size", 4)?,
                );
                match len {
                    0 => segment.vector(tree, 2, 1),
                    _ => Ok(file.salvage(
                        "constant",
                        constants_start.saturating_add(offset),
                        len,
                        tree,
                    )),
                }
            })?;
            if FORMATS.iter().any(|format| (format.detect)(bytes.data())) {
                tree.group(format!("executable {}", into.list.len()), |tree| {
                    into.add(bytes, tree)
                });
            } else {
                tree.bytes(format!("constant {index} data"), bytes.range());
            }
            Ok(())
        });
        tree.recover(read);
    }
    Ok(())
}

fn read_module(root: Table<'_>, tree: &mut Tree) -> Result<Module> {
    let name = root.text(tree, "module name", 0)?;
    let mut exports = Vec::new();
    for export in root.tables(tree, 7)?.iter() {
        exports.push(export?.text(tree, "export", 0)?);
    }
    root.u32(tree, "bytecode version", 13)?;
    let bytecode = root.vector(tree, 14, 1)?;
    tree.bytes("bytecode", bytecode.range());
    Ok(Module { name, exports })
}

fn is_vmvx(file: Reader<'_>) -> bool {
    let has_kernel = Tree::default().limited(file.data().len(), |tree| -> Result<bool> {
        for signature in open(file, tree)?.0.tables(tree, 8)?.iter() {
            if signature?.text(tree, "signature", 0)? == KERNEL_SIGNATURE {
                return Ok(true);
            }
        }
        Ok(false)
    });
    has_kernel == Ok(true)
}

/// Reads a module as an executable, whose exports are its kernels.
pub(super) fn read_vmvx<'a>(
    file: Reader<'a>,
    into: &mut Executable<'a>,
    tree: &mut Tree,
) -> Result<()> {
    (into.format, into.title, into.target) = ("vmvx", "VMVX executable", "vmvx".into());
    into.is_code("vmfb", file.data());
    let (root, _) = open(file, tree)?;
    into.name = Some(root.text(tree, "module name", 0)?);
    let (signatures, descriptors) = (root.tables(tree, 8)?, root.vector(tree, 12, 20)?);
    let bytecode = root.vector(tree, 14, 1)?;
    let sources = source_lines(root, tree);
    let sources = tree.recover(sources).unwrap_or_default();
    for export in root.tables(tree, 7)?.iter() {
        into.read_kernel(tree, |kernel, tree| {
            let export = export?;
            kernel.name = export.text(tree, "name", 0)?;
            kernel.source = sources.get(&kernel.name).cloned();
            let function = export.u32(tree, "function", 1)?;
            read_attributes(signatures.get(function)?, kernel, tree)?;

            let descriptor = descriptors.window("function", 20 * u64::from(function), 20)?;
            kernel.registers = Some(tree.number("registers", descriptor.u16(16)?).into());
            let (at, len) = (descriptor.u32(0)?.value, descriptor.u32(4)?.value);
            let code = bytecode.bytes(at.into(), len.into())?;
            tree.charge(code.range())?;
            tree.bytes("code", code.range());
            kernel.code = Some(code.value.into());
            Ok(())
        });
    }
    Ok(())
}

/// The counts are decimal strings among the function's attributes, left out when they are 0.
fn read_attributes(signature: Table<'_>, kernel: &mut Kernel<'_>, tree: &mut Tree) -> Result<()> {
    let mut counts = HashMap::new();
    for attribute in signature.tables(tree, 1)?.iter() {
        let attribute = attribute?;
        let key = attribute.text(tree, "attribute", 0)?;
        counts.insert(
            key,
            attribute
                .text(tree, "value", 1)?
                .parse::<u32>()
                .unwrap_or(0),
        );
    }
    let count = |key: &str| counts.get(key).copied().unwrap_or(0);
    let bindings = checked_binding_count(count("binding_count").into(), signature.offset(), tree)?;
    kernel.bindings = Some(vec![None; bindings]);
    kernel.constant_count = Some(count("constant_count"));
    kernel.shared_memory = Some(count("local_memory").into());
    Ok(())
}

/// The first source line of each function that the debug database has, by name.
fn source_lines(root: Table<'_>, tree: &mut Tree) -> Result<HashMap<String, SourceLine>> {
    let mut lines = HashMap::new();
    let Some(database) = root.table(15)? else {
        return Ok(lines);
    };
    let (kinds, locations) = (database.vector(tree, 0, 1)?, database.tables(tree, 1)?);
    for function in database.tables(tree, 2)?.iter() {
        let function = function?;
        for entry in function.structs(tree, 1, 8)? {
            if let Some(line) = resolve(kinds, locations, entry.u32(4)?.value, tree)? {
                lines.insert(function.text(tree, "debug name", 0)?, line);
                break;
            }
        }
    }
    Ok(lines)
}

/// Follows call sites, fused locations and names down to a file and line.
fn resolve(
    kinds: Reader<'_>,
    locations: Tables<'_>,
    mut index: u32,
    tree: &mut Tree,
) -> Result<Option<SourceLine>> {
    const MAX_DEPTH: usize = 32;
    for _ in 0..MAX_DEPTH {
        let location = || locations.get(index);
        index = match kinds.u8(index.into())?.value {
            1 => location()?.u32(tree, "callee location", 0)?,
            2 => {
                let file = location()?.text(tree, "source file", 0)?;
                return Ok(SourceLine::new(
                    file,
                    location()?.u32(tree, "source line", 1)?,
                ));
            }
            3 => location()?
                .vector(tree, 1, 4)?
                .u32(0)
                .map_or(0, |first| first.value),
            4 => location()?.u32(tree, "named location", 1)?,
            _ => break,
        };
    }
    Ok(None)
}
