//! Executables and their kernels.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::OnceLock;

use halscope_artifact::iree;
use halscope_capture::payload::{Function, PrepareExecutable};

use crate::Objects;

/// How the name of an executable format starts, and the driver for it. The `amdgpu` driver names its
/// formats after the processor, such as `gfx942`, with or without its triple.
const DRIVERS: [(&str, &str); 7] = [
    ("cuda", "cuda"),
    ("rocm", "hip"),
    ("amd", "amdgpu"),
    ("gfx", "amdgpu"),
    ("vulkan", "vulkan"),
    ("metal", "metal"),
    ("webgpu", "webgpu"),
];

/// An executable that the capture loads.
#[derive(Debug)]
pub struct Executable<'a> {
    /// Its id.
    pub id: u64,
    /// The id of the device that loads it.
    pub device: u64,
    /// The record that holds it.
    pub record: u64,
    /// Its format, its bytes and the table of its kernels.
    pub prepare: PrepareExecutable<'a>,
    /// The [indices](Kernel::index) of the kernels in that table, by ordinal, if it is readable.
    pub kernels: Option<Range<usize>>,
    pub(crate) compiled: OnceLock<Option<iree::Executable<'a>>>,
}

impl<'a> Executable<'a> {
    /// The name of its format, such as `embedded-elf-x86_64`.
    pub fn format(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.prepare.format)
    }

    /// The driver that runs it, unless it is for the CPU.
    pub fn gpu_driver(&self) -> Option<&'static str> {
        let format = self.format();
        let known = DRIVERS.iter().find(|(start, _)| format.starts_with(start));
        known.map(|&(_, driver)| driver)
    }

    /// What its own bytes say, if they are of a known kind. They are read on the first call.
    pub fn compiled(&self) -> Option<&iree::Executable<'a>> {
        let parse = || iree::Executable::parse(self.prepare.data);
        self.compiled.get_or_init(parse).as_ref()
    }
}

/// One entry point of one executable.
#[derive(Debug)]
pub struct Kernel<'a> {
    /// Its place in [`Objects::kernels`](crate::Objects::kernels).
    pub index: usize,
    /// Its name in every command: the recorded one, or else the one within its executable, as on
    /// format 1.0, or else `executable4:0`. It comes from the file.
    pub name: Cow<'a, str>,
    /// Whether that name is its own, and not made up from its place.
    pub is_named: bool,
    /// The executable's id.
    pub executable: u64,
    /// Its ordinal in the executable.
    pub ordinal: u32,
    /// What the recorder knew of it.
    pub function: Option<Function<'a>>,
}

impl<'a> Kernel<'a> {
    /// What its executable says of it: its source line, its code, which bindings are read-only.
    pub fn compiled<'o>(&self, objects: &'o Objects<'a>) -> Option<&'o iree::Kernel<'a>> {
        let kernels = &objects.executable(self.executable)?.compiled()?.kernels;
        let named = self
            .function
            .is_some_and(|function| !function.name.is_empty());
        // The runner goes by name, so a capture's ordinals need not be the executable's.
        (kernels.get(self.ordinal as usize))
            .filter(|kernel| !named || kernel.name.is_empty() || kernel.name == self.name)
            .or_else(|| kernels.iter().find(|kernel| kernel.name == self.name))
    }

    /// `loaded` is the executable with the id `executable`, if there is one.
    pub(crate) fn new(
        index: usize,
        (executable, ordinal): (u64, u32),
        function: Option<Function<'a>>,
        loaded: Option<&Executable<'a>>,
    ) -> Self {
        let name = match function.map_or(&[][..], |function| function.name) {
            [] => (loaded.and_then(Executable::compiled))
                .and_then(|compiled| compiled.kernels.get(ordinal as usize))
                .filter(|kernel| !kernel.name.is_empty())
                .map(|kernel| kernel.name.clone().into()),
            recorded => Some(String::from_utf8_lossy(recorded)),
        };
        Self {
            index,
            is_named: name.is_some(),
            name: name.unwrap_or_else(|| format!("executable{executable}:{ordinal}").into()),
            executable,
            ordinal,
            function,
        }
    }
}
