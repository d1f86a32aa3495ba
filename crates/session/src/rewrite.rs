//! A smaller, shorter, self-contained or shareable copy of a capture.

use std::io::{BufWriter, Write};
use std::path::Path;

use halscope_capture::Version;
use halscope_rewrite::reshape::{self, FileOutcome, Plan};
use halscope_rewrite::{Remap, StoredIr};
use serde::Serialize;

use crate::files::WRITE_BUFFER;
use crate::progress::Meter;
use crate::{Error, OnProgress, Result, Salvage, Session, as_text};

/// What to change. With nothing set, the records are copied.
#[derive(Clone, Debug, Default)]
pub struct RewriteOptions {
    /// Drop what replay never uses.
    pub compact: bool,
    /// Take in what is read from external files.
    pub embed_files: bool,
    /// Where external files have moved.
    pub remaps: Vec<Remap>,
    /// The last step to keep.
    pub until: Option<u64>,
    /// Zero inputs and weights, and remove paths and the IR.
    pub strip_data: bool,
    /// Store the IR that the capture was [opened with](crate::OpenOptions::ir).
    pub attach_ir: bool,
    /// Write format 2.0.
    pub upgrade: bool,
    /// Replace the output if it exists.
    pub replace: bool,
}

/// The capture that [`Session::rewrite`] wrote.
#[derive(Clone, Debug, Serialize)]
pub struct Rewritten {
    /// Its size in bytes, as it is stored.
    pub size: u64,
    /// How many records it has.
    pub records: u64,
    /// How many steps they execute.
    pub steps: u64,
    /// The input's size in bytes, decompressed.
    pub input_size: u64,
    /// The version of the input's format.
    #[serde(serialize_with = "as_text")]
    pub input_version: Version,
    /// What was kept of the input, if that was damaged.
    pub salvage: Salvage,
    /// What became of each external file.
    pub files: Vec<FileOutcome>,
    /// What stripping did, if it was asked for.
    pub stripped: Option<Stripped>,
}

/// What stripping removed, and what it had to leave inside the executables.
#[derive(Clone, Debug, Serialize)]
pub struct Stripped {
    /// How many bytes of inputs and weights became zeros.
    pub zeroed: u64,
    /// How many executables stay.
    pub executables: u64,
    /// How many kernels they have.
    pub kernels: u64,
    /// The source files that they name.
    pub source_paths: Vec<String>,
    /// Whether the capture had IR, which is gone.
    pub dropped_ir: bool,
}

impl Session {
    /// Writes a changed copy to `path`. Every step that is kept keeps its number.
    pub fn rewrite(
        &self,
        path: &Path,
        options: &RewriteOptions,
        on_written: OnProgress<'_>,
    ) -> Result<Rewritten> {
        let failed = |error| match error {
            reshape::Error::Io(error) => Error::Io(error),
            error => Error::Rewrite {
                name: self.name(),
                error: Box::new(error),
            },
        };
        let capture = self.capture()?;
        let reshaping = reshape::Options {
            compact: options.compact,
            embed_files: options.embed_files,
            strip_data: options.strip_data,
            ir: match options.attach_ir {
                true => {
                    let results = StoredIr::results_in(&capture);
                    let ir = self.given_ir()?.cloned();
                    (ir.map(|ir| StoredIr { results, ..ir }.encode())).transpose()?
                }
                false => None,
            },
            upgrade: options.upgrade,
            until: options.until,
            locator: self.locator(&options.remaps),
        };
        let plan = Plan::new(&capture, &reshaping).map_err(failed)?;

        let external = Vec::from_iter(plan.files().iter().map(|file| file.path.as_path()));
        let mut output = self.create_capture(path, options.replace, &external)?;
        let input_size = self.input().len() as u64;
        let mut meter = Meter::new(input_size + plan.embedded_bytes(), on_written);
        let stream = self.input().streaming(meter.wrap(&mut output));
        let mut stream = BufWriter::with_capacity(WRITE_BUFFER, stream);
        let written = plan.write(&mut stream).map_err(failed)?;
        stream.flush()?;
        drop(stream);

        Ok(Rewritten {
            size: output.commit()?,
            records: written.records,
            steps: plan.steps(),
            input_size,
            input_version: capture.version(),
            salvage: Salvage::new(self, plan.repair()),
            files: plan.files().to_vec(),
            stripped: options.strip_data.then(|| Stripped {
                zeroed: written.zeroed,
                executables: plan.objects().executables().len() as u64,
                kernels: plan.objects().kernels().len() as u64,
                source_paths: plan.source_paths().into_iter().map(String::from).collect(),
                dropped_ir: StoredIr::bytes_in(&capture).is_some(),
            }),
        })
    }
}
