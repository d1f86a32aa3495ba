//! A capture of one dispatch.

use std::io::{self, Seek, Write};

use halscope_analysis::{Action, Event, Span, Step, interpret};
use halscope_capture::payload::ExecutableCacheObject;
use halscope_capture::{Capture, ObjectType, Operation, Payload};

use crate::emit::{Command, Emitter, MAX_STAGING_BYTES};
use crate::upgrade;

/// Bindings keep their offsets modulo this, which satisfies any device's alignment.
const ALIGNMENT: u64 = 256;
/// A page of this size that holds nothing but the background byte is not stored.
const PAGE: usize = 4096;

/// Writes a capture that loads one dispatch's memory, runs it, and reads back what it wrote.
///
/// Ranges are given as in the original capture. The executable keeps its id, so that the same
/// substitution flag serves both captures.
pub struct Isolator<'a, W> {
    emitter: Emitter<W>,
    device: u64,
    /// Each range of the original, and where it is now.
    moved: Vec<(Span, Span)>,
    staging: Span,
    background: u8,
    command: Command<'a>,
}

impl<'a, W: Write + Seek> Isolator<'a, W> {
    /// Starts the capture of the dispatch at `step`. The ranges of `memory` are apart from one
    /// another, cover all that it uses, and start out full of `background`. `ir` is the
    /// [encoded](crate::StoredIr::encode) IR to store.
    pub fn new(
        capture: &Capture<'a>,
        step: u64,
        memory: &[Span],
        background: u8,
        ir: Option<&[u8]>,
        out: W,
    ) -> io::Result<Self> {
        let mut out = Some(out);
        // The step is only lent to the sink, so the work is done there. `Err` ends the walk.
        let started = interpret(capture, |event, objects| match event {
            Event::Step(found) if found.index == step => {
                let (Action::Dispatch(launch), Some(out)) = (found.action, out.take()) else {
                    return Ok(());
                };
                let executable = objects.executable(launch.kernel.executable);
                let record = executable.map(|executable| executable.record);
                Err(Box::new(Self::start(
                    capture, record, found, memory, background, ir, out,
                )))
            }
            _ => Ok(()),
        });
        started.map_or_else(|started| *started, |_| Err(no_dispatch()))
    }

    fn start(
        capture: &Capture<'a>,
        executable_record: Option<u64>,
        step: &Step<'_, 'a>,
        memory: &[Span],
        background: u8,
        ir: Option<&[u8]>,
        out: W,
    ) -> io::Result<Self> {
        let record = (capture.records().map_while(Result::ok))
            .find(|record| Some(record.index()) == executable_record)
            .ok_or_else(no_dispatch)?;
        let mut names = Vec::new();
        let prepare = match capture.version().major {
            1 => upgrade(&record, &mut names).map_err(io::Error::other)?,
            _ => record.payload(),
        };

        let executable = record.header().related;
        let mut emitter = Emitter::with_ir(out, executable, ir.unwrap_or_default())?;
        let device = emitter.new_id();
        emitter.device(device)?;
        if let Some(submission) = step.submission {
            emitter.use_queues(device, submission.queue_affinity);
        }
        let cache = Payload::ExecutableCacheObject(ExecutableCacheObject::default());
        let cache = emitter.create(device, Operation::DEVICE_CREATE_EXECUTABLE_CACHE, cache)?;
        let cache = (ObjectType::EXECUTABLE_CACHE, cache);
        let operation = Operation::EXECUTABLE_CACHE_PREPARE_EXECUTABLE;
        emitter.call(device, cache, executable, operation, prepare)?;

        let mut moved = Vec::new();
        for &span in memory {
            let offset = span.offset % ALIGNMENT;
            let buffer = emitter.storage(device, (offset + span.length).next_multiple_of(4))?;
            emitter.execute(device, &[Command::Fill(buffer, &[background])])?;
            moved.push((span, Span { offset, ..buffer }));
        }
        let longest = memory.iter().map(|span| span.length).max().unwrap_or(1);
        let staging = emitter.staging(device, longest.min(MAX_STAGING_BYTES))?;
        // An empty binding needs a buffer all the same.
        let spare = emitter.storage(device, 4)?;
        let place = |span| place(&moved, span).unwrap_or(Span { length: 0, ..spare });
        let command = Command::of(&step.action, place).ok_or_else(no_dispatch)?;
        Ok(Self {
            emitter,
            device,
            moved,
            staging,
            background,
            command,
        })
    }

    /// Has `data` be at `offset` of `buffer` when the dispatch starts.
    pub fn load(&mut self, buffer: u64, mut offset: u64, mut data: &[u8]) -> io::Result<()> {
        while !data.is_empty() {
            let room = data.len().min(self.staging.length as usize);
            let is_background = |page: &[u8]| page.iter().all(|&byte| byte == self.background);
            let skip = is_background(&data[..room.min(PAGE)]);
            let pages = data[..room].chunks(PAGE);
            let length = (pages.take_while(|page| is_background(page) == skip)).flatten();
            let (run, rest) = data.split_at(length.count());
            let length = run.len() as u64;
            if !skip {
                let target = self.place(Span {
                    buffer,
                    offset,
                    length,
                })?;
                let source = Span {
                    length,
                    ..self.staging
                };
                self.emitter.host_write(self.device, source.buffer, run)?;
                (self.emitter).execute(self.device, &[Command::Copy(source, target)])?;
            }
            (offset, data) = (offset + length, rest);
        }
        Ok(())
    }

    /// Runs the dispatch in a scope named `execute`, and has the host read each of `results`.
    pub fn finish(mut self, results: &[Span]) -> io::Result<()> {
        let (device, command) = (self.device, [self.command.clone()]);
        (self.emitter).scope("execute", |emitter| emitter.execute(device, &command))?;
        for &result in results {
            let source = self.place(result)?;
            let target = self.emitter.staging(device, source.length)?;
            (self.emitter).execute(device, &[Command::Copy(source, target)])?;
            self.emitter.host_read(device, target)?;
        }
        self.emitter.finish().map(drop)
    }

    fn place(&self, span: Span) -> io::Result<Span> {
        place(&self.moved, span)
            .ok_or_else(|| io::Error::other(format!("the dispatch does not use {span}")))
    }
}

fn place(moved: &[(Span, Span)], span: Span) -> Option<Span> {
    let (old, new) = moved.iter().find(|(old, _)| old.contains(&span))?;
    Some(Span {
        buffer: new.buffer,
        offset: new.offset + (span.offset - old.offset),
        length: span.length,
    })
}

fn no_dispatch() -> io::Error {
    io::Error::other("the step is no dispatch of a loaded executable")
}
