//! Operations on a device's queue.

use halscope_capture::payload::{QueueExecute, QueueRead, QueueWrite};
use halscope_capture::{FileReference, ObjectType, Payload, RecordHeader};

use super::resolve::Subject;
use super::{Delivery, Interpreter, Sink};
use crate::hal::CommandBufferMode;
use crate::objects::Recording;
use crate::{Action, Code, Event, Place, Span, Submission};

impl<'a> Interpreter<'a> {
    /// Runs one queue operation from its waits to its signals.
    #[inline]
    pub(super) fn submit(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'a>,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        let Some(submission) = self.submission_of(header, payload) else {
            return Ok(());
        };
        self.device = submission.device;
        self.place.step = submission.first_step;
        self.require(submission.device, ObjectType::DEVICE);
        for timepoint in submission.waits.iter().chain(submission.signals) {
            self.require(timepoint.semaphore(), ObjectType::SEMAPHORE);
        }
        sink(Event::Submit(&submission), &self.objects)?;

        self.submission = Some(submission);
        match payload {
            Payload::QueueExecute(execute) => self.execute(execute, sink),
            Payload::QueueAlloca(alloca) => self.allocate(header.related, &alloca.allocation, sink),
            Payload::QueueDealloca(dealloca) => self.release(dealloca.buffer.buffer(), sink),
            Payload::QueueFill(fill) => self.fill(&fill.target, fill.pattern, sink),
            Payload::QueueUpdate(update) => self.update(&update.target, update.data, sink),
            Payload::QueueCopy(copy) => self.copy(&copy.source, &copy.target, sink),
            Payload::QueueRead(read) => self.read_file(read, sink),
            Payload::QueueWrite(write) => self.write_file(write, sink),
            Payload::Dispatch(dispatch) => self.dispatch(dispatch, sink),
            _ => Ok(()),
        }?;
        self.submission = None;
        self.table.clear();

        for signal in submission.signals {
            if let Some(position) =
                (self.objects).position(signal.semaphore(), ObjectType::SEMAPHORE)
            {
                let value = &mut self.objects.semaphores[position];
                *value = signal.value().max(*value);
            }
        }
        sink(Event::Complete(&submission), &self.objects)
    }

    #[inline]
    fn execute(&mut self, execute: &QueueExecute<'a>, sink: Sink<'_, 'a>) -> Delivery {
        let id = execute.command_buffer;
        if id == 0 {
            if !execute.bindings.is_empty() {
                let message = "a binding table is submitted without a command buffer".to_owned();
                self.report(Code::InvalidOperation, message);
            }
            return Ok(());
        }
        for (slot, entry) in execute.bindings.iter().enumerate() {
            let bound = match entry.buffer() {
                0 => Span::default(),
                _ => self.resolve_direct(entry, Subject::TableEntry(slot)),
            };
            self.table.push(bound);
        }
        let Some(position) = self.require(id, ObjectType::COMMAND_BUFFER) else {
            return Ok(());
        };
        let command_buffer = &mut self.objects.command_buffers[position];
        let first = *command_buffer.submitted.get_or_insert(self.place.record);
        if command_buffer.recording != Recording::Ended {
            let message = format!("command buffer {id} is submitted before its recording ends");
            let created = Place::record(command_buffer.record);
            self.report_pair(
                Code::UnfinishedCommandBuffer,
                message,
                created,
                "it is created",
            );
        } else if CommandBufferMode::from_bits_retain(command_buffer.object.mode)
            .contains(CommandBufferMode::ONE_SHOT)
            && first != self.place.record
        {
            let message = format!("command buffer {id} is one-shot, but is submitted again");
            let first = Place::record(first);
            self.report_pair(
                Code::OneShotResubmitted,
                message,
                first,
                "it is first submitted",
            );
        }
        self.validate_submission(position, execute);
        self.unroll(position, sink)
    }

    fn release(&mut self, id: u64, sink: Sink<'_, 'a>) -> Delivery {
        let mut freed = Span {
            buffer: id,
            ..Span::default()
        };
        if let Some(position) = self.require(id, ObjectType::BUFFER) {
            let buffer = &mut self.objects.buffers[position];
            if let Some(first) = buffer.release() {
                let message = format!("buffer {id} is released a second time");
                self.report_pair(Code::DoubleFree, message, first, "it is first released");
            } else {
                buffer.released = Some(self.steps);
                buffer.release_record = self.place.record;
                freed.length = buffer.size;
            }
        }
        self.step(Action::Release { buffer: freed }, sink)
    }

    fn read_file(&mut self, read: &QueueRead<'a>, sink: Sink<'_, 'a>) -> Delivery {
        let target = self.resolve(&read.target, Subject::Named("the file read's target"));
        let file = self.resolve_file(read.file, read.file_offset, target.length);
        let data = if read.data.is_empty() {
            self.check_contents(read.file);
            file.and_then(|file| {
                let start = usize::try_from(read.file_offset).ok()?;
                let rest = file.contents()?.get(start..)?;
                rest.get(..usize::try_from(target.length).ok()?)
            })
        } else {
            self.check_length(
                "the file read's data",
                read.data.len() as u64,
                target.length,
            );
            Some(read.data)
        };
        let action = Action::FileRead {
            file: read.file,
            offset: read.file_offset,
            target,
            data,
        };
        self.step(action, sink)
    }

    fn write_file(&mut self, write: &QueueWrite<'a>, sink: Sink<'_, 'a>) -> Delivery {
        let source = self.resolve(&write.source, Subject::Named("the file write's source"));
        self.resolve_file(write.file, write.file_offset, source.length);
        self.check_contents(write.file);
        let action = Action::FileWrite {
            source,
            file: write.file,
            offset: write.file_offset,
        };
        self.step(action, sink)
    }

    /// The runner opens nothing for a file of which only the ranges read were captured.
    fn check_contents(&mut self, id: u64) {
        let reference = self.objects.file(id).map(|file| file.object.reference_type);
        if reference == Some(FileReference::CAPTURED_RANGES) {
            let message =
                format!("only some reads of file {id} were captured, and not this transfer");
            self.report(Code::Unsupported, message);
        }
    }

    /// What a payload has in common with other queue operations, if it is one.
    #[inline]
    fn submission_of(
        &self,
        header: &RecordHeader,
        payload: &Payload<'a>,
    ) -> Option<Submission<'a>> {
        let (queue_affinity, waits, signals) = match payload {
            Payload::QueueExecute(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueAlloca(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueDealloca(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueFill(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueUpdate(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueCopy(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueRead(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::QueueWrite(p) => (p.queue_affinity, p.waits, p.signals),
            Payload::Dispatch(p) => (p.queue_affinity, p.waits, p.signals),
            _ => return None,
        };
        let (command_buffer, has_steps) = match payload {
            Payload::QueueExecute(QueueExecute {
                command_buffer: id, ..
            }) => {
                let found = self.objects.command_buffer(*id);
                (
                    (*id != 0).then_some(*id),
                    found.is_some_and(|found| !found.commands.is_empty()),
                )
            }
            _ => (None, true),
        };
        Some(Submission {
            record: self.place.record,
            device: header.object,
            queue_affinity,
            command_buffer,
            first_step: has_steps.then_some(self.steps),
            waits,
            signals,
        })
    }
}
