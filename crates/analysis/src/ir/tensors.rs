//! The tensors of one dispatch.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use halscope_ir::{Access, AccessKind, Rows};
use halscope_tensor::View;

use super::ModuleIr;
use crate::{Action, Ir, Kernel, Launch, Span, Step};

/// The most separate ranges of one tensor that are followed one by one.
const MAX_SPANS: usize = 1 << 18;

/// How many sets of push constants are remembered. A loop over dynamic shapes never repeats one.
const MAX_CACHED: usize = 1 << 16;

/// What a dispatch reads and writes, in the order of [`Kernel::accesses`](halscope_ir::Kernel).
#[derive(Clone, Debug, Default)]
pub struct Tensors {
    /// Its operands.
    pub reads: Vec<Tensor>,
    /// Its results. One that is updated in place is among the reads too.
    pub writes: Vec<Tensor>,
}

/// A tensor in a buffer.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// The binding through which the kernel reaches it.
    pub binding: usize,
    /// The buffer's id.
    pub buffer: u64,
    /// Its type, and where its elements are from the start of the buffer.
    pub view: View,
    /// See [`Access::is_partial`].
    pub is_partial: bool,
    /// See [`Access::rows`]. The tensor of its indices is among the reads, at the same index.
    pub rows: Option<Rows>,
    /// See [`Access::op`].
    pub op: usize,
}

impl Tensor {
    /// The range from its first element to its last.
    pub fn hull(&self) -> Span {
        let hull = self.view.hull();
        Span::between(self.buffer, hull.start, hull.end)
    }

    /// Ranges that cover its elements.
    pub(crate) fn spans(&self) -> impl Iterator<Item = Span> {
        let ranges = match self.view.is_dense() || !self.has_exact_spans() {
            true => vec![self.view.hull()],
            false => self.view.ranges().collect(),
        };
        (ranges.into_iter()).map(|range| Span::between(self.buffer, range.start, range.end))
    }

    /// Whether its [spans](Self::spans) hold nothing but its elements.
    pub(crate) fn has_exact_spans(&self) -> bool {
        self.view.is_dense() || self.view.range_count() <= MAX_SPANS as u64
    }

    /// Whether the kernel touches every element.
    pub(crate) fn is_all_touched(&self) -> bool {
        !self.is_partial && self.rows.is_none()
    }
}

/// A tensor that ends beyond its binding.
pub(crate) struct Overrun {
    pub(super) access: Access,
    binding: Span,
}

/// The rest of a sentence that starts with the kernel's name.
impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Access { binding, view, .. } = &self.access;
        let verb = match self.access.kind {
            AccessKind::Read => "reads",
            AccessKind::Write => "writes",
        };
        write!(
            f,
            "{verb} {} at bytes {:?} of binding {binding}, but only {} bytes are bound there ({})",
            view.ty(),
            view.hull(),
            self.binding.length,
            self.binding,
        )
    }
}

fn overruns(access: &Access, binding: &Span) -> bool {
    let hull = access.view.hull();
    !hull.is_empty() && hull.end > binding.length
}

/// The accesses of one kernel by its push constants. None where the IR does not give them.
type ByConstants = HashMap<Box<[u32]>, Option<Arc<[Access]>>>;

/// Working out accesses takes a walk over the kernel, which millions of dispatches may share.
#[derive(Debug, Default)]
pub(super) struct AccessCache(Mutex<Cached>);

#[derive(Debug, Default)]
struct Cached {
    by_kernel: HashMap<String, ByConstants>,
    /// The sets of push constants, of all kernels together.
    count: usize,
}

impl Ir {
    /// The tensors of a step, if it is a dispatch and they need not be guessed.
    pub fn tensors_of(&self, step: &Step<'_, '_>) -> Option<Tensors> {
        let Action::Dispatch(launch) = step.action else {
            return None;
        };
        let constants: Vec<u32> = launch.constants().collect();
        self.tensors(launch.kernel, &constants, launch.bindings)
    }

    pub(crate) fn tensors(
        &self,
        kernel: &Kernel<'_>,
        constants: &[u32],
        bindings: &[Span],
    ) -> Option<Tensors> {
        let mut tensors = Tensors::default();
        for access in (self.part_of(kernel)?.accesses(&kernel.name, constants)?).iter() {
            let binding = (bindings.get(access.binding)).filter(|span| !overruns(access, span))?;
            let list = match access.kind {
                AccessKind::Read => &mut tensors.reads,
                AccessKind::Write => &mut tensors.writes,
            };
            list.push(Tensor {
                binding: access.binding,
                buffer: binding.buffer,
                view: access.view.shifted(binding.offset).ok()?,
                is_partial: access.is_partial,
                rows: access.rows.clone(),
                op: access.op,
            });
        }
        Some(tensors)
    }

    /// The first tensor of a dispatch that ends beyond its binding.
    pub(crate) fn overrun(&self, launch: &Launch<'_, '_>) -> Option<Overrun> {
        self.part_of(launch.kernel)?.overrun(launch)
    }
}

impl ModuleIr {
    pub(super) fn overrun(&self, launch: &Launch<'_, '_>) -> Option<Overrun> {
        let constants: Vec<u32> = launch.constants().collect();
        let accesses = self.accesses(&launch.kernel.name, &constants)?;
        accesses.iter().find_map(|access| {
            // A binding without a buffer has a finding of its own.
            let binding = (launch.bindings.get(access.binding)).filter(|span| span.buffer != 0)?;
            overruns(access, binding).then(|| Overrun {
                access: access.clone(),
                binding: *binding,
            })
        })
    }

    pub(super) fn accesses(&self, kernel: &str, constants: &[u32]) -> Option<Arc<[Access]>> {
        let mut cached = (self.accesses.0.lock()).unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cached
            .by_kernel
            .get(kernel)
            .and_then(|known| known.get(constants))
        {
            return known.clone();
        }
        let found = self.module.kernel(kernel)?.accesses(constants);
        let found = found.ok().map(Arc::from);
        if cached.count == MAX_CACHED {
            *cached = Cached::default();
        }
        cached.count += 1;
        (cached.by_kernel.entry(kernel.to_owned()).or_default())
            .insert(constants.into(), found.clone());
        found
    }
}
