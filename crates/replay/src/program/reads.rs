//! Telling a program's results and inputs from the host's reads and writes.

use std::collections::{HashMap, HashSet};

use halscope_analysis::{Action, Span, Step};

use super::spans::SpanSet;

/// How many of the kernels that may have written a buffer are remembered.
const AUTHORS: usize = 16;

/// A result: bytes that the host reads for the first time since they were written.
#[derive(Clone, Debug)]
pub struct Read {
    /// The step.
    pub step: u64,
    /// The range, without the parts at its ends that nothing wrote.
    pub span: Span,
    /// The kernels that may have written it, the latest last.
    pub(crate) authors: Vec<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Reads {
    pub(super) found: Vec<Read>,
    written: SpanSet,
    unread: SpanSet,
    /// Buffers that have been read since their last write.
    drained: HashSet<u64>,
    authors: HashMap<u64, Vec<usize>>,
    /// The last step's range, if that was a host read.
    just_read: Option<Span>,
}

impl Reads {
    /// Whether `step`, which comes next, writes what the host has just read.
    pub(super) fn is_host_copy(&self, step: &Step<'_, '_>) -> bool {
        matches!((step.action, self.just_read), (Action::HostWrite { target, .. }, Some(read))
            if target.length == read.length && target.buffer != read.buffer)
    }

    /// Takes in the next step, and the ranges that it may write.
    pub(super) fn step(&mut self, step: &Step<'_, '_>, writes: &[Span]) {
        let is_host_copy = self.is_host_copy(step);
        self.just_read = None;
        match step.action {
            Action::HostRead { source } => self.read(step.index, source),
            // The capture holds what the copy held when it was recorded. Its source has been seen.
            Action::HostWrite { target, .. } if is_host_copy => return self.unread.remove(target),
            Action::Copy { source, target } => {
                // A staging buffer that is used again holds only what is copied this time.
                if self.drained.contains(&target.buffer) {
                    self.written.remove(Span {
                        offset: 0,
                        length: u64::MAX,
                        ..target
                    });
                }
                let authors = self.authors.get(&source.buffer).cloned();
                for kernel in authors.unwrap_or_default() {
                    self.credit(target.buffer, kernel);
                }
            }
            Action::Dispatch(launch) => {
                for span in writes {
                    self.credit(span.buffer, launch.kernel.index);
                }
            }
            _ => {}
        }
        for &span in writes {
            self.drained.remove(&span.buffer);
            self.written.insert(span);
            self.unread.insert(span);
        }
    }

    fn read(&mut self, step: u64, source: Span) {
        self.just_read = Some(source);
        self.drained.insert(source.buffer);
        if self.unread.hull_within(source).is_some()
            && let Some(span) = self.written.hull_within(source)
        {
            self.unread.remove(source);
            let authors = self.authors.get(&source.buffer).cloned();
            self.found.push(Read {
                step,
                span,
                authors: authors.unwrap_or_default(),
            });
        }
    }

    fn credit(&mut self, buffer: u64, kernel: usize) {
        let authors = self.authors.entry(buffer).or_default();
        authors.retain(|&author| author != kernel);
        if authors.len() == AUTHORS {
            authors.remove(0);
        }
        authors.push(kernel);
    }
}
