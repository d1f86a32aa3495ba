//! Reading a capture's steps into a [`Side`].

use halscope_capture::{Capture, FileValidation, ObjectType};
use halscope_hash::Digest;
use indexmap::IndexSet;

use super::kernels::dispatched;
use super::side::{Arguments, Detail, FilePlace, NO_BUFFER, Operation, PairedBy, Row, Side};
use crate::{
    Action, Crossing, Event, File, Memory, Objects, Severity, Step, Supply, Traffic, interpret,
};

/// How many steps and ranges together are kept. Submitting a long command buffer many times lets
/// a small file execute any number.
const MAX_ENTRIES: usize = 1 << 26;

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
                    self.leave_last_step_unpaired();
                    let action = Action::Copy { source, target };
                    self.step(&Step { action, ..*step }, None, objects, data);
                }
                Some(Crossing::RepeatedRead) => {
                    self.step(step, None, objects, data);
                    self.leave_last_step_unpaired();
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

    fn leave_last_step_unpaired(&mut self) {
        if let Some(row) = self.rows.last_mut() {
            row.paired_by = PairedBy::Nothing;
        }
    }

    /// An earlier step turns out to supply data, so it will be compared by that data.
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
