//! Rewriting a capture so that the stock runner saves ranges of buffers, and shows how far it got.
//!
//! Everything goes to one file. Its first bytes are marks, one for each [`Probe`]: the runner
//! sets a mark to 1 once that probe's ranges are in the file.

mod repeat;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io::{self, Seek, Write};
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use halscope_analysis::{Action, Event, Interpreter, Span, Step};
use halscope_capture::payload::{Allocation, FileObject, QueueExecute, Timepoint};
use halscope_capture::{
    Capture, FileReference, FileValidation, ObjectType, Operation, Payload, Record, RecordHeader,
    RecordType, Status,
};

use self::repeat::Renamed;
pub use self::repeat::{Bursts, Repeat};
use crate::emit::{Command, Emitter, hal};
use crate::{Order, upgrade};

/// The most that passes through a staging buffer at once.
const STAGING_SIZE: u64 = 16 << 20;

/// An embedded file of this size or more is read from the original capture.
const LARGE_FILE: u64 = 1 << 20;

/// The runner never frees a command buffer, and on the CPU each takes some 18 KiB. Up to this many
/// commands are therefore queued one by one.
const MAX_QUEUED_COMMANDS: usize = 64;

/// How many different bytes fill buffers that have slack.
const POISON_VARIANTS: u64 = 31;

/// A point in the execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Just before this step.
    Before(u64),
    /// Just after this step.
    After(u64),
}

impl Moment {
    /// The step that it is next to.
    pub fn step(self) -> u64 {
        let (Self::Before(step) | Self::After(step)) = self;
        step
    }
}

/// What to save at one moment.
#[derive(Clone, Debug)]
pub struct Probe {
    /// When.
    pub moment: Moment,
    /// The ranges, each with its offset in the file, counted from [`Tap::values_start`].
    pub saves: Vec<(Span, u64)>,
}

/// Where the runner is to find an external file.
#[derive(Clone, Debug)]
pub struct Redirect {
    /// The path, which the runner is told not to validate.
    pub path: PathBuf,
    /// Whether it may be opened for writing.
    pub writable: bool,
}

/// One rewriting of a capture that passes `check`.
#[derive(Clone, Copy, Debug)]
pub struct Tap<'t> {
    /// The capture's devices.
    pub devices: &'t [u64],
    /// Those that can neither read nor write files. What they read is embedded. If there are any,
    /// and any probes, the runner needs one more device, which is on the CPU and writes for them.
    pub without_files: &'t [u64],
    /// Those on the host's CPU, which take commands straight from the queue.
    pub local: &'t [u64],
    /// The greatest id in the capture.
    pub last_id: u64,
    /// How many records to keep.
    pub records: u64,
    /// The external files, by id.
    pub files: &'t HashMap<u64, Redirect>,
    /// A file that has the capture's bytes. With one, embedded weights are read from there, and
    /// need not be copied.
    pub original: Option<&'t Path>,
    /// The probes, in execution order.
    pub probes: &'t [Probe],
    /// Whether to drop what follows the last probe.
    pub stop_early: bool,
    /// The order of commands. Those around a probe run one at a time in any case.
    pub order: Order<'t>,
    /// A byte, and the buffers that are filled with it when they are allocated.
    pub poison: Option<(u8, &'t HashSet<u64>)>,
    /// The bytes by which those buffers are longer than recorded. With any, each buffer is filled
    /// with a byte of its own, a little above the given one.
    pub slack: u64,
    /// The work that runs more than once.
    pub repeat: Repeat<'t>,
    /// The file for marks and values.
    pub file: &'t Path,
    /// Where in it the values start.
    pub values_start: u64,
    /// Its length.
    pub file_length: u64,
}

impl Tap<'_> {
    /// Writes the rewritten capture.
    pub fn write(&self, capture: &Capture<'_>, out: impl Write + Seek) -> io::Result<()> {
        let mut emitter = Emitter::new(out, self.last_id)?;
        for &device in self.devices {
            emitter.device(device)?;
        }
        let helper = emitter.new_id();
        if !self.without_files.is_empty() && !self.probes.is_empty() {
            emitter.device(helper)?;
        }
        let mut pass = Pass {
            tap: self,
            emitter,
            helper,
            capture,
            in_original: HashMap::new(),
            to_embed: HashMap::new(),
            next_probe: 0,
            outlets: HashMap::new(),
            spares: HashMap::new(),
            is_first: true,
        };
        self.follow(capture, |record, steps| {
            pass.record(record, steps)?;
            Ok(!self.stop_early || pass.next_probe < self.probes.len())
        })?;
        if let Repeat::Program { passes, setup } = self.repeat {
            pass.is_first = false;
            for _ in 0..passes {
                let mut renamed = Renamed::default();
                self.follow(capture, |record, steps| {
                    pass.record_again(record, steps, setup, &mut renamed)
                        .map(|()| true)
                })?;
            }
        }
        pass.emitter.finish().map(drop)
    }

    /// Gives each record to `each` with its steps, for as long as that returns true.
    fn follow(
        &self,
        capture: &Capture<'_>,
        mut each: impl FnMut(&Record<'_>, &[StepSummary<'_>]) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut interpreter = Interpreter::new(capture.version());
        let mut steps = Vec::new();
        let records = capture.records().map_while(Result::ok);
        for record in records.take_while(|record| record.index() < self.records) {
            steps.clear();
            let Ok(()) = interpreter.feed::<Infallible>(&record, &mut |event, objects| {
                if let Event::Step(step) = event {
                    steps.push(StepSummary {
                        index: step.index,
                        device: step.device,
                        queue_affinity: queue_affinity(step),
                        command: Command::of(&step.action, |span| span),
                        target: step.action.target(),
                        waits_for_later: (step.submission.iter().flat_map(|s| s.waits))
                            .any(|wait| objects.semaphore(wait.semaphore()) < Some(wait.value())),
                        allocates: match step.action {
                            Action::Allocate { buffer, .. } => Some(buffer),
                            _ => None,
                        },
                    });
                }
                Ok(())
            });
            if !each(&record, &steps)? {
                break;
            }
        }
        Ok(())
    }
}

/// What the pass needs to know of a step.
struct StepSummary<'a> {
    index: u64,
    device: u64,
    queue_affinity: Option<u64>,
    command: Option<Command<'a>>,
    target: Option<Span>,
    /// Whether it waits for a value that no earlier record signals.
    waits_for_later: bool,
    allocates: Option<Span>,
}

/// The way from one device to the file.
#[derive(Clone, Copy)]
struct Outlet {
    /// The device that writes the file, and its id there.
    writer: u64,
    file: u64,
    /// A byte that holds 1.
    mark: Span,
    staging: Option<Span>,
}

struct Pass<'t, W> {
    tap: &'t Tap<'t>,
    emitter: Emitter<W>,
    helper: u64,
    capture: &'t Capture<'t>,
    /// The files that are read from the original capture, and where each starts in it.
    in_original: HashMap<u64, u64>,
    /// The external files whose reads carry their own bytes.
    to_embed: HashMap<u64, &'t Path>,
    next_probe: usize,
    outlets: HashMap<u64, Outlet>,
    /// By device, where the ranges that a burst writes are kept meanwhile.
    spares: HashMap<u64, Span>,
    /// Whether this is the first time through the capture.
    is_first: bool,
}

impl<W: Write> Pass<'_, W> {
    fn record(&mut self, record: &Record<'_>, steps: &[StepSummary<'_>]) -> io::Result<()> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return self.keep(record, record.header(), record.payload(), None);
        };
        if let Some(affinity) = first.queue_affinity {
            self.emitter.use_queues(first.device, affinity);
        }
        let leader = self.tap.order.step_in_place_of(first.index);
        if let Payload::QueueDealloca(release) = record.payload()
            && matches!(self.tap.repeat, Repeat::Program { setup, .. } if setup.binary_search(&first.index).is_ok())
        {
            return self.skip_release(record, release, first);
        }
        self.bursts(first)?;
        self.probe(Moment::Before(leader), first.device)?;
        if let Payload::QueueExecute(execute) = record.payload() {
            let serial = self.tap.order.serialises(first.index..last.index + 1);
            let inside = |at: Moment| at.step() <= last.index && at != Moment::After(last.index);
            if serial || self.next_moment().is_some_and(inside) {
                self.split(steps)?;
                let rest = QueueExecute {
                    command_buffer: 0,
                    bindings: &[],
                    ..execute
                };
                return self.keep(record, record.header(), Payload::QueueExecute(rest), None);
            }
        }
        self.keep(record, record.header(), record.payload(), Some(first))?;
        // An import is an allocation and a write in one.
        if let ([step], Some((byte, buffers))) = (steps, self.tap.poison)
            && let Some(buffer) = step.allocates.filter(|span| span.length > 0)
            && buffers.contains(&buffer.buffer)
        {
            let length = buffer.length.saturating_add(self.tap.slack);
            // A kernel that overruns both its operand and its result may copy one's fill over the
            // other's, which shows only if they differ.
            let byte = match self.tap.slack {
                0 => byte,
                _ => byte.wrapping_add((buffer.buffer % POISON_VARIANTS) as u8),
            };
            let whole = Span { length, ..buffer };
            self.execute(step.device, &[Command::Fill(whole, &[byte])])?;
        }
        while let Some(moment) = self.next_moment().filter(|at| at.step() <= last.index) {
            self.probe(moment, last.device)?;
        }
        Ok(())
    }

    /// Runs a submission's commands in command buffers of our own, cut at each probe.
    fn split(&mut self, steps: &[StepSummary<'_>]) -> io::Result<()> {
        let (first, device) = (steps[0].index, steps[0].device);
        let mut commands = Vec::new();
        for recorded in steps {
            let index = self.tap.order.step_in_place_of(recorded.index);
            for moment in [Moment::Before(index), Moment::After(index)] {
                if moment == Moment::After(index) {
                    commands.extend(steps[(index - first) as usize].command.clone());
                }
                if self.next_moment() == Some(moment) {
                    self.execute(device, &commands)?;
                    commands.clear();
                    self.bursts(recorded)?;
                    self.probe(moment, device)?;
                    if self.tap.stop_early && self.next_moment().is_none() {
                        return Ok(());
                    }
                }
            }
        }
        self.execute(device, &commands)
    }

    /// Runs commands one after another.
    fn execute(&mut self, device: u64, commands: &[Command<'_>]) -> io::Result<()> {
        if commands.len() > MAX_QUEUED_COMMANDS || !self.tap.local.contains(&device) {
            return self.emitter.execute(device, commands);
        }
        (commands.iter()).try_for_each(|command| self.emitter.enqueue(device, command))
    }

    /// Writes one of the capture's own records, changed as little as tapping needs. `step` is the
    /// first that the payload executes.
    fn keep(
        &mut self,
        record: &Record<'_>,
        header: RecordHeader,
        payload: Payload<'_>,
        step: Option<&StepSummary<'_>>,
    ) -> io::Result<()> {
        // The runner passes over all else, and some of it is a second copy of the weights.
        let needed = match header.kind {
            RecordType::OPERATION => header.status == Status::OK,
            RecordType::OBJECT => header.object_type == ObjectType::ALLOCATOR,
            _ => false,
        };
        if !needed {
            return Ok(());
        }
        let (mut names, signal);
        let mut payload = payload;
        match &mut payload {
            Payload::PrepareExecutable(_) if self.capture.version().major == 1 => {
                names = Vec::new();
                payload = upgrade(record, &mut names).map_err(io::Error::other)?;
            }
            Payload::Allocation(allocation) => self.adapt(allocation, step),
            Payload::QueueAlloca(alloca) => self.adapt(&mut alloca.allocation, step),
            Payload::ImportBuffer(import) => self.adapt(&mut import.allocation, step),
            Payload::FileObject(file) => {
                if let Some(redirect) = self.tap.files.get(&header.related) {
                    *file = redirect.apply(file);
                    if !redirect.writable && self.tap.without_files.contains(&header.object) {
                        file.reference_type = FileReference::CAPTURED_RANGES;
                        self.to_embed.insert(header.related, &redirect.path);
                    }
                } else if let Some(original) = self.tap.original
                    && is_large_and_embedded(file)
                    && !self.tap.without_files.contains(&header.object)
                {
                    let start = self.offset_of(file.reference);
                    self.in_original.insert(header.related, start);
                    *file = FileObject {
                        queue_affinity: file.queue_affinity,
                        length: self.capture.bytes().len() as u64,
                        access: hal::ACCESS_READ.into(),
                        reference_type: FileReference::EXTERNAL_PATH,
                        reference: original.as_os_str().as_bytes(),
                        ..Default::default()
                    };
                }
            }
            Payload::QueueRead(read) => {
                if let Some(start) = self.in_original.get(&read.file) {
                    read.file_offset = match mem::take(&mut read.data) {
                        [] => start + read.file_offset,
                        data => self.offset_of(data),
                    };
                }
            }
            _ => {}
        }
        // The runner does not wait for an operation that signals nothing, so it gets a signal. It
        // then must not wait for a later record. In an unchanged replay, such work is left late.
        let is_unchanged =
            self.is_first && self.tap.poison.is_none() && matches!(self.tap.order, Order::Recorded);
        if header.operation != Operation::COMMAND_BUFFER_DISPATCH
            && !(is_unchanged && step.is_some_and(|step| step.waits_for_later))
            && let Some([waits, signals]) = timepoints_of(&mut payload)
            && signals.is_empty()
        {
            signal = self.emitter.signal(header.object)?;
            (*waits, *signals) = (&[], &signal);
        }
        if let Payload::QueueRead(read) = payload
            && let Some(path) = self.to_embed.get(&read.file)
            && let Some(target) = step.and_then(|step| step.target)
        {
            return self.emitter.embed_read(&header, read, path, target.length);
        }
        self.emitter.write(&header, &payload)
    }

    /// Lets a buffer be saved, and gives it its slack.
    fn adapt(&self, allocation: &mut Allocation, step: Option<&StepSummary<'_>>) {
        allow_transfers(allocation);
        if let (Some((_, buffers)), Some(step)) = (self.tap.poison, step)
            && (step.allocates).is_some_and(|span| buffers.contains(&span.buffer))
        {
            allocation.size = allocation.size.saturating_add(self.tap.slack);
        }
    }

    /// Where a part of a payload is in the capture.
    fn offset_of(&self, part: &[u8]) -> u64 {
        (part.as_ptr().addr() - self.capture.bytes().as_ptr().addr()) as u64
    }

    fn next_moment(&self) -> Option<Moment> {
        Some(self.tap.probes.get(self.next_probe)?.moment)
    }

    /// Emits the next probe, if this is its moment.
    fn probe(&mut self, moment: Moment, device: u64) -> io::Result<()> {
        if self.next_moment() != Some(moment) {
            return Ok(());
        }
        let Outlet {
            writer,
            file,
            mark,
            staging,
        } = self.outlet(device)?;
        for &(span, at) in &self.tap.probes[self.next_probe].saves {
            let at = self.tap.values_start + at;
            let Some(staging) = staging else {
                self.emitter.write_file(writer, span, file, at)?;
                continue;
            };
            for done in (0..span.length).step_by(staging.length as usize) {
                let length = staging.length.min(span.length - done);
                let source = Span {
                    offset: span.offset + done,
                    length,
                    ..span
                };
                let copy = Span { length, ..staging };
                (self.emitter).execute(device, &[Command::Copy(source, copy)])?;
                self.emitter.write_file(writer, copy, file, at + done)?;
            }
        }
        (self.emitter).write_file(writer, mark, file, self.next_probe as u64)?;
        self.next_probe += 1;
        Ok(())
    }

    fn outlet(&mut self, device: u64) -> io::Result<Outlet> {
        if let Some(&outlet) = self.outlets.get(&device) {
            return Ok(outlet);
        }
        let Self { tap, emitter, .. } = self;
        let (writer, staging) = if tap.without_files.contains(&device) {
            let size = STAGING_SIZE.min(tap.file_length);
            (self.helper, Some(emitter.staging(device, size)?))
        } else {
            (device, None)
        };
        let path = tap.file.as_os_str().as_bytes();
        let file = emitter.import_file(writer, path, tap.file_length)?;
        let mark = emitter.staging(writer, 1)?;
        emitter.host_write(writer, mark.buffer, &[1])?;
        let outlet = Outlet {
            writer,
            file,
            mark,
            staging,
        };
        self.outlets.insert(device, outlet);
        Ok(outlet)
    }
}

impl Redirect {
    fn apply<'a>(&'a self, file: &FileObject<'a>) -> FileObject<'a> {
        FileObject {
            reference: self.path.as_os_str().as_bytes(),
            validation: FileValidation::NONE,
            access: match self.writable {
                true => file.access,
                false => hal::ACCESS_READ.into(),
            },
            ..*file
        }
    }
}

/// The queues on which a step runs or allocates. The host's reads and writes name none.
fn queue_affinity(step: &Step<'_, '_>) -> Option<u64> {
    let affinity = match (step.submission, step.action) {
        (Some(submission), _) => submission.queue_affinity,
        (None, Action::Allocate { request, .. }) => request.queue_affinity,
        _ => return None,
    };
    // Zero stands for any queue.
    Some(if affinity == 0 {
        hal::ANY_QUEUE
    } else {
        affinity
    })
}

fn is_large_and_embedded(file: &FileObject<'_>) -> bool {
    let is_embedded = match file.reference_type {
        FileReference::INLINE_BYTES => file.access & u32::from(hal::ACCESS_WRITE) == 0,
        other => other == FileReference::CAPTURED_RANGES,
    };
    is_embedded && file.length >= LARGE_FILE
}

fn allow_transfers(allocation: &mut Allocation) {
    // Zero stands for the defaults, which allow them.
    if allocation.usage != 0 {
        allocation.usage |= hal::USAGE_TRANSFER;
    }
    if allocation.access != 0 {
        allocation.access |= hal::ACCESS_READ | hal::ACCESS_WRITE;
    }
}

/// The waits and the signals of a queue operation.
fn timepoints_of<'p, 'a>(payload: &'p mut Payload<'a>) -> Option<[&'p mut &'a [Timepoint]; 2]> {
    Some(match payload {
        Payload::QueueExecute(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueAlloca(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueDealloca(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueFill(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueUpdate(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueCopy(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueRead(op) => [&mut op.waits, &mut op.signals],
        Payload::QueueWrite(op) => [&mut op.waits, &mut op.signals],
        Payload::Dispatch(op) => [&mut op.waits, &mut op.signals],
        _ => return None,
    })
}
