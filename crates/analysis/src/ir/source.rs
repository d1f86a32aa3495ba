//! Where in the model a dispatch comes from.

use halscope_ir::{Location, Op};

use crate::{Ir, Kernel, Objects};

/// A place in the model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// The path that the compiler was given.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, or 0 if it is unknown.
    pub column: u32,
    /// The name of the node on that line, if the model was imported.
    pub node: Option<String>,
    /// Whether it is the dispatch's own site. The compiler merges equal kernels, so otherwise it is
    /// only the first of the places that the dispatch may come from.
    pub is_certain: bool,
    /// Whether the IR gives it, and not the executable.
    pub is_from_ir: bool,
}

impl Source {
    /// The place of the dispatch whose command is `record`.
    pub fn of_dispatch<'a>(
        record: u64,
        kernel: &Kernel<'a>,
        objects: &Objects<'a>,
        ir: Option<&Ir>,
    ) -> Option<Self> {
        let own = ir.and_then(|ir| {
            let part = ir.part_of(kernel)?;
            let certain = part.sites.of_record(record);
            let site = &part.host.sites[certain.or_else(|| part.sites.possible_for(record))?];
            Some(Self::in_ir(ir, site.location.as_ref()?, certain.is_some()))
        });
        own.or_else(|| Self::of_kernel(kernel, objects, ir))
    }

    /// The place of a kernel's first use, or of its only one in an isolated dispatch.
    pub fn of_kernel<'a>(
        kernel: &Kernel<'a>,
        objects: &Objects<'a>,
        ir: Option<&Ir>,
    ) -> Option<Self> {
        if let Some(ir) = ir
            && let Some(location) = ir.kernel(kernel).and_then(|k| k.location())
        {
            return Some(Self::in_ir(ir, &location, ir.module().is_at_site()));
        }
        let source = kernel.compiled(objects)?.source.as_ref()?;
        Some(Self {
            file: source.file.clone(),
            line: source.line,
            column: 0,
            node: None,
            is_certain: false,
            is_from_ir: false,
        })
    }

    /// The place of an operation inside `kernel`, given that `self` is the place of the dispatch.
    ///
    /// The operations of a merged kernel keep the locations of its first use. Unless the IR has a
    /// table of the uses, an operation is taken to be as many lines from this dispatch as it is from
    /// that first use.
    pub fn of_operation(&self, ir: &Ir, kernel: halscope_ir::Kernel<'_>, op: Op<'_>) -> Self {
        let (Some(own), Some(first_use)) = (op.nearest_location(), kernel.location()) else {
            return self.clone();
        };
        if !self.is_certain {
            return Self::in_ir(ir, &own, false);
        }
        let site = Location {
            file: self.file.clone(),
            line: self.line,
            column: self.column,
        };
        if let Some(listed) = kernel.location_in_use(op, &site) {
            return Self::in_ir(ir, &listed, true);
        }
        if own == first_use {
            return self.clone();
        }
        if site == first_use {
            // The kernel of an isolated dispatch has been given the location of its site.
            return Self::in_ir(ir, &own, !ir.module().is_at_site());
        }
        let moved = (own.line.checked_add(site.line))
            .and_then(|sum| sum.checked_sub(first_use.line))
            .filter(|&line| line > 0 && own.file == first_use.file && own.file == site.file);
        let line = moved.unwrap_or(own.line);
        Self::in_ir(ir, &Location { line, ..own }, false)
    }

    fn in_ir(ir: &Ir, location: &Location, is_certain: bool) -> Self {
        let node = ir.nodes.by_line.get(&location.line);
        Self {
            file: location.file.to_string(),
            line: location.line,
            column: location.column,
            node: node.filter(|_| *location.file == *ir.nodes.file).cloned(),
            is_certain,
            is_from_ir: true,
        }
    }
}
