//! The objects and operations that a rewrite adds.
//!
//! The runner waits for a queue operation's signals before it reads the next record. Every
//! operation inserted here has a signal, so they run one after another and need no waits.

use std::io::{self, Write};

use halscope_analysis::Span;
use halscope_capture::payload::{
    Allocation, BufferRange, BufferRangeData, CommandBufferObject, Dispatch, ExecutionBarrier,
    FileObject, MemoryBarrier, QueueCopy, QueueExecute, QueueFill, QueueUpdate, QueueWrite, Scope,
    SemaphoreObject, Timepoint,
};
use halscope_capture::{FileReference, ObjectType, Operation, Payload, RecordHeader, RecordType};

use super::command::direct;
use super::{Command, Emitter, hal};

impl<W: Write> Emitter<W> {
    /// Sets the queues for all that is inserted on `device` from now on. A device may stand for
    /// several GPUs, while a kernel or a buffer is on only one of them.
    pub(crate) fn use_queues(&mut self, device: u64, affinity: u64) {
        self.affinities.insert(device, affinity);
    }

    fn affinity(&self, device: u64) -> u64 {
        *self.affinities.get(&device).unwrap_or(&hal::ANY_QUEUE)
    }

    pub(crate) fn new_id(&mut self) -> u64 {
        self.last_id = self.last_id.saturating_add(1);
        self.last_id
    }

    /// Declares a device, which takes the runner's next `--device`.
    pub(crate) fn device(&mut self, id: u64) -> io::Result<()> {
        self.object(0, ObjectType::DEVICE, id)
    }

    fn object(&mut self, device: u64, object_type: ObjectType, object: u64) -> io::Result<()> {
        let header = RecordHeader {
            kind: RecordType::OBJECT,
            device,
            object_type,
            object,
            ..Default::default()
        };
        self.writer.write(&header, &Payload::None)
    }

    /// Records a call on `object`, which may create `related`.
    pub(crate) fn call(
        &mut self,
        device: u64,
        (object_type, object): (ObjectType, u64),
        related: u64,
        operation: Operation,
        payload: Payload<'_>,
    ) -> io::Result<()> {
        let header = RecordHeader {
            kind: RecordType::OPERATION,
            device,
            object_type,
            object,
            related,
            operation,
            ..Default::default()
        };
        self.writer.write(&header, &payload)
    }

    /// Records a call on a device that creates an object, and returns its id.
    pub(crate) fn create(
        &mut self,
        device: u64,
        operation: Operation,
        payload: Payload<'_>,
    ) -> io::Result<u64> {
        let id = self.new_id();
        self.call(device, (ObjectType::DEVICE, device), id, operation, payload)?;
        Ok(id)
    }

    /// Puts what `body` emits in a named scope.
    pub(crate) fn scope(
        &mut self,
        name: &str,
        body: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.mark_scope(Operation::SCOPE_BEGIN, name.as_bytes())?;
        body(self)?;
        self.end_scope(name.as_bytes())
    }

    /// Ends the innermost scope, which has this name.
    pub(crate) fn end_scope(&mut self, name: &[u8]) -> io::Result<()> {
        self.mark_scope(Operation::SCOPE_END, name)
    }

    fn mark_scope(&mut self, operation: Operation, name: &[u8]) -> io::Result<()> {
        let scope = Payload::Scope(Scope { name });
        self.call(0, (ObjectType::NONE, 0), 0, operation, scope)
    }

    /// A timepoint for the next operation on `device` to signal.
    pub(crate) fn signal(&mut self, device: u64) -> io::Result<[Timepoint; 1]> {
        let next = match self.timelines.get(&device) {
            Some(last) => Timepoint::new(last.semaphore(), last.value() + 1),
            None => {
                let semaphore = Payload::SemaphoreObject(SemaphoreObject {
                    queue_affinity: hal::ANY_QUEUE,
                    flags: hal::SEMAPHORE_DEFAULT,
                    ..Default::default()
                });
                let id = self.create(device, Operation::DEVICE_CREATE_SEMAPHORE, semaphore)?;
                Timepoint::new(id, 1)
            }
        };
        self.timelines.insert(device, next);
        Ok([next])
    }

    /// Allocates memory that kernels can use.
    pub(crate) fn storage(&mut self, device: u64, size: u64) -> io::Result<Span> {
        let usage = hal::USAGE_STORAGE | hal::USAGE_INDIRECT_PARAMETERS;
        self.allocate(
            device,
            self.affinity(device),
            size,
            hal::DEVICE_LOCAL,
            usage,
        )
    }

    /// Allocates memory that both the host and every queue of the device can reach.
    pub(crate) fn staging(&mut self, device: u64, size: u64) -> io::Result<Span> {
        self.allocate(
            device,
            hal::ANY_QUEUE,
            size,
            hal::STAGING,
            hal::USAGE_MAPPING,
        )
    }

    fn allocate(
        &mut self,
        device: u64,
        queue_affinity: u64,
        size: u64,
        memory: u32,
        usage: u32,
    ) -> io::Result<Span> {
        if !self.allocators.contains_key(&device) {
            let id = self.new_id();
            self.object(device, ObjectType::ALLOCATOR, id)?;
            self.allocators.insert(device, id);
        }
        let allocator = (ObjectType::ALLOCATOR, self.allocators[&device]);
        let request = Payload::Allocation(Allocation {
            size,
            queue_affinity,
            usage: usage | hal::USAGE_TRANSFER,
            memory_type: memory,
            access: hal::ACCESS_ALL,
            ..Default::default()
        });
        let buffer = self.new_id();
        let operation = Operation::ALLOCATOR_ALLOCATE_BUFFER;
        self.call(device, allocator, buffer, operation, request)?;
        Ok(Span {
            buffer,
            offset: 0,
            length: size,
        })
    }

    /// Has the host write `data` at the start of a staging buffer.
    pub(crate) fn host_write(&mut self, device: u64, buffer: u64, data: &[u8]) -> io::Result<()> {
        let written = Payload::BufferRangeData(BufferRangeData {
            length: data.len() as u64,
            mapping_mode: hal::MAPPING_SCOPED,
            access: hal::ACCESS_WRITE,
            data,
            ..Default::default()
        });
        let buffer = (ObjectType::BUFFER, buffer);
        self.call(device, buffer, 0, Operation::BUFFER_UNMAP_RANGE, written)
    }

    /// Has the host read a range of a staging buffer.
    pub(crate) fn host_read(&mut self, device: u64, source: Span) -> io::Result<()> {
        let range = Payload::BufferRange(BufferRange {
            offset: source.offset,
            length: source.length,
            mapping_mode: hal::MAPPING_SCOPED,
            access: hal::ACCESS_READ,
            ..Default::default()
        });
        let buffer = (ObjectType::BUFFER, source.buffer);
        self.call(device, buffer, 0, Operation::BUFFER_MAP_RANGE, range)?;
        self.call(device, buffer, 0, Operation::BUFFER_UNMAP_RANGE, range)
    }

    /// Runs the commands one after another, with a barrier between each and the next.
    pub(crate) fn execute(&mut self, device: u64, commands: &[Command<'_>]) -> io::Result<()> {
        if commands.is_empty() {
            return Ok(());
        }
        let id = self.record(device, commands, hal::ONE_SHOT)?;
        self.submit(device, id)
    }

    /// Records a command buffer that has a barrier after each command, and returns its id.
    pub(crate) fn record(
        &mut self,
        device: u64,
        commands: &[Command<'_>],
        mode: u32,
    ) -> io::Result<u64> {
        let object = Payload::CommandBufferObject(CommandBufferObject {
            mode,
            categories: hal::TRANSFER_AND_DISPATCH,
            queue_affinity: self.affinity(device),
            binding_capacity: 0,
        });
        let id = self.create(device, Operation::DEVICE_CREATE_COMMAND_BUFFER, object)?;
        let barrier = Payload::ExecutionBarrier(ExecutionBarrier {
            source_stages: hal::STAGES_BEFORE_BARRIER,
            target_stages: hal::STAGES_AFTER_BARRIER,
            memory_barriers: &[MemoryBarrier::new(hal::SCOPE_WRITES, hal::SCOPE_ACCESSES)],
            ..Default::default()
        });
        let mut record = |(operation, payload)| {
            let command_buffer = (ObjectType::COMMAND_BUFFER, id);
            self.call(device, command_buffer, 0, operation, payload)
        };
        record((Operation::COMMAND_BUFFER_BEGIN, Payload::None))?;
        for command in commands {
            record(command.record())?;
            record((Operation::COMMAND_BUFFER_EXECUTION_BARRIER, barrier))?;
        }
        record((Operation::COMMAND_BUFFER_END, Payload::None))?;
        Ok(id)
    }

    pub(crate) fn submit(&mut self, device: u64, command_buffer: u64) -> io::Result<()> {
        let execute = Payload::QueueExecute(QueueExecute {
            command_buffer,
            queue_affinity: self.affinity(device),
            signals: &self.signal(device)?,
            ..Default::default()
        });
        let queue = (ObjectType::DEVICE, device);
        self.call(device, queue, 0, Operation::QUEUE_EXECUTE, execute)
    }

    /// Runs one command as a queue operation, which leaves no command buffer in the runner.
    pub(crate) fn enqueue(&mut self, device: u64, command: &Command<'_>) -> io::Result<()> {
        let (queue_affinity, signals) = (self.affinity(device), &self.signal(device)?);
        let (operation, payload) = match *command {
            Command::Fill(target, pattern) => (
                Operation::QUEUE_FILL,
                Payload::QueueFill(QueueFill {
                    target: direct(target),
                    pattern,
                    queue_affinity,
                    signals,
                    ..Default::default()
                }),
            ),
            Command::Update(target, data) => (
                Operation::QUEUE_UPDATE,
                Payload::QueueUpdate(QueueUpdate {
                    target: direct(target),
                    data,
                    queue_affinity,
                    signals,
                    ..Default::default()
                }),
            ),
            Command::Copy(source, target) => (
                Operation::QUEUE_COPY,
                Payload::QueueCopy(QueueCopy {
                    source: direct(source),
                    target: direct(target),
                    queue_affinity,
                    signals,
                    ..Default::default()
                }),
            ),
            Command::Dispatch(dispatch, ref bindings) => (
                Operation::QUEUE_DISPATCH,
                Payload::Dispatch(Dispatch {
                    bindings,
                    queue_affinity,
                    signals,
                    ..dispatch
                }),
            ),
        };
        self.call(device, (ObjectType::DEVICE, device), 0, operation, payload)
    }

    /// Opens a file, which must have this length already, for [`write_file`](Self::write_file).
    pub(crate) fn import_file(&mut self, device: u64, path: &[u8], length: u64) -> io::Result<u64> {
        let file = Payload::FileObject(FileObject {
            queue_affinity: hal::ANY_QUEUE,
            length,
            access: (hal::ACCESS_READ | hal::ACCESS_WRITE).into(),
            reference_type: FileReference::EXTERNAL_PATH,
            reference: path,
            ..Default::default()
        });
        self.create(device, Operation::DEVICE_IMPORT_FILE, file)
    }

    pub(crate) fn write_file(
        &mut self,
        device: u64,
        source: Span,
        file: u64,
        file_offset: u64,
    ) -> io::Result<()> {
        let write = Payload::QueueWrite(QueueWrite {
            source: direct(source),
            file,
            file_offset,
            queue_affinity: self.affinity(device),
            signals: &self.signal(device)?,
            ..Default::default()
        });
        let queue = (ObjectType::DEVICE, device);
        self.call(device, queue, 0, Operation::QUEUE_WRITE, write)
    }
}
