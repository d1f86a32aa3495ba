//! Following a runner by the marks that it sets in the values file, one for each probe.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use super::process::Supervisor;
use super::{TimedOutcome, machine};
use crate::execute::{Execution, Stopped};
use crate::plan::Plan;
use crate::{Ending, Error, Options, Progress, Result, Values};

/// How much of the end of the runner's output is kept.
const MAX_LOG: usize = 2048;
/// The most output that is taken in at once: what a pipe can hold.
const MAX_LOG_READ: u64 = 1 << 20;
/// The most marks that are read at once.
const MAX_MARKS_READ: usize = 4096;
const POLL_INTERVAL: Duration = Duration::from_micros(500);
/// The pause between two looks at the marks, where they serve as a clock.
const TIMING_INTERVAL: Duration = Duration::from_micros(40);
/// The pause while a profiler keeps the time. Each look takes a core from the kernels for a moment.
const IDLE_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct RunnerExecution {
    supervisor: Supervisor,
    output: PipeReader,
    log: Vec<u8>,
    marks: File,
    values: Values,
    /// The step of each probe.
    steps: Vec<u64>,
    probes_passed: usize,
    started: Instant,
    timeout: Option<Duration>,
    poll_interval: Duration,
    progress: Progress,
}

impl RunnerExecution {
    pub(super) fn start(
        supervisor: Supervisor,
        command: Command,
        marks: File,
        values: Values,
        plan: &Plan,
        options: &Options,
    ) -> Result<Self> {
        let path = command.get_program().into();
        let output = (supervisor.spawn(command)).map_err(|error| Error::Spawn { path, error })?;
        Ok(Self {
            supervisor,
            output,
            log: Vec::new(),
            marks,
            values,
            steps: plan
                .probes
                .iter()
                .map(|probe| probe.moment.step())
                .collect(),
            probes_passed: 0,
            started: Instant::now(),
            timeout: options.timeout,
            poll_interval: POLL_INTERVAL,
            progress: options.progress.clone(),
        })
    }

    /// Waits for the runner to end or pass `limit`, and notes when each mark appears.
    pub(super) fn time_marks(
        mut self,
        limit: Option<Duration>,
    ) -> Result<Result<TimedOutcome, Stopped>> {
        let (mut sightings, mut last_look) = (Vec::new(), Duration::ZERO);
        while sightings.len() < self.steps.len() {
            let (has_ended, now) = (self.supervisor.status()?.is_some(), self.started.elapsed());
            self.read_marks()?;
            sightings.resize(self.probes_passed, last_look..self.started.elapsed());
            if has_ended || limit.is_some_and(|limit| now > limit) {
                break;
            }
            self.read_log()?;
            last_look = now;
            thread::sleep(TIMING_INTERVAL);
        }
        self.timeout = limit;
        self.poll_interval = IDLE_INTERVAL;
        let stopped = self.wait(None)?;
        let supervisor = self.supervisor;
        Ok(stopped.map_or(
            Ok(TimedOutcome {
                supervisor,
                sightings,
            }),
            Err,
        ))
    }

    fn read_marks(&mut self) -> io::Result<()> {
        let mut buffer = [0; MAX_MARKS_READ];
        loop {
            let marks = &mut buffer[..MAX_MARKS_READ.min(self.steps.len() - self.probes_passed)];
            self.marks.read_exact_at(marks, self.probes_passed as u64)?;
            let set = marks.iter().take_while(|&&mark| mark != 0).count();
            if set > 0 {
                self.probes_passed += set;
                (self.progress)(self.steps[self.probes_passed - 1]);
            }
            if set < MAX_MARKS_READ {
                return Ok(());
            }
        }
    }

    fn read_log(&mut self) -> io::Result<()> {
        let read = (&self.output).take(MAX_LOG_READ).read_to_end(&mut self.log);
        self.log.drain(..self.log.len().saturating_sub(MAX_LOG));
        match read {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            _ => Ok(()),
        }
    }

    fn stopped(&self, ending: Ending) -> Result<Option<Stopped>> {
        let log = String::from_utf8_lossy(&self.log).trim().to_owned();
        match machine::fault(ending, &log, self.supervisor.folder()) {
            Some(fault) => Err(Error::Machine { fault, log }),
            None => Ok(Some(Stopped {
                ending,
                probes_passed: self.probes_passed,
                log,
            })),
        }
    }
}

impl Execution for RunnerExecution {
    fn wait(&mut self, probe: Option<usize>) -> Result<Option<Stopped>> {
        // A reader that lags far behind the runner must not work on after an interrupt.
        self.supervisor.ensure_alive()?;
        let is_passed = |probes_passed| probe.is_some_and(|probe| probe < probes_passed);
        while !is_passed(self.probes_passed) {
            // The status comes first: a runner that has ended sets no further mark.
            let status = self.supervisor.status()?;
            self.read_marks()?;
            self.read_log()?;
            if is_passed(self.probes_passed) {
                break;
            } else if let Some(status) = status {
                if status.success() && self.probes_passed == self.steps.len() {
                    break;
                }
                let exited = Ending::Status(status.code().unwrap_or_default());
                return self.stopped(status.signal().map_or(exited, Ending::Signal));
            } else if let Some(limit) = self.timeout.filter(|&t| self.started.elapsed() > t) {
                return self.stopped(Ending::Timeout(limit));
            }
            thread::sleep(self.poll_interval);
        }
        Ok(None)
    }

    fn values(&self) -> &Values {
        &self.values
    }
}
