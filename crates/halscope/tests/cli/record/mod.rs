//! `record`, and the IR that a capture holds or is given.

mod command;
mod given;
mod inputs;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};

use halscope_capture::Capture;
use halscope_rewrite::StoredIr;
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

const LOCAL: &str = "--iree-hal-target-backends=llvm-cpu";

/// Two dispatches, of which the second reads wherever its indices say.
pub(crate) const GATHER: &str = "func.func @main(%t: tensor<8x4xf32>, %at: tensor<2xi32>) -> tensor<2x4xf32> {
  %sum = arith.addf %t, %t : tensor<8x4xf32>
  %rows = util.optimization_barrier %sum : tensor<8x4xf32>
  %empty = tensor.empty() : tensor<2x4xf32>
  %picked = iree_linalg_ext.gather dimension_map = [0]
    ins(%rows, %at : tensor<8x4xf32>, tensor<2xi32>) outs(%empty : tensor<2x4xf32>) -> tensor<2x4xf32>
  return %picked : tensor<2x4xf32>
}";
const GATHER_INPUTS: [&str; 2] = ["8x4xf32=2", "2xi32=1,5"];

/// Compiles the folder's `main.mlir` without halscope.
fn compile(folder: &Folder, flags: &[&str]) -> PathBuf {
    Program::new(tool("iree-compile"))
        .args(["main.mlir", "-o", "main.vmfb", LOCAL, GENERIC_CPU])
        .args(flags)
        .cwd(folder.path())
        .exits(0);
    folder.join("main.vmfb")
}

pub(crate) fn stored_text(capture: &Path) -> Option<String> {
    let bytes = fs::read(capture).unwrap();
    let ir = StoredIr::find(&Capture::parse(&bytes).unwrap()).unwrap();
    ir.map(|ir| ir.text)
}
