//! The FlatBuffers in which IREE wraps code for CUDA, HIP, AMDGPU, Vulkan and Metal.
//!
//! The field numbers are those of the `*_executable_def.fbs` schemas in IREE's runtime.

use std::collections::HashMap;

use super::flatbuffer::{Table, Tables};
use super::kernel::checked_binding_count;
use super::{
    Code, Executable, Kernel, SourceLine, elf, metal, offload_bundle, ptx, read_executable, spirv,
};
use crate::{Error, Reader, Result, Tree};

/// The size of the header that precedes the FlatBuffer. Old releases wrote none.
const HEADER: u64 = 64;

fn has_magic(data: &[u8], magic: &[u8; 4]) -> bool {
    let has_header = data.starts_with(magic) && data.get(5..8).is_none_or(|high| high == [0; 3]);
    has_header || data.get(4..8) == Some(magic) && data[1..4] == [0; 3]
}

pub(super) fn is_cuda(data: &[u8]) -> bool {
    has_magic(data, b"CDA1")
}

pub(super) fn is_hip(data: &[u8]) -> bool {
    has_magic(data, b"HIP1")
}

pub(super) fn is_amdgpu(data: &[u8]) -> bool {
    has_magic(data, b"AMD1")
}

pub(super) fn is_vulkan(data: &[u8]) -> bool {
    has_magic(data, b"VKE1")
}

pub(super) fn is_metal(data: &[u8]) -> bool {
    has_magic(data, b"MTL1")
}

pub(super) fn read<'a>(file: Reader<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let root = Table::pointed_to(read_header(file, tree)?, 0)?;
    let read = match file.data() {
        data if is_vulkan(data) => read_vulkan,
        data if is_metal(data) => read_metal,
        data if is_amdgpu(data) => read_amdgpu,
        _ => read_cuda_or_hip,
    };
    read(root, into, tree)
}

/// Returns the FlatBuffer.
fn read_header<'a>(file: Reader<'a>, tree: &mut Tree) -> Result<Reader<'a>> {
    if file.u8(1)?.value == 0 {
        tree.text("magic", file.text(4, 4)?);
        return Ok(file);
    }
    tree.group("header", |tree| {
        tree.text("magic", file.text(0, 4)?);
        let version = tree.number("version", file.u32(4)?);
        if version != 0 {
            return Err(file.error(4, format!("container version {version} is not known")));
        }
        let size = tree.number("size", file.u64(8)?);
        Ok(file.salvage("FlatBuffer", HEADER, size, tree))
    })
}

/// The modules of code in a container, with the kernels of each by their symbols.
struct Modules<'a>(Vec<Option<HashMap<String, Kernel<'a>>>>);

impl<'a> Modules<'a> {
    /// Reads the code that `code_of` finds in each table, and hands it to `into`.
    fn read(
        tables: Tables<'a>,
        into: &mut Executable<'a>,
        tree: &mut Tree,
        mut code_of: impl FnMut(Table<'a>, &mut Executable<'a>, &mut Tree) -> Result<Reader<'a>>,
    ) -> Self {
        let modules = tables.iter().enumerate().map(|(index, table)| {
            tree.group(format!("module {index}"), |tree| {
                let code = table.and_then(|table| code_of(table, into, tree));
                let code = tree.recover(code).filter(|code| !code.is_empty())?;
                Self::read_one(code, into, tree)
            })
        });
        Self(modules.collect())
    }

    fn read_one(
        code: Reader<'a>,
        into: &mut Executable<'a>,
        tree: &mut Tree,
    ) -> Option<HashMap<String, Kernel<'a>>> {
        // Containers do not nest, which also bounds the recursion.
        let kinds = [
            elf::detect,
            offload_bundle::detect,
            ptx::detect,
            spirv::detect,
            metal::detect,
        ];
        if !kinds.iter().any(|detect| detect(code.data())) {
            tree.report(code.error(0, "the module's code is of no known kind"));
            tree.bytes("code", code.range());
            into.is_code("bin", code.data());
            return None;
        }
        let module = read_executable(code, tree)?;
        if into.target.is_empty() {
            into.target = module.target;
        }
        let name = (module.kernels.len() == 1).then(|| module.kernels[0].name.clone());
        into.code.extend(module.code.into_iter().map(|code| Code {
            name: name.clone(),
            ..code
        }));
        Some(
            module
                .kernels
                .into_iter()
                .map(|kernel| (kernel.name.clone(), kernel))
                .collect(),
        )
    }

    /// Starts `kernel` from what the code of module `index` says of `symbol`.
    fn start(
        &self,
        kernel: &mut Kernel<'a>,
        export: Table<'a>,
        index: u32,
        symbol: String,
        tree: &mut Tree,
    ) {
        let missing = match self.0.get(index as usize) {
            Some(Some(kernels)) if kernels.contains_key(&symbol) => {
                let found = &kernels[&symbol];
                let size = found.code.as_ref().map_or(0, |code| code.len())
                    + found.binding_count().unwrap_or(0);
                let charged = tree.charge(export.offset()..export.offset() + size);
                *kernel = tree
                    .recover(charged)
                    .map(|()| found.clone())
                    .unwrap_or_default();
                false
            }
            Some(None) => false,
            _ => true,
        };
        if missing {
            tree.report(Error::at(
                export.offset(),
                format!("module {index} has no {symbol}"),
            ));
        }
        kernel.name = symbol;
    }
}

fn read_cuda_or_hip<'a>(root: Table<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let modules = root.tables(tree, 1)?;
    let modules = Modules::read(modules, into, tree, |module, _, tree| {
        module.vector(tree, 0, 1)
    });
    for export in root.tables(tree, 0)?.iter() {
        into.read_kernel(tree, |kernel, tree| {
            let export = export?;
            let module = export.u32(tree, "module", 0)?;
            modules.start(kernel, export, module, export.text(tree, "name", 1)?, tree);
            kernel.workgroup_size = export.dimensions(tree, "workgroup size", 2)?;
            let dynamic = u64::from(export.u32(tree, "dynamic shared memory", 3)?);
            kernel.shared_memory = Some(kernel.shared_memory.unwrap_or(0).saturating_add(dynamic));
            kernel.constant_count = Some(export.u32(tree, "constant count", 4)?);
            kernel.bindings = Some(read_binding_flags(export, 5, tree)?);
            read_debug_info(export.table(6)?, kernel, tree)
        });
    }
    Ok(())
}

fn read_amdgpu<'a>(root: Table<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    root.text(tree, "isa", 0)?;
    let modules = root.tables(tree, 2)?;
    let modules = Modules::read(modules, into, tree, |module, _, tree| {
        module.vector(tree, 0, 1)
    });
    let module_of: HashMap<&str, u32> = (modules.0.iter().zip(0..))
        .flat_map(|(kernels, index)| {
            kernels
                .iter()
                .flatten()
                .map(move |(name, _)| (&**name, index))
        })
        .collect();
    for export in root.tables(tree, 1)?.iter() {
        into.read_kernel(tree, |kernel, tree| {
            let export = export?;
            // The export names the kernel's descriptor.
            let symbol = export.text(tree, "symbol", 0)?;
            let name = symbol.strip_suffix(".kd").unwrap_or(&symbol);
            modules.start(
                kernel,
                export,
                *module_of.get(name).unwrap_or(&0),
                name.into(),
                tree,
            );
            kernel.workgroup_size = export.dimensions(tree, "workgroup size", 1)?;
            kernel.constant_count = Some(export.u32(tree, "constant count", 2)?);
            kernel.bindings = Some(read_binding_flags(export, 3, tree)?);
            read_debug_info(export.table(4)?, kernel, tree)
        });
    }
    Ok(())
}

fn read_vulkan<'a>(root: Table<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let modules = root.tables(tree, 3)?;
    let modules = Modules::read(modules, into, tree, |module, _, tree| {
        module.vector(tree, 0, 4)
    });
    let (sets, layouts) = (root.tables(tree, 1)?, root.tables(tree, 2)?);
    for pipeline in root.tables(tree, 0)?.iter() {
        into.read_kernel(tree, |kernel, tree| {
            let pipeline = pipeline?;
            let module = pipeline.u32(tree, "module", 0)?;
            modules.start(
                kernel,
                pipeline,
                module,
                pipeline.text(tree, "name", 1)?,
                tree,
            );
            pipeline.u32(tree, "subgroup size", 3)?;
            read_debug_info(pipeline.table(4)?, kernel, tree)?;

            let (mut bindings, mut constants) = (0, 0);
            if let Some(by_address) = pipeline.table(6)? {
                constants = by_address.u32(tree, "constant count", 4)?;
                bindings = by_address.u32(tree, "binding count", 6)?.into();
            } else {
                let layout = layouts.get(pipeline.u32(tree, "layout", 2)?)?;
                for set in layout.structs(tree, 0, 4)? {
                    bindings += sets.get(set.u32(0)?.value)?.tables(tree, 0)?.len();
                }
                for range in layout.structs(tree, 1, 12)? {
                    constants = constants.max(tree.number("constant bytes", range.u32(8)?) / 4);
                }
            }
            kernel.constant_count = Some(constants);
            let bindings = checked_binding_count(bindings, pipeline.offset(), tree)?;
            kernel
                .bindings
                .get_or_insert_default()
                .resize(bindings, None);
            Ok(())
        });
    }
    Ok(())
}

fn read_metal<'a>(root: Table<'a>, into: &mut Executable<'a>, tree: &mut Tree) -> Result<()> {
    let libraries = root.tables(tree, 1)?;
    let modules = Modules::read(libraries, into, tree, |library, into, tree| {
        let compiled = library.vector(tree, 1, 1)?;
        if !compiled.is_empty() {
            tree.bytes("metallib", compiled.range());
            into.is_code("metallib", compiled.data());
        }
        let Some(source) = library.table(0)? else {
            return compiled.window("source", 0, 0);
        };
        let version = source.u32(tree, "language version", 0)?;
        into.target = format!("metal {}.{}", version >> 16, version & 0xffff);
        source.vector(tree, 1, 1)
    });
    if into.target.is_empty() {
        into.target = "metal".into();
    }
    for pipeline in root.tables(tree, 0)?.iter() {
        into.read_kernel(tree, |kernel, tree| {
            let pipeline = pipeline?;
            let library = pipeline.u32(tree, "module", 0)?;
            modules.start(
                kernel,
                pipeline,
                library,
                pipeline.text(tree, "entry point", 1)?,
                tree,
            );
            // The entry point may have been renamed to be a legal Metal identifier.
            let name = pipeline.text(tree, "name", 8)?;
            if !name.is_empty() {
                kernel.name = name;
            }
            kernel.workgroup_size = pipeline.dimensions(tree, "workgroup size", 3)?;
            kernel.constant_count = Some(pipeline.u32(tree, "constant count", 5)?);
            kernel.bindings = Some(read_binding_flags(pipeline, 6, tree)?);
            read_debug_info(pipeline.table(7)?, kernel, tree)
        });
    }
    Ok(())
}

fn read_binding_flags(export: Table<'_>, field: u64, tree: &mut Tree) -> Result<Vec<Option<bool>>> {
    let mut bindings = Vec::new();
    for (index, flags) in export.structs(tree, field, 8)?.enumerate() {
        let flags = flags.u64(0)?;
        let read_only = flags.value & 1 != 0;
        tree.named(
            format!("binding {index}"),
            flags,
            if read_only { "read-only" } else { "writable" },
        );
        bindings.push(Some(read_only));
    }
    Ok(bindings)
}

fn read_debug_info(info: Option<Table<'_>>, kernel: &mut Kernel, tree: &mut Tree) -> Result<()> {
    let Some(info) = info else { return Ok(()) };
    if let Some(location) = info.table(1)? {
        let file = location.text(tree, "source file", 0)?;
        kernel.source = SourceLine::new(file, location.u32(tree, "source line", 1)?);
    }
    Ok(())
}
