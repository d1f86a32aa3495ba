//! What one reading of a capture says about running it.

mod reads;
pub(crate) mod spans;

use std::collections::HashSet;

use halscope_analysis::check::{Checker, FileCheck};
use halscope_analysis::{Action, Code, Event, Launch, Objects, Run, Selector, Span, Step, walk};
use halscope_capture::Capture;
use halscope_rewrite::Unordered;

pub use self::reads::Read;
use self::reads::Reads;
use self::spans::SpanSet;
use crate::tensors::{ALIGNMENT, Hint};
use crate::{Error, Result};

/// The memory type bits that say whether the device can fill a buffer.
const DEVICE_VISIBLE: u32 = 1 << 4;
const HOST_LOCAL: u32 = 1 << 6;
/// The least number of steps between two checkpoints.
const CHECKPOINT_SPACING: u64 = 256;

/// The outline of a capture that can be run.
#[derive(Debug)]
pub struct Program<'a> {
    /// Its objects and totals, and the damage that it ends in.
    pub run: Run<'a>,
    /// The steps that are run. A torn capture stops before a wait whose signal was lost.
    pub steps: u64,
    /// Its dispatches.
    pub dispatches: Vec<Dispatch>,
    /// Its results.
    pub reads: Vec<Read>,
    pub(crate) records: u64,
    pub(crate) last_id: u64,
    /// Each kernel's name and what it hints at, by index.
    kernels: Vec<(String, Hint)>,
    /// By step, the ranges that it may change.
    pub(crate) writes: Vec<Box<[Span]>>,
    pub(crate) inputs: Vec<Input<'a>>,
    pub(crate) unordered: Unordered,
    /// Buffers of which the device may read a part that no transfer has written.
    pub(crate) uninitialised: HashSet<u64>,
    pub(crate) files_written: HashSet<u64>,
    /// Steps outside command buffers, far apart, at which the runner can report progress.
    pub(crate) checkpoints: Vec<u64>,
}

/// One execution of a kernel.
#[derive(Clone, Debug)]
pub struct Dispatch {
    /// Its place among the dispatches.
    pub index: u64,
    /// Its place among the steps.
    pub step: u64,
    /// Its kernel's [index](halscope_analysis::Kernel::index).
    pub kernel: usize,
    /// The ranges that it is given.
    pub bindings: Box<[Span]>,
    pub(crate) workgroups_from: Option<Span>,
    pub(crate) constants: Box<[u32]>,
}

/// Data that enters the program.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Input<'a> {
    pub(crate) step: u64,
    pub(crate) length: u64,
    /// The file and offset that it is read from, unless the host writes it.
    pub(crate) file: Option<(u64, u64)>,
    /// The bytes, if the capture has them.
    pub(crate) data: Option<&'a [u8]>,
}

impl<'a> Program<'a> {
    /// Checks and outlines a capture.
    pub(crate) fn of(capture: &Capture<'a>) -> Result<Self> {
        let (mut checker, mut outline) = (Checker::default(), Outline::default());
        let run = walk(capture, |event, objects| {
            checker.event(event, objects);
            match event {
                Event::Step(step) => outline.step(step, objects),
                Event::Submit(_) | Event::Barrier | Event::Complete(_) => outline.barrier(),
                _ => {}
            }
        });
        let findings = checker.finish(capture, &run, FileCheck::Skip);
        let stops_short = run.damage.is_some() || capture.declared_length().is_none();
        let records = (findings.errors())
            .find(|finding| stops_short && finding.code == Code::NeverSignalled)
            .map_or(run.records, |wait| wait.place.record);
        // Running is the way to learn what a race does.
        let unfit = findings.errors().find(|finding| {
            finding.place.record < records && !matches!(finding.code, Code::Damaged | Code::Race)
        });
        if let Some(finding) = unfit {
            return Err(Error::Unfit(Box::new(finding.clone())));
        }

        let steps = outline.issuers.partition_point(|&record| record < records) as u64;
        outline.dispatches.retain(|dispatch| dispatch.step < steps);
        outline.reads.found.retain(|read| read.step < steps);
        let headers = (capture.records().map_while(Result::ok)).map(|record| record.header());
        let last_id = headers.map(|h| h.object.max(h.related)).max().unwrap_or(0);
        let kernels = run.objects.kernels().iter().map(|kernel| {
            let unnamed = kernel.function.is_none_or(|f| f.name.is_empty());
            let name = match kernel.compiled(&run.objects) {
                Some(compiled) if unnamed && !compiled.name.is_empty() => compiled.name.to_string(),
                _ => kernel.name.to_string(),
            };
            let hint = Hint::of(&name);
            (name, hint)
        });
        Ok(Self {
            kernels: kernels.collect(),
            run,
            steps,
            dispatches: outline.dispatches,
            reads: outline.reads.found,
            records,
            last_id,
            writes: outline.writes,
            inputs: outline.inputs,
            unordered: outline.unordered,
            uninitialised: &outline.uninitialised - &outline.host_only,
            files_written: outline.files_written,
            checkpoints: outline.checkpoints,
        })
    }

    /// The name of a dispatch's kernel. For format 1.0 it is taken from the executable.
    pub fn kernel_name(&self, dispatch: &Dispatch) -> &str {
        &self.kernels[dispatch.kernel].0
    }

    pub(crate) fn hint(&self, kernel: usize) -> &Hint {
        &self.kernels[kernel].1
    }

    /// The dispatch at this step, if it is one.
    pub fn dispatch_at(&self, step: u64) -> Option<&Dispatch> {
        let found = self.dispatches.binary_search_by_key(&step, |d| d.step);
        Some(&self.dispatches[found.ok()?])
    }

    /// For each dispatch, whether `selector` chooses it.
    pub fn select(&self, capture: &Capture<'a>, selector: &Selector) -> Vec<bool> {
        let mut chosen = vec![true; self.dispatches.len()];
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

#[derive(Default)]
struct Outline<'a> {
    dispatches: Vec<Dispatch>,
    writes: Vec<Box<[Span]>>,
    /// By step, the record at which the runner executes it.
    issuers: Vec<u64>,
    reads: Reads,
    inputs: Vec<Input<'a>>,
    unordered: Unordered,
    group_start: u64,
    host_only: HashSet<u64>,
    /// Weights: what transfers have put in constant buffers.
    constant: SpanSet,
    /// What transfers have written.
    initialised: SpanSet,
    uninitialised: HashSet<u64>,
    files_written: HashSet<u64>,
    checkpoints: Vec<u64>,
}

impl<'a> Outline<'a> {
    fn barrier(&mut self) {
        let next = self.writes.len() as u64;
        self.unordered.push(self.group_start..next);
        self.group_start = next;
    }

    fn step(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) {
        let mut writes = Box::default();
        match step.action {
            Action::Allocate { buffer, request }
                if request.memory_type & (HOST_LOCAL | DEVICE_VISIBLE) == HOST_LOCAL =>
            {
                self.host_only.insert(buffer.buffer);
            }
            Action::Dispatch(launch) => writes = self.dispatch(step.index, &launch, objects),
            Action::Copy { source, .. } => self.consume(source),
            Action::FileWrite { file, .. } => _ = self.files_written.insert(file),
            _ => {}
        }
        if let Some(target) = step.action.target() {
            self.transfer(step, target, objects);
            writes = Box::new([target]);
        }
        match step.action {
            // What a driver has rounded the source up by is no part of a result.
            Action::Copy { source, target } => {
                let size = objects.buffer(source.buffer).map_or(u64::MAX, |b| b.size);
                let length = target.length.min(size);
                self.reads.step(step, &[Span { length, ..target }]);
            }
            _ => self.reads.step(step, &writes),
        }
        self.writes.push(writes);
        (self.issuers).push(step.submission.map_or(step.record, |s| s.record));

        if step.submission.is_none_or(|s| s.command_buffer.is_none()) {
            self.group_start = step.index + 1;
            if step.index >= self.checkpoints.last().unwrap_or(&0) + CHECKPOINT_SPACING {
                self.checkpoints.push(step.index);
            }
        }
    }

    fn transfer(&mut self, step: &Step<'_, 'a>, target: Span, objects: &Objects<'a>) {
        self.initialised.insert(target);
        let is_constant = objects.buffer(target.buffer).is_some_and(|b| b.constant);
        // A fill may be what an initialiser's kernel starts from, and so may a copy.
        let (file, data) = match step.action {
            Action::HostWrite { data, .. } => (None, Some(data)),
            Action::FileRead {
                file, offset, data, ..
            } => (Some((file, offset)), data),
            _ => return,
        };
        if is_constant {
            let padded = target.end().checked_next_multiple_of(ALIGNMENT as u64);
            let length = padded.map_or(target.length, |end| end - target.offset);
            self.constant.insert(Span { length, ..target });
        }
        if file.is_some() || !(is_constant || self.reads.is_host_copy(step)) {
            self.inputs.push(Input {
                step: step.index,
                length: target.length,
                file,
                data,
            });
        }
    }

    /// Returns what the dispatch may write: all its bindings, less what is known to be read-only.
    fn dispatch(
        &mut self,
        step: u64,
        launch: &Launch<'_, 'a>,
        objects: &Objects<'a>,
    ) -> Box<[Span]> {
        let compiled = launch.kernel.compiled(objects);
        let mut writable = SpanSet::default();
        for (index, &binding) in launch.bindings.iter().enumerate() {
            self.consume(binding);
            if compiled.and_then(|kernel| kernel.read_only(index)) != Some(true) {
                for part in self.constant.gaps(binding) {
                    writable.insert(part);
                }
            }
        }
        self.dispatches.push(Dispatch {
            index: launch.index,
            step,
            kernel: launch.kernel.index,
            bindings: launch.bindings.into(),
            workgroups_from: launch.workgroups_from,
            constants: launch.constants().collect(),
        });
        writable.iter().collect()
    }

    fn consume(&mut self, span: Span) {
        if !self.initialised.gaps(span).is_empty() {
            self.uninitialised.insert(span.buffer);
        }
    }
}
