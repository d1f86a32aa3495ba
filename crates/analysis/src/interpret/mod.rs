//! The interpreter: it follows the records as IREE's runner would, without a device.
//!
//! Whatever it cannot make sense of becomes a finding, and it goes on.

mod commands;
mod failed;
mod host;
mod queue;
mod resolve;
mod rights;
mod scopes;
mod sink;
mod validate;

use std::convert::Infallible;

use halscope_capture::{
    Capture, Error, ObjectType, Operation, Payload, Record, RecordHeader, RecordType, Status,
    Version,
};

pub use self::failed::FailedCalls;
pub(crate) use self::rights::Rights;
use self::sink::{Delivery, Sink, Stopped, with_sink};
pub(crate) use self::validate::SlotNeeds;
use crate::objects::NewObject;
use crate::{Action, Code, Event, FileBytes, Finding, Objects, Place, Span, Step, Submission};

/// What is left when the records have run out.
#[derive(Debug)]
pub struct Run<'a> {
    /// Every object that the capture created.
    pub objects: Objects<'a>,
    /// How many records are intact.
    pub records: u64,
    /// How many steps they execute.
    pub steps: u64,
    /// How many of those are dispatches.
    pub dispatches: u64,
    /// Where the bytes of those records go.
    pub bytes: FileBytes,
    /// The calls that failed, if any did.
    pub failed: Option<FailedCalls>,
    /// The damage that ended the records early.
    pub damage: Option<Error>,
}

impl Run<'_> {
    /// How many bytes of the file follow the last intact record.
    pub fn unreadable_bytes(&self, capture: &Capture<'_>) -> u64 {
        let end = (self.damage.as_ref().map(Error::offset)).or(capture.declared_length());
        end.map_or(0, |end| capture.bytes().len() as u64 - end)
    }
}

/// The greatest id that any of the records mentions, or 0.
pub fn last_id<'a>(records: impl Iterator<Item = Record<'a>>) -> u64 {
    let headers = records.map(|record| record.header());
    let ids = headers.map(|header| header.object.max(header.related));
    ids.max().unwrap_or(0)
}

/// Gives every event of a capture to `sink`, until that fails.
pub fn interpret<'a, E>(
    capture: &Capture<'a>,
    sink: impl FnMut(Event<'_, 'a>, &Objects<'a>) -> Result<(), E>,
) -> Result<Run<'a>, E> {
    with_sink(sink, |sink| {
        Interpreter::new(capture.version()).run(capture, sink)
    })
}

/// [`interpret`] for a sink that cannot fail.
pub fn walk<'a>(
    capture: &Capture<'a>,
    mut sink: impl FnMut(Event<'_, 'a>, &Objects<'a>),
) -> Run<'a> {
    let Ok(run) = interpret::<Infallible>(capture, |event, objects| {
        sink(event, objects);
        Ok(())
    });
    run
}

/// Whether the runner passes over this operation, whatever its arguments.
pub fn is_inert(operation: Operation) -> bool {
    matches!(
        operation,
        Operation::DEVICE_TRIM
            | Operation::DEVICE_ASSIGN_TOPOLOGY_INFO
            | Operation::DEVICE_QUERY_I64
            | Operation::DEVICE_QUERY_CAPABILITIES
            | Operation::DEVICE_QUERY_QUEUE_POOL_BACKEND
            | Operation::DEVICE_PROFILING_BEGIN
            | Operation::DEVICE_PROFILING_FLUSH
            | Operation::DEVICE_PROFILING_END
            | Operation::DEVICE_EXTERNAL_CAPTURE_BEGIN
            | Operation::DEVICE_EXTERNAL_CAPTURE_END
            | Operation::ALLOCATOR_TRIM
            | Operation::ALLOCATOR_QUERY_MEMORY_HEAPS
            | Operation::BUFFER_MAP_RANGE
            | Operation::BUFFER_INVALIDATE_RANGE
            | Operation::COMMAND_BUFFER_BEGIN_DEBUG_GROUP
            | Operation::COMMAND_BUFFER_END_DEBUG_GROUP
            | Operation::COMMAND_BUFFER_ADVISE_BUFFER
            | Operation::EXECUTABLE_FUNCTION_COUNT
            | Operation::EXECUTABLE_FUNCTION_INFO
            | Operation::EXECUTABLE_FUNCTION_PARAMETERS
            | Operation::EXECUTABLE_LOOKUP_FUNCTION_BY_NAME
    )
}

/// Turns records into events, one record at a time. Use it directly to see both side by side.
#[derive(Debug)]
pub struct Interpreter<'a> {
    version: Version,
    objects: Objects<'a>,
    records: u64,
    steps: u64,
    dispatches: u64,
    bytes: FileBytes,
    failed: Option<FailedCalls>,
    /// The open scopes, and the records that opened them.
    scopes: Vec<&'a [u8]>,
    scope_records: Vec<u64>,
    /// What findings are attributed to.
    place: Place,
    /// The device that steps are attributed to.
    device: u64,
    /// The queue operation under way, and its binding table.
    submission: Option<Submission<'a>>,
    table: Vec<Span>,
    /// The last host write, if it was a flush. Unmapping repeats its bytes.
    flushed: Option<(Span, &'a [u8])>,
    /// The last host read, with the number of the step after it.
    last_read: Option<(Span, u64)>,
    /// What the executables so far are for. Drivers differ in what they allow.
    has_cpu_executable: bool,
    has_gpu_executable: bool,
    /// Findings that the sink has not had yet.
    findings: Vec<Finding>,
    /// Room for a dispatch's bindings.
    bindings: Vec<Span>,
}

impl<'a> Interpreter<'a> {
    /// Starts before the first record of a capture of this version.
    pub fn new(version: Version) -> Self {
        Self {
            version,
            objects: Objects::default(),
            records: 0,
            steps: 0,
            dispatches: 0,
            bytes: FileBytes::default(),
            failed: None,
            scopes: Vec::new(),
            scope_records: Vec::new(),
            place: Place::default(),
            device: 0,
            submission: None,
            table: Vec::new(),
            flushed: None,
            last_read: None,
            has_cpu_executable: false,
            has_gpu_executable: false,
            findings: Vec::new(),
            bindings: Vec::new(),
        }
    }

    /// The objects that the records so far have created.
    pub fn objects(&self) -> &Objects<'a> {
        &self.objects
    }

    /// How many steps the records so far have executed.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The scopes that are open, outermost first.
    pub fn scopes(&self) -> &[&'a [u8]] {
        &self.scopes
    }

    fn run(mut self, capture: &Capture<'a>, sink: Sink<'_, 'a>) -> Result<Run<'a>, Stopped> {
        let mut damage = None;
        for record in capture.records() {
            match record {
                Ok(record) => self.follow(&record, sink)?,
                Err(error) => damage = Some(error),
            }
        }
        // In a capture that stops short, open scopes are to be expected.
        if damage.is_none() && capture.declared_length().is_some() {
            self.report_open_scopes(sink)?;
        }
        Ok(Run {
            objects: self.objects,
            records: self.records,
            steps: self.steps,
            dispatches: self.dispatches,
            bytes: self.bytes,
            failed: self.failed,
            damage,
        })
    }

    /// Gives the events of the next record to `sink`.
    pub fn feed<E>(
        &mut self,
        record: &Record<'a>,
        sink: &mut impl FnMut(Event<'_, 'a>, &Objects<'a>) -> Result<(), E>,
    ) -> Result<(), E> {
        with_sink(sink, |sink| self.follow(record, sink))
    }

    fn follow(&mut self, record: &Record<'a>, sink: Sink<'_, 'a>) -> Delivery {
        let (header, payload) = (record.header(), &record.payload());
        self.bytes.add(&header, payload, record.bytes().len());
        self.records += 1;
        self.place = Place::record(record.index());
        self.device = header.device;
        match header.kind {
            RecordType::SESSION => {}
            // Any other object is created by the operation before its record.
            RecordType::OBJECT => match header.object_type {
                ObjectType::DEVICE => self.create(header.object, NewObject::Device),
                ObjectType::ALLOCATOR => {
                    self.require(header.device, ObjectType::DEVICE);
                    self.create(header.object, NewObject::Plain(ObjectType::ALLOCATOR));
                }
                _ => {}
            },
            RecordType::OPERATION | RecordType::UNSUPPORTED if header.status != Status::OK => {
                self.failed_call(&header, payload);
            }
            RecordType::OPERATION => self.operation(&header, payload, sink)?,
            RecordType::UNSUPPORTED => self.report(
                Code::Unsupported,
                format!(
                    "the recorder could not capture {}, and the runner stops here",
                    header.operation
                ),
            ),
            kind => self.report(
                Code::Unsupported,
                format!("the runner stops at a record of type {kind}"),
            ),
        }
        self.deliver_findings(sink)
    }

    #[inline]
    fn operation(
        &mut self,
        header: &RecordHeader,
        payload: &Payload<'a>,
        sink: Sink<'_, 'a>,
    ) -> Delivery {
        use {Operation as O, Payload as P};
        match (header.operation, payload) {
            (O::SCOPE_BEGIN, P::Scope(scope)) => return self.begin_scope(scope.name, sink),
            (O::SCOPE_END, P::Scope(scope)) => return self.end_scope(scope.name, sink),

            (O::DEVICE_CREATE_SEMAPHORE, P::SemaphoreObject(semaphore)) => {
                self.create_on_device(header, NewObject::Semaphore(semaphore.initial_value));
            }
            (O::DEVICE_CREATE_EVENT, P::EventObject(_)) => {
                self.create_on_device(header, NewObject::Plain(ObjectType::EVENT));
            }
            (O::DEVICE_CREATE_EXECUTABLE_CACHE, P::ExecutableCacheObject(_)) => {
                self.create_on_device(header, NewObject::Plain(ObjectType::EXECUTABLE_CACHE));
            }
            (O::DEVICE_CREATE_COMMAND_BUFFER, P::CommandBufferObject(object)) => {
                self.create_command_buffer(header, object);
            }
            (O::DEVICE_IMPORT_FILE, P::FileObject(file)) => self.import_file(header, file),
            (O::EXECUTABLE_CACHE_PREPARE_EXECUTABLE, P::PrepareExecutable(prepare)) => {
                self.prepare_executable(header, prepare);
            }

            (O::ALLOCATOR_ALLOCATE_BUFFER, P::Allocation(request)) => {
                self.require(header.object, ObjectType::ALLOCATOR);
                return self.allocate(header.related, request, sink);
            }
            (O::ALLOCATOR_IMPORT_BUFFER, P::ImportBuffer(import)) => {
                return self.import_buffer(header, import, sink);
            }
            (O::BUFFER_MAP_RANGE, P::BufferRange(range)) => return self.map(header, range, sink),
            (O::BUFFER_INVALIDATE_RANGE, P::BufferRange(range)) => {
                return self.invalidate(header, range, sink);
            }
            (O::BUFFER_UNMAP_RANGE | O::BUFFER_FLUSH_RANGE, P::BufferRangeData(range)) => {
                return self.write_mapped(header, range, sink);
            }
            (O::BUFFER_UNMAP_RANGE | O::BUFFER_FLUSH_RANGE, _) => {}

            (O::COMMAND_BUFFER_BEGIN | O::COMMAND_BUFFER_END, _)
            | (O::COMMAND_BUFFER_DISPATCH, P::Dispatch(_))
            | (O::COMMAND_BUFFER_FILL_BUFFER, P::CommandFill(_))
            | (O::COMMAND_BUFFER_UPDATE_BUFFER, P::CommandUpdate(_))
            | (O::COMMAND_BUFFER_COPY_BUFFER, P::CommandCopy(_))
            | (O::COMMAND_BUFFER_EXECUTION_BARRIER, P::ExecutionBarrier(_))
            | (O::COMMAND_BUFFER_WAIT_EVENTS, P::WaitEvents(_))
            | (
                O::COMMAND_BUFFER_SIGNAL_EVENT | O::COMMAND_BUFFER_RESET_EVENT,
                P::CommandEvent(_),
            ) => {
                self.record_command(header, payload);
            }

            (O::QUEUE_EXECUTE, P::QueueExecute(_))
            | (O::QUEUE_ALLOCA, P::QueueAlloca(_))
            | (O::QUEUE_DEALLOCA, P::QueueDealloca(_))
            | (O::QUEUE_FILL, P::QueueFill(_))
            | (O::QUEUE_UPDATE, P::QueueUpdate(_))
            | (O::QUEUE_COPY, P::QueueCopy(_))
            | (O::QUEUE_READ, P::QueueRead(_))
            | (O::QUEUE_WRITE, P::QueueWrite(_))
            | (O::QUEUE_DISPATCH, P::Dispatch(_)) => return self.submit(header, payload, sink),
            (O::QUEUE_FLUSH, _) => drop(self.require(header.object, ObjectType::DEVICE)),

            (operation, _) if is_inert(operation) => {}
            (operation, payload) => self.report(
                Code::Unsupported,
                format!(
                    "the runner cannot replay {operation} with payload type {}",
                    payload.payload_type()
                ),
            ),
        }
        Ok(())
    }

    /// Attributes findings from here on to the step that `record` is about to execute.
    #[inline]
    fn begin_step(&mut self, record: u64) {
        self.place = Place {
            record,
            step: Some(self.steps),
        };
    }

    /// Executes the step that `self.place` names.
    #[inline]
    fn step(&mut self, action: Action<'_, 'a>, sink: Sink<'_, 'a>) -> Delivery {
        self.deliver_findings(sink)?;
        self.deliver_step(action, sink)?;
        self.steps += 1;
        Ok(())
    }

    #[inline]
    fn deliver_step(&self, action: Action<'_, 'a>, sink: Sink<'_, 'a>) -> Delivery {
        let step = Step {
            index: self.steps,
            record: self.place.record,
            device: self.device,
            submission: self.submission.as_ref(),
            scopes: &self.scopes,
            action,
        };
        sink(Event::Step(&step), &self.objects)
    }

    #[cold]
    fn report(&mut self, code: Code, message: String) {
        self.findings.push(Finding::new(code, self.place, message));
    }

    #[cold]
    fn report_pair(&mut self, code: Code, message: String, other: Place, role: &'static str) {
        let finding = Finding::new(code, self.place, message);
        self.findings.push(finding.with_other(other, role));
    }

    #[inline]
    fn deliver_findings(&mut self, sink: Sink<'_, 'a>) -> Delivery {
        if self.findings.is_empty() {
            return Ok(());
        }
        (self.findings.drain(..)).try_for_each(|f| sink(Event::Finding(&f), &self.objects))
    }
}
