//! The kernels of a module.

use std::collections::HashMap;

use crate::{Attribute, Dialect, Location, Module, Op};

/// The exports of all executables, one for each name.
#[derive(Default)]
pub(crate) struct Kernels {
    all: Vec<KernelData>,
    by_name: HashMap<String, usize>,
}

#[derive(Debug)]
struct KernelData {
    name: String,
    export: usize,
    executable: usize,
    function: Option<usize>,
    is_ambiguous: bool,
}

impl Kernels {
    pub(crate) fn of(module: &Module) -> Self {
        let around = |op: Op, name| Some(op.ancestors().find(|op| op.name() == name)?.index());
        let functions: HashMap<_, _> = (module.ops())
            .filter(|op| matches!(op.name(), "func.func" | "util.func"))
            .filter_map(|op| {
                let variant = around(op, "hal.executable.variant")?;
                Some(((variant, op.symbol()?), op.index()))
            })
            .collect();
        let mut kernels = Self::default();
        for export in module
            .ops()
            .filter(|op| op.name() == "hal.executable.export")
        {
            let (Some(name), Some(variant), Some(executable)) = (
                export.symbol(),
                around(export, "hal.executable.variant"),
                around(export, "hal.executable"),
            ) else {
                continue;
            };
            // The variants of one executable are the same kernel for several targets.
            if let Some(&index) = kernels.by_name.get(name) {
                let first = &mut kernels.all[index];
                first.is_ambiguous |= first.executable != executable;
                continue;
            }
            kernels.by_name.insert(name.into(), kernels.all.len());
            kernels.all.push(KernelData {
                name: name.into(),
                export: export.index(),
                executable,
                function: functions.get(&(variant, name)).copied(),
                is_ambiguous: false,
            });
        }
        kernels
    }
}

/// An entry point of an executable.
#[derive(Clone, Copy, Debug)]
pub struct Kernel<'m> {
    pub(crate) module: &'m Module,
    data: &'m KernelData,
}

impl Module {
    /// Its kernels, in the order of the text.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel<'_>> {
        (self.kernels.all.iter()).map(|data| Kernel { module: self, data })
    }

    /// The kernel of that name, which is also its name in a capture.
    pub fn kernel(&self, name: &str) -> Option<Kernel<'_>> {
        let data = &self.kernels.all[*self.kernels.by_name.get(name)?];
        Some(Kernel { module: self, data })
    }
}

impl<'m> Kernel<'m> {
    /// Its name.
    pub fn name(self) -> &'m str {
        &self.data.name
    }

    /// The module that it is in.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// Its `func.func`. A kernel that comes as object code has none.
    pub fn function(self) -> Option<Op<'m>> {
        Some(self.module.op(self.data.function?))
    }

    /// The text of its function.
    pub fn text(self) -> Option<&'m str> {
        Some(self.function()?.text())
    }

    /// Where it came from. Equal kernels are merged, so this is the place of its first use.
    pub fn location(self) -> Option<Location> {
        self.located().location()
    }

    /// The `#hal.executable.target` that it is compiled for, or the first of several.
    pub fn target(self) -> Option<&'m Dialect> {
        let variant = self.module.op(self.data.export).parent()?;
        variant.attribute("target")?.as_dialect()
    }

    /// How many push constants a dispatch gives it.
    pub fn constant_count(self) -> usize {
        (self.layout("constants").and_then(Attribute::as_count)).unwrap_or(0)
    }

    /// How many bindings a dispatch gives it.
    pub fn binding_count(self) -> usize {
        (self.layout("bindings").and_then(Attribute::as_array)).map_or(0, <[_]>::len)
    }

    /// The operation that holds its location.
    pub(crate) fn located(self) -> Op<'m> {
        self.function().unwrap_or(self.module.op(self.data.export))
    }

    pub(crate) fn executable(self) -> Op<'m> {
        self.module.op(self.data.executable)
    }

    /// Whether another executable has a kernel of the same name.
    pub(crate) fn is_ambiguous(self) -> bool {
        self.data.is_ambiguous
    }

    fn layout(self, parameter: &str) -> Option<&'m Attribute> {
        let export = self.module.op(self.data.export);
        export.attribute("layout")?.get(parameter)
    }
}
