//! Running work more than once in one process, so that it can be timed.
//!
//! This is hard because a program changes its own memory. Work that simply ran again would start
//! from other values, and an index that has moved on can take a kernel out of bounds. So a further
//! pass also repeats every write that led up to the work, and a dispatch that is repeated alone has
//! what it writes put back afterwards.

use std::collections::HashMap;
use std::io::{self, Write};

use halscope_analysis::Span;
use halscope_capture::payload::{
    BufferBarrier, BufferRef, CommandCopy, ExecutionBarrier, QueueCopy, QueueDealloca,
    QueueExecute, WaitEvents,
};
use halscope_capture::{ObjectType, Operation, Payload, Record, RecordHeader, RecordType, Status};

use super::Moment;
use super::keep::timepoints_of;
use super::rewriter::{Rewriter, StepSummary};
use crate::emit::{Command, hal};

/// What an idle submission fills, at the start of the spare buffer.
const IDLE_BYTES: u64 = 64;

/// The work that runs more than once.
#[derive(Clone, Copy, Debug, Default)]
pub enum Repeat<'t> {
    /// Each step runs once.
    #[default]
    Nothing,
    /// The whole program. No queue operation is added to its own.
    Program {
        /// How many more times it runs.
        passes: usize,
        /// The steps that only the first pass makes, in order. A release among them is left out of
        /// that pass too.
        setup: &'t [u64],
    },
    /// These dispatches, which are in order, also run in bursts just before their turn.
    Dispatches(&'t [Bursts]),
}

/// How one dispatch is repeated. The probes just before its step come in threes. Between the first
/// two is an almost empty submission, to measure the overhead. Between the last two is a burst.
#[derive(Clone, Debug)]
pub struct Bursts {
    /// The dispatch's step.
    pub step: u64,
    /// How often it runs in a burst.
    pub count: usize,
    /// The ranges that it may write.
    pub writes: Vec<Span>,
}

/// The ids that buffers and command buffers have in this pass. The runner assigns an id only once.
#[derive(Default)]
pub(super) struct Renamed(HashMap<u64, u64>);

/// Owns the lists of a payload whose ids have changed.
#[derive(Default)]
struct RenamedLists {
    bindings: Vec<BufferRef>,
    barriers: Vec<BufferBarrier>,
}

impl Renamed {
    fn id(&self, id: u64) -> u64 {
        *self.0.get(&id).unwrap_or(&id)
    }

    fn reference(&self, range: BufferRef) -> BufferRef {
        match self.0.get(&range.buffer()) {
            Some(&id) => BufferRef::direct(id, range.offset(), range.length()),
            None => range,
        }
    }

    fn payload<'p>(&self, mut payload: Payload<'p>, lists: &'p mut RenamedLists) -> Payload<'p> {
        let RenamedLists { bindings, barriers } = lists;
        let rename = |range: &mut BufferRef| *range = self.reference(*range);
        let renamed = |ranges: &[BufferRef]| ranges.iter().map(|&r| self.reference(r)).collect();
        match &mut payload {
            Payload::QueueExecute(execute) => {
                execute.command_buffer = self.id(execute.command_buffer);
                *bindings = renamed(execute.bindings);
                execute.bindings = bindings;
            }
            Payload::Dispatch(dispatch) => {
                rename(&mut dispatch.workgroup_count_ref);
                *bindings = renamed(dispatch.bindings);
                dispatch.bindings = bindings;
            }
            Payload::QueueDealloca(release) => rename(&mut release.buffer),
            Payload::QueueFill(fill) => rename(&mut fill.target),
            Payload::QueueUpdate(update) => rename(&mut update.target),
            Payload::QueueRead(read) => rename(&mut read.target),
            Payload::QueueWrite(write) => rename(&mut write.source),
            Payload::CommandFill(fill) => rename(&mut fill.target),
            Payload::CommandUpdate(update) => rename(&mut update.target),
            Payload::QueueCopy(QueueCopy { source, target, .. })
            | Payload::CommandCopy(CommandCopy { source, target, .. }) => {
                rename(source);
                rename(target);
            }
            Payload::ExecutionBarrier(ExecutionBarrier {
                buffer_barriers, ..
            })
            | Payload::WaitEvents(WaitEvents {
                buffer_barriers, ..
            }) => {
                barriers.extend(buffer_barriers.iter().map(|&barrier| BufferBarrier {
                    buffer: self.reference(barrier.buffer),
                    ..barrier
                }));
                *buffer_barriers = barriers;
            }
            _ => {}
        }
        payload
    }
}

impl<W: Write> Rewriter<'_, W> {
    /// Writes a record for a further pass over the program, if that needs it.
    pub(super) fn record_again(
        &mut self,
        record: &Record<'_>,
        steps: &[StepSummary<'_>],
        setup: &[u64],
        renamed: &mut Renamed,
    ) -> io::Result<()> {
        let header = record.header();
        let creates = match steps {
            [] => header.operation == Operation::DEVICE_CREATE_COMMAND_BUFFER,
            // An import is an allocation and a write in one, and both are repeated or neither.
            [first, ..] => first.allocates.is_some(),
        };
        let is_work = match steps {
            [] => {
                header.object_type == ObjectType::COMMAND_BUFFER
                    || header.operation == Operation::QUEUE_EXECUTE
                    || creates
            }
            _ => !steps
                .iter()
                .all(|step| setup.binary_search(&step.index).is_ok()),
        };
        if !is_work || header.kind != RecordType::OPERATION || header.status != Status::OK {
            return Ok(());
        }
        if creates {
            renamed.0.insert(header.related, self.emitter.new_id());
        }
        let header = RecordHeader {
            object: renamed.id(header.object),
            related: renamed.id(header.related),
            ..header
        };
        let mut lists = RenamedLists::default();
        let mut payload = renamed.payload(record.payload(), &mut lists);
        // The first pass has reached the recorded timepoints. `keep` adds a new signal instead.
        if let Some([waits, signals]) = timepoints_of(&mut payload) {
            (*waits, *signals) = (&[], &[]);
        }
        self.keep(record, header, payload, steps.first())
    }

    /// Writes a release as an operation that only waits and signals, since later passes use the buffer.
    pub(super) fn skip_release(
        &mut self,
        record: &Record<'_>,
        release: QueueDealloca<'_>,
        step: &StepSummary<'_>,
    ) -> io::Result<()> {
        let header = RecordHeader {
            operation: Operation::QUEUE_EXECUTE,
            related: 0,
            ..record.header()
        };
        let barrier = Payload::QueueExecute(QueueExecute {
            queue_affinity: release.queue_affinity,
            waits: release.waits,
            signals: release.signals,
            ..Default::default()
        });
        self.keep(record, header, barrier, Some(step))
    }

    /// Emits the bursts of a dispatch with their probes, if it has any.
    pub(super) fn bursts(&mut self, step: &StepSummary<'_>) -> io::Result<()> {
        let (moment, device) = (Moment::Before(step.index), step.device);
        let (Repeat::Dispatches(all), Some(command)) = (self.tap.repeat, &step.command) else {
            return Ok(());
        };
        let found = all.binary_search_by_key(&step.index, |bursts| bursts.step);
        let (Ok(found), true) = (found, self.next_moment() == Some(moment)) else {
            return Ok(());
        };
        let Bursts { count, writes, .. } = &all[found];

        let mut spare = self.spare(device, all)?;
        let idle = [Command::Fill(
            Span {
                length: IDLE_BYTES,
                ..spare
            },
            &[0],
        )];
        spare.offset = IDLE_BYTES;
        let (mut save, mut restore) = (Vec::new(), Vec::new());
        for &span in writes.iter().filter(|span| span.length > 0) {
            spare.length = span.length;
            save.push(Command::Copy(span, spare));
            restore.push(Command::Copy(spare, span));
            spare.offset += span.length;
        }
        self.execute(device, &save)?;
        let burst = (self.emitter).record(device, &vec![command.clone(); *count], hal::REUSABLE)?;
        let idle = self.emitter.record(device, &idle, hal::REUSABLE)?;
        while self.next_moment() == Some(moment) {
            for command_buffer in [idle, burst] {
                self.probe(moment, device)?;
                self.emitter.submit(device, command_buffer)?;
            }
            self.probe(moment, device)?;
            self.execute(device, &restore)?;
        }
        Ok(())
    }

    /// The device's buffer that can hold what any one of the dispatches writes.
    fn spare(&mut self, device: u64, all: &[Bursts]) -> io::Result<Span> {
        if let Some(&spare) = self.spares.get(&device) {
            return Ok(spare);
        }
        let written = |bursts: &Bursts| bursts.writes.iter().map(|span| span.length).sum();
        let size = all.iter().map(written).fold(0, u64::max) + IDLE_BYTES;
        let spare = self.emitter.storage(device, size)?;
        self.spares.insert(device, spare);
        Ok(spare)
    }
}
