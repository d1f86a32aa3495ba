//! One window: a plan of what to save, and the runner carrying it out.

use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::thread;
use std::time::{Duration, Instant};

use halscope_analysis::Span;
use halscope_rewrite::{Moment, Probe, Tap};
use tempfile::TempDir;

use super::Process;
use crate::replay::Variant;
use crate::values::CHUNK;
use crate::{Ending, Error, Failure, Replay, Result, Values, Whereabouts};

/// About what one probe adds to the rewritten capture.
const PROBE_COST: u64 = 2048;
/// Keeps a plan, and the runner's table of objects, small.
const MOST_PROBES: usize = 1 << 16;
const PAGE: u64 = 4096;
/// How much of the end of the runner's output is kept.
const LOG_TAIL: u64 = 2048;
const POLL: Duration = Duration::from_micros(500);

/// What one replay is to save.
pub(crate) struct Plan<'r, 'a> {
    replay: &'r Replay<'a>,
    probes: Vec<Probe>,
    checkpoints: &'r [u64],
    /// The bytes of values so far.
    used: u64,
}

/// Where a saved range will be.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Saved {
    pub(crate) span: Span,
    at: u64,
}

impl Saved {
    /// The part of it that is `span`, if it has all of that.
    pub(crate) fn part(&self, span: Span) -> Option<Self> {
        self.span.contains(&span).then(|| Self {
            span,
            at: self.at + (span.offset - self.span.offset),
        })
    }
}

impl<'r, 'a> Plan<'r, 'a> {
    pub(crate) fn new(replay: &'r Replay<'a>) -> Self {
        Self {
            replay,
            probes: Vec::new(),
            checkpoints: &replay.checkpoints,
            used: 0,
        }
    }

    /// Whether this window has room for `step` to save so many more bytes. It is an error if not
    /// even an empty one has.
    pub(crate) fn has_room(&self, step: u64, bytes: u64) -> Result<bool> {
        let limit = self.replay.options.scratch_limit;
        if bytes > limit {
            let needed = bytes;
            return Err(Error::Scratch {
                step,
                needed,
                limit,
            });
        }
        let capture = self.replay.capture.bytes().len() as u64;
        let overhead = capture.min(limit / 2) + PROBE_COST * self.probes.len() as u64 + PAGE;
        let fits = self.used + bytes + overhead <= limit && self.probes.len() < MOST_PROBES;
        Ok(fits || self.used == 0)
    }

    /// Has the runner report when it reaches `moment`. Returns the number to wait for.
    pub(crate) fn mark(&mut self, moment: Moment) -> usize {
        let passed = self.checkpoints.partition_point(|&at| at <= moment.step());
        let (passed, ahead) = self.checkpoints.split_at(passed);
        self.checkpoints = ahead;
        for moment in passed.iter().map(|&at| Moment::Before(at)).chain([moment]) {
            if self.probes.last().is_none_or(|last| last.moment != moment) {
                let saves = Vec::new();
                self.probes.push(Probe { moment, saves });
            }
        }
        self.probes.len() - 1
    }

    /// Has it save a range at the moment that was marked last.
    pub(crate) fn save(&mut self, span: Span) -> Saved {
        let at = self.used;
        if let Some(probe) = self.probes.last_mut() {
            probe.saves.push((span, at));
        }
        self.used += span.length;
        Saved { span, at }
    }

    /// Starts the runner. With `stop_early` it ends at the last mark.
    pub(crate) fn start(self, variant: Variant, stop_early: bool) -> Result<Running<'r, 'a>> {
        let (replay, program) = (self.replay, &self.replay.program);
        let values_start = (self.probes.len() as u64 + 1).next_multiple_of(PAGE);
        let file_length = values_start + self.used;
        let prepare = || {
            let folder = tempfile::tempdir_in(&replay.options.scratch)?;
            let [capture, values, log] =
                ["tapped.ireereplay", "values", "log"].map(|name| folder.path().join(name));
            let file = File::create_new(&values)?;
            file.set_len(file_length)?;
            let tap = Tap {
                devices: program.run.objects.devices(),
                staged: &replay.staged,
                last_id: program.last_id,
                records: program.records,
                files: &replay.files.prepare(folder.path())?,
                original: replay.options.original.as_deref(),
                probes: &self.probes,
                stop_early,
                order: replay.order(variant),
                poison: variant.poison.map(|byte| (byte, &program.uninitialised)),
                file: &values,
                values_start,
                file_length,
            };
            let out = BufWriter::with_capacity(256 << 10, File::create_new(&capture)?);
            tap.write(&replay.capture, replay.streaming(out))?;
            io::Result::Ok((folder, capture, file, File::create_new(log)?))
        };
        let (folder, capture, file, log) = prepare().map_err(|error| {
            let folder = replay.options.scratch.display();
            io::Error::other(format!("cannot prepare the replay in {folder}: {error}"))
        })?;
        let mut arguments = replay.arguments();
        arguments.push(capture.into());
        Ok(Running {
            values: Values::map(&file)?.slice(values_start as usize..file_length as usize),
            process: replay.options.runner.spawn(&arguments, &log)?,
            started: Instant::now(),
            replay,
            variant,
            moments: self.probes.iter().map(|probe| probe.moment).collect(),
            reached: 0,
            handed_out: 0,
            file,
            log,
            _folder: folder,
        })
    }
}

/// A runner at work. Dropping this kills it and removes its files.
pub(crate) struct Running<'r, 'a> {
    process: Process,
    replay: &'r Replay<'a>,
    variant: Variant,
    started: Instant,
    moments: Vec<Moment>,
    /// How many marks are known to be set.
    reached: usize,
    values: Values,
    /// The bytes that may have become resident since the last release.
    handed_out: usize,
    file: File,
    log: File,
    _folder: TempDir,
}

impl Running<'_, '_> {
    /// Waits until the runner has reached a mark, and saved all that comes before it.
    pub(crate) fn wait(&mut self, mark: usize) -> Result<()> {
        match self.watch(Some(mark))? {
            None => Ok(()),
            Some(ending) => Err(self.diagnose(ending)?.into()),
        }
    }

    /// Waits until the runner has ended well.
    pub(crate) fn finish(mut self) -> Result<()> {
        match self.watch(None)? {
            None | Some(Ending::Status(0)) if self.reached == self.moments.len() => Ok(()),
            ending => Err(self.diagnose(ending.unwrap_or(Ending::Status(0)))?.into()),
        }
    }

    /// A range whose mark has been waited for.
    pub(crate) fn values(&mut self, saved: Saved) -> Values {
        let (at, length) = (saved.at as usize, saved.span.length as usize);
        if self.handed_out >= CHUNK {
            self.handed_out = 0;
            self.values.release();
        }
        self.handed_out += length;
        self.values.slice(at..at + length)
    }

    /// Returns at the mark, or else says how the runner ended.
    fn watch(&mut self, mark: Option<usize>) -> io::Result<Option<Ending>> {
        let is_reached = |reached| mark.is_some_and(|mark| mark < reached);
        while !is_reached(self.reached) {
            let status = self.process.status()?;
            self.read_marks()?;
            if is_reached(self.reached) {
                break;
            } else if let Some(status) = status {
                let exited = Ending::Status(status.code().unwrap_or_default());
                return Ok(Some(status.signal().map_or(exited, Ending::Signal)));
            } else if let Some(limit) = self.replay.options.timeout
                && self.started.elapsed() > limit
            {
                self.process.kill();
                return Ok(Some(Ending::Timeout(limit)));
            }
            thread::sleep(POLL);
        }
        Ok(None)
    }

    fn read_marks(&mut self) -> io::Result<()> {
        let mut marks = vec![0; self.moments.len() - self.reached];
        self.file.read_exact_at(&mut marks, self.reached as u64)?;
        if let Some(last) = marks.iter().rposition(|&mark| mark != 0) {
            self.reached += last + 1;
            (self.replay.progress)(self.moments[self.reached - 1].step());
        }
        Ok(())
    }

    /// Finds the step that the runner stopped in, by stepping through the suspects if need be.
    fn diagnose(&mut self, ending: Ending) -> Result<Failure> {
        let mut failure = self.failure(ending)?;
        if let Whereabouts::Among(suspects) = &failure.whereabouts
            && self.variant.swaps.unwrap_or(0) == 0
        {
            let mut plan = Plan::new(self.replay);
            let mut last = 0;
            for step in suspects.clone() {
                plan.mark(Moment::Before(step));
                last = plan.mark(Moment::After(step));
            }
            let mut again = plan.start(self.variant, true)?;
            if let Some(ending) = again.watch(Some(last))? {
                failure = again.failure(ending)?;
            }
        }
        Ok(failure)
    }

    fn failure(&self, ending: Ending) -> io::Result<Failure> {
        let done_by = |moment: &Moment| match *moment {
            Moment::Before(step) => step,
            Moment::After(step) => step + 1,
        };
        let steps = self.replay.program.steps;
        let last = self.moments[..self.reached].last();
        let start = last.map_or(0, done_by);
        let end = self.moments.get(self.reached).map_or(steps, done_by);
        let whereabouts = match end.saturating_sub(start) {
            0 if start == steps && steps > 0 => Whereabouts::End,
            0 => Whereabouts::Before(start),
            1 if last.is_some() => Whereabouts::In(start),
            _ => Whereabouts::Among(start..end),
        };
        let length = self.log.metadata()?.len();
        let mut tail = vec![0; length.min(LOG_TAIL) as usize];
        (self.log).read_exact_at(&mut tail, length.saturating_sub(LOG_TAIL))?;
        Ok(Failure {
            ending,
            whereabouts,
            log: String::from_utf8_lossy(&tail).trim().to_owned(),
        })
    }
}
