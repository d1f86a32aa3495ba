//! What all kinds of executable have in common.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use crate::{Error, Format, Reader, Result, Tree};

/// Compiled kernels for one target.
#[derive(Clone, Debug)]
pub struct Executable<'a> {
    /// The name of its format in JSON.
    pub format: &'static str,
    /// The name of its format for people.
    pub title: &'static str,
    /// Where it lies in the file that it was read from.
    pub range: Range<usize>,
    /// Its own name, where it has one.
    pub name: Option<String>,
    /// What it runs on: `x86_64`, `sm_80`, `gfx942`, `spirv 1.3`, `metal 3.0` or `vmvx`, say.
    /// Empty if that could not be read.
    pub target: String,
    /// Its kernels, by ordinal.
    pub kernels: Vec<Kernel<'a>>,
    /// The code inside it, as other tools take it.
    pub code: Vec<Code<'a>>,
}

/// One entry point of an [`Executable`]. What its format does not store is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel<'a> {
    /// The name by which it is looked up. Empty if none is stored.
    pub name: String,
    /// Where it came from. The line may be only that of the enclosing function.
    pub source: Option<SourceLine>,
    /// Threads in x, y and z.
    pub workgroup_size: Option<[u32; 3]>,
    /// For each buffer that it is given, whether it is read-only, where that is stored.
    pub bindings: Option<Vec<Option<bool>>>,
    /// How many 32-bit constants it is given.
    pub constant_count: Option<u32>,
    /// Registers for each thread; the vector registers on AMD GPUs.
    pub registers: Option<u32>,
    /// The scalar registers on AMD GPUs.
    pub scalar_registers: Option<u32>,
    /// Bytes of memory that a workgroup shares.
    pub shared_memory: Option<u64>,
    /// Bytes of memory for each thread's stack and spilled registers.
    pub private_memory: Option<u64>,
    /// Its own code, for telling whether it changed. Where the reader can, it takes out what
    /// depends on the kernel's neighbours, such as addresses, so this is not fit to run.
    pub code: Option<Cow<'a, [u8]>>,
}

/// A line of the program that was compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The path that the compiler was given.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

/// A whole file of code: an ELF, PTX or SPIR-V module, say.
#[derive(Clone, Debug)]
pub struct Code<'a> {
    /// The name of its only kernel, or of its executable.
    pub name: Option<String>,
    /// The extension that other tools expect.
    pub extension: &'static str,
    /// The content.
    pub bytes: &'a [u8],
}

impl<'a> Executable<'a> {
    pub(super) fn new(format: &Format, bytes: Reader<'a>) -> Self {
        Self {
            format: format.id,
            title: format.title,
            range: bytes.range(),
            name: None,
            target: String::new(),
            kernels: Vec::new(),
            code: Vec::new(),
        }
    }

    /// Adds the next kernel. It keeps its ordinal, and what `read` filled in, even if `read` fails.
    pub(super) fn read_kernel(
        &mut self,
        tree: &mut Tree,
        read: impl FnOnce(&mut Kernel<'a>, &mut Tree) -> Result<()>,
    ) {
        let mut kernel = Kernel::default();
        let name = format!("kernel {}", self.kernels.len());
        let result = tree.group(name, |tree| read(&mut kernel, tree));
        tree.recover(result);
        self.kernels.push(kernel);
    }

    /// Notes that the executable is itself a file that other tools take.
    pub(super) fn is_code(&mut self, extension: &'static str, bytes: &'a [u8]) {
        self.code.push(Code {
            name: None,
            extension,
            bytes,
        });
    }
}

impl Kernel<'_> {
    /// How many buffers it is given.
    pub fn binding_count(&self) -> Option<usize> {
        self.bindings.as_ref().map(Vec::len)
    }

    /// Whether it only reads this binding. CPU executables do not say.
    pub fn read_only(&self, binding: usize) -> Option<bool> {
        *self.bindings.as_ref()?.get(binding)?
    }
}

/// Accepts a count of bindings that is only a number in the file, with no bytes behind it.
pub(super) fn checked_binding_count(count: u64, offset: usize, tree: &mut Tree) -> Result<usize> {
    const MAX_BINDINGS: u64 = 4096;
    if count > MAX_BINDINGS {
        return Err(Error::at(
            offset,
            format!("{count} bindings are more than {MAX_BINDINGS}"),
        ));
    }
    tree.charge(offset..offset + count as usize)?;
    Ok(count as usize)
}

impl SourceLine {
    /// `None` for the placeholders that stand for an unknown location.
    pub(super) fn new(file: String, line: u32) -> Option<Self> {
        (!file.is_empty() && line > 0).then_some(Self { file, line })
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
