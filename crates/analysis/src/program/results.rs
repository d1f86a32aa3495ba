//! Telling a program's results from the host's other reads.

use foldhash::{HashMap, HashSet};

use crate::{Action, Objects, Span, SpanSet, Step};

/// How many of the kernels that may have written a buffer are remembered.
const MAX_WRITERS: usize = 16;

/// A result: bytes that the host reads for the first time since they were written.
#[derive(Clone, Debug)]
pub struct Readback {
    /// The step.
    pub step: u64,
    /// The range, without the parts at its ends that nothing wrote.
    pub span: Span,
    /// The [indices](crate::Kernel::index) of the kernels that may have written it, the latest last.
    pub writers: Vec<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Results {
    pub(super) found: Vec<Readback>,
    /// The first read of each buffer that nothing has written.
    pub(super) blank: Vec<Readback>,
    /// The bytes that any step may have written.
    written: SpanSet,
    /// Those of them that the host has not read since.
    unread: SpanSet,
    /// The buffers that the host has read since their last write.
    read_since_write: HashSet<u64>,
    /// By buffer, the kernels that may have written it.
    writers: HashMap<u64, Vec<usize>>,
}

impl Results {
    /// Takes in a host copy. Its target is no result: a replay only writes the recorded bytes there,
    /// and its source has been counted already.
    pub(super) fn host_copy(&mut self, target: Span) {
        self.unread.remove(target);
    }

    /// Takes in any other step, and the ranges that it may write.
    pub(super) fn step(&mut self, step: &Step<'_, '_>, writes: &[Span], objects: &Objects<'_>) {
        match step.action {
            Action::HostRead { source } => self.read(step.index, source),
            Action::Copy { source, target } => self.copy(source, target, objects),
            Action::Dispatch(launch) => {
                for &span in writes {
                    self.add_writer(span.buffer, launch.kernel.index);
                    self.write(span);
                }
            }
            _ => writes.iter().for_each(|&span| self.write(span)),
        }
    }

    fn copy(&mut self, source: Span, target: Span, objects: &Objects<'_>) {
        // A staging buffer that is used again holds only what is copied this time.
        if self.read_since_write.contains(&target.buffer) {
            (self.written).remove(Span::between(target.buffer, 0, u64::MAX));
        }
        for kernel in self.writers_of(source.buffer) {
            self.add_writer(target.buffer, kernel);
        }
        // A driver may have rounded the length up, and the padding is no part of a result.
        let size = objects.buffer(source.buffer).map_or(u64::MAX, |b| b.size);
        let length = target.length.min(size);
        self.write(Span { length, ..target });
    }

    fn write(&mut self, span: Span) {
        self.read_since_write.remove(&span.buffer);
        self.written.insert(span);
        self.unread.insert(span);
    }

    fn read(&mut self, step: u64, source: Span) {
        let whole = Span::between(source.buffer, 0, u64::MAX);
        if self.read_since_write.insert(source.buffer) && !self.written.overlaps(whole) {
            self.blank.push(Readback {
                step,
                span: Span {
                    length: 0,
                    ..source
                },
                writers: Vec::new(),
            });
        }
        if self.unread.overlaps(source)
            && let Some(span) = self.written.hull_within(source)
        {
            self.unread.remove(source);
            self.found.push(Readback {
                step,
                span,
                writers: self.writers_of(source.buffer),
            });
        }
    }

    fn writers_of(&self, buffer: u64) -> Vec<usize> {
        self.writers.get(&buffer).cloned().unwrap_or_default()
    }

    fn add_writer(&mut self, buffer: u64, kernel: usize) {
        let writers = self.writers.entry(buffer).or_default();
        writers.retain(|&writer| writer != kernel);
        if writers.len() == MAX_WRITERS {
            writers.remove(0);
        }
        writers.push(kernel);
    }
}
