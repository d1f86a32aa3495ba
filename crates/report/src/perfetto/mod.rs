//! A capture's events as Perfetto's tracks, slices, flows and counter.

mod flows;
mod wire;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Write};
use std::ops::Range;

use halscope_analysis::{Action, Event, Memory, Objects, Step, Submission, interpret};
use halscope_capture::payload::Timepoint;
use halscope_session::profile::Profile;
use halscope_session::{Damage, Result, Session, StepReader};
use serde_json::{Value, json};

use self::flows::Flows;
use self::wire::{Holds, Slice, Trace, Track};
use crate::timed::{self, Intervals};

const UNTIMED_TITLE: &str = "Step order, not time: 1 µs is one step";

/// Captures hold no time, so without a profile each step is drawn this long.
const NANOSECONDS_PER_STEP: u64 = 1000;

/// What a trace shows.
#[derive(Debug)]
pub struct Summary {
    /// How many steps it has.
    pub steps: u64,
    /// All that is wrong with the capture as a file.
    pub damage: Vec<Damage>,
}

/// Writes a capture's steps as a trace, a packet at a time. With a `profile` of the capture they
/// have its starts and lengths, and those that it did not time have no length.
pub fn write(session: &Session, profile: Option<&Profile>, out: impl Write) -> Result<Summary> {
    let capture = &session.capture()?;
    let title = profile.map_or(UNTIMED_TITLE.to_owned(), |profile| {
        format!("Time: {}", timed::source_text(profile))
    });
    let mut trace = Trace::new(out, &title)?;
    let mut exporter = Exporter {
        live_bytes: trace.track("live bytes", Holds::Bytes)?,
        scopes: trace.track("scopes", Holds::Slices)?,
        trace,
        flows: Flows::of(capture),
        reader: session.step_reader()?,
        intervals: profile.map(timed::intervals),
        devices: HashMap::new(),
        memory: Memory::default(),
        open_scopes: 0,
        now: 0,
    };
    let run = interpret(capture, |event, objects| exporter.event(event, objects))?;
    exporter.finish()?;
    Ok(Summary {
        steps: run.steps,
        damage: session.damage(run.damage.as_ref())?,
    })
}

struct Exporter<'s, W> {
    reader: StepReader<'s>,
    trace: Trace<W>,
    flows: Flows,
    live_bytes: Track,
    scopes: Track,
    intervals: Option<Intervals>,
    /// Each device has its own track first, and then those that its concurrent steps needed.
    devices: HashMap<u64, Vec<Row>>,
    memory: Memory,
    open_scopes: u64,
    /// The end of all steps so far.
    now: u64,
}

/// A track for steps. The slices of one track must nest, so steps that overlap need several.
struct Row {
    track: Track,
    /// Where its last slice started or ended.
    busy_until: u64,
}

impl<W: Write> Exporter<'_, W> {
    fn event<'a>(&mut self, event: Event<'_, 'a>, objects: &Objects<'a>) -> io::Result<()> {
        match event {
            Event::Step(step) => self.step(step, objects),
            Event::Submit(submission) if has_own_slice(submission) => {
                self.submit(submission, objects)
            }
            Event::Complete(submission) if has_own_slice(submission) => {
                let track = self.row(submission.device, self.now..self.now, objects)?;
                self.trace.end(track, self.now)
            }
            Event::ScopeBegin(name) => {
                self.open_scopes += 1;
                let slice = Slice {
                    name: &String::from_utf8_lossy(name),
                    category: "scope",
                    ..Slice::default()
                };
                self.trace.begin(self.scopes, self.now, &slice)
            }
            Event::ScopeEnd(_) => {
                self.open_scopes -= 1;
                self.trace.end(self.scopes, self.now)
            }
            _ => Ok(()),
        }
    }

    fn submit(&mut self, submission: &Submission<'_>, objects: &Objects<'_>) -> io::Result<()> {
        let name = match submission.command_buffer {
            Some(_) => "command buffer",
            None => "wait and signal",
        };
        let mut slice = Slice {
            name,
            category: "submission",
            ..Slice::default()
        };
        slice.arguments.extend([
            ("record".into(), submission.record.into()),
            ("command_buffer".into(), submission.command_buffer.into()),
        ]);
        self.add_semaphores(&mut slice, submission);
        let track = self.row(submission.device, self.now..self.now, objects)?;
        self.trace.begin(track, self.now, &slice)
    }

    fn step<'a>(&mut self, step: &Step<'_, 'a>, objects: &Objects<'a>) -> io::Result<()> {
        self.reader.follow(step, objects);
        let category = step.action.kind().name();
        let mut slice = Slice {
            name: match &step.action {
                Action::Dispatch(launch) => &launch.kernel.name,
                _ => category,
            },
            category,
            ..Slice::default()
        };
        if let Value::Object(mut arguments) =
            serde_json::to_value(self.reader.describe(step, objects))?
        {
            arguments.retain(|key, _| !matches!(&**key, "kind" | "kernel" | "device" | "scope"));
            slice.arguments = arguments;
        }
        if let Some(submission) = step.submission.filter(|s| !has_own_slice(s)) {
            self.add_semaphores(&mut slice, submission);
        }
        let Range { start, end } = self.interval(step.index);
        let track = self.row(step.device, start..end, objects)?;
        self.trace.begin(track, start, &slice)?;

        let before = self.memory.live();
        self.memory.apply(step);
        if self.memory.live() != before {
            (self.trace).count(self.live_bytes, self.now, self.memory.live())?;
        }
        self.now = self.now.max(end);
        self.trace.end(track, end)
    }

    fn interval(&self, step: u64) -> Range<u64> {
        match self.intervals.as_ref().map(|all| all.get(&step)) {
            None => self.now..self.now + NANOSECONDS_PER_STEP,
            Some(None) => self.now..self.now,
            Some(Some(timed)) => timed.start..timed.end,
        }
    }

    fn add_semaphores(&self, slice: &mut Slice<'_>, submission: &Submission<'_>) {
        let list = |timepoints: &[Timepoint]| {
            (timepoints.iter())
                .map(|at| json!({"semaphore": at.semaphore(), "value": at.value()}))
                .collect()
        };
        slice.arguments.extend([
            ("waits".into(), list(submission.waits)),
            ("signals".into(), list(submission.signals)),
        ]);
        slice.leaving.extend(self.flows.leaving(submission.record));
        slice
            .arriving
            .extend(self.flows.arriving(submission.record));
    }

    /// The first of a device's tracks that is free for `time`. At `now` that is always its own.
    /// The devices that exist so far get their own first, to keep them in order.
    fn row(&mut self, id: u64, time: Range<u64>, objects: &Objects<'_>) -> io::Result<Track> {
        let mut new_row = |name: String| {
            let track = self.trace.track(&name, Holds::Slices);
            track.map(|track| Row {
                track,
                busy_until: 0,
            })
        };
        if !self.devices.contains_key(&id) {
            let unseen = objects.devices().get(self.devices.len()..);
            for &id in unseen.unwrap_or_default().iter().chain([&id]) {
                if let Entry::Vacant(entry) = self.devices.entry(id) {
                    entry.insert(vec![new_row(format!("device {id}"))?]);
                }
            }
        }
        let rows = self.devices.entry(id).or_default();
        let free = rows.iter().position(|row| row.busy_until <= time.start);
        let index = free.unwrap_or(rows.len());
        if free.is_none() {
            rows.push(new_row(format!("device {id}, concurrent {index}"))?);
        }
        rows[index].busy_until = time.end;
        Ok(rows[index].track)
    }

    /// Closes what a capture that stops short leaves open.
    fn finish(mut self) -> io::Result<()> {
        (0..self.open_scopes).try_for_each(|_| self.trace.end(self.scopes, self.now))?;
        (self.trace).count(self.live_bytes, self.now, self.memory.live())
    }
}

/// Any other queue operation is one step, whose slice stands for both.
fn has_own_slice(submission: &Submission<'_>) -> bool {
    submission.command_buffer.is_some() || submission.first_step.is_none()
}
