//! Salvaging what is intact in a damaged capture.

use std::io::{self, Seek, Write};

use halscope_analysis::check::{Damage, FileCheck, check};
use halscope_analysis::{Code, Finding};
use halscope_capture::{Capture, ObjectType, Payload, RecordHeader, RecordType, Writer};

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

/// Writes the records before the damage as a closed capture.
pub fn repair(capture: &Capture<'_>, out: impl Write + Seek) -> io::Result<Repair> {
    let (findings, run) = check(capture, FileCheck::Skip);
    let stops_short = run.damage.is_some() || capture.declared_length().is_none();
    let kept = (findings.errors())
        .find(|finding| stops_short && finding.code == Code::NeverSignalled)
        .map_or(run.records, |wait| wait.place.record);

    let mut writer = Writer::like(out, capture)?;
    let mut records = capture.records().map_while(Result::ok).peekable();
    let mut end = (records.peek()).map_or(0, |first| first.offset());
    let mut last_id = 0;
    for record in records.take_while(|record| record.index() < kept) {
        writer.copy(&record)?;
        end = record.offset() + record.bytes().len() as u64;
        last_id = last_id
            .max(record.header().object)
            .max(record.header().related);
    }
    let added_device = stops_short && run.objects.devices().is_empty();
    if added_device {
        let device = RecordHeader {
            kind: RecordType::OBJECT,
            object_type: ObjectType::DEVICE,
            object: last_id.saturating_add(1),
            ..Default::default()
        };
        writer.write(&device, &Payload::None)?;
    }
    writer.finish()?;

    let remaining = (findings.errors())
        .find(|finding| finding.code != Code::Damaged && finding.place.record < kept);
    Ok(Repair {
        damage: Damage::of(capture, run.damage.as_ref()),
        kept,
        stranded: run.records - kept,
        dropped_bytes: capture.bytes().len() as u64 - end,
        added_device,
        remaining: remaining.cloned(),
    })
}
