//! The interpreter: it follows the records as IREE's runner would, without a device.
//!
//! Whatever it cannot make sense of becomes a finding, and it goes on.

mod commands;
mod failed;
mod host;
mod queue;
mod resolve;
mod validate;

use std::convert::Infallible;

use halscope_capture::{
    Capture, Error, ObjectType, Operation, Payload, Record, RecordHeader, RecordType, Status,
    Version,
};

pub use self::failed::FailedCalls;
pub(crate) use self::validate::{Rights, SlotNeeds};
use crate::objects::New;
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

/// Whatever takes the events. It is no type parameter, so the interpreter is compiled once.
type Sink<'s, 'a> = &'s mut dyn FnMut(Event<'_, 'a>, &Objects<'a>) -> Flow;

type Flow = Result<(), Stopped>;

/// The sink has failed, and has kept its error.
struct Stopped;

/// Runs `work` with a sink of any error type.
fn with_sink<'a, T, E>(
    mut sink: impl FnMut(Event<'_, 'a>, &Objects<'a>) -> Result<(), E>,
    work: impl FnOnce(Sink<'_, 'a>) -> Result<T, Stopped>,
) -> Result<T, E> {
    let mut failure = None;
    let result = work(&mut |event, objects| {
        sink(event, objects).map_err(|error| {
            failure = Some(error);
            Stopped
        })
    });
    result.map_err(|Stopped| failure.expect("only the sink stops the interpreter"))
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
        // That scopes stay open in a capture which stops short is no news.
        if damage.is_none() && capture.declared_length().is_some() {
            for (name, &record) in self.scopes.iter().zip(&self.scope_records) {
                let message = format!("scope `{}` never ends", String::from_utf8_lossy(name));
                let finding = Finding::new(Code::UnbalancedScope, Place::record(record), message);
                sink(Event::Finding(&finding), &self.objects)?;
            }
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

    fn follow(&mut self, record: &Record<'a>, sink: Sink<'_, 'a>) -> Flow {
        let (header, payload) = (record.header(), &record.payload());
        self.bytes.add(&header, payload, record.bytes().len());
        self.records += 1;
        self.place = Place::record(record.index());
        self.device = header.device;
        match header.kind {
            RecordType::SESSION => {}
            // Any other object is created by the operation before its record.
            RecordType::OBJECT => match header.object_type {
                ObjectType::DEVICE => self.create(header.object, New::Device),
                ObjectType::ALLOCATOR => {
                    self.require(header.device, ObjectType::DEVICE);
                    self.create(header.object, New::Plain(ObjectType::ALLOCATOR));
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
    ) -> Flow {
        use {Operation as O, Payload as P};
        match (header.operation, payload) {
            (O::SCOPE_BEGIN, P::Scope(scope)) => return self.begin_scope(scope.name, sink),
            (O::SCOPE_END, P::Scope(scope)) => return self.end_scope(scope.name, sink),

            (O::DEVICE_CREATE_SEMAPHORE, P::SemaphoreObject(semaphore)) => {
                self.create_on_device(header, New::Semaphore(semaphore.initial_value));
            }
            (O::DEVICE_CREATE_EVENT, P::EventObject(_)) => {
                self.create_on_device(header, New::Plain(ObjectType::EVENT));
            }
            (O::DEVICE_CREATE_EXECUTABLE_CACHE, P::ExecutableCacheObject(_)) => {
                self.create_on_device(header, New::Plain(ObjectType::EXECUTABLE_CACHE));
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

    fn begin_scope(&mut self, name: &'a [u8], sink: Sink<'_, 'a>) -> Flow {
        self.scopes.push(name);
        self.scope_records.push(self.place.record);
        sink(Event::ScopeBegin(name), &self.objects)
    }

    fn end_scope(&mut self, name: &'a [u8], sink: Sink<'_, 'a>) -> Flow {
        let text = String::from_utf8_lossy;
        let (Some(open), Some(begun)) = (self.scopes.pop(), self.scope_records.pop()) else {
            let message = format!("scope `{}` ends, but no scope is open", text(name));
            self.report(Code::UnbalancedScope, message);
            return Ok(());
        };
        if open != name {
            let message = format!("scope `{}` ends, but `{}` is open", text(name), text(open));
            let begun = Place::record(begun);
            self.report_pair(
                Code::UnbalancedScope,
                message,
                begun,
                "the open scope begins",
            );
        }
        sink(Event::ScopeEnd(open), &self.objects)
    }

    /// Attributes findings from here on to the step that `record` is about to execute.
    #[inline]
    fn approach_step(&mut self, record: u64) {
        self.place = Place {
            record,
            step: Some(self.steps),
        };
    }

    /// Executes the step that was approached.
    #[inline]
    fn step(&mut self, action: Action<'_, 'a>, sink: Sink<'_, 'a>) -> Flow {
        self.deliver_findings(sink)?;
        self.announce(action, sink)?;
        self.steps += 1;
        Ok(())
    }

    #[inline]
    fn announce(&self, action: Action<'_, 'a>, sink: Sink<'_, 'a>) -> Flow {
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
        self.findings.push(finding.and(other, role));
    }

    #[inline]
    fn deliver_findings(&mut self, sink: Sink<'_, 'a>) -> Flow {
        if self.findings.is_empty() {
            return Ok(());
        }
        (self.findings.drain(..)).try_for_each(|f| sink(Event::Finding(&f), &self.objects))
    }
}
