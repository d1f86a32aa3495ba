//! Following the steps once, to learn what each may write and what the program takes and gives.

use std::collections::{BTreeMap, HashSet};

use super::TENSOR_ALIGNMENT;
use super::results::Results;
use super::timeline::TimelineBuilder;
use crate::hal::MemoryType;
use crate::{
    Action, Crossing, Event, Ir, Launch, Objects, Span, SpanSet, Step, Supply, Tensors, Traffic,
    join_spans,
};

/// The most ranges that a write to one binding is split into, by weights or by a tensor's strides.
/// Further gaps count as written, so that the cost of a dispatch does not grow with their number.
const MAX_PARTS_OF_BINDING: usize = 1024;

#[derive(Default)]
pub(super) struct Resolver<'a> {
    pub(super) timeline: TimelineBuilder<'a>,
    pub(super) results: Results,
    pub(super) fed_back: BTreeMap<u64, Supply<'a>>,
    pub(super) uninitialised: HashSet<u64>,
    /// The buffers that the device cannot reach.
    pub(super) host_only: HashSet<u64>,
    pub(super) files_read: HashSet<u64>,
    pub(super) files_written: HashSet<u64>,
    traffic: Traffic<'a>,
    /// What the host and files have put in constant buffers.
    weights: SpanSet,
    /// What transfers have written.
    initialised: SpanSet,
    /// What the present step may write.
    writes: Vec<Span>,
}

impl<'a> Resolver<'a> {
    pub(super) fn event(&mut self, event: Event<'_, 'a>, objects: &Objects<'a>, ir: Option<&Ir>) {
        match event {
            Event::Step(step) => self.step(step, objects, ir),
            Event::Barrier => self.timeline.barrier(),
            _ => {}
        }
    }

    fn step(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>, ir: Option<&Ir>) {
        self.writes.clear();
        match step.action {
            Action::Allocate { buffer, request } => {
                let memory = MemoryType::from_bits_retain(request.memory_type);
                if memory.is_host_local() && !memory.contains(MemoryType::DEVICE_VISIBLE) {
                    self.host_only.insert(buffer.buffer);
                }
            }
            Action::Dispatch(launch) => {
                launch
                    .bindings
                    .iter()
                    .for_each(|&span| self.note_read(span));
                match ir.and_then(|ir| ir.tensors_of(step)) {
                    Some(tensors) => self.write_tensors(&tensors),
                    None => self.write_bindings(&launch, objects),
                }
                join_spans(&mut self.writes, 0);
            }
            Action::Copy { source, .. } => self.note_read(source),
            Action::FileWrite { file, .. } => _ = self.files_written.insert(file),
            // Only the host and files bring weights. What a fill, an update or a copy puts in a
            // constant buffer may yet be overwritten by an initialiser's kernel.
            Action::HostWrite { target, .. } => self.note_weights(target, objects),
            Action::FileRead { file, target, .. } => {
                self.files_read.insert(file);
                self.note_weights(target, objects);
            }
            _ => {}
        }
        if let Some(target) = step.action.target() {
            self.initialised.insert(target);
            self.writes.push(target);
        }

        let mut supply = None;
        let crossing = self.traffic.step(step, objects);
        match crossing {
            Some(Crossing::Supply(own)) => supply = Some(own),
            Some(Crossing::FedBack(earlier)) => _ = self.fed_back.insert(earlier.step, earlier),
            _ => {}
        }
        match crossing {
            Some(Crossing::HostCopy { target, .. }) => self.results.host_copy(target),
            _ => self.results.step(step, &self.writes, objects),
        }
        self.timeline.push(step, supply, &self.writes);
    }

    fn write_tensors(&mut self, tensors: &Tensors) {
        for tensor in &tensors.writes {
            let parts = tensor.view.merged_ranges(MAX_PARTS_OF_BINDING).into_iter();
            (self.writes)
                .extend(parts.map(|part| Span::between(tensor.buffer, part.start, part.end)));
        }
    }

    /// Without IR a dispatch may write all its bindings, less what is known to be read-only.
    fn write_bindings(&mut self, launch: &Launch<'_, 'a>, objects: &Objects<'a>) {
        let compiled = launch.kernel.compiled(objects);
        for (index, &binding) in launch.bindings.iter().enumerate() {
            if compiled.and_then(|kernel| kernel.read_only(index)) == Some(true) {
                continue;
            }
            let mut parts = self.weights.gaps(binding);
            (self.writes).extend(parts.by_ref().take(MAX_PARTS_OF_BINDING));
            let rest = |part: Span| Span::between(part.buffer, part.offset, binding.end());
            self.writes.extend(parts.next().map(rest));
        }
    }

    fn note_weights(&mut self, target: Span, objects: &Objects<'a>) {
        if objects.buffer(target.buffer).is_some_and(|b| b.constant) {
            let padded = target.end().checked_next_multiple_of(TENSOR_ALIGNMENT);
            let length = padded.map_or(target.length, |end| end - target.offset);
            self.weights.insert(Span { length, ..target });
        }
    }

    fn note_read(&mut self, span: Span) {
        if !self.initialised.contains(span) {
            self.uninitialised.insert(span.buffer);
        }
    }
}
