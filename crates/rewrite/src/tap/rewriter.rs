//! Going through a capture's records, and splitting its submissions at the probes.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io::{self, Seek, Write};
use std::path::Path;

use halscope_analysis::{Action, Event, Interpreter, Span, Step};
use halscope_capture::payload::QueueExecute;
use halscope_capture::{Capture, Payload, Record};

use super::probe::Outlet;
use super::repeat::Renamed;
use super::{Moment, Repeat, Tap};
use crate::emit::{Command, Emitter, hal};

/// The runner never frees a command buffer, and on the CPU each takes some 18 KiB. Up to this many
/// commands are therefore queued one by one.
const MAX_QUEUED_COMMANDS: usize = 64;

/// How many different bytes fill buffers that have slack.
const POISON_VARIANTS: u64 = 31;

impl Tap<'_> {
    /// Writes the rewritten capture.
    pub fn write(&self, capture: &Capture<'_>, out: impl Write + Seek) -> io::Result<()> {
        let mut emitter = Emitter::new(out, self.last_id)?;
        for &device in self.devices {
            emitter.device(device)?;
        }
        let file_writer = emitter.new_id();
        if !self.without_files.is_empty() && !self.probes.is_empty() {
            emitter.device(file_writer)?;
        }
        let mut rewriter = Rewriter {
            tap: self,
            emitter,
            file_writer,
            capture,
            in_original: HashMap::new(),
            to_embed: HashMap::new(),
            next_probe: 0,
            outlets: HashMap::new(),
            spares: HashMap::new(),
            is_first_pass: true,
        };
        self.follow(capture, |record, steps| {
            rewriter.record(record, steps)?;
            Ok(!self.stop_early || rewriter.next_probe < self.probes.len())
        })?;
        if let Repeat::Program { passes, setup } = self.repeat {
            rewriter.is_first_pass = false;
            for _ in 0..passes {
                let mut renamed = Renamed::default();
                self.follow(capture, |record, steps| {
                    rewriter
                        .record_again(record, steps, setup, &mut renamed)
                        .map(|()| true)
                })?;
            }
        }
        rewriter.emitter.finish().map(drop)
    }

    /// Gives each record to `each` with its steps, for as long as that returns true.
    fn follow(
        &self,
        capture: &Capture<'_>,
        mut each: impl FnMut(&Record<'_>, &[StepSummary<'_>]) -> io::Result<bool>,
    ) -> io::Result<()> {
        let mut interpreter = Interpreter::new(capture.version());
        let mut steps = Vec::new();
        let records = capture.records().map_while(Result::ok);
        for record in records.take_while(|record| record.index() < self.records) {
            steps.clear();
            let Ok(()) = interpreter.feed::<Infallible>(&record, &mut |event, objects| {
                if let Event::Step(step) = event {
                    steps.push(StepSummary {
                        index: step.index,
                        device: step.device,
                        queue_affinity: queue_affinity(step),
                        command: Command::of(&step.action, |span| span),
                        target: step.action.target(),
                        waits_for_later: (step.submission.iter().flat_map(|s| s.waits))
                            .any(|wait| objects.semaphore(wait.semaphore()) < Some(wait.value())),
                        allocates: match step.action {
                            Action::Allocate { buffer, .. } => Some(buffer),
                            _ => None,
                        },
                    });
                }
                Ok(())
            });
            if !each(&record, &steps)? {
                break;
            }
        }
        Ok(())
    }
}

/// What the rewriter needs to know of a step.
pub(super) struct StepSummary<'a> {
    pub(super) index: u64,
    pub(super) device: u64,
    pub(super) queue_affinity: Option<u64>,
    pub(super) command: Option<Command<'a>>,
    pub(super) target: Option<Span>,
    /// Whether it waits for a value that no earlier record signals.
    pub(super) waits_for_later: bool,
    pub(super) allocates: Option<Span>,
}

pub(super) struct Rewriter<'t, W> {
    pub(super) tap: &'t Tap<'t>,
    pub(super) emitter: Emitter<W>,
    /// The added device that writes the file for those that cannot.
    pub(super) file_writer: u64,
    pub(super) capture: &'t Capture<'t>,
    /// The files that are read from the original capture, and where each starts in it.
    pub(super) in_original: HashMap<u64, u64>,
    /// The external files whose reads carry their own bytes.
    pub(super) to_embed: HashMap<u64, &'t Path>,
    pub(super) next_probe: usize,
    pub(super) outlets: HashMap<u64, Outlet>,
    /// By device, where the ranges that a burst writes are kept meanwhile.
    pub(super) spares: HashMap<u64, Span>,
    /// Whether this is the first time through the capture.
    pub(super) is_first_pass: bool,
}

impl<W: Write> Rewriter<'_, W> {
    fn record(&mut self, record: &Record<'_>, steps: &[StepSummary<'_>]) -> io::Result<()> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return self.keep(record, record.header(), record.payload(), None);
        };
        if let Some(affinity) = first.queue_affinity {
            self.emitter.use_queues(first.device, affinity);
        }
        let first_to_run = self.tap.order.step_in_place_of(first.index);
        if let Payload::QueueDealloca(release) = record.payload()
            && matches!(self.tap.repeat, Repeat::Program { setup, .. } if setup.binary_search(&first.index).is_ok())
        {
            return self.skip_release(record, release, first);
        }
        self.bursts(first)?;
        self.probe(Moment::Before(first_to_run), first.device)?;
        if let Payload::QueueExecute(execute) = record.payload() {
            let serial = self.tap.order.serialises(first.index..last.index + 1);
            let inside = |at: Moment| at.step() <= last.index && at != Moment::After(last.index);
            if serial || self.next_moment().is_some_and(inside) {
                self.split(steps)?;
                let rest = QueueExecute {
                    command_buffer: 0,
                    bindings: &[],
                    ..execute
                };
                return self.keep(record, record.header(), Payload::QueueExecute(rest), None);
            }
        }
        self.keep(record, record.header(), record.payload(), Some(first))?;
        // An import has two steps. It writes the buffer that it allocates, and so needs no poison.
        if let [step] = steps {
            self.poison(step)?;
        }
        while let Some(moment) = self.next_moment().filter(|at| at.step() <= last.index) {
            self.probe(moment, last.device)?;
        }
        Ok(())
    }

    /// Fills the buffer that a step allocates, if it is one of those to poison.
    fn poison(&mut self, step: &StepSummary<'_>) -> io::Result<()> {
        if let Some((byte, buffers)) = self.tap.poison
            && let Some(buffer) = step.allocates.filter(|span| span.length > 0)
            && buffers.contains(&buffer.buffer)
        {
            let length = buffer.length.saturating_add(self.tap.slack);
            // A kernel that overruns both its operand and its result may copy one's fill over the
            // other's, which shows only if they differ.
            let byte = match self.tap.slack {
                0 => byte,
                _ => byte.wrapping_add((buffer.buffer % POISON_VARIANTS) as u8),
            };
            let whole = Span { length, ..buffer };
            self.execute(step.device, &[Command::Fill(whole, &[byte])])?;
        }
        Ok(())
    }

    /// Runs a submission's commands in command buffers of our own, cut at each probe.
    fn split(&mut self, steps: &[StepSummary<'_>]) -> io::Result<()> {
        let (first, device) = (steps[0].index, steps[0].device);
        let mut commands = Vec::new();
        for recorded in steps {
            let index = self.tap.order.step_in_place_of(recorded.index);
            for moment in [Moment::Before(index), Moment::After(index)] {
                if moment == Moment::After(index) {
                    commands.extend(steps[(index - first) as usize].command.clone());
                }
                if self.next_moment() == Some(moment) {
                    self.execute(device, &commands)?;
                    commands.clear();
                    self.bursts(recorded)?;
                    self.probe(moment, device)?;
                    if self.tap.stop_early && self.next_moment().is_none() {
                        return Ok(());
                    }
                }
            }
        }
        self.execute(device, &commands)
    }

    /// Runs commands one after another.
    pub(super) fn execute(&mut self, device: u64, commands: &[Command<'_>]) -> io::Result<()> {
        if commands.len() > MAX_QUEUED_COMMANDS || !self.tap.local.contains(&device) {
            return self.emitter.execute(device, commands);
        }
        (commands.iter()).try_for_each(|command| self.emitter.enqueue(device, command))
    }
}

/// The queues on which a step runs or allocates. The host's reads and writes name none.
fn queue_affinity(step: &Step<'_, '_>) -> Option<u64> {
    let affinity = match (step.submission, step.action) {
        (Some(submission), _) => submission.queue_affinity,
        (None, Action::Allocate { request, .. }) => request.queue_affinity,
        _ => return None,
    };
    // Zero stands for any queue.
    Some(if affinity == 0 {
        hal::ANY_QUEUE
    } else {
        affinity
    })
}
