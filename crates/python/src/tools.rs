//! Where IREE's programs are.

use std::env;
use std::path::PathBuf;

use halscope_session::{ToolPaths, set_own_folders};
use pyo3::prelude::*;

/// Has IREE's programs looked for in these folders before `PATH`.
#[pyfunction]
pub(crate) fn set_scripts_folders(folders: Vec<PathBuf>) {
    set_own_folders(folders);
}

/// The programs that the environment names now.
pub(crate) fn tools() -> ToolPaths {
    let named = |variable| env::var_os(variable).filter(|path| !path.is_empty());
    ToolPaths {
        compiler: named("HALSCOPE_COMPILER").map(PathBuf::from),
        runner: named("HALSCOPE_RUNNER").map(PathBuf::from),
    }
}
