//! The executables of one file, and their summary, JSON and parts.

use serde_json::{Value, json};

use super::vmfb::Module;
use super::{Executable, Kernel, elf, read_executable};
use crate::{Cell, Contents, Part, Reader, Summary, Tree};

/// The executables that were found in one file.
#[derive(Debug, Default)]
pub struct Executables<'a> {
    /// The module around them, if the file is a `.vmfb`.
    pub(super) module: Option<Module>,
    pub(super) list: Vec<Executable<'a>>,
}

impl<'a> Executables<'a> {
    /// Adds the executable in `bytes`, or each slice of a fat one. Returns whether `bytes` is of
    /// a known kind.
    pub fn add(&mut self, bytes: Reader<'a>, tree: &mut Tree) -> bool {
        tree.limited(bytes.data().len(), |tree| {
            if elf::fat::detect(bytes.data()) {
                let read = elf::fat::read(bytes, &mut self.list, tree);
                tree.recover(read);
                return true;
            }
            read_executable(bytes, tree)
                .map(|executable| self.list.push(executable))
                .is_some()
        })
    }

    /// Adds an executable that is known in some other way.
    pub fn push(&mut self, executable: Executable<'a>) {
        self.list.push(executable);
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.list.len()
    }

    /// Every kernel, after the index of its executable and its ordinal.
    fn kernels(&self) -> impl Iterator<Item = (usize, usize, &Kernel<'a>)> {
        self.list
            .iter()
            .enumerate()
            .flat_map(|(index, executable)| {
                (executable.kernels.iter().enumerate())
                    .map(move |(ordinal, kernel)| (index, ordinal, kernel))
            })
    }

    /// The distinct targets, in order of appearance.
    fn targets(&self) -> Option<String> {
        let mut seen = std::collections::HashSet::new();
        let targets: Vec<_> = (self
            .list
            .iter()
            .map(|executable| executable.target.as_str()))
        .filter(|target| !target.is_empty() && seen.insert(*target))
        .collect();
        (!targets.is_empty()).then(|| targets.join(", "))
    }
}

impl<'a> IntoIterator for Executables<'a> {
    type Item = Executable<'a>;
    type IntoIter = std::vec::IntoIter<Executable<'a>>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.into_iter()
    }
}

impl Contents for Executables<'_> {
    fn summarize(&self, summary: &mut Summary) {
        if let Some(module) = &self.module {
            summary.fact("module", module.name.as_str());
            summary.fact(
                "exports",
                (!module.exports.is_empty()).then(|| module.exports.join(", ")),
            );
        }
        match &self.list[..] {
            [] => summary.note("no executable of a known kind was found"),
            [whole] if whole.range.start == 0 => {
                summary.fact("name", whole.name.as_deref());
                summary.fact("target", self.targets());
            }
            inside => {
                let rows = inside.iter().enumerate().map(|(index, executable)| {
                    [
                        index.into(),
                        executable.title.into(),
                        executable.target.as_str().into(),
                        Cell::Hex(executable.range.start as u64),
                        Cell::Size(executable.range.len() as u64),
                        executable.name.as_deref().into(),
                    ]
                });
                let columns = ["#", "format", "target", "offset", "size", "name"];
                summary.table("executables", columns, rows);
            }
        }
        let several = self.list.len() > 1;
        let rows = (self.kernels()).map(|(executable, ordinal, kernel)| {
            kernel_row(several.then_some(executable), ordinal, kernel)
        });
        summary.table("kernels", KERNEL_COLUMNS, rows);
    }

    fn json(&self) -> Value {
        let executables = self.list.iter().map(|executable| {
            json!({
                "format": executable.format,
                "offset": executable.range.start,
                "size": executable.range.len(),
                "name": executable.name,
                "target": Some(&executable.target).filter(|target| !target.is_empty()),
            })
        });
        let kernels = self
            .kernels()
            .map(|(index, ordinal, kernel)| kernel_json(index, ordinal, kernel));
        let mut json = json!({
            "target": self.targets(),
            "executables": Value::from_iter(executables),
            "kernels": Value::from_iter(kernels),
        });
        if let Some(Module { name, exports }) = &self.module {
            json["module"] = json!({ "name": name, "exports": exports });
        }
        json
    }

    fn parts(&self) -> Vec<Part<'_>> {
        let mut parts = Vec::new();
        for executable in &self.list {
            for code in &executable.code {
                let only_kernel = match &executable.kernels[..] {
                    [kernel] if !kernel.name.is_empty() => Some(&kernel.name),
                    _ => None,
                };
                let name = code
                    .name
                    .as_ref()
                    .or(only_kernel)
                    .unwrap_or(&executable.target);
                parts.push(Part::bytes(name, code.extension, code.bytes));
            }
        }
        parts
    }
}

const KERNEL_COLUMNS: [&str; 11] = [
    "executable",
    "#",
    "name",
    "source",
    "workgroup",
    "bindings",
    "constants",
    "registers",
    "scalar",
    "shared",
    "private",
];

fn kernel_row(executable: Option<usize>, ordinal: usize, kernel: &Kernel<'_>) -> [Cell; 11] {
    [
        executable.into(),
        ordinal.into(),
        kernel.name.as_str().into(),
        kernel.source.as_ref().map(ToString::to_string).into(),
        kernel
            .workgroup_size
            .map(|[x, y, z]| format!("{x}x{y}x{z}"))
            .into(),
        kernel.bindings.as_deref().map(describe_bindings).into(),
        kernel.constant_count.into(),
        kernel.registers.into(),
        kernel.scalar_registers.into(),
        kernel.shared_memory.map(Cell::Size).into(),
        kernel.private_memory.map(Cell::Size).into(),
    ]
}

/// `3 (ro ro rw)`, or just `3` when nothing is known of any.
fn describe_bindings(bindings: &[Option<bool>]) -> String {
    if bindings.iter().all(Option::is_none) {
        return bindings.len().to_string();
    }
    let access = bindings.iter().map(|read_only| match read_only {
        Some(true) => "ro",
        Some(false) => "rw",
        None => "?",
    });
    format!(
        "{} ({})",
        bindings.len(),
        access.collect::<Vec<_>>().join(" ")
    )
}

fn kernel_json(executable: usize, ordinal: usize, kernel: &Kernel<'_>) -> Value {
    let bindings = kernel.bindings.as_ref().map(|bindings| {
        Value::from_iter(
            bindings
                .iter()
                .map(|read_only| json!({ "read_only": read_only })),
        )
    });
    json!({
        "name": kernel.name,
        "executable_index": executable,
        "ordinal": ordinal,
        "source_line": kernel.source.as_ref().map(|at| json!({ "file": at.file, "line": at.line })),
        "workgroup_size": kernel.workgroup_size,
        "bindings": bindings,
        "constant_count": kernel.constant_count,
        "registers": kernel.registers,
        "scalar_registers": kernel.scalar_registers,
        "shared_memory": kernel.shared_memory,
        "private_memory": kernel.private_memory,
    })
}
