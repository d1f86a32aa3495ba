//! The compiler on systems that have none.

use std::path::Path;

use super::{Error, Source};

/// Apple's compiler, of which there is never one here.
pub enum Compiler {}

impl Compiler {
    /// Fails with [`Error::NeedsMacOs`].
    pub fn load() -> Result<Self, Error> {
        Err(Error::NeedsMacOs)
    }

    /// On macOS, compiles the source that was written to a folder into a `.hwx`.
    pub fn write_hwx(&self, _folder: &Path, _target: &str, _output: &Path) -> Result<(), Error> {
        match *self {}
    }

    /// On macOS, has the system compile a source, and keeps the working folder.
    pub fn compile_in_memory(&self, _source: &Source, _keep_as: &Path) -> Result<(), Error> {
        match *self {}
    }
}
