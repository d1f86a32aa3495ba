//! The rows of the kernel table.

use std::borrow::Cow;
use std::collections::HashMap;

use halscope_analysis::overview::Overview;
use halscope_analysis::{Ir, Launch, Objects};
use halscope_session::SourceLine;
use serde::Serialize;

use super::MAX_ROWS;

/// All dispatches of the kernels of one name.
#[derive(Serialize)]
pub(super) struct Row<'o> {
    name: &'o str,
    dispatches: u64,
    source_line: Option<SourceLine>,
    format: Option<Cow<'o, str>>,
    registers: Option<u32>,
    shared_memory: Option<u64>,
    first_step: Option<u64>,
    /// Summed over the dispatches, apart from indirect ones.
    workgroups: f64,
}

/// The most dispatched kernels.
pub(super) struct Kernels<'o> {
    pub rows: Vec<Row<'o>>,
    /// The row of each kernel, by its index.
    row_of: Vec<Option<usize>>,
}

impl<'o> Kernels<'o> {
    pub(super) fn new(overview: &'o Overview<'_>, ir: Option<&Ir>) -> Self {
        let objects: &'o Objects<'_> = &overview.run.objects;
        let rows: Vec<_> = (overview.kernels().into_iter().take(MAX_ROWS))
            .map(|(kernel, dispatches)| {
                let compiled = kernel.compiled(objects);
                Row {
                    name: &kernel.name,
                    dispatches,
                    source_line: SourceLine::of_first_use(kernel, objects, ir),
                    format: objects.executable(kernel.executable).map(|e| e.format()),
                    registers: compiled.and_then(|compiled| compiled.registers),
                    shared_memory: compiled.and_then(|compiled| compiled.shared_memory),
                    first_step: None,
                    workgroups: 0.0,
                }
            })
            .collect();
        let by_name: HashMap<_, _> = rows.iter().map(|row| row.name).zip(0..).collect();
        let row_of = (objects.kernels().iter())
            .map(|kernel| by_name.get(&*kernel.name).copied())
            .collect();
        Self { rows, row_of }
    }

    /// Counts a dispatch. Returns its kernel's row, and whether it is that kernel's first.
    pub(super) fn add(&mut self, step: u64, launch: &Launch<'_, '_>) -> Option<(usize, bool)> {
        let index = (*self.row_of.get(launch.kernel.index)?)?;
        let row = &mut self.rows[index];
        if launch.workgroups_from.is_none() {
            row.workgroups +=
                (launch.command.workgroup_count.map(f64::from).iter()).product::<f64>();
        }
        Some((index, *row.first_step.get_or_insert(step) == step))
    }
}
