//! What executed, in order.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::{mem, panic, vec};

use halscope_analysis::{self as analysis, Event, Objects, Selector, Severity, interpret};
use halscope_analysis::{downstream_of, upstream_of};
use serde::Serialize;

use crate::{Damage, Error, Finding, Result, Session, Step};

/// How many steps cross between the threads of [`Steps`] at once.
const BATCH_LEN: usize = 256;

/// Which steps to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct StepsOptions {
    /// Only the steps that this chooses.
    pub selector: Selector,
    /// Only the steps that involve one of these buffers, unless this is empty.
    pub buffers: Vec<u64>,
}

impl StepsOptions {
    fn chooses(&self, step: &analysis::Step<'_, '_>) -> bool {
        let involves_buffer = || (step.action.spans()).any(|s| self.buffers.contains(&s.buffer));
        self.selector.matches(step) && (self.buffers.is_empty() || involves_buffer())
    }
}

/// What is known once the last step has gone by.
#[derive(Clone, Debug, Serialize)]
pub struct StepsSummary {
    /// How many steps were chosen.
    pub chosen: u64,
    /// How many steps the capture has.
    pub steps: u64,
    /// How many of those are dispatches.
    pub dispatches: u64,
    /// The first record that cannot mean what it says.
    pub first_error: Option<Finding>,
    /// What is wrong with the file.
    pub damage: Vec<Damage>,
}

impl Session {
    /// For each step, whether its data reaches one of the steps `upstream` and the data of one of
    /// `downstream` reaches it. A step reaches itself, and an empty list asks for nothing.
    pub fn related_steps(
        &self,
        upstream: &[u64],
        downstream: &[u64],
    ) -> Result<Option<Arc<[bool]>>> {
        let Some(&step) = upstream.iter().chain(downstream).max() else {
            return Ok(None);
        };
        let (capture, name) = (self.capture()?, self.name());
        let Some(ir) = self.ir()? else {
            return Err(Error::NoDataFlow { name });
        };
        let up = (!upstream.is_empty()).then(|| upstream_of(&capture, &ir, upstream));
        let down = (!downstream.is_empty()).then(|| downstream_of(&capture, &ir, downstream));
        let both = |up: Vec<bool>, down| up.into_iter().zip(down).map(|(a, b)| a && b).collect();
        let chosen = up.into_iter().chain(down).reduce(both).unwrap_or_default();
        match chosen.len() as u64 {
            steps if step >= steps => Err(Error::NoSuchStep { name, step, steps }),
            _ => Ok(Some(chosen.into())),
        }
    }

    /// The step that is this dispatch, if there are so many.
    pub fn step_of(&self, dispatch: u64) -> Result<Option<u64>> {
        let stopped = interpret(&self.capture()?, |event, _| match event {
            Event::Step(step) => match &step.action {
                analysis::Action::Dispatch(launch) if launch.index == dispatch => Err(step.index),
                _ => Ok(()),
            },
            _ => Ok(()),
        });
        Ok(stopped.err())
    }

    /// Gives each chosen step to `visit`, until that fails. No step is kept.
    pub fn for_each_step<E: From<Error>>(
        &self,
        options: &StepsOptions,
        mut visit: impl FnMut(Step) -> Result<(), E>,
    ) -> Result<StepsSummary, E> {
        self.follow_steps(options, |step| step.map_or(Ok(()), &mut visit))
    }

    /// The chosen steps, as an iterator that owns all it needs.
    pub fn steps(&self, options: &StepsOptions) -> Result<Steps> {
        self.capture()?;
        self.ir()?;
        let (sender, receiver) = mpsc::sync_channel(1);
        let abandoned = Arc::<AtomicBool>::default();
        let reader = {
            let (session, options, abandoned) = (self.clone(), options.clone(), abandoned.clone());
            move || session.send_steps(&options, &sender, &abandoned).ok()
        };
        Ok(Steps {
            batch: Vec::new().into_iter(),
            batches: Mutex::new(receiver),
            reader: Some(thread::Builder::new().spawn(reader)?),
            abandoned,
            summary: None,
        })
    }

    /// Calls `visit` for every step, with `None` for one that is not chosen.
    fn follow_steps<E: From<Error>>(
        &self,
        options: &StepsOptions,
        mut visit: impl FnMut(Option<Step>) -> Result<(), E>,
    ) -> Result<StepsSummary, E> {
        let (mut chosen, mut first_error) = (0, None);
        let mut reader = self.step_reader()?;
        let run = interpret(
            &self.capture()?,
            |event, objects: &Objects<'_>| match event {
                Event::Step(step) => {
                    reader.follow(step, objects);
                    let is_chosen = options.chooses(step);
                    chosen += u64::from(is_chosen);
                    visit(is_chosen.then(|| reader.describe(step, objects)))
                }
                Event::Finding(finding) if finding.code.severity() == Severity::Error => {
                    first_error.get_or_insert_with(|| finding.into());
                    Ok(())
                }
                _ => Ok(()),
            },
        )?;
        Ok(StepsSummary {
            chosen,
            steps: run.steps,
            dispatches: run.dispatches,
            first_error,
            damage: self.damage(run.damage.as_ref())?,
        })
    }

    fn send_steps(
        &self,
        options: &StepsOptions,
        sender: &SyncSender<Vec<Step>>,
        abandoned: &AtomicBool,
    ) -> Result<StepsSummary, Stopped> {
        let mut batch = Vec::new();
        let summary = self.follow_steps(options, |step| {
            batch.extend(step);
            if abandoned.load(Ordering::Relaxed) {
                return Err(Stopped);
            }
            if batch.len() < BATCH_LEN {
                return Ok(());
            }
            sender.send(mem::take(&mut batch)).map_err(|_| Stopped)
        })?;
        sender.send(batch).map_err(|_| Stopped)?;
        Ok(summary)
    }
}

/// Nobody takes the steps any more.
struct Stopped;

/// The only errors of a pass are a bad file header and bad IR, which [`Session::steps`] rules out.
impl From<Error> for Stopped {
    fn from(_: Error) -> Self {
        Self
    }
}

/// See [`Session::steps`].
///
/// The interpreter pushes its steps, and one record can execute millions. So it runs on a thread of
/// its own, which waits while it is a few batches ahead and ends when this is dropped.
#[derive(Debug)]
pub struct Steps {
    batch: vec::IntoIter<Step>,
    /// Never locked: the mutex only makes the iterator `Sync`.
    batches: Mutex<Receiver<Vec<Step>>>,
    reader: Option<JoinHandle<Option<StepsSummary>>>,
    abandoned: Arc<AtomicBool>,
    summary: Option<StepsSummary>,
}

impl Steps {
    /// The totals and warnings, once the iterator has ended.
    pub fn summary(&self) -> Option<&StepsSummary> {
        self.summary.as_ref()
    }
}

impl Iterator for Steps {
    type Item = Step;

    fn next(&mut self) -> Option<Step> {
        while self.batch.len() == 0 {
            let Ok(batch) = self.batches.get_mut().ok()?.recv() else {
                let ended = self.reader.take()?.join();
                self.summary = ended.unwrap_or_else(|cause| panic::resume_unwind(cause));
                return None;
            };
            self.batch = batch.into_iter();
        }
        self.batch.next()
    }
}

impl Drop for Steps {
    fn drop(&mut self) {
        self.abandoned.store(true, Ordering::Relaxed);
    }
}
