//! What the interpreter reports. `'a` is the capture's lifetime, and `'e` that of one event.

use std::fmt;

use halscope_capture::payload::{Allocation, Dispatch, Timepoint};

use crate::{Finding, Kernel, Place, Span};

/// A step, the ordering between steps, or a fault.
#[derive(Clone, Copy, Debug)]
pub enum Event<'e, 'a> {
    /// Something happened to memory.
    Step(&'e Step<'e, 'a>),
    /// A queue operation starts. Its steps follow, if it has any.
    Submit(&'e Submission<'a>),
    /// That operation has ended, and its signals are reached.
    Complete(&'e Submission<'a>),
    /// Within a command buffer, the steps before are ordered before the steps after.
    Barrier,
    /// A scope with this name opens.
    ScopeBegin(&'a [u8]),
    /// The innermost scope, which has this name, closes.
    ScopeEnd(&'a [u8]),
    /// A record cannot mean what it says. If it concerns a step, that step comes next.
    Finding(&'e Finding),
}

/// One operation on a device's queue.
#[derive(Clone, Copy, Debug)]
pub struct Submission<'a> {
    /// The record of the operation.
    pub record: u64,
    /// The device's id.
    pub device: u64,
    /// The queues that may be used.
    pub queue_affinity: u64,
    /// The command buffer that it executes, if that is what it does.
    pub command_buffer: Option<u64>,
    /// The index of its first step, unless it only waits and signals.
    pub first_step: Option<u64>,
    /// What it waits for.
    pub waits: &'a [Timepoint],
    /// What it signals.
    pub signals: &'a [Timepoint],
}

/// One thing that happened to memory.
#[derive(Clone, Copy, Debug)]
pub struct Step<'e, 'a> {
    /// Its place in execution order, from 0.
    pub index: u64,
    /// The record that describes it. A command that is submitted many times has one record.
    pub record: u64,
    /// The device's id.
    pub device: u64,
    /// The queue operation that ran it, unless the host did.
    pub submission: Option<&'e Submission<'a>>,
    /// The scopes that are open, outermost first.
    pub scopes: &'e [&'a [u8]],
    /// What happened.
    pub action: Action<'e, 'a>,
}

impl Step<'_, '_> {
    /// Where it is, for a finding.
    pub fn place(&self) -> Place {
        Place {
            record: self.record,
            step: Some(self.index),
        }
    }
}

/// What a step does.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are plain from their variants")]
pub enum Action<'e, 'a> {
    /// A buffer comes to be. The span is all of it.
    Allocate {
        buffer: Span,
        request: &'e Allocation,
    },
    /// A buffer is released. The span is all of it, or empty if it was not live.
    Release { buffer: Span },
    /// The host writes through a mapping, or imports its own memory.
    HostWrite { target: Span, data: &'a [u8] },
    /// The host maps a range for reading, or invalidates one that is mapped. What it read is not recorded.
    HostRead { source: Span },
    /// A file is read into a buffer. `data` is there if the capture embeds it.
    FileRead {
        file: u64,
        offset: u64,
        target: Span,
        data: Option<&'a [u8]>,
    },
    /// A buffer is written to a file.
    FileWrite {
        source: Span,
        file: u64,
        offset: u64,
    },
    /// A pattern is repeated over a range.
    Fill { target: Span, pattern: &'a [u8] },
    /// The device writes bytes that the host supplied.
    Update { target: Span, data: &'a [u8] },
    /// One range is copied to another.
    Copy { source: Span, target: Span },
    /// A kernel runs.
    Dispatch(Launch<'e, 'a>),
}

impl Action<'_, '_> {
    /// Which kind of action it is.
    pub fn kind(&self) -> StepKind {
        match self {
            Self::Allocate { .. } => StepKind::Allocate,
            Self::Release { .. } => StepKind::Release,
            Self::HostWrite { .. } => StepKind::HostWrite,
            Self::HostRead { .. } => StepKind::HostRead,
            Self::FileRead { .. } => StepKind::FileRead,
            Self::FileWrite { .. } => StepKind::FileWrite,
            Self::Fill { .. } => StepKind::Fill,
            Self::Update { .. } => StepKind::Update,
            Self::Copy { .. } => StepKind::Copy,
            Self::Dispatch(_) => StepKind::Dispatch,
        }
    }

    /// The range that is known to be read. A dispatch's bindings say nothing so exact.
    pub fn source(&self) -> Option<Span> {
        match *self {
            Self::HostRead { source }
            | Self::FileWrite { source, .. }
            | Self::Copy { source, .. } => Some(source),
            Self::Dispatch(launch) => launch.workgroups_from,
            _ => None,
        }
    }

    /// The range that is known to be written.
    pub fn target(&self) -> Option<Span> {
        match *self {
            Self::HostWrite { target, .. }
            | Self::FileRead { target, .. }
            | Self::Fill { target, .. }
            | Self::Update { target, .. }
            | Self::Copy { target, .. } => Some(target),
            _ => None,
        }
    }

    /// Every range that it involves.
    pub fn spans(&self) -> impl Iterator<Item = Span> {
        let others = match self {
            Self::Allocate { buffer, .. } | Self::Release { buffer } => {
                std::slice::from_ref(buffer)
            }
            Self::Dispatch(launch) => launch.bindings,
            _ => &[],
        };
        (self.source().into_iter())
            .chain(self.target())
            .chain(others.iter().copied())
    }
}

/// One execution of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'e, 'a> {
    /// Its place among the dispatches, from 0.
    pub index: u64,
    /// The kernel.
    pub kernel: &'e Kernel<'a>,
    /// The ranges that the kernel is given.
    pub bindings: &'e [Span],
    /// Where the device reads the workgroup count, if the command does not give it.
    pub workgroups_from: Option<Span>,
    /// The command as recorded, with its workgroups and push constants.
    pub command: &'e Dispatch<'a>,
}

impl<'a> Launch<'_, 'a> {
    /// The push constants.
    pub fn constants(&self) -> impl Iterator<Item = u32> + use<'a> {
        words(self.command.constants)
    }

    /// Whether it is known to have no workgroups, so that a driver may skip it.
    pub fn is_empty(&self) -> bool {
        self.workgroups_from.is_none() && self.command.workgroup_count.contains(&0)
    }

    /// The size of a workgroup: the command's, or else the kernel's own, or else zeros.
    pub fn workgroup_size(&self) -> [u32; 3] {
        match (self.command.workgroup_size, self.kernel.function) {
            ([0, 0, 0], Some(function)) => function.workgroup_size,
            (size, _) => size,
        }
    }
}

/// Little-endian words, of which the last may be short.
pub(crate) fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    (bytes.chunks(4))
        .map(|bytes| (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u32::from(byte)))
}

/// A fill pattern as the little-endian number that it is.
pub fn hex(pattern: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_str("0x")?;
        (pattern.iter().rev()).try_for_each(|byte| write!(f, "{byte:02x}"))
    })
}

/// The kinds of [`Action`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is described in `Action`")]
pub enum StepKind {
    Allocate,
    Release,
    HostWrite,
    HostRead,
    FileRead,
    FileWrite,
    Fill,
    Update,
    Copy,
    Dispatch,
}

impl StepKind {
    /// Its name in text and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allocate => "allocate",
            Self::Release => "release",
            Self::HostWrite => "host_write",
            Self::HostRead => "host_read",
            Self::FileRead => "file_read",
            Self::FileWrite => "file_write",
            Self::Fill => "fill",
            Self::Update => "update",
            Self::Copy => "copy",
            Self::Dispatch => "dispatch",
        }
    }
}
