//! Executables and the description of their kernels.

use std::io;

use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::Reserved;
use crate::wire::{Decoded, Wire, exactly, layout, narrow};

/// A new executable cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExecutableCacheObject<'a> {
    /// Reserved by the format.
    pub reserved: Reserved<8>,
    /// Its name.
    pub identifier: &'a [u8],
    /// Bytes after the end, which IREE ignores. Normally empty.
    pub trailing: &'a [u8],
}

layout!(ExecutableCacheObject<'a>: len(identifier), reserved, list(identifier), rest(trailing));

/// An executable that is loaded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrepareExecutable<'a> {
    /// The queues that may be used, one bit each.
    pub queue_affinity: u64,
    /// How the cache may treat it.
    pub caching_mode: u32,
    /// Reserved by the format.
    pub reserved: Reserved<4>,
    /// The name of its format, such as `embedded-elf-x86_64`.
    pub format: &'a [u8],
    /// The executable itself.
    pub data: &'a [u8],
    /// Its specialisation constants, little-endian.
    pub constants: &'a [[u8; 4]],
    /// The table that [`functions`](Self::functions) reads, or nothing.
    pub metadata: &'a [u8],
}

layout! {
    PrepareExecutable<'a>: queue_affinity, len(data), len(constants), caching_mode, len32(format),
    len32(metadata), reserved, list(format), list(data), list(constants), list(metadata),
}

/// What the recorder knew of one kernel. Replay checks it against the executable that it loads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Function<'a> {
    /// Its name, which is empty in format 1.0.
    pub name: &'a [u8],
    /// Its behaviour flags.
    pub flags: u64,
    /// The fixed or least size of its workgroups.
    pub workgroup_size: [u32; 3],
    /// How many 32-bit push constants it takes.
    pub constant_count: u16,
    /// How many bindings it takes.
    pub binding_count: u16,
    /// Its parameters, for drivers that report them: a 16-bit offset, 16 bits of flags, a type,
    /// a size, and two reserved bytes.
    pub parameters: &'a [[u8; 8]],
}

#[derive(Default)]
pub(crate) struct FunctionTable<'a> {
    pub(crate) functions: &'a [RawFunction],
    pub(crate) parameters: &'a [[u8; 8]],
    pub(crate) names: &'a [u8],
}

layout! {
    FunctionTable<'a>: len(functions), len(parameters), len(names), zeros(8),
    list(functions), list(parameters), list(names),
}

#[derive(Default, FromBytes, IntoBytes, Immutable, KnownLayout, Unaligned)]
#[repr(C)]
pub(crate) struct RawFunction {
    flags: U64,
    workgroup_size: [U32; 3],
    constant_count: U16,
    binding_count: U16,
    parameter_count: U16,
    name_length: U16,
    padding: [u8; 4],
}

impl<'a> PrepareExecutable<'a> {
    /// The kernels, by ordinal. `None` if there is no table, or if its entries do not add up to
    /// its totals: IREE's dumper accepts either, and its runner neither.
    pub fn functions(&self) -> Option<Vec<Function<'a>>> {
        let mut table = self.function_table().ok()??;
        let functions = table.functions.iter().map(|raw| {
            Some(Function {
                name: table.names.split_off(..usize::from(raw.name_length))?,
                flags: raw.flags.get(),
                workgroup_size: raw.workgroup_size.map(U32::get),
                constant_count: raw.constant_count.get(),
                binding_count: raw.binding_count.get(),
                parameters: (table.parameters).split_off(..usize::from(raw.parameter_count))?,
            })
        });
        functions
            .collect::<Option<_>>()
            .filter(|_| table.names.is_empty() && table.parameters.is_empty())
    }

    /// Makes the [`metadata`](Self::metadata) that describes `functions`.
    ///
    /// # Errors
    ///
    /// If a name or a list of parameters is longer than 65,535.
    pub fn encode_metadata(functions: &[Function<'_>]) -> io::Result<Vec<u8>> {
        let (mut raw, mut parameters, mut names) = (Vec::new(), Vec::new(), Vec::new());
        for function in functions {
            raw.push(RawFunction {
                flags: function.flags.into(),
                workgroup_size: function.workgroup_size.map(U32::new),
                constant_count: function.constant_count.into(),
                binding_count: function.binding_count.into(),
                parameter_count: U16::new(narrow(function.parameters.len())?),
                name_length: U16::new(narrow(function.name.len())?),
                ..Default::default()
            });
            parameters.extend_from_slice(function.parameters);
            names.extend_from_slice(function.name);
        }
        let table = FunctionTable {
            functions: &raw,
            parameters: &parameters,
            names: &names,
        };
        let mut metadata = Vec::new();
        table.encode(&mut metadata)?;
        Ok(metadata)
    }

    pub(crate) fn function_table(&self) -> Decoded<Option<FunctionTable<'a>>> {
        let table = (!self.metadata.is_empty()).then(|| exactly(self.metadata));
        table.transpose()
    }
}
