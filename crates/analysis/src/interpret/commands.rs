//! Recording commands, and executing them.

use std::mem;

use halscope_capture::payload::{BufferBarrier, BufferRef, CommandBufferObject, Dispatch};
use halscope_capture::{ObjectType, Operation, Payload, RecordHeader};

use super::resolve::Subject;
use super::{Delivery, Interpreter, Sink, SlotNeeds};
use crate::hal::DispatchFlags;
use crate::objects::{NewObject, Recording};
use crate::{Action, Code, CommandBuffer, Event, Launch, Place};

impl<'a> Interpreter<'a> {
    pub(super) fn create_command_buffer(
        &mut self,
        header: &RecordHeader,
        object: &CommandBufferObject,
    ) {
        let command_buffer = CommandBuffer {
            object: *object,
            record: self.place.record,
            commands: Vec::new(),
            recording: Recording::NotBegun,
            slot_needs: SlotNeeds::new(),
            submitted: None,
        };
        self.validate_creation(header.related, object);
        self.create_on_device(header, NewObject::CommandBuffer(command_buffer));
    }

    pub(super) fn record_command(&mut self, header: &RecordHeader, command: &Payload<'a>) {
        let (id, operation) = (header.object, header.operation);
        let Some(position) = self.require(id, ObjectType::COMMAND_BUFFER) else {
            return;
        };
        let command_buffer = &mut self.objects.command_buffers[position];
        let before = command_buffer.recording;
        let mut expected = Recording::Open;
        match operation {
            Operation::COMMAND_BUFFER_BEGIN => {
                expected = Recording::NotBegun;
                command_buffer.recording = Recording::Open;
            }
            Operation::COMMAND_BUFFER_END => command_buffer.recording = Recording::Ended,
            _ => {
                command_buffer.commands.push((self.place.record, *command));
                self.check_references(command);
                self.validate_command(position, command);
            }
        }
        if before != expected {
            let state = match before {
                Recording::NotBegun => "has not begun",
                Recording::Open => "has begun already",
                Recording::Ended => "has ended",
            };
            let message = format!("{operation} on command buffer {id}, whose recording {state}");
            self.report(Code::InvalidOperation, message);
        }
    }

    /// The runner looks objects up as a command is recorded, even if it is never submitted.
    fn check_references(&mut self, command: &Payload<'a>) {
        match command {
            Payload::Dispatch(dispatch) => {
                self.check_kernel(dispatch);
                self.check_direct(&dispatch.workgroup_count_ref, Subject::WORKGROUP_COUNT);
                for (index, binding) in dispatch.bindings.iter().enumerate() {
                    self.check_direct(binding, Subject::Binding(index));
                }
            }
            Payload::CommandFill(fill) => self.check_direct(&fill.target, Subject::FILL),
            Payload::CommandUpdate(update) => {
                self.check_update(&update.target, update.data);
                self.check_direct(&update.target, Subject::UPDATE);
            }
            Payload::CommandCopy(copy) => {
                self.check_direct(&copy.source, Subject::COPY_SOURCE);
                self.check_direct(&copy.target, Subject::COPY_TARGET);
            }
            Payload::ExecutionBarrier(barrier) => self.check_barriers(barrier.buffer_barriers),
            Payload::CommandEvent(signal) => drop(self.require(signal.event, ObjectType::EVENT)),
            Payload::WaitEvents(wait) => {
                for &event in wait.events {
                    self.require(u64::from_le_bytes(event), ObjectType::EVENT);
                }
                self.check_barriers(wait.buffer_barriers);
            }
            _ => {}
        }
    }

    fn check_direct(&mut self, reference: &BufferRef, what: Subject) {
        if reference.buffer() != 0 {
            self.resolve_direct(reference, what);
        }
    }

    fn check_update(&mut self, target: &BufferRef, data: &[u8]) {
        self.check_length("the update's data", data.len() as u64, target.length());
    }

    fn check_barriers(&mut self, barriers: &[BufferBarrier]) {
        for barrier in barriers {
            self.check_direct(&barrier.buffer, Subject::Named("the barrier's range"));
        }
    }

    /// Returns the index of the dispatch's kernel.
    fn check_kernel(&mut self, dispatch: &Dispatch<'a>) -> usize {
        let (id, ordinal) = (dispatch.executable, dispatch.function);
        self.require(id, ObjectType::EXECUTABLE);
        let index = self.objects.kernel_index(id, ordinal);
        let Some(executable) = self.objects.executable(id) else {
            return index;
        };
        let kernel = &self.objects.kernels()[index];
        let found = (dispatch.bindings.len(), dispatch.constants.len());
        let (code, message) = match (kernel.function, &executable.kernels) {
            (None, Some(listed)) => (
                Code::UndefinedObject,
                format!(
                    "kernel {ordinal} is dispatched, but executable {id} has {}",
                    listed.len()
                ),
            ),
            (Some(function), _)
                if !DispatchFlags::from_bits_retain(dispatch.flags).has_custom_arguments() =>
            {
                let (bindings, constants) = (function.binding_count, function.constant_count);
                if found == (bindings.into(), 4 * usize::from(constants)) {
                    return index;
                }
                let message = format!(
                    "`{}` takes {bindings} bindings and {constants} constants, but is dispatched \
                     with {} and {}",
                    kernel.name,
                    found.0,
                    found.1 as f64 / 4.0
                );
                (Code::KernelMismatch, message)
            }
            _ => return index,
        };
        let loaded = Place::record(executable.record);
        self.report_pair(code, message, loaded, "the executable is loaded");
        index
    }

    /// Executes the commands of the command buffer at `position`.
    pub(super) fn unroll(&mut self, position: usize, sink: Sink<'_, 'a>) -> Delivery {
        for index in 0..self.objects.command_buffers[position].commands.len() {
            let (record, command) = self.objects.command_buffers[position].commands[index];
            self.begin_step(record);
            match &command {
                Payload::Dispatch(dispatch) => self.dispatch(dispatch, sink)?,
                Payload::CommandFill(fill) => self.fill(&fill.target, fill.pattern, sink)?,
                Payload::CommandUpdate(update) => self.update(&update.target, update.data, sink)?,
                Payload::CommandCopy(copy) => self.copy(&copy.source, &copy.target, sink)?,
                Payload::ExecutionBarrier(_) | Payload::WaitEvents(_) => {
                    sink(Event::Barrier, &self.objects)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn dispatch(&mut self, command: &Dispatch<'a>, sink: Sink<'_, 'a>) -> Delivery {
        let kernel = self.check_kernel(command);
        let mut bindings = mem::take(&mut self.bindings);
        bindings.clear();
        for (index, binding) in command.bindings.iter().enumerate() {
            bindings.push(self.resolve(binding, Subject::Binding(index)));
        }
        self.bindings = bindings;
        let workgroups_from =
            if !DispatchFlags::from_bits_retain(command.flags).has_indirect_count() {
                for count in command.workgroup_count {
                    self.check_wrapped("a workgroup count", count.into());
                }
                None
            } else {
                let count = &command.workgroup_count_ref;
                let span = self.resolve(count, Subject::WORKGROUP_COUNT);
                // Without a buffer the range is empty, and has been reported.
                let length = if span.buffer == 0 {
                    count.length()
                } else {
                    span.length
                };
                self.check_workgroup_count(count.offset(), length);
                Some(span)
            };
        self.deliver_findings(sink)?;
        let launch = Launch {
            index: self.dispatches,
            kernel: &self.objects.kernels()[kernel],
            bindings: &self.bindings,
            workgroups_from,
            command,
        };
        self.deliver_step(Action::Dispatch(launch), sink)?;
        self.steps += 1;
        self.dispatches += 1;
        Ok(())
    }

    pub(super) fn fill(
        &mut self,
        target: &BufferRef,
        pattern: &'a [u8],
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        if target.length() != 0 {
            self.check_pattern(target, pattern);
        }
        let target = self.resolve(target, Subject::FILL);
        self.step(Action::Fill { target, pattern }, sink)
    }

    pub(super) fn update(
        &mut self,
        target: &BufferRef,
        data: &'a [u8],
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        self.check_update(target, data);
        let target = self.resolve(target, Subject::UPDATE);
        self.step(Action::Update { target, data }, sink)
    }

    pub(super) fn copy(
        &mut self,
        source: &BufferRef,
        target: &BufferRef,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        let is_valid = target.length() != 0 && self.check_copy(source, target);
        let source = self.resolve(source, Subject::COPY_SOURCE);
        let target = self.resolve(target, Subject::COPY_TARGET);
        // Slots can make ranges overlap that are written apart.
        if is_valid && source.overlaps(&target) {
            let message = format!("{source} is copied to {target}, which overlaps it");
            self.report(Code::InvalidOperation, message);
        }
        self.step(Action::Copy { source, target }, sink)
    }
}
