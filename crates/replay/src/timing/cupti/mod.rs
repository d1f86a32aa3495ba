//! CUPTI, NVIDIA's tracing library, which times kernels on the GPU without serialising them.
//!
//! IREE does not call CUPTI, and it must run in the process that launches the kernels. So CUDA's
//! driver is told to load a small library of ours, `injected`, which this program carries.

mod find;
// Declared only so that rustfmt finds it.
#[cfg(any())]
mod injected;
mod records;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;
use std::process::Command;

use super::TimeSource;
use super::profiler::{Activity, Profiler, Usable};
use crate::Result;
use crate::runner::{Runner, Supervisor};

const INJECTED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/injected.so"));
const LIBRARY_NAME: &str = "libhalscope-cupti.so";
const RECORDS_NAME: &str = "cupti-records";
const INJECTION: &str = "CUDA_INJECTION64_PATH";

pub(super) struct Cupti {
    /// Where CUPTI may be, the best place first.
    candidates: Vec<OsString>,
}

impl Cupti {
    /// Whether CUPTI is there shows only in the runner, whose loader may have paths of its own.
    pub(super) fn find(runner: &Runner) -> Usable<Self> {
        if INJECTED.is_empty() {
            return Err("this build of halscope cannot use CUPTI".into());
        } else if std::env::var_os(INJECTION).is_some_and(|path| !path.is_empty()) {
            return Err(format!(
                "CUPTI cannot be used while another tool has set {INJECTION}"
            ));
        }
        Ok(Self {
            candidates: find::candidates(runner.program()),
        })
    }
}

impl Profiler for Cupti {
    fn source(&self) -> TimeSource {
        TimeSource::Cupti
    }

    fn attach(&self, runner: &mut Command, folder: &Path) -> io::Result<()> {
        let folder = std::path::absolute(folder)?;
        fs::write(folder.join(LIBRARY_NAME), INJECTED)?;
        (runner.env(INJECTION, folder.join(LIBRARY_NAME)))
            .env("HALSCOPE_CUPTI_RECORDS", folder.join(RECORDS_NAME))
            .env(
                "HALSCOPE_CUPTI_CANDIDATES",
                self.candidates.join(OsStr::new("\n")),
            );
        Ok(())
    }

    fn activities(&self, supervisor: &Supervisor) -> Result<Usable<Vec<Activity>>> {
        supervisor.ensure_alive()?;
        Ok(match File::open(supervisor.folder().join(RECORDS_NAME)) {
            Ok(file) => records::read(BufReader::new(file)),
            Err(_) => Err(
                "CUDA's driver did not load the library that calls CUPTI, as happens \
                           if the scratch folder is mounted noexec"
                    .into(),
            ),
        })
    }
}
