//! The one way out of every rewrite: the records that a pass keeps, and the operations it inserts.
//!
//! The runner waits for a queue operation's signals before it reads the next record. Every
//! operation inserted here has a signal, so they run one after another and need no waits.

use std::collections::HashMap;
use std::io::{self, Seek, Write};
use std::path::Path;

use halscope_analysis::{Action, Span};
use halscope_capture::payload::{
    Allocation, BufferRange, BufferRangeData, BufferRef, CommandBufferObject, CommandCopy,
    CommandFill, CommandUpdate, Dispatch, ExecutionBarrier, FileObject, MemoryBarrier, QueueCopy,
    QueueExecute, QueueFill, QueueRead, QueueUpdate, QueueWrite, Scope, SemaphoreObject, Timepoint,
};
use halscope_capture::{
    Capture, FileReference, ObjectType, Operation, Payload, Record, RecordHeader, RecordType,
    Version, Writer,
};

use crate::excerpt::Excerpt;
use crate::stored_ir::session_record;

/// The values of IREE's flags that inserted operations use.
pub(crate) mod hal {
    pub(crate) use halscope_analysis::hal::ANY_QUEUE;
    use halscope_analysis::hal::{
        AccessScope, BufferUsage, CommandBufferMode, CommandCategory, ExecutionStage, MappingMode,
        MemoryAccess, MemoryType, SemaphoreFlags,
    };

    pub(crate) const ACCESS_READ: u16 = MemoryAccess::READ.bits();
    pub(crate) const ACCESS_WRITE: u16 = MemoryAccess::WRITE.bits();
    pub(crate) const ACCESS_ALL: u16 = MemoryAccess::ALL.bits();

    pub(crate) const USAGE_TRANSFER: u32 = BufferUsage::TRANSFER.bits();
    pub(crate) const USAGE_INDIRECT_PARAMETERS: u32 =
        BufferUsage::DISPATCH_INDIRECT_PARAMETERS.bits();
    pub(crate) const USAGE_STORAGE: u32 = BufferUsage::DISPATCH_STORAGE.bits();
    pub(crate) const USAGE_MAPPING: u32 = BufferUsage::MAPPING.bits();

    pub(crate) const DEVICE_LOCAL: u32 = MemoryType::DEVICE_LOCAL.bits();
    pub(crate) const STAGING: u32 = MemoryType::HOST_LOCAL.bits()
        | MemoryType::HOST_COHERENT.bits()
        | MemoryType::DEVICE_VISIBLE.bits();

    pub(crate) const MAPPING_SCOPED: u32 = MappingMode::SCOPED.bits();
    pub(crate) const ONE_SHOT: u32 = CommandBufferMode::ONE_SHOT.bits();
    pub(crate) const TRANSFER_AND_DISPATCH: u32 = CommandCategory::ANY.bits();
    pub(crate) const SEMAPHORE_DEFAULT: u64 = SemaphoreFlags::DEFAULT.bits();

    const WORK_STAGES: u64 = ExecutionStage::DISPATCH.bits() | ExecutionStage::TRANSFER.bits();
    pub(crate) const STAGES_BEFORE_BARRIER: u64 =
        WORK_STAGES | ExecutionStage::COMMAND_RETIRE.bits();
    pub(crate) const STAGES_AFTER_BARRIER: u64 = WORK_STAGES | ExecutionStage::COMMAND_ISSUE.bits();
    pub(crate) const SCOPE_WRITES: u32 =
        AccessScope::DISPATCH_WRITE.bits() | AccessScope::TRANSFER_WRITE.bits();
    pub(crate) const SCOPE_ACCESSES: u32 = SCOPE_WRITES
        | AccessScope::DISPATCH_READ.bits()
        | AccessScope::TRANSFER_READ.bits()
        | AccessScope::INDIRECT_COMMAND_READ.bits();
}

/// A command whose references are direct, so that it can go in any command buffer.
#[derive(Clone, Debug)]
pub(crate) enum Command<'a> {
    Fill(Span, &'a [u8]),
    Update(Span, &'a [u8]),
    Copy(Span, Span),
    /// The command's own bindings are ignored in favour of the list.
    Dispatch(Dispatch<'a>, Vec<BufferRef>),
}

impl<'a> Command<'a> {
    /// The command that performs `action`, if a command buffer can hold one. `place` says where
    /// each of its ranges is.
    pub(crate) fn of(action: &Action<'_, 'a>, place: impl Fn(Span) -> Span) -> Option<Self> {
        Some(match *action {
            Action::Fill { target, pattern } => Self::Fill(place(target), pattern),
            Action::Update { target, data } => Self::Update(place(target), data),
            Action::Copy { source, target } => Self::Copy(place(source), place(target)),
            Action::Dispatch(launch) => {
                let dispatch = Dispatch {
                    workgroup_count_ref: (launch.workgroups_from)
                        .map_or_else(BufferRef::default, |span| direct(place(span))),
                    waits: &[],
                    signals: &[],
                    ..*launch.command
                };
                let bindings = launch.bindings.iter().map(|&span| direct(place(span)));
                Self::Dispatch(dispatch, bindings.collect())
            }
            _ => return None,
        })
    }

    fn record(&self) -> (Operation, Payload<'_>) {
        match *self {
            Self::Fill(target, pattern) => (
                Operation::COMMAND_BUFFER_FILL_BUFFER,
                Payload::CommandFill(CommandFill {
                    target: direct(target),
                    pattern,
                    ..Default::default()
                }),
            ),
            Self::Update(target, data) => (
                Operation::COMMAND_BUFFER_UPDATE_BUFFER,
                Payload::CommandUpdate(CommandUpdate {
                    target: direct(target),
                    data,
                    ..Default::default()
                }),
            ),
            Self::Copy(source, target) => (
                Operation::COMMAND_BUFFER_COPY_BUFFER,
                Payload::CommandCopy(CommandCopy {
                    source: direct(source),
                    target: direct(target),
                    ..Default::default()
                }),
            ),
            Self::Dispatch(dispatch, ref bindings) => (
                Operation::COMMAND_BUFFER_DISPATCH,
                Payload::Dispatch(Dispatch {
                    bindings,
                    ..dispatch
                }),
            ),
        }
    }
}

fn direct(span: Span) -> BufferRef {
    BufferRef::direct(span.buffer, span.offset, span.length)
}

/// How an output starts.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Start<'c> {
    /// As a new capture of format 2.0, in which the ids up to `last_id` are taken. `ir` is
    /// [encoded](crate::StoredIr::encode) IR, or empty.
    New { last_id: u64, ir: &'c [u8] },
    /// With a file header of this version, and no record.
    Version(Version),
    /// With the file header of this capture, and no record.
    Like(&'c Capture<'c>),
}

/// Writes what `pass` emits to a stream that need not seek, such as a pipe or a compressor.
///
/// A capture's header holds its length. So `pass` runs twice and must emit the same records both
/// times: first to measure them, which reads none of their data, and then to write them.
pub(crate) fn stream<W: Write, T, E: From<io::Error>>(
    out: W,
    start: Start<'_>,
    mut pass: impl FnMut(&mut Emitter<Output<W>>) -> Result<T, E>,
) -> Result<T, E> {
    let writer = match start {
        Start::New { .. } => Writer::new(Output::Discarded, Version::V2),
        Start::Version(version) => Writer::new(Output::Discarded, version),
        Start::Like(capture) => Writer::like(Output::Discarded, capture),
    };
    let mut measured = Emitter::start(writer?, start)?;
    measured.is_measuring = true;
    pass(&mut measured)?;

    let writer = Writer::with_length_of(Output::Stream(out), &measured.writer)?;
    let mut emitter = Emitter::start(writer, start)?;
    let result = pass(&mut emitter)?;
    emitter.writer.finish_stream()?;
    Ok(result)
}

/// Where the bytes go in each of the two passes of [`stream`].
pub(crate) enum Output<W> {
    Discarded,
    Stream(W),
}

impl<W: Write> Write for Output<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Discarded => Ok(()),
            Self::Stream(out) => out.write_all(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Discarded => Ok(()),
            Self::Stream(out) => out.flush(),
        }
    }
}

/// Writes a capture, and gives new objects the ids that are free.
pub(crate) struct Emitter<W> {
    writer: Writer<W>,
    /// Whether only the length of the output matters, so that no external file need be read.
    is_measuring: bool,
    last_id: u64,
    /// By device: our allocator, the last timepoint of our semaphore, and the queues in use.
    allocators: HashMap<u64, u64>,
    timelines: HashMap<u64, Timepoint>,
    affinities: HashMap<u64, u64>,
}

impl<W: Write> Emitter<W> {
    /// Starts a new capture in a file, in which the ids up to `last_id` are taken. Unlike
    /// [`stream`] it takes one pass, but [`finish`](Self::finish) must seek.
    pub(crate) fn new(out: W, last_id: u64) -> io::Result<Self> {
        Self::with_ir(out, last_id, &[])
    }

    /// Likewise, with this [encoded](crate::StoredIr::encode) IR.
    pub(crate) fn with_ir(out: W, last_id: u64, ir: &[u8]) -> io::Result<Self> {
        Self::start(Writer::new(out, Version::V2)?, Start::New { last_id, ir })
    }

    fn start(writer: Writer<W>, start: Start<'_>) -> io::Result<Self> {
        let mut emitter = Self {
            writer,
            is_measuring: false,
            last_id: 0,
            allocators: HashMap::new(),
            timelines: HashMap::new(),
            affinities: HashMap::new(),
        };
        let (last_id, ir) = match start {
            Start::New { last_id, ir } => (last_id, ir),
            Start::Version(_) | Start::Like(_) => return Ok(emitter),
        };
        emitter.last_id = last_id;
        let (header, payload) = session_record(ir);
        emitter.write(&header, &payload)?;
        Ok(emitter)
    }

    pub(crate) fn finish(self) -> io::Result<W>
    where
        W: Seek,
    {
        self.writer.finish()
    }

    /// How many records have been written.
    pub(crate) fn records(&self) -> u64 {
        self.writer.records()
    }

    /// Writes a record as it is given.
    #[inline]
    pub(crate) fn write(&mut self, header: &RecordHeader, payload: &Payload<'_>) -> io::Result<()> {
        self.writer.write(header, payload)
    }

    /// Writes a record of the input unchanged, with any extension of its header.
    #[inline]
    pub(crate) fn copy(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.writer.copy(record)
    }

    /// Writes a file read or a file import, whose empty data `excerpt` supplies.
    pub(crate) fn write_with_excerpt(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'_>,
        excerpt: &Excerpt,
    ) -> io::Result<()> {
        let blank = Excerpt::zeros(excerpt.length());
        let excerpt = if self.is_measuring { &blank } else { excerpt };
        (self.writer).write_streamed(header, payload, excerpt.length(), |out| excerpt.write(out))
    }

    /// Writes a file read that carries its `length` bytes of the file at `path`. The runner then
    /// uploads those bytes, and has no need of the driver's file transfers.
    pub(crate) fn embed_read(
        &mut self,
        header: &RecordHeader,
        read: QueueRead<'_>,
        path: &Path,
        length: u64,
    ) -> io::Result<()> {
        let range = read.file_offset..read.file_offset.saturating_add(length);
        let read = QueueRead {
            // The runner compares the data's length with this one, so "to the end" will not do.
            target: BufferRef::direct(read.target.buffer(), read.target.offset(), length),
            data: &[],
            ..read
        };
        let excerpt = Excerpt::of(path, length, vec![(0, range)]);
        self.write_with_excerpt(header, &Payload::QueueRead(read), &excerpt)
    }

    /// Has what is inserted on `device` from now on use these queues. A device may stand for
    /// several GPUs, and a kernel or a buffer be on only one of them.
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
        let object = Payload::CommandBufferObject(CommandBufferObject {
            mode: hal::ONE_SHOT,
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

        let execute = Payload::QueueExecute(QueueExecute {
            command_buffer: id,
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
