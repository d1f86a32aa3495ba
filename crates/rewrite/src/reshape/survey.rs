//! The first pass: what the records mean, as far as the last one that is kept.

use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;

use halscope_analysis::{Action, Event, File, Interpreter, Objects, Step};
use halscope_capture::{Record, Version};

use super::Error;
use super::cut::Cut;

/// A read or write that goes to an external file.
#[derive(Clone, Debug)]
pub(super) struct Transfer {
    pub(super) record: u64,
    pub(super) file: u64,
    pub(super) range: Range<u64>,
    pub(super) writes: bool,
}

impl Transfer {
    fn of(step: &Step<'_, '_>, objects: &Objects<'_>) -> Option<Self> {
        let (file, offset, span, writes) = match step.action {
            Action::FileRead {
                file,
                offset,
                target,
                data: None,
            } => (file, offset, target, false),
            Action::FileWrite {
                source,
                file,
                offset,
            } => (file, offset, source, true),
            _ => return None,
        };
        objects
            .file(file)
            .is_some_and(File::is_external)
            .then(|| Self {
                record: step.record,
                file,
                range: offset..offset.saturating_add(span.length),
                writes,
            })
    }
}

#[derive(Debug)]
pub(super) struct Survey<'a> {
    interpreter: Interpreter<'a>,
    pub(super) steps: u64,
    /// For each record that is kept, whether it executes any step.
    pub(super) has_steps: Vec<bool>,
    pub(super) longest_record: usize,
    pub(super) transfers: Vec<Transfer>,
    pub(super) cut: Option<Cut>,
}

impl<'a> Survey<'a> {
    pub(super) fn of(
        version: Version,
        records: impl Iterator<Item = Record<'a>>,
        until: Option<u64>,
    ) -> Result<Self, Error> {
        let mut interpreter = Interpreter::new(version);
        let (mut has_steps, mut transfers) = (Vec::new(), Vec::new());
        let mut longest_record = 0;
        let mut first_submissions = HashMap::new();
        let (mut last_step, mut cut) = (None, None);
        for record in records {
            let before = interpreter.steps();
            let Ok(()) = interpreter.feed::<Infallible>(&record, &mut |event, objects| {
                match event {
                    Event::Step(step) => {
                        if Some(step.index) == until {
                            last_step = Some(step.record);
                        }
                        transfers.extend(Transfer::of(step, objects));
                    }
                    Event::Submit(submission) if until.is_some() => {
                        if let Some(id) = submission.command_buffer {
                            first_submissions.entry(id).or_insert(submission.record);
                        }
                    }
                    _ => {}
                }
                Ok(())
            });
            has_steps.push(interpreter.steps() > before);
            longest_record = record.bytes().len().max(longest_record);
            if let (Some(last_step), Some(until)) = (last_step, until) {
                let is_partway = interpreter.steps() > until + 1;
                cut = Some(Cut::new(
                    &record,
                    is_partway.then_some(last_step),
                    first_submissions,
                ));
                break;
            }
        }
        let steps = match (until, interpreter.steps()) {
            (Some(step), steps) if cut.is_none() => return Err(Error::NoSuchStep { step, steps }),
            (Some(step), _) => step + 1,
            (None, steps) => steps,
        };
        Ok(Self {
            interpreter,
            steps,
            has_steps,
            longest_record,
            transfers,
            cut,
        })
    }

    pub(super) fn records(&self) -> u64 {
        self.has_steps.len() as u64
    }

    pub(super) fn objects(&self) -> &Objects<'a> {
        self.interpreter.objects()
    }

    /// The scopes that are open at the end, outermost first.
    pub(super) fn scopes(&self) -> &[&'a [u8]] {
        self.interpreter.scopes()
    }
}
