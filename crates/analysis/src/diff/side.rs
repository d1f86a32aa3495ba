//! One capture, boiled down to what can be compared with another.

use std::sync::Arc;

use halscope_hash::Digest;
use indexmap::IndexSet;
use serde::{Serialize, Serializer};

use super::kernels::Dispatched;
use crate::{Memory, Role, Run, Span, StepKind};

/// Stands for a buffer that does not exist.
pub(super) const NO_BUFFER: u32 = u32::MAX;

/// What a step does, free of ids. A loop repeats a few of these, so each is stored once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Operation<'a> {
    pub(super) kind: StepKind,
    /// The device's place among the devices.
    pub(super) device: Option<usize>,
    /// The offset and length of each of [`crate::Action::spans`].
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
    /// An index into [`crate::Objects::kernels`].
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

/// One step, in a few bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub(super) record: u64,
    pub(super) operation: u32,
    /// Where its buffers start in [`Side::buffers`].
    pub(super) buffers: u32,
    pub(super) dispatch: u32,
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
    /// For each range of each step, an index into [`crate::Objects::buffers`].
    pub(super) buffers: Vec<u32>,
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
