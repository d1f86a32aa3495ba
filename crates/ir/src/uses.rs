//! The lines of a kernel's operations, for each of its uses.
//!
//! The compiler merges equal kernels, so the locations inside one are those of its first use. The
//! phase `dispatch-creation` comes before that. A table made from that phase can be appended to
//! the IR, as comments that every parser passes over:
//!
//! ```text
//! // halscope.use 10:8 arith.subf=6:8 math.sqrt=7:8 arith.mulf=10:8
//! ```
//!
//! Each row has a dispatch's line and column, and then those of its operations, in order. Later
//! phases add and remove operations, so an operation is matched by its position among those of the
//! same name.

use std::collections::HashMap;
use std::fmt::Write;

use memchr::memmem;

use crate::tree::Span;
use crate::{Kernel, Location, Module, Op};

const ROW: &str = "// halscope.use ";

impl Module {
    /// The table of a module that is in the phase `dispatch-creation`.
    pub fn table_of_uses(&self) -> String {
        let mut table = String::new();
        for dispatch in (self.ops()).filter(|op| op.name() == "flow.dispatch.workgroups") {
            let Some(site) = dispatch.location() else {
                continue;
            };
            let _ = write!(table, "\n{ROW}{}:{}", site.line, site.column);
            for op in dispatch.nested().filter(|&op| computes(op)) {
                let _ = match op.nearest_location().filter(|at| at.file == site.file) {
                    Some(at) => write!(table, " {}={}:{}", op.name(), at.line, at.column),
                    None => write!(table, " {}=", op.name()),
                };
            }
        }
        table + "\n"
    }

    /// The table's rows for the dispatches at `site`. One line of a model may give several.
    pub(crate) fn uses_at(&self, site: &Location) -> impl Iterator<Item = &str> {
        let rows = self.use_rows.get_or_init(|| index_rows(&self.text));
        let spans = rows.get(&format!("{}:{}", site.line, site.column));
        spans.into_iter().flatten().map(|span| self.slice(span))
    }
}

/// The rows of the table in `text`, by the `line:column` of their dispatch.
fn index_rows(text: &str) -> HashMap<String, Vec<Span>> {
    let (mut rows, mut end) = (HashMap::<_, Vec<_>>::new(), 0);
    while let Some(distance) = memmem::find(&text.as_bytes()[end..], ROW.as_bytes()) {
        let start = end + distance;
        let row = text[start..].lines().next().unwrap_or(ROW);
        end = start + row.len();
        if let Some((site, _)) = row[ROW.len()..].split_once(' ') {
            rows.entry(site.to_owned()).or_default().push(start..end);
        }
    }
    rows
}

impl Kernel<'_> {
    /// Where one of its operations came from in its use at `site`, if the table leaves no doubt.
    pub fn location_in_use(self, op: Op<'_>, site: &Location) -> Option<Location> {
        let namesakes = self
            .function()?
            .nested()
            .filter(|it| it.name() == op.name());
        let namesakes = Vec::from_iter(namesakes.map(Op::index));
        let position = namesakes.iter().position(|&index| index == op.index())?;
        let mut places = self.module.uses_at(site).filter_map(|row| {
            let entries = row.split(' ').filter_map(|entry| entry.split_once('='));
            let places = Vec::from_iter(entries.filter(|(name, _)| *name == op.name()));
            (places.len() == namesakes.len()).then(|| places[position].1)
        });
        let first = places.next()?;
        let (line, column) = first.split_once(':')?;
        places.all(|other| other == first).then_some(Location {
            file: site.file.clone(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }
}

/// Whether it computes or indexes values. Only such an operation is ever shown with its line.
fn computes(op: Op<'_>) -> bool {
    let name = op.name();
    let is_plumbing = ["flow.", "iree_tensor_ext.", "util."].map(|it| name.starts_with(it));
    !is_plumbing.contains(&true)
        && !name.ends_with(".yield")
        && !matches!(name, "arith.constant" | "tensor.empty")
}
