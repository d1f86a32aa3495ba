//! Reshaping a capture: cutting, compacting, embedding, remapping, stripping and upgrading.
//!
//! [`Plan::new`] reads the capture and makes every decision, so most refusals come before a byte
//! is written. [`Plan::write`] then takes each record through one small pass for each option.
//! Whatever the options, every step that is kept keeps its number.

mod compact;
mod cut;
mod files;
mod strip;
mod survey;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;

use halscope_analysis::Objects;
use halscope_capture::{Capture, Payload, RecordHeader, Version};

use self::compact::Mappings;
pub use self::files::{Fate, FileOutcome, MAX_BLANK_BYTES};
use self::files::{Files, Streamed};
use self::survey::Survey;
use crate::emit::{self, Emitter, Start};
use crate::stored_ir::{is_replaced_by_ir, session_record};
use crate::{Locator, Lost, Repair, StoredIr, Unnamed, upgrade};

/// What to do. With nothing set, the records are copied.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Drop what replay never uses.
    pub compact: bool,
    /// Take in what is read from external files.
    pub embed_files: bool,
    /// Zero inputs and weights, and remove paths and the IR.
    pub strip_data: bool,
    /// [Encoded](crate::StoredIr::encode) IR, to store in place of any that is there.
    pub ir: Option<Vec<u8>>,
    /// Write format 2.0.
    pub upgrade: bool,
    /// The last step to keep.
    pub until: Option<u64>,
    /// Where the external files are.
    pub locator: Locator,
}

/// Why a capture cannot be reshaped as asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The step to stop at does not exist.
    #[error("there is no step {step}: {}", match steps {
        0 => "the capture has no steps".to_owned(),
        _ => format!("the last is step {}", steps - 1),
    })]
    NoSuchStep {
        /// The step that was asked for.
        step: u64,
        /// How many there are.
        steps: u64,
    },
    /// A remap applies to no file.
    #[error("`{remap}` matches no external file; the capture names {}", match &paths[..] {
        [] => "none".to_owned(),
        _ => format!("`{}`", paths.join("`, `")),
    })]
    UnusedRemap {
        /// The remap.
        remap: String,
        /// The paths that the capture names.
        paths: Vec<String>,
    },
    /// A read cannot be embedded.
    #[error("record {record} reads past the end of `{}`", path.display())]
    PastEnd {
        /// The record of the read.
        record: u64,
        /// The file.
        path: PathBuf,
    },
    /// The files that the capture writes are too large to be given room in it.
    #[error(
        "the capture writes more than {} GiB of external files, too much to make room for",
        MAX_BLANK_BYTES >> 30
    )]
    WritesTooMuch,
    /// An external file is missing, or is another.
    #[error(transparent)]
    Lost(#[from] Lost),
    /// An executable cannot be upgraded.
    #[error(transparent)]
    Unnamed(#[from] Unnamed),
    /// The output cannot be written, or an external file can no longer be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// What [`Plan::write`] did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    /// How many records the output has.
    pub records: u64,
    /// How many bytes of data became zeros.
    pub zeroed: u64,
}

/// A capture, and all that is to be done to it.
#[derive(Debug)]
pub struct Plan<'a> {
    capture: Capture<'a>,
    options: &'a Options,
    repair: Repair,
    /// The record of the failed call that ended the recording, which even compacting keeps.
    failure: Option<u64>,
    survey: Survey<'a>,
    files: Files,
}

impl<'a> Plan<'a> {
    /// Plans the work. Of a damaged capture, it takes what [`repair`](crate::repair) would keep.
    pub fn new(capture: &Capture<'a>, options: &'a Options) -> Result<Self, Error> {
        let (mut repair, run) = Repair::assess(capture);
        files::check_remaps(&options.locator, run.objects.files())?;
        let failure = run.failure().map(|failure| failure.record);
        drop(run);
        let survey = Survey::of(capture.version(), repair.records(capture), options.until)?;
        let end = survey.records();
        repair.remaining.take_if(|error| {
            let later_step = (error.place.step).is_some_and(|step| step >= survey.steps);
            error.place.record >= end || later_step
        });
        Ok(Self {
            capture: *capture,
            options,
            repair,
            failure,
            files: Files::plan(&survey, options)?,
            survey,
        })
    }

    /// What is wrong with the input.
    pub fn repair(&self) -> &Repair {
        &self.repair
    }

    /// The version of the output.
    pub fn version(&self) -> Version {
        match self.capture.version() {
            Version { major: 1, .. } if self.options.upgrade => Version::V2,
            version => version,
        }
    }

    /// How many steps the output has.
    pub fn steps(&self) -> u64 {
        self.survey.steps
    }

    /// The objects that the output creates.
    pub fn objects(&self) -> &Objects<'a> {
        self.survey.objects()
    }

    /// What becomes of each external file.
    pub fn files(&self) -> &[FileOutcome] {
        &self.files.outcomes
    }

    /// How many bytes are taken from external files.
    pub fn embedded_bytes(&self) -> u64 {
        let embedded = |file: &FileOutcome| match file.fate {
            Fate::Embedded { bytes, .. } => bytes,
            _ => 0,
        };
        self.files().iter().map(embedded).sum()
    }

    /// The source files that the executables name.
    pub fn source_paths(&self) -> BTreeSet<&str> {
        (self.objects().executables().iter())
            .filter_map(|executable| executable.compiled())
            .flat_map(|compiled| &compiled.kernels)
            .filter_map(|kernel| Some(kernel.source.as_ref()?.file.as_str()))
            .collect()
    }

    /// Writes the new capture. No payload is ever held in memory, and `out` need not seek.
    pub fn write(&self, out: impl Write) -> Result<Written, Error> {
        emit::stream(out, Start::Version(self.version()), |emitter| {
            self.emit(emitter)
        })
    }

    fn emit<W: Write>(&self, emitter: &mut Emitter<W>) -> Result<Written, Error> {
        let (options, survey) = (self.options, &self.survey);
        let upgrades = self.version() != self.capture.version();
        // Pages of zeros that are never written to take no memory.
        let zeros = options.strip_data.then(|| vec![0; survey.longest_record]);
        let mut mappings = Mappings::new(options);
        let mut cutter = survey.cut.as_ref().map(|cut| cut.cutter(survey.objects()));
        let mut zeroed = 0;
        let mut keep =
            |emitter: &mut Emitter<W>, header: &RecordHeader, payload: Payload<'_>, streamed| {
                let (mut payload, mut table) = (payload, Vec::new());
                if let Some(zeros) = &zeros {
                    zeroed += strip::strip(header, &mut payload, zeros, &mut table)?;
                }
                match (streamed, payload) {
                    (Some(Streamed::Read { path, length }), Payload::QueueRead(read)) => {
                        emitter.embed_read(header, read, path, length)
                    }
                    (Some(Streamed::Contents(contents)), _) => {
                        if options.strip_data {
                            zeroed += contents.length();
                        }
                        emitter.write_with_excerpt(header, &payload, contents)
                    }
                    _ => emitter.write(header, &payload),
                }
            };
        let new_ir = match options.strip_data {
            true => StoredIr::bytes_in(&self.capture).map(|_| &[][..]),
            false => options.ir.as_deref(),
        };
        if let Some((header, payload)) = new_ir.map(session_record) {
            emitter.write(&header, &payload)?;
        }
        for record in (self.repair.records(&self.capture)).take(survey.records() as usize) {
            if new_ir.is_some() && is_replaced_by_ir(&record) {
                continue;
            }
            let (index, mut header) = (record.index(), record.header());
            let has_steps = survey.has_steps[index as usize];
            let is_unused = || {
                Some(index) != self.failure
                    && compact::is_unused(&header, &record.payload(), has_steps)
            };
            if options.compact && is_unused()
                || !mappings.admit(&header, &record.payload(), has_steps, emitter)?
                || cutter.as_mut().is_some_and(|cutter| !cutter.admit(&record))
            {
                continue;
            }
            let mut names = Vec::new();
            let mut payload = match upgrades {
                true => upgrade(&record, &mut names)?,
                false => record.payload(),
            };
            if options.compact {
                compact::drop_second_copy(&header, &mut payload);
            }
            if let Some(cutter) = &mut cutter {
                for (header, payload) in cutter.end_at(index, &mut header, &mut payload) {
                    keep(emitter, &header, payload, None)?;
                }
            }
            let streamed = self.files.apply(index, &mut header, &mut payload);
            keep(emitter, &header, payload, streamed)?;
        }
        if cutter.is_some() {
            (survey.scopes().iter().rev()).try_for_each(|name| emitter.end_scope(name))?;
        }
        self.repair.add_device(&self.capture, emitter)?;
        let records = emitter.records();
        Ok(Written { records, zeroed })
    }
}
