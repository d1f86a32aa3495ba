//! Salvaging what is intact in a damaged capture.

use std::io::{self, Write};

use halscope_analysis::check::{Damage, FileCheck, check};
use halscope_analysis::{Extent, Finding, Run, last_id};
use halscope_capture::{Capture, Record};

use crate::emit::{self, Emitter, Start};

/// What [`repair`] found and did.
#[derive(Debug)]
pub struct Repair {
    /// What was wrong with the file.
    pub damage: Vec<Damage>,
    /// How many records were kept.
    pub kept: u64,
    /// How many intact records were dropped, from a wait whose signal was lost onwards.
    pub stranded: u64,
    /// How many bytes of the file were dropped.
    pub dropped_bytes: u64,
    /// Whether the file ended before its first device, so that one was added for the runner.
    pub added_device: bool,
    /// An error in the recorded program itself, which is kept as it is.
    pub remaining: Option<Finding>,
}

impl Repair {
    /// Decides what to keep. Nothing is dropped yet.
    pub(crate) fn assess<'a>(capture: &Capture<'a>) -> (Self, Run<'a>) {
        let (findings, run) = check(capture, FileCheck::Skip);
        let extent = Extent::of(capture, &run, &findings);
        let kept = extent.records;
        let remaining = (findings.errors())
            .find(|finding| finding.code.stops_replay() && finding.place.record < kept);
        let first_stranded = (kept < run.records)
            .then(|| capture.records().flatten().nth(kept as usize))
            .flatten();
        let dropped_bytes = match first_stranded {
            Some(wait) => capture.bytes().len() as u64 - wait.offset(),
            None => run.unreadable_bytes(capture),
        };
        let repair = Self {
            damage: Damage::of(capture, run.damage.as_ref()),
            kept,
            stranded: run.records - kept,
            dropped_bytes,
            added_device: extent.is_torn && run.objects.devices().is_empty(),
            remaining: remaining.cloned(),
        };
        (repair, run)
    }

    /// The records that are kept.
    pub(crate) fn records<'a>(
        &self,
        capture: &Capture<'a>,
    ) -> impl Iterator<Item = Record<'a>> + use<'a> {
        (capture.records().map_while(Result::ok)).take(self.kept as usize)
    }

    /// Ends the output with a device, if it has none.
    pub(crate) fn add_device(
        &self,
        capture: &Capture<'_>,
        emitter: &mut Emitter<impl Write>,
    ) -> io::Result<()> {
        if !self.added_device {
            return Ok(());
        }
        emitter.device(last_id(self.records(capture)).saturating_add(1))
    }
}

/// Writes the records before the damage as a closed capture.
pub fn repair(capture: &Capture<'_>, out: impl Write) -> io::Result<Repair> {
    let (repair, _) = Repair::assess(capture);
    emit::stream(out, Start::Like(capture), |emitter| {
        (repair.records(capture)).try_for_each(|record| emitter.copy(&record))?;
        repair.add_device(capture, emitter)
    })?;
    Ok(repair)
}
