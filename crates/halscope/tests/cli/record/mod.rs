//! `record`, and the IR that a capture holds or is given.

use std::path::PathBuf;

use halscope_testkit::{Folder, Program, tool};

/// Compiles for any x86-64 or Arm processor alike, so that results do not depend on the machine.
pub(crate) const GENERIC_CPU: &str = "--iree-llvmcpu-target-cpu=generic";

/// A command that finds the pinned compiler and runner.
pub(crate) fn with_iree(command: &str) -> Program {
    (super::halscope().arg(command))
        .env("HALSCOPE_COMPILER", tool("iree-compile"))
        .env("HALSCOPE_RUNNER", tool("iree-run-replay"))
}

/// A capture with IR, in a folder that also has its source as `main.mlir`.
pub(crate) struct Recording {
    pub(crate) folder: Folder,
    pub(crate) capture: PathBuf,
}

/// Records the function `main` of this MLIR. Each input is spelt as `--input` takes it. The target
/// is a generic CPU, unless the compiler's `flags` name another.
pub(crate) fn record(source: &str, inputs: &[&str], flags: &[&str]) -> Recording {
    let folder = Folder::default();
    folder.write("main.mlir", source);
    with_iree("record")
        .args(["main.mlir", "-o", "main.ireereplay"])
        .args(inputs.iter().map(|input| format!("--input={input}")))
        .args(["--", GENERIC_CPU])
        .args(flags)
        .cwd(folder.path())
        .exits(0);
    Recording {
        capture: folder.join("main.ireereplay"),
        folder,
    }
}
