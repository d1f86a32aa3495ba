//! Every step of a program, in memory that follows the file and not the number of steps.
//!
//! A command buffer of a thousand dispatches that is submitted ten thousand times is two megabytes
//! of file and ten million steps. Its submissions are rarely identical, since each brings its own
//! binding table. They are alike in all but their buffers, though.
//!
//! So the steps that one record executes form a *batch*, whose ranges are stored relative to
//! *bases*: for each buffer, the place where the batch first uses it. A batch that is then equal to
//! the last one of its command buffer shares that one's commands, and keeps only its bases.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::Dispatch;
use crate::event::words;
use crate::{Action, Role, Span, Step, Supply};

/// How many bases the builder keeps room for, so that one large batch does not slow all later ones.
const USUAL_BASES: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Timeline<'a> {
    batches: Vec<Batch>,
    commands: Vec<Command<'a>>,
    spans: Vec<RelativeSpan>,
    /// A buffer's id and an offset in it.
    bases: Vec<(u64, u64)>,
}

/// The steps that one record executes. There is at least one.
#[derive(Debug)]
struct Batch {
    record: u64,
    command_buffer: Option<u64>,
    first_step: u64,
    first_dispatch: u64,
    commands: Range<usize>,
    spans: Range<usize>,
    first_base: usize,
}

/// One step of a batch. Its counts and indices start from 0 in each batch.
#[derive(Clone, Debug, PartialEq)]
struct Command<'a> {
    record: u64,
    work: Work<'a>,
    dispatches_before: usize,
    /// The batch's spans that it may write. Just before those come a dispatch's bindings, and then
    /// its indirect workgroup count.
    writes: Range<usize>,
    /// Whether it follows another step of its command buffer with no barrier between them.
    is_concurrent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work<'a> {
    Dispatch {
        kernel: usize,
        constants: &'a [u8],
        bindings: usize,
        has_indirect_count: bool,
    },
    Supply {
        role: Role,
        bytes: Option<&'a [u8]>,
        file: Option<(u64, u64)>,
    },
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct RelativeSpan {
    base: usize,
    /// From the base. It wraps around for a range that starts earlier.
    offset: u64,
    length: u64,
}

impl Batch {
    fn steps(&self) -> Range<u64> {
        self.first_step..self.first_step + self.commands.len() as u64
    }
}

impl<'a> Timeline<'a> {
    pub(super) fn step_count(&self) -> u64 {
        self.batches.last().map_or(0, |batch| batch.steps().end)
    }

    pub(super) fn dispatch_count(&self) -> u64 {
        let last = self.step_count().checked_sub(1);
        (last.and_then(|last| self.step(last))).map_or(0, |last| {
            last.dispatches_before() + u64::from(last.kernel().is_some())
        })
    }

    pub(super) fn step(&self, index: u64) -> Option<StoredStep<'_, 'a>> {
        let later = self.batches.partition_point(|b| b.steps().end <= index);
        Some(self.step_of(self.batches.get(later)?, index))
    }

    pub(super) fn step_of_dispatch(&self, index: u64) -> Option<u64> {
        if index >= self.dispatch_count() {
            return None;
        }
        // It is the last step that has no more than `index` dispatches before it.
        let batch = &self.batches[self.batches.partition_point(|b| b.first_dispatch <= index) - 1];
        let within = (index - batch.first_dispatch) as usize;
        let commands = &self.commands[batch.commands.clone()];
        let later = commands.partition_point(|command| command.dispatches_before <= within);
        Some(batch.first_step + later as u64 - 1)
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = StoredStep<'_, 'a>> {
        (self.batches.iter())
            .flat_map(move |batch| batch.steps().map(move |index| self.step_of(batch, index)))
    }

    pub(super) fn standalone_steps(&self) -> impl Iterator<Item = u64> {
        let standalone = self.batches.iter().filter(|b| b.command_buffer.is_none());
        standalone.flat_map(Batch::steps)
    }

    pub(super) fn unordered_groups(&self) -> impl Iterator<Item = Range<u64>> {
        let groups = self.batches.iter().flat_map(|batch| {
            let commands = &self.commands[batch.commands.clone()];
            let groups = commands.chunk_by(|_, next| next.is_concurrent);
            groups.scan(batch.first_step, |end, group| {
                let start = *end;
                *end += group.len() as u64;
                Some(start..*end)
            })
        });
        groups.filter(|group| group.end - group.start > 1)
    }

    fn step_of<'t>(&'t self, batch: &'t Batch, index: u64) -> StoredStep<'t, 'a> {
        let within = (index - batch.first_step) as usize;
        StoredStep {
            index,
            command: &self.commands[batch.commands.start + within],
            first_dispatch: batch.first_dispatch,
            spans: &self.spans[batch.spans.clone()],
            bases: &self.bases[batch.first_base..],
        }
    }
}

/// One step, with what it takes to give its ranges their buffers back.
pub(super) struct StoredStep<'t, 'a> {
    pub(super) index: u64,
    command: &'t Command<'a>,
    first_dispatch: u64,
    spans: &'t [RelativeSpan],
    bases: &'t [(u64, u64)],
}

impl<'a> StoredStep<'_, 'a> {
    pub(super) fn is_concurrent(&self) -> bool {
        self.command.is_concurrent
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = Span> {
        self.command.writes.clone().map(|at| self.span(at))
    }

    pub(super) fn kernel(&self) -> Option<usize> {
        match self.command.work {
            Work::Dispatch { kernel, .. } => Some(kernel),
            _ => None,
        }
    }

    pub(super) fn dispatch(&self) -> Option<Dispatch> {
        let Work::Dispatch {
            kernel,
            constants,
            bindings,
            has_indirect_count,
        } = self.command.work
        else {
            return None;
        };
        let end = self.command.writes.start - usize::from(has_indirect_count);
        Some(Dispatch {
            index: self.dispatches_before(),
            step: self.index,
            record: self.command.record,
            kernel,
            bindings: (end - bindings..end).map(|at| self.span(at)).collect(),
            workgroups_from: has_indirect_count.then(|| self.span(end)),
            constants: words(constants).collect(),
        })
    }

    pub(super) fn supply(&self) -> Option<Supply<'a>> {
        let Work::Supply { role, bytes, file } = self.command.work else {
            return None;
        };
        Some(Supply {
            step: self.index,
            record: self.command.record,
            role,
            target: self.writes().next()?,
            bytes,
            file,
        })
    }

    fn dispatches_before(&self) -> u64 {
        self.first_dispatch + self.command.dispatches_before as u64
    }

    fn span(&self, at: usize) -> Span {
        let relative = self.spans[at];
        let (buffer, base) = self.bases[relative.base];
        Span {
            buffer,
            offset: base.wrapping_add(relative.offset),
            length: relative.length,
        }
    }
}

#[derive(Default)]
pub(super) struct TimelineBuilder<'a> {
    timeline: Timeline<'a>,
    /// The batch that steps are being added to, and its bases.
    open: Option<Batch>,
    bases: IndexMap<u64, u64, foldhash::fast::RandomState>,
    dispatches: u64,
    after_barrier: bool,
    /// By command buffer, the index of its last batch.
    last_batch: HashMap<u64, usize>,
}

impl<'a> TimelineBuilder<'a> {
    pub(super) fn barrier(&mut self) {
        self.after_barrier = true;
    }

    /// Adds the next step, with the data that it brings in and the ranges that it may write.
    pub(super) fn push(
        &mut self,
        step: &Step<'_, 'a>,
        supply: Option<Supply<'a>>,
        writes: &[Span],
    ) {
        let record = step.submission.map_or(step.record, |s| s.record);
        if let Some(ended) = self.open.take_if(|open| open.record != record) {
            self.close_batch(ended);
        }
        let Timeline {
            commands,
            spans,
            bases,
            ..
        } = &mut self.timeline;
        let batch = self.open.get_or_insert_with(|| Batch {
            record,
            command_buffer: step.submission.and_then(|s| s.command_buffer),
            first_step: step.index,
            first_dispatch: self.dispatches,
            commands: commands.len()..commands.len(),
            spans: spans.len()..spans.len(),
            first_base: bases.len(),
        });
        let mut relative = |span: &Span| {
            let entry = self.bases.entry(span.buffer);
            RelativeSpan {
                base: entry.index(),
                offset: span.offset.wrapping_sub(*entry.or_insert(span.offset)),
                length: span.length,
            }
        };

        let dispatches_before = (self.dispatches - batch.first_dispatch) as usize;
        let work = match (step.action, supply) {
            (Action::Dispatch(launch), _) => {
                let arguments = launch.bindings.iter().chain(&launch.workgroups_from);
                spans.extend(arguments.map(&mut relative));
                self.dispatches += 1;
                Work::Dispatch {
                    kernel: launch.kernel.index,
                    constants: launch.command.constants,
                    bindings: launch.bindings.len(),
                    has_indirect_count: launch.workgroups_from.is_some(),
                }
            }
            (_, Some(supply)) => Work::Supply {
                role: supply.role,
                bytes: supply.bytes,
                file: supply.file,
            },
            _ => Work::Other,
        };
        let first_write = spans.len() - batch.spans.start;
        spans.extend(writes.iter().map(relative));
        commands.push(Command {
            record: step.record,
            work,
            dispatches_before,
            writes: first_write..first_write + writes.len(),
            is_concurrent: batch.command_buffer.is_some()
                && !batch.commands.is_empty()
                && !self.after_barrier,
        });
        (batch.commands.end, batch.spans.end) = (commands.len(), spans.len());
        self.after_barrier = false;
    }

    /// The timeline of the first `records` records.
    pub(super) fn finish(mut self, records: u64) -> Timeline<'a> {
        if let Some(last) = self.open.take() {
            self.close_batch(last);
        }
        self.timeline.batches.retain(|batch| batch.record < records);
        self.timeline
    }

    /// Stores a batch. If it equals the last one of its command buffer, the two share their commands.
    fn close_batch(&mut self, mut batch: Batch) {
        let Timeline {
            batches,
            commands,
            spans,
            bases,
        } = &mut self.timeline;
        bases.extend(self.bases.drain(..));
        if self.bases.capacity() > USUAL_BASES {
            self.bases = IndexMap::default();
        }
        let last = (batch.command_buffer).and_then(|id| self.last_batch.insert(id, batches.len()));
        if let Some(last) = last.map(|index| &batches[index])
            && commands[last.commands.clone()] == commands[batch.commands.clone()]
            && spans[last.spans.clone()] == spans[batch.spans.clone()]
        {
            commands.truncate(batch.commands.start);
            spans.truncate(batch.spans.start);
            (batch.commands, batch.spans) = (last.commands.clone(), last.spans.clone());
        }
        batches.push(batch);
    }
}

#[cfg(test)]
mod tests {
    use halscope_capture::Capture;
    use halscope_testkit::capture::{Builder, UNORDERED, range, slot};

    use crate::Program;

    #[test]
    fn a_command_is_stored_once_whatever_tables_it_is_submitted_with() {
        let mut builder = Builder::default();
        let kernel = (builder.executable(&[("k", 0, 1)]), 0);
        let buffers = [4096; 2].map(|size| builder.allocate(size));
        let commands = builder.begin(false, 1);
        (0..10).for_each(|_| builder.dispatch(commands, kernel, &[], &[slot(0, 0, 16)]));
        builder.end(commands);
        for round in 0..100 {
            let table = [range(buffers[round % 2], 16 * round as u64, 16)];
            builder.execute(commands, &table, UNORDERED);
        }
        let bytes = builder.finish();
        let program = Program::of(&Capture::parse(&bytes).unwrap());
        assert_eq!(program.dispatch_count(), 1000);
        assert_eq!(program.timeline.commands.len(), buffers.len() + 10);
    }
}
