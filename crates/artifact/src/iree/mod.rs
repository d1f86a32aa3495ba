//! IREE's executables, the code inside them, and the `.vmfb` modules that hold them.
//!
//! Every kind is read into an [`Executable`]: a target and its [`Kernel`]s by ordinal.

mod container;
mod elf;
mod flatbuffer;
mod kernel;
mod metal;
mod offload_bundle;
mod ptx;
mod report;
mod spirv;
mod vmfb;

pub use kernel::{Code, Executable, Kernel, SourceLine};
pub use report::Executables;
pub use vmfb::{exported_functions, module_name_range};

use crate::{Format, Parsed, Reader, Result, Tree};

/// The file formats of this family, in the order in which they are tried.
pub(crate) static FORMATS: &[Format] = &[
    Format {
        id: "vmfb",
        title: "IREE module",
        detect: vmfb::detect,
        parse,
    },
    Format {
        id: "hsaco",
        title: "AMD GPU code object",
        detect: elf::is_hsaco,
        parse,
    },
    Format {
        id: "cubin",
        title: "CUDA binary",
        detect: elf::is_cubin,
        parse,
    },
    Format {
        id: "elf",
        title: "ELF",
        detect: elf::detect,
        parse,
    },
    Format {
        id: "fatelf",
        title: "fat ELF",
        detect: elf::fat::detect,
        parse,
    },
    Format {
        id: "iree-cuda",
        title: "IREE CUDA executable",
        detect: container::is_cuda,
        parse,
    },
    Format {
        id: "iree-hip",
        title: "IREE HIP executable",
        detect: container::is_hip,
        parse,
    },
    Format {
        id: "iree-amdgpu",
        title: "IREE AMDGPU executable",
        detect: container::is_amdgpu,
        parse,
    },
    Format {
        id: "iree-vulkan",
        title: "IREE Vulkan executable",
        detect: container::is_vulkan,
        parse,
    },
    Format {
        id: "iree-metal",
        title: "IREE Metal executable",
        detect: container::is_metal,
        parse,
    },
    Format {
        id: "offload-bundle",
        title: "Clang offload bundle",
        detect: offload_bundle::detect,
        parse,
    },
    Format {
        id: "spirv",
        title: "SPIR-V module",
        detect: spirv::detect,
        parse,
    },
    Format {
        id: "ptx",
        title: "PTX assembly",
        detect: ptx::detect,
        parse,
    },
    Format {
        id: "metal",
        title: "Metal source",
        detect: metal::detect,
        parse,
    },
];

fn parse<'a>(file: Reader<'a>, tree: &mut Tree) -> Parsed<'a> {
    let mut found = Executables::default();
    tree.limited(file.data().len(), |tree| {
        if vmfb::detect(file.data()) {
            let read = vmfb::read(file, &mut found, tree);
            tree.recover(read);
        } else {
            found.add(file, tree);
        }
    });
    Ok(Box::new(found))
}

/// Fills in an executable from its bytes. What it set before an error stays.
type Read = for<'a> fn(Reader<'a>, &mut Executable<'a>, &mut Tree) -> Result<()>;

/// Reads one executable or piece of code of any kind, if `bytes` is one.
fn read_executable<'a>(bytes: Reader<'a>, tree: &mut Tree) -> Option<Executable<'a>> {
    let format = FORMATS
        .iter()
        .find(|format| (format.detect)(bytes.data()))?;
    let read: Read = match format.id {
        "vmfb" => vmfb::read_vmvx,
        "elf" | "hsaco" | "cubin" => elf::read,
        // Its slices are executables of their own.
        "fatelf" => return None,
        "offload-bundle" => offload_bundle::read,
        "spirv" => spirv::read,
        "ptx" => ptx::read,
        "metal" => metal::read,
        _ => container::read,
    };
    let mut executable = Executable::new(format, bytes);
    let result = tree
        .charge(bytes.range())
        .and_then(|()| read(bytes, &mut executable, tree));
    tree.recover(result);
    Some(executable)
}

impl<'a> Executable<'a> {
    /// Reads the bytes of an executable as IREE's runtime is given them, or returns `None` if
    /// they are of no known kind. A damaged one has the kernels that could be read. A fat ELF
    /// reads as its first slice, since all its slices have the same kernels.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut found = Executables::default();
        found.add(Reader::new(bytes), &mut Tree::default());
        found.into_iter().next()
    }
}
