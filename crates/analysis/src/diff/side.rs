//! One capture, boiled down to what can be compared with another.

use std::sync::Arc;

use halscope_capture::{Capture, FileValidation, ObjectType};
use halscope_hash::Digest;
use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::kernels::{Dispatched, dispatched};
use crate::{
    Action, Crossing, Event, File, Memory, Objects, Role, Run, Severity, Span, Step, StepKind,
    Supply, Traffic, interpret,
};

/// How many steps and ranges together are kept. Submitting a long command buffer many times lets
/// a small file execute any number.
const MAX_ENTRIES: usize = 1 << 26;

/// Stands for a buffer that does not exist.
pub(super) const NO_BUFFER: u32 = u32::MAX;

/// Reads data for a [`Side`], which leaves files and their memory to its caller.
pub trait Fingerprints {
    /// The fingerprint of bytes within the capture.
    fn embedded(&mut self, bytes: &[u8]) -> Digest;

    /// The fingerprint of a range of an external file, if that can be read.
    fn external(&mut self, file: &File<'_>, offset: u64, length: u64) -> Option<Digest>;
}

/// A capture executes more than can be held for comparing.
#[derive(Debug, thiserror::Error)]
#[error("it is too long to compare: the limit is {MAX_ENTRIES} steps and ranges together")]
pub struct TooLong;

/// What a step does, free of ids. A loop repeats a few of these, so each is stored once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operation<'a> {
    pub(super) kind: StepKind,
    /// The device's place among the devices.
    pub(super) device: Option<usize>,
    /// The offset and length of each of [`Action::spans`].
    pub(super) ranges: Vec<(u64, u64)>,
    pub(super) detail: Detail<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Detail<'a> {
    None,
    MemoryType(u32),
    Pattern(&'a [u8]),
    Data {
        role: Role,
        fingerprint: Option<Digest>,
        file: Option<FilePlace>,
    },
    FileWrite(FilePlace),
    Launch(Arguments<'a>),
}

/// All that is known of a range of a file without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct FilePlace {
    pub(super) offset: u64,
    pub(super) file_length: u64,
    pub(super) file_digest: Option<u64>,
    pub(super) has_path: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Arguments<'a> {
    /// An index into [`Objects::kernels`].
    pub(super) kernel: usize,
    /// `None` if the device reads the count from the first range.
    pub(super) workgroups: Option<[u32; 3]>,
    pub(super) workgroup_size: [u32; 3],
    pub(super) local_memory: u32,
    pub(super) flags: u32,
    pub(super) constants: &'a [u8],
}

/// How a step finds its partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum PairedBy {
    /// It is work, and goes by its place in the sequence.
    Order,
    /// It brings weights in, which the compiler has done in any order. It goes with its buffer or
    /// its data.
    Data,
    /// It allocates or releases a buffer, and goes with that buffer.
    Buffer,
    /// It needs none: the host reads what it has just read, or reads only in order to copy.
    Nothing,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    record: u64,
    pub(super) operation: u32,
    /// Where its buffers start in [`Side::buffers`].
    buffers: u32,
    dispatch: u32,
    pub(super) paired_by: PairedBy,
    /// Whether no barrier parts it from the step before, in the same command buffer.
    pub(super) concurrent: bool,
}

/// One of the two captures of a [`Diff`](super::Diff).
#[derive(Debug)]
pub struct Side<'a> {
    /// Its objects and totals.
    pub run: Run<'a>,
    /// Its memory.
    pub memory: Memory,
    /// How many of its records cannot mean what they say, or wait for what has not happened.
    pub faults: u64,
    pub(super) kernels: Dispatched,
    pub(super) operations: IndexSet<Operation<'a>, foldhash::fast::RandomState>,
    pub(super) rows: Vec<Row>,
    /// For each range of each step, an index into [`Objects::buffers`].
    buffers: Vec<u32>,
}

/// A step of a [`Side`].
#[derive(Clone, Debug, Serialize)]
pub struct StepOutline {
    /// Its index.
    pub step: u64,
    /// The record that describes it.
    pub record: u64,
    /// What it does.
    #[serde(skip)]
    pub kind: StepKind,
    /// For a dispatch, its index among the dispatches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dispatch: Option<u64>,
    /// For a dispatch, the name of its kernel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<Arc<str>>,
    /// For any other step, the range that it writes, or else the one that it involves.
    #[serde(flatten)]
    pub span: Option<Span>,
    /// For a step that brings data in, what that is to the program.
    #[serde(skip)]
    pub role: Option<Role>,
    /// The fingerprint of that data, if it could be read.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_hex")]
    pub fingerprint: Option<Digest>,
}

fn as_hex<S: Serializer>(digest: &Option<Digest>, serializer: S) -> Result<S::Ok, S::Error> {
    digest
        .map(|digest| digest.to_string())
        .serialize(serializer)
}

impl<'a> Side<'a> {
    /// Follows a capture to its end.
    pub fn read(capture: &Capture<'a>, data: &mut impl Fingerprints) -> Result<Self, TooLong> {
        let mut reader = Reader::default();
        let run = interpret(capture, |event, objects| reader.event(event, objects, data))?;
        let mut side = Self {
            kernels: dispatched(&run.objects, &reader.dispatches, data),
            run,
            memory: reader.memory,
            faults: reader.faults,
            operations: reader.operations,
            rows: reader.rows,
            buffers: reader.buffers,
        };
        side.trim_preloaded(reader.imports, data);
        Ok(side)
    }

    /// The formats of the executables that it dispatches, in order of name.
    pub fn targets(&self) -> &[String] {
        &self.kernels.targets
    }

    /// How many steps load weights that could not be read.
    pub fn unread_weights(&self) -> u64 {
        let is_unread = |&step: &usize| {
            matches!(
                self.operation(step).detail,
                Detail::Data {
                    fingerprint: None,
                    ..
                }
            )
        };
        (0..self.rows.len()).filter(is_unread).count() as u64
    }

    pub(super) fn outline(&self, step: usize) -> StepOutline {
        let (row, operation) = (&self.rows[step], self.operation(step));
        let (kernel, role, fingerprint) = match operation.detail {
            Detail::Launch(launch) => (Some(self.kernels.get(launch.kernel)), None, None),
            Detail::Data {
                role, fingerprint, ..
            } => (None, Some(role), fingerprint),
            _ => (None, None, None),
        };
        let last = operation.ranges.len().wrapping_sub(1);
        StepOutline {
            step: step as u64,
            record: row.record,
            kind: operation.kind,
            dispatch: self.dispatch_index(step),
            kernel: kernel.map(|kernel| kernel.name.clone()),
            span: self.span(step, last).filter(|_| kernel.is_none()),
            role,
            fingerprint,
        }
    }

    /// A step's index among the dispatches, if it is one.
    pub(super) fn dispatch_index(&self, step: usize) -> Option<u64> {
        (self.operation(step).kind == StepKind::Dispatch).then(|| self.rows[step].dispatch.into())
    }

    /// The kernel of each dispatch, as a place in the list of those that are dispatched.
    pub(super) fn dispatched(&self) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter_map(|step| match self.operation(step).detail {
            Detail::Launch(launch) => Some(self.kernels.places[&launch.kernel]),
            _ => None,
        })
    }

    pub(super) fn operation(&self, step: usize) -> &Operation<'a> {
        &self.operations[self.rows[step].operation as usize]
    }

    /// The buffer of each of a step's ranges.
    pub(super) fn buffers(&self, step: usize) -> &[u32] {
        let next = self.rows.get(step + 1);
        let end = next.map_or(self.buffers.len(), |next| next.buffers as usize);
        &self.buffers[self.rows[step].buffers as usize..end]
    }

    pub(super) fn span(&self, step: usize, index: usize) -> Option<Span> {
        let &(offset, length) = self.operation(step).ranges.get(index)?;
        let buffer = (self.run.objects.buffers()).get(self.buffers(step)[index] as usize);
        Some(Span {
            buffer: buffer.map_or(0, |buffer| buffer.id),
            offset,
            length,
        })
    }
}

#[derive(Default)]
struct Reader<'a> {
    memory: Memory,
    faults: u64,
    /// How often each kernel is dispatched.
    dispatches: Vec<u64>,
    operations: IndexSet<Operation<'a>, foldhash::fast::RandomState>,
    rows: Vec<Row>,
    buffers: Vec<u32>,
    concurrent: bool,
    /// The steps that fill an imported buffer, with its bytes.
    imports: Vec<(usize, &'a [u8])>,
    traffic: Traffic<'a>,
    /// Room for a step's ranges.
    ranges: Vec<(u64, u64)>,
    devices: foldhash::HashMap<u64, usize>,
    /// By file (or 0), offset (or address) and length, as a command may be submitted many times.
    fingerprints: foldhash::HashMap<[u64; 3], Option<Digest>>,
}

impl<'a> Reader<'a> {
    #[inline]
    fn event(
        &mut self,
        event: Event<'_, 'a>,
        objects: &Objects<'a>,
        data: &mut impl Fingerprints,
    ) -> Result<(), TooLong> {
        match event {
            Event::Step(_) if self.rows.len() + self.buffers.len() > MAX_ENTRIES => {
                return Err(TooLong);
            }
            Event::Step(step) => match self.traffic.step(step, objects) {
                // Later versions of IREE have the device make this copy.
                Some(Crossing::HostCopy { source, target }) => {
                    self.silence_last_step();
                    let action = Action::Copy { source, target };
                    self.step(&Step { action, ..*step }, None, objects, data);
                }
                Some(Crossing::RepeatedRead) => {
                    self.step(step, None, objects, data);
                    self.silence_last_step();
                }
                Some(Crossing::FedBack(supply)) => {
                    self.attach_data(&supply, objects, data);
                    self.step(step, None, objects, data);
                }
                Some(Crossing::Supply(supply)) => self.step(step, Some(&supply), objects, data),
                None => self.step(step, None, objects, data),
            },
            Event::Submit(submission) => {
                let unmet = submission.waits.iter().filter(|wait| {
                    (objects.semaphore(wait.semaphore())).is_some_and(|now| now < wait.value())
                });
                self.faults += unmet.count() as u64;
            }
            Event::Barrier | Event::Complete(_) => self.concurrent = false,
            Event::Finding(finding) if finding.code.severity() == Severity::Error => {
                self.faults += 1;
            }
            _ => {}
        }
        Ok(())
    }

    fn silence_last_step(&mut self) {
        if let Some(row) = self.rows.last_mut() {
            row.paired_by = PairedBy::Nothing;
        }
    }

    /// Has an earlier step compared by the data that it turns out to supply.
    fn attach_data(
        &mut self,
        supply: &Supply<'a>,
        objects: &Objects<'a>,
        data: &mut impl Fingerprints,
    ) {
        let detail = self.supplied(supply, objects, data);
        let row = &mut self.rows[supply.step as usize];
        let operation = Operation {
            detail,
            ..self.operations[row.operation as usize].clone()
        };
        row.operation = self.operations.insert_full(operation).0 as u32;
    }

    fn step(
        &mut self,
        step: &Step<'_, 'a>,
        supply: Option<&Supply<'a>>,
        objects: &Objects<'a>,
        data: &mut impl Fingerprints,
    ) {
        self.memory.apply(step);
        let first_buffer = self.buffers.len() as u32;
        let mut ranges = std::mem::take(&mut self.ranges);
        ranges.clear();
        step.action.spans().for_each(|span| {
            let position = objects.position(span.buffer, ObjectType::BUFFER);
            self.buffers.push(position.map_or(NO_BUFFER, |p| p as u32));
            ranges.push((span.offset, span.length));
        });
        let operation = Operation {
            kind: step.action.kind(),
            device: self.device(step.device, objects),
            ranges,
            detail: match supply {
                Some(supply) => self.supplied(supply, objects, data),
                None => Self::detail(step, objects),
            },
        };
        let index = (self.operations.get_index_of(&operation))
            .unwrap_or_else(|| self.operations.insert_full(operation.clone()).0);
        self.ranges = operation.ranges;

        let (mut paired_by, mut dispatch) = (PairedBy::Order, 0);
        match step.action {
            // A second release, or an allocation under an id that is taken, is of no lifetime.
            Action::Allocate { buffer, .. } | Action::Release { buffer } => {
                let buffer = objects.buffer(buffer.buffer);
                if buffer.is_some_and(|b| b.released.unwrap_or(b.allocated) == step.index) {
                    paired_by = PairedBy::Buffer;
                }
            }
            Action::FileRead { .. } => paired_by = PairedBy::Data,
            Action::HostWrite { target, data } => {
                // IREE imports a module's constants if they happen to be aligned in memory, and
                // otherwise reads them as a file.
                if objects.buffer(target.buffer).is_some_and(|b| b.constant) {
                    paired_by = PairedBy::Data;
                }
                // Only an import allocates and writes in one record.
                if self
                    .rows
                    .last()
                    .is_some_and(|row| row.record == step.record)
                {
                    self.imports.push((self.rows.len(), data));
                }
            }
            Action::Dispatch(launch) => {
                self.dispatches.resize(objects.kernels().len(), 0);
                self.dispatches[launch.kernel.index] += 1;
                dispatch = launch.index as u32;
            }
            _ => {}
        }
        self.rows.push(Row {
            record: step.record,
            operation: index as u32,
            buffers: first_buffer,
            dispatch,
            paired_by,
            concurrent: self.concurrent,
        });
        self.concurrent = step.submission.is_some();
    }

    fn device(&mut self, id: u64, objects: &Objects<'a>) -> Option<usize> {
        let known = self.devices.len();
        (self.devices).extend(objects.devices()[known..].iter().copied().zip(known..));
        self.devices.get(&id).copied()
    }

    fn supplied(
        &mut self,
        supply: &Supply<'a>,
        objects: &Objects<'a>,
        data: &mut impl Fingerprints,
    ) -> Detail<'a> {
        Detail::Data {
            role: supply.role,
            fingerprint: self.fingerprint(supply, objects, data),
            file: (supply.file).map(|(id, offset)| place(objects.file(id), offset)),
        }
    }

    /// The detail of a step that supplies no data.
    fn detail(step: &Step<'_, 'a>, objects: &Objects<'a>) -> Detail<'a> {
        match step.action {
            Action::Allocate { request, .. } => Detail::MemoryType(request.memory_type),
            Action::Fill { pattern, .. } => Detail::Pattern(pattern),
            Action::FileWrite { file, offset, .. } => Detail::FileWrite(FilePlace {
                file_digest: None,
                ..place(objects.file(file), offset)
            }),
            Action::Dispatch(launch) => Detail::Launch(Arguments {
                kernel: launch.kernel.index,
                workgroups: (launch.workgroups_from.is_none())
                    .then_some(launch.command.workgroup_count),
                workgroup_size: launch.workgroup_size(),
                local_memory: launch.command.local_memory,
                flags: launch.command.flags,
                constants: launch.command.constants,
            }),
            _ => Detail::None,
        }
    }

    fn fingerprint(
        &mut self,
        supply: &Supply<'a>,
        objects: &Objects<'a>,
        data: &mut impl Fingerprints,
    ) -> Option<Digest> {
        if let Some(bytes) = supply.bytes {
            let key = [0, bytes.as_ptr().addr() as u64, bytes.len() as u64];
            return *(self.fingerprints.entry(key)).or_insert_with(|| Some(data.embedded(bytes)));
        }
        let ((id, offset), length) = (supply.file?, supply.target.length);
        let file = objects.file(id).filter(|file| file.is_external())?;
        *(self.fingerprints.entry([id, offset, length]))
            .or_insert_with(|| data.external(file, offset, length))
    }
}

fn place(file: Option<&File<'_>>, offset: u64) -> FilePlace {
    let object = file.map(|file| &file.object);
    FilePlace {
        offset,
        has_path: file.is_some_and(|file| file.path().is_some()),
        file_length: object.map_or(0, |object| object.length),
        file_digest: object
            .filter(|object| object.validation == FileValidation::DIGEST)
            .and_then(|object| object.digest.first_chunk().copied())
            .map(u64::from_le_bytes),
    }
}
