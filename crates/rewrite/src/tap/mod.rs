//! Rewriting a capture so that the stock runner saves ranges of buffers, and shows how far it got.
//!
//! Everything goes to one file. Its first bytes are marks, one for each [`Probe`]: the runner
//! sets a mark to 1 once that probe's ranges are in the file.

mod keep;
mod probe;
mod repeat;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use halscope_analysis::{Action, Event, Interpreter, Span, Step};
use halscope_capture::payload::QueueExecute;
use halscope_capture::{Capture, Payload, Record};

use self::probe::Outlet;
use self::repeat::Renamed;
pub use self::repeat::{Bursts, Repeat};
use crate::Order;
use crate::emit::{Command, Emitter, hal};

/// The runner never frees a command buffer, and on the CPU each takes some 18 KiB. Up to this many
/// commands are therefore queued one by one.
const MAX_QUEUED_COMMANDS: usize = 64;

/// How many different bytes fill buffers that have slack.
const POISON_VARIANTS: u64 = 31;

/// A point in the execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// Just before this step.
    Before(u64),
    /// Just after this step.
    After(u64),
}

impl Moment {
    /// The step that it is next to.
    pub fn step(self) -> u64 {
        let (Self::Before(step) | Self::After(step)) = self;
        step
    }
}

/// What to save at one moment.
#[derive(Clone, Debug)]
pub struct Probe {
    /// When.
    pub moment: Moment,
    /// The ranges, each with its offset in the file, counted from [`Tap::values_start`].
    pub saves: Vec<(Span, u64)>,
}

/// Where the runner is to find an external file.
#[derive(Clone, Debug)]
pub struct Redirect {
    /// The path, which the runner is told not to validate.
    pub path: PathBuf,
    /// Whether it may be opened for writing.
    pub writable: bool,
}

/// One rewriting of a capture that passes `check`.
#[derive(Clone, Copy, Debug)]
pub struct Tap<'t> {
    /// The capture's devices.
    pub devices: &'t [u64],
    /// Those that can neither read nor write files. What they read is embedded. If there are any,
    /// and any probes, the runner needs one more device, which is on the CPU and writes for them.
    pub without_files: &'t [u64],
    /// Those on the host's CPU, which take commands straight from the queue.
    pub local: &'t [u64],
    /// The greatest id in the capture.
    pub last_id: u64,
    /// How many records to keep.
    pub records: u64,
    /// The external files, by id.
    pub files: &'t HashMap<u64, Redirect>,
    /// A file that has the capture's bytes. With one, embedded weights are read from there, and
    /// need not be copied.
    pub original: Option<&'t Path>,
    /// The probes, in execution order.
    pub probes: &'t [Probe],
    /// Whether to drop what follows the last probe.
    pub stop_early: bool,
    /// The order of commands. Those around a probe run one at a time in any case.
    pub order: Order<'t>,
    /// A byte, and the buffers that are filled with it when they are allocated.
    pub poison: Option<(u8, &'t HashSet<u64>)>,
    /// The bytes by which those buffers are longer than recorded. With any, each buffer is filled
    /// with a byte of its own, a little above the given one.
    pub slack: u64,
    /// The work that runs more than once.
    pub repeat: Repeat<'t>,
    /// The file for marks and values.
    pub file: &'t Path,
    /// Where in it the values start.
    pub values_start: u64,
    /// Its length.
    pub file_length: u64,
}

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
        let mut pass = Pass {
            tap: self,
            emitter,
            file_writer,
            capture,
            in_original: HashMap::new(),
            to_embed: HashMap::new(),
            next_probe: 0,
            outlets: HashMap::new(),
            spares: HashMap::new(),
            is_first: true,
        };
        self.follow(capture, |record, steps| {
            pass.record(record, steps)?;
            Ok(!self.stop_early || pass.next_probe < self.probes.len())
        })?;
        if let Repeat::Program { passes, setup } = self.repeat {
            pass.is_first = false;
            for _ in 0..passes {
                let mut renamed = Renamed::default();
                self.follow(capture, |record, steps| {
                    pass.record_again(record, steps, setup, &mut renamed)
                        .map(|()| true)
                })?;
            }
        }
        pass.emitter.finish().map(drop)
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

/// What the pass needs to know of a step.
struct StepSummary<'a> {
    index: u64,
    device: u64,
    queue_affinity: Option<u64>,
    command: Option<Command<'a>>,
    target: Option<Span>,
    /// Whether it waits for a value that no earlier record signals.
    waits_for_later: bool,
    allocates: Option<Span>,
}

struct Pass<'t, W> {
    tap: &'t Tap<'t>,
    emitter: Emitter<W>,
    /// The added device that writes the file for those that cannot.
    file_writer: u64,
    capture: &'t Capture<'t>,
    /// The files that are read from the original capture, and where each starts in it.
    in_original: HashMap<u64, u64>,
    /// The external files whose reads carry their own bytes.
    to_embed: HashMap<u64, &'t Path>,
    next_probe: usize,
    outlets: HashMap<u64, Outlet>,
    /// By device, where the ranges that a burst writes are kept meanwhile.
    spares: HashMap<u64, Span>,
    /// Whether this is the first time through the capture.
    is_first: bool,
}

impl<W: Write> Pass<'_, W> {
    fn record(&mut self, record: &Record<'_>, steps: &[StepSummary<'_>]) -> io::Result<()> {
        let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
            return self.keep(record, record.header(), record.payload(), None);
        };
        if let Some(affinity) = first.queue_affinity {
            self.emitter.use_queues(first.device, affinity);
        }
        let leader = self.tap.order.step_in_place_of(first.index);
        if let Payload::QueueDealloca(release) = record.payload()
            && matches!(self.tap.repeat, Repeat::Program { setup, .. } if setup.binary_search(&first.index).is_ok())
        {
            return self.skip_release(record, release, first);
        }
        self.bursts(first)?;
        self.probe(Moment::Before(leader), first.device)?;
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
        // An import is an allocation and a write in one.
        if let ([step], Some((byte, buffers))) = (steps, self.tap.poison)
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
        while let Some(moment) = self.next_moment().filter(|at| at.step() <= last.index) {
            self.probe(moment, last.device)?;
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
    fn execute(&mut self, device: u64, commands: &[Command<'_>]) -> io::Result<()> {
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
