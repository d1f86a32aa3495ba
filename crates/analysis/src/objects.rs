//! The objects that a capture has created so far.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::OnceLock;

use halscope_capture::payload::{CommandBufferObject, FileObject, PrepareExecutable};
use halscope_capture::{FileReference, ObjectType, Payload};

use crate::interpret::{Rights, SlotNeeds};
use crate::{Executable, Kernel, Place};

/// An id goes into the dense table only if the table then has at most this many entries for each
/// object, and [`SPARE_IDS`] more. So a huge id cannot allocate a huge table.
const MAX_IDS_PER_OBJECT: u64 = 4;
const SPARE_IDS: usize = 1024;

/// A buffer and its lifetime.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// Its id.
    pub id: u64,
    /// Its size in bytes.
    pub size: u64,
    /// The step that allocates it.
    pub allocated: u64,
    /// The step that releases it, if one is recorded.
    pub released: Option<u64>,
    /// Whether it is allocated in queue order, and so can have a recorded release.
    pub queued: bool,
    /// Whether it is declared not to change once it is filled.
    pub constant: bool,
    /// Whether it only passes data between host and device: it is on the host, and no kernel can
    /// bind it.
    pub staging: bool,
    /// Whether it was asked for in the host's memory.
    pub host_local: bool,
    pub(crate) rights: Rights,
    pub(crate) allocation_record: u64,
    pub(crate) release_record: u64,
}

impl Buffer {
    /// Whether it holds memory once `step` is done.
    pub fn is_live_at(&self, step: u64) -> bool {
        self.allocated <= step && self.released.is_none_or(|released| released > step)
    }

    pub(crate) fn allocation(&self) -> Place {
        Place {
            record: self.allocation_record,
            step: Some(self.allocated),
        }
    }

    pub(crate) fn release(&self) -> Option<Place> {
        self.released.map(|step| Place {
            record: self.release_record,
            step: Some(step),
        })
    }
}

/// A command buffer.
#[derive(Debug)]
pub struct CommandBuffer<'a> {
    /// How it was created.
    pub object: CommandBufferObject,
    /// The record that creates it.
    pub record: u64,
    /// Its fills, updates, copies, dispatches and barriers, each with its record.
    pub commands: Vec<(u64, Payload<'a>)>,
    pub(crate) recording: Recording,
    pub(crate) slot_needs: SlotNeeds,
    /// The record that first submits it.
    pub(crate) submitted: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recording {
    NotBegun,
    Open,
    Ended,
}

/// An imported file.
#[derive(Clone, Copy, Debug)]
pub struct File<'a> {
    /// Its id.
    pub id: u64,
    /// The record that imports it.
    pub record: u64,
    /// What the capture says of it.
    pub object: FileObject<'a>,
}

impl<'a> File<'a> {
    /// Whether replay opens it by its path.
    pub fn is_external(&self) -> bool {
        self.object.reference_type == FileReference::EXTERNAL_PATH
    }

    /// Its contents, if the capture embeds it whole.
    pub fn contents(&self) -> Option<&'a [u8]> {
        (self.object.reference_type == FileReference::INLINE_BYTES).then_some(self.object.reference)
    }

    /// The path that it had when it was recorded, for showing.
    pub fn path(&self) -> Option<Cow<'a, str>> {
        let named = self.contents().is_none() && !self.object.reference.is_empty();
        named.then(|| String::from_utf8_lossy(self.object.reference))
    }
}

/// Every object by id. Ids in a file are only claims, so memory follows the number of objects.
#[derive(Debug, Default)]
pub struct Objects<'a> {
    /// The recorder counts ids up from 1, and those are looked up by position.
    dense: Vec<Entry>,
    sparse: HashMap<u64, Entry>,
    count: u64,
    devices: Vec<u64>,
    pub(crate) buffers: Vec<Buffer>,
    pub(crate) command_buffers: Vec<CommandBuffer<'a>>,
    pub(crate) semaphores: Vec<u64>,
    executables: Vec<Executable<'a>>,
    files: Vec<File<'a>>,
    kernels: Vec<Kernel<'a>>,
    /// Kernels that are dispatched but are in no table.
    unlisted: HashMap<(u64, u32), usize>,
}

/// An object's type, and its position in the list for that type.
#[derive(Clone, Copy, Debug, Default)]
struct Entry(ObjectType, u32);

/// An object as it is created.
pub(crate) enum NewObject<'a> {
    Device,
    Buffer(Buffer),
    CommandBuffer(CommandBuffer<'a>),
    Semaphore(u64),
    File(File<'a>),
    Executable {
        device: u64,
        record: u64,
        prepare: PrepareExecutable<'a>,
    },
    /// One of which only the type matters.
    Plain(ObjectType),
}

impl<'a> Objects<'a> {
    /// The ids of the devices, in the order that the runner's `--device` flags go to them.
    pub fn devices(&self) -> &[u64] {
        &self.devices
    }

    /// The buffers, oldest first.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers
    }

    /// The executables, oldest first.
    pub fn executables(&self) -> &[Executable<'a>] {
        &self.executables
    }

    /// The imported files, oldest first.
    pub fn files(&self) -> &[File<'a>] {
        &self.files
    }

    /// The kernels of all executables.
    pub fn kernels(&self) -> &[Kernel<'a>] {
        &self.kernels
    }

    /// The buffer with this id.
    #[inline]
    pub fn buffer(&self, id: u64) -> Option<&Buffer> {
        self.buffers.get(self.position(id, ObjectType::BUFFER)?)
    }

    /// The command buffer with this id.
    pub fn command_buffer(&self, id: u64) -> Option<&CommandBuffer<'a>> {
        (self.command_buffers).get(self.position(id, ObjectType::COMMAND_BUFFER)?)
    }

    /// The executable with this id.
    pub fn executable(&self, id: u64) -> Option<&Executable<'a>> {
        (self.executables).get(self.position(id, ObjectType::EXECUTABLE)?)
    }

    /// The file with this id.
    pub fn file(&self, id: u64) -> Option<&File<'a>> {
        self.files.get(self.position(id, ObjectType::FILE)?)
    }

    /// The value that the semaphore with this id has reached.
    #[inline]
    pub fn semaphore(&self, id: u64) -> Option<u64> {
        Some(self.semaphores[self.position(id, ObjectType::SEMAPHORE)?])
    }

    /// The type of the object with this id.
    #[inline]
    pub fn type_of(&self, id: u64) -> Option<ObjectType> {
        self.entry(id).map(|entry| entry.0)
    }

    #[inline]
    pub(crate) fn position(&self, id: u64, expected: ObjectType) -> Option<usize> {
        let Entry(found, position) = self.entry(id)?;
        (found == expected).then_some(position as usize)
    }

    #[inline]
    fn entry(&self, id: u64) -> Option<Entry> {
        match usize::try_from(id).ok().and_then(|id| self.dense.get(id)) {
            Some(entry) if entry.0 != ObjectType::NONE => Some(*entry),
            _ if self.sparse.is_empty() => None,
            _ => self.sparse.get(&id).copied(),
        }
    }

    /// Adds an object under an id that is free.
    #[inline]
    pub(crate) fn insert(&mut self, id: u64, object: NewObject<'a>) {
        fn push<T>(object_type: ObjectType, list: &mut Vec<T>, item: T) -> Entry {
            list.push(item);
            Entry(object_type, (list.len() - 1) as u32)
        }
        let entry = match object {
            NewObject::Device => push(ObjectType::DEVICE, &mut self.devices, id),
            NewObject::Buffer(new) => push(ObjectType::BUFFER, &mut self.buffers, new),
            NewObject::CommandBuffer(new) => {
                push(ObjectType::COMMAND_BUFFER, &mut self.command_buffers, new)
            }
            NewObject::Semaphore(value) => push(ObjectType::SEMAPHORE, &mut self.semaphores, value),
            NewObject::File(new) => push(ObjectType::FILE, &mut self.files, new),
            NewObject::Executable {
                device,
                record,
                prepare,
            } => {
                let mut new = Executable {
                    id,
                    device,
                    record,
                    prepare,
                    kernels: None,
                    compiled: OnceLock::new(),
                };
                if let Some(functions) = prepare.functions() {
                    let first = self.kernels.len();
                    for (ordinal, function) in (0..).zip(functions) {
                        let index = self.kernels.len();
                        let kernel = Kernel::new(index, (id, ordinal), Some(function), Some(&new));
                        self.kernels.push(kernel);
                    }
                    new.kernels = Some(first..self.kernels.len());
                }
                push(ObjectType::EXECUTABLE, &mut self.executables, new)
            }
            NewObject::Plain(object_type) => Entry(object_type, 0),
        };
        self.count += 1;
        if id < MAX_IDS_PER_OBJECT * self.count + SPARE_IDS as u64 {
            let id = id as usize;
            if id >= self.dense.len() {
                self.dense.resize(id + SPARE_IDS, Entry::default());
            }
            self.dense[id] = entry;
        } else {
            self.sparse.insert(id, entry);
        }
    }

    /// The index of a kernel, which is made up if no table lists it.
    pub(crate) fn kernel_index(&mut self, executable: u64, ordinal: u32) -> usize {
        let listed = self
            .executable(executable)
            .and_then(|executable| executable.kernels.clone()?.nth(ordinal as usize));
        let place = (executable, ordinal);
        (listed.or_else(|| self.unlisted.get(&place).copied())).unwrap_or_else(|| {
            let index = self.kernels.len();
            let kernel = Kernel::new(index, place, None, self.executable(executable));
            self.kernels.push(kernel);
            self.unlisted.insert(place, index);
            index
        })
    }
}
