//! The resolved program: what a capture runs, with random access to its steps.
//!
//! The interpreter streams events and keeps none. Whatever must go back and forth, as planning a
//! replay does, asks the [`Program`] instead. The rules that it applies are the ones that the
//! streaming commands use: [`Kernel::name`](crate::Kernel::name), [`Traffic`](crate::Traffic),
//! [`Extent`] and [`Run::failure`].
//!
//! A small file can execute any number of steps, so nothing here is stored once for each step. A
//! [`Dispatch`] is made when it is asked for; `timeline` says from what.

mod precision;
mod resolver;
mod results;
mod timeline;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use halscope_capture::Capture;

use self::resolver::Resolver;
pub use self::results::Readback;
use self::timeline::Timeline;
use crate::check::{Checker, FileCheck};
use crate::{
    Action, Code, DataFlow, Event, Extent, Finding, Ir, Run, Selector, Source, Span, Supply,
    Tensors, last_id, walk,
};

/// The compiler starts each tensor at a multiple of this many bytes from the start of its buffer.
pub const TENSOR_ALIGNMENT: u64 = 64;

/// What a capture runs.
#[derive(Debug)]
pub struct Program<'a> {
    /// Its objects and totals, and the damage that it ends in.
    pub run: Run<'a>,
    /// How many records are run: see [`Extent`].
    pub records: u64,
    /// How many steps those records execute.
    pub steps: u64,
    /// The first error in those records, at which the runner would hang, fail or touch memory that is
    /// not its own.
    pub blocker: Option<Finding>,
    /// The waits that no earlier record meets, in operations that signal nothing. The runner gets
    /// past those unless the device blocks on each wait.
    pub unmet_waits: Vec<Finding>,
    /// Its results, in the order that the host reads them.
    pub results: Vec<Readback>,
    /// The host's reads of buffers that nothing wrote, with empty spans. A result without elements
    /// leaves no other trace.
    pub blank_reads: Vec<Readback>,
    /// The greatest id that any record mentions.
    pub last_id: u64,
    /// The buffers of which the device may read a part that no transfer has written.
    pub uninitialised: HashSet<u64>,
    /// The ids of the files that it reads.
    pub files_read: HashSet<u64>,
    /// The ids of the files that it writes.
    pub files_written: HashSet<u64>,
    ir: Option<Arc<Ir>>,
    timeline: Timeline<'a>,
    /// By step, the host copies that turned out to be inputs, because the device reads them.
    fed_back: BTreeMap<u64, Supply<'a>>,
}

/// One execution of a kernel.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its place among the dispatches.
    pub index: u64,
    /// Its place among the steps.
    pub step: u64,
    /// The record of its command.
    pub record: u64,
    /// Its kernel's [index](crate::Kernel::index).
    pub kernel: usize,
    /// The ranges that it is given.
    pub bindings: Box<[Span]>,
    /// Where the device reads the workgroup count, if the command does not give it.
    pub workgroups_from: Option<Span>,
    /// Its push constants.
    pub constants: Box<[u32]>,
}

impl<'a> Program<'a> {
    /// Checks and resolves a capture.
    pub fn of(capture: &Capture<'a>) -> Self {
        Self::with_ir(capture, None)
    }

    /// [`of`](Self::of), with the IR that was [fitted](Ir::fit) to this capture.
    pub fn with_ir(capture: &Capture<'a>, ir: Option<Arc<Ir>>) -> Self {
        let (mut checker, mut resolver) = (Checker::default(), Resolver::default());
        let run = walk(capture, |event, objects| {
            checker.event(event, objects);
            resolver.event(event, objects, ir.as_deref());
        });
        let findings = checker.finish(capture, &run, FileCheck::Skip);
        let records = Extent::of(capture, &run, &findings).records;
        // Running is the way to learn what a race does.
        let blocker = findings.errors().find(|finding| {
            finding.place.record < records
                && finding.code.stops_replay()
                && finding.code != Code::Race
        });
        let timeline = resolver.timeline.finish(records);
        let steps = timeline.step_count();
        let mut results = resolver.results.found;
        results.retain(|result| result.step < steps);
        let mut blank_reads = resolver.results.blank;
        blank_reads.retain(|read| read.step < steps);
        Self {
            run,
            records,
            steps,
            blocker: blocker.cloned(),
            unmet_waits: (findings.kept.iter())
                .filter(|finding| finding.code == Code::UnmetWait && finding.place.record < records)
                .cloned()
                .collect(),
            results,
            blank_reads,
            last_id: last_id(capture.records().map_while(Result::ok)),
            uninitialised: &resolver.uninitialised - &resolver.host_only,
            files_read: resolver.files_read,
            files_written: resolver.files_written,
            ir,
            timeline,
            fed_back: resolver.fed_back,
        }
    }

    /// How many dispatches are run.
    pub fn dispatch_count(&self) -> u64 {
        self.timeline.dispatch_count()
    }

    /// The dispatch with this index.
    pub fn dispatch(&self, index: u64) -> Option<Dispatch> {
        self.dispatch_at(self.timeline.step_of_dispatch(index)?)
    }

    /// The dispatch at this step, if it is one.
    pub fn dispatch_at(&self, step: u64) -> Option<Dispatch> {
        self.timeline.step(step)?.dispatch()
    }

    /// The dispatches, in order.
    pub fn dispatches(&self) -> impl Iterator<Item = Dispatch> {
        self.timeline.steps().filter_map(|step| step.dispatch())
    }

    /// The [index](crate::Kernel::index) of each dispatch's kernel, in order.
    pub fn dispatched_kernels(&self) -> impl Iterator<Item = usize> {
        self.timeline.steps().filter_map(|step| step.kernel())
    }

    /// The name of a dispatch's kernel.
    pub fn kernel_name(&self, dispatch: &Dispatch) -> &str {
        &self.run.objects.kernels()[dispatch.kernel].name
    }

    /// The compiler's IR, if there is any.
    pub fn ir(&self) -> Option<&Ir> {
        self.ir.as_deref()
    }

    /// The IR of a dispatch's kernel.
    pub fn kernel_ir(&self, dispatch: &Dispatch) -> Option<halscope_ir::Kernel<'_>> {
        (self.ir()?).kernel(&self.run.objects.kernels()[dispatch.kernel])
    }

    /// The tensors that a dispatch reads and writes. None if they have to be guessed: the IR does
    /// not cover the kernel, or a tensor overruns its binding.
    pub fn tensors(&self, dispatch: &Dispatch) -> Option<Tensors> {
        let kernel = &self.run.objects.kernels()[dispatch.kernel];
        (self.ir()?).tensors(kernel, &dispatch.constants, &dispatch.bindings)
    }

    /// The operations and the bytes of a dispatch. Without IR, neither is known.
    pub fn cost(&self, dispatch: &Dispatch) -> halscope_ir::Cost {
        let cost = |kernel: halscope_ir::Kernel| kernel.cost(&dispatch.constants).ok();
        self.kernel_ir(dispatch).and_then(cost).unwrap_or_default()
    }

    /// Where in the model a dispatch comes from.
    pub fn source(&self, dispatch: &Dispatch) -> Option<Source> {
        let objects = &self.run.objects;
        let kernel = &objects.kernels()[dispatch.kernel];
        Source::of_dispatch(dispatch.record, kernel, objects, self.ir())
    }

    /// Which steps wrote what each step reads. This takes a pass, and is empty without IR.
    pub fn data_flow(&self, capture: &Capture<'a>) -> DataFlow {
        (self.ir()).map_or_else(DataFlow::default, |ir| DataFlow::of(capture, ir))
    }

    /// The ranges that a step may change, by buffer and offset. For a dispatch these cover the
    /// [tensors](Self::tensors) that it writes, or else are all its bindings, less what is known to
    /// be read-only.
    pub fn writes(&self, step: u64) -> Vec<Span> {
        (self.timeline.step(step)).map_or_else(Vec::new, |step| step.writes().collect())
    }

    /// Its inputs and weights, in order. An update counts each time that it is executed.
    pub fn supplies(&self) -> impl Iterator<Item = Supply<'a>> {
        (self.timeline.steps())
            .filter_map(|step| step.supply().or(self.fed_back.get(&step.index).copied()))
    }

    /// The groups of two or more steps with no barrier between them, in order.
    pub fn unordered_groups(&self) -> impl Iterator<Item = Range<u64>> {
        self.timeline.unordered_groups()
    }

    /// Whether a step is in one of the [unordered groups](Self::unordered_groups).
    pub fn is_unordered(&self, step: u64) -> bool {
        let joins_previous = |step| self.timeline.step(step).is_some_and(|s| s.is_concurrent());
        joins_previous(step) || joins_previous(step.saturating_add(1))
    }

    /// The steps that are in no command buffer, in order.
    pub fn standalone_steps(&self) -> impl Iterator<Item = u64> {
        self.timeline.standalone_steps()
    }

    /// For each dispatch, whether `selector` chooses it.
    pub fn select(&self, capture: &Capture<'a>, selector: &Selector) -> Vec<bool> {
        let mut chosen = vec![true; self.dispatch_count() as usize];
        if !selector.is_everything() {
            walk(capture, |event, _| {
                if let Event::Step(step) = event
                    && let Action::Dispatch(launch) = step.action
                    && let Some(slot) = chosen.get_mut(launch.index as usize)
                {
                    *slot = selector.matches(step);
                }
            });
        }
        chosen
    }
}
