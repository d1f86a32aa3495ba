//! Data flow: which steps wrote the bytes that a step reads.
//!
//! This is hard because the compiler packs many tensors into one scratch buffer and reuses its
//! bytes, so two steps that share a buffer or a binding may share no value. Instead, the IR's exact
//! tensors are followed byte by byte.

use foldhash::HashMap;
use halscope_capture::Capture;
use rangemap::RangeMap;

use crate::{Action, Event, Ir, Objects, Span, Step, Tensor, Tensors, walk};

/// How many of the steps that may have written a byte are remembered.
const MAX_WRITERS: usize = 16;

/// A write of an earlier step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Writer {
    /// The step.
    pub step: u64,
    /// The index among that dispatch's [writes](Tensors::writes). 0 if it has no tensors.
    pub write: usize,
}

/// Follows the data as the steps stream past.
#[derive(Debug)]
pub struct Flow<'i> {
    ir: &'i Ir,
    /// By buffer and byte, the last step that surely wrote it and the later ones that may have.
    buffers: HashMap<u64, RangeMap<u64, Vec<Writer>>>,
    tensors: Option<Tensors>,
    writers: Vec<Vec<Writer>>,
}

impl<'i> Flow<'i> {
    /// Starts before the first step.
    pub fn new(ir: &'i Ir) -> Self {
        Self {
            ir,
            buffers: HashMap::default(),
            tensors: None,
            writers: Vec::new(),
        }
    }

    /// The tensors of the last step, if that was a dispatch that the IR covers.
    pub fn tensors(&self) -> Option<&Tensors> {
        self.tensors.as_ref()
    }

    /// The writers of each read of the last step, in ascending order. The reads of a dispatch are
    /// its [tensors](Self::tensors), or else its bindings, and then its indirect workgroup count.
    pub fn writers(&self) -> &[Vec<Writer>] {
        &self.writers
    }

    /// Takes the next step. It must be shown every step, in order.
    pub fn step<'a>(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) {
        let writer = |write| Writer {
            step: step.index,
            write,
        };
        let tensors = self.ir.tensors_of(step);
        let guessed = match step.action {
            Action::Dispatch(launch) if tensors.is_none() => launch.bindings,
            _ => &[],
        };
        let reads = tensors.iter().flat_map(|tensors| &tensors.reads);
        let spans = guessed.iter().copied().chain(step.action.source());
        self.writers = (reads.map(|read| self.writers_of(read.spans())))
            .chain(spans.map(|span| self.writers_of([span])))
            .collect();

        if let Some(tensors) = &tensors {
            for (index, write) in tensors.writes.iter().enumerate() {
                // A partial update in place also reads the elements that it leaves alone, so it counts
                // as the only writer of the whole tensor.
                let is_read =
                    |read: &Tensor| read.buffer == write.buffer && read.view == write.view;
                let replaces = write.has_exact_spans()
                    && (write.is_all_touched() || tensors.reads.iter().any(is_read));
                for span in write.spans() {
                    match replaces {
                        true => self.replace(span, writer(index)),
                        false => self.add_possible(span, writer(index)),
                    }
                }
            }
        }
        for &binding in guessed {
            if !objects.buffer(binding.buffer).is_some_and(|b| b.constant) {
                self.add_possible(binding, writer(0));
            }
        }
        if let Some(target) = step.action.target() {
            self.replace(target, writer(0));
        }
        if let Action::Release { buffer } = step.action {
            self.buffers.remove(&buffer.buffer);
        }
        self.tensors = tensors;
    }

    fn writers_of(&self, spans: impl IntoIterator<Item = Span>) -> Vec<Writer> {
        let mut found = Vec::new();
        for span in spans.into_iter().filter(|span| span.length > 0) {
            let owners = self.buffers.get(&span.buffer).into_iter();
            for (_, writers) in owners.flat_map(|map| map.overlapping(span.offset..span.end())) {
                if !found.ends_with(writers) {
                    found.extend(writers);
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Notes a step that surely wrote all the bytes of `span`.
    fn replace(&mut self, span: Span, writer: Writer) {
        if span.offset < span.end() {
            let owners = self.buffers.entry(span.buffer).or_default();
            owners.insert(span.offset..span.end(), vec![writer]);
        }
    }

    /// Notes a step that may have written any of the bytes of `span`.
    fn add_possible(&mut self, span: Span, writer: Writer) {
        let range = span.offset..span.end();
        if range.is_empty() {
            return;
        }
        let owners = self.buffers.entry(span.buffer).or_default();
        let earlier: Vec<_> = (owners.overlapping(&range))
            .map(|(part, writers)| (part.clone(), writers.clone()))
            .collect();
        owners.insert(range.clone(), vec![writer]);
        for (part, mut writers) in earlier {
            if writers.last() != Some(&writer) {
                writers.push(writer);
            }
            if writers.len() > MAX_WRITERS {
                // The first is the last sure writer, so the oldest possible one goes.
                writers.remove(1);
            }
            owners.insert(
                part.start.max(range.start)..part.end.min(range.end),
                writers,
            );
        }
    }
}

/// Gives `visit` the [writers](Flow::writers) of each step in turn.
fn follow(capture: &Capture<'_>, ir: &Ir, mut visit: impl FnMut(&[Vec<Writer>])) {
    let mut flow = Flow::new(ir);
    walk(capture, |event, objects| {
        if let Event::Step(step) = event {
            flow.step(step, objects);
            visit(flow.writers());
        }
    });
}

/// The writers of every read of a capture.
#[derive(Debug, Default)]
pub struct DataFlow {
    reads: Vec<Vec<Writer>>,
    /// For each step, where its reads end.
    ends: Vec<usize>,
}

impl DataFlow {
    pub(crate) fn of(capture: &Capture<'_>, ir: &Ir) -> Self {
        let mut all = Self::default();
        follow(capture, ir, |writers| {
            all.reads.extend_from_slice(writers);
            all.ends.push(all.reads.len());
        });
        all
    }

    /// The writers of each read of a step: see [`Flow::writers`].
    pub fn writers(&self, step: u64) -> &[Vec<Writer>] {
        let step = step as usize;
        let start = || step.checked_sub(1).map_or(0, |before| self.ends[before]);
        (self.ends.get(step)).map_or(&[], |&end| &self.reads[start()..end])
    }
}

/// For each step, whether it is one of `steps` or its data reaches one of them.
pub fn upstream_of(capture: &Capture<'_>, ir: &Ir, steps: &[u64]) -> Vec<bool> {
    let last = steps.iter().max().copied();
    let (mut edges, mut chosen) = (Vec::new(), Vec::new());
    follow(capture, ir, |writers| {
        let step = chosen.len();
        chosen.push(steps.contains(&(step as u64)));
        if Some(step as u64) <= last {
            edges.extend(writers.iter().flatten().map(|w| (w.step as usize, step)));
        }
    });
    for (writer, reader) in edges.into_iter().rev() {
        chosen[writer] |= chosen[reader];
    }
    chosen
}

/// For each step, whether it is one of `steps` or the data of one of them reaches it.
pub fn downstream_of(capture: &Capture<'_>, ir: &Ir, steps: &[u64]) -> Vec<bool> {
    let mut chosen: Vec<bool> = Vec::new();
    follow(capture, ir, |writers| {
        let is_reached = writers.iter().flatten().any(|w| chosen[w.step as usize]);
        chosen.push(is_reached || steps.contains(&(chosen.len() as u64)));
    });
    chosen
}
